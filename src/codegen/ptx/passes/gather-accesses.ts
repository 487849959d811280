/**
 * Brings loads or stores of neighbouring, aligned addresses together, in order, and marks the first with their
 * alignment. The emitter makes one wide instruction of such a run. Loads move up and stores move down.
 */

import { accessBytes, accessType, splitPointer } from '../../../ir/analysis/accesses.js';
import { type Family, findFamilies } from '../../../ir/analysis/neighbours.js';
import { type KnownFactor, Residues } from '../../../ir/analysis/residues.js';
import { replaceUses } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { Constant, type Func, Instruction, NO_ATTRIBUTES, type Value } from '../../../ir/ir.js';
import { WIDEST_ACCESS } from '../launch.js';

/** The numbers of elements that one instruction can move, most first. */
export const VECTOR_LENGTHS = [4, 2];

export function mayBeWide(access: Instruction): boolean {
  const { op, attributes } = access;
  // A local pointer in memory is not its register's bits.
  return (op === 'load' || op === 'store') && !attributes.volatile && accessType(access) !== 'local*';
}

function isAligned({ base, members }: Family, offset: number, alignment: number, residues: Residues): boolean {
  const { modulus, remainder } = residues.of(base);
  if (modulus >= alignment) return (remainder + offset) % alignment === 0;
  return members.some(({ access, location }) => {
    return (access.attributes.alignment ?? 1) >= alignment && (offset - location.offset) % alignment === 0;
  });
}

/** Cuts a family into runs that one instruction can move. `repeats` gains each load that repeats an earlier one. */
function findRuns(family: Family, residues: Residues, repeats: Map<Value, Value>): Instruction[][] {
  const size = family.members[0].location.bytes;
  const left = new Map<number, Instruction>();
  for (const { access, location } of family.members) {
    const same = left.get(location.offset);
    if (!same) left.set(location.offset, access);
    else if (same.type === access.type) repeats.set(access, same);
  }
  const runs: Instruction[][] = [];
  for (const length of VECTOR_LENGTHS.filter((each) => each * size <= WIDEST_ACCESS)) {
    for (const start of left.keys()) {
      const places = Array.from({ length }, (_, index) => start + index * size);
      if (!places.every((place) => left.has(place)) || !isAligned(family, start, length * size, residues)) continue;
      runs.push(places.map((place) => left.get(place)!));
      for (const place of places) left.delete(place);
    }
  }
  return runs;
}

/** The run, after fresh copies of its addresses: the old ones may be computed later in the block. */
function rebuild(run: Instruction[], base: Value): Instruction[] {
  const addresses = run.map((member) => {
    const displacement = new Constant('i64', splitPointer(member.operands[0]).displacement);
    const address = new Instruction('offset', base.type, [base, displacement], NO_ATTRIBUTES, member.block);
    member.operands[0] = address;
    return address;
  });
  run[0].attributes = { ...run[0].attributes, alignment: run.length * accessBytes(run[0]) };
  return [...addresses, ...run];
}

export function gatherAccesses(func: Func, knownFactor: KnownFactor): void {
  const graph = new FlowGraph(func);
  const residues = new Residues(graph, knownFactor);
  const repeats = new Map<Value, Value>();
  for (const block of graph.order) {
    const positions = new Map(block.instructions.map((instruction, position) => [instruction, position]));
    const placed = new Map<Instruction, Instruction[]>();
    for (const family of findFamilies(block, (access) => (mayBeWide(access) ? accessBytes(access) : undefined))) {
      for (const run of findRuns(family, residues, repeats)) {
        const inOrder = run.toSorted((a, b) => positions.get(a)! - positions.get(b)!);
        for (const member of run) placed.set(member, []);
        placed.set(inOrder.at(family.op === 'load' ? 0 : -1)!, rebuild(run, family.base));
      }
    }
    block.instructions = block.instructions.flatMap((each) => (repeats.has(each) ? [] : (placed.get(each) ?? each)));
  }
  replaceUses(func, repeats);
}
