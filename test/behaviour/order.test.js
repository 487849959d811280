// Every call takes its place when it is made, with its arguments as they are then.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bool, createContext, func, i32, kernel, output, struct, u8, u32, u64 } from 'offlane';
import { filter, histogram, map, matmul, reduce, scan, sort } from 'offlane/algorithms';
import { add, assertValues, assign, newAdd } from './order-support.js';
import {
  assertHolds,
  basicKernels,
  eachDevice,
  failure,
  fixture,
  gateFor,
  runsBehind,
  SLOW_ROUNDS,
} from './support.js';

const Pair = struct({ first: i32, second: i32 });
const isOdd = func({ args: [i32], returns: bool }, (_, value) => (value & 1) === 1);
const negate = func({ args: [i32], returns: i32 }, (_, value) => -value);

eachDevice('the order of calls', (device) => {
  const { queue } = device;
  const storeSlowly = async () => {
    const { slowly_store } = await basicKernels(device);
    return (on, array, value) => on.launch(slowly_store, array.length, [array, value, SLOW_ROUNDS]);
  };

  test('a launch and a run take their range, scalars, structs and list as they are, built or not', async () => {
    const store = kernel({ args: [output(i32), Pair, i32] }, ({ globalId }, data, pair, addend) => {
      data[globalId.x] = pair.first * pair.second + addend;
    });
    for (const _ of ['cold', 'warm']) {
      const [launched, ran] = [device.alloc(i32, 3), device.alloc(i32, 3)];
      const [range, pair, scalar] = [{ global: [1] }, { first: 2, second: 3 }, Int32Array.of(100)];
      const args = [launched, pair, scalar];
      queue.launch(store, range, args);
      [range.global[0], pair.first, scalar[0], args[0]] = [2, 4, 200, ran];
      const running = device.run(store, range, args);
      [range.global[0], pair.first, scalar[0], args[0]] = [3, 0, 0, launched];
      await Promise.all([running, assertHolds(launched, [106, 0, 0]), assertHolds(ran, [212, 212, 0])]);
    }
  });

  test('a call that waits for a build takes a plain typed array as it is', async () => {
    const [data, arrays] = [new Int32Array(1), Array.from({ length: 4 }, () => device.alloc(i32, 1))];
    const cold = newAdd();
    for (const array of arrays) queue.launch(cold, 1, [array, 0, 0]);
    const calls = [
      (to) => queue.launch(assign, 1, [to, data]),
      (to) => queue.copy(to, data),
      (to) => queue.fill(to, data),
      (to) => to.write(data),
    ];
    for (const [at, call] of calls.entries()) {
      data[0] = at + 1;
      call(arrays[at]);
    }
    data[0] = -1;
    await Promise.all(arrays.map((array, at) => assertHolds(array, [at + 1])));
  });

  test('write takes data of up to 8 MiB at once', async () => {
    const data = new Uint8Array(8 * 2 ** 20).fill(1);
    const array = device.alloc(u8, data.length);
    queue.launch(newAdd(), 1, [array.as(i32), 0, 0]);
    const writing = array.write(data);
    data.fill(2);
    await writing;
    assert.equal((await array.read()).indexOf(2), -1);
  });

  test('reads, writes, fills, replays and runs that nobody awaits take effect in turn', async () => {
    const [data, cold] = [device.alloc(i32, [1]), newAdd()];
    const graph = device.createGraph((recorder) => recorder.launch(add, 1, [data, 100, 0]));
    const changes = [
      () => device.run(cold, 1, [data, 1, 0]),
      () => queue.replay(graph),
      () => data.write([7]),
      () => queue.launch(cold, 1, [data, 1, 0]),
      () => queue.fill(data, 3),
    ];
    const reads = changes.map((change) => {
      change();
      return data.read();
    });
    assert.deepEqual(
      (await Promise.all(reads)).flatMap(([value]) => value),
      [2, 102, 7, 8, 3],
    );
  });

  test('each algorithm sees the calls before it, and none after', async () => {
    const data = device.alloc(i32, 4);
    const resultOf = async (making) => [...(await (await making).read())];
    const inPlace = (algorithm) => async () => [...(await Promise.all([algorithm(data), data.read()]))[1]];
    const cases = [
      [inPlace(sort), [0, 1, 2, 3]],
      [inPlace(scan), [3, 3, 5, 6]],
      [() => reduce(data), 6],
      [() => resultOf(map(data, negate)), [-3, 0, -2, -1]],
      [() => resultOf(filter(data, isOdd)), [3, 1]],
      [() => resultOf(histogram(data, { bins: 2, to: 4 })), [2, 2]],
      [() => resultOf(matmul(data, data, { rows: 2, inner: 2, columns: 2 })), [9, 0, 8, 1]],
    ];
    const results = cases.map(([call]) => {
      queue.fill(data, [3, 0, 2, 1]);
      return call();
    });
    queue.fill(data, 9);
    assert.deepEqual(
      await Promise.all(results),
      cases.map(([, expected]) => expected),
    );
  });

  test('finish covers a run that waits for its build, an algorithm, a write and a read', async () => {
    const [plain, into, data] = [new Int32Array(1), new Int32Array(3), device.alloc(i32, 3)];
    const calls = [device.run(newAdd(), 1, [plain, 5, 0]), data.write([3, 1, 2]), sort(data), data.read(into)];
    await queue.finish();
    assertValues([...plain, ...into], [5, 1, 2, 3]);
    await Promise.all(calls);
  });

  test('commands that share bytes run in turn on any queues, with no event', async () => {
    const store = await storeSlowly();
    const other = createContext([device]);
    const queues = [queue, device.createQueue(), device.createQueue({ inOrder: false })];
    for (const first of queues) {
      for (const second of queues) {
        const [data, copied, far] = [device.alloc(i32, 2), device.alloc(i32, 2), other.alloc(i32, 2)];
        store(first, data, 4);
        second.launch(assign, 2, [copied, data]);
        other.createQueue().copy(far, data);
        first.fill(data.subarray(1), 9);
        await Promise.all([assertHolds(data, [4, 9]), assertHolds(copied, [4, 4]), assertHolds(far, [4, 4])]);
      }
    }
    other.dispose();
  });

  test('a launch of a kernel that is not built checks its range and arguments at once', async () => {
    const [data, cold] = [device.alloc(i32, 1), newAdd()];
    assert.throws(() => queue.launch(cold, -1, [data, 1, 0]), failure('INVALID_ARGUMENT'));
    assert.throws(() => queue.launch(cold, 1, [data, 0.5, 0]), failure('INVALID_ARGUMENT'));
    assert.throws(() => queue.launch(cold, 1, [device.alloc(u32, 1), 1, 0]), failure('INVALID_ARGUMENT'));
    await queue.finish();
    await assertHolds(data, [0]);
  });

  test('finishSync builds on the spot, and pending counts calls', () => {
    const [own, plain, cold] = [device.createQueue(), new Int32Array(1), newAdd()];
    for (let launch = 0; launch < 3; launch++) own.launch(cold, 1, [plain, 1, 0]);
    if (runsBehind(device)) assert.equal(own.pending, 3);
    own.finishSync();
    assertValues([plain[0], own.pending], [3, 0]);
  });

  test('a kernel that stores through an address is ordered against the array whose address it is', async () => {
    const [{ store_through }, store] = [await basicKernels(device), await storeSlowly()];
    const data = device.alloc(i32, 2);
    const addresses = device.alloc(u64, [data.address]);
    store(queue, data, 1);
    const before = data.read();
    device.createQueue().launch(store_through, 1, [addresses, 8]);
    await assertHolds(data, [8, 1]);
    assertValues(await before, [1, 1]);
  });

  test("a kernel is ordered against the uses of its program's variables", async () => {
    const program = await device.loadProgram(fixture('globals'));
    const [table, first] = [program.global('table', i32), device.alloc(i32, 1)];
    const writing = table.write([1, 2, 3]);
    device.createQueue().launch(program.kernel('rotate_table'), 1, [first]);
    await Promise.all([writing, assertHolds(table, [2, 3, 1])]);
  });

  test('as gives the same memory with another type, if it fits', async () => {
    const words = device.alloc(i32, [0x04030201, 0]);
    queue.fill(words.as(u8).subarray(4), 1);
    await Promise.all([
      assertHolds(words.as(u8).subarray(0, 4), [1, 2, 3, 4]),
      assertHolds(words.subarray(1), [0x01010101]),
    ]);
    assert.throws(() => words.as(u8).subarray(0, 3).as(i32), failure('INVALID_ARGUMENT'));
    assert.throws(() => words.as(u8).subarray(1, 5).as(i32), failure('INVALID_ARGUMENT'));
  });

  test('later calls on any queue see a plain typed array that a pending command writes', async () => {
    const store = await storeSlowly();
    const other = createContext([device]);
    const plain = new Int32Array(2);
    const [launched, copied, written] = Array.from({ length: 3 }, () => device.alloc(i32, 2));
    const [second, far] = [device.createQueue(), other.alloc(i32, 2)];
    store(queue, plain, 6);
    second.launch(add, 1, [plain.subarray(1), 1, 0]);
    second.launch(assign, 2, [launched, plain]);
    second.copy(copied, plain);
    written.write(plain);
    other.createQueue().launch(assign, 2, [far, plain]);
    await Promise.all(
      [launched, copied, written, far, device.alloc(i32, plain)].map((each) => assertHolds(each, [6, 7])),
    );
    await Promise.all([queue.finish(), second.finish()]);
    assertValues(plain, [6, 7]);
    other.dispose();
  });

  test('so they see one that a pending read fills', async () => {
    const [plain, data] = [new Int32Array(2), device.alloc(i32, 2)];
    (await storeSlowly())(queue, data, 4);
    await Promise.all([data.read(plain), device.run(add, 2, [plain, 1, 0])]);
    assertValues(plain, [5, 5]);
  });

  test('a plain typed array is taken afresh once it has been written back', async () => {
    const plain = new Int32Array(1);
    await device.run(add, 1, [plain, 1, 0]);
    plain[0] = 50;
    await device.run(add, 1, [plain, 1, 0]);
    assertValues(plain, [51]);
  });

  test('one that an image only reads is taken afresh at each call, and is not written back', async () => {
    const kernels = await basicKernels(device);
    const [term, sums] = [Int32Array.of(1), [new Int32Array(1), new Int32Array(1)]];
    for (const sum of sums) {
      queue.launch(kernels.add, 1, [term, term, sum]);
      term[0] += 10;
    }
    await queue.finish();
    assertValues([term[0], sums[0][0], sums[1][0]], [21, 2, 22]);
  });

  test('a write-back into a SharedArrayBuffer changes only the elements that the kernel changed', async () => {
    const shared = new Int32Array(new SharedArrayBuffer(16)).fill(1);
    const running = device.run(add, 2, [shared, 1, 0]);
    shared[3] = 77;
    await running;
    assertValues(shared, [2, 2, 1, 77]);
  });

  test('an element of one that a later run changes back is changed back', async () => {
    const shared = new Int32Array(new SharedArrayBuffer(4)).fill(1);
    await Promise.all([5, -5].map((addend) => device.run(add, 1, [shared, addend, 0])));
    assertValues(shared, [1]);
  });

  test('after flush, commands run with no event loop, even behind a build, a read and a write', async () => {
    const [data, source, done] = [device.alloc(i32, 1), device.alloc(i32, 1), device.alloc(i32, 1, { kind: 'host' })];
    const graph = device.createGraph((recorder) => recorder.launch(add, 1, [data, 100, 0]));
    const { view } = done;
    const unawaited = [data.read(), data.write([1000]), source.read()];
    queue.launch(newAdd(), 1, [data, 1, 0]);
    queue.replay(graph);
    queue.fill(source, 2);
    queue.copy(done, data);
    queue.flush();
    for (const deadline = Date.now() + 60_000; view[0] === 0 && Date.now() < deadline; );
    assertValues(view, [1101]);
    await Promise.all(unawaited);
  });

  test('flush does not wait for a kernel', { skip: !runsBehind(device) }, async () => {
    const gate = await gateFor(device);
    const plain = new Int32Array(1);
    const cold = newAdd();
    // NVIDIA's driver loads code only while the device is idle.
    if (device.backend === 'cuda') for (const each of [cold, add]) await device.run(each, 1, [plain, 0, 0]);
    gate.close(queue);
    queue.launch(cold, 1, [plain, 1, 0]);
    queue.record();
    queue.launch(add, 1, [plain, 1, 0]);
    queue.flush();
    gate.open();
    await queue.finish();
    assertValues([gate.wasOpened(), plain[0]], [true, 2]);
  });
});
