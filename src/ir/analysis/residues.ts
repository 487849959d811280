/** The low bits of integers and pointers, where they are known. */

import type { FlowGraph } from '../flow-graph.js';
import { Constant, type Instruction, integerOf, type Value } from '../ir.js';
import { multiplierOf } from '../rules/rule.js';
import { Dataflow } from './dataflow.js';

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
  intToPointer: unchanged,
};

export class Residues extends Dataflow<Residue> {
  private readonly knownFactor: KnownFactor;

  constructor(graph: FlowGraph, knownFactor: KnownFactor) {
    super();
    this.knownFactor = knownFactor;
    this.solve(graph);
  }

  /** Whether adding `amount` changes only the known low bits, so that the sum cannot wrap, signed or not. */
  absorbs(value: Value, amount: bigint): boolean {
    const { modulus, remainder } = this.of(value);
    const low = BigInt(remainder) + amount;
    return low >= 0n && low < BigInt(modulus);
  }

  protected ofInput(value: Value): Residue {
    const constant = integerOf(value);
    if (constant === undefined) return residue(this.knownFactor(value) ?? 1, 0);
    return residue(LARGEST_MODULUS, Number(constant & BigInt(LARGEST_MODULUS - 1)));
  }

  protected join(old: Residue, other: Residue): Residue {
    const both = common(old, other);
    return both.modulus === old.modulus ? old : both;
  }

  protected ofInstruction(instruction: Instruction): Residue {
    const { op, operands, attributes } = instruction;
    if (op === 'builtin') return this.ofInput(instruction);
    if (op === 'alloca') return residue(attributes.alignment!, 0);
    const [a, b, c] = operands.map((operand) => this.of(operand));
    if (op === 'urem' || op === 'srem') return residue(Math.min(a.modulus, factorOf(b)), a.remainder);
    const factor = op === 'shl' ? multiplierOf(instruction) : undefined;
    if (factor !== undefined) return product(a, this.ofInput(new Constant('i64', factor)));
    return RULES[op]?.(a, b, c) ?? UNKNOWN;
  }
}
