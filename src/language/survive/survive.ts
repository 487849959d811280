/**
 * In SPIR-V, a work-item that returns early strands the barriers ahead of it. So in a kernel that has any, one that
 * fails a check goes on, dead: it touches no memory, takes the shortest way out of loops with no barrier, and follows
 * the living wherever its own values can no longer be trusted to.
 *
 * All of this hangs on one private flag, which only a fault clears. A back end that can end a work-item at the fault
 * is left with a flag that is always set, and constant propagation removes the rest.
 */
import { FaultRecord } from '../../core/signature.js';
import { Builder } from '../../ir/builder.js';
import { expandInstructions } from '../../ir/edit.js';
import { type Block, Constant, type Func, type Instruction, type Value } from '../../ir/ir.js';
import { LoopForest } from '../../ir/loops.js';
import { distancesFrom, isFaultBlock, Regions, successorsOf } from './regions.js';

const ACCESSES = new Set(['load', 'store', 'atomic', 'compareExchange']);
const PER_WORK_ITEM = new Set(['globalId', 'localId', 'subgroupId', 'subgroupLocalId']);

export function isSynchronising({ op }: Instruction): boolean {
  return op === 'barrier' || op === 'collective' || op === 'shuffle';
}

function synchronises(block: Block): boolean {
  return block.instructions.some(isSynchronising);
}

function readsMemory({ op }: Instruction): boolean {
  return ACCESSES.has(op) || op === 'shuffle';
}

function differsByWorkItem({ op, attributes }: Instruction): boolean {
  return op === 'builtin' ? PER_WORK_ITEM.has(attributes.name!) : op === 'alloca' || op === 'atomic';
}

/** What a dead work-item does at a branch: it goes the way `toward`, unless the living in `scope` go the other. */
interface Steering {
  toward: boolean;
  scope?: 'group' | 'subgroup';
}

function nearerSide(branch: Block, distances: ReadonlyMap<Block, number>): boolean {
  const [whenTrue, whenFalse] = branch.successors.map((block) => distances.get(block) ?? Infinity);
  return whenTrue < whenFalse;
}

/** Out of each loop that has no barrier, by an exit that leads to one if it can. */
function steerOutOfLoops(regions: Regions, leadsToBarrier: ReadonlyMap<Block, number>): Map<Block, Steering> {
  const steering = new Map<Block, Steering>();
  // Outer loops come last, and overrule those within them.
  for (const { blocks } of new LoopForest(regions.graph).loops) {
    if ([...blocks].some(synchronises)) continue;
    const exits = [...blocks].flatMap(successorsOf).filter((block) => !blocks.has(block));
    const preferred = exits.filter((block) => leadsToBarrier.has(block));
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

/** A branch that decides whether a barrier is met goes to a vote, if a fault could have changed its condition. */
function addVotes(regions: Regions, steering: Map<Block, Steering>, toReturn: ReadonlyMap<Block, number>): void {
  const untrusted = regions.dependents(readsMemory, steering.keys());
  const divergent = regions.dependents(differsByWorkItem);
  for (const [branch, between] of regions.between) {
    const met = [...between].flatMap(({ instructions }) => instructions.filter(isSynchronising));
    if (met.length === 0 || steering.has(branch) || !untrusted.has(branch)) continue;
    if (mayBeBypassed(regions, branch, divergent)) continue;
    const scope = met.some(({ attributes }) => attributes.scope === 'group') ? 'group' : 'subgroup';
    steering.set(branch, { toward: nearerSide(branch, toReturn), scope });
  }
}

/** Builds `condition ? work() : otherwise`. */
function valueIf(builder: Builder, condition: Value, work: () => Value, otherwise: Value): Value {
  const [inside, after] = [builder.func.addBlock(), builder.func.addBlock()];
  builder.branch(condition, inside, { target: after, args: [otherwise] });
  builder.block = inside;
  builder.jump(after, [work()]);
  builder.block = after;
  return after.addParameter(otherwise.type);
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
      const anyOf = (flag: Value): Value => {
        const operand = builder.op('select', flag, new Constant('i32', 1), 0);
        return builder.op(
          'ne',
          builder.emit('collective', 'i32', [operand], { scope, collective: 'reduce', combine: 'umax' }),
          0,
        );
      };
      const preferred = new Constant('bool', toward);
      if (!scope) return builder.op('select', alive, condition, preferred);
      const vote = (): Value => {
        const dissents = anyOf(builder.op('and', alive, builder.op('xor', condition, preferred)));
        return builder.op('select', alive, condition, builder.op('xor', dissents, preferred));
      };
      return valueIf(builder, anyOf(builder.op('not', alive)), vote, condition);
    });
  }

  /** For a dead work-item, a load gives zero and a store does nothing. */
  guardAccesses(): void {
    expandInstructions(this.#func, ({ op, type, operands, attributes }, builder) => {
      if (!ACCESSES.has(op) || operands[0] === this.#place) return undefined;
      const access = (): Value => builder.emit(op, type, operands, attributes);
      if (type !== 'void') return valueIf(builder, this.#read(builder), access, new Constant(type, 0));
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
export function surviveFaults(func: Func): void {
  const regions = new Regions(func);
  const { order } = regions.graph;
  const backwards = (block: Block): Block[] => regions.predecessorsOf(block);
  const leadsToBarrier = distancesFrom(order.filter(synchronises), backwards);
  const toReturn = distancesFrom(
    order.filter(({ terminator }) => terminator.kind === 'return'),
    backwards,
  );
  // Where only a fault ends a loop, it still must.
  const checks = order.filter((block) => block.successors.some(isFaultBlock) && toReturn.has(block));
  if (!checks.some((check) => leadsToBarrier.has(check.successors[0]))) return;
  const steering = steerOutOfLoops(regions, leadsToBarrier);
  addVotes(regions, steering, toReturn);
  const flag = new AliveFlag(func);
  for (const check of checks) flag.survive(check);
  for (const [branch, each] of steering) flag.steer(branch, each);
  flag.guardAccesses();
}
