/**
 * In SPIR-V, a work-item that returns early strands the barriers ahead of it. So in a kernel that has any, one that
 * returns early or fails a check goes on, dead: it touches no memory, takes the shortest way out of loops with no
 * barrier, and follows the living wherever its own values can no longer be trusted to.
 *
 * All of this hangs on one private flag. A back end that can end a work-item wherever the flag is cleared
 * is left with a flag that is always set, and constant propagation removes the rest.
 */

import { FaultRecord } from '../../core/signature.js';
import { isAccess } from '../../ir/analysis/accesses.js';
import { Builder } from '../../ir/builder.js';
import { expandInstructions, instructionsOf } from '../../ir/edit.js';
import { identityOf } from '../../ir/evaluate.js';
import { type Block, Constant, type Func, type Instruction, type Value } from '../../ir/ir.js';
import { LoopForest } from '../../ir/loops.js';
import { divertEarlyReturns } from './early-returns.js';
import {
  differsByWorkItem,
  distancesFrom,
  isFaultBlock,
  isSynchronising,
  Regions,
  type Scope,
  scopeOf,
  successorsOf,
  synchronises,
} from './regions.js';

function readsMemory(instruction: Instruction): boolean {
  return isAccess(instruction) || instruction.op === 'shuffle';
}

/** What a dead work-item does at a branch: it goes the way `toward`, unless the living in `scope` go the other. */
interface Steering {
  toward: boolean;
  scope?: Scope;
}

function nearerSide(branch: Block, distances: ReadonlyMap<Block, number>): boolean {
  const [whenTrue, whenFalse] = branch.successors.map((block) => distances.get(block) ?? Infinity);
  return whenTrue < whenFalse;
}

/** Out of each loop that has no barrier, by an exit that leads to one if it can. */
function steerOutOfLoops(regions: Regions): Map<Block, Steering> {
  const steering = new Map<Block, Steering>();
  // Outer loops come last, and overrule those within them.
  for (const { blocks } of new LoopForest(regions.graph).loops) {
    if ([...blocks].some(synchronises)) continue;
    const exits = [...blocks].flatMap(successorsOf).filter((block) => !blocks.has(block));
    const preferred = exits.filter((block) => regions.toBarrier.has(block));
    const distances = distancesFrom(preferred.length > 0 ? preferred : exits, (block) => {
      return regions.predecessorsOf(block).filter((predecessor) => blocks.has(predecessor));
    });
    for (const block of blocks) {
      if (regions.between.has(block)) steering.set(block, { toward: nearerSide(block, distances) });
    }
  }
  return steering;
}

/** Whether some work-items may come to `branch` while others pass it by on their way to a barrier. */
function mayBeBypassed(regions: Regions, branch: Block, divergent: ReadonlySet<Value | Block>): boolean {
  return [...regions.between].some(([other, between]) => {
    if (other === branch || !divergent.has(other) || !between.has(branch)) return false;
    const next = (block: Block): Block[] => successorsOf(block).filter((successor) => between.has(successor));
    const reached = distancesFrom(next(other), (block) => (block === branch || synchronises(block) ? [] : next(block)));
    const isMet = reached.has(branch) && !synchronises(branch);
    return isMet && [...reached.keys()].some(synchronises);
  });
}

/** A branch that decides whether a barrier is met goes to a vote, if the dead may see another condition. */
function addVotes(
  regions: Regions,
  steering: Map<Block, Steering>,
  isSuspect: (instruction: Instruction) => boolean,
): void {
  const untrusted = regions.dependents(isSuspect, steering.keys());
  const divergent = regions.divergent('group');
  for (const [branch, between] of regions.between) {
    const scope = scopeOf(between);
    if (!scope || steering.has(branch) || !untrusted.has(branch)) continue;
    if (mayBeBypassed(regions, branch, divergent)) continue;
    steering.set(branch, { toward: nearerSide(branch, regions.toReturn), scope });
  }
}

function anyOf(builder: Builder, scope: Scope, condition: Value): Value {
  const operand = builder.op('select', condition, new Constant('i32', 1), 0);
  const attributes = { scope, collective: 'reduce', combine: 'umax' } as const;
  return builder.op('ne', builder.emit('collective', 'i32', [operand], attributes), 0);
}

class AliveFlag {
  readonly #func: Func;
  readonly #place: Value;

  constructor(func: Func) {
    const builder = new Builder(func);
    this.#func = func;
    this.#place = builder.alloca(4, 4);
    builder.store(this.#place, new Constant('i32', 1));
  }

  /** With `mayEnd`, a fault with no site lets a back end that can do so end the work-item instead. */
  clearAfter(block: Block, mayEnd: boolean): void {
    const builder = new Builder(this.#func, block);
    if (mayEnd) builder.emit('fault', 'void', [new Constant('global*', 0), new Constant('i64', 0)]);
    builder.store(this.#place, new Constant('i32', 0));
  }

  callRoll(branch: Block, scope: Scope): void {
    this.#recondition(branch, (builder) => anyOf(builder, scope, this.#read(builder)));
  }

  /** The dead add nothing to these reductions and scans. */
  leaveOutOf(collectives: ReadonlySet<Instruction>): void {
    expandInstructions(this.#func, (instruction, builder) => {
      if (!collectives.has(instruction)) return undefined;
      const { type, operands, attributes } = instruction;
      operands[0] = builder.op('select', this.#read(builder), operands[0], identityOf(attributes.combine!, type));
      return undefined;
    });
  }

  /** A dead work-item passes every check, so only its first fault is reported. */
  survive(check: Block): void {
    const [passed, failed] = check.successors;
    this.#recondition(check, (builder, holds) => builder.op('or', holds, builder.op('not', this.#read(builder))));
    const builder = new Builder(this.#func, failed);
    // The record is claimed by now, so this is 0. PoCL 7.1 can take a flag made of constants for one that the whole
    // group shares, when a loop's counter decides the check; an atomic's result it keeps for each work-item.
    const [record] = failed.instructions.at(-1)!.operands;
    const site = builder.op('offset', record, FaultRecord.site);
    const claimed = builder.emit('atomic', 'i32', [site, new Constant('i32', 0)], { atomic: 'or', scope: 'device' });
    builder.store(this.#place, builder.op('select', builder.op('eq', claimed, 0), new Constant('i32', 1), 0));
    builder.jump(passed);
  }

  steer(branch: Block, { toward, scope }: Steering): void {
    this.#recondition(branch, (builder, condition) => {
      const alive = this.#read(builder);
      const preferred = new Constant('bool', toward);
      if (!scope) return builder.op('select', alive, condition, preferred);
      const vote = (): Value => {
        const dissents = anyOf(builder, scope, builder.op('and', alive, builder.op('xor', condition, preferred)));
        return builder.op('select', alive, condition, builder.op('xor', dissents, preferred));
      };
      return builder.choose(anyOf(builder, scope, builder.op('not', alive)), vote, () => condition);
    });
  }

  /** For a dead work-item, a load gives zero and a store does nothing. */
  guardAccesses(): void {
    expandInstructions(this.#func, (instruction, builder) => {
      const { op, type, operands, attributes } = instruction;
      if (!isAccess(instruction) || operands[0] === this.#place) return undefined;
      const access = (): Value => builder.emit(op, type, operands, attributes);
      if (type !== 'void') return builder.choose(this.#read(builder), access, () => new Constant(type, 0));
      builder.when(this.#read(builder), access);
      return null;
    });
  }

  #read(builder: Builder): Value {
    return builder.op('ne', builder.load('i32', this.#place), 0);
  }

  #recondition(block: Block, change: (builder: Builder, condition: Value) => Value): void {
    const { terminator } = block;
    const builder = new Builder(this.#func, block);
    terminator.operands = [change(builder, terminator.operands[0])];
    builder.block.terminator = terminator;
  }
}

/** Takes a function as the language builds it, in which a check branches to the next block or to a fault. */
export function keepBarriersWhole(func: Func): void {
  const { deaths, rollCalls } = divertEarlyReturns(func);
  const regions = new Regions(func);
  const { graph, toBarrier, toReturn } = regions;
  func.blocks = [...graph.order];
  // Where only a fault ends a loop, it still must.
  const checks = graph.order.filter((block) => block.successors.some(isFaultBlock) && toReturn.has(block));
  const returnsEarly = deaths.length > 0;
  if (!returnsEarly && !checks.some((check) => toBarrier.has(check.successors[0]))) return;
  const steering = steerOutOfLoops(regions);
  // The code after an early return may count on the ids of those who took it being absent.
  addVotes(regions, steering, (each) => readsMemory(each) || (returnsEarly && differsByWorkItem(each)));
  const flag = new AliveFlag(func);
  const meetings = instructionsOf(graph.order).filter(isSynchronising);
  // A collective is made of steps in which every work-item passes values on, so it needs the dead too.
  const hasOnlyBarriers = meetings.every(({ op }) => op === 'barrier');
  for (const death of deaths) flag.clearAfter(death, hasOnlyBarriers);
  for (const check of checks) flag.survive(check);
  for (const [branch, scope] of rollCalls) flag.callRoll(branch, scope);
  for (const [branch, each] of steering) if (!rollCalls.has(branch)) flag.steer(branch, each);
  if (returnsEarly) flag.leaveOutOf(new Set(meetings.filter(({ op }) => op === 'collective')));
  flag.guardAccesses();
}
