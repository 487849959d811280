import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, inout, kernel, output, selectDevice } from 'offlane';
import { Heap } from '../../dist/plugins/host/heap.js';
import { Pool } from '../../dist/plugins/host/pool.js';
import { Kind, Word } from '../../dist/plugins/host/protocol.js';
import { HostQueue } from '../../dist/plugins/host/queue.js';
import { runScript } from '../behaviour/support.js';
import { needs } from '../support/tools.js';

const device = selectDevice('host:0');

test('the heap joins what is freed, in any order, and says which memory is fresh', () => {
  const heap = new Heap();
  const spans = [100, 70_000, 256, 1].map((bytes) => heap.allocate(bytes));
  assert.ok(spans.every(({ zeroed }) => zeroed));
  for (const index of [2, 0, 3, 1]) heap.free(spans[index]);
  const whole = heap.allocate(2 ** 32 - 2 ** 17);
  assert.deepEqual([whole.start, whole.zeroed], [spans[0].start, false]);
  assert.throws(() => heap.allocate(1), { code: 'OUT_OF_MEMORY', message: /largest free run is 0 bytes/ });
});

test('a kernel reaches memory past 2 GiB', async () => {
  const padding = device.alloc(i32, 2 ** 29 + 2 ** 20);
  const high = device.alloc(i32, 2 ** 24);
  assert.ok(high.address > 2n ** 31n);
  const reverse = kernel({ args: [output(i32)] }, ({ globalId }, out) => {
    out[out.length - 1 - globalId.x] = globalId.x;
  });
  await device.run(reverse, 100, [high]);
  assert.deepEqual([...(await high.subarray(high.length - 3).read())], [2, 1, 0]);
  for (const array of [padding, high]) array.dispose();
});

test('commands from many queues stay in order across pages of the stream', async () => {
  const step = kernel({ args: [inout(i32), i32] }, (_, state, term) => {
    state[0] = Math.imul(state[0], 31) + term;
  });
  const queues = Array.from({ length: 12 }, () => ({ queue: device.createQueue(), state: device.alloc(i32, 1) }));
  let expected = 0;
  for (let term = 0; term < 2000; term++) {
    for (const { queue, state } of queues) queue.launch(step, 1, [state, term]);
    expected = (Math.imul(expected, 31) + term) | 0;
  }
  for (const { state } of queues) assert.equal((await state.read())[0], expected);
});

test('a thread that dies loses the pool, and wakes those who wait', async () => {
  const pool = new Pool(new Heap(), 2);
  const queue = new HostQueue(pool, false);
  const channel = pool.firstChannel;
  channel.begin(Kind.launch, Word.launch, 0, 1, 1, Infinity);
  channel.stream.page.words[channel.stream.at + Word.code] = 12345;
  const keepAlive = setInterval(() => {}, 1000);
  await pool.whenDone(channel, channel.submit());
  clearInterval(keepAlive);
  assert.throws(() => queue.isIdle(), { code: 'DEVICE_LOST', message: /createContext/ });
  const buffer = pool.heap.allocateBuffer(8);
  assert.throws(() => queue.copy({ buffer, offset: 0 }, { buffer, offset: 4 }, 4), { code: 'DEVICE_LOST' });
});

test('a damaged native binary is refused', async () => {
  const nothing = kernel({ args: [] }, () => {});
  const binary = (await device.loadProgram(nothing.toSpirv())).nativeBinary();
  await assert.rejects(device.loadProgram(binary.subarray(0, -9)), { code: 'INVALID_IMAGE', message: /damaged/ });
});

async function infoWith(env) {
  const script = `
    const { selectDevice } = await import('offlane');
    try {
      const { code, computeUnits } = selectDevice('host:0').info;
      console.log(code, computeUnits);
    } catch (error) {
      console.log(error.code, error.message);
    }`;
  return (await runScript(script, { OFFLANE_HOST_CODE: '', OFFLANE_CC: '', OFFLANE_HOST_THREADS: '3', ...env })).stdout;
}

test('without a compiler the host uses WebAssembly, unless native code is demanded', async () => {
  assert.equal(await infoWith({ PATH: '' }), 'wasm 3\n');
  assert.match(await infoWith({ PATH: '', OFFLANE_HOST_CODE: 'native' }), /^UNSUPPORTED .*no working gcc or clang/);
  assert.match(await infoWith({ OFFLANE_CC: process.execPath }), /^UNSUPPORTED .*no working/);
});

test('with a compiler the host uses native code, unless told otherwise', needs('gcc'), async () => {
  assert.equal(await infoWith({ OFFLANE_CC: 'gcc' }), 'native 3\n');
  assert.equal(await infoWith({ OFFLANE_HOST_CODE: 'wasm' }), 'wasm 3\n');
});

test('a setting that makes no sense is named', async () => {
  assert.match(await infoWith({ OFFLANE_HOST_CODE: 'fast' }), /^INVALID_ARGUMENT OFFLANE_HOST_CODE is "fast"/);
  assert.match(await infoWith({ OFFLANE_HOST_THREADS: '0' }), /^INVALID_ARGUMENT OFFLANE_HOST_THREADS is "0"/);
});
