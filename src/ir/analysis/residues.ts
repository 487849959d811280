/** The low bits of integers and pointers, where they are known. */

import { bitLength } from '../bigints.js';
import type { FlowGraph } from '../flow-graph.js';
import { Constant, type Instruction, type Value } from '../ir.js';
import { bitsOf, isFloat } from '../types.js';
import { solve } from './dataflow.js';

/** The value leaves `remainder` when it is divided by `modulus`, a power of two. */
export interface Residue {
  modulus: number;
  remainder: number;
}

/** A power of two that is known to divide a parameter or a built-in. */
export type KnownFactor = (value: Value) => number | undefined;

/** Enough for any alignment, and small enough for exact products. */
const LARGEST_MODULUS = 256;
const UNKNOWN: Residue = { modulus: 1, remainder: 0 };

function residue(modulus: number, value: number): Residue {
  const capped = Math.min(modulus, LARGEST_MODULUS);
  return { modulus: capped, remainder: value & (capped - 1) };
}

/** The greatest power of two that is known to divide the value. */
export function factorOf({ modulus, remainder }: Residue): number {
  return remainder === 0 ? modulus : remainder & -remainder;
}

function common(a: Residue, b: Residue): Residue {
  const modulus = factorOf(residue(Math.min(a.modulus, b.modulus), a.remainder - b.remainder));
  return residue(modulus, a.remainder);
}

function product(a: Residue, b: Residue): Residue {
  return residue(Math.min(a.modulus * factorOf(b), b.modulus * factorOf(a)), a.remainder * b.remainder);
}

function bitwise(combine: (a: number, b: number) => number): (a: Residue, b: Residue) => Residue {
  return (a, b) => residue(Math.min(a.modulus, b.modulus), combine(a.remainder, b.remainder));
}

const sum = bitwise((a, b) => a + b);
const unchanged = (a: Residue) => a;

const RULES: Partial<Record<Instruction['op'], (a: Residue, b: Residue, c: Residue) => Residue>> = {
  add: sum,
  offset: sum,
  sub: bitwise((a, b) => a - b),
  or: bitwise((a, b) => a | b),
  xor: bitwise((a, b) => a ^ b),
  and: (a, b) => {
    const modulus = Math.max(Math.min(a.modulus, b.modulus), factorOf(a), factorOf(b));
    return residue(modulus, a.remainder & b.remainder);
  },
  mul: product,
  smin: common,
  smax: common,
  umin: common,
  umax: common,
  select: (_, a, b) => common(a, b),
  trunc: unchanged,
  sext: unchanged,
  zext: unchanged,
};

export class Residues {
  private readonly known = new Map<Value, Residue>();
  private readonly knownFactor: KnownFactor;

  constructor(graph: FlowGraph, knownFactor: KnownFactor) {
    this.knownFactor = knownFactor;
    solve(graph, this.known, {
      of: (value) => this.of(value),
      ofParameter: (parameter) => residue(knownFactor(parameter) ?? 1, 0),
      ofInstruction: (instruction) => this.compute(instruction),
      join: common,
      same: (a, b) => a.modulus === b.modulus && a.remainder === b.remainder,
    });
  }

  of(value: Value): Residue {
    if (!(value instanceof Constant)) return this.known.get(value) ?? UNKNOWN;
    return isFloat(value.type) ? UNKNOWN : residue(LARGEST_MODULUS, Number(BigInt(value.value) & 0xffn));
  }

  /** Whether adding `amount` changes only the known low bits, so that the sum cannot wrap, signed or not. */
  absorbs(value: Value, amount: bigint): boolean {
    const { modulus, remainder } = this.of(value);
    const low = BigInt(remainder) + amount;
    return low >= 0n && low < BigInt(modulus);
  }

  /** Whether the value is known to have none of these bits set. */
  lacksBits(value: Value, bits: bigint): boolean {
    const { modulus, remainder } = this.of(value);
    return bits >= 0n && 2 ** bitLength(bits) <= modulus && (BigInt(remainder) & bits) === 0n;
  }

  private compute(instruction: Instruction): Residue {
    const { op, operands, attributes, type } = instruction;
    if (op === 'builtin') return residue(this.knownFactor(instruction) ?? 1, 0);
    if (op === 'alloca') return residue(attributes.alignment!, 0);
    const [a, b, c] = operands.map((operand) => this.of(operand));
    if (op === 'urem' || op === 'srem') return residue(Math.min(a.modulus, factorOf(b)), a.remainder);
    if (op === 'shl' && operands[1] instanceof Constant) {
      const count = Number(BigInt(operands[1].value) & BigInt(bitsOf(type) - 1));
      return product(a, residue(LARGEST_MODULUS, Math.min(2 ** count, LARGEST_MODULUS)));
    }
    return RULES[op]?.(a, b, c) ?? UNKNOWN;
  }
}
