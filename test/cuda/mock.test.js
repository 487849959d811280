// The plugin's own logic, against a mock of the driver. gpu.test.js has what only a real one can show.
import { describe, test } from 'node:test';
import { compileOpenCl } from '../level-zero/support.js';
import { needs } from '../support/tools.js';
import { mockDriver } from './support.js';

const onMock = mockDriver();

describe('on a mock of the CUDA driver', { ...needs('cc'), concurrency: 2 }, () => {
  test('a driver that cannot be used is an absence, with its reason', async () => {
    const absence = ({ assert, cudaPlugin }) => {
      const { drivers, absence } = cudaPlugin.discover();
      assert.deepEqual(drivers, []);
      assert.match(`${absence.reason}. ${absence.remedy}`, new RegExp(process.env.EXPECTED));
    };
    await onMock(absence, { MOCK_CUDA_INIT: '100', EXPECTED: 'CUDA_ERROR_NO_DEVICE.*CUDA_VISIBLE_DEVICES' });
    await onMock(absence, { MOCK_CUDA_VERSION: '10020', EXPECTED: 'CUDA 10.2, and 11.4 is needed.*470' });
    await onMock(absence, { MOCK_CUDA_MAJOR: '5', EXPECTED: 'sm_50, which is too old.*6.0' });
  });

  test('heavy doubles bring a warning only on a card that is slow at them', async () => {
    const body = async ({ assert, selectDevice, kernel, output, i32 }) => {
      const warnings = [];
      process.emitWarning = (message) => warnings.push(message);
      const wave = kernel({ args: [output(i32)] }, (k, out) => {
        out[k.globalId.x] = 100 * Math.sin(k.globalId.x);
      });
      await selectDevice('cuda:0').prepare(wave);
      if (process.env.MOCK_CUDA_F64_RATIO) assert.match(warnings.join(), /cuda:0 is many times slower.*real: f32/);
      else assert.deepEqual(warnings, []);
    };
    await onMock(body);
    await onMock(body, { MOCK_CUDA_F64_RATIO: '64' });
  });

  test('on Windows, flush asks about the stream, since the driver holds commands back until then', async () => {
    const body = ({ assert, mock, cudaPlugin }) => {
      const [driver] = cudaPlugin.discover().drivers;
      const queue = driver.createContext(driver.devices).createQueue(driver.devices[0], {});
      queue.flush();
      assert.equal(mock.get('mockQueries'), Number(process.env.MOCK_CUDA_WINDOWS));
    };
    for (const MOCK_CUDA_WINDOWS of ['0', '1']) await onMock(body, { MOCK_CUDA_WINDOWS });
  });

  test('atomics across devices keep their reach, except on Pascal under Windows', needs('clang-22'), async () => {
    const source = `kernel void count(global atomic_int *n) {
      atomic_fetch_add_explicit(n, 1, memory_order_relaxed, memory_scope_all_svm_devices);
    }`;
    const IMAGE = compileOpenCl(source).toString('base64');
    const body = async ({ assert, selectDevice }) => {
      const program = await selectDevice('cuda').loadProgram(Buffer.from(process.env.IMAGE, 'base64'));
      const [atomic] = Buffer.from(program.nativeBinary())
        .toString('latin1')
        .match(/atom\.[a-z.]+/);
      assert.equal(atomic.includes('.sys'), process.env.MOCK_CUDA_WINDOWS === '0', atomic);
    };
    for (const MOCK_CUDA_WINDOWS of ['0', '1']) await onMock(body, { IMAGE, MOCK_CUDA_WINDOWS, MOCK_CUDA_MAJOR: '6' });
  });

  test('a runtime that forbids views of native memory is an absence', () =>
    onMock(async ({ assert, cudaPlugin }) => {
      const { loadKoffi } = await import('../../dist/core/koffi.js');
      loadKoffi().view = () => {
        throw new Error('External buffers are not allowed');
      };
      const { drivers, absence } = cudaPlugin.discover();
      assert.deepEqual(drivers, []);
      assert.match(`${absence.reason} ${absence.remedy}`, /not allowed.*Electron/);
    }));

  test("another library's context stays current, and ours is used all the same", () =>
    onMock(async ({ assert, library, mock, selectDevice, kernel, output, i32 }) => {
      const device = selectDevice('cuda:0');
      library.func('int cuCtxSetCurrent(uintptr_t)')(0x1234);
      const ids = kernel({ args: [output(i32)] }, (k, out) => {
        out[k.globalId.x] = 1;
      });
      device.queue.launch(ids, 8, [device.alloc(i32, 8)]);
      await device.queue.finish();
      assert.equal(mock.takeCalls().length, 1);
      const current = new BigUint64Array(1);
      library.func('int cuCtxGetCurrent(void *)')(current);
      assert.equal(current[0], 0x1234n);
    }));

  test('a grid past the limits is split, and each piece knows its first group', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, output, i32 }) => {
      const device = selectDevice('cuda:0');
      const groups = kernel({ args: [output(i32)] }, (k, out) => {
        out[0] = k.groupId.y + k.groupId.z;
      });
      await device.run(groups, { global: [1, 70000, 65536], local: [1, 1, 1] }, [device.alloc(i32, 1)]);
      const firstGroup = ({ bytes }, axis) => bytes.readUInt32LE(bytes.length - 72 + 8 * axis);
      assert.deepEqual(
        mock.takeCalls().map((call) => [call.grid[1], call.grid[2], firstGroup(call, 1), firstGroup(call, 2)]),
        [
          [65535, 65535, 0, 0],
          [4465, 65535, 65535, 0],
          [65535, 1, 0, 65535],
          [4465, 1, 65535, 65535],
        ],
      );
    }));

  test('a large launch builds one tuned variant for each kind of arguments', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, input, output, f32 }) => {
      const device = selectDevice('cuda:0');
      const copy = kernel({ args: [output(f32), input(f32)] }, (k, to, from) => {
        to[k.globalId.x] = from[k.globalId.x];
      });
      const n = 2 ** 20;
      const [a, b] = [0, 1].map(() => device.alloc(f32, n + 4));
      await device.prepare(copy);
      const threadsOf = (size, args) => {
        device.queue.launch(copy, size, args);
        const [{ grid, block }] = mock.takeCalls();
        return grid[0] * block[0];
      };
      assert.equal(threadsOf(1024, [a.subarray(0, 1024), b.subarray(0, 1024)]), 1024);
      assert.equal(mock.get('mockLinks'), 2);

      // The first launch does not wait for its variant.
      const loaded = mock.get('mockModules');
      assert.equal(threadsOf(n, [a, b]), n);
      while (mock.get('mockModules') === loaded) await new Promise((resolve) => setTimeout(resolve, 10));
      assert.deepEqual([threadsOf(n, [a, b]), threadsOf(n, [b, a]), mock.get('mockLinks')], [n / 4, n / 4, 3]);
      assert.equal(threadsOf(n, [a.subarray(1, n + 1), b]), n);
    }));

  test('the ninth untuned launch waits for its variant without blocking, and only for its own stream', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, input, output, f32 }) => {
      const device = selectDevice('cuda:0');
      const copy = kernel({ args: [output(f32), input(f32)] }, (k, to, from) => {
        to[k.globalId.x] = from[k.globalId.x];
      });
      const n = 2 ** 20;
      const [a, b] = [0, 1].map(() => device.alloc(f32, n));
      await device.run(copy, 1, [a.subarray(0, 1), b.subarray(0, 1)]);
      mock.takeCalls();
      const burst = (args) => {
        for (let launch = 0; launch < 10; launch++) device.queue.launch(copy, n, args);
      };
      const threads = () => mock.takeCalls().map(({ grid, block }) => grid[0] * block[0]);
      const [general, tuned] = [Array(8).fill(n), [n / 4, n / 4]];

      const neverIdle = device.createQueue();
      mock.set('mockBusyStream', mock.get('mockLastStream', 'uintptr_t'), 'uintptr_t');
      burst([a, b]);
      assert.deepEqual(threads(), general);
      await device.queue.finish();
      assert.deepEqual([threads(), mock.get('mockLinks')], [tuned, 2]);

      // A caller that cannot wait for the event loop builds it on the spot.
      burst([a, a]);
      device.queue.flush();
      assert.deepEqual(threads(), [...general, ...tuned]);
      neverIdle.dispose();
    }));

  test('no launch of a prepared kernel waits for the compiler, and one waits only to load what it has made', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, input, output, f32 }) => {
      const device = selectDevice('cuda:0');
      const copy = kernel({ args: [output(f32), input(f32)] }, (k, to, from) => {
        to[k.globalId.x] = from[k.globalId.x];
      });
      const n = 2 ** 20;
      const [a, b] = [0, 1].map(() => device.alloc(f32, n));
      await device.prepare(copy);
      const threads = () => mock.takeCalls().map(({ grid, block }) => grid[0] * block[0]);
      const neverIdle = device.createQueue();
      mock.set('mockBusyStream', mock.get('mockLastStream', 'uintptr_t'), 'uintptr_t');

      for (let launch = 0; launch < 20; launch++) device.queue.launch(copy, n, [a, b]);
      device.queue.launch(copy, { global: 256, offset: 1 }, [a, b]);
      device.queue.flush();
      assert.deepEqual([threads(), mock.get('mockLinks')], [[...Array(20).fill(n), 256], 2]);

      do await device.run(copy, n, [a, b]).then(() => new Promise((resolve) => setTimeout(resolve, 10)));
      while (threads()[0] !== n / 4);
      neverIdle.dispose();
    }));

  test('a repeated launch notices each change that its code depends on', () =>
    onMock(
      async ({ assert, mock, selectDevice, kernel, inout, output, f32, i32 }) => {
        const device = selectDevice('cuda:0');
        const shift = kernel({ args: [output(f32), inout(f32), i32] }, (k, to, from, by) => {
          to[k.globalId.x] = from[k.globalId.x + by];
        });
        const [a, b] = [0, 1].map(() => device.alloc(f32, 4096));
        const buildsFor = (size, args) => {
          const before = mock.get('mockLinks');
          for (let repeat = 0; repeat < 3; repeat++) device.queue.launch(shift, size, args);
          device.queue.flush();
          return mock.get('mockLinks') - before;
        };
        assert.equal(buildsFor(1024, [a, b, 0]), 2);
        const changes = {
          'nothing that matters': [1024, [b, a, 8]],
          'an integer that is not round': [1024, [a, b, 1]],
          'an integer that leaves the array': [1024, [a, b, 4000]],
          'a pointer that is not aligned': [1024, [a.subarray(1), b, 0]],
          'arrays side by side': [1024, [a.subarray(0, 1024), a.subarray(1024), 0]],
          'an array that now reaches the other': [1024, [a, a.subarray(1024), 0]],
          'a range that is not round': [1023, [a, b, 0]],
        };
        const built = Object.keys(changes).filter((name) => buildsFor(...changes[name]) > 0);
        assert.deepEqual(built, Object.keys(changes).toSpliced(4, 1).slice(1));
      },
      { OFFLANE_CUDA_TUNING: 'always' },
    ));

  test('a launch that differs only in its number of dimensions tells the kernel so', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, output, i32 }) => {
      const device = selectDevice('cuda:0');
      const one = kernel({ args: [output(i32)] }, (_, out) => {
        out[0] = 1;
      });
      const cell = device.alloc(i32, 1);
      for (const global of [[8], [8, 1], [8]]) await device.run(one, { global }, [cell]);
      const dimensions = mock.takeCalls().map(({ bytes }) => bytes.readUInt32LE(bytes.length - 24));
      assert.deepEqual(dimensions, [1, 2, 1]);
    }));

  test('a kernel starts early where the device can, but not in a graph', async () => {
    const launches = async ({ assert, mock, selectDevice, kernel, output, i32 }) => {
      const device = selectDevice('cuda:0');
      const ones = kernel({ args: [output(i32)] }, (k, out) => {
        out[k.globalId.x] = 1;
      });
      const args = [device.alloc(i32, 8)];
      await device.run(ones, 8, args);
      device.queue.replay(device.createGraph((recorder) => recorder.launch(ones, 8, args)));
      assert.equal(String(mock.takeCalls().map(({ call }) => call)), process.env.EXPECTED);
    };
    await onMock(launches, { EXPECTED: 'early launch,launch' });
    await onMock(launches, { MOCK_CUDA_MAJOR: '8', EXPECTED: 'launch,launch' });
  });

  test('a group too large for the registers gets a variant that fits', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, output, i32 }) => {
      mock.set('mockMaxThreads', 512);
      const device = selectDevice('cuda:0');
      const lanes = kernel({ args: [output(i32)] }, (k, out) => {
        out[k.localId.x] = 1;
      });
      await device.run(lanes, { global: [1024], local: [1024] }, [device.alloc(i32, 1024)]);
      assert.deepEqual([mock.takeCalls()[0].block, mock.get('mockLinks')], [[1024, 1, 1], 2]);
    }));

  test('a saved binary loads without a build, and a damaged one is refused', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, output, i32 }) => {
      const device = selectDevice('cuda:0');
      const one = kernel({ name: 'one', args: [output(i32)] }, (_, out) => {
        out[0] = 1;
      });
      const saved = (await device.loadProgram(one.toSpirv())).nativeBinary();
      assert.deepEqual((await device.loadProgram(saved)).kernelNames, ['one']);
      assert.equal(mock.get('mockLinks'), 1);
      saved[100] ^= 1;
      await assert.rejects(device.loadProgram(saved), { code: 'INVALID_IMAGE', message: /checksum/ });
    }));

  test('a saved binary of the first format is built again from its SPIR-V', () =>
    onMock(async ({ assert, mock, selectDevice, oldBinary }) => {
      const program = await selectDevice('cuda:0').loadProgram(oldBinary('cuda'));
      assert.deepEqual([program.kernelNames, mock.get('mockLinks')], [['bump', 'constants'], 1]);
    }));

  test('PTX is claimed, takes its declared types, and fails with the log', () =>
    onMock(async ({ assert, mock, selectDevice, scalePtx, f32 }) => {
      const device = selectDevice('cuda:0');
      const scale = (await device.loadProgram(scalePtx)).kernel('scale');
      const data = device.alloc(f32, 4);
      await device.run(scale, 4, [data, 1.5, 3, 0.25]);
      const [{ bytes }] = mock.takeCalls();
      const read = [bytes.readBigUInt64LE(0), bytes.readFloatLE(8), bytes.readInt32LE(12), bytes.readDoubleLE(16)];
      assert.deepEqual(read, [data.address, 1.5, 3, 0.25]);
      await assert.rejects(device.run(scale, { global: [4], offset: [1] }, [data, 1, 1, 1]), { code: 'UNSUPPORTED' });
      const broken = Buffer.from(String(scalePtx).replace('mul.f32', 'no_such_instruction'));
      await assert.rejects(device.loadProgram(broken), { code: 'BUILD_FAILED', log: 'image 0: unknown instruction' });
      const shortFatbin = Buffer.from('50ed55ba010010000001000000000000', 'hex');
      await assert.rejects(device.loadProgram(shortFatbin), { code: 'INVALID_IMAGE', message: /16 bytes.*272/ });
    }));

  test('a launch that runs out of memory says so only if no part of it has started', () =>
    onMock(({ assert, mock, cudaPlugin, scalePtx }) => {
      const [driver] = cudaPlugin.discover().drivers;
      const [device] = driver.devices;
      const context = driver.createContext(driver.devices);
      const queue = context.createQueue(device, {});
      const source = { images: [{ format: 'native', bytes: scalePtx }], specConstants: new Map(), buildOptions: '' };
      const kernel = context.build(device, source).kernel('scale');
      const range = { groupCount: [1, 1, 1], groupSize: [1, 1, 1], globalOffset: [0, 0, 0] };
      const launch = () => queue.launch(kernel, { ...range, args: new Uint8Array(24) });
      const OUT_OF_MEMORY = 2;
      kernel.advance = () => {
        mock.set('mockStatus', OUT_OF_MEMORY);
        return true;
      };
      assert.throws(launch, { code: 'DRIVER_ERROR', message: /CUDA_ERROR_OUT_OF_MEMORY/ });
      assert.throws(launch, { code: 'OUT_OF_MEMORY' });
      assert.equal(mock.takeCalls().length, 1);
    }));

  test('a fault is reported once, and after it the device is lost', () =>
    onMock(({ assert, mock, cudaPlugin }) => {
      const [driver] = cudaPlugin.discover().drivers;
      const context = driver.createContext(driver.devices);
      const queue = context.createQueue(driver.devices[0], {});
      mock.set('mockStatus', 700);
      assert.throws(() => queue.isIdle(), { code: 'KERNEL_FAULT', message: /CUDA_ERROR_ILLEGAL_ADDRESS/ });
      assert.throws(() => queue.record(), { code: 'DEVICE_LOST', message: /CUDA_ERROR_ILLEGAL_ADDRESS/ });
      queue.destroy();
      context.destroy();
      assert.equal(mock.get('mockLive'), 0);
    }));

  test('the kernels that fill memory are unloaded with the context', () =>
    onMock(({ assert, mock, cudaPlugin }) => {
      const [driver] = cudaPlugin.discover().drivers;
      const context = driver.createContext(driver.devices);
      const queue = context.createQueue(driver.devices[0], {});
      const buffer = context.allocate(driver.devices[0], 'device', 30);
      queue.fill({ buffer, offset: 3 }, Uint8Array.of(1, 2, 3), 27);
      assert.equal(mock.takeCalls()[0].bytes.readBigUInt64LE(), buffer.address + 3n);
      buffer.free();
      queue.destroy();
      context.destroy();
      assert.equal(mock.get('mockLive'), 0);
    }));

  test('memory is not freed while that would wait, unless it is needed', () =>
    onMock(({ assert, mock, cudaPlugin }) => {
      const [driver] = cudaPlugin.discover().drivers;
      const context = driver.createContext(driver.devices);
      const allocate = () => context.allocate(driver.devices[0], 'device', 1000);
      context.createQueue(driver.devices[0], {});
      mock.set('mockFreeBytes', 1500, 'size_t');
      mock.set('mockBusy', 1);
      allocate().free();
      assert.equal(mock.get('mockFreeBytes', 'size_t'), 500);
      allocate();
      assert.throws(allocate, { code: 'OUT_OF_MEMORY', message: /1000 bytes of device memory/ });
    }));

  test('a graph updates its node in place', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, output, i32 }) => {
      const device = selectDevice('cuda:0');
      const set = kernel({ args: [i32, output(i32)] }, (_, value, out) => {
        out[0] = value;
      });
      const cell = device.alloc(i32, 1);
      let node;
      const graph = device.createGraph((recorder) => {
        recorder.launch(set, 1, [1, cell]);
        node = recorder.launch(set, 1, [2, cell]);
      });
      device.queue.replay(graph);
      node.update({ args: [3, cell] });
      device.queue.replay(graph);
      await device.queue.finish();
      const calls = mock.takeCalls().map(({ call, bytes }) => `${call}: ${bytes.readInt32LE(0)}`);
      assert.deepEqual(calls, ['launch: 1', 'launch: 2', 'update 2: 3']);
    }));

  test('a graph with events is one native graph for each stretch between them, which is captured once', () =>
    onMock(async ({ assert, mock, selectDevice, kernel, output, i32 }) => {
      const device = selectDevice('cuda:0');
      const set = kernel({ args: [i32, output(i32)] }, (_, value, out) => {
        out[0] = value;
      });
      const [cell, other] = [device.alloc(i32, 1), device.createQueue()];
      let node;
      const graph = device.createGraph((recorder) => {
        recorder.launch(set, 1, [1, cell], { record: true });
        node = recorder.launch(set, 1, [2, cell], { after: other.record() });
      });
      device.queue.replay(graph);
      node.update({ after: other.record() });
      device.queue.replay(graph);
      await device.queue.finish();
      const calls = mock.takeCalls().map(({ call, bytes }) => `${call}: ${bytes.readInt32LE(0)}`);
      assert.deepEqual(calls, ['launch: 1', 'launch: 2']);
    }));

  test('a wrapped buffer is registered once, until its last array is gone, and is mirrored if the driver refuses', async () => {
    const body = async ({ assert, mock, selectDevice, createContext }) => {
      const device = selectDevice('cuda:0');
      const data = new Int32Array(new SharedArrayBuffer(64));
      const context = createContext(device);
      const before = mock.get('mockLive');
      const arrays = [device.wrap(data), device.wrap(data.subarray(4)), device.wrap(data, { context })];
      const inPlace = !process.env.MOCK_CUDA_NO_REGISTER;
      for (const array of arrays) assert.equal(array.inPlace, inPlace);
      assert.equal(mock.get('mockLive') - before, Number(inPlace));
      device.queue.fill(arrays[1], 7);
      await device.queue.finish();
      assert.deepEqual([...data.subarray(2, 6)], [0, 0, 7, 7]);
      const live = mock.get('mockLive');
      for (const [at, array] of arrays.entries()) {
        array.dispose();
        assert.equal(live - mock.get('mockLive'), Number(inPlace && at === 2));
      }
    };
    await onMock(body);
    await onMock(body, { MOCK_CUDA_NO_REGISTER: '1' });
  });
});
