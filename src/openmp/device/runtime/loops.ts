/** Shares a loop's iterations among teams or threads. clang has normalised the loop, so its step is 1. */
import type { Builder } from '../../../ir/builder.js';
import { Constant, integerOf, type Value } from '../../../ir/ir.js';
import { operandOf } from '../../../ir/rules/rule.js';
import type { IntegerType } from '../../../ir/types.js';
import { type Call, type Expansions, each } from './expansion.js';
import { ITERATION, LAST_STRIDE, SHARE_END } from './flat.js';

const SCHEDULE_WITHOUT_MODIFIERS = 0x1fffffffn;
/** The static schedules that have no chunk size, of `for` and of `distribute`. */
const IN_BLOCKS: readonly bigint[] = [34n, 92n];
const ORDERED = { least: 64n, most: 72n };

interface Counter {
  type: IntegerType;
  signed: boolean;
}

const COUNTERS: Readonly<Record<string, Counter>> = {
  '4': { type: 'i32', signed: true },
  '4u': { type: 'i32', signed: false },
  '8': { type: 'i64', signed: true },
  '8u': { type: 'i64', signed: false },
};

/** Iterations are counted from the loop's first, in 64 bits. */
interface Share {
  start: Value;
  length: Value;
  stride: Value;
  hasLast: Value;
}

type Division = (builder: Builder, trips: Value, id: Value, count: Value, chunk: Value) => Share;

const divisionOf = (schedule: Value): Division => (IN_BLOCKS.includes(scheduleOf(schedule)) ? inBlocks : inChunks);
const wide = (builder: Builder, value: Value) => builder.resize(value, 'i64', false);
const scheduleOf = (value: Value) => (integerOf(value) ?? 0n) & SCHEDULE_WITHOUT_MODIFIERS;

function inBlocks(builder: Builder, trips: Value, id: Value, count: Value): Share {
  const small = builder.op('udiv', trips, count);
  const larger = builder.op('sub', trips, builder.op('mul', small, count));
  const start = builder.op('add', builder.op('mul', id, small), builder.op('umin', id, larger));
  const length = builder.op('select', builder.op('ult', id, larger), builder.op('add', small, 1), small);
  const hasLast = builder.op('eq', builder.op('add', id, 1), builder.op('umin', trips, count));
  return { start, length, stride: builder.op('sub', trips, start), hasLast };
}

/** Nothing here goes past the loop's end, where the counter might wrap. */
function inChunks(builder: Builder, trips: Value, id: Value, count: Value, chunk: Value): Share {
  const start = builder.op('umin', builder.op('mul', id, chunk), trips);
  const left = builder.op('sub', trips, start);
  const hasLast = builder.op(
    'eq',
    builder.op('urem', builder.op('udiv', builder.op('sub', trips, 1), chunk), count),
    id,
  );
  return {
    start,
    length: builder.op('umin', chunk, left),
    stride: builder.op('umin', builder.op('mul', count, chunk), left),
    hasLast,
  };
}

function tripsOf(builder: Builder, lower: Value, upper: Value, { signed }: Counter): Value {
  const trips = builder.op('add', wide(builder, builder.op('sub', upper, lower)), 1);
  return builder.op('select', builder.op(signed ? 'slt' : 'ult', upper, lower), 0, trips);
}

function chunkOf(builder: Builder, chunk: Value): Value {
  return wide(builder, builder.op('smax', chunk, 1));
}

/** One chunk for each team, in which every thread has as many iterations as the next. */
function inEvenChunks(builder: Builder, trips: Value, id: Value, count: Value, threads: Value): Share {
  const all = builder.op('mul', count, threads);
  const chunk = builder.op(
    'mul',
    builder.op('udiv', builder.op('add', trips, builder.op('sub', all, 1)), all),
    threads,
  );
  const share = inChunks(builder, trips, id, count, chunk);
  return { ...share, stride: builder.math(LAST_STRIDE, 'i64', [builder.op('sub', trips, share.start)]) };
}

function initStatic(
  { builder, args }: Call,
  counter: Counter,
  divide: Division,
  ...parts: [id: Value, count: Value, chunk: Value]
): void {
  const [, , , lastPlace, lowerPlace, upperPlace, stridePlace] = args;
  const narrow = (value: Value) => builder.resize(value, counter.type, false);
  const [lower, upper] = [lowerPlace, upperPlace].map((place) => builder.load(counter.type, place));
  const [id, count, chunk] = parts.map((part) => wide(builder, part));
  const share = divide(builder, tripsOf(builder, lower, upper, counter), id, count, chunk);
  const start = builder.op('add', lower, narrow(share.start));
  builder.store(lastPlace, builder.op('select', share.hasLast, new Constant('i32', 1), 0));
  builder.store(lowerPlace, start);
  builder.store(upperPlace, builder.op('add', start, builder.op('sub', narrow(share.length), 1)));
  builder.store(stridePlace, narrow(share.stride));
}

function marked(builder: Builder, marker: string, value: Value): Value {
  return builder.resize(builder.math(marker, 'i64', [wide(builder, value)]), value.type as IntegerType, false);
}

function takeOneIteration({ builder, args }: Call, counter: Counter): void {
  const [, , , lastPlace, lowerPlace, upperPlace, stridePlace] = args;
  const [lower, upper] = [lowerPlace, upperPlace].map((place) => builder.load(counter.type, place));
  const iteration = builder.math(ITERATION, 'i64', [
    tripsOf(builder, lower, upper, counter),
    builder.op('sub', upper, lower),
  ]);
  const own = builder.op('add', lower, builder.resize(iteration, counter.type, false));
  builder.store(lastPlace, builder.op('select', builder.op('eq', own, upper), new Constant('i32', 1), 0));
  builder.store(lowerPlace, own);
  builder.store(upperPlace, marked(builder, SHARE_END, own));
  builder.store(stridePlace, marked(builder, LAST_STRIDE, builder.op('add', builder.op('sub', upper, own), 1)));
}

function distribute(call: Call, counter: Counter): void {
  const { builder, scope, team, args } = call;
  // That is clang's choice for `distribute parallel for`, and no promise to the program.
  const hasTeamSize = scope.teamSizes.has(operandOf(args[8], 'sext') ?? operandOf(args[8], 'zext') ?? args[8]);
  const divide = hasTeamSize ? inEvenChunks : divisionOf(args[2]);
  team.facts.sharesLoop ||= hasTeamSize;
  if (divide === inChunks) team.needsGroups = true;
  else team.freeLoops++;
  if (team.form === 'flat') takeOneIteration(call, counter);
  else initStatic(call, counter, divide, team.number(builder), team.count(builder), chunkOf(builder, args[8]));
}

function shareStatically(call: Call, counter: Counter): void {
  const { builder, scope, args } = call;
  const [, , schedule, lastPlace, lowerPlace, upperPlace, stridePlace, , chunk] = args;
  const [id, count] = [scope.threadNumber(builder), scope.threadCount()];
  if (scope.hasDependences) {
    // The first thread takes every iteration, so that none waits for another.
    initStatic(call, counter, inChunks, id, new Constant('i32', 1), new Constant('i64', 2n ** 52n));
  } else if (integerOf(chunk) !== 1n || divisionOf(schedule) === inBlocks) {
    initStatic(call, counter, divisionOf(schedule), id, count, chunkOf(builder, chunk));
  } else {
    // The usual schedule, in a form which shows that neighbouring threads take neighbouring iterations.
    const [offset, stride] = [id, count].map((value) => builder.resize(value, counter.type, false));
    const [lower, upper] = [lowerPlace, upperPlace].map((place) => builder.load(counter.type, place));
    const hasLast = builder.op('eq', builder.op('urem', builder.op('sub', upper, lower), stride), offset);
    builder.store(lastPlace, builder.op('select', hasLast, new Constant('i32', 1), 0));
    const start = builder.op('add', lower, offset);
    for (const place of [lowerPlace, upperPlace]) builder.store(place, start);
    builder.store(
      stridePlace,
      scope.team.form === 'flat' && scope.level === 1 ? marked(builder, LAST_STRIDE, stride) : stride,
    );
  }
}

/**
 * Under a dynamic or guided schedule any thread may take any chunk, so they take them in turn, which needs nothing shared.
 * The first thread takes the whole of an ordered loop.
 */
function initDispatch({ builder, scope, args }: Call, counter: Counter): void {
  const [, , schedule, lower, upper, , asked] = args;
  const trips = tripsOf(builder, lower, upper, counter);
  const isOrdered =
    scope.hasDependences || (scheduleOf(schedule) >= ORDERED.least && scheduleOf(schedule) <= ORDERED.most);
  const chunk = isOrdered ? trips : builder.op('umin', chunkOf(builder, asked), trips);
  const start = builder.op('mul', wide(builder, scope.threadNumber(builder)), chunk);
  const state = { lower: builder.resize(lower, 'i64', counter.signed), trips, chunk, start };
  for (const [name, value] of Object.entries(state)) builder.store(scope.variable(name), value);
}

function dispatchNext({ builder, scope, args }: Call, { type }: Counter): Value {
  const [, , lastPlace, lowerPlace, upperPlace, stridePlace] = args;
  const [lower, trips, chunk, start] = ['lower', 'trips', 'chunk', 'start'].map((name) =>
    builder.load('i64', scope.variable(name)),
  );
  const hasMore = builder.op('ult', start, trips);
  builder.when(hasMore, () => {
    const end = builder.op('umin', builder.op('add', start, chunk), trips);
    builder.store(lastPlace, builder.op('select', builder.op('eq', end, trips), new Constant('i32', 1), 0));
    builder.store(lowerPlace, builder.resize(builder.op('add', lower, start), type, false));
    builder.store(upperPlace, builder.resize(builder.op('add', lower, builder.op('sub', end, 1)), type, false));
    builder.store(stridePlace, new Constant(type, 1));
    builder.store(
      scope.variable('start'),
      builder.op('add', start, builder.op('mul', chunk, wide(builder, scope.threadCount()))),
    );
  });
  return hasMore;
}

export const LOOPS: Expansions = {
  ...Object.fromEntries(
    Object.entries(COUNTERS).flatMap(([suffix, counter]) => [
      [`__kmpc_distribute_static_init_${suffix}`, (call: Call) => distribute(call, counter)],
      [`__kmpc_for_static_init_${suffix}`, (call: Call) => shareStatically(call, counter)],
      [`__kmpc_dispatch_init_${suffix}`, (call: Call) => initDispatch(call, counter)],
      [`__kmpc_dispatch_next_${suffix}`, (call: Call) => dispatchNext(call, counter)],
      [`__kmpc_dispatch_fini_${suffix}`, () => {}],
    ]),
  ),
  ...each(
    `__kmpc_distribute_static_fini __kmpc_for_static_fini __kmpc_dispatch_deinit __kmpc_ordered __kmpc_end_ordered
     __kmpc_doacross_wait __kmpc_doacross_post`,
    () => {},
  ),
  // Calls are expanded in the order in which they run.
  __kmpc_doacross_init({ scope }) {
    scope.hasDependences = true;
  },
  __kmpc_doacross_fini({ scope }) {
    scope.hasDependences = false;
  },
};
