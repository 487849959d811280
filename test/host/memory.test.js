// OFFLANE_HOST_FAR puts every array in far memory, so that wide code runs on little data.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { selectDevice, u8 } from 'offlane';
import { Heap } from '../../dist/plugins/host/heap.js';
import { engineHasFarMemory } from '../../dist/plugins/host/memory/backings.js';
import { Spans } from '../../dist/plugins/host/memory/spans.js';
import { inChild, scriptOf } from '../behaviour/support.js';
import { needs } from '../support/tools.js';

const device = selectDevice('host:0');
const [MiB, GiB] = [2 ** 20, 2 ** 30];
const onLinux = { skip: process.platform !== 'linux' && 'needs Linux' };
const KINDS = { native: needs('cc'), wasm: { skip: !engineHasFarMemory() && 'needs memory64' } };

async function passes(body, env) {
  const { status, stderr } = await inChild(device, body, env);
  assert.equal(status, 0, stderr);
}

test('a set of spans agrees with a set of bytes', () => {
  const [spans, bytes] = [new Spans(), new Uint8Array(64)];
  for (let step = 0; step < 500; step++) {
    const span = { start: (step * 37) % 56, bytes: 1 + (step % 8) };
    const part = bytes.subarray(span.start, span.start + span.bytes);
    assert.equal(spans.remove(span), part.includes(1));
    if (part.fill(step % 3 ? 1 : 0)[0]) spans.add(span);
    const runs = [...bytes.join('').matchAll(/1+/g)].map((run) => ({ start: run.index, bytes: run[0].length }));
    assert.deepEqual([spans.list, spans.bytes], [runs, bytes.filter(Boolean).length]);
  }
});

test('a small allocation does not keep a freed array from serving a larger one', () => {
  const heap = new Heap();
  const first = heap.allocate(Math.floor(2.1 * GiB));
  heap.allocate(8 * MiB);
  heap.free(first);
  assert.equal(heap.allocate(3 * GiB).start, first.start);
});

test('trimming gives freed pages back, and leaves zeros there and its neighbours alone', onLinux, () => {
  const heap = new Heap();
  const [before, freed, after] = [300, 24 * MiB + 300, 300].map((bytes) => heap.allocate(bytes));
  for (const span of [before, freed, after]) heap.bytesAt(span).fill(1);
  heap.free(freed);
  const resident = process.memoryUsage.rss();
  heap.trim();
  assert.ok(resident - process.memoryUsage.rss() > 16 * MiB);
  const again = heap.allocate(freed.bytes);
  assert.deepEqual([again.start, again.zeroed], [freed.start, true]);
  assert.equal(Buffer.from(heap.memory.buffer, again.start, again.bytes).indexOf(1), -1);
  for (const span of [before, after]) assert.ok(heap.bytesAt(span).every((byte) => byte === 1));
});

test("a view's buffer holds its own array and nothing else", () => {
  const arrays = [[1, 2, 3], [4, 5], []].map((values) => device.alloc(u8, values, { kind: 'shared' }));
  assert.deepEqual(
    arrays.map(({ view }) => [...new Uint8Array(view.buffer)]),
    [[1, 2, 3], [4, 5], []],
  );
  assert.deepEqual([...arrays[0].subarray(1).view], [2, 3]);
});

for (const [OFFLANE_HOST_CODE, options] of Object.entries(KINDS)) {
  test(`${OFFLANE_HOST_CODE}: launches, faults, copies and fills work in far memory`, options, () =>
    passes(
      async ({ offlane: { kernel, inout, input, output, i32, u8 }, support, device }) => {
        const { default: assert } = await import('node:assert/strict');
        const mix = kernel({ args: [output(i32), input(i32), input(u8), inout(i32)] }, (k, to, from, order, count) => {
          const { x } = k.globalId;
          to[x] = from[order[x]] + from[from.length - 1 - x];
          if (x % 3 === 0) count[order[x] & 1]++;
        });
        const order = Uint8Array.from({ length: 77 }, (_, at) => (at * 5) % 77);
        const [to, from, count] = [77, support.counting(77), 2].map((source) => device.alloc(i32, source));
        assert.ok(to.address >= 2n ** 32n);
        await device.run(mix, 77, [to, from, order, count]);
        await support.assertHolds(
          to,
          Array.from(order, (place, at) => place + 76 - at),
        );
        await support.assertHolds(
          count,
          [0, 1].map((bit) => order.filter((place, at) => at % 3 === 0 && place % 2 === bit).length),
        );
        device.queue.fill(to.subarray(0, 4), [1, 2]);
        device.queue.copy(to.subarray(4, 6), from.subarray(75));
        await support.assertHolds(to.subarray(0, 6), [1, 2, 1, 2, 75, 76]);
        await assert.rejects(device.run(mix, 77, [to.subarray(1), from, order, count]), /index 76/);
      },
      { OFFLANE_HOST_CODE, OFFLANE_HOST_FAR: '1' },
    ),
  );

  test(`${OFFLANE_HOST_CODE}: a wild pointer from a far or wrapped array is a fault`, options, () =>
    passes(
      async ({ offlane: { kernel, inout, i32, i64, u8 }, support, device }) => {
        const { default: assert } = await import('node:assert/strict');
        const poke = kernel({ args: [inout(u8), i64, i32], checked: false }, (k, bytes, place, step) => {
          bytes[Number(place) + k.globalId.x * step] += 1;
        });
        const data = new Uint8Array(new SharedArrayBuffer(2 ** 20 - 1));
        const wrapped = device.wrap(data);
        // The first launches then run the general variant that is wide.
        await device.prepare(poke);
        await device.run(poke, 5, [wrapped, BigInt(data.length - 5), 1]);
        assert.deepEqual([...data.subarray(-6)], [0, 1, 1, 1, 1, 1]);
        const fault = support.failure('KERNEL_FAULT');
        await assert.rejects(device.run(poke, 5, [device.alloc(u8, 5), 2n ** 30n, 1]), fault);
        if (!wrapped.inPlace) return;
        for (const place of [-1, data.length - 3, 2 ** 48]) {
          await assert.rejects(device.run(poke, 5, [wrapped, BigInt(place), 1]), fault);
          await wrapped.write(data);
        }
      },
      { OFFLANE_HOST_CODE, OFFLANE_HOST_FAR: '1' },
    ),
  );
}

test('native code works on the very edges of a wrapped buffer', needs('cc'), () =>
  passes(
    async ({ offlane: { kernel, input, output, i32 }, support, device }) => {
      const reverse = kernel({ args: [output(i32), input(i32)] }, ({ globalId: { x } }, to, from) => {
        to[to.length - 1 - x] = from[x] + from[from.length - 1 - x] * 100;
      });
      for (const length of [1, 17, 63]) {
        const [to, from] = [0, 1].map(() => new Int32Array(new SharedArrayBuffer(4 * length)));
        from.set(support.counting(length));
        await device.run(reverse, length, [device.wrap(to), device.wrap(from)]);
        support.assertSame(
          to,
          from.map((at) => length - 1 - at + at * 100),
        );
      }
    },
    { OFFLANE_HOST_CODE: 'native' },
  ),
);

test('under a limit on address space, native code works and WebAssembly gives an error', {
  ...onLinux,
  ...needs('cc'),
}, () => {
  const script = scriptOf(device, async ({ offlane: { i32 }, device }) => {
    try {
      const array = device.alloc(i32, 2 ** 24);
      device.queue.fill(array, 7);
      console.log(...(await array.subarray(2 ** 24 - 1).read()));
    } catch (error) {
      console.log(error.code, /ulimit -v/.test(error.message));
    }
  });
  const outputs = ['native', 'wasm'].map((OFFLANE_HOST_CODE) => {
    const command = [
      '-c',
      'ulimit -c 0; ulimit -v 4000000; exec "$0" --input-type=module -e "$1"',
      process.execPath,
      script,
    ];
    return spawnSync('sh', command, { env: { ...process.env, OFFLANE_HOST_CODE }, encoding: 'utf8' }).stdout.trim();
  });
  assert.equal(outputs[0], '7');
  // Newer engines can do without their guard pages.
  assert.match(outputs[1], /^(7|OUT_OF_MEMORY true)$/);
});
