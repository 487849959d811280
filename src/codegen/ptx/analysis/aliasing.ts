/** Which argument each pointer comes from, and so which accesses cannot touch the same memory. */
import { FlowGraph } from '../../../ir/flow-graph.js';
import { Constant, type Func, type Instruction, isResultOf, type Value } from '../../../ir/ir.js';
import { bytesOf, type PointerType, spaceOf } from '../../../ir/types.js';
import { MASKED_PARAMETERS } from '../launch.js';
import { faultBlocks } from './faults.js';
import { propagate } from './propagate.js';

/** Origins are masks of the launch's parameters. A pointer of unknown origin may point into any of them. */
const ANYWHERE = -1;
const ELSEWHERE = 0;

export function isAccess({ op }: Instruction): boolean {
  return op === 'load' || op === 'store' || op === 'atomic' || op === 'compareExchange';
}

export function accessBytes({ op, type, operands }: Instruction): number {
  return bytesOf(op === 'store' ? operands[1].type : type);
}

/** A pointer as another pointer and a constant number of bytes. */
export function splitPointer(pointer: Value): { base: Value; displacement: bigint } {
  if (!isResultOf(pointer, 'offset') || !(pointer.operands[1] instanceof Constant)) {
    return { base: pointer, displacement: 0n };
  }
  const { base, displacement } = splitPointer(pointer.operands[0]);
  return { base, displacement: displacement + BigInt(pointer.operands[1].value) };
}

export class Aliasing {
  /** A mask of the parameters that the kernel may write through. The fault record, which is no array, is left out. */
  readonly written: number = 0;
  private readonly origins = new Map<Value, number>();
  private readonly disjoint: boolean;

  /** `disjoint` promises that no written argument overlaps another. */
  constructor(func: Func, disjoint: boolean) {
    this.disjoint = disjoint;
    const graph = new FlowGraph(func);
    const { parameters, sources } = func.entryPoint!;
    propagate(graph, this.origins, {
      of: (value) => this.originOf(value),
      ofParameter: (value) => {
        const { parameter } = sources[func.parameters.indexOf(value)];
        return parameters[parameter].kind === 'pointer' && parameter < MASKED_PARAMETERS ? 1 << parameter : ANYWHERE;
      },
      ofInstruction: (instruction) => this.trace(instruction),
      join: (a, b) => a | b,
      same: (a, b) => a === b,
    });
    const faulting = faultBlocks(graph);
    for (const block of graph.order.filter((each) => !faulting.has(each))) {
      for (const access of block.instructions.filter(isAccess)) {
        if (access.op !== 'load') this.written |= this.originOf(access.operands[0]);
      }
    }
  }

  /** Whether this is a load from global memory that stays the same throughout the launch. */
  isReadOnly({ op, operands: [pointer], attributes }: Instruction): boolean {
    if (op !== 'load' || attributes.volatile) return false;
    if (pointer.type === 'constant*') return true;
    if (pointer.type !== 'global*') return false;
    const origin = this.originOf(pointer);
    return this.disjoint && origin !== ANYWHERE && (origin & this.written) === 0;
  }

  /** Whether two accesses, of which one writes, may overlap. */
  mayOverlap(a: Instruction, b: Instruction): boolean {
    if (this.isReadOnly(a) || this.isReadOnly(b)) return false;
    const pointers = [a.operands[0], b.operands[0]];
    const [spaceA, spaceB] = pointers.map((pointer) => spaceOf(pointer.type as PointerType));
    if (spaceA !== spaceB) return spaceA === 'generic' || spaceB === 'generic';
    const [first, second] = pointers.map(splitPointer);
    if (first.base === second.base) {
      const distance = Number(second.displacement - first.displacement);
      return distance < accessBytes(a) && -distance < accessBytes(b);
    }
    if (spaceA !== 'global' || !this.disjoint) return true;
    return (this.originOf(pointers[0]) & this.originOf(pointers[1])) !== 0;
  }

  private originOf(value: Value): number {
    if (value.type === 'local*' || value.type === 'private*') return ELSEWHERE;
    return this.origins.get(value) ?? ANYWHERE;
  }

  private trace({ op, operands }: Instruction): number {
    if (op === 'offset' || op === 'spaceCast') return this.originOf(operands[0]);
    return op === 'select' ? this.originOf(operands[1]) | this.originOf(operands[2]) : ANYWHERE;
  }
}
