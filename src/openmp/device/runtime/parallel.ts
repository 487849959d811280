/** Parallel regions, and the code of a team around them. */
import { Builder } from '../../../ir/builder.js';
import { cloneFunc, expandInstructions, instructionsOf, mapUses, prepend, replaceUses } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { Constant, Func, type Instruction, integerOf, isResultOf, type Value } from '../../../ir/ir.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { cooperate, hardwareBarrier, useHardwareBarriers } from './cooperate.js';
import type { Call, Expansions } from './expansion.js';
import { hasFailed } from './faults.js';
import { SHARE, sharedVariable, UNSHARE } from './heap.js';
import { entriesOf, mayWriteThrough, placeOf } from './pointers.js';
import { REDUCE_IN_TEAM, REDUCE_TEAMS } from './reductions.js';
import { FINISHED, makeResumable, recompute } from './resumable.js';
import { callsTo, pathOf, type Scope } from './scope.js';
import type { Team } from './team.js';

export const FORK = '__kmpc_parallel_60';
/** Larger variables of a team with one thread leave private memory, which a GPU sets aside for all its threads. */
const MOST_PRIVATE_BYTES = 1024;

/** The operands of a fork that matter. clang's optimiser empties the wrapper that is among the others. */
function partsOf([, , condition, count, , outlined, , list]: readonly Value[]) {
  return { condition, count, outlined, list };
}

/** The outlined function's own first two parameters point to numbers that only the runtime would use. */
function enterRegion({ builder, scope, args, path }: Call): { inner: Scope; captured: Value[] } {
  const { outlined, list } = partsOf(args);
  const inner = scope.enter(outlined, scope.level + 1, path);
  const ids = inner.func.parameters.splice(0, 2);
  const replacements = new Map<Value, Value>();
  prepend(inner.func, (entry) => {
    const zero = entry.alloca(4, 4);
    entry.store(zero, new Constant('i32', 0));
    for (const id of ids) replacements.set(id, entry.convert('spaceCast', zero, 'generic*'));
  });
  replaceUses(inner.func, replacements);
  const captured = inner.func.parameters.slice(0, -1).map(({ type }, at) => {
    return builder.reinterpret(builder.load('generic*', builder.op('offset', list, 8 * at)), type);
  });
  return { inner, captured };
}

export const PARALLEL: Expansions = {
  /** Within another parallel region, one thread runs it. */
  [FORK](call) {
    const { inner, captured } = enterRegion(call);
    call.builder.call(inner.expand(), [...captured, call.scope.threads]);
  },
};

/** LLVM does not know that threads meet in a reduction, and so may copy the call into branches that they part at. */
function hasCopiedReduction({ func }: Scope): boolean {
  const calls = callsTo(func, REDUCE_IN_TEAM);
  return new Set(calls.map(({ operands }) => integerOf(operands[3]))).size < calls.length;
}

/** A fork's `num_threads`, or 0 if it has none, or undefined if that is not a constant. */
function askedBy(fork: Instruction): number | undefined {
  const count = integerOf(partsOf(fork.operands).count);
  return count === undefined ? undefined : Math.max(Number(count), 0);
}

/** Gives the region that the whole team is to call, and its arguments. */
function prepareFork(fork: Instruction, builder: Builder, scope: Scope): { region: Func; args: Value[] } {
  const { team } = scope;
  const { condition, count } = partsOf(fork.operands);
  const { inner, captured } = enterRegion({ builder, scope, team, args: fork.operands, path: pathOf(fork) });
  team.facts.isUneven ||= new FlowGraph(inner.func).headers().length > 1;
  const asked = askedBy(fork);
  const wantsAll = asked === 0 ? !team.setsThreadCount : (asked ?? 0) >= team.facts.mostThreads;
  const isFull = wantsAll && Boolean(integerOf(condition));
  let threads = team.size(builder);
  if (!isFull) {
    const wanted = builder.op('select', builder.op('slt', 0, count), count, threadsByDefault(builder, scope));
    threads = builder.op('select', builder.op('ne', condition, 0), builder.op('smin', wanted, threads), 1);
  }
  const isRegular = isFull && !hasCopiedReduction(inner);
  inner.expand();
  return { region: cooperate(inner, isRegular), args: [...captured, threads] };
}

/** As `omp_set_num_threads` left it. */
export function threadsByDefault(builder: Builder, { team, level }: Scope): Value {
  const size = team.threadLimit(builder);
  if (level > 0 || !team.setsThreadCount) return size;
  const set = builder.load('i32', team.threadCountSet);
  return builder.op('select', builder.op('slt', 0, set), builder.op('smin', set, size), size);
}

/** Only one thread runs the team's own code, and the others may be given the addresses of its variables. */
function shareVariables({ func, team }: Scope): void {
  const place = (builder: Builder, size: number, alignment: number): Value | undefined => {
    if (!team.facts.isParallel && size <= MOST_PRIVATE_BYTES) return undefined;
    const isLocal = team.facts.isParallel && team.hasLocalRoom(size);
    return isLocal ? team.local(size, alignment) : team.reserve(size, alignment)(builder, team.number(builder));
  };
  // What is derived from them is generic until the next clean-up finds its new space.
  for (const block of func.blocks) {
    for (const value of [...block.parameters, ...block.instructions])
      if (value.type === 'private*') value.type = 'generic*';
    mapUses(block, (value) =>
      value instanceof Constant && value.type === 'private*' ? new Constant('generic*', value.value) : value,
    );
  }
  expandInstructions(func, ({ op, operands, attributes }, builder) => {
    if (op === 'spaceCast' && operands[0].type === 'generic*') return operands[0];
    if (op !== 'alloca') return undefined;
    const pointer =
      place(builder, attributes.size!, attributes.alignment!) ?? builder.emit(op, 'private*', [], attributes);
    return builder.convert('spaceCast', pointer, 'generic*');
  });
  cleanUp(func);
}

/**
 * Generic mode. The team goes round a loop: its first thread runs on to the next fork and leaves that in a mailbox, and then
 * all run the region. So every barrier is reached by the whole team.
 */
function runByTurns({ func, team }: Scope, regions: ReadonlyMap<Func | undefined, Func>): void {
  const forks = instructionsOf(func.blocks).filter(({ attributes }) => regions.has(attributes.callee));
  const mailbox = team.local(8 + 8 * Math.max(...forks.map(({ operands }) => operands.length)), 8);
  const slot = (builder: Builder, at: number) => builder.op('offset', mailbox, 8 + 8 * at);
  // An argument that every thread can work out is not sent.
  const known = new Map<Instruction, (Value | undefined)[]>();
  const start = new Builder(func, func.addBlock());
  for (const fork of forks)
    known.set(
      fork,
      fork.operands.map((operand) => recompute(start, operand)),
    );
  func.blocks.pop();

  const post = (fork: Instruction, builder: Builder) => {
    if (!known.has(fork)) return undefined;
    for (const [at, operand] of fork.operands.entries())
      if (!known.get(fork)![at]) builder.store(slot(builder, at), operand);
    return forks.indexOf(fork) + 1;
  };
  makeResumable(func, post, (builder, step, restart) => {
    restart();
    const [turn, work, end] = [0, 1, 2].map(() => func.addBlock());
    func.blocks.push(start.block);
    builder.jump(start.block);
    start.jump(turn);
    builder.block = turn;
    builder.when(team.isFirstThread(builder), () => {
      const next = step();
      builder.store(
        mailbox,
        team.facts.mayFail ? builder.op('select', hasFailed(builder, team), FINISHED, next) : next,
      );
    });
    hardwareBarrier(builder);
    const next = builder.load('i32', mailbox);
    builder.branch(builder.op('eq', next, FINISHED), end, work);
    builder.block = work;
    for (const [number, fork] of forks.entries()) {
      const run = () => {
        const args = fork.operands.map(({ type }, at) => known.get(fork)![at] ?? builder.load(type, slot(builder, at)));
        builder.call(regions.get(fork.attributes.callee)!, args);
      };
      if (forks.length === 1) run();
      else builder.when(builder.op('eq', next, number + 1), run);
    }
    hardwareBarrier(builder);
    builder.jump(turn);
    builder.block = end;
  });
}

/** clang takes any variable whose address is used to be shared, and most of those prove not to need memory at all. */
function sharesVariables(original: Func): boolean {
  const func = cloneFunc(original);
  const allocas = new Set<Value>();
  expandInstructions(func, ({ operands, attributes: { callee } }, builder) => {
    if (callee?.name !== SHARE) return callee?.name === UNSHARE ? null : undefined;
    const alloca = sharedVariable(builder, operands[0]);
    allocas.add(alloca);
    return builder.convert('spaceCast', alloca, 'generic*');
  });
  if (allocas.size > 0) cleanUp(func);
  return func.entry.instructions.some((each) => allocas.has(each));
}

/**
 * In SPMD mode each thread has its own copy of the team's variables, so no parallel region may write one. The exception is
 * the variable of a reduction over both threads and teams, of which only the first thread's copy counts.
 */
export function suitsSpmd({ func, team }: Scope): boolean {
  const listed = (list: Value) =>
    entriesOf(func, list, 'store').map(([index, { operands }]) => ({ index, ...placeOf(operands[1]) }));
  const reduced = callsTo(func, REDUCE_TEAMS).flatMap(({ operands }) => listed(operands[4]).map(({ root }) => root));
  const writesNone = ({ operands }: Instruction) => {
    const { outlined, list } = partsOf(operands);
    const region = team.library.flatten(team.library.callback(outlined));
    const exempt = callsTo(region, REDUCE_IN_TEAM).length > 0 ? reduced : [];
    const variables = listed(list).filter(({ root }) => isResultOf(root, 'alloca') && !exempt.includes(root));
    return !mayWriteThrough(
      region,
      variables.map(({ index }) => region.parameters[2 + index]),
    );
  };
  const forks = callsTo(func, FORK);
  return forks.length > 0 && !sharesVariables(func) && forks.every(writesNone);
}

function noteThreadsAsked({ facts }: Team, forks: readonly Instruction[]): void {
  const asked = forks.map((fork) => askedBy(fork) ?? 0);
  facts.isParallel = forks.length > 0;
  facts.askedThreads = Math.max(0, ...asked);
  if (!asked.includes(0)) facts.mostThreads = facts.askedThreads || 1;
}

/** Links a region's own function, and leaves one that every thread of a team calls. */
export function runByTeam(scope: Scope): Func {
  const { team } = scope;
  const func = scope.expand(FORK);
  const forks = new Set(callsTo(func, FORK));
  noteThreadsAsked(team, [...forks]);
  const regions = new Map<Func | undefined, Func>();
  expandInstructions(func, (fork, builder) => {
    if (!forks.has(fork)) return undefined;
    const { region, args } = prepareFork(fork, builder, scope);
    const marker = new Func('fork');
    regions.set(marker, region);
    builder.call(team.facts.isSpmd || team.form !== 'groups' ? region : marker, args);
    return null;
  });
  useHardwareBarriers(func);
  cleanUp(func);
  if (team.facts.isSpmd || (team.form !== 'groups' && team.facts.isParallel)) return func;
  shareVariables(scope);
  if (instructionsOf(func.blocks).some(({ attributes }) => regions.has(attributes.callee))) runByTurns(scope, regions);
  else team.facts.mostThreads = 1;
  return func;
}
