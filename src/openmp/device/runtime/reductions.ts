/** Reductions, from the functions that clang makes to move and combine a list of variables, and other exchanges of values. */
import type { Builder } from '../../../ir/builder.js';
import { expandInstructions, replaceUses } from '../../../ir/edit.js';
import { Constant, integerOf, isResultOf, type Value } from '../../../ir/ir.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { EXCHANGE_BYTES_PER_THREAD } from '../linked.js';
import { type Call, type Expansions, each } from './expansion.js';
import { lostToOptimiser } from './library.js';
import { entriesOf, mayWriteThrough, placeOf } from './pointers.js';
import { invoke } from './scope.js';
import { BARRIER, type Team } from './team.js';

export const REDUCE_IN_TEAM = '__kmpc_nvptx_parallel_reduce_nowait_v2';
export const REDUCE_TEAMS = '__kmpc_nvptx_teams_reduce_nowait_v2';
/** With this, clang's function combines in even lanes, and leaves the others as they are. */
const IN_EVEN_LANES = new Constant('i16', 2);
const ZERO = new Constant('i32', 0);

/** Each thread gives a value, and gets that of thread `source`. */
function exchange(builder: Builder, team: Team, value: Value, source: Value): Value {
  team.facts.usesExchange = true;
  // Two places take turns, so that a thread may write the next value while another still reads this one.
  const turn = builder.op('xor', builder.load('i32', team.exchangeTurn), 1);
  builder.store(team.exchangeTurn, turn);
  const placeOf = (thread: Value) => {
    const index = builder.op('add', builder.op('mul', turn, team.size(builder)), thread);
    return builder.op(
      'offset',
      team.parameters.exchange,
      builder.op('mul', builder.resize(index, 'i64', false), EXCHANGE_BYTES_PER_THREAD / 2),
    );
  };
  builder.store(placeOf(team.thread(builder)), value);
  builder.call(BARRIER, []);
  return builder.load(value.type, placeOf(source));
}

/** Other threads may take part in the next exchanges than did in these. */
function exchanging(builder: Builder, team: Team, body: () => void): void {
  builder.store(team.exchangeTurn, ZERO);
  body();
  builder.call(BARRIER, []);
}

/** Refuses a reduction in which combining two lists leaves some variable as it was. */
function checkCombines({ team }: Call, list: Value, shuffleAndReduce: Value): void {
  const func = team.library.flatten(team.library.callback(shuffleAndReduce));
  replaceUses(func, new Map([[func.parameters[3], IN_EVEN_LANES]]));
  cleanUp(func);
  const entries = entriesOf(func, func.parameters[0], 'load');
  const { root } = placeOf(list);
  for (let index = 0; isResultOf(root, 'alloca') && index < root.attributes.size! / 8; index++) {
    const pointers = entries.flatMap(([at, load]) => (at === index ? load : []));
    if (!mayWriteThrough(func, pointers)) throw lostToOptimiser('the combiner of a `declare reduction`');
  }
}

/** Combines the lists of the first `count` threads into that of the first. Every thread of the region must call it. */
function reduceAsTree(call: Call, list: Value, shuffleAndReduce: Value, count: Value): void {
  const { builder, team } = call;
  const thread = team.thread(builder);
  const half = builder.op(
    'lshr',
    builder.op('shl', 1, builder.op('sub', 32, builder.op('clz', builder.op('sub', count, 1)))),
    1,
  );
  exchanging(builder, team, () =>
    builder.loop(
      [half],
      ([distance]) => builder.op('ne', distance, 0),
      ([distance]) => {
        const takes = builder.op(
          'and',
          builder.op('ult', thread, distance),
          builder.op('ult', builder.op('add', thread, distance), count),
        );
        const lane = builder.op('select', takes, new Constant('i16', 0), 1);
        invoke(call, shuffleAndReduce, [list, lane, builder.resize(distance, 'i16', false), IN_EVEN_LANES]);
        return [builder.op('lshr', distance, 1)];
      },
    ),
  );
}

/** No team waits for another. Each leaves its result in a record, and the one that finishes last combines them in order. */
function reduceTeams(call: Call): Value {
  const { builder, team, args } = call;
  const [, , , size, list, shuffleAndReduce, , copyToRecord, , copyFromRecord, reduceFromRecord] = args;
  checkCombines(call, list, shuffleAndReduce);
  team.facts.reducesTeams = true;
  const records = team.reserve(Number(integerOf(size)));
  const withRecord = (func: Value, number: Value) => invoke(call, func, [records(builder, number), ZERO, list]);
  const teams = team.count(builder);
  const arrive = () => {
    const finished = team.word(builder, records);
    withRecord(copyToRecord, team.number(builder));
    builder.opWith('fence', { scope: 'device' });
    const earlier = builder.opWith('atomic', { atomic: 'add', scope: 'device' }, finished, new Constant('i32', 1));
    const isLast = builder.op('eq', builder.op('add', earlier, 1), teams);
    builder.when(isLast, () => {
      builder.opWith('atomic', { atomic: 'store', scope: 'device' }, finished, ZERO);
      builder.opWith('fence', { scope: 'device' });
    });
    return isLast;
  };
  const gather = (first: Value, stride: Value) => {
    withRecord(copyFromRecord, first);
    builder.loop(
      [builder.op('add', first, stride)],
      ([number]) => builder.op('ult', number, teams),
      ([number]) => {
        withRecord(reduceFromRecord, number);
        return [builder.op('add', number, stride)];
      },
    );
  };
  if (!team.facts.isSpmd) {
    const isLast = arrive();
    builder.when(isLast, () => gather(ZERO, new Constant('i32', 1)));
    return isLast;
  }
  const flag = team.local(4, 4);
  builder.when(team.isFirstThread(builder), () => builder.store(flag, builder.op('select', arrive(), 1, ZERO)));
  builder.call(BARRIER, []);
  const isLast = builder.op('ne', builder.load('i32', flag), 0);
  builder.when(isLast, () => {
    const [thread, threads] = [team.thread(builder), team.size(builder)];
    builder.when(builder.op('ult', thread, teams), () => gather(thread, threads));
    reduceAsTree(call, list, shuffleAndReduce, builder.op('umin', threads, teams));
  });
  return builder.op('and', isLast, team.isFirstThread(builder));
}

export const REDUCTIONS: Expansions = {
  [REDUCE_IN_TEAM](call) {
    const { builder, scope, team, args } = call;
    checkCombines(call, args[2], args[3]);
    if (scope.isAlone) return 1;
    reduceAsTree(call, args[2], args[3], scope.threads);
    return team.isFirstThread(builder);
  },
  [REDUCE_TEAMS]: reduceTeams,
  __kmpc_reduction_get_fixed_buffer: () => 0,
  // A whole team counts as one warp, so clang's other function, which passes values between warps, is never needed.
  __kmpc_get_warp_size: ({ builder, team }) => team.size(builder),
  ...each('__kmpc_shuffle_int32 __kmpc_shuffle_int64', ({ builder, team, args: [value, distance] }) => {
    const source = builder.op('add', team.thread(builder), builder.resize(distance, 'i32', false));
    return exchange(builder, team, value, builder.op('umin', source, builder.op('sub', team.size(builder), 1)));
  }),
  /** No thread can read another's private memory. So each copies its own variables, and stores what the first one would. */
  __kmpc_copyprivate({ builder, scope, team, path, args: [, , , list, copy] }) {
    if (scope.isAlone) return;
    const func = scope.enter(copy, scope.level, path).expand();
    expandInstructions(func, ({ op, operands }, inner) => {
      if (op === 'store') operands[1] = exchange(inner, team, operands[1], ZERO);
      return undefined;
    });
    builder.call(BARRIER, []);
    exchanging(builder, team, () => builder.call(func, [list, list, scope.threads]));
  },
};
