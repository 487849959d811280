/** Turns each store that is an update into an `update`, which can compute its value again from another old one. */
import { accessBytes, isAccess } from '../../ir/analysis/accesses.js';
import { locationOf, mayOverlap } from '../../ir/analysis/aliasing.js';
import { Builder } from '../../ir/builder.js';
import { expandInstructions, forEachUseList } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import { type Block, Constant, Func, Instruction, type Value } from '../../ir/ir.js';
import { LoopForest } from '../../ir/loops.js';
import type { Operation } from '../../ir/operations.js';
import { bitsOf, integerOfBits } from '../../ir/types.js';
import { emitUpdate } from '../../ir/updates.js';
import { Attempts } from './attempts.js';
import { dependentsOf, findUpdates, type Pair } from './find.js';
import { copySteps, Guard, inputsOf, instructionsIn, Passage, resultsOf, type Step, stepsBetween } from './stretch.js';

/** An update's function takes an input from before these, so that it knows how little the input can hold. */
const WIDENINGS: ReadonlySet<Operation> = new Set(['sext', 'zext', 'fext', 'signedToFloat', 'unsignedToFloat']);

/** Those of the steps that are needed for `wanted`, which gains all that they use. */
function sliceOf(steps: readonly Step[], wanted: Set<Value>, withChecks: boolean): Step[] {
  const slice = steps.toReversed().filter((step) => {
    const mayLeave = step instanceof Guard || (withChecks && step instanceof Passage && step.faults.length > 0);
    if (!mayLeave && !resultsOf(step).some((result) => wanted.has(result))) return false;
    for (const input of inputsOf(step, withChecks)) wanted.add(input);
    return true;
  });
  return slice.reverse();
}

/** The function from the old value to the new one, without the checks on the way, and what else it must be passed. */
function outline({ load, store }: Pair, steps: readonly Step[]): { change: Func; inputs: Value[] } {
  const wanted = new Set([store.operands[1]]);
  const slice = sliceOf(steps, wanted, false);
  const builder = new Builder(new Func('change', load.type));
  const values = new Map<Value, Value>([[load, builder.block.addParameter(load.type)]]);
  const inputs: Value[] = [];
  const take = (input: Value): Value => {
    if (input instanceof Constant) return input;
    if (values.has(input)) return values.get(input)!;
    const isWidened = input instanceof Instruction && WIDENINGS.has(input.op);
    if (!isWidened) inputs.push(input);
    values.set(
      input,
      isWidened ? builder.emitLike(input, input.operands.map(take)) : builder.block.addParameter(input.type),
    );
    return values.get(input)!;
  };
  const computed = new Set(slice.flatMap(resultsOf));
  for (const value of wanted) if (!computed.has(value)) take(value);
  const unchanged = builder.func.addBlock();
  new Builder(builder.func, unchanged).return(values.get(load));
  copySteps(builder, slice, values, unchanged);
  builder.return(values.get(store.operands[1]) ?? store.operands[1]);
  return { change: builder.func, inputs };
}

/** Builds straight code just before an instruction. */
function insertBefore(func: Func, instruction: Instruction, build: (builder: Builder) => void): void {
  const { instructions } = instruction.block;
  const rest = instructions.splice(instructions.indexOf(instruction));
  build(new Builder(func, instruction.block));
  for (const later of rest) instructions.push(later);
}

/** Each store must end its block, so that what takes its place only adds blocks on the way to the next. */
class Marker {
  private readonly func: Func;
  private graph!: FlowGraph;
  private loops!: LoopForest;
  private readonly uses = new Map<Value, { block: Block; list: Value[] }[]>();
  /** Those three do not know of the code that has been added since, none of it after this position in the graph. */
  private lastChanged = -1;

  constructor(func: Func) {
    this.func = func;
    this.survey();
  }

  mark(pair: Pair): Func | undefined {
    const { load, store } = pair;
    const { block, operands } = store;
    const [pointer, value] = operands;
    if (this.graph.position(load.block) <= this.lastChanged) this.survey();
    const between = stepsBetween(this.graph, this.loops, load, store)!;
    const { steps, values, decide } = dependentsOf(pair, between);
    // An earlier update may have used the same load, and left its own result in its place.
    if (!decide) return undefined;
    const { change, inputs } = outline(pair, steps);
    const isStale = this.watchForStaleness(pair, between);
    const [next] = block.successors;
    const usesAfter = (each: Value) =>
      this.uses.get(each)?.filter((use) => this.graph.dominates(next, use.block)) ?? [];
    const later = [...values].filter((each) => usesAfter(each).length > 0);

    block.instructions.pop();
    const builder = new Builder(this.func, block);
    const old = emitUpdate(
      builder,
      { pointer, seen: load, value, isStale: isStale(builder), change, inputs },
      pair.store,
    );
    const replacements = this.replay(builder, load, old, steps, later);
    builder.jump(next);
    for (const { list } of later.flatMap(usesAfter)) {
      for (const [at, used] of list.entries()) list[at] = replacements.get(used) ?? used;
    }
    if (later.length > 0 || builder.block !== block)
      this.lastChanged = Math.max(this.lastChanged, this.graph.position(block));
    return change;
  }

  private survey(): void {
    const { uses } = this;
    this.graph = new FlowGraph(this.func);
    this.loops = new LoopForest(this.graph);
    this.lastChanged = -1;
    uses.clear();
    for (const block of this.graph.order) {
      forEachUseList(block, (list) => {
        for (const used of list) if (!uses.get(used)?.push({ block, list })) uses.set(used, [{ block, list }]);
      });
    }
  }

  /** Notes whether the work-item itself writes the element after the load. The result builds the test, at the store. */
  private watchForStaleness({ load, store }: Pair, between: readonly Step[]): (builder: Builder) => Value {
    const { func } = this;
    const [pointer] = load.operands;
    const addressOf = (builder: Builder, { operands }: Instruction) => builder.op('pointerToInt', operands[0]);
    const isElsewhere = (builder: Builder) =>
      pointer === store.operands[0]
        ? new Constant('bool', false)
        : builder.op('ne', addressOf(builder, load), addressOf(builder, store));
    const writes = instructionsIn(between).filter(
      (each) => isAccess(each) && each.op !== 'load' && mayOverlap(locationOf(each), locationOf(load)),
    );
    if (writes.length === 0) return isElsewhere;
    const flag = new Builder(func).alloca(4, 4);
    insertBefore(func, load, (builder) => builder.store(flag, new Constant('i32', 0)));
    for (const write of writes) {
      insertBefore(func, write, (builder) => {
        const distance = builder.op('sub', addressOf(builder, load), addressOf(builder, write));
        const reach = accessBytes(load) - 1;
        const overlaps = builder.op('ult', builder.op('add', distance, reach), reach + accessBytes(write));
        builder.store(flag, builder.op('select', overlaps, 1, builder.load('i32', flag)));
      });
    }
    return (builder) => builder.op('or', builder.op('ne', builder.load('i32', flag), 0), isElsewhere(builder));
  }

  /** Computes the `later` values again from the old value that the update found, and goes through the checks and guards with it. */
  private replay(builder: Builder, load: Value, old: Value, steps: readonly Step[], later: Value[]): Map<Value, Value> {
    const slice = sliceOf(steps, new Set(later), true);
    const values = new Map([[load, old]]);
    const isStraight = (step: Step) => !(step instanceof Passage) || step.results.length === 0;
    if (slice.every(isStraight)) {
      copySteps(builder, slice, values);
      return values;
    }
    // If the update becomes a plain store, value numbering merges straight code with its original, and this test folds.
    const [again, after] = [this.func.addBlock(), this.func.addBlock()];
    const [found, expected] = [old, load].map((each) => builder.reinterpret(each, integerOfBits(bitsOf(old.type))));
    builder.branch(builder.op('eq', found, expected), { target: after, args: [...later] }, again);
    builder.block = again;
    copySteps(builder, slice, values);
    builder.jump(
      after,
      later.map((result) => values.get(result)!),
    );
    builder.block = after;
    return new Map(later.map((result) => [result, after.addParameter(result.type)]));
  }
}

function markPairs(func: Func, pairs: readonly Pair[]): Func[] {
  if (pairs.length === 0) return [];
  const stores = new Set(pairs.map(({ store }) => store));
  expandInstructions(func, (instruction, builder) => {
    if (!stores.has(instruction)) return undefined;
    const next = func.addBlock();
    instruction.block = builder.block;
    builder.block.instructions.push(instruction);
    builder.jump(next);
    builder.block = next;
    return null;
  });
  const marker = new Marker(func);
  return pairs.flatMap((pair) => marker.mark(pair) ?? []);
}

/** Takes a function as the language builds it, and gives the functions of its updates. */
export function markUpdates(func: Func): Func[] {
  const found = findUpdates(func);
  const attempts = new Attempts(func, found.attempts);
  return [...markPairs(func, found.pairs), ...attempts.closeLoops()];
}
