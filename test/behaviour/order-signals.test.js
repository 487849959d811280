// A signal ends only its own wait or work, and pending work keeps the process alive only while it matters.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { bool, func, i32, inout, kernel } from 'offlane';
import { filter, histogram, map, matmul, reduce, scan, sort } from 'offlane/algorithms';
import { add, assertValues, badIndex, errorOf, newAdd, reportedBy, spoil } from './order-support.js';
import { assertHolds, eachDevice, failure, gateFor, inChild, runsBehind } from './support.js';

const isAborted = failure('ABORTED');

/** Calls `start({ signal })`, aborts at once, and gives the error. */
function aborted(start) {
  const controller = new AbortController();
  const promise = start({ signal: controller.signal });
  controller.abort();
  return errorOf(promise);
}

eachDevice('signals', (device) => {
  const { queue } = device;
  const behind = { skip: !runsBehind(device) };
  const newArray = () => device.alloc(i32, 1);

  test('a signal on a wait ends only that wait, and its faults stay for the next', behind, async () => {
    const [own, gate, plain] = [device.createQueue(), await gateFor(device), new Int32Array(1)];
    gate.close(own);
    spoil(own, newArray(), 61);
    for (let launch = 0; launch < 600; launch++) own.launch(add, 1, [plain, 1, 0]);
    for (const wait of [
      (options) => own.finish(options),
      (options) => own.record().finish(options),
      (options) => own.ready(options),
    ]) {
      isAborted(await aborted(wait));
    }
    const finishing = reportedBy(own.finish());
    gate.open();
    assertValues([...(await finishing), plain[0], gate.wasOpened()], [61, 600, true]);
  });

  test(
    'an aborted run rejects at once with the reason, and its plain typed array is taken afresh',
    behind,
    async () => {
      const [gate, plain, controller] = [await gateFor(device), new Int32Array(1), new AbortController()];
      await device.prepare(add);
      gate.close(queue);
      const running = device.run(add, 1, [plain, 1, 0], { signal: controller.signal });
      controller.abort('enough');
      await assert.rejects(running, { code: 'ABORTED', cause: 'enough' });
      plain[0] = 10;
      const next = device.run(add, 1, [plain, 5, 0]);
      gate.open();
      await Promise.all([next, queue.finish()]);
      assertValues([plain[0], gate.wasOpened()], [15, true]);
    },
  );

  test('a run that is aborted before it is built is dropped, and spoils what it could write, until a read hears of it', async () => {
    const [data, derived, theirs, cold] = [newArray(), newArray(), new Int32Array(1), newAdd()];
    let others;
    const error = await aborted((options) => {
      const running = device.run(cold, 1, [data, 1, 0], options);
      queue.copy(derived, data);
      others = [device.run(cold, 1, [theirs, 7, 0]), queue.finish()];
      return running;
    });
    isAborted(error);
    await Promise.all(others);
    assertValues(theirs, [7]);
    for (const array of [data, derived]) {
      assert.equal(await errorOf(array.read()), error);
      await assertHolds(array, [0]);
    }
  });

  test('a signal on a batch stops only its calls', async () => {
    const [own, mine, theirs, cold] = [device.createQueue(), newArray(), newArray(), newAdd()];
    own.launch(cold, 1, [theirs, 1, 0]);
    const error = await aborted((options) => own.batch(() => own.launch(cold, 1, [mine, 1, 0]), options));
    await Promise.all([own.finish(), assertHolds(theirs, [1])]);
    assert.equal(await errorOf(mine.read()), error);
  });

  test('every algorithm takes a signal, and an abort leaves what it only reads sound', async () => {
    const isOdd = func({ args: [i32], returns: bool }, (_, value) => (value & 1) === 1);
    const [data, sorted, scanned] = Array.from({ length: 3 }, () => device.alloc(i32, [2, 1, 4, 3]));
    const hold = newAdd();
    for (const array of [data, sorted, scanned]) queue.launch(hold, 1, [array, 0, 0]);
    const errors = await Promise.all(
      [
        (options) => sort(sorted, options),
        (options) => scan(scanned, 'sum', options),
        (options) => reduce(data, 'max', options),
        (options) => map(data, isOdd, options),
        (options) => filter(data, isOdd, options),
        (options) => histogram(data, { bins: 4, ...options }),
        (options) => matmul(data, data, { rows: 2, inner: 2, columns: 2, ...options }),
      ].map(aborted),
    );
    for (const error of errors) isAborted(error);
    await Promise.all([assertHolds(data, [2, 1, 4, 3]), queue.finish()]);
    assert.deepEqual([await errorOf(sorted.read()), await errorOf(scanned.read())], errors.slice(0, 2));
  });

  test('a write-back that has begun is completed, and the abort is ignored', async () => {
    const [plain, controller] = [new Int32Array(2 ** 24), new AbortController()];
    let isSettled = false;
    const running = device.run(add, plain.length, [plain, 1, 0], { signal: controller.signal }).finally(() => {
      isSettled = true;
    });
    while (plain[0] === 0 && !isSettled) await turn();
    controller.abort();
    await running;
    assert.equal(plain.indexOf(0), -1);
  });

  test("cancel stops a queue's work and no other, and the next finish reports that once", async () => {
    const heard = [];
    const own = device.createQueue({ onError: (error) => heard.push(error) });
    const [first, second, theirs, plain, cold] = [newArray(), newArray(), newArray(), new Int32Array(1), newAdd()];
    for (const array of [first, second, plain]) own.launch(cold, 1, [array, 1, 0]);
    queue.launch(cold, 1, [theirs, 1, 0]);
    own.cancel();
    await assertHolds(theirs, [1]);
    assert.deepEqual(await reportedBy(own.finish()), ['ABORTED']);
    await assert.rejects(first.read(), isAborted);
    own.launch(cold, 1, [first, 5, 0]);
    await Promise.all([own.finish(), assertHolds(first, [5]), assert.rejects(second.read(), isAborted)]);
    assertValues([...plain, ...heard], [0]);
  });

  test('cancel rejects pending runs, and finish reports nothing if there was nothing else', async () => {
    const running = device.run(newAdd(), 1, [new Int32Array(1), 1, 0]);
    queue.cancel();
    await Promise.all([assert.rejects(running, isAborted), queue.finish()]);
    queue.cancel();
    await queue.finish();
  });

  test('cancel keeps a fault that happened before it', async () => {
    const [own, data, after] = [device.createQueue(), newArray(), newArray()];
    spoil(own, data, 62);
    own.launch(add, 1, [after, 1, 0]);
    await after.read();
    own.cancel();
    await assert.rejects(own.finish(), badIndex(62));
  });

  if (device.backend === 'host') {
    test('on the host an abort or a cancel stops a kernel that is running, which spoils its arrays', async () => {
      const endless = kernel({ args: [inout(i32)] }, (k, state) => {
        k.atomic.store(state, 0, 1);
        while (k.atomic.load(state, 1) === 0);
      });
      for (const isCancel of [false, true]) {
        const [state, controller] = [device.alloc(i32, 2, { kind: 'host' }), new AbortController()];
        const running = device.run(endless, 1, [state], { signal: controller.signal });
        while (state.view[0] === 0) await turn();
        if (isCancel) queue.cancel();
        else controller.abort();
        const error = await errorOf(running);
        isAborted(error);
        assert.equal(await errorOf(state.read()), error);
      }
    });
  } else {
    test('on a GPU the work that the driver has runs on, and spoils nothing', behind, async () => {
      const [gate, data] = [await gateFor(device), newArray()];
      await device.run(add, 1, [data, 1, 0]);
      gate.close(queue);
      const start = (options) => {
        const running = device.run(add, 1, [data, 1, 0], options);
        queue.flush();
        return running;
      };
      isAborted(await aborted(start));
      gate.open();
      await assertHolds(data, [2]);
    });
  }
});

eachDevice('the life of the process', (device) => {
  /** Runs `body` in a child that has `own`, a queue which a gate holds up, and `open`, which lets it go on much later. */
  const behindGate = (body) =>
    inChild(
      device,
      `async (given) => {
        const [gate, own] = [await given.support.gateFor(given.device), given.device.createQueue()];
        const { add } = await import('./test/behaviour/order-support.js');
        await given.device.prepare(add);
        if (!given.support.runsBehind(given.device)) gate.open();
        for (let launch = 0; launch < 200; launch++) gate.close(own);
        await (${body})({ ...given, own, add, open: () => setTimeout(gate.open, 1500).unref() });
      }`,
    );

  const workThatMatters = {
    'write back': async ({ own, support, device, open }) => {
      const plain = Int32Array.of(4);
      own.launch((await support.basicKernels(device)).scale_and_add, 1, [plain, 10, 2]);
      process.on('exit', () => console.log(`result ${plain[0]}`));
      open();
    },
    print: ({ offlane, own, open }) => {
      own.launch(
        offlane.kernel({ args: [offlane.i32], checked: false }, (k, value) => k.print('result', value)),
        1,
        [42],
      );
      open();
    },
    fault: ({ offlane, own, add, device, open }) => {
      process.on('unhandledRejection', ({ message }) => console.log(message.replace('index', 'result')));
      own.launch(add, 1, [device.alloc(offlane.i32, 1), 1, 42]);
      open();
    },
  };

  test('work that may write back, print or fault keeps it alive, for however long', {
    concurrency: true,
  }, async (t) => {
    const check = ([name, body]) =>
      t.test(name, async () => {
        const { status, stdout, stderr } = await behindGate(body);
        assert.equal(status, 0, stderr);
        assert.match(stdout, /result 42/);
      });
    await Promise.all(Object.entries(workThatMatters).map(check));
  });

  test('aborted and cancelled work does not, and a cancel is no unhandled rejection', async () => {
    const { status, stderr } = await behindGate(async ({ own, add, device }) => {
      const controller = new AbortController();
      const batch = own.batch(() => own.launch(add, 1, [new Int32Array(1), 1, 0]), { signal: controller.signal });
      const other = device.createQueue();
      other.wait(own.record());
      other.launch(add, 1, [new Int32Array(1), 1, 0]);
      controller.abort();
      other.cancel();
      await batch.catch(() => {});
    });
    assert.equal(status, 0, stderr);
  });

  test('process.exit does not wait for work that would keep it alive', async () => {
    const { status, stderr } = await behindGate(({ own, add }) => {
      own.launch(add, 1, [new Int32Array(1), 1, 0]);
      own.flush();
      process.exit(7);
    });
    assert.equal(status, 7, stderr);
  });

  test('a queue or a context that only its own onError can reach is collected', async () => {
    const { stdout, stderr } = await inChild(device, async ({ offlane, device }) => {
      const { Handle } = await import('./dist/runtime/lifetime.js');
      const { setTimeout: sleep } = await import('node:timers/promises');
      const make = () => {
        const context = offlane.createContext([device], { onError: () => context.dispose() });
        const queue = device.createQueue({ onError: () => queue.dispose() });
        queue.fill(device.alloc(offlane.i32, 1), 1);
        return [new WeakRef(context), new WeakRef(queue)];
      };
      const references = make();
      for (let round = 0; round < 200 && references.some((each) => each.deref()); round++) {
        await sleep(10);
        Handle.closeDropped();
      }
      console.log(`alive: ${references.filter((each) => each.deref()).length}`);
    });
    assert.match(stdout, /alive: 0/, stderr);
  });

  test('so is an array that is spoiled, or that was the first to be given to an algorithm', async () => {
    const { stdout, stderr } = await inChild(device, async ({ offlane, device }) => {
      const { Handle } = await import('./dist/runtime/lifetime.js');
      const { newAdd, spoil } = await import('./test/behaviour/order-support.js');
      const { scan } = await import('offlane/algorithms');
      const { setTimeout: sleep } = await import('node:timers/promises');
      const { queue } = device;
      const uses = [
        (array) => scan(array),
        (array) => spoil(queue, array, 9) ?? array.read(new Int32Array(1)),
        (array) => (() => queue.launch(newAdd(), 1, [array, 1, 0]) ?? queue.cancel() ?? queue.finish())(),
      ];
      const references = [];
      for (const use of uses) {
        references.push(new WeakRef(device.alloc(offlane.i32, 1)));
        await use(references.at(-1).deref()).catch(() => {});
      }
      for (let round = 0; round < 100 && references.some((each) => each.deref()); round++) {
        await sleep(10);
        Handle.closeDropped();
      }
      console.log(`alive: ${references.map((each) => each.deref() !== undefined)}`);
    });
    assert.match(stdout, /alive: false,false,false/, stderr);
  });

  test('the onError of a queue that was dropped still hears of its fault', async () => {
    const { stdout, stderr } = await behindGate(async ({ offlane, own, add, device, open }) => {
      const { Handle } = await import('./dist/runtime/lifetime.js');
      (() => {
        const dropped = device.createQueue({ onError: ({ code }) => console.log(code) });
        dropped.wait(own.record());
        dropped.launch(add, 1, [device.alloc(offlane.i32, 1), 1, 9]);
      })();
      setTimeout(() => Handle.closeDropped(), 10);
      open();
    });
    assert.match(stdout, /OUT_OF_BOUNDS/, stderr);
  });
});
