/**
 * Finds the stores that are updates: those that depend on what the same element held. It goes by the IR and not by the
 * syntax, so `h[j]++`, `h[j] = h[j] + 1` and `if (x > h[j]) h[j] = x` are all found alike, in a helper function too.
 */

import { accessType, isAccess, rootOf } from '../../ir/analysis/accesses.js';
import { addSources } from '../../ir/analysis/slices.js';
import { instructionsOf } from '../../ir/edit.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import { type Func, Instruction, isDefinition, Parameter, sameValue, type Value } from '../../ir/ir.js';
import { LoopForest } from '../../ir/loops.js';
import { threadConditions } from '../../ir/passes/control-flow.js';
import { removeDeadCode } from '../../ir/passes/dead-code.js';
import { reuseLoads } from '../../ir/passes/forward-loads.js';
import { numberValues } from '../../ir/passes/number-values.js';
import { promoteAllocas } from '../../ir/passes/promote.js';
import { type Attempt, alignStarts, attemptOf } from './attempts.js';
import { Guard, inputsOf, instructionsIn, Passage, resultsOf, type Step, stepsBetween } from './stretch.js';

export interface Pair {
  load: Instruction;
  store: Instruction;
  /** False if the load has other stores too, as two that lost a race could then send a work-item to and fro. */
  mayTurnBack: boolean;
}

export interface Updates {
  /** In the order of the stores. */
  pairs: Pair[];
  attempts: Attempt[];
}

/** An address that is read from memory takes a round for each load in it. */
const MOST_ROUNDS = 4;
/** How many of the latest loads from an array a store is compared with, which keeps the time linear. */
const MOST_CANDIDATES = 16;
/** How many pairs of values are looked at to compare two addresses. */
const MOST_COMPARISONS = 200;

const arrayOf = ({ operands }: Instruction) => rootOf(operands[0]);

function sharedAccesses(instructions: readonly Instruction[]): Instruction[] {
  return instructions.filter((each) => isAccess(each) && ['global*', 'local*'].includes(each.operands[0].type));
}

function storesWhereItLoads(func: Func): boolean {
  const accesses = sharedAccesses(instructionsOf(func.blocks));
  const loaded = new Set(accesses.filter(({ op }) => op === 'load').map(arrayOf));
  return accesses.some((access) => access.op === 'store' && loaded.has(arrayOf(access)));
}

/** Before a barrier, a kernel may read what others then overwrite, and it means to keep what it read. */
function mayBeOverwritten(load: Instruction, between: readonly Instruction[]): boolean {
  if (!between.some(({ op }) => op === 'barrier')) return false;
  const writes = sharedAccesses(between).filter(({ op }) => op !== 'load');
  return load.operands[0].type === 'local*' || writes.some(({ operands }) => operands[0].type === 'global*');
}

export interface Dependents {
  /** The steps that follow from the load by computation alone, and their results. */
  steps: Step[];
  values: Set<Value>;
  guards: Guard[];
  /** Whether they decide what is stored, or whether anything is. */
  decide: boolean;
  /** False if some other step follows from the load too. */
  areAll: boolean;
}

/** A guard counts only if nothing has been written since, as the work-item may have to take its exit after all. */
export function dependentsOf({ load, store, mayTurnBack }: Pair, between: readonly Step[]): Dependents {
  const values = new Set<Value>([load]);
  const lastWrite = between.findLastIndex((step) => instructionsIn([step]).some(({ effect }) => effect === 'write'));
  let areAll = true;
  const steps = between.filter((step, at) => {
    const follows = (withExits: boolean) => inputsOf(step, withExits).some((input) => values.has(input));
    if (!follows(!(step instanceof Guard))) return false;
    const isComputed =
      step instanceof Instruction ? step.effect === 'pure' : step instanceof Passage && step.canBeCopied;
    if (!(step instanceof Guard ? mayTurnBack && at > lastWrite : isComputed)) {
      areAll = false;
      return false;
    }
    if (follows(false)) for (const result of resultsOf(step)) values.add(result);
    return true;
  });
  const guards = steps.filter((step) => step instanceof Guard);
  return { steps, values, guards, decide: values.has(store.operands[1]) || guards.length > 0, areAll };
}

class Finder {
  private readonly graph: FlowGraph;
  private readonly loops: LoopForest;
  /** For each pair, the value that is stored and the conditions of the guards. */
  private readonly deciders = new Map<Pair, Value[]>();

  constructor(func: Func) {
    this.graph = new FlowGraph(func);
    this.loops = new LoopForest(this.graph);
  }

  find(): Updates {
    const loadsAt = new Map<Value, Instruction[]>();
    const loadsFrom = new Map<Value, Instruction[]>();
    const note = (loads: Map<Value, Instruction[]>, key: Value, load: Instruction) =>
      loads.set(key, [load, ...(loads.get(key) ?? []).slice(0, MOST_CANDIDATES - 1)]);
    const pairs: Pair[] = [];
    const attempts = new Map<Instruction, Attempt>();
    for (const access of sharedAccesses(instructionsOf(this.graph.order))) {
      const [pointer] = access.operands;
      if (access.op === 'load') {
        note(loadsAt, pointer, access);
        note(loadsFrom, arrayOf(access), access);
      } else if (access.op === 'store') {
        const candidates = new Set([...(loadsAt.get(pointer) ?? []), ...(loadsFrom.get(arrayOf(access)) ?? [])]);
        const alike = [...candidates].filter(
          (load) => load.type === accessType(access) && this.areSpeltAlike(load, access),
        );
        const pair = alike.map((load) => ({ load, store: access, mayTurnBack: true })).find((it) => this.isUpdate(it));
        const attempt = attemptOf(this.graph, this.loops, access, alike);
        if (pair) pairs.push(pair);
        if (attempt) attempts.set(access, attempt);
      }
    }
    const firsts = new Map<Value, Pair>();
    for (const pair of pairs) {
      const first = firsts.get(pair.load);
      if (first) for (const each of [first, pair]) each.mayTurnBack = false;
      else firsts.set(pair.load, pair);
    }
    const exchanges = this.findExchanges(pairs);
    for (const pair of pairs) {
      const attempt = attempts.get(pair.store);
      if (attempt && (exchanges.has(pair) || this.isEnough(pair, attempt))) attempts.delete(pair.store);
    }
    alignStarts(this.graph, [...attempts.values()]);
    return {
      pairs: pairs.filter((pair) => !exchanges.has(pair) && !attempts.has(pair.store)),
      attempts: [...attempts.values()],
    };
  }

  /** A pair is the faster, so an attempt is made only for the sake of what the pair would leave out. */
  private isEnough(pair: Pair, { loads }: Attempt): boolean {
    if (!loads.includes(pair.load)) return true;
    return (
      loads.length === 1 && dependentsOf(pair, stepsBetween(this.graph, this.loops, pair.load, pair.store)!).areAll
    );
  }

  private isUpdate(pair: Pair): boolean {
    const { load, store } = pair;
    const steps = stepsBetween(this.graph, this.loops, load, store);
    if (!steps || mayBeOverwritten(load, instructionsIn(steps))) return false;
    const { guards, decide } = dependentsOf(pair, steps);
    this.deciders.set(pair, [store.operands[1], ...guards.map(({ condition }) => condition)]);
    return decide;
  }

  /**
   * Whether two addresses are one, or come from the same expression written twice. Value numbering cannot tell if that has
   * a branch or a loop in it, so the update compares them as it runs.
   */
  private areSpeltAlike(load: Instruction, store: Instruction): boolean {
    const { graph, loops } = this;
    const pending: [Value, Value][] = [[load.operands[0], store.operands[0]]];
    const partners = new Map<Value, Value>();
    const isCarried = ({ block }: Parameter) =>
      loops.loopOf(block)?.header === block && loops.loopOf(block)!.blocks.has(store.block);
    for (const [a, b] of pending) {
      if (sameValue(a, b) || partners.get(a) === b) continue;
      partners.set(a, b);
      let sources: Value[][];
      if (a instanceof Instruction && b instanceof Instruction) {
        const isSameKind =
          a.op === b.op && a.attributes.name === b.attributes.name && a.attributes.axis === b.attributes.axis;
        if (!isSameKind || a.effect === 'write') return false;
        sources = [a.operands, b.operands];
      } else if (a instanceof Parameter && b instanceof Parameter) {
        if (a.block === b.block || isCarried(a) || isCarried(b)) return false;
        sources = [graph.argumentsOf(a), graph.argumentsOf(b)];
      } else return false;
      if (a.type !== b.type || sources[0].length !== sources[1].length) return false;
      if (pending.length > MOST_COMPARISONS) break;
      pending.push(...sources[0].map((source, at): [Value, Value] => [source, sources[1][at]]));
    }
    return true;
  }

  /**
   * Two elements of one array that are both read, and then each computed from both, as in a butterfly or a sorting network.
   * No atomic operation could make that one step, so it is left as it is.
   */
  private findExchanges(pairs: readonly Pair[]): Set<Pair> {
    const { graph } = this;
    const usesLoadOf = (user: Pair, { load }: Pair) => {
      const start = graph.position(load.block);
      const passes = (value: Value) => isDefinition(value) && graph.position(value.block) >= start;
      const isComputed = (value: Value) => passes(value) && !(value instanceof Instruction && value.effect !== 'pure');
      return addSources(new Set(this.deciders.get(user)), graph, isComputed).has(load);
    };
    const exchanges = new Set<Pair>();
    for (const [at, pair] of pairs.entries()) {
      for (const other of pairs.slice(Math.max(at - MOST_CANDIDATES, 0), at)) {
        if (other.load === pair.load || arrayOf(other.load) !== arrayOf(pair.load)) continue;
        if (usesLoadOf(other, pair) && usesLoadOf(pair, other)) exchanges.add(pair).add(other);
      }
    }
    return exchanges;
  }
}

/** It merges repeated values and loads first, and keeps the shape of checks and loops. */
export function findUpdates(func: Func): Updates {
  if (!storesWhereItLoads(func)) return { pairs: [], attempts: [] };
  // In `if (a && h[j] < most) h[j]++`, the test's load then dominates the store.
  threadConditions(func);
  numberValues(func);
  // An element's old value may pass through a small private array on its way back.
  if (promoteAllocas(func)) numberValues(func);
  for (let round = 0; round < MOST_ROUNDS && reuseLoads(func); round++) numberValues(func);
  removeDeadCode(func);
  return new Finder(func).find();
}
