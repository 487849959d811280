import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { createContext, i32, u8, u64 } from 'offlane';
import { Handle } from '../../dist/runtime/lifetime.js';
import { assertHolds, basicKernels, eachDevice, failure, fixture, inChild, SLOW_ROUNDS } from './support.js';

const MiB = 2 ** 20;

async function collect() {
  await turn();
  Handle.closeDropped();
}

const SPOILERS = {
  detached: ({ buffer }) => structuredClone(buffer, { transfer: [buffer] }),
  shrunk: ({ buffer }) => buffer.resize(1),
};

function resizable(bytes) {
  return new Uint8Array(new ArrayBuffer(bytes, { maxByteLength: bytes }));
}

eachDevice('lifetimes', (device) => {
  test('an array, a program and a queue can be disposed of with work in flight', async () => {
    const [program, queue] = [await device.loadProgram(fixture('basic')), device.createQueue()];
    const [data, result] = [device.alloc(i32, 2), device.alloc(i32, 2)];
    queue.launch(program.kernel('slowly_store'), 2, [data, 3, SLOW_ROUNDS]);
    queue.launch(program.kernel('add'), 2, [data, data, result]);
    for (const resource of [data, program, queue, data, program, queue]) resource[Symbol.dispose]();
    const next = device.alloc(i32, 2);
    await assertHolds(result, [6, 6]);
    await assertHolds(next, [0, 0]);
  });

  test('memory that a pending kernel reaches through a pointer is not reused', async () => {
    const { slowly_store, store_through } = await basicKernels(device);
    const target = device.alloc(i32, 2);
    device.queue.launch(slowly_store, 1, [device.alloc(i32, 1), 1, SLOW_ROUNDS]);
    device.queue.launch(store_through, 2, [device.alloc(u64, [target.address]), 9]);
    target.dispose();
    const next = device.alloc(i32, 2);
    await device.queue.finish();
    await assertHolds(next, [0, 0]);
  });

  test('a view that outlives its array and its context keeps memory of its own', async () => {
    for (const kind of ['shared', 'host']) {
      const context = createContext([device]);
      const array = context.alloc(i32, [1, 2, 3], { kind });
      const part = array.view.subarray(1);
      array.dispose();
      const next = context.alloc(i32, 3, { kind });
      part[0] = 7;
      await assertHolds(next, [0, 0, 0]);
      context.dispose();
      device.alloc(i32, 1 << 16, { kind }).view.fill(-1);
      assert.deepEqual([...part], [7, 3]);
    }
  });

  test('a view of an array that was dropped keeps memory of its own, and so does a copy of the view', async () => {
    for (const kind of ['shared', 'host']) {
      const context = createContext([device]);
      const part = context.alloc(i32, [1, 2, 3], { kind }).view.subarray(1);
      const copy = ((view) => {
        try {
          return structuredClone(view, { transfer: [view.buffer] });
        } catch {
          return view;
        }
      })(context.alloc(i32, MiB, { kind }).view.fill(4));
      await collect();
      context.alloc(i32, [5, 5, 5], { kind });
      context.dispose();
      assert.deepEqual([...part, copy[0], copy.at(-1)], [2, 3, 4, 4]);
    }
  });

  for (const ending of ['disposed of', 'dropped']) {
    test(`work in flight finishes though its graph, its context and all in that are ${ending}`, async () => {
      const result = device.alloc(i32, 2);
      await (async () => {
        const context = createContext([device]);
        const slowly = (await context.loadProgram(fixture('basic'))).kernel('slowly_store');
        const [queue, data] = [context.createQueue(), context.alloc(i32, 2)];
        const graph = context.createGraph((recorder) => recorder.launch(slowly, 2, [data, 3, 4 * SLOW_ROUNDS]));
        queue.replay(graph);
        queue.copy(result, data);
        if (ending !== 'dropped') for (const resource of [graph, context]) resource.dispose();
      })();
      await collect();
      await assertHolds(result, [3, 3]);
    });
  }

  for (const [state, spoil] of Object.entries(SPOILERS)) {
    test(`a typed array that is ${state} during a copy gives an error or the right data`, async () => {
      const { queue } = device;
      const refusal = failure('INVALID_ARGUMENT', /detached/);
      const spoilAfter = (bytes, use) => {
        const data = resizable(bytes).fill(7);
        const result = use(data);
        spoil(data);
        return result;
      };
      const [small, large] = [device.alloc(u8, 4), device.alloc(u8, 9 * MiB)];
      await assertHolds(
        spoilAfter(4, (data) => device.alloc(u8, data)),
        [7, 7, 7, 7],
      );
      for (const upload of [(data) => small.write(data), (data) => queue.copy(small, data)]) {
        queue.fill(small, 1);
        await spoilAfter(4, upload);
        await assertHolds(small, [7, 7, 7, 7]);
      }
      await assert.rejects(
        spoilAfter(large.length, (data) => large.write(data)),
        refusal,
      );
      await assert.rejects(
        spoilAfter(large.length, (data) => large.read(data)),
        refusal,
      );
      spoilAfter(4, (data) => queue.copy(data, small));
      await assert.rejects(queue.finish(), refusal);
      large.dispose();
    });
  }

  test('before OUT_OF_MEMORY, pools are trimmed and dropped arrays are reclaimed, with no --expose-gc', async () => {
    const { status, stderr } = await inChild(device, async ({ offlane: { u8 }, support, device }) => {
      const { default: assert } = await import('node:assert/strict');
      const { Ledger } = await import('./test/support/ledger.js');
      const MiB = 2 ** 20;
      assert.equal(globalThis.gc, undefined);
      new Ledger(device).capacityBytes = 8 * MiB;
      device.alloc(u8, 6 * MiB, { kind: 'host' }).dispose();
      for (const kind of ['device', 'shared', 'device', 'host']) {
        (() => {
          const array = device.alloc(u8, 5 * MiB, { kind });
          if (kind !== 'device') array.view.fill(1);
          device.queue.replay(device.createGraph((recorder) => recorder.fill(array, 2)));
        })();
        await new Promise(setImmediate);
      }
      const kept = device.alloc(u8, 5 * MiB);
      assert.throws(() => device.alloc(u8, 5 * MiB), support.failure('OUT_OF_MEMORY'));
      await support.assertHolds(kept.subarray(0, 2), [0, 0]);
    });
    assert.equal(status, 0, stderr);
  });
});
