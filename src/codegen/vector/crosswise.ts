/** Finds the accesses of a transpose: far apart from one work-item to the next along x, and neighbours along y. */
import { type Instruction, integerOf, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';

const CACHE_LINE_BYTES = 64;
/** Larger elements use a line up within a few rows, and narrow tiles would only cut the other side into short runs. */
const MOST_NEIGHBOUR_BYTES = 8;

/** A stand-in for a factor that is known only at the launch, such as the length of a row. */
const UNKNOWN_FACTOR = 1024;

/** These move about as far as the operand that moves most. */
const FOLLOWERS: ReadonlySet<Operation> = new Set([
  ...(['add', 'sub', 'or', 'xor', 'smin', 'smax', 'umin', 'umax', 'select'] as const),
  ...(['trunc', 'zext', 'sext', 'address', 'offset'] as const),
]);

/** Roughly how far each integer moves when the global id grows by one along an axis. Zero also stands for unknown. */
function findSteps(instructions: readonly Instruction[], axis: number): Map<Value, number> {
  const steps = new Map<Value, number>();
  const stepOf = ({ op, operands, attributes }: Instruction): number => {
    if (op === 'builtin') return Number(/^(global|local)Id$/.test(attributes.name!) && attributes.axis === axis);
    const most = Math.max(0, ...operands.map((operand) => steps.get(operand) ?? 0));
    if (op === 'mul') return most * Math.abs(Number(integerOf(operands[1]) ?? UNKNOWN_FACTOR));
    if (op === 'shl') return most * 2 ** Number(integerOf(operands[1]) ?? Math.log2(UNKNOWN_FACTOR));
    return FOLLOWERS.has(op) ? most : 0;
  };
  for (const instruction of instructions) steps.set(instruction, stepOf(instruction));
  return steps;
}

/** Takes a kernel's instructions, each after its operands. A wrong answer costs only speed. */
export function hasCrosswiseAccess(instructions: readonly Instruction[]): boolean {
  const [alongX, alongY] = [0, 1].map((axis) => findSteps(instructions, axis));
  return instructions.some(({ op, operands: [address] }) => {
    if (op !== 'load' && op !== 'store') return false;
    const [x, y] = [alongX.get(address) ?? 0, alongY.get(address) ?? 0];
    return x >= CACHE_LINE_BYTES && y > 0 && y <= MOST_NEIGHBOUR_BYTES;
  });
}
