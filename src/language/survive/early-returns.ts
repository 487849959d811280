/**
 * Some work-items may return while the rest of their group goes on to a barrier. A minifier spells the same thing as an
 * `if` round the barrier. Such a work-item does what it has left to do, and then follows the others, dead.
 */
import { Builder } from '../../ir/builder.js';
import { cloneBlocks, splitEdge } from '../../ir/edit.js';
import type { Block, Edge, Func, Instruction } from '../../ir/ir.js';
import { TRUE } from '../values.js';
import { distancesFrom, isSynchronising, Regions, type Scope, scopeOf, successorsOf, synchronises } from './regions.js';

export interface EarlyReturns {
  /** Blocks at whose end a work-item has returned. */
  deaths: Block[];
  /** Branches that everybody comes to. They are to go on only while somebody in the scope is alive. */
  rollCalls: Map<Block, Scope>;
}

interface Parting {
  leaving: Edge;
  staying: Edge;
  /** The widest that meets after it. */
  scope: Scope;
  /** Some work-items may not come to the branch, or not as often as others. */
  isNested: boolean;
}

/** The first branch at which some work-items may make for the end and others for a barrier. */
function findParting(func: Func, { rollCalls }: EarlyReturns): Parting | undefined {
  const regions = new Regions(func);
  const divergentIn = { group: regions.divergent('group'), subgroup: regions.divergent('subgroup') };
  for (const branch of regions.between.keys()) {
    const { edges } = branch.terminator;
    const staying = edges.find(({ target }) => regions.toBarrier.has(target));
    const leaving = edges.find(({ target }) => !regions.toBarrier.has(target) && regions.toReturn.has(target));
    if (!staying || !leaving || rollCalls.has(branch)) continue;
    const scope = scopeOf(distancesFrom([staying.target], successorsOf).keys())!;
    const divergent = divergentIn[scope];
    const isNested = [...regions.between].some(([other, between]) => divergent.has(other) && between.has(branch));
    if (isNested || divergent.has(branch)) return { leaving, staying, scope, isNested };
  }
  return undefined;
}

/** Gives an edge its own copy of all that follows it, which ends at `rejoin` where it returned. */
function divert(func: Func, edge: Edge, rejoin: Block): Block[] {
  const rest = distancesFrom([edge.target], (block) => block.successors);
  const copies = cloneBlocks(func, [...rest.keys()], new Map());
  edge.target = copies.get(edge.target)!;
  const ends = [...copies.values()].filter(({ terminator }) => terminator.kind === 'return');
  for (const end of ends) new Builder(func, end).jump(rejoin);
  return ends;
}

/** Ends a block, before the instruction at `index`, with a branch that could return but for now never does. */
function addRollCall(func: Func, block: Block, index: number): void {
  const [rest, home] = [func.addBlock(), func.addBlock()];
  rest.instructions = block.instructions.splice(index);
  for (const instruction of rest.instructions) instruction.block = rest;
  rest.terminator = block.terminator;
  new Builder(func, home).return();
  new Builder(func, block).branch(TRUE, rest, home);
}

function leadsToLoopOfMeetings(start: Block): boolean {
  const meetings = [...distancesFrom([start], successorsOf).keys()].filter(synchronises);
  return meetings.some((block) => distancesFrom(successorsOf(block), successorsOf).has(block));
}

/** Without a roll call, a group of the dead could stay for ever in a loop that they left by returning. */
function addRollCalls(func: Func, rejoin: Block, { scope, isNested }: Parting, rollCalls: Map<Block, Scope>): void {
  const gathers = (each: Instruction) => isSynchronising(each) && (each.attributes.scope ?? 'subgroup') === scope;
  const meetingIn = (block: Block) => (isNested ? block.instructions.findIndex(gathers) : 0);
  const onward = (block: Block) => (meetingIn(block) >= 0 || rollCalls.has(block) ? [] : successorsOf(block));
  for (const block of distancesFrom([rejoin], onward).keys()) {
    if (meetingIn(block) < 0 || rollCalls.has(block)) continue;
    addRollCall(func, block, meetingIn(block));
    rollCalls.set(block, scope);
  }
}

export function divertEarlyReturns(func: Func): EarlyReturns {
  const found: EarlyReturns = { deaths: [], rollCalls: new Map() };
  for (let parting = findParting(func, found); parting; parting = findParting(func, found)) {
    const rejoin = splitEdge(func, parting.staying);
    found.deaths.push(...divert(func, parting.leaving, rejoin));
    if (leadsToLoopOfMeetings(rejoin)) addRollCalls(func, rejoin, parting, found.rollCalls);
  }
  return found;
}
