// Programs that leave much undone at once, or that reach into work while it is pending.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { bool, createContext, func, i32, inout, input, kernel, output, u64 } from 'offlane';
import { filter } from 'offlane/algorithms';
import { assertHolds, basicKernels, eachDevice, failure, fixture, gateFor, inChild, runsBehind } from './support.js';

const lookUp = kernel({ args: [input(i32), i32, output(i32)] }, ({ globalId }, table, index, found) => {
  found[globalId.x] = table[index];
});
const isZero = func({ args: [i32], returns: bool }, (_, value) => value === 0);

const many = (length, make) => Array.from({ length }, (_, index) => make(index));

eachDevice('pending work', (device) => {
  const { queue } = device;
  const behind = { skip: !runsBehind(device) };
  const one = (value) => device.alloc(i32, [value]);

  /** Gives a gate that is closed on the default queue, and an array that becomes 7 once it has opened. */
  async function sevenLater() {
    await device.run(lookUp, 1, [one(0), 0, one(0)]);
    const [gate, seven] = [await gateFor(device), one(0)];
    const table = one(7);
    gate.close(queue);
    queue.launch(lookUp, 1, [table, 0, seven]);
    return { gate, seven };
  }

  test('each of very many runs that fail on one array rejects, and then the array is clear', async () => {
    const [table, found] = [one(1), one(5)];
    const outcomes = await Promise.allSettled(many(1500, () => device.run(lookUp, 1, [table, 9, found])));
    assert.deepEqual([...new Set(outcomes.map(({ reason }) => reason?.code))], ['OUT_OF_BOUNDS']);
    assert.equal((await found.read()).length, 1);
    await queue.finish();
  });

  test('a rejection lists the other faults that it reports', async () => {
    const [table, first, second] = [one(1), one(0), one(0)];
    const error = await queue
      .batch(() => {
        queue.launch(lookUp, 1, [table, 7, first]);
        queue.launch(lookUp, 1, [table, 8, second]);
      })
      .catch((caught) => caught);
    assert.deepEqual(
      [error, ...error.later].map(({ message }) => message.match(/index (\d)/)[1]),
      ['7', '8'],
    );
    await queue.finish();
  });

  test('a rejection does not clear a newer fault that has come the same way as its own', async () => {
    const [table, a, b] = [one(1), one(0), one(0)];
    queue.launch(lookUp, 1, [table, 7, a]);
    queue.copy(b, a);
    const read = a.read();
    queue.launch(lookUp, 1, [table, 8, b]);
    queue.copy(a, b);
    await assert.rejects(read, failure('OUT_OF_BOUNDS', /index 7/));
    await assert.rejects(a.read(), failure('OUT_OF_BOUNDS', /index 8/));
    await queue.finish().catch(() => {});
  });

  test('a long chain of reads and writes through typed arrays carries its value to the end', behind, async () => {
    const { gate, seven } = await sevenLater();
    const arrays = [seven, ...many(4000, () => device.alloc(i32, 1, { kind: 'host' }))];
    const calls = arrays.slice(1).flatMap((array, index) => {
      const plain = new Int32Array(1);
      return [arrays[index].read(plain), array.write(plain)];
    });
    gate.open();
    await Promise.all(calls);
    await assertHolds(arrays.at(-1), [7]);
  });

  test('a write takes each part of its data when the read into that part is over', behind, async () => {
    const [plain, target, early] = [new Int32Array(2), device.alloc(i32, 2), one(5)];
    const { gate, seven } = await sevenLater();
    const first = early.read(plain.subarray(0, 1));
    const rest = [seven.read(plain.subarray(1)), target.write(plain)];
    // On the host the gate holds up everything, but not a read of memory that is idle.
    await first;
    plain[0] = 99;
    gate.open();
    await Promise.all(rest);
    await assertHolds(target, [5, 7]);
  });

  test('a typed array that is detached before a run can take it fails that run', behind, async () => {
    const [plain, found] = [new Int32Array(1), one(0)];
    const { gate, seven } = await sevenLater();
    const calls = [seven.read(plain), device.run(lookUp, 1, [plain, 0, found])];
    structuredClone(plain.buffer, { transfer: [plain.buffer] });
    gate.open();
    await Promise.all(calls.map((call) => assert.rejects(call, failure('INVALID_ARGUMENT', /detached/))));
    await queue.finish();
  });

  const handOvers = {
    'a write of a pending result': (seven, found) => {
      const [plain, middle] = [new Int32Array(1), device.alloc(i32, 1, { kind: 'host' })];
      queue.copy(plain, seven);
      void middle.write(plain);
      queue.launch(lookUp, 1, [middle, 0, found]);
    },
    'a read into its argument': (seven, found) => {
      const plain = new Int32Array(3);
      void seven.read(plain.subarray(1, 2));
      queue.launch(lookUp, 1, [plain, 1, found]);
    },
    'a write-back into a part of its shared argument': (seven, found) => {
      const plain = new Int32Array(new SharedArrayBuffer(12));
      queue.launch(lookUp, 1, [seven, 0, plain.subarray(2)]);
      queue.launch(lookUp, 1, [plain, 2, found]);
    },
  };
  for (const [name, submit] of Object.entries(handOvers)) {
    test(`after flush, a launch runs with no event loop behind ${name}`, behind, async () => {
      const found = device.alloc(i32, 1, { kind: 'host' });
      const { view } = found;
      const { gate, seven } = await sevenLater();
      submit(seven, found);
      queue.flush();
      gate.open();
      for (const deadline = Date.now() + 60_000; view[0] === 0 && Date.now() < deadline; );
      assert.equal(view[0], 7);
      await queue.finish();
    });
  }

  test('an aborted batch rejects only once a write-back that has begun is whole', behind, async () => {
    const [plain, table, gate] = [new Int32Array(2 ** 22), one(2), await gateFor(device)];
    await device.run(lookUp, 1, [table, 0, one(0)]);
    const [array, controller] = [device.alloc(i32, plain.length), new AbortController()];
    const submit = () => {
      queue.fill(array, 2);
      queue.copy(plain, array);
      queue.record();
      // This waits for the write-back, so a driver that runs one command at a time does not put the gate first.
      queue.launch(lookUp, 1, [table, 0, plain]);
      gate.close(queue);
    };
    const batch = queue.batch(submit, { signal: controller.signal });
    while (plain[0] === 0) await turn();
    controller.abort();
    await assert.rejects(batch, failure('ABORTED'));
    assert.equal(plain.at(-1), 2);
    gate.open();
    await queue.finish();
  });

  test('a finish that covers many reads does not crowd its signal with listeners', behind, async () => {
    const { signal } = new AbortController();
    const arrays = many(20, () => device.alloc(i32, 1, { kind: 'host' }));
    const { gate, seven } = await sevenLater();
    const plain = arrays.map(() => new Int32Array(1));
    for (const array of arrays) queue.launch(lookUp, 1, [seven, 0, array]);
    for (const [index, array] of arrays.entries()) void array.read(plain[index]);
    const finished = queue.finish({ signal });
    assert.ok(getEventListeners(signal, 'abort').length <= 2);
    gate.open();
    await finished;
    assert.ok(plain.every(([value]) => value === 7));
  });

  test('runs wait for room in a full queue without blocking', behind, async () => {
    const { gate, seven } = await sevenLater();
    const { scale_and_add } = await basicKernels(device);
    const runs = many(1200, () => device.run(scale_and_add, 1, [seven, 1, 1]));
    await turn();
    gate.open();
    await Promise.all(runs);
    assert.equal(gate.wasOpened(), true);
    await assertHolds(seven, [1207]);
  });

  test("one queue's cancel does not reach an algorithm on another", async () => {
    let isOver = false;
    const array = device.alloc(i32, 2 ** 16);
    await array.subarray(0, 1).write([1]);
    const kept = filter(array, isZero, { queue: device.createQueue() }).finally(() => {
      isOver = true;
    });
    for (; !isOver; await turn()) queue.cancel();
    assert.equal((await kept).length, array.length - 1);
  });

  test('a stopped kernel that follows pointers spoils no array that was exposed after its launch', async () => {
    // It spoils every exposed array of its context, so it must not share one with other tests.
    const context = createContext([device]);
    const store_through = (await context.loadProgram(fixture('basic'))).kernel('store_through');
    const one = (value) => context.alloc(i32, [value]);
    const [own, target] = [context.createQueue(), one(0)];
    const addresses = context.alloc(u64, [target.address]);
    // The build holds back the launch behind it.
    const cold = kernel({ args: [output(i32)] }, (_, data) => {
      data[0] = 1;
    });
    own.launch(cold, 1, [one(0)]);
    own.launch(store_through, 1, [addresses, 8]);
    const later = one(42);
    assert.notEqual(later.address, 0n);
    own.cancel();
    await assert.rejects(own.finish(), failure('ABORTED'));
    await assertHolds(later, [42]);
    await assert.rejects(target.read(), failure('ABORTED'));
    context.dispose();
  });

  test('cancel keeps the result and the fault of launches that have ended', {
    skip: device.backend !== 'host',
  }, async () => {
    const endless = kernel({ args: [input(i32), inout(i32)] }, (k, table, flag) => {
      k.atomic.store(flag, 0, 1);
      while (k.atomic.load(flag, table[0]) === 1);
    });
    const [own, table, good, flag] = [device.createQueue(), one(0), one(5), device.alloc(i32, 1, { kind: 'host' })];
    const { view } = flag;
    own.launch(lookUp, 1, [table, 0, good]);
    own.launch(lookUp, 1, [table, 9, one(0)]);
    own.launch(endless, 1, [table, flag]);
    while (view[0] === 0) await turn();
    own.cancel();
    const error = await own.finish().catch((caught) => caught);
    assert.deepEqual([error.code, ...error.later.map(({ code }) => code)], ['OUT_OF_BOUNDS', 'ABORTED']);
    await assertHolds(good, [0]);
  });

  test('a checked launch that has ended does not hold the process for the endless work behind it', behind, async () => {
    const { status, stderr } = await inChild(device, async ({ offlane, support, device }) => {
      const { i32, kernel, output } = offlane;
      const store = kernel({ args: [output(i32), i32] }, (_, data, index) => {
        data[index] = 1;
      });
      const [gate, data] = [await support.gateFor(device), device.alloc(i32, 1)];
      await device.run(store, 1, [data, 0]);
      device.queue.launch(store, 1, [data, 0]);
      for (let launch = 0; launch < 200; launch++) gate.close(device.queue);
    });
    assert.equal(status, 0, stderr);
  });
});
