/**
 * In SPIR-V every work-item of a group must reach each barrier, so none may stop early. In a kernel that has barriers,
 * a work-item that returns early or fails a check therefore keeps running, but becomes inactive:
 * - its loads give zero and its stores do nothing;
 * - it takes the shortest way out of each loop that has no barrier;
 * - at a branch that decides whether a barrier is reached, its own condition may be wrong, since it may come from a load
 *   that gave zero. So the work-items vote, and it goes the way of the active ones.
 *
 * One private flag says whether a work-item is active. A back end that can end a work-item where the flag is cleared is
 * left with a flag that is always set, and constant propagation then removes all of this.
 */

import { FaultRecord } from '../../core/signature.js';
import { isAccess } from '../../ir/analysis/accesses.js';
import { Builder } from '../../ir/builder.js';
import { expandInstructions, instructionsOf } from '../../ir/edit.js';
import { identityOf } from '../../ir/evaluate.js';
import { type Block, Constant, type Func, type Instruction, type Value } from '../../ir/ir.js';
import { LoopForest } from '../../ir/loops.js';
import {
  ControlFlow,
  differsByWorkItem,
  distancesFrom,
  isFaultBlock,
  isSynchronising,
  type Scope,
  scopeOf,
  successorsOf,
  synchronises,
} from './control-flow.js';
import { addEndVotesAfterChecks, divertEarlyReturns } from './early-returns.js';

function readsMemory(instruction: Instruction): boolean {
  return isAccess(instruction) || instruction.op === 'shuffle';
}

/** An inactive work-item takes the side `toward` of a branch, unless an active one in `scope` takes the other. */
interface Steering {
  toward: boolean;
  scope?: Scope;
}

function nearerSide(branch: Block, distances: ReadonlyMap<Block, number>): boolean {
  const [whenTrue, whenFalse] = branch.successors.map((block) => distances.get(block) ?? Infinity);
  return whenTrue < whenFalse;
}

/** Steers out of each loop that has no barrier, if possible by an exit that leads to a barrier. */
function steerOutOfLoops(paths: ControlFlow): Map<Block, Steering> {
  const steering = new Map<Block, Steering>();
  // Outer loops come last, and overrule those within them.
  for (const { blocks } of new LoopForest(paths.graph).loops) {
    if ([...blocks].some(synchronises)) continue;
    const exits = [...blocks].flatMap(successorsOf).filter((block) => !blocks.has(block));
    const preferred = exits.filter((block) => paths.toBarrier.has(block));
    const distances = distancesFrom(preferred.length > 0 ? preferred : exits, (block) => {
      return paths.predecessorsOf(block).filter((predecessor) => blocks.has(predecessor));
    });
    for (const block of blocks) {
      if (paths.between.has(block)) steering.set(block, { toward: nearerSide(block, distances) });
    }
  }
  return steering;
}

/** Whether some work-items may come to `branch` while others pass it by on their way to a barrier. */
function mayBeBypassed(paths: ControlFlow, branch: Block, divergent: ReadonlySet<Value | Block>): boolean {
  return [...paths.between].some(([other, between]) => {
    if (other === branch || !divergent.has(other) || !between.has(branch)) return false;
    const next = (block: Block): Block[] => successorsOf(block).filter((successor) => between.has(successor));
    const reached = distancesFrom(next(other), (block) => (block === branch || synchronises(block) ? [] : next(block)));
    const isMet = reached.has(branch) && !synchronises(branch);
    return isMet && [...reached.keys()].some(synchronises);
  });
}

/**
 * Adds a vote to each branch that decides whether a barrier is reached, if inactive work-items may get it wrong.
 * It says whether that was possible at every such branch.
 */
function addVotes(
  paths: ControlFlow,
  steering: Map<Block, Steering>,
  isUnreliable: (instruction: Instruction) => boolean,
): boolean {
  let isComplete = true;
  const unreliable = paths.dependents(isUnreliable, steering.keys());
  const divergent = paths.divergent('group');
  for (const [branch, between] of paths.between) {
    const scope = scopeOf(between);
    if (!scope || steering.has(branch) || !unreliable.has(branch)) continue;
    if (mayBeBypassed(paths, branch, divergent)) isComplete = false;
    else steering.set(branch, { toward: nearerSide(branch, paths.toReturn), scope });
  }
  return isComplete;
}

/** Whether the condition holds for any work-item of the scope. */
export function anyOf(builder: Builder, scope: Scope, condition: Value): Value {
  const operand = builder.op('select', condition, new Constant('i32', 1), 0);
  const attributes = { scope, collective: 'reduce', combine: 'umax' } as const;
  return builder.op('ne', builder.emit('collective', 'i32', [operand], attributes), 0);
}

class ActiveFlag {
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

  voteToGoOn(branch: Block, scope: Scope): void {
    this.#recondition(branch, (builder) => anyOf(builder, scope, this.#read(builder)));
  }

  /** Inactive work-items add nothing to these reductions and scans. */
  leaveOutOf(collectives: ReadonlySet<Instruction>): void {
    expandInstructions(this.#func, (instruction, builder) => {
      if (!collectives.has(instruction)) return undefined;
      const { type, operands, attributes } = instruction;
      operands[0] = builder.op('select', this.#read(builder), operands[0], identityOf(attributes.combine!, type));
      return undefined;
    });
  }

  /** An inactive work-item passes every check, so only its first fault is reported. */
  goOnAfterFault(check: Block): void {
    const [passed, failed] = check.successors;
    this.#recondition(check, (builder, holds) => builder.op('or', holds, builder.op('not', this.#read(builder))));
    const builder = new Builder(this.#func, failed);
    // The record is claimed by now, so this always stores 0. It avoids a constant because PoCL 7.1 can wrongly share a
    // flag made of constants across the group, when a loop's counter decides the check. It never shares an atomic's
    // result.
    const [record] = failed.instructions.at(-1)!.operands;
    const site = builder.op('offset', record, FaultRecord.site);
    const claimed = builder.emit('atomic', 'i32', [site, new Constant('i32', 0)], { atomic: 'or', scope: 'device' });
    builder.store(this.#place, builder.op('select', builder.op('eq', claimed, 0), new Constant('i32', 1), 0));
    builder.jump(passed);
  }

  steer(branch: Block, { toward, scope }: Steering): void {
    this.#recondition(branch, (builder, condition) => {
      const active = this.#read(builder);
      const preferred = new Constant('bool', toward);
      if (!scope) return builder.op('select', active, condition, preferred);
      const vote = (): Value => {
        const anyDiffers = anyOf(builder, scope, builder.op('and', active, builder.op('xor', condition, preferred)));
        return builder.op('select', active, condition, builder.op('xor', anyDiffers, preferred));
      };
      return builder.choose(anyOf(builder, scope, builder.op('not', active)), vote, () => condition);
    });
  }

  /** For an inactive work-item, a load gives zero and a store does nothing. */
  guardAccesses(): void {
    expandInstructions(this.#func, (instruction, builder) => {
      const { op, type, operands, attributes } = instruction;
      if (!(isAccess(instruction) || op === 'picture') || operands[0] === this.#place) return undefined;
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

/**
 * Takes a function as the language builds it, in which a check branches to the next block or to a fault. With
 * `isOptimised`, the code after a check may rely on its having passed, even to end a loop. It says whether every
 * branch that needs a vote has got one.
 */
export function keepBarriersWhole(func: Func, isOptimised = false): boolean {
  const { returned, endVotes } = divertEarlyReturns(func);
  if (isOptimised) addEndVotesAfterChecks(func, endVotes);
  const paths = new ControlFlow(func);
  const { graph, toBarrier, toReturn } = paths;
  func.blocks = [...graph.order];
  // A check that is the only way out of a loop must still end the work-item, or the loop would never end.
  const checks = graph.order.filter((block) => block.successors.some(isFaultBlock) && toReturn.has(block));
  const returnsEarly = returned.length > 0;
  if (!returnsEarly && !checks.some((check) => toBarrier.has(check.successors[0]))) return true;
  const steering = steerOutOfLoops(paths);
  // Code after an early return may assume that certain ids never reach it, so ids are unreliable there too.
  const isComplete = addVotes(
    paths,
    steering,
    (each) => readsMemory(each) || ((returnsEarly || isOptimised) && differsByWorkItem(each)),
  );
  const flag = new ActiveFlag(func);
  const synchronising = instructionsOf(graph.order).filter(isSynchronising);
  // A collective is made of steps in which every work-item passes values on, so it needs the inactive ones too.
  const mayEnd = !isOptimised && synchronising.every(({ op }) => op === 'barrier');
  for (const block of returned) flag.clearAfter(block, mayEnd);
  for (const check of checks) flag.goOnAfterFault(check);
  for (const [branch, scope] of endVotes) flag.voteToGoOn(branch, scope);
  for (const [branch, each] of steering) if (!endVotes.has(branch)) flag.steer(branch, each);
  // Optimised code may hold the votes of an earlier pass, which rely on this.
  if (returnsEarly || isOptimised) flag.leaveOutOf(new Set(synchronising.filter(({ op }) => op === 'collective')));
  flag.guardAccesses();
  return isComplete;
}
