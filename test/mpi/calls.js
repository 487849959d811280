// What each rank runs to test the calls. Rank 0 prints the names of the checks that passed.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { f16, f32, f64, fromF16Bits, i32, i64, inout, kernel, output, struct, toF16Bits, u8, u32 } from 'offlane';
import { world } from 'offlane/mpi';

const comm = await world({ devices: process.env.DEVICE ?? 'host' });
const { rank, size, device } = comm;
const { queue } = device;
const [next, previous] = [(rank + 1) % size, (rank + size - 1) % size];
const ranks = [...Array(size).keys()];
/** More than one piece, and not a whole number of them. */
const LONG = 1_500_001;

const ramp = (from, length) => Int32Array.from({ length }, (_, index) => from + index);
const holds = async (array, want) => assert.deepEqual(await array.read(), want);
const add = kernel({ args: [inout(i32), i32] }, (k, x, by) => (x[k.globalId.x] += by));
const slowly = kernel({ args: [output(i32), i32] }, (_, x, value) => {
  let state = 1;
  for (let step = 0; step < 3e7; step++) state = Math.imul(state, 3) ^ step;
  x[0] = state === 0 ? 0 : value;
});

async function reduced(type, values, operation) {
  const array = device.alloc(type, values);
  await comm.allReduce(array, operation);
  return [...(await array.read())];
}

const CHECKS = {
  async 'a ring, in which every rank waits for its send before it receives'() {
    for (const length of [0, 3, 8192, 8193, LONG]) {
      const [mine, theirs] = [device.alloc(i32, ramp(rank, length)), device.alloc(i32, length)];
      await comm.send(mine, next);
      queue.fill(mine, -1);
      await queue.finish();
      await comm.receive(theirs, previous);
      await holds(theirs, ramp(previous, length));
    }
  },

  async 'calls keep their place with no await, in parts of one array too'() {
    const array = device.alloc(i32, ramp(0, 40_000));
    const [low, high] = [array.subarray(0, 20_000), array.subarray(20_000)];
    const calls = [];
    for (let round = 0; round < 3; round++) {
      queue.launch(add, low.length, [low, 1]);
      calls.push(comm.receive(high, previous), comm.send(low, next));
      queue.copy(low, high);
    }
    await holds(low, ramp(3, 20_000));
    await Promise.all(calls);
  },

  async 'a strided view is refused'() {
    const column = device.alloc(i32, { shape: [2, 2] }).slice([], [1]);
    for (const call of [comm.send(column, next), comm.receive(column, previous), comm.allReduce(column)]) {
      await assert.rejects(call, /is a strided view/);
    }
  },

  async 'messages match in the order of the calls, whichever array is ready first'() {
    const [late, early, first, second] = [[0], [2], [0], [0]].map((values) => device.alloc(i32, values));
    queue.launch(slowly, 1, [late, 1]);
    await Promise.all([
      comm.send(late, next),
      comm.send(early, next),
      comm.receive(first, previous),
      comm.receive(second, previous),
    ]);
    assert.deepEqual([...(await first.read()), ...(await second.read())], [1, 2]);
  },

  async 'a full queue behind a receive goes on'() {
    const [mine, theirs] = [device.alloc(i32, [0]), device.alloc(i32, 1)];
    queue.launch(slowly, 1, [mine, 5]);
    const calls = [comm.send(mine, next), comm.receive(theirs, previous)];
    for (let launch = 0; launch < 1500; launch++) queue.launch(add, 1, [theirs, 1]);
    queue.finishSync();
    await Promise.all([holds(theirs, Int32Array.of(1505)), ...calls]);
  },

  async 'the event loop turns while a rank waits'() {
    let turns = 0;
    const timer = setInterval(() => turns++, 1);
    if (rank === 0) await sleep(300);
    await comm.barrier();
    clearInterval(timer);
    assert.ok(turns > 0);
  },

  async broadcast() {
    const Pair = struct({ key: u8, value: f64 });
    const pairs = device.alloc(Pair, [{ key: rank, value: rank / 4 }]);
    const long = device.alloc(i32, ramp(rank, LONG));
    await Promise.all([comm.broadcast(pairs, size - 1), comm.broadcast(long)]);
    assert.deepEqual(Pair.unpack(await pairs.read()), [{ key: size - 1, value: (size - 1) / 4 }]);
    await holds(long, ramp(0, LONG));
  },

  async allReduce() {
    const long = device.alloc(i32, ramp(rank, LONG));
    await comm.allReduce(long);
    await holds(
      long,
      ramp(0, LONG).map((value) => size * value + (size * (size - 1)) / 2),
    );
    assert.deepEqual(await reduced(i64, [2n ** 60n + 1n], 'sum'), [BigInt(size) * (2n ** 60n + 1n)]);
    assert.deepEqual(await reduced(u32, [rank === 0 ? 2 ** 32 - 1 : 1], 'max'), [2 ** 32 - 1]);
    assert.deepEqual(await reduced(f64, [-1.5], 'product'), [(-1.5) ** size]);
    assert.deepEqual(await reduced(u8, Array(200).fill(200), 'sum'), Array(200).fill((200 * size) % 256));
    assert.deepEqual(await reduced(u8, Uint8ClampedArray.of(200), 'sum'), [Math.min(200 * size, 255)]);
    assert.deepEqual((await reduced(f16, Uint16Array.of(toF16Bits(0.25)), 'sum')).map(fromF16Bits), [size / 4]);
  },

  async "extremes are Math.min's and Math.max's"() {
    const valuesOf = (who) => [
      who === 0 ? NaN : 1,
      who === size - 1 ? NaN : 1,
      who % 2 ? 0 : -0,
      -who - 0.5,
      who ? -Infinity : 2,
    ];
    for (const type of [f32, f64]) {
      for (const operation of ['min', 'max']) {
        const want = valuesOf(0).map((_, at) => Math[operation](...ranks.map((who) => valuesOf(who)[at])));
        assert.deepEqual(await reduced(type, valuesOf(rank), operation), want);
      }
    }
  },

  async 'allGather and allToAll, also in place'() {
    for (const length of [2, LONG]) {
      const all = device.alloc(i32, size * length);
      const own = all.subarray(rank * length, (rank + 1) * length);
      await own.write(ramp(rank * length, length));
      await comm.allGather(all, own);
      await holds(all, ramp(0, size * length));
      queue.launch(add, all.length, [all, 7 * rank]);
      const want = ramp(0, all.length).map((at) => rank * length + (at % length) + 7 * Math.floor(at / length));
      const other = device.alloc(i32, all.length);
      await Promise.all([comm.allToAll(other, all), comm.allToAll(all, all)]);
      await holds(other, want);
      await holds(all, want);
    }
  },

  async 'sizes that differ are an error, and nothing is lost'() {
    for (const [sent, wanted] of [
      [3, 4],
      [LONG, 4],
      [3, LONG],
      [LONG, LONG - 1],
    ]) {
      const target = device.alloc(i32, ramp(5, wanted));
      const [, received] = await Promise.allSettled([
        comm.send(device.alloc(i32, sent), next),
        comm.receive(target, previous),
      ]);
      const message = `receive: rank ${previous} sends ${sent} × i32, but rank ${rank} receives ${wanted} × i32`;
      assert.deepEqual([received.reason.code, received.reason.message], ['INVALID_ARGUMENT', message]);
      await holds(target, ramp(5, wanted));
    }
    await assert.rejects(comm.allGather(device.alloc(i32, 2 * size + 1), device.alloc(i32, 2)), /it must be \d+ × i32/);
    await assert.rejects(comm.send(device.alloc(i32, 1), size), /the rank is/);
    await assert.rejects(comm.send(new Int32Array(1), 0), /not a DeviceArray/);
    if (size === 1) return;
    await assert.rejects(comm.allReduce(device.alloc(f32, rank === 1 ? 5 : 4)), /calls allReduce of 5 × f32 by sum/);
    const uneven = comm.allGather(device.alloc(i32, 2 * size), device.alloc(i32, rank === 1 ? 3 : 2));
    await assert.rejects(uneven, { code: 'INVALID_ARGUMENT', message: /it must be \d+ × i32/ });
    await assert.rejects(rank === 0 ? comm.barrier() : comm.broadcast(device.alloc(i32, 1)), /calls barrier/);
  },

  async 'wrapped arrays take part, in place or not'() {
    const data = new Int32Array(new SharedArrayBuffer(4 * (2 + size))).fill(rank + 1);
    const wrapped = device.wrap(data);
    device.queue.launch(add, 1, [wrapped, 10]);
    await Promise.all([
      comm.allReduce(wrapped.subarray(0, 1), 'max'),
      comm.allGather(wrapped.subarray(2), wrapped.subarray(1, 2)),
    ]);
    assert.deepEqual([...data], [size + 10, rank + 1, ...Array.from({ length: size }, (_, at) => at + 1)]);
  },

  async 'a fault follows its data to the other ranks'() {
    const spoiled = device.alloc(i32, 4);
    const quiet = device.createQueue({ onError() {} });
    const spoil = () => rank === 0 && quiet.launch(add, 5, [spoiled, 1]);
    spoil();
    await assert.rejects(comm.allReduce(spoiled), { code: 'OUT_OF_BOUNDS' });
    spoil();
    const outcomes = await Promise.allSettled([comm.send(spoiled, next), comm.receive(device.alloc(i32, 4), previous)]);
    assert.deepEqual(
      outcomes.map(({ reason }) => reason?.code === 'OUT_OF_BOUNDS'),
      [rank === 0, previous === 0],
    );
  },

  async 'the ranks divide the cores, and a wild pointer ends no process'() {
    if (device.backend !== 'host') return;
    const { availableParallelism } = await import('node:os');
    assert.equal(device.info.computeUnits, Math.max(1, Math.floor(availableParallelism() / size)));
    const wild = kernel({ args: [output(i32), i32], checked: false }, (_, y, at) => (y[at] = 1));
    await assert.rejects(device.run(wild, 1, [device.alloc(i32, 1), 2 ** 29 + 2 ** 28]), { code: 'KERNEL_FAULT' });
  },
};

for (const check of Object.values(CHECKS)) await check();
await comm.barrier();
if (rank === 0) console.log(`${size} passed ${Object.keys(CHECKS).length}`);
