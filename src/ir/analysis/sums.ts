/** Addresses as sums, to find those that lie a constant apart. */

import type { FlowGraph } from '../flow-graph.js';
import { Constant, Instruction, integerOf, type Value } from '../ir.js';
import { multiplierOf } from '../rules/rule.js';
import { Ranges } from './ranges.js';
import { type KnownFactor, Residues } from './residues.js';

/** How a value counts in a 64-bit sum: as it is, or extended from 32 bits. */
type Widening = 'none' | 'sext' | 'zext';

/** Numbered values, each times a factor, and a constant. */
interface Sum {
  factors: ReadonlyMap<number, bigint>;
  constant: bigint;
}

const MOST_TERMS = 12;
const DEEPEST_TERM = 100;

const constantSum = (constant: bigint): Sum => ({ factors: new Map(), constant });

/** `a + b * times` */
function combine(a: Sum, b: Sum, times: bigint): Sum {
  const factors = new Map(a.factors);
  for (const [term, factor] of b.factors) factors.set(term, (factors.get(term) ?? 0n) + factor * times);
  return { factors, constant: a.constant + b.constant * times };
}

export class Sums {
  private readonly ranges: Ranges;
  private readonly residues: Residues;
  private readonly known: Record<Widening, Map<Value, Sum>> = { none: new Map(), sext: new Map(), zext: new Map() };
  private terms = 0;

  constructor(graph: FlowGraph, knownFactor: KnownFactor) {
    this.ranges = new Ranges(graph);
    this.residues = new Residues(graph, knownFactor);
  }

  /** Two addresses with the same `variablePart` differ by their constants. */
  ofAddress(pointer: Value): { variablePart: string; constant: bigint } {
    const { factors, constant } = this.of(pointer, 'none', 0);
    const terms = [...factors].filter(([, factor]) => factor !== 0n).sort(([a], [b]) => a - b);
    return { variablePart: terms.join(' '), constant };
  }

  private of(value: Value, given: Widening, depth: number): Sum {
    const widening = given === 'zext' && this.ranges.isNatural(value) ? 'sext' : given;
    if (value instanceof Constant) {
      return constantSum(widening === 'zext' ? BigInt.asUintN(32, BigInt(value.value)) : BigInt(value.value));
    }
    let sum = this.known[widening].get(value);
    if (sum) return sum;
    if (value instanceof Instruction && depth < DEEPEST_TERM) sum = this.takeApart(value, widening, depth + 1);
    if (!sum || sum.factors.size > MOST_TERMS) sum = { factors: new Map([[this.terms++, 1n]]), constant: 0n };
    this.known[widening].set(value, sum);
    return sum;
  }

  private takeApart(instruction: Instruction, widening: Widening, depth: number): Sum | undefined {
    const { op, operands, attributes } = instruction;
    const [a, b] = operands;
    const part = (value: Value) => this.of(value, widening, depth);
    if (op === 'sext' || op === 'zext') return a.type === 'i32' ? this.of(a, op, depth) : undefined;
    const constant = b && integerOf(b);
    if (op === 'add' && constant !== undefined && this.residues.absorbs(a, constant))
      return combine(part(a), constantSum(constant), 1n);
    if (op === 'add' && widening === 'zext' && this.ranges.isNatural(a) && this.ranges.isNatural(b))
      return combine(part(a), part(b), 1n);

    const cannotWrap = widening === 'none' || (widening === 'sext' && attributes.noSignedWrap === true);
    if (!cannotWrap) return undefined;
    if (op === 'add' || op === 'offset' || op === 'sub') return combine(part(a), part(b), op === 'sub' ? -1n : 1n);
    const multiplier = multiplierOf(instruction);
    return multiplier === undefined ? undefined : combine(constantSum(0n), part(a), multiplier);
  }
}
