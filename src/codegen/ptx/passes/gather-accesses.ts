/**
 * Brings loads or stores of neighbouring, aligned addresses together, in order, and marks the first with their
 * alignment. The emitter makes one wide instruction of such a run. Loads move up and stores move down.
 */
import { replaceUses } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, Instruction, NO_ATTRIBUTES, type Value } from '../../../ir/ir.js';
import { type Aliasing, accessBytes, isAccess, splitPointer } from '../analysis/aliasing.js';
import { type KnownFactor, Residues } from '../analysis/residues.js';
import { WIDEST_ACCESS } from '../launch.js';

/** The numbers of elements that one instruction can move, most first. */
export const VECTOR_LENGTHS = [4, 2];
/** Bounds the time that a long block takes, and how far an access moves. */
const LARGEST_FAMILY = 64;

/** Accesses of one kind and size at constant distances from one base, which may all move to the same place. */
interface Family {
  base: Value;
  /** By displacement. */
  members: Map<bigint, Instruction>;
  /** The writes since the first member, which a later load would have to pass. */
  passed: Instruction[];
}

export function mayBeWide({ op, type, operands, attributes }: Instruction): boolean {
  // A local pointer in memory is not its register's bits.
  const moved = op === 'store' ? operands[1].type : type;
  return (op === 'load' || op === 'store') && !attributes.volatile && moved !== 'local*';
}

function firstOf({ members }: Family): Instruction {
  return members.values().next().value!;
}

class Gatherer {
  /** Loads that repeat an earlier one. */
  readonly repeats = new Map<Value, Value>();
  private readonly aliasing: Aliasing;
  private readonly residues: Residues;

  constructor(aliasing: Aliasing, residues: Residues) {
    this.aliasing = aliasing;
    this.residues = residues;
  }

  gather(block: Block): void {
    const positions = new Map(block.instructions.map((instruction, position) => [instruction, position]));
    const placed = new Map<Instruction, Instruction[]>();
    for (const family of this.findFamilies(block)) {
      for (const run of this.findRuns(family)) {
        const inOrder = run.toSorted((a, b) => positions.get(a)! - positions.get(b)!);
        for (const member of run) placed.set(member, []);
        placed.set(inOrder.at(run[0].op === 'load' ? 0 : -1)!, this.rebuild(run, family.base));
      }
    }
    const kept = block.instructions.filter((instruction) => !this.repeats.has(instruction));
    block.instructions = kept.flatMap((instruction) => placed.get(instruction) ?? [instruction]);
  }

  private findFamilies(block: Block): Family[] {
    const families: Family[] = [];
    let open: Family[] = [];
    for (const instruction of block.instructions) {
      if (instruction.effect !== 'read' && instruction.effect !== 'write') continue;
      open = open.filter((family) => this.survives(family, instruction)).slice(-LARGEST_FAMILY);
      if (!mayBeWide(instruction)) continue;
      const { base, displacement } = splitPointer(instruction.operands[0]);
      let family = open.findLast((each) => each.base === base && this.admits(each, instruction));
      if (!family) {
        family = { base, members: new Map(), passed: [] };
        families.push(family);
        open.push(family);
      }
      const same = family.members.get(displacement);
      if (!same) family.members.set(displacement, instruction);
      else if (same.type === instruction.type) this.repeats.set(instruction, same);
    }
    return families;
  }

  /** Whether the family may still grow after an instruction that touches memory. */
  private survives(family: Family, next: Instruction): boolean {
    const first = firstOf(family);
    if (family.members.size >= LARGEST_FAMILY || family.passed.length >= LARGEST_FAMILY) return false;
    if (!isAccess(next) || next.attributes.ordered || next.attributes.volatile) return false;
    if (first.op === 'store')
      return ![...family.members.values()].some((member) => this.aliasing.mayOverlap(member, next));
    if (next.op !== 'load') family.passed.push(next);
    return true;
  }

  private admits(family: Family, access: Instruction): boolean {
    const first = firstOf(family);
    if (first.op !== access.op || accessBytes(first) !== accessBytes(access)) return false;
    return !family.passed.some((write) => this.aliasing.mayOverlap(write, access));
  }

  private findRuns(family: Family): Instruction[][] {
    const size = accessBytes(firstOf(family));
    const left = new Map(family.members);
    const runs: Instruction[][] = [];
    for (const length of VECTOR_LENGTHS.filter((each) => each * size <= WIDEST_ACCESS)) {
      for (const start of left.keys()) {
        const places = Array.from({ length }, (_, index) => start + BigInt(index * size));
        if (!places.every((place) => left.has(place)) || !this.isAligned(family, start, length * size)) continue;
        runs.push(places.map((place) => left.get(place)!));
        for (const place of places) left.delete(place);
      }
    }
    return runs;
  }

  private isAligned({ base, members }: Family, displacement: bigint, alignment: number): boolean {
    const divides = (distance: bigint) => distance % BigInt(alignment) === 0n;
    const { modulus, remainder } = this.residues.of(base);
    if (modulus >= alignment) return divides(BigInt(remainder) + displacement);
    return [...members].some(
      ([place, { attributes }]) => (attributes.alignment ?? 1) >= alignment && divides(displacement - place),
    );
  }

  /** The run, after fresh copies of its addresses: the old ones may be computed later in the block. */
  private rebuild(run: Instruction[], base: Value): Instruction[] {
    const addresses = run.map((member) => {
      const displacement = new Constant('i64', splitPointer(member.operands[0]).displacement);
      const address = new Instruction('offset', base.type, [base, displacement], NO_ATTRIBUTES, member.block);
      member.operands[0] = address;
      return address;
    });
    run[0].attributes = { ...run[0].attributes, alignment: run.length * accessBytes(run[0]) };
    return [...addresses, ...run];
  }
}

export function gatherAccesses(func: Func, aliasing: Aliasing, knownFactor: KnownFactor): void {
  const graph = new FlowGraph(func);
  const gatherer = new Gatherer(aliasing, new Residues(graph, knownFactor));
  for (const block of graph.order) gatherer.gather(block);
  replaceUses(func, gatherer.repeats);
}
