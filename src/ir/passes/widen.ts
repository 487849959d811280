/** Computes on i8 and i16 as i32. A widened value's upper bits hold anything, until an operation needs them. */
import type { Builder } from '../builder.js';
import { expandInstructions, type Retyping, retypeParameters, rewriteInOrder } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { Constant, type Func, type Instruction, isResultOf, type Value } from '../ir.js';
import type { Operation } from '../operations.js';
import { bitsOf, type IntegerType, isInteger, type Type } from '../types.js';
import { FoldingBuilder } from './simplify.js';

const isSmall = (type: Type) => type === 'i8' || type === 'i16';

type Extension = 'any' | 'signed' | 'unsigned';

/** What each operation needs of its small operands. The rest, such as loads and stores, keep their types. */
const EXTENSIONS: ReadonlyMap<Operation, Extension> = new Map(
  Object.entries({
    any: 'add sub mul and or xor shl select shuffle trunc',
    signed: 'sdiv srem smin smax ashr slt sle sext signedToFloat',
    unsigned:
      'udiv urem umin umax lshr eq ne ult ule zext unsignedToFloat clz ctz popcount floatToSigned floatToUnsigned',
  }).flatMap(([extension, ops]) => ops.split(' ').map((op) => [op as Operation, extension as Extension] as const)),
);

function extend(builder: Builder, value: Value, extension: Extension): Value {
  if (!isSmall(value.type)) return value;
  if (extension === 'any' && isResultOf(value, 'trunc')) return value.operands[0];
  return builder.resize(value, 'i32', extension === 'signed');
}

/** Gives the result as an i32 if it is small, and as its own type otherwise. */
function widened(builder: Builder, { op, type, operands }: Instruction, extension: Extension): Value {
  const wide = operands.map((operand) => extend(builder, operand, extension));
  const wideType = isSmall(type) ? 'i32' : type;
  const bits = bitsOf(type);
  switch (op) {
    case 'trunc':
    case 'sext':
    case 'zext':
      return builder.resize(wide[0], wideType as IntegerType, op === 'sext');
    case 'shl':
    case 'lshr':
    case 'ashr':
      return builder.op(op, wide[0], builder.op('and', wide[1], bits - 1));
    case 'clz':
      return builder.op('sub', builder.op(op, wide[0]), 32 - bits);
    case 'ctz':
      return builder.op(op, builder.op('or', wide[0], 2 ** bits));
    case 'floatToSigned': {
      const limit = 2 ** (bits - 1);
      return builder.op('smax', builder.op('smin', builder.convert(op, wide[0], 'i32'), limit - 1), -limit);
    }
    case 'floatToUnsigned':
      return builder.op('umin', builder.convert(op, wide[0], 'i32'), new Constant('i32', 2 ** bits - 1));
    default:
      return builder.emit(op, wideType, wide);
  }
}

function needsWidening({ op, type, operands }: Instruction): boolean {
  if (!EXTENSIONS.has(op) || !(isSmall(type) || operands.some((operand) => isSmall(operand.type)))) return false;
  if (op === 'trunc') return operands[0].type !== 'i32';
  return !((op === 'zext' || op === 'sext') && type === 'i32');
}

const asWord = (type: Type): Retyping => ({
  type: 'i32',
  pack: (builder, argument) => builder.convert('zext', argument, 'i32'),
  unpack: (builder, wide) => builder.convert('trunc', wide, type),
});

export function widenSmallIntegers(func: Func): boolean {
  const graph = new FlowGraph(func);
  const builder = new FoldingBuilder(func);
  const retyped = retypeParameters(func, graph, ({ type }) => (isSmall(type) ? asWord(type) : undefined));
  const changed = rewriteInOrder(builder, graph.order, (instruction) => {
    const { op, type } = instruction;
    if (!needsWidening(instruction)) return undefined;
    const result = widened(builder, instruction, EXTENSIONS.get(op)!);
    return isInteger(type) ? builder.resize(result, type, false) : result;
  });
  return changed || retyped;
}

/**
 * Code generators take a small operand only from a `trunc` or a constant, so a value that is loaded and stored as it is
 * has to pass through an i32. This comes last, because `simplify` would undo it.
 */
export function routeSmallCopies(func: Func): void {
  expandInstructions(func, ({ op, operands }, builder) => {
    if (op === 'zext' || op === 'sext') return undefined;
    for (const [index, operand] of operands.entries()) {
      if (!isSmall(operand.type) || operand instanceof Constant || isResultOf(operand, 'trunc')) continue;
      operands[index] = builder.convert('trunc', builder.convert('zext', operand, 'i32'), operand.type);
    }
    return undefined;
  });
}
