/** Rewrites an address as an earlier access's address plus a constant, which the hardware adds for nothing. */
import { Ranges } from '../../../ir/analysis/ranges.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, Instruction, NO_ATTRIBUTES, type Value } from '../../../ir/ir.js';
import { bitsOf } from '../../../ir/types.js';
import { isAccess } from '../analysis/aliasing.js';
import { type KnownFactor, Residues } from '../analysis/residues.js';

/** How a value counts in a 64-bit sum: as it is, or extended from 32 bits. */
type Widening = 'none' | 'sext' | 'zext';

/** Keeps the walk short where expressions share their parts. */
const DEEPEST_TERM = 10;

/** A sum of values, each times a factor, and a constant. */
class Sum {
  readonly factors = new Map<string, bigint>();
  constant = 0n;

  /** The same for sums that differ only in the constant. */
  get key(): string {
    const terms = [...this.factors].filter(([, factor]) => factor !== 0n);
    return terms
      .map(([term, factor]) => `${factor}*${term}`)
      .sort()
      .join('+');
  }
}

class Expander {
  private readonly ranges: Ranges;
  private readonly residues: Residues;
  private readonly numbers = new Map<Value, number>();

  constructor(func: Func, graph: FlowGraph, knownFactor: KnownFactor) {
    this.ranges = new Ranges(func);
    this.residues = new Residues(graph, knownFactor);
  }

  expand(pointer: Value): Sum {
    const sum = new Sum();
    this.add(sum, pointer, 1n, 'none', 0);
    return sum;
  }

  private add(sum: Sum, value: Value, factor: bigint, given: Widening, depth: number): void {
    const widening = given === 'zext' && this.isNatural(value) ? 'sext' : given;
    if (value instanceof Constant) {
      sum.constant += factor * (widening === 'zext' ? BigInt.asUintN(32, BigInt(value.value)) : BigInt(value.value));
      return;
    }
    if (value instanceof Instruction && depth < DEEPEST_TERM && this.addParts(sum, value, factor, widening, depth + 1))
      return;
    if (!this.numbers.has(value)) this.numbers.set(value, this.numbers.size);
    const term = `${widening}${this.numbers.get(value)}`;
    sum.factors.set(term, (sum.factors.get(term) ?? 0n) + factor);
  }

  /** Says whether the instruction could be taken apart. */
  private addParts(sum: Sum, instruction: Instruction, factor: bigint, widening: Widening, depth: number): boolean {
    const { op, type, operands, attributes } = instruction;
    const [a, b] = operands;
    const constant = b instanceof Constant && typeof b.value === 'bigint' ? b.value : undefined;
    const add = (value: Value, times: bigint, how = widening) => this.add(sum, value, factor * times, how, depth);
    const isExact = widening === 'none' || (widening === 'sext' && attributes.noSignedWrap === true);

    if ((op === 'sext' || op === 'zext') && a.type === 'i32') {
      add(a, 1n, op);
    } else if (constant !== undefined && this.addsWithoutCarry(instruction, constant)) {
      add(a, 1n);
      sum.constant += factor * constant;
    } else if (
      op === 'offset' ||
      (op === 'add' && (isExact || (widening === 'zext' && this.isNatural(a) && this.isNatural(b))))
    ) {
      add(a, 1n);
      add(b, 1n);
    } else if (op === 'sub' && isExact) {
      add(a, 1n);
      add(b, -1n);
    } else if ((op === 'mul' || op === 'shl') && isExact && constant !== undefined) {
      add(a, op === 'mul' ? constant : 1n << (constant & BigInt(bitsOf(type) - 1)));
    } else {
      return false;
    }
    return true;
  }

  private addsWithoutCarry({ op, operands: [a] }: Instruction, constant: bigint): boolean {
    return op === 'add' ? this.residues.absorbs(a, constant) : op === 'or' && this.residues.lacksBits(a, constant);
  }

  private isNatural(value: Value): boolean {
    return this.ranges.of(value)[0] >= 0n;
  }
}

export function shareAddresses(func: Func, knownFactor: KnownFactor): void {
  const graph = new FlowGraph(func);
  const expander = new Expander(func, graph, knownFactor);
  const earlier = new Map<string, { block: Block; pointer: Value; constant: bigint }[]>();
  for (const block of graph.order) {
    block.instructions = block.instructions.flatMap((instruction) => {
      if (!isAccess(instruction)) return [instruction];
      const [pointer] = instruction.operands;
      const { key, constant } = expander.expand(pointer);
      const alike = earlier.get(key) ?? [];
      const first = alike.find((each) => each.pointer.type === pointer.type && graph.dominates(each.block, block));
      if (!first) {
        earlier.set(key, [...alike, { block, pointer, constant }]);
        return [instruction];
      }
      const distance = new Constant('i64', constant - first.constant);
      const moved = new Instruction('offset', pointer.type, [first.pointer, distance], NO_ATTRIBUTES, block);
      instruction.operands[0] = moved;
      return [moved, instruction];
    });
  }
}
