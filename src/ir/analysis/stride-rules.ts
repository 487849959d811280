/**
 * How each integer operation acts on a sequence of values `base + k * stride`, such as those of neighbouring work-items
 * or of a loop's iterations. Some operations always keep the pattern. Others keep it under a condition that nearly
 * always holds, as when an index is widened, clamped or wrapped into a row. The user of a rule proves or tests that
 * condition.
 */

import { type Instruction, integerOf, type Value } from '../ir.js';
import type { Operation } from '../operations.js';
import { multiplierOf } from '../rules/rule.js';
import { bitsOf, isPointer } from '../types.js';

/** What must hold of all the values in a sequence. */
export type Condition =
  | { kind: 'noWrap'; value: Value; signed: boolean }
  /** They rise, and lie in one aligned run of `length` numbers, which is a power of two. */
  | { kind: 'oneRun'; value: Value; length: bigint }
  /** They rise, and pass no multiple of the divisor, which is the same for all. */
  | { kind: 'oneQuotient'; value: Value; divisor: Value; signed: boolean }
  | { kind: 'atMost'; value: Value; limit: Value; signed: boolean }
  | { kind: 'truth'; value: Value; truth: boolean };

export interface Pattern {
  /** It is not yet wrapped to the result's width. */
  stride: bigint;
  condition?: Condition;
  /** The result is this operand. Without it, the base is the operation applied to the operands' bases. */
  follows?: Value;
}

/** `strides` has one for each operand. */
type Rule = (instruction: Instruction, strides: bigint[]) => Pattern | undefined;

const scales: Rule = (instruction, [stride]) => {
  const multiplier = multiplierOf(instruction);
  return multiplier === undefined ? undefined : { stride: stride * multiplier };
};

/** Changing only bits below the stride's lowest changes every value alike. */
function changingBits(stride: bigint, changed: bigint | undefined): Pattern | undefined {
  return changed !== undefined && changed >= 0n && changed < (stride & -stride) ? { stride } : undefined;
}

const clearsBits: Rule = ({ operands: [value, constant] }, [stride]) => {
  const mask = integerOf(constant);
  if (mask === undefined) return undefined;
  // The mask's low bits are a run of ones, which keeps the stride, or of zeros, which leaves all values alike.
  const keepsLowBits = (mask & 1n) === 1n;
  const firstChange = keepsLowBits ? ~mask : mask;
  const condition = { kind: 'oneRun', value, length: firstChange & -firstChange } as const;
  return changingBits(stride, ~mask) ?? { stride: keepsLowBits ? stride : 0n, condition };
};

function shiftsRight(signed: boolean): Rule {
  return ({ type, operands: [value, constant] }, [stride]) => {
    const count = integerOf(constant);
    if (count === undefined) return undefined;
    const length = 1n << (count & BigInt(bitsOf(type) - 1));
    if (stride % length === 0n) return { stride: stride / length, condition: { kind: 'noWrap', value, signed } };
    return { stride: 0n, condition: { kind: 'oneRun', value, length } };
  };
}

function extension(signed: boolean): Rule {
  return ({ operands: [value] }, [stride]) => ({ stride, condition: { kind: 'noWrap', value, signed } });
}

function divides(signed: boolean, gives: 'quotient' | 'remainder'): Rule {
  return ({ operands: [value, divisor] }, [stride, ofDivisor]) => {
    if (ofDivisor !== 0n) return undefined;
    return { stride: gives === 'quotient' ? 0n : stride, condition: { kind: 'oneQuotient', value, divisor, signed } };
  };
}

/** A clamp usually leaves the values as they are. */
function clamps(signed: boolean, keeps: 'least' | 'greatest'): Rule {
  return ({ operands }, strides) => {
    if (!strides.includes(0n)) return undefined;
    const [follows, bound] = strides[0] === 0n ? operands.toReversed() : operands;
    const [value, limit] = keeps === 'least' ? [follows, bound] : [bound, follows];
    return { stride: strides[0] || strides[1], condition: { kind: 'atMost', value, limit, signed }, follows };
  };
}

const sum: Rule = (_, [a, b]) => ({ stride: a + b });
const unchanged: Rule = (_, [stride]) => ({ stride });

const RULES: Partial<Record<Operation, Rule>> = {
  add: sum,
  offset: sum,
  sub: (_, [a, b]) => ({ stride: a - b }),
  mul: scales,
  shl: scales,
  or: ({ operands }, [stride]) => changingBits(stride, integerOf(operands[1])),
  // LLVM writes `n - 1 - x` as a sum with the complement of x.
  xor: ({ operands }, [stride]) => {
    const bits = integerOf(operands[1]);
    return bits === -1n ? { stride: -stride } : changingBits(stride, bits);
  },
  and: clearsBits,
  lshr: shiftsRight(false),
  ashr: shiftsRight(true),
  trunc: unchanged,
  address: unchanged,
  zext: extension(false),
  sext: extension(true),
  udiv: divides(false, 'quotient'),
  sdiv: divides(true, 'quotient'),
  urem: divides(false, 'remainder'),
  srem: divides(true, 'remainder'),
  umin: clamps(false, 'least'),
  smin: clamps(true, 'least'),
  umax: clamps(false, 'greatest'),
  smax: clamps(true, 'greatest'),
};

/** A choice that varies usually falls on the side that has a stride, as the other is mostly a border's value. */
function chosen([value, whenTrue, whenFalse]: Value[], strides: (bigint | undefined)[]): Pattern | undefined {
  const [ofCondition, ofTrue, ofFalse] = strides;
  if (ofCondition === 0n) return ofTrue !== undefined && ofTrue === ofFalse ? { stride: ofTrue } : undefined;
  const [stride, truth] = [ofTrue || ofFalse, Boolean(ofTrue)];
  return stride
    ? { stride, condition: { kind: 'truth', value, truth }, follows: truth ? whenTrue : whenFalse }
    : undefined;
}

/** The pattern of an instruction's result, if it has one. `strideOf` gives undefined for an operand that has none. */
export function patternOf(
  instruction: Instruction,
  strideOf: (operand: Value) => bigint | undefined,
): Pattern | undefined {
  const { op, type, operands, effect } = instruction;
  if (effect !== 'pure' || !(type === 'i32' || type === 'i64' || isPointer(type))) return undefined;
  const strides = operands.map(strideOf);
  if (strides.every((stride) => stride === 0n)) return { stride: 0n };
  if (op === 'select') return chosen(operands, strides);
  return strides.every((stride) => stride !== undefined) ? RULES[op]?.(instruction, strides) : undefined;
}
