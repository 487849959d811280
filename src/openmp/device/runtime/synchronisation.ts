/** Barriers, the constructs that pick one thread, and locks. */
import type { Builder } from '../../../ir/builder.js';
import { Constant, type Func, type Value } from '../../../ir/ir.js';
import { type Call, type Expansions, each } from './expansion.js';
import { exitIfFailed } from './faults.js';
import { placeOf } from './pointers.js';
import { SPIN, YIELD } from './team.js';

const ORDERED = { scope: 'device', ordered: true } as const;
const ZERO = new Constant('i32', 0);

function tryLock(builder: Builder, lock: Value, owner: Value = new Constant('i32', 1)): Value {
  return builder.op('eq', builder.opWith('compareExchange', ORDERED, lock, ZERO, owner), 0);
}

function unlock(builder: Builder, lock: Value): void {
  builder.opWith('atomic', { ...ORDERED, atomic: 'exchange' }, lock, ZERO);
}

function wait({ builder, team }: Call, marker: Func): void {
  exitIfFailed(builder, team);
  builder.call(marker, []);
}

function waitUntil(call: Call, marker: Func, succeeds: () => Value): void {
  call.builder.loop(
    [],
    () => call.builder.op('not', succeeds()),
    () => {
      wait(call, marker);
      return [];
    },
  );
}

/** Threads that run in step would wait for ever for one among them, so a thread that does not get a lock yields. */
const markerFor = ({ scope }: Call) => (scope.level > 0 ? YIELD : SPIN);

/** A test that fails is often tried again at once. */
function test(call: Call, succeeded: Value): Value {
  call.builder.when(call.builder.op('not', succeeded), () => wait(call, markerFor(call)));
  return succeeded;
}

/** clang lets one thread of a team at a time come to a critical section. The lock keeps out the other teams. */
function criticalLock({ builder, team, args }: Call): Value {
  return team.word(builder, placeOf(args[2]).root);
}

/** A nestable lock holds its owner, and then its depth. Gives the new depth, or 0. */
function tryNestedLock({ builder, args: [lock] }: Call): Value {
  const self = builder.op('add', builder.resize(builder.builtin('globalId', 0), 'i32', false), 1);
  const owner = builder.opWith('compareExchange', ORDERED, lock, ZERO, self);
  const isOurs = builder.op('or', builder.op('eq', owner, 0), builder.op('eq', owner, self));
  return builder.choose(
    isOurs,
    () => changeDepth(builder, lock, 1),
    () => ZERO,
  );
}

function changeDepth(builder: Builder, lock: Value, change: number): Value {
  const place = builder.op('offset', lock, 4);
  const depth = builder.op('add', builder.load('i32', place), change);
  builder.store(place, depth);
  return depth;
}

export const SYNCHRONISATION: Expansions = {
  ...each(
    '__kmpc_barrier __kmpc_cancel_barrier __kmpc_barrier_simple_spmd __kmpc_barrier_simple_generic',
    ({ builder, scope }) => scope.barrier(builder),
  ),
  __kmpc_flush: ({ builder }) => void builder.opWith('fence', { scope: 'device' }),
  ...each('__kmpc_single __kmpc_master', ({ builder, scope }) => builder.op('eq', scope.threadNumber(builder), 0)),
  __kmpc_masked: ({ builder, scope, args }) => builder.op('eq', scope.threadNumber(builder), args[2]),
  // Cancellation is off, as it is by default on the host.
  ...each(
    `__kmpc_end_single __kmpc_end_master __kmpc_end_masked __kmpc_warp_active_thread_mask __kmpc_syncwarp __kmpc_cancel
     __kmpc_cancellationpoint omp_destroy_lock omp_destroy_nest_lock`,
    () => 0,
  ),

  ...each('__kmpc_critical __kmpc_critical_with_hint', (call) =>
    waitUntil(call, SPIN, () => tryLock(call.builder, criticalLock(call))),
  ),
  __kmpc_end_critical: (call) => unlock(call.builder, criticalLock(call)),

  ...each('omp_init_lock omp_init_lock_with_hint omp_unset_lock', ({ builder, args }) => unlock(builder, args[0])),
  omp_set_lock: (call) => waitUntil(call, markerFor(call), () => tryLock(call.builder, call.args[0])),
  omp_test_lock: (call) => test(call, tryLock(call.builder, call.args[0])),
  ...each('omp_init_nest_lock omp_init_nest_lock_with_hint', ({ builder, args }) =>
    builder.store(args[0], new Constant('i64', 0)),
  ),
  omp_set_nest_lock: (call) => waitUntil(call, markerFor(call), () => call.builder.op('ne', tryNestedLock(call), 0)),
  omp_test_nest_lock(call) {
    const depth = tryNestedLock(call);
    test(call, call.builder.op('ne', depth, 0));
    return depth;
  },
  omp_unset_nest_lock({ builder, args: [lock] }) {
    builder.when(builder.op('eq', changeDepth(builder, lock, -1), 0), () => unlock(builder, lock));
  },
};
