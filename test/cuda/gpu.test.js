// What only a real NVIDIA GPU can show, beyond the behaviour suite.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { devices, f32, i32, i64, inout, input, kernel, localMemory, output, u8 } from 'offlane';
import { writeModule } from '../../dist/codegen/ptx/generate.js';
import { LaunchHeader } from '../../dist/codegen/ptx/launch.js';
import { readScalar, writeScalar } from '../../dist/ir/evaluate.js';
import { Constant } from '../../dist/ir/ir.js';
import { CASES, exchangeKernel, lowerCases } from '../ptx/operations.js';
import { HOPPER } from '../ptx/support.js';
import { findTool, needs } from '../support/tools.js';
import { inChild, SCALE_PTX } from './support.js';

const device = devices().find(({ backend }) => backend === 'cuda');

/** Loads lowered kernels as plain PTX. Gives a function that launches one over `count` work-items. */
async function loadLowered(lowered) {
  const computeCapability = Number(device.info.architecture.slice(3));
  const { text, kernels } = writeModule(lowered, { ...HOPPER, computeCapability, cudaVersion: 11040 });
  const program = await device.loadProgram(Buffer.from(text));
  return (index, count, arrays) => {
    const block = new BigUint64Array(arrays.length + LaunchHeader.bytes / 8);
    block.set([...arrays.map(({ address }) => address), BigInt(count), 1n, 1n]);
    return device.run(program.kernel(kernels[index].entry), count, [block]);
  };
}

/** A graph always waits for the tuned variant. */
function runTuned(...launch) {
  device.queue.replay(device.createGraph((recorder) => recorder.launch(...launch)));
  return device.queue.finish();
}

const INTEGERS = [
  0,
  1,
  -1,
  7,
  -8,
  31,
  33,
  64,
  127,
  2 ** 15,
  2 ** 31 - 1,
  -(2 ** 31),
  2 ** 32 + 5,
  -(2 ** 63),
  2n ** 63n - 1n,
];
const REALS = [
  0,
  -0,
  1,
  -2.5,
  0.5,
  3.5,
  1e-40,
  -1e-310,
  300.75,
  2 ** 31,
  2 ** 32,
  -(2 ** 63),
  2 ** 64,
  Infinity,
  -Infinity,
  NaN,
];

function samplesOf(type) {
  const values = type === 'bool' ? [0, 1] : type[0] === 'f' ? REALS : INTEGERS;
  return values.map((value) => new Constant(type, value).value);
}

/** Where the IR allows more than one result. */
function isOpen({ op, operands }, [a, b]) {
  if (/^[su](div|rem)$/.test(op)) return b === 0n || (op[0] === 's' && b === -1n && a < 0n);
  if (op === 'fmin' || op === 'fmax') return a === 0 && b === 0;
  return op === 'mad' || (op === 'bitcast' && operands[0][0] === 'f' && Number.isNaN(a));
}

describe('on an NVIDIA GPU', { skip: !device && 'no GPU from NVIDIA' }, () => {
  test('every operation gives what the interpreter does, on awkward values', async () => {
    const launch = await loadLowered(lowerCases());
    const inMemory = (type) => (type === 'bool' ? 'i32' : type);
    const wrong = [];
    for (const [index, each] of CASES.entries()) {
      const rows = each.operands.reduce(
        (partial, type) => partial.flatMap((row) => samplesOf(type).map((value) => [...row, value])),
        [[]],
      );
      const columns = [0, 1, 2].map((column) => {
        const view = new DataView(new ArrayBuffer(8 * rows.length));
        const type = each.operands[column];
        if (type) for (const [at, row] of rows.entries()) writeScalar(view, 8 * at, inMemory(type), row[column]);
        return device.alloc(u8, new Uint8Array(view.buffer));
      });
      const out = device.alloc(u8, 8 * rows.length);
      await launch(index, rows.length, [out, ...columns]);
      const results = new DataView((await out.read()).slice().buffer);
      const got = (at) => readScalar(results, 8 * at, inMemory(each.result));
      const bad = rows.findIndex((row, at) => !isOpen(each, row) && !Object.is(got(at), each.evaluate(...row)));
      if (bad >= 0) wrong.push(`${each.name}(${rows[bad]}) gave ${got(bad)}`);
    }
    assert.deepEqual(wrong, []);
  });

  test('a subgroup of any required size exchanges only within itself', async () => {
    const values = BigInt64Array.from({ length: 64 }, (_, index) => BigInt(index) * 0x300000001n + BigInt(index % 3));
    for (const size of [1, 4, 16, 32]) {
      const out = device.alloc(i64, 128);
      await (await loadLowered(exchangeKernel(size)))(0, 64, [out, device.alloc(i64, values)]);
      const expected = [...values].flatMap((_, index) => {
        const own = values.subarray(index - (index % size)).subarray(0, size);
        return [
          own[(index + 1) % size],
          own.reduce((votes, value, lane) => votes | ((value & 1n) << BigInt(lane)), 0n),
        ];
      });
      assert.deepEqual([...(await out.read())], expected);
    }
  });

  test('pointers keep their space, and null stays null', async () => {
    const program = await device.loadProgram(
      readFileSync(new URL('../behaviour/fixtures/spaces.spv', import.meta.url)),
    );
    const expected = [
      [1, 1001, 130, 0],
      [2, 1000, 131, 0],
      [4, 1000, 131, 0],
      [-1, 1000, 130, 3],
    ];
    for (const [which, row] of expected.entries()) {
      const out = new Int32Array(4);
      await device.run(program.kernel('spaces'), 1, [out, localMemory(4), which]);
      assert.deepEqual([...out], row);
    }
  });

  test('an atomic sum keeps subnormals', async () => {
    const sum = kernel({ args: [inout(f32), input(f32)] }, (k, total, values) => {
      k.atomic.add(total, 0, values[k.globalId.x]);
    });
    const total = new Float32Array(1);
    await device.run(sum, 1000, [total, new Float32Array(1000).fill(2 ** -149)]);
    assert.equal(total[0], 1000 * 2 ** -149);
  });

  test('a launch of more than 2^32 work-items has exact ids', async () => {
    const last = kernel({ args: [output(i64)] }, (k, out) => {
      if (k.globalId.x >= k.globalSize.x - 2) out[k.globalSize.x - 1 - k.globalId.x] = k.i64(k.globalId.x);
    });
    const out = new BigInt64Array(2);
    await device.run(last, 2 ** 32 + 11, [out]);
    assert.deepEqual([...out], [2n ** 32n + 10n, 2n ** 32n + 9n]);
  });

  test('a burst that is held back for its tuned variant keeps its order, also with a queue that follows', async () => {
    const append = kernel({ args: [inout(i32), i32] }, (k, data, digit) => {
      data[k.globalId.x] = (data[k.globalId.x] * 3 + digit) % 1000003;
    });
    const [data, follower] = [device.alloc(i32, 2 ** 20), device.createQueue()];
    await device.run(append, 1, [data.subarray(0, 1), 0]);
    let expected = 0;
    for (let digit = 0; digit < 30; digit++) {
      if (digit === 20) follower.wait(device.queue.record());
      (digit < 20 ? device.queue : follower).launch(append, data.length, [data, digit]);
      expected = (expected * 3 + digit) % 1000003;
    }
    assert.deepEqual(new Set(await data.read()), new Set([expected]));
  });

  test('tuned variants are right for odd sizes, shifted and overlapping arrays, and a failed check', async () => {
    const step = kernel({ args: [output(i32), input(i32)] }, (k, to, from) => {
      to[k.globalId.x] = from[k.globalId.x] * 3 + 1;
    });
    const size = 2 ** 20;
    const start = Int32Array.from({ length: size + 8 }, (_, index) => index);
    for (const [count, shift, inPlace] of [
      [size, 0],
      [size - 3, 0],
      [size, 1],
      [size, 0, true],
    ]) {
      const from = device.alloc(i32, start);
      const to = inPlace ? from : device.alloc(i32, start);
      await runTuned(step, count, [to.subarray(0, count), from.subarray(shift, shift + count)]);
      assert.deepEqual(
        await to.read(),
        start.map((index) => (index < count ? (index + shift) * 3 + 1 : index)),
      );
    }
    const to = device.alloc(i32, size);
    await assert.rejects(runTuned(step, size, [to, device.alloc(i32, size - 1)]), {
      code: 'OUT_OF_BOUNDS',
      message: /1048575/,
    });
    await assert.rejects(to.read(), { code: 'OUT_OF_BOUNDS' });
    assert.deepEqual([...(await to.subarray(size - 3, size).read())], [1, 1, 0]);
  });

  async function checkScale(image, [factor, n, unused]) {
    assert.equal(device.canLoad(image), true);
    const program = await device.loadProgram((await device.loadProgram(image)).nativeBinary());
    assert.deepEqual(program.kernelNames, ['scale']);
    const data = Float32Array.of(1, 2, 3, 4);
    await device.run(program.kernel('scale'), { global: [4], local: [4] }, [data, factor, n, unused]);
    assert.deepEqual([...data, ...(await program.global('launches', i32).read())], [1.5, 3, 4.5, 4, 3]);
  }

  test("PTX runs, and a mistake in it gives the driver's log", async () => {
    await checkScale(Buffer.from(SCALE_PTX), [1.5, 3, 0]);
    await assert.rejects(device.loadProgram(Buffer.from(SCALE_PTX.replace('mul.f32', 'mull.f32'))), {
      code: 'BUILD_FAILED',
      message: /line 19.*'mull'/,
    });
  });

  test('a cubin and a fatbin run', device ? needs('nvcc') : {}, async (context) => {
    const folder = mkdtempSync(join(tmpdir(), 'offlane-cuda-'));
    context.after(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'scale.ptx'), SCALE_PTX);
    const build = (kind, architecture) => {
      execFileSync(findTool('nvcc'), [`-${kind}`, `-arch=${architecture}`, 'scale.ptx', '-o', 'image'], {
        cwd: folder,
      });
      return readFileSync(join(folder, 'image'));
    };
    for (const kind of ['cubin', 'fatbin']) {
      await checkScale(build(kind, device.info.architecture), [Float32Array.of(1.5), Int32Array.of(3), 0n]);
    }
    assert.equal(device.canLoad(build('cubin', device.info.architecture < 'sm_8' ? 'sm_90' : 'sm_75')), false);
  });

  test('a wild pointer is a fault, after which the device is lost', () =>
    inChild(async ({ assert, selectDevice, scalePtx }) => {
      const device = selectDevice('cuda:0');
      const scale = (await device.loadProgram(scalePtx)).kernel('scale');
      await assert.rejects(device.run(scale, 1, [8n, 1, 1, 0]), { code: 'KERNEL_FAULT', message: /ILLEGAL_ADDRESS/ });
      await assert.rejects(device.run(scale, 1, [8n, 1, 0, 0]), { message: /cannot use the device again/ });
    }));

  test("kernels run while another library's context is current", () =>
    inChild(async ({ assert, library, selectDevice, scalePtx }) => {
      const device = selectDevice('cuda:0');
      const [theirs, current] = [new BigUint64Array(1), new BigUint64Array(1)];
      assert.equal(library.func('int cuCtxCreate_v2(void *, uint, int)')(theirs, 0, 0), 0);
      const data = Float32Array.of(2);
      await device.run((await device.loadProgram(scalePtx)).kernel('scale'), 1, [data, 4, 1, 0]);
      library.func('int cuCtxGetCurrent(void *)')(current);
      assert.deepEqual([data[0], current[0]], [8, theirs[0]]);
    }));
});
