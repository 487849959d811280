import type { Builder } from '../builder.js';
import { rewriteInOrder } from '../edit.js';
import { reversePostOrder } from '../flow-graph.js';
import { Constant, type Func, Instruction, integerOf, type Value } from '../ir.js';
import { FoldingBuilder } from './simplify.js';

const MAX_DEPTH = 6;
/** An instruction has room for an offset of about this size. */
const MAX_CONSTANT = 2n ** 23n;

/** An i64 as the sum of a constant and the rest. */
interface Split {
  constant: bigint;
  rest(builder: Builder): Value;
}

function whole(value: Value): Split {
  return { constant: 0n, rest: (builder) => builder.resize(value, 'i64', true) };
}

/** An i32 stands for its sign extension, so it is looked into only where it cannot wrap. */
function split(value: Value, depth: number): Split {
  if (value instanceof Constant) return { constant: value.value as bigint, rest: () => new Constant('i64', 0) };
  if (!(value instanceof Instruction) || depth === 0) return whole(value);
  const { op, type, operands, attributes } = value;
  if (op === 'sext' && operands[0].type === 'i32') return split(operands[0], depth);
  if (type !== 'i64' && !attributes.noSignedWrap) return whole(value);
  if (op === 'add' || op === 'sub') {
    const [a, b] = operands.map((operand) => split(operand, depth - 1));
    if (a.constant === 0n && b.constant === 0n) return whole(value);
    const constant = op === 'add' ? a.constant + b.constant : a.constant - b.constant;
    return { constant, rest: (builder) => builder.op(op, a.rest(builder), b.rest(builder)) };
  }
  const by = op === 'mul' || op === 'shl' ? integerOf(operands[1]) : undefined;
  if (by === undefined || (op === 'shl' && (by < 0n || by > 31n))) return whole(value);
  const inner = split(operands[0], depth - 1);
  if (inner.constant === 0n) return whole(value);
  const factor = op === 'shl' ? 1n << by : by;
  return { constant: inner.constant * factor, rest: (builder) => builder.op('mul', inner.rest(builder), factor) };
}

/** Moves the constant part of each index into a last `offset`, so that neighbouring accesses share one address. */
export function foldOffsets(func: Func): boolean {
  const builder = new FoldingBuilder(func);
  return rewriteInOrder(builder, reversePostOrder(func.entry), ({ op, operands: [pointer, distance] }) => {
    if (op !== 'offset' || distance instanceof Constant) return undefined;
    const { constant, rest } = split(distance, MAX_DEPTH);
    if (constant === 0n || constant > MAX_CONSTANT || constant < -MAX_CONSTANT) return undefined;
    return builder.op('offset', builder.op('offset', pointer, rest(builder)), constant);
  });
}
