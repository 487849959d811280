import assert from 'node:assert/strict';
import { chase, driverTest, store } from './fixtures.js';

driverTest(
  'only an in-order list or a barrier keeps order',
  {},
  ({ assert, client, driver, ze, pack, u32At, forever }) => {
    const word = client.alloc('Host', 4);
    const lastWriters = (list, between) => {
      const seen = new Set();
      for (let round = 0; round < 20; round++) {
        driver.hold();
        ze.zeCommandListAppendMemoryFill(list, word, pack(1), 4, 4, 0, 0, 0);
        between?.(list);
        ze.zeCommandListAppendMemoryFill(list, word, pack(2), 4, 4, 0, 0, 0);
        driver.release();
        ze.zeCommandListHostSynchronize(list, forever);
        seen.add(u32At(word));
      }
      return [...seen].sort();
    };
    const loose = client.immediateList({ inOrder: false });
    assert.deepEqual(lastWriters(loose), [1, 2]);
    assert.deepEqual(
      lastWriters(loose, (list) => ze.zeCommandListAppendBarrier(list, 0, 0, 0)),
      [2],
    );
    assert.deepEqual(lastWriters(client.immediateList()), [2]);
  },
);

driverTest(
  'a copy waits for its event, and reads its source only then',
  {},
  ({ assert, client, ze, attempt, pack, view, u32At, forever }) => {
    const [from, to, gate, done] = [pack(1), pack(), client.event(), client.event()];
    ze.zeCommandListAppendMemoryCopy(client.immediateList(), to, from, 4, done, 1, pack(gate));
    assert.equal(attempt.zeEventHostSynchronize(done, 5e6), 1);
    view(from, Uint32Array, 1)[0] = 2;
    ze.zeEventHostSignal(gate);
    ze.zeEventHostSynchronize(done, forever);
    assert.equal(u32At(to), 2);
  },
);

driverTest('a counter-based event stands for its latest use', {}, ({ assert, client, ze, attempt, pack, forever }) => {
  const [event, gate, list] = [client.event({ counterBased: true }), client.event(), client.immediateList()];
  ze.zeCommandListAppendBarrier(list, event, 0, 0);
  ze.zeEventHostSynchronize(event, forever);
  ze.zeCommandListAppendBarrier(list, event, 1, pack(gate));
  assert.equal(attempt.zeEventQueryStatus(event), 1);
  ze.zeEventHostSignal(gate);
  ze.zeEventHostSynchronize(event, forever);
});

driverTest(
  'a regular list runs on a queue with a fence, and on an immediate list',
  {},
  ({ assert, client, driver, ze, attempt, pack, view, forever }) => {
    const [memory, list, queue, done] = [client.alloc('Shared', 12), client.list(), client.queue(), client.event()];
    const words = view(memory, Uint32Array, 3);
    const fence = client.make('zeFenceCreate', 'zeFenceDestroy', queue, pack(0x12));
    ze.zeCommandListAppendMemoryFill(list, memory, pack(5), 4, 12, 0, 0, 0);
    ze.zeCommandListAppendMemoryPrefetch(list, memory, 12);
    ze.zeCommandListAppendMemAdvise(list, client.device, memory, 12, 0);
    ze.zeCommandListClose(list);
    driver.hold();
    ze.zeCommandQueueExecuteCommandLists(queue, 1, pack(list), fence);
    assert.equal(attempt.zeFenceQueryStatus(fence), 1);
    driver.release();
    ze.zeFenceHostSynchronize(fence, forever);
    assert.deepEqual([...words], [5, 5, 5]);

    words.fill(0);
    ze.zeCommandListImmediateAppendCommandListsExp(client.immediateList(), 1, pack(list), done, 0, 0);
    ze.zeEventHostSynchronize(done, forever);
    assert.deepEqual([...words], [5, 5, 5]);
  },
);

driverTest(
  'timestamps keep only their valid bits',
  {
    settings: {
      cards: [
        { timerResolution: 1000, timerStart: 2 ** 40 + 2 ** 30 + 2 ** 20, timestampBits: 32, kernelTimestampBits: 24 },
      ],
    },
  },
  ({ assert, client, ze, pack, u64At, forever }) => {
    const [stamp, event, times] = [client.alloc('Host', 8), client.event({ flags: 5 }), pack()];
    ze.zeCommandListAppendWriteGlobalTimestamp(client.immediateList(), stamp, event, 0, 0);
    ze.zeEventHostSynchronize(event, forever);
    ze.zeEventQueryKernelTimestamp(event, times);
    assert.deepEqual([u64At(stamp) >> 20n, u64At(times) >> 20n], [1025n, 1n]);
  },
);

driverTest(
  'new memory holds garbage, and a kernel finds poison in freed memory',
  { sources: ['kernel void peek(global ulong *link) { *link = *(global uint *)*link; }'] },
  ({ assert, client, ze, view, images }) => {
    const [link, target] = [client.alloc('Host', 8), client.alloc('Device', 4)];
    assert.deepEqual(client.read(target, 1), [0xcdcdcdcd | 0]);
    const cell = view(link, BigUint64Array, 1).fill(target);
    client.destroy(target);
    const kernel = client.kernel(client.module(images[0]), 'peek', [link]);
    ze.zeKernelSetIndirectAccess(kernel, 2);
    client.run(kernel);
    assert.equal(cell[0], 0xddddddddn);
  },
);

driverTest(
  'the CPU cannot read device memory',
  { allow: ['failure'], check: ({ signal }) => assert.equal(signal, 'SIGSEGV') },
  ({ client, u32At }) => u32At(client.alloc('Device', 4)),
);

driverTest(
  'a kernel that follows a pointer needs indirect access, or the device is lost',
  { sources: [chase], check: ({ stderr }) => assert.match(stderr, /fault: a kernel/) },
  ({ assert, client, Client, ze, attempt, view, images }) => {
    const follow = (on, flags) => {
      const [link, target] = [on.alloc('Host', 8), on.alloc('Device', 4)];
      view(link, BigUint64Array, 1).fill(target);
      const kernel = on.kernel(on.module(images[0]), 'chase', [link]);
      ze.zeKernelSetIndirectAccess(kernel, flags);
      on.run(kernel);
      return on.read(target, 1);
    };
    assert.deepEqual(follow(client, 2), [7]);
    assert.throws(() => follow(client, 5), /0x70000001/);
    assert.equal(attempt.zeContextGetStatus(client.context), 0x70000001);
    const fresh = new Client();
    assert.deepEqual(follow(fresh, 2), [7]);
    fresh.close();
  },
);

const spin = 'kernel void spin(volatile global int *flag) { for (;;) *flag = 1; }';

driverTest(
  'losing the device ends an endless kernel',
  { sources: [spin] },
  async ({ assert, client, driver, ze, attempt, pack, u32At, forever, images }) => {
    const [flag, list] = [client.alloc('Host', 4), client.immediateList()];
    ze.zeCommandListAppendLaunchKernel(
      list,
      client.kernel(client.module(images[0]), 'spin', [flag]),
      pack(1, 1, 1),
      0,
      0,
      0,
    );
    while (u32At(flag) !== 1) assert.equal(attempt.zeCommandListHostSynchronize(list, 1e6), 1);
    driver.loseDevice();
    assert.equal(attempt.zeCommandListHostSynchronize(list, forever), 0x70000001);
  },
);

driverTest(
  'a process can exit while a kernel runs',
  { sources: [spin], allow: ['leaks', 'failure'], check: ({ status }) => assert.equal(status, 3) },
  ({ client, ze, attempt, pack, u32At, images }) => {
    const [flag, list] = [client.alloc('Host', 4), client.immediateList()];
    ze.zeCommandListAppendLaunchKernel(
      list,
      client.kernel(client.module(images[0]), 'spin', [flag]),
      pack(1, 1, 1),
      0,
      0,
      0,
    );
    while (u32At(flag) !== 1) attempt.zeCommandListHostSynchronize(list, 1e6);
    process.exit(3);
  },
);

driverTest(
  'faults strike the calls that they name, and the log and counts show it',
  { settings: { faults: [{ call: 'zeMemAlloc.*', except: 'zeMemAllocHost', nth: 2 }], cards: [{ memory: 4096 }] } },
  ({ assert, client, driver, attempt }) => {
    client.alloc('Device', 8);
    client.alloc('Host', 8);
    assert.throws(() => client.alloc('Shared', 8), /0x70000003/);
    client.alloc('Shared', 8);
    assert.throws(() => client.alloc('Device', 4090), /0x70000003/);
    assert.deepEqual(
      driver.calls(/Alloc/).map((call) => Boolean(call.injected)),
      [false, false, true, false, false],
    );
    assert.equal(driver.calls('zeMemAllocDevice').at(-1).args[2], 4090n);
    assert.deepEqual(driver.liveObjects(), { allocation: 3, context: 1 });

    driver.setFaults({ result: 0x70000001 });
    assert.throws(() => client.queue(), /0x70000001/);
    assert.equal(attempt.zeContextGetStatus(client.context), 0x70000001);
  },
);

driverTest(
  'a buffer past 4 GiB works with the relaxed descriptor and the build flag',
  { sources: [store] },
  ({ assert, client, ze, pack, images }) => {
    const memory = client.alloc('Device', 2 ** 32 + 4096, { next: pack(0x20001, 0n, 1) });
    const module = client.module(images[0], { flags: '-ze-opt-greater-than-4GB-buffer-required' });
    const kernel = client.kernel(module, 'store', [memory, Int32Array.of(3)]);
    ze.zeKernelSetGlobalOffsetExp(kernel, 2 ** 30, 0, 0);
    client.run(kernel);
    assert.deepEqual(client.read(memory + 2n ** 32n, 1), [3]);
  },
);

driverTest(
  "with peer access, a kernel writes another card's memory",
  { settings: { cards: [{}, {}], peerAccess: true }, sources: [store] },
  ({ assert, client, get, images }) => {
    assert.equal(get('zeDeviceCanAccessPeer', ...client.devices), 1n);
    const memory = client.alloc('Device', 4, { device: client.devices[1] });
    client.run(client.kernel(client.module(images[0]), 'store', [memory, Int32Array.of(3)]));
    assert.deepEqual(client.read(memory, 1), [3]);
  },
);
