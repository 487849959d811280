/** What the tables of algebraic rules share. */
import { bitLength } from '../bigints.js';
import type { Builder } from '../builder.js';
import { type Attributes, Instruction, integerOf, NO_ATTRIBUTES, type Value } from '../ir.js';
import type { Operation } from '../operations.js';
import { bitsOf, type Type } from '../types.js';

/** Gives a simpler value for an instruction, or undefined. A commutative operation has any constant second. */
export type Rule = (instruction: Instruction, builder: Builder) => Value | undefined;
export type RuleTable = Partial<Record<Operation, readonly Rule[]>>;

export const MAY_WRAP: ReadonlySet<Operation> = new Set(['add', 'sub', 'mul', 'shl']);
export const NO_SIGNED_WRAP: Readonly<Attributes> = Object.freeze({ noSignedWrap: true });

export function wrapping(noSignedWrap: boolean | undefined): Readonly<Attributes> {
  return noSignedWrap ? NO_SIGNED_WRAP : NO_ATTRIBUTES;
}

/** The first operand, if the value is the result of `op`. */
export function operandOf(value: Value, op: Operation): Value | undefined {
  return value instanceof Instruction && value.op === op ? value.operands[0] : undefined;
}

/** Matches `op(variable, constant)`. */
export function withConstant(
  value: Value,
  op: Operation,
): { variable: Value; constant: bigint; noSignedWrap: boolean } | undefined {
  if (!(value instanceof Instruction) || value.op !== op) return undefined;
  const constant = integerOf(value.operands[1]);
  if (constant === undefined) return undefined;
  return { variable: value.operands[0], constant, noSignedWrap: value.attributes.noSignedWrap === true };
}

export function fitsSigned(value: bigint, type: Type): boolean {
  return BigInt.asIntN(bitsOf(type), value) === value;
}

export function lowMask(bits: number): bigint {
  return (1n << BigInt(bits)) - 1n;
}

/** How many of the value's low bits are known to be zero. */
export function trailingZeros(value: Value, depth = 4): number {
  const bits = bitsOf(value.type);
  const constant = integerOf(value);
  if (constant !== undefined) return constant === 0n ? bits : bitLength(constant & -constant) - 1;
  if (!(value instanceof Instruction) || depth === 0) return 0;
  const zeros = (index: number) => trailingZeros(value.operands[index], depth - 1);
  switch (value.op) {
    case 'shl':
      return Math.min(bits, zeros(0) + Number((integerOf(value.operands[1]) ?? 0n) & BigInt(bits - 1)));
    case 'mul':
      return Math.min(bits, zeros(0) + zeros(1));
    case 'and':
      return Math.max(zeros(0), zeros(1));
    case 'add':
    case 'sub':
    case 'or':
      return Math.min(zeros(0), zeros(1));
    case 'sext':
    case 'zext':
    case 'trunc':
      return Math.min(bits, zeros(0));
    default:
      return 0;
  }
}

/** The constant by which a `mul` or `shl` multiplies its first operand. Undefined for any other instruction. */
export function multiplierOf({ op, type, operands }: Instruction): bigint | undefined {
  const constant = op === 'mul' || op === 'shl' ? integerOf(operands[1]) : undefined;
  return constant === undefined || op === 'mul' ? constant : 1n << (constant & BigInt(bitsOf(type) - 1));
}
