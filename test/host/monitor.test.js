// OFFLANE_CHECK=1: planted races and overruns are found and named, and kernels that synchronise are left alone.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { f32, f64, i32, inout, input, kernel, localMemory, output, selectDevice, struct, u8 } from 'offlane';
import * as algorithms from 'offlane/algorithms';
import { needs } from '../support/tools.js';

process.env.OFFLANE_CHECK = '1';
const device = selectDevice('host');
const RANGE = { global: 128, local: 64 };
const run = (body, y = new Int32Array(256), range = RANGE) =>
  device.run(kernel({ name: 'planted', args: [inout(i32)] }, body), range, [y]);
const race = (message) => ({ code: 'KERNEL_FAULT', message });

test('a race names the element, both work-items and both lines', async () => {
  const shift = (k, y) => {
    const next = y[k.globalId.x + 1];
    y[k.globalId.x] = next;
  };
  const { code, message } = await run(shift).catch((error) => error);
  assert.equal(code, 'KERNEL_FAULT');
  assert.deepEqual(message.replace(/at .*monitor\.test\.js/g, 'at FILE').split('\n'), [
    'planted: data race on element 1 of argument 0 (y)',
    'work-item (0, 0, 0) read it',
    '    const next = y[k.globalId.x + 1];',
    '                 ^^^^^^^^^^^^^^^^^^^',
    '  at FILE:17:18',
    'and work-item (1, 0, 0) wrote it, with no barrier between them',
    '    y[k.globalId.x] = next;',
    '    ^^^^^^^^^^^^^^^',
    '  at FILE:18:5',
  ]);
});

describe('a planted race is found', () => {
  const races = {
    'two stores': [/element 0 /, (k, y) => (y[0] = k.globalId.x)],
    'stores from two groups': [
      /\(0, 0, 0\) wrote.*\(64, 0, 0\) wrote it, from another group/s,
      (k, y) => (y[k.localId.x] = k.groupId.x),
    ],
    'a barrier between groups': [
      /from another group/,
      (k, y) => {
        y[k.globalId.x] = 1;
        k.barrier();
        y[128 + k.globalId.x] = y[127 - k.globalId.x];
      },
    ],
    'no barrier after a store to local memory': [
      /of a local array/,
      (k, y) => {
        const tile = k.local(k.i32, 64);
        tile[k.localId.x] = k.globalId.x;
        y[k.globalId.x] = tile[63 - k.localId.x];
      },
    ],
    'no barrier before the next round overwrites a tile': [
      /^(?=.*= round \+)(?=.*\+= tile)/s,
      (k, y) => {
        const tile = k.local(k.i32, 64);
        for (let round = 0; round < y.length; round += 128) {
          tile[k.localId.x] = round + k.localId.x;
          k.barrier();
          y[k.globalId.x] += tile[63 - k.localId.x];
        }
      },
    ],
    "a subgroup's barrier for the whole group": [
      /of a local array/,
      (k, y) => {
        const tile = k.local(k.i32, 64);
        tile[k.localId.x] = k.globalId.x;
        k.subgroup.barrier();
        y[k.globalId.x] = tile[63 - k.localId.x];
      },
    ],
    'a store after everyone has read': [
      /element 200 /,
      (k, y) => {
        y[k.globalId.x] = y[200];
        if (k.globalId.x === 127) y[200] = 1;
      },
    ],
    'a plain read of a counter that others update': [
      /element 255 /,
      (_, y) => {
        y[y[255]] = 7;
        y[255]++;
      },
    ],
    'a reset beside atomics': [
      /atomically updated/,
      (k, y) => {
        if (k.globalId.x === 0) y[0] = 0;
        k.atomic.add(y, 0, 1);
      },
    ],
    'the last of many to add reads the sum plainly': [
      /atomically updated.*read it/s,
      (k, y) => {
        k.atomic.add(y, 0, 1);
        if (k.globalId.x === 127) y[1] = y[0];
      },
    ],
    'a swap': [
      /data race/,
      (k, y) => {
        const [i, j] = [k.globalId.x, (k.globalId.x * 7 + 1) % 128];
        [y[i], y[j]] = [y[j], y[i]];
      },
    ],
  };
  for (const [name, [message, body]] of Object.entries(races)) {
    test(name, () => assert.rejects(run(body), race(message)));
  }

  test('in two dimensions, between arguments that overlap', async () => {
    const both = kernel({ args: [output(f64), output(u8)] }, ({ globalId: { x, y } }, wide, narrow) => {
      if (x === 1 && y === 2) wide[1] = 0.1;
      if (x === 3 && y === 5) narrow[13] = 1;
    });
    const array = device.alloc(f64, 2);
    const launch = device.run(both, { global: [8, 8], local: [4, 4] }, [array, array.as(u8)]);
    await assert.rejects(launch, race(/element 13 of argument 1.*\(1, 2, 0\).*\(3, 5, 0\)/s));
  });
});

describe('no race is found', () => {
  const clean = {
    'in updates': (k, y) => {
      y[k.globalId.x % 3] *= 3;
      y[10 + y[4]++] = k.globalId.x;
      if (k.globalId.x > y[5]) y[5] = k.globalId.x;
    },
    'in stores of one value': (_, y) => (y[0] = 1),
    'in a tree of sums': (k, y) => {
      const tile = k.local(k.i32, 64);
      tile[k.localId.x] = k.globalId.x;
      for (let half = 32; half > 0; half >>= 1) {
        k.barrier();
        if (k.localId.x < half) tile[k.localId.x] += tile[k.localId.x + half];
      }
      if (k.localId.x === 0) y[k.groupId.x] = tile[0];
    },
    "after a subgroup's barrier": (k, y) => {
      y[k.globalId.x] = k.globalId.x;
      k.subgroup.barrier();
      y[128 + k.globalId.x] = y[k.globalId.x ^ 1];
    },
  };
  for (const [name, body] of Object.entries(clean)) {
    test(name, async () => {
      const y = new Int32Array(256);
      await run(body, y);
      assert.ok(y.some(Boolean));
    });
  }

  test('between neighbouring bytes', async () => {
    const Pixel = struct({ r: u8, g: u8, b: u8 });
    const bytes = new Uint8Array(30);
    const paint = kernel({ args: [output(Pixel)] }, ({ globalId: { x } }, y) => (y[x] = { r: x, g: 1, b: 2 }));
    await device.run(paint, 10, [bytes]);
    assert.deepEqual(Pixel.get(bytes, 9), { r: 9, g: 1, b: 2 });
  });
});

test('an overrun of an unchecked kernel is stopped before it lands', async () => {
  const whole = device.alloc(f32, 8);
  const stray = kernel({ args: [input(i32), output(f32)], checked: false }, (_, at, y) => (y[at[0]] = 1));
  for (const index of [4, -1, 2 ** 30]) {
    const message = new RegExp(
      `wrote element ${index} of argument 1 \\(y\\), which has 4 elements\\n.*y\\[at\\[0\\]\\]`,
    );
    await assert.rejects(device.run(stray, 1, [Int32Array.of(index), whole.subarray(0, 4)]), {
      code: 'OUT_OF_BOUNDS',
      message,
    });
  }
});

test('an endless kernel can still be stopped', async () => {
  const endless = kernel({ args: [inout(i32)] }, (k, y) => {
    while (k.atomic.load(y, 0) === 0);
  });
  await assert.rejects(device.run(endless, 1, [new Int32Array(1)], { signal: AbortSignal.timeout(300) }), {
    code: 'ABORTED',
  });
});

describe('in C', needs('clang-22'), () => {
  const launch = async (source, args, language = 'opencl') => {
    const program = await device.compileProgram(source, { language });
    await device.run(program.kernel('k'), RANGE, args);
  };

  test('a race in local memory has its lines', async () => {
    const source = `kernel void k(global int *y, local int *tile) {
      int i = get_local_id(0);
      tile[i] = i;
      y[get_global_id(0)] = tile[63 - i];
    }`;
    const message = /of argument 1 \(tile\)(?=.*tile\[i\] = i;\n.*<stdin>:3:)(?=.*<stdin>:4:)/s;
    await assert.rejects(launch(source, [new Int32Array(128), localMemory(256)]), race(message));
  });

  const overruns = {
    'wrote bytes 512 to 515 of argument 0 \\(y\\), which has 512 bytes': 'y[i + 1] = 1;',
    'read bytes -4 to -1 of argument 0': 'y[i] = i == 0 ? y[i - 1] : 0;',
    'of the local array .*tile, which has 64 bytes':
      'local int tile[16]; tile[i] = i; barrier(CLK_LOCAL_MEM_FENCE); y[i] = tile[0];',
    'of a private array, which has 160 bytes':
      'int own[40]; for (int j = 0; j < 40; j++) own[j] = y[i] * j; y[i] = own[i];',
    'read bytes 512 to 515 of argument 0':
      'if (i == 0) { int sum = 0; for (global int *p = y; *p >= 0; p++) sum += *p; *y = sum; }',
  };
  for (const [message, body] of Object.entries(overruns)) {
    test(`an overrun: ${body}`, async () => {
      const source = `kernel void k(global int *y) { int i = get_global_id(0); ${body} }`;
      await assert.rejects(launch(source, [new Int32Array(128)]), {
        code: 'OUT_OF_BOUNDS',
        message: new RegExp(message),
      });
    });
  }

  const lastGroupSums = (fence) => `__global__ void k(int *parts, unsigned *done) {
    __shared__ bool isLast;
    parts[blockIdx.x * 64 + threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 0) { ${fence} isLast = atomicAdd(done, 1) == gridDim.x - 1; }
    __syncthreads();
    if (isLast) parts[128 + threadIdx.x] = parts[threadIdx.x] + parts[64 + threadIdx.x];
  }`;

  test('a fence and an atomic hand data from group to group', async () => {
    const parts = new Int32Array(192);
    await launch(lastGroupSums('__threadfence();'), [parts, new Uint32Array(1)], 'cuda');
    assert.equal(parts[191], 126);
    await assert.rejects(
      launch(lastGroupSums(''), [parts, new Uint32Array(1)], 'cuda'),
      race(/:3:.*another group.*:7:/s),
    );
  });
});

test('the algorithms have no race and no overrun', async () => {
  const { argsort, fft, filter, gather, groupBy, histogram, map, matmul, quantile, reduce, scan, sort, topK, unique } =
    algorithms;
  const length = 70 * 300;
  const keys = device.alloc(
    i32,
    Int32Array.from({ length }, (_, at) => Math.imul(at, 0x9e3779b1) >>> 23),
  );
  const values = await map(keys, (key) => key / 8, { type: f32 });
  const matrix = values.reshape([70, 300]);
  const total = (await keys.read()).reduce((a, b) => a + b) / 8;
  assert.equal(await reduce(values, 'sum'), total);
  assert.equal(await reduce(await reduce(matrix, 'sum', { axis: 0 }), 'sum'), total);
  assert.equal(await reduce((await groupBy(keys, values, 'sum')).values, 'sum'), total);
  assert.equal(await reduce(await gather(values, await argsort(values)), 'sum'), total);
  assert.equal((await unique(keys)).length, 512);
  await Promise.all([
    filter(values, (value) => value > 20),
    histogram(values, { bins: 16, from: 0, to: 64 }),
    matmul(matrix, matrix.transpose()),
    fft(values.reshape([35, 300, 2])),
    topK(matrix, 5),
    quantile(values, 0.3),
    reduce(matrix, 'argmax', { axis: 1 }),
    scan(matrix, 'sum', { axis: 0 }),
    scan(values),
    sort(matrix, { axis: 1 }),
    sort(keys),
  ]);
});

test('a kernel may print while it is checked', async (t) => {
  const log = t.mock.method(console, 'log', () => {});
  await run((k) => console.log(k.globalId.x));
  assert.equal(new Set(log.mock.calls.map((call) => call.arguments[0])).size, RANGE.global);
});
