/**
 * Memory that device code allocates. Blocks have sizes that are powers of two, and each size has a list of free blocks. No
 * thread holds a lock, so none can hold up those that run in step with it.
 */
import { changeAtomically } from '../../../ir/atomics.js';
import type { Builder } from '../../../ir/builder.js';
import { Constant, integerOf, type Value } from '../../../ir/ir.js';
import { HEAP_SIZE_OFFSET } from '../linked.js';
import { type Call, type Expansions, each } from './expansion.js';
import { fail } from './faults.js';
import { refusal } from './library.js';
import type { Team } from './team.js';

/** After its size, the heap has a count of the bytes that were ever handed out, and then the heads of the lists. */
const HEAP = { used: 8, lists: 16, blocks: 1024 };
/** Before a block's contents stand the logarithm of its size, and the next free block. */
const BLOCK = { order: 0, next: 8, contents: 16 };
/** A head has its block's place in its low half, in these units. Its high half counts changes, so that none goes unseen. */
const UNIT_SHIFT = 4;
const LOW_HALF = 0xffffffffn;
const ORDERED = { scope: 'device', ordered: true, backsOff: true } as const;
const ZERO = new Constant('i64', 0);

function listOf(builder: Builder, heap: Value, order: Value): Value {
  return builder.op('offset', heap, builder.op('add', builder.op('shl', order, 3), HEAP.lists));
}

function nextHead(builder: Builder, head: Value, place: Value): Value {
  return builder.op('add', builder.op('add', builder.op('or', head, LOW_HALF), 1), place);
}

/** Gives null if there is no room. */
function allocate(builder: Builder, team: Team, bytes: Value): Value {
  team.facts.usesHeap = true;
  const { heap } = team.parameters;
  const capacity = builder.load('i64', builder.op('offset', heap, HEAP_SIZE_OFFSET));
  const order = builder.op(
    'sub',
    64,
    builder.op('clz', builder.op('add', builder.op('umin', bytes, capacity), BLOCK.contents - 1)),
  );
  const placeIn = (head: Value) => builder.op('shl', builder.op('and', head, LOW_HALF), UNIT_SHIFT);
  const reused = placeIn(
    changeAtomically(builder, listOf(builder, heap, order), 'i64', ORDERED, (head) => {
      const link = builder.op('offset', heap, builder.op('add', placeIn(head), BLOCK.next));
      const next = builder.opWith('atomic', { atomic: 'load', scope: 'device' }, link, ZERO);
      return builder.op(
        'select',
        builder.op('eq', placeIn(head), 0),
        head,
        nextHead(builder, head, builder.op('and', next, LOW_HALF)),
      );
    }),
  );
  const takeNew = () => {
    const endAfter = (used: Value) => builder.op('add', used, builder.op('shl', 1, order));
    const fits = (used: Value) => builder.op('ule', builder.op('add', endAfter(used), HEAP.blocks), capacity);
    const used = changeAtomically(
      builder,
      builder.op('offset', heap, HEAP.used),
      'i64',
      { ...ORDERED, ordered: false },
      (old) => builder.op('select', fits(old), endAfter(old), old),
    );
    return builder.op('select', fits(used), builder.op('add', used, HEAP.blocks), 0);
  };
  const place = builder.choose(builder.op('ne', reused, 0), () => reused, takeNew);
  const block = builder.op('offset', heap, place);
  const isFound = builder.op('ne', place, 0);
  builder.when(isFound, () => builder.store(builder.op('offset', block, BLOCK.order), order));
  return builder.op(
    'select',
    isFound,
    builder.convert('spaceCast', builder.op('offset', block, BLOCK.contents), 'generic*'),
    0,
  );
}

function allocateOrFail({ builder, team, args: [bytes] }: Call): Value {
  const pointer = allocate(builder, team, bytes);
  builder.when(builder.op('eq', builder.reinterpret(pointer, 'i64'), 0), () =>
    fail(builder, team, "the device's heap is full; raise LIBOMPTARGET_HEAP_SIZE"),
  );
  return pointer;
}

function free(builder: Builder, team: Team, pointer: Value): void {
  team.facts.usesHeap = true;
  const { heap } = team.parameters;
  const address = builder.reinterpret(pointer, 'i64');
  builder.when(builder.op('ne', address, 0), () => {
    const place = builder.op('sub', builder.op('sub', address, builder.reinterpret(heap, 'i64')), BLOCK.contents);
    const field = (offset: number) => builder.op('offset', heap, builder.op('add', place, offset));
    changeAtomically(
      builder,
      listOf(builder, heap, builder.load('i64', field(BLOCK.order))),
      'i64',
      ORDERED,
      (head) => {
        builder.opWith('atomic', { atomic: 'store', scope: 'device' }, field(BLOCK.next), head);
        return nextHead(builder, head, builder.op('lshr', place, UNIT_SHIFT));
      },
    );
  });
}

function allocateZeroed({ builder, team, args: [count, size] }: Call): Value {
  const isSmall = builder.op('ult', builder.op('umin', count, size), 2 ** 24);
  const bytes = builder.op('mul', builder.op('umin', count, 2 ** 40 - 1), builder.op('umin', size, 2 ** 40 - 1));
  const pointer = allocate(builder, team, builder.op('select', isSmall, bytes, -1));
  const end = builder.op('select', builder.op('eq', builder.reinterpret(pointer, 'i64'), 0), 0, bytes);
  builder.loop(
    [ZERO],
    ([at]) => builder.op('ult', at, end),
    ([at]) => {
      builder.store(builder.op('offset', pointer, at), ZERO);
      return [builder.op('add', at, 8)];
    },
  );
  return pointer;
}

/** These two make and end a variable that other threads may see. */
export const SHARE = '__kmpc_alloc_shared';
export const UNSHARE = '__kmpc_free_shared';

/** The variables of a team's own code move later to where all its threads can reach them, if their addresses escape. */
export function sharedVariable(builder: Builder, size: Value): Value {
  const bytes = integerOf(size);
  if (bytes === undefined) throw refusal('it has an array of variable length');
  return builder.alloca(Math.max(Number(bytes), 1), BLOCK.contents);
}

export const ALLOCATION: Expansions = {
  [SHARE]: ({ builder, args }) => sharedVariable(builder, args[0]),
  [UNSHARE]: () => 0,
  ...each('malloc omp_alloc', ({ builder, team, args }) => allocate(builder, team, args[0])),
  __kmpc_alloc: (call) => allocateOrFail({ ...call, args: call.args.slice(1) }),
  ...each('calloc omp_calloc', allocateZeroed),
  // C++'s `new`, `new[]`, `delete` and `delete[]`.
  ...each('_Znwm _Znam', allocateOrFail),
  ...each('free omp_free _ZdlPv _ZdlPvm _ZdaPv _ZdaPvm', ({ builder, team, args }) => free(builder, team, args[0])),
  __kmpc_free: ({ builder, team, args }) => free(builder, team, args[1]),
};
