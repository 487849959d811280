/**
 * Makes a region that is one shared loop into the kernel that one would write in OpenCL C: each work-item runs one iteration,
 * and the grid has an axis for each loop that was collapsed. The back ends do best on that.
 */
import { Builder } from '../../../ir/builder.js';
import { cloneFunc, expandInstructions, instructionsOf, prepend, replaceUses } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import {
  Constant,
  type Func,
  type Instruction,
  integerOf,
  isResultOf,
  type Parameter,
  sameValue,
  type Value,
} from '../../../ir/ir.js';
import { LoopForest } from '../../../ir/loops.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { rotateLoops } from '../../../ir/passes/rotate.js';
import { operandOf, withConstant } from '../../../ir/rules/rule.js';
import { bitsOf, type IntegerType } from '../../../ir/types.js';
import { type Formula, formulaOf } from '../formula.js';
import { recompute, returnUnless } from './resumable.js';

// Markers are `math` operations, so that they hinder no pass.
/** This gives the work-item's iteration. Its operands are how many there are, and the last. */
export const ITERATION = 'iteration';
/** This gives its operand, which is a stride that takes a loop's counter past its end. */
export const LAST_STRIDE = 'lastStride';

/** This gives its operand, which ends a team's share and so is within the loop's own bound. */
export const SHARE_END = 'endOfShare';

const MOST_AXES = 3;

export interface FlatKernel {
  func: Func;
  /** The number of iterations, and then how many make up one step along each axis, from the last to the second. */
  spans: Formula[];
}

/** Conversions between 32 and 64 bits change no number of iterations, which is below 2^31. */
function bare(value: Value): Value {
  const isWide = ({ type }: Value) => bitsOf(type) >= 32;
  const converts = isResultOf(value, 'trunc') || isResultOf(value, 'sext') || isResultOf(value, 'zext');
  return converts && isWide(value) && isWide(value.operands[0]) ? bare(value.operands[0]) : value;
}

const isMarker = (value: Value, marker: string): value is Instruction =>
  isResultOf(value, 'math') && value.attributes.name === marker;

/** Takes the back edge from each loop that steps by a last stride. */
export function cutLoops(func: Func): void {
  if (!instructionsOf(func.blocks).some((each) => isMarker(each, LAST_STRIDE))) return;
  if (rotateLoops(func)) cleanUp(func);
  const stepsPastEnd = (value: Value) =>
    isResultOf(value, 'add') && value.operands.some((each) => isMarker(bare(each), LAST_STRIDE));
  for (const { header, latches, blocks } of new LoopForest(new FlowGraph(func)).loops) {
    for (const latch of latches) {
      const back = latch.terminator.edges.find(({ target }) => target === header)!;
      const out = latch.terminator.edges.find(({ target }) => !blocks.has(target));
      if (out && back.args.map(bare).some(stepsPastEnd)) new Builder(func, latch).jump(out.target, out.args);
    }
  }
  expandInstructions(func, (call) => (isMarker(call, LAST_STRIDE) ? call.operands[0] : undefined));
  cleanUp(func);
}

/** Drops clang's clamp of a share's end to the loop's. */
function dropClamps(func: Func, args: readonly Value[]): void {
  const isWithin = (end: Value, bound: Value) => isMarker(bare(end), SHARE_END) && formulaOf(bound, args) !== undefined;
  expandInstructions(func, ({ op, operands: [a, b] }) => {
    if (op === 'smin' || op === 'umin') return isWithin(a, b) ? a : isWithin(b, a) ? b : undefined;
    return (op === 'slt' || op === 'ult') && isWithin(b, a) ? new Constant('bool', false) : undefined;
  });
  expandInstructions(func, (call) => (isMarker(call, SHARE_END) ? call.operands[0] : undefined));
  cleanUp(func);
}

/** Drops each test that the iteration is within the loop, since the kernel makes its own. */
function dropTests(func: Func, iteration: Instruction): void {
  const asSum = (value: Value) => withConstant(value, 'add') ?? { variable: value, constant: 0n };
  const last = asSum(iteration.operands[1]);
  const isEnd = (value: Value) => {
    const { variable, constant } = asSum(value);
    return variable === last.variable && constant === last.constant + 1n;
  };
  expandInstructions(func, ({ op, operands: [a, b] }) =>
    (op === 'slt' || op === 'ult') && bare(a) === iteration && isEnd(b) ? new Constant('bool', true) : undefined,
  );
}

/** Whether a value is the same as one that is known to lie in [0, 2^31). */
function equals(value: Value, known: Value): boolean {
  if (value === known || (bare(value) !== value && equals((value as Instruction).operands[0], known))) return true;
  const narrower = operandOf(known, 'sext') ?? operandOf(known, 'zext');
  return narrower?.type === 'i32' && equals(value, narrower);
}

/**
 * A collapsed loop finds its counters by dividing. If `index` is divided by something that the launch can work out, this
 * puts an id in the place of the quotient, and gives the divisor and what now stands for the remainder.
 */
function splitIndex(
  func: Func,
  index: Value,
  args: readonly Value[],
): { span: Formula; outer: Value; inner: Value } | undefined {
  const divides = (value: Value, ops: readonly string[]): value is Instruction & { type: IntegerType } =>
    ops.includes((value as Instruction).op) &&
    bitsOf(value.type) >= 32 &&
    bare((value as Instruction).operands[0]) === index;
  const first = instructionsOf(func.blocks).find(
    (each) => divides(each, ['sdiv', 'udiv']) && formulaOf(each.operands[1], args),
  );
  if (!first) return undefined;
  const divisor = first.operands[1];
  const isDivisor = (value: Value) => sameValue(value, divisor) || equals(value, divisor);
  const isQuotient = (value: Value) => divides(value, ['sdiv', 'udiv']) && isDivisor(value.operands[1]);
  const isNegated = (value: Value) =>
    isResultOf(value, 'sub') && integerOf(value.operands[0]) === 0n && isDivisor(value.operands[1]);
  const isMultiple = (value: Value, isFactor: (factor: Value) => boolean) =>
    isResultOf(value, 'mul') &&
    [0, 1].some((at) => isQuotient(bare(value.operands[at])) && isFactor(value.operands[1 - at]));
  const isRemainder = (value: Value) =>
    (divides(value, ['srem', 'urem']) && isDivisor(value.operands[1])) ||
    (divides(value, ['sub']) && isMultiple(bare(value.operands[1]), isDivisor)) ||
    (isResultOf(value, 'add') &&
      bitsOf(value.type) >= 32 &&
      [0, 1].some((at) => bare(value.operands[at]) === index && isMultiple(bare(value.operands[1 - at]), isNegated)));

  const [outer, inner] = [func.entry.addParameter('i64'), func.entry.addParameter('i64')];
  const parts = new Map<Value, Value>();
  for (const each of instructionsOf(func.blocks))
    if (isQuotient(each) || isRemainder(each)) parts.set(each, isQuotient(each) ? outer : inner);
  const span = formulaOf(divisor, args)!;
  const whole = new Map<Value, Value>();
  prepend(func, (builder) => {
    const length = builder.resize(recompute(builder, divisor, Infinity)!, 'i64', true);
    const [row, column, step] = [outer, inner, length].map((each) => builder.resize(each, 'i32', false));
    const sum = builder.opWith(
      'add',
      { noSignedWrap: true },
      builder.opWith('mul', { noSignedWrap: true }, row, step),
      column,
    );
    whole.set(index, builder.resize(sum, 'i64', true));
  });
  expandInstructions(func, (each, builder) =>
    parts.has(each) ? builder.resize(parts.get(each)!, each.type as IntegerType, false) : undefined,
  );
  replaceUses(func, whole);
  cleanUp(func);
  return { span, outer, inner };
}

/**
 * A copy in which the parameters that stood for indices, and which came after the first `count`, are ids. Its rows may be
 * padded, so it is told how long they are.
 */
function onGrid(func: Func, count: number, axes: readonly Value[], rowLength: Value): Func {
  const copy = cloneFunc(func);
  const length = copy.parameters[func.parameters.indexOf(rowLength as Parameter)];
  const indices = copy.parameters.splice(count);
  const ids = new Map<Value, Value>();
  prepend(copy, (builder) => {
    for (const [axis, index] of axes.entries()) {
      const id = builder.resize(builder.builtin('globalId', axis), 'i32', false);
      ids.set(indices[func.parameters.indexOf(index as Parameter) - count], builder.resize(id, 'i64', true));
    }
    const narrowed = [builder.builtin('globalId', 0), length].map((each) => builder.resize(each, 'i32', false));
    returnUnless(builder, builder.op('slt', ...narrowed));
  });
  replaceUses(copy, ids);
  return copy;
}

/** Uses up a kernel that has the markers above. Gives its forms, from the most axes to the fewest, or none. */
export function flatten(func: Func, args: readonly Value[], rowLength: Value): FlatKernel[] {
  dropClamps(func, args);
  const [call, ...others] = instructionsOf(func.blocks).filter((each) => isMarker(each, ITERATION));
  const trips = call && others.length === 0 && formulaOf(call.operands[0], args);
  if (!trips) return [];
  dropTests(func, call);
  const count = func.parameters.length;
  const axes: Value[] = [func.entry.addParameter('i64')];
  expandInstructions(func, (each) => (each === call ? axes[0] : undefined));
  cleanUp(func);
  const forms = [{ func: onGrid(func, count, axes, rowLength), spans: [trips] }];
  while (axes.length < MOST_AXES) {
    const split = splitIndex(func, axes[0], args);
    if (!split) break;
    axes.splice(0, 1, split.inner, split.outer);
    forms.unshift({ func: onGrid(func, count, axes, rowLength), spans: [...forms[0].spans, split.span] });
  }
  return forms;
}
