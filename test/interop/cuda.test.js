// Each body runs on the mock of the driver, which counts live objects but runs no kernel, and on a real GPU.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { devices } from 'offlane';
import { inChild, mockDriver } from '../cuda/support.js';
import { needs } from '../support/tools.js';

async function handsEverythingOver({ assert, library, mock, scalePtx, selectDevice, f32, f64, u32 }) {
  const cuda = await import(process.env.NATIVE_CUDA);
  const { call, create, within, createContext, isAllocated } = cuda.nativeCuda(library);
  const isMock = 'MOCK_CUDA_LOG' in process.env;
  const device = selectDevice('cuda:0');
  assert.equal(cuda.makeDevice(cuda.getNative(device)), device);
  const ONE = 0x3f800000;
  const cases = [
    ['keep', true, 'device', (bytes) => create('cuMemAlloc_v2', bytes)],
    ['keep', false, 'shared', (bytes) => create('cuMemAllocManaged', bytes, 1)],
    ['transfer', true, 'host', (bytes) => create('cuMemHostAlloc', bytes, 3)],
    ['transfer', false, 'device', (bytes) => create('cuMemAlloc_v2', bytes)],
  ];
  for (const [ownership, isPrimary, kind, allocate] of cases) {
    const handle = isPrimary ? create('cuDevicePrimaryCtxRetain', 0) : createContext();
    const [stream, event, address, module, scaleHandle] = within(handle, () => {
      const made = [create('cuStreamCreate', 1), create('cuEventCreate', 2), allocate(16n)];
      const loaded = create('cuModuleLoadDataEx', Buffer.from(`${scalePtx}\0`), 0, null, null);
      call('cuMemsetD32Async', made[2], ONE, 4n, made[0]);
      call('cuEventRecord', made[1], made[0]);
      return [...made, loaded, create('cuModuleGetFunction', loaded, Buffer.from('scale\0'))];
    });

    const context = cuda.makeContext({ handle, devices: [device], ownership });
    const queue = cuda.makeQueue({ context, device, handle: stream, ownership });
    const after = cuda.makeEvent({ context, handle: event, ownership });
    const x = cuda.makeBuffer({ context, address, type: f32, length: 4, after, ownership });
    const program = cuda.makeProgram({ context, device, handle: module, ownership });
    const source = { program, handle: scaleHandle, ownership };
    assert.throws(() => cuda.makeKernel({ ...source, parameters: ['pointer', f32] }), /of \[8, 4, 4, 8\] bytes/);
    const scale = cuda.makeKernel({ ...source, parameters: ['pointer', f32, u32, f64] });
    const objects = [scale, program, x, after, queue, context];
    assert.deepEqual(objects.map(cuda.getNative), [scaleHandle, module, address, event, stream, handle]);
    assert.deepEqual([x.kind, program.kernelNames], [kind, ['scale']]);
    if (ownership === 'transfer') {
      assert.throws(() => cuda.makeQueue({ context, device, handle: stream, ownership }), /owns .* already/);
      assert.throws(() => cuda.makeBuffer({ context, address, type: f32, length: 4, ownership }), /owns .* already/);
    }

    const range = { global: 4, local: 4 };
    const own = context.createQueue();
    own.launch(scale, range, [x, 6, 4, 0]);
    queue.wait(own.record());
    queue.launch(program.kernel('scale'), range, [x, Float32Array.of(7), Uint32Array.of(4), 0n]);
    assert.deepEqual([...(await x.read())], Array(4).fill(isMock ? 1 : 42));
    if (isMock) {
      const factors = mock.takeCalls().map(({ bytes }) => [bytes.readBigUInt64LE(), bytes.readFloatLE(8)]);
      assert.deepEqual(factors, [
        [address, 6],
        [address, 7],
      ]);
    }

    queue.launch(scale, range, [x, 1, 4, 0]);
    for (const object of objects.slice(0, -1)) object.dispose();
    if (ownership === 'keep') {
      within(handle, () => {
        call('cuModuleUnload', module);
        call('cuMemFree_v2', address);
        call('cuEventDestroy_v2', event);
        call('cuStreamDestroy_v2', stream);
      });
      context.dispose();
      if (isPrimary) call('cuDevicePrimaryCtxRelease_v2', 0);
      else call('cuCtxDestroy_v2', handle);
    } else {
      context.dispose();
      const isLive = () => (isMock ? mock.get('mockLive') > 0 : isAllocated(address));
      for (let turns = 0; turns < 2000 && isLive(); turns++) await new Promise((resolve) => setTimeout(resolve, 5));
      assert.equal(isAllocated(address), false);
    }
    if (isMock) assert.deepEqual([mock.get('mockLive'), mock.takeCalls().length], [0, 1]);
  }
}

async function lendsEverything({ assert, library, mock, selectDevice, kernel, inout, i32 }) {
  const cuda = await import(process.env.NATIVE_CUDA);
  const { call, create, within, createContext } = cuda.nativeCuda(library);
  const isMock = 'MOCK_CUDA_LOG' in process.env;
  const device = selectDevice('cuda:0');
  const { context, queue } = device;
  const [handle, stream] = [context, queue].map(cuda.getNative);
  const increment = kernel({ args: [inout(i32)] }, (k, x) => {
    x[k.globalId.x] += 1;
  });
  const x = device.alloc(i32, new Int32Array(2 ** 20).fill(7));
  const fill = (value, on) => within(handle, () => call('cuMemsetD32Async', x.address, value, BigInt(x.length), on));
  const values = async () => [...new Set(await x.read())];
  fill(41, stream);
  queue.launch(increment, x.length, [x]);
  assert.deepEqual(await values(), [isMock ? 41 : 42]);

  // Only native work is pending.
  await queue.finish();
  fill(5, stream);
  if (isMock) {
    mock.set('mockBusy', 1);
    await assert.rejects(queue.finish({ signal: AbortSignal.timeout(20) }), { code: 'ABORTED' });
    mock.set('mockBusy', 0);
  }
  assert.deepEqual(await values(), [5]);

  const interop = cuda.createInterop(device, 'targetsync');
  assert.deepEqual([interop.property(-2), interop.property(-8)], ['cuda_driver', handle]);
  const recorded = queue.record();
  within(handle, () => call('cuStreamWaitEvent', interop.property(-9), cuda.getNative(recorded), 0));
  fill(9, interop.property(-9));
  interop.dispose();
  assert.deepEqual(await values(), [9]);

  const onDefault = cuda.makeQueue({ context, device, handle: 0n, ownership: 'keep' });
  onDefault.launch(increment, x.length, [x]);
  onDefault.dispose();
  assert.deepEqual(await values(), [isMock ? 9 : 10]);

  const graph = device.createGraph((recorder) => recorder.launch(increment, x.length, [x]));
  const executable = cuda.getNative(graph);
  within(handle, () => call('cuGraphLaunch', executable, stream));
  graph.dispose();
  assert.deepEqual(await values(), [isMock ? 9 : 11]);

  const refuses = (action, message) => assert.throws(action, { code: 'INVALID_ARGUMENT', message });
  const whole = { context, address: cuda.getNative(x), type: i32, length: x.length };
  refuses(() => cuda.makeQueue({ context, device, handle: 0n, ownership: 'transfer' }), /the driver's own/);
  refuses(() => cuda.makeQueue({ context, device, handle: stream, ownership: 'transfer' }), /owns .* already/);
  refuses(() => cuda.makeEvent({ context, handle: cuda.getNative(recorded), ownership: 'transfer' }), /already/);
  refuses(() => cuda.makeBuffer({ ...whole, ownership: 'transfer' }), /owns .* already/);
  refuses(() => cuda.makeBuffer({ ...whole, length: 2 ** 28, ownership: 'keep' }), /the allocation has/);
  refuses(() => cuda.makeBuffer({ ...whole, address: 4096n, ownership: 'keep' }), /not in memory that the driver/);
  refuses(() => cuda.makeDevice(99n), /no cuda device/);
  const other = createContext();
  const stranger = within(other, () => create('cuStreamCreate', 1));
  refuses(() => cuda.makeQueue({ context, device, handle: stranger, ownership: 'transfer' }), /is of context 0x/);
  within(other, () => call('cuStreamDestroy_v2', stranger));
  call('cuCtxDestroy_v2', other);
}

async function needsDeclarations({ assert, library, mock, scalePtx, selectDevice, f32, f64, u32 }) {
  const cuda = await import(process.env.NATIVE_CUDA);
  const { create, within } = cuda.nativeCuda(library);
  const device = selectDevice('cuda:0');
  const { context } = device;
  const [module, handle] = within(cuda.getNative(context), () => {
    const loaded = create('cuModuleLoadDataEx', Buffer.from(`${scalePtx}\0`), 0, null, null);
    return [loaded, create('cuModuleGetFunction', loaded, Buffer.from('scale\0'))];
  });
  const parameters = { scale: ['pointer', f32, u32, f64] };
  const program = cuda.makeProgram({ context, device, handle: module, parameters, ownership: 'transfer' });
  assert.throws(() => cuda.makeKernel({ program, handle, ownership: 'keep' }), { code: 'UNSUPPORTED' });
  await device.run(program.kernel('scale'), 4, [null, 2.5, 4, 0]);
  assert.equal(mock.takeCalls()[0].bytes.readFloatLE(8), 2.5);
}

const onMock = mockDriver();
const env = { NATIVE_CUDA: new URL('cuda-native.js', import.meta.url).href };
const hasGpu = devices().some(({ backend }) => backend === 'cuda');
const beds = [
  ['a mock of the CUDA driver', needs('cc'), onMock],
  ['an NVIDIA GPU', { skip: !hasGpu && 'no GPU from NVIDIA' }, inChild],
];

for (const [name, options, run] of beds) {
  describe(`interop on ${name}`, options, () => {
    test('native objects serve under both ownerships', () => run(handsEverythingOver, env));
    test('native work keeps its order with ours, and mistakes are refused', () => run(lendsEverything, env));
  });
}

test("before CUDA 12.4, a native kernel's parameters must be declared", needs('cc'), () =>
  onMock(needsDeclarations, { ...env, MOCK_CUDA_VERSION: '12020' }),
);

test('cuBLAS multiplies our arrays on our stream', { skip: !hasGpu && 'no GPU from NVIDIA' }, (t) => {
  const example = fileURLToPath(new URL('../../examples/cublas.js', import.meta.url));
  const { stdout, stderr } = spawnSync(process.execPath, [example], { encoding: 'utf8' });
  if (/Failed to load shared library/.test(stderr)) t.skip('needs libcublas.so.13');
  else assert.match(stdout, /: 0 of 262144 elements are wrong/, stderr);
});
