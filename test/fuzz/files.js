// Mutants of containers, saved binaries and .npy files. Most are changed before they are wrapped, measured or
// checksummed, so that the outer checks let them through.
import { createHash } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { saveBinary } from '../../dist/plugins/cuda/saved-binary.js';
import { hostBinaries } from '../../dist/plugins/host/saved-binary.js';
import { joinNativeBinary } from '../../dist/plugins/level-zero/program/native-binary.js';
import { fixture } from '../behaviour/images/fixtures.js';
import { oldBinary } from '../compiler/saved/files.js';
import { elf, imageNote, offloadBinary, oneOmp, syclArray, syclProgram } from '../image/containers.js';
import { mutateBytes, mutateText } from './plain.js';
import { mutateAnyhow } from './spirv.js';
import { encode, kernels, lazily, syclModules } from './spirv-corpus.js';
import { mutateJson } from './values.js';

const tiny = lazily(() =>
  kernels()
    .map(encode)
    .reduce((a, b) => (a.length <= b.length ? a : b)),
);
const sourceOfTiny = () => ({
  images: [{ format: 'spirv', bytes: tiny(), options: '-g' }],
  specConstants: new Map([[1, Uint8Array.of(1, 0, 0, 0)]]),
  buildOptions: '-O2',
});

const sometimes = (random, text) => (random.chance(0.15) ? mutateText(text, random) : text);
const several = (random, make) => Array.from({ length: random.pick([1, 1, 2, 3]) }, (_, index) => make(index));

/** What a container holds: most often a module, and otherwise a container again. */
function payload(random, depth) {
  const bytes = random.choose([
    [5, tiny],
    [1, () => Buffer.from('.version 8.0\n.target sm_90\n')],
    [depth < 3 && 1, () => anyElf(random, depth + 1)],
    [depth < 3 && 1, () => anyOffloadBinary(random, depth + 1)],
  ]);
  return random.chance(0.1) ? mutateBytes(bytes, random) : bytes;
}

function anyOffloadBinary(random, depth) {
  const entry = () => ({
    image: payload(random, depth),
    strings: { triple: sometimes(random, 'spirv64'), [sometimes(random, 'compile-opts')]: sometimes(random, '-g -O2') },
    flags: Number(random.chance(0.1)),
  });
  if (random.chance(0.5)) return offloadBinary(2, ...several(random, entry));
  return Buffer.concat(several(random, () => offloadBinary(1, entry())));
}

function anyElf(random, depth) {
  const options = { wordBytes: random.pick([4, 8]), machine: random.pick([62, 190, 205]) };
  if (random.chance(0.3))
    return elf([[sometimes(random, '.llvm.offloading'), anyOffloadBinary(random, depth + 1)]], options);
  const notes = [[1, '1.0'], [2, '2'], imageNote(0, 1, '-g'), imageNote(1, 0)];
  const parts = several(random, () => [sometimes(random, random.pick(['0', '0_1', '1'])), payload(random, depth)]);
  return oneOmp(
    notes.map(([type, text]) => [type, sometimes(random, text)]),
    Object.fromEntries(parts),
    options,
  );
}

export const elfMutant = (random) => mutateBytes(anyElf(random, 0), random);
export const offloadBinaryMutant = (random) => mutateBytes(anyOffloadBinary(random, 0), random);

function anySyclProgram(random) {
  const number = (usual) => (random.chance(0.1) ? random.pick([0, 1, 7, 2 ** 16, 2 ** 32 - 1]) : usual);
  const array = (...values) => syclArray(values.map(number));
  const image = () => ({
    image: random.choose([
      [3, () => fixture('specialised', 'assembled')],
      [2, () => encode(syclModules()[1])],
      [1, () => payload(random, 2)],
    ]),
    target: sometimes(random, 'spir64'),
    sets: {
      'SYCL/specialization constants': { [sometimes(random, '_ZL4Pair')]: array(0, 0, 4, 1, 4, 4) },
      'SYCL/specialization constants default values': { all: array(3, 4) },
      'SYCL/kernel param opt': { specialised: syclArray([number(1)], number(2)) },
      'SYCL/device globals': { _ZN6tables7weightsE: array(16, 0) },
      [sometimes(random, 'SYCL/misc properties')]: { specConstsReplacedWithDefault: number(0) },
    },
  });
  return syclProgram(several(random, image), { shared: random.chance(0.5), version: random.pick([1, 2, 3]) });
}

/** A linked program, or an image from icpx with all that opening one rewrites. */
export const syclMutant = (random) =>
  random.choose([
    [2, () => anySyclProgram(random)],
    [4, () => mutateBytes(anySyclProgram(random), random)],
    [2, () => mutateAnyhow(syclModules()[1], random)],
    [1, () => mutateAnyhow(syclModules()[0], random)],
  ]);

function mutateJsonBytes(bytes, random) {
  const text = bytes.toString();
  return Buffer.from(
    random.chance(0.7) ? JSON.stringify(mutateJson(JSON.parse(text), random)) : mutateText(text, random),
  );
}

export function hostBinaryMutant(random) {
  if (random.chance(0.7)) {
    const saved = hostBinaries.write([{ source: sourceOfTiny(), details: {} }]);
    return mutateSaved(saved, 'offlane host 2\n', mutateJsonBytes, random);
  }
  const bytes = oldBinary('host');
  const start = bytes.indexOf('{');
  return Buffer.concat([bytes.subarray(0, start), mutateJsonBytes(bytes.subarray(start), random)]);
}

/** A saved binary ends with an index, its length, a SHA-256 of all before, and a mark. */
function mutateSaved(saved, mark, mutateIndex, random) {
  const body = Buffer.from(saved.subarray(0, saved.length - mark.length - 32));
  const start = body.length - 4 - body.readUInt32LE(body.length - 4);
  const withIndex = (index) =>
    Buffer.concat([body.subarray(0, start), index, Buffer.from(Uint32Array.of(index.length).buffer)]);
  const changed = random.chance(0.5)
    ? mutateBytes(body, random)
    : withIndex(mutateIndex(body.subarray(start, -4), random));
  const digest = createHash('sha256').update(random.chance(0.9) ? changed : body);
  return Buffer.concat([changed, digest.digest(), Buffer.from(mark)]);
}

export const ZE_INFO = `version: '1.8'
kernels:
  - name: scale
    payload_arguments:
      - arg_type: arg_bypointer
        size: 8
        arg_index: 0
        addrmode: stateless
        addrspace: global
      - arg_type: arg_byvalue
        source_offset: 4
        size: 4
        arg_index: 1
kernels_misc_info:
  - name: scale
    args_info:
      - index: 0
        address_qualifier: __global
        type_name: 'float*;8'
      - index: 1
        type_name: 'float;4'
`;

export function levelZeroBinaryMutant(random) {
  const zebin = (text) =>
    elf([
      ['.text.scale', 'code'],
      ['.ze_info', text],
    ]);
  const saved = () => joinNativeBinary([{ code: zebin(ZE_INFO), contents: { spirv: [tiny()], largeBuffers: true } }]);
  return random.choose([
    [2, () => zebin(mutateText(ZE_INFO, random, ['- ', '  ', 'local', 'image', 'sampler']))],
    [1, () => mutateBytes(zebin(ZE_INFO), random)],
    [2, () => mutateSaved(saved(), 'offlane level_zero 2\n', mutateJsonBytes, random)],
    [1, () => mutateSaved(oldBinary('level-zero'), 'OFFLANE-ZE\0\x01', mutateJsonBytes, random)],
  ]);
}

const PTX =
  '// A banner\n/* and another */\n.version 8.0\n.target sm_90\n.visible .entry f(.param .f32 a, .param .b8 b[4]) { ret; }\n';
const FAT_BINARY = Buffer.from(Uint32Array.of(0xba55ed50, 0x100001, 8, 0, 0, 0).buffer);

export function cudaBinaryMutant(random) {
  const cubin = elf([['.text.f', 'code']], { machine: 190 });
  const saved = () => saveBinary(sourceOfTiny(), { cubin, kernels: [], data: { bytes: 0, relocations: [] } });
  const mutateIndex = (index) => serialize(mutateJson(deserialize(index), random));
  return random.choose([
    [1, () => Buffer.from(mutateText(PTX, random))],
    [2, () => mutateBytes(random.pick([cubin, FAT_BINARY]), random)],
    [2, () => mutateSaved(saved(), 'offlane cuda 2\n', mutateJsonBytes, random)],
    [1, () => mutateSaved(oldBinary('cuda'), 'offlane1', mutateIndex, random)],
  ]);
}

const NPY_WORDS = ['True', 'False', '(', ')', '[', '{', ',', ':', '()', '2L', "u'", '>', '|', 'b', 'O', 'c', 'U', '16'];

export function npyMutant(random) {
  const [descr, size] = random.pick([
    ['<f4', 4],
    ['>i8', 8],
    ['|b1', 1],
    ['>f2', 2],
  ]);
  const shape = Array.from({ length: random.between(0, 3) }, () => random.between(0, 3));
  const order = random.pick(['True', 'False']);
  const fields = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${shape.map((each) => `${each},`).join(' ')}), }\n`;
  const changesHeader = random.chance(0.7);
  const header = Buffer.from(changesHeader ? mutateText(fields, random, NPY_WORDS) : fields);
  const major = random.between(1, 3);
  const length = Buffer.from(Uint32Array.of(header.length).buffer, 0, major === 1 ? 2 : 4);
  const elements = Buffer.alloc(
    shape.reduce((bytes, each) => bytes * each, size),
    'elements',
  );
  const file = Buffer.concat([Buffer.from('\x93NUMPY', 'latin1'), Buffer.of(major, 0), length, header, elements]);
  return changesHeader ? file : mutateBytes(file, random);
}
