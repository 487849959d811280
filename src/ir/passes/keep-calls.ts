/**
 * Chooses between inlining a function and calling it. One that is called becomes a _subroutine_: a copy that belongs to
 * one kernel, and is specialised for its calls there.
 */
import { countUses } from '../analysis/liveness.js';
import { Builder } from '../builder.js';
import { callsIn, summarise, withCallees } from '../calls.js';
import { cloneFunc, expandInstructions, instructionsOf, prepend, replaceUses } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { Constant, type Func, type Instruction, isDefinition, sameValue, type Value } from '../ir.js';
import { operandOf } from '../rules/rule.js';
import { bitsOf, type Type } from '../types.js';
import { inlineCalls } from './inline.js';
import { cleanUp } from './optimise.js';
import { SIZE_OF_MATH } from './unroll.js';

export const MOST_SUBROUTINE_PARAMETERS = 128;

/** As parts of the limit: the size below which a call costs too much beside its work, and what keeping one must save. */
const [LEAST_SIZE, LEAST_SAVING] = [1 / 32, 1 / 8];

/** These need the work-items in step, or are lowered with the whole kernel in view. */
function needsKernel({ op, effect, attributes }: Instruction): boolean {
  if (op === 'builtin') return attributes.name!.startsWith('subgroup');
  return effect === 'convergent' || op === 'barrier' || op === 'collective' || op === 'update';
}

/** The functions that have a loop and read what another work-item may be changing, as one that takes a lock does. */
function findSpinning(functions: readonly Func[]): Set<Func> {
  const watches = summarise<boolean>(functions, (func, ofCallee) => {
    const uses = countUses(func);
    return instructionsOf(func.blocks).some((each) => {
      const { op, attributes } = each;
      if (op === 'call') return ofCallee(each);
      return (op === 'atomic' || op === 'compareExchange' || attributes.volatile) && uses.has(each);
    });
  });
  return new Set(functions.filter((func) => watches.get(func) && new FlowGraph(func).headers().length > 0));
}

export interface CallPolicy {
  /** A kernel that inlining would make larger than this, in instructions, may call subroutines. Without it, none does. */
  inlineLimit?: number;
  /** Lanes wait for one another after a call. One that returned with a lock would wait for ever for those that spin on it. */
  rejoinsAfterCalls?: boolean;
}

/** Gives the functions to call, and about how many instructions the kernel and they will then have. */
export function planCalls(
  functions: readonly Func[],
  { inlineLimit: limit = Infinity, rejoinsAfterCalls }: CallPolicy,
): { kept: Set<Func>; size: number } {
  const kept = new Set<Func>();
  const isOwn = (func: Func) => func === functions[0] || func.isSubroutine;
  const isCalled = (func: Func) => isOwn(func) || kept.has(func);
  const measure = () => {
    const sizes = summarise<number>(functions, (func, ofCallee) => {
      const sizeOf = (each: Instruction) => {
        if (each.op === 'call') return isCalled(each.attributes.callee!) ? each.operands.length : ofCallee(each);
        return each.op === 'math' ? SIZE_OF_MATH : 1;
      };
      return instructionsOf(func.blocks).reduce((sum, each) => sum + sizeOf(each), func.blocks.length);
    });
    return { sizes, whole: functions.filter(isCalled).reduce((sum, func) => sum + sizes.get(func)!, 0) };
  };
  const { sizes, whole } = measure();
  if (whole <= limit) return { kept, size: whole };

  const spinning = rejoinsAfterCalls ? findSpinning(functions) : undefined;
  const isTied = summarise<boolean>(
    functions,
    (func, ofCallee) =>
      spinning?.has(func) ||
      instructionsOf(func.blocks).some((each) => (each.op === 'call' ? ofCallee(each) : needsKernel(each))),
  );
  const copies = new Map(functions.map((func) => [func, 0]));
  for (const func of functions) {
    const size = sizes.get(func)!;
    const pays = size >= limit * LEAST_SIZE && (copies.get(func)! - 1) * size >= limit * LEAST_SAVING;
    if (pays && !isOwn(func) && !isTied.get(func) && func.parameters.length <= MOST_SUBROUTINE_PARAMETERS)
      kept.add(func);
    const count = isCalled(func) ? 1 : copies.get(func)!;
    for (const { attributes } of callsIn(func)) copies.set(attributes.callee!, copies.get(attributes.callee!)! + count);
  }
  return { kept, size: measure().whole };
}

/** A generic pointer is passed as what it was cast from. */
function specific(argument: Value): Value {
  return (argument.type === 'generic*' && operandOf(argument, 'spaceCast')) || argument;
}

const passedType = (type: Type): Type => (type !== 'void' && bitsOf(type) < 32 ? 'i32' : type);

function pack(builder: Builder, value: Value): Value {
  if (value.type === 'bool') return builder.op('select', value, new Constant('i32', 1), 0);
  return passedType(value.type) === value.type ? value : builder.convert('zext', value, 'i32');
}

function unpack(builder: Builder, passed: Value, type: Type): Value {
  if (passed.type === type) return passed;
  if (type === 'bool') return builder.op('ne', passed, 0);
  return builder.convert(type === 'generic*' ? 'spaceCast' : 'trunc', passed, type);
}

/** A subroutine, and the positions of the original's parameters that it has. */
interface Specialised {
  callee: Func;
  positions: number[];
}

/** The calls pass pointers of the same spaces. A constant on which they all agree moves into the subroutine. */
function specialise(original: Func, calls: readonly Instruction[]): Specialised {
  const callee = cloneFunc(original);
  const args = calls[0].operands.map(specific);
  const isFixed = (at: number) =>
    !isDefinition(args[at]) && calls.every(({ operands }) => sameValue(specific(operands[at]), args[at]));
  const positions = [...args.keys()].filter((at) => !isFixed(at));
  callee.isSubroutine = true;
  callee.result = passedType(original.result);
  for (const block of callee.blocks) {
    const { kind, operands } = block.terminator;
    if (kind === 'return' && operands.length > 0) operands[0] = pack(new Builder(callee, block), operands[0]);
  }
  prepend(callee, (builder) => {
    const received = callee.parameters.splice(0).map((parameter, at): [Value, Value] => {
      const passed = positions.includes(at) ? callee.entry.addParameter(passedType(args[at].type)) : args[at];
      return [parameter, unpack(builder, passed, parameter.type)];
    });
    replaceUses(callee, new Map(received));
  });
  return { callee, positions };
}

/**
 * Inlines every call in a kernel and its subroutines, unless that would give more than about `inlineLimit` instructions. Then
 * the large functions that would be copied become subroutines. They take and give nothing narrower than an i32.
 */
export function inlineOrKeepCalls(kernel: Func, policy: CallPolicy): void {
  const functions = withCallees(kernel);
  const { kept } = planCalls(functions, policy);
  const callers: Func[] = [];
  /** By the function that they call, and then by the types that they pass. */
  const calls = new Map([...kept].map((func) => [func, new Map<string, Instruction[]>()]));
  const targets = new Map<Instruction, Specialised>();

  const expand = (func: Func): void => {
    inlineCalls(func, (callee) => callee.isSubroutine || kept.has(callee));
    if (kept.size === 0) return;
    // This finds the spaces of generic arguments.
    cleanUp(func);
    callers.push(func);
    for (const call of callsIn(func)) {
      const groups = calls.get(call.attributes.callee!);
      const types = call.operands.map((operand) => specific(operand).type).join();
      if (!groups?.get(types)?.push(call)) groups?.set(types, [call]);
    }
  };
  for (const func of functions) {
    if (func === kernel || func.isSubroutine) expand(func);
    for (const group of calls.get(func)?.values() ?? []) {
      const target = specialise(func, group);
      for (const call of group) targets.set(call, target);
      expand(target.callee);
    }
  }
  for (const caller of callers) {
    expandInstructions(caller, (call, builder) => {
      const target = targets.get(call);
      if (!target) return undefined;
      const args = target.positions.map((at) => pack(builder, specific(call.operands[at])));
      return unpack(builder, builder.call(target.callee, args), call.type);
    });
  }
}
