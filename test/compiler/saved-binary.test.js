import assert from 'node:assert/strict';
import { test } from 'node:test';
import { selectDevice } from 'offlane';
import { isElf } from '../../dist/image/elf.js';
import { cudaBinaries, openBinary, saveBinary } from '../../dist/plugins/cuda/saved-binary.js';
import { hostBinaries } from '../../dist/plugins/host/saved-binary.js';
import { joinNativeBinary, splitNativeBinary } from '../../dist/plugins/level-zero/program/native-binary.js';
import { oldBinary } from './saved/files.js';

const device = selectDevice('host:0');

async function assertRuns(program) {
  const [x, out] = [Int32Array.of(1, 2), new Int32Array(2)];
  await device.run(program.kernel('bump'), 2, [x, 4]);
  await device.run(program.kernel('constants'), 1, [out]);
  assert.deepEqual([...x, out[0]], [5, 6, 123]);
  await assert.rejects(device.run(program.kernel('bump'), 3, [x, 4]), { code: 'OUT_OF_BOUNDS' });
}

test('a host binary of the first format runs, and is saved again in the shared one', async () => {
  const program = await device.loadProgram(oldBinary('host'));
  await assertRuns(program);
  const saved = program.nativeBinary();
  assert.match(Buffer.from(saved).toString('latin1'), /^offlane host 2\n/);
  assert.equal(hostBinaries.readProgram(saved).source.buildOptions, '-cl-mad-enable');
  await assertRuns(await device.loadProgram(saved));
});

test('a CUDA binary of the first format gives its source, to be built again', () => {
  const { source, build } = openBinary(oldBinary('cuda'));
  assert.deepEqual([source, build], [hostBinaries.readProgram(oldBinary('host')).source, undefined]);
});

test("a CUDA binary starts with its cubin, and keeps its build for this version's use", () => {
  const { source } = openBinary(oldBinary('cuda'));
  const build = { cubin: Uint8Array.of(1, 2, 3), kernels: [], data: { symbols: new Map([['x', { offset: 8 }]]) } };
  const saved = saveBinary(source, build);
  assert.deepEqual(saved.subarray(0, 3), build.cubin);
  assert.deepEqual(openBinary(saved), { source, build });
  const [module] = cudaBinaries.read(saved);
  const ofAnotherVersion = cudaBinaries.write([{ ...module, details: { ...module.details, stamp: 'other' } }]);
  assert.deepEqual(openBinary(ofAnotherVersion), { source });
  assert.equal(hostBinaries.matches(saved), false);
});

test("a Level Zero binary starts with the driver's own, and keeps each of its parts", () => {
  const parts = splitNativeBinary(oldBinary('level-zero'));
  const described = parts.map(({ code, contents }) => [isElf(code), contents.spirv.length, contents.largeBuffers]);
  assert.deepEqual(described, Array(2).fill([true, 1, true]));
  parts[1].contents = { spirv: [], zeInfo: 'kernels:', largeBuffers: false };
  const saved = joinNativeBinary(parts);
  assert.deepEqual(saved.subarray(0, parts[0].code.length), parts[0].code);
  assert.deepEqual(splitNativeBinary(saved), parts);
});
