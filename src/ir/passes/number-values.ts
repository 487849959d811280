import { rewriteInOrder } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { type Attributes, Constant, type Func, type Instruction, sameValue, type Value } from '../ir.js';
import { OPERATIONS, type OperationRule } from '../operations.js';
import { FoldingBuilder } from './simplify.js';

const OPERATION_NUMBERS = new Map(Object.keys(OPERATIONS).map((op, index) => [op, index]));

/**
 * The attributes that a pure operation depends on. `noSignedWrap` is one: it may hold only under the conditions of one
 * instruction's uses, and the vectoriser needs it too much for it to be dropped.
 */
const TELLING_ATTRIBUTES: readonly (keyof Attributes)[] = [
  'name',
  'axis',
  'space',
  'slot',
  'precision',
  'noSignedWrap',
];

function areEquivalent(a: Instruction, b: Instruction): boolean {
  if (a.op !== b.op || a.type !== b.type || a.operands.length !== b.operands.length) return false;
  if (TELLING_ATTRIBUTES.some((key) => a.attributes[key] !== b.attributes[key])) return false;
  if (a.operands.every((operand, index) => sameValue(operand, b.operands[index]))) return true;
  const { commutative = false }: OperationRule = OPERATIONS[a.op];
  return commutative && sameValue(a.operands[0], b.operands[1]) && sameValue(a.operands[1], b.operands[0]);
}

const scratch = new DataView(new ArrayBuffer(8));
const mix = (hash: number) => Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d);

/** A builder that gives an earlier instruction in place of one that repeats it. */
class NumberingBuilder extends FoldingBuilder {
  private readonly numbers = new Map<Value, number>();
  private readonly byHash = new Map<number, Instruction[]>();
  private readonly graph: FlowGraph;

  constructor(func: Func, graph: FlowGraph) {
    super(func);
    this.graph = graph;
  }

  override fold(instruction: Instruction): Value | undefined {
    return super.fold(instruction) ?? (instruction.effect === 'pure' ? this.findEarlier(instruction) : undefined);
  }

  private findEarlier(instruction: Instruction): Instruction | undefined {
    // A small integer is the quickest key.
    const hash =
      instruction.operands.reduce(
        (sum, operand) => sum + this.hashOf(operand),
        OPERATION_NUMBERS.get(instruction.op)! << 2,
      ) >> 2;
    const similar = this.byHash.get(hash);
    const index = similar ? similar.findIndex((other) => areEquivalent(other, instruction)) : -1;
    if (!similar) this.byHash.set(hash, [instruction]);
    else if (index < 0) similar.push(instruction);
    else if (this.graph.dominates(similar[index].block, instruction.block)) return similar[index];
    // In dominator order, an instruction that fails to dominate one block dominates no later block either.
    else similar[index] = instruction;
    return undefined;
  }

  private hashOf(value: Value): number {
    if (value instanceof Constant) {
      scratch.setFloat64(0, Number(value.value));
      return mix(mix(scratch.getInt32(0)) ^ scratch.getInt32(4));
    }
    const known = this.numbers.get(value);
    if (known !== undefined) return known;
    const hash = mix(mix(this.numbers.size + 1)) >> 1;
    this.numbers.set(value, hash);
    return hash;
  }
}

/** Replaces each pure instruction that repeats one which dominates it. It simplifies as it goes, as each helps the other. */
export function numberValues(func: Func, graph = new FlowGraph(func)): boolean {
  const builder = new NumberingBuilder(func, graph);
  return rewriteInOrder(builder, graph.dominatorOrder(), (instruction) => builder.fold(instruction));
}
