// A fault follows its data, and is reported once.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { createContext, i32, inout, input, kernel, output } from 'offlane';
import { reduce, sort } from 'offlane/algorithms';
import {
  add,
  assertValues,
  assign,
  badIndex,
  errorOf,
  newAdd,
  quietQueue,
  reportedBy,
  spoil,
} from './order-support.js';
import { assertHolds, eachDevice, failure } from './support.js';

const both = kernel({ args: [input(i32), output(i32), inout(i32), i32] }, (_, from, to, count, stray) => {
  to[0] = from[0];
  count[0] += 1;
  if (stray !== 0) count[stray] = 0;
});

eachDevice('spoiled arrays', (device) => {
  const queue = quietQueue(device);
  const arrays = (count, length = 1) => Array.from({ length: count }, () => device.alloc(i32, length));
  const assertSpoiled = (array, index) => assert.rejects(array.read(), badIndex(index));
  // A test may leave faults unheard, and the next must not hear of them.
  afterEach(() => reportedBy(queue.finish()));

  test('a fault spoils the bytes that its launch could write, and nothing that it only reads', async () => {
    const [from, to, count] = arrays(3, 4);
    queue.launch(both, 1, [from, to.subarray(1, 3), count, 11]);
    await Promise.all([
      assertHolds(from, [0, 0, 0, 0]),
      assertHolds(to.subarray(0, 1), [0]),
      assertHolds(to.subarray(3), [0]),
    ]);
    await Promise.all([assertSpoiled(to.subarray(2), 11), assertSpoiled(count.subarray(3), 11)]);
  });

  test('it reaches what is computed or copied from them, across queues and contexts', async () => {
    const other = createContext([device]);
    const [[first, second, third], far] = [arrays(3), other.alloc(i32, 1)];
    spoil(queue, first, 12);
    device.createQueue({ inOrder: false }).launch(assign, 1, [second, first]);
    device.queue.copy(third, second);
    other.createQueue().copy(far, third);
    const errors = await Promise.all([far, third, second, first].map((array) => errorOf(array.read())));
    badIndex(12)(errors[0]);
    assert.equal(new Set(errors).size, 1);
    other.dispose();
  });

  test('it does so after the faulty launch is over too', async () => {
    const [first, second] = arrays(2);
    spoil(queue, first, 13);
    await errorOf(queue.finish());
    queue.launch(assign, 1, [second, first]);
    await assertSpoiled(second, 13);
  });

  test('in a graph it follows the data step by step', async () => {
    const [before, bad, derived, apart, mended] = arrays(5);
    for (const record of [false, true]) {
      const graph = device.createGraph((recorder) => {
        recorder.launch(assign, 1, [before, bad]);
        recorder.launch(add, 1, [bad, 1, 14], { record });
        recorder.launch(assign, 1, [derived, bad]);
        recorder.fill(apart, 3);
        recorder.copy(mended, bad);
        recorder.fill(mended, 4);
      });
      queue.fill(bad, 2);
      queue.replay(graph);
      const sound = [assertHolds(before, [2]), assertHolds(apart, [3]), assertHolds(mended, [4])];
      await Promise.all([...sound, assertSpoiled(bad, 14), assertSpoiled(derived, 14)]);
    }
  });

  test('a copy moves the spoiled state byte for byte', async () => {
    const [from, to] = arrays(2, 2);
    spoil(queue, from.subarray(0, 1), 15);
    spoil(queue, to.subarray(1), 16);
    queue.copy(to, from);
    await assertHolds(to.subarray(1), [0]);
    await assertSpoiled(to.subarray(0, 1), 15);
  });

  test('fill and write clear what they overwrite, and no more', async () => {
    const [data] = arrays(1, 3);
    spoil(queue, data, 17);
    queue.fill(data.subarray(0, 1), 5);
    await data.subarray(1, 2).write([6]);
    await assertHolds(data.subarray(0, 2), [5, 6]);
    await assertSpoiled(data, 17);
  });

  test('a spoiled output does not spread, and a launch does not clear it', async () => {
    const [from, to, count] = arrays(3);
    spoil(queue, to, 18);
    queue.launch(both, 1, [from, to, count, 0]);
    await assertHolds(count, [1]);
    await assert.rejects(device.run(assign, 1, [to, from]), badIndex(18));
  });

  test('a read, a run and an algorithm reject with the original error, and clear the array for later calls only', async () => {
    const users = [(data) => data.read(), (data) => device.run(add, 1, [data, 0, 0]), reduce, sort];
    for (const use of users) {
      const [data] = arrays(1, 2);
      spoil(queue, data, 19);
      const original = await errorOf(queue.finish());
      const [first, second] = [use(data), use(data)].map(errorOf);
      assert.equal(await first, original);
      await assertHolds(data, [1, 1]);
      assert.equal(await second, original);
    }
  });

  test('a rejection is not delivered while the code that noticed the fault still runs', async () => {
    const [own, [data]] = [quietQueue(device), arrays(1)];
    spoil(own, data, 20);
    const first = data.read();
    assert.throws(() => own.finishSync(), badIndex(20));
    await Promise.all([assert.rejects(first, badIndex(20)), assertSpoiled(data, 20)]);
  });

  test("a rejection clears the call's own ranges, and not what was derived from them", async () => {
    const [[data, copied], [to]] = [arrays(2, 2), arrays(1)];
    spoil(queue, data, 21);
    queue.copy(copied, data);
    await assert.rejects(device.run(assign, 1, [to, data.subarray(1)]), badIndex(21));
    await Promise.all([assertHolds(to, [1]), assertHolds(data.subarray(1), [1])]);
    await Promise.all([assertSpoiled(data, 21), assertSpoiled(copied, 21)]);
  });

  test("a run's rejection for its own bad index clears its arrays", async () => {
    const [data] = arrays(1);
    await assert.rejects(device.run(add, 1, [data, 1, 22]), badIndex(22));
    await assertHolds(data, [1]);
    await device.queue.finish();
  });

  test('a rejection clears every fault that the call saw, and none of a later command', async () => {
    const [data, other] = arrays(2);
    spoil(queue, data, 23);
    spoil(queue, data, 24);
    const reading = data.read();
    spoil(queue, other, 25);
    queue.launch(assign, 1, [data, other]);
    await assert.rejects(reading, badIndex('2[34]'));
    await assertSpoiled(data, 25);
    await assertHolds(data, [1]);
  });

  test('a new fault is not cleared with an old one that it has joined', async () => {
    const [data, other] = arrays(2);
    spoil(queue, data, 34);
    queue.copy(other, data);
    const reading = data.read();
    spoil(queue, other, 35);
    queue.copy(data, other);
    await assert.rejects(reading, badIndex(34));
    await assertSpoiled(data, 35);
  });

  test('it clears them of that fault even where later calls have spread it', async () => {
    const [data] = arrays(1, 2);
    spoil(queue, data.subarray(1), 33);
    const reading = data.read();
    queue.launch(add, 2, [data, 1, 0]);
    await assert.rejects(reading, badIndex(33));
    await assertHolds(data, [1, 2]);
  });

  test('a plain typed array only loses its write-back', async () => {
    const plain = Int32Array.of(5);
    await assert.rejects(device.run(add, 1, [plain, 1, 26]), badIndex(26));
    assertValues(plain, [5]);
    await device.run(add, 1, [plain, 1, 0]);
    assertValues(plain, [6]);
  });

  test('a fault passes through a plain typed array that is still to be written back', async () => {
    const [plain, [to], cold] = [Int32Array.of(5), arrays(1), newAdd()];
    queue.launch(cold, 1, [plain, 1, 27]);
    device.createQueue().launch(assign, 1, [to, plain]);
    await assertSpoiled(to, 27);
  });

  test("a run's fault costs an earlier launch nothing", async () => {
    const plain = new Int32Array(1);
    device.queue.launch(add, 1, [plain, 1, 0]);
    await assert.rejects(device.run(add, 1, [plain, 1, 28]), badIndex(28));
    await device.queue.finish();
    assertValues(plain, [1]);
  });

  test('a read that rejects leaves its typed array alone', async () => {
    const [[data], into] = [arrays(1), Int32Array.of(-1)];
    spoil(queue, data, 29);
    await assert.rejects(data.read(into), badIndex(29));
    assertValues(into, [-1]);
  });

  test('a call that is refused spoils nothing and clears nothing', async () => {
    const [sound, bad] = arrays(2);
    spoil(queue, bad, 30);
    assert.throws(() => queue.launch(both, 1, [bad, sound, sound, 0.5]), failure('INVALID_ARGUMENT'));
    assert.throws(() => queue.fill(bad, [1, 2]), failure('INVALID_ARGUMENT'));
    await assert.rejects(device.run(add, 1, [bad]), failure('INVALID_ARGUMENT'));
    await Promise.all([assertHolds(sound, [0]), assertSpoiled(bad, 30)]);
  });

  test('a batch rejects for its own faults and spoiled arrays, and for no others', async () => {
    const [own, [first, second, bad]] = [quietQueue(device), arrays(3)];
    spoil(own, bad, 31);
    await own.batch(() => {
      own.fill(first, 2);
      own.launch(assign, 1, [second, first]);
    });
    await assert.rejects(
      own.batch(() => own.launch(assign, 1, [first, bad])),
      badIndex(31),
    );
    await assert.rejects(
      own.batch(() => spoil(own, second, 32)),
      badIndex(32),
    );
    await Promise.all([assertHolds(first, [1]), assertHolds(second, [3]), own.finish()]);
  });
});

eachDevice('reports of faults', (device) => {
  const newArray = () => device.alloc(i32, 1);

  test('finish reports the earliest fault with the later ones listed, once, and clears no array', async () => {
    const [queue, data] = [device.createQueue(), newArray()];
    spoil(queue, data, 41);
    for (const index of [42, 43]) spoil(queue, newArray(), index);
    assert.deepEqual(await reportedBy(queue.finish()), [41, 42, 43]);
    await queue.finish();
    await assert.rejects(data.read(), badIndex(41));
  });

  test('so does finishSync, and the list is there when it is empty', () => {
    const queue = device.createQueue();
    spoil(queue, newArray(), 44);
    assert.throws(() => queue.finishSync(), { code: 'OUT_OF_BOUNDS', later: [] });
    queue.finishSync();
  });

  test('of the waits that cover a fault, only the first reports it', async () => {
    const queue = device.createQueue();
    const waits = [queue.finish()];
    spoil(queue, newArray(), 45);
    waits.push(queue.finish());
    spoil(queue, newArray(), 46);
    waits.push(queue.finish(), queue.finish());
    assert.deepEqual(await Promise.all(waits.map(reportedBy)), [[], [45], [46], []]);
  });

  test("an event's finish reports the faults before the event", async () => {
    const queue = device.createQueue();
    spoil(queue, newArray(), 53);
    const event = queue.record();
    spoil(queue, newArray(), 54);
    const reported = [
      await reportedBy(event.finish()),
      await reportedBy(event.finish()),
      await reportedBy(queue.finish()),
    ];
    assert.deepEqual(reported, [[53], [], [54]]);
  });

  test('finish leaves out a fault that a read delivered before it was called, and only then', async () => {
    const [queue, first, second] = [device.createQueue(), newArray(), newArray()];
    spoil(queue, first, 47);
    spoil(queue, second, 48);
    await errorOf(first.read());
    const [, reported] = await Promise.all([errorOf(second.read()), reportedBy(queue.finish())]);
    assert.deepEqual(reported, [48]);
  });

  test('a rejection counts as the hearing of the other faults that it clears', async () => {
    const [queue, data] = [device.createQueue(), newArray()];
    for (const index of [49, 50]) spoil(queue, data, index);
    await errorOf(data.read());
    await queue.finish();
  });

  test('computing from spoiled data is no new fault, unless a plain typed array loses its write-back', async () => {
    const [first, second, bad, plain] = [device.createQueue(), device.createQueue(), newArray(), Int32Array.of(-1)];
    spoil(first, bad, 51);
    const original = await errorOf(first.finish());
    second.launch(assign, 1, [newArray(), bad]);
    await second.finish();
    for (const call of [() => second.launch(assign, 1, [plain, bad]), () => second.copy(plain, bad)]) {
      call();
      assert.equal(await errorOf(second.finish()), original);
      assertValues(plain, [-1]);
    }
  });

  test('a write-back that is lost to a fault that was heard before goes to onError', async () => {
    const [first, bad] = [device.createQueue(), newArray()];
    spoil(first, bad, 55);
    const original = await errorOf(first.finish());
    const told = new Promise((onError) => device.createQueue({ onError }).copy(new Int32Array(1), bad));
    assert.equal(await told, original);
  });

  test('two waits that throw the same fault each keep their own list of later ones', async () => {
    const [queue, bad] = [device.createQueue(), newArray()];
    spoil(queue, bad, 56);
    spoil(queue, newArray(), 57);
    const waits = [queue.finish()];
    queue.copy(new Int32Array(1), bad);
    waits.push(queue.finish());
    assert.deepEqual(await Promise.all(waits.map(reportedBy)), [[56, 57], [56]]);
  });

  test('a fault that goes to onError is not reported again, and its array stays spoiled', async () => {
    const data = newArray();
    let queue;
    const error = await new Promise((onError) => {
      queue = device.createQueue({ onError });
      spoil(queue, data, 52);
    });
    await queue.finish();
    assert.equal(await errorOf(data.read()), error);
  });

  test('of a flood of faults a queue keeps the first and the latest, and each array keeps its own', async () => {
    const [queue, flooded, middle] = [device.createQueue(), newArray(), newArray()];
    for (let index = 1; index <= 6000; index++) spoil(queue, index === 100 ? middle : flooded, index);
    const reported = await reportedBy(queue.finish());
    assert.deepEqual([reported[63], reported.at(-2048), reported.at(-1)], [64, 6000 - 2047, 6000]);
    assert.ok(reported.length < 6000);
    await assert.rejects(middle.read(), badIndex(100));
  });
});
