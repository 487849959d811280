// What is fuzzed. A target makes an input from a seeded source of choices, and gives it to the product.
import assert from 'node:assert/strict';
import { kernel, OffloadError, selectDevice } from 'offlane';
import { generateC } from '../../dist/codegen/c/generate.js';
import { generatePtx } from '../../dist/codegen/ptx/generate.js';
import { generator as wasm } from '../../dist/codegen/wasm/generate.js';
import { precisionOf } from '../../dist/compiler/steps/precision.js';
import { readableName } from '../../dist/image/demangle.js';
import { openImages } from '../../dist/image/open.js';
import { verifyModule } from '../../dist/ir/verify.js';
import { llvmToSpirv } from '../../dist/llvm/to-spirv.js';
import { decodeNpy } from '../../dist/npy/format.js';
import { nativeFormatOf, readyForDriver } from '../../dist/plugins/cuda/images.js';
import { cudaBinaries, openBinary } from '../../dist/plugins/cuda/saved-binary.js';
import { hostBinaries, openSavedImages } from '../../dist/plugins/host/saved-binary.js';
import { readSettings } from '../../dist/plugins/level-zero/options.js';
import { buildFlags } from '../../dist/plugins/level-zero/program/flags.js';
import { isNativeBinary, splitNativeBinary } from '../../dist/plugins/level-zero/program/native-binary.js';
import { kernelsOf } from '../../dist/plugins/level-zero/program/plan.js';
import { mayMatch, parseSelector, selects } from '../../dist/runtime/selector.js';
import { legalise } from '../../dist/spirv/legalise/index.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { foldDerivedConstants } from '../../dist/spirv/specialise.js';
import { translate } from '../../dist/spirv/translate/index.js';
import { HOPPER, idealFacts, sourceOf } from '../ptx/support.js';
import { Random } from '../support/random-kernels/random.js';
import { CALLS } from './calls.js';
import {
  cudaBinaryMutant,
  elfMutant,
  hostBinaryMutant,
  levelZeroBinaryMutant,
  npyMutant,
  offloadBinaryMutant,
  syclMutant,
} from './files.js';
import { llvmMutant } from './llvm.js';
import { mutateBytes, mutateText } from './plain.js';
import { LONG_KERNELS, mutateSource, SHORT_KERNELS } from './source.js';
import { mutateAnyhow, mutateGently } from './spirv.js';
import { encode, files, kernels, smallKernels, wholeModules } from './spirv-corpus.js';
import { mutateValue } from './values.js';

const SELECTORS = ['level_zero:0.1,2.*;cuda:gpu;!host:*', '*:cpu', 'cuda', 'opencl:*;level_zero:*.*.*;!*:0', ' gpu '];
const SELECTOR_WORDS = ['host', 'hip', 'fpga', '!', ';', ':', ',', '.', '*'];

const SETTINGS = {
  LIBOMPTARGET_LEVEL_ZERO_MEMORY_POOL: 'device,1,4,256,host,2,shared,,8',
  LIBOMPTARGET_LEVEL_ZERO_STAGING_BUFFER_SIZE: '64',
  LIBOMPTARGET_LEVEL_ZERO_COMMAND_MODE: 'async_ordered',
  LIBOMPTARGET_LEVEL_ZERO_COMPILATION_OPTIONS: "-O2 -ffast-math -ftarget-compile-fast -igc_opts 'A=1'",
  UR_L0_USE_IMMEDIATE_COMMANDLISTS: 'true',
  ZET_ENABLE_PROGRAM_DEBUGGING: '1',
};

function spirvMutant(random) {
  return random.choose([
    [1, () => mutateBytes(random.pick(files()), random)],
    [1, () => mutateAnyhow(random.pick(wholeModules()), random)],
    [2, () => mutateAnyhow(random.pick(kernels()), random)],
    [12, () => mutateAnyhow(random.pick(smallKernels()), random)],
  ]);
}

const open = (bytes, claims = () => false) => openImages([bytes], claims);

/** Takes SPIR-V as far as each back end does before it generates code or calls its driver. */
function readSpirv(input) {
  const [{ bytes }] = open(input);
  const legal = legalise(foldDerivedConstants(bytes, new Map()), true);
  if (legal !== bytes) assert.doesNotThrow(() => reflect(legal));
  verifyModule(translate([bytes]));
}

/** Generates one variant as WebAssembly, which the engine must accept, and as PTX, and now and then as C. */
function compile(spirv, random) {
  const source = sourceOf(spirv);
  const small = random.chance(0.8);
  const variant = { small, proveChecks: small && random.chance(0.7), layout: random.pick(['rows', 'packed']) };
  for (const { code } of wasm.generate(source, variant).kernels) new WebAssembly.Module(code);
  const facts = small && random.chance(0.5) ? idealFacts() : undefined;
  const texts = [generatePtx(source, { ...HOPPER, ...variant, facts }).text];
  if (random.chance(0.25)) {
    const { kernels: written } = generateC(source, variant, random.pick(['avx512', 'avx2', 'portable']));
    texts.push(...written.map(({ code }) => code));
  }
  for (const text of texts) assert.doesNotMatch(text, /\bundefined\b|\[object /);
}

function readSycl(input) {
  const images = open(input).map(({ bytes }) => bytes);
  for (const { name, launchParameters, memoryUse } of images.flatMap((bytes) => reflect(bytes).entryPoints)) {
    assert.ok(readableName(name) && launchParameters().length <= memoryUse().written.length);
  }
  verifyModule(translate(images));
}

function readLevelZeroBinary(input) {
  for (const { bytes } of open(input, isNativeBinary).filter(({ format }) => format === 'native')) {
    for (const { parameters } of splitNativeBinary(bytes).flatMap(({ contents }) => kernelsOf(contents))) {
      assert.ok(parameters.every(({ size, alignment }) => Number.isSafeInteger(size) && size > 0 && alignment > 0));
    }
  }
}

function readCudaBinary(input) {
  const [{ bytes }] = open(input, (native) => cudaBinaries.matches(native) || nativeFormatOf(native) !== undefined);
  if (!cudaBinaries.matches(bytes)) return readyForDriver(bytes);
  return openBinary(bytes).source.images.map((image) => reflect(image.bytes));
}

function readSelector(text) {
  const selector = parseSelector(text, 'the selector');
  const tile = { backend: 'level_zero', type: 'gpu', path: [0, 1], isRoot: false };
  assert.ok(mayMatch(selector, tile.backend, tile.type) || !selects(selector, tile));
}

function readEnvironment(env) {
  const settings = readSettings({}, env, () => {});
  assert.ok(Object.values(settings.pools).flatMap(Object.values).every(Number.isSafeInteger));
  precisionOf(buildFlags({ driver: { settings } }, { buildOptions: '', containerOptions: '' }));
}

function callMutant(random) {
  const name = random.pick(Object.keys(CALLS));
  const args = CALLS[name][1]();
  const at = random.between(0, args.length - 1);
  return { name, args: args.with(at, mutateValue(args[at], random)) };
}

async function call({ name, args }) {
  const result = await CALLS[name][0](...args);
  if (!args.some((argument) => argument?.into === result)) result?.dispose?.();
}

/** Mutants are drawn until the validator accepts one. */
function validMutant(random) {
  for (;;) {
    const binary = random.pick(smallKernels());
    const bytes = random.choose([
      [2, () => mutateGently(binary, random)],
      [2, () => mutateAnyhow(binary, random)],
      [1, () => mutateBytes(encode(binary), random)],
    ]);
    if (selectDevice('host').canLoad(bytes)) return bytes;
  }
}

const define = ({ options, body }) => kernel(options, body);

/** `share` is how many of each thousand inputs go to the target, in a run of all. */
export const TARGETS = {
  spirv: { share: 130, make: spirvMutant, run: readSpirv },
  'spirv-compiled': { share: 3, make: validMutant, run: compile },
  source: {
    share: 25,
    make: (random) => mutateSource(random.pick(random.chance(0.7) ? SHORT_KERNELS : LONG_KERNELS), random),
    run: define,
  },
  'source-compiled': {
    share: 3,
    make: (random) => mutateSource(random.pick(random.chance(0.9) ? SHORT_KERNELS : LONG_KERNELS), random),
    run: (mutant, random) => compile(define(mutant).toSpirv(), random),
  },
  llvm: { share: 30, make: llvmMutant, run: (text) => readSpirv(llvmToSpirv(text)) },
  sycl: { share: 30, make: syclMutant, run: readSycl },
  elf: { share: 135, make: elfMutant, run: (bytes) => open(bytes) },
  'offload-binary': { share: 135, make: offloadBinaryMutant, run: (bytes) => open(bytes) },
  'host-binary': {
    share: 30,
    make: hostBinaryMutant,
    run: (bytes) =>
      openSavedImages({
        images: open(bytes, (native) => hostBinaries.matches(native)),
        specConstants: new Map(),
        buildOptions: '',
      }),
  },
  'level-zero-binary': { share: 50, make: levelZeroBinaryMutant, run: readLevelZeroBinary },
  'cuda-binary': { share: 40, make: cudaBinaryMutant, run: readCudaBinary },
  npy: { share: 140, make: npyMutant, run: (bytes) => decodeNpy('mutant.npy', bytes) },
  selector: {
    share: 130,
    make: (random) => mutateText(random.pick(SELECTORS), random, SELECTOR_WORDS),
    run: readSelector,
  },
  settings: {
    share: 100,
    make(random) {
      const [name, text] = random.pick(Object.entries(SETTINGS));
      return { ...SETTINGS, [name]: mutateText(text, random, ['all', 'sync', 'off', '-O0', '-ffp-contract=off']) };
    },
    run: readEnvironment,
  },
  options: { share: 19, make: callMutant, run: call },
  // This one needs a Level Zero device, so it runs only when it is named.
  driver: {
    share: 0,
    make: validMutant,
    run: async (bytes) => (await selectDevice('level_zero').loadProgram(bytes)).dispose(),
  },
};

/** An `OffloadError` that only wraps a fault of our own is no refusal. */
function isRefusal(error) {
  return error instanceof OffloadError && !error.message.includes("Offlane's compiler failed");
}

export function inputOf(name, seed) {
  return TARGETS[name].make(new Random(seed));
}

/** Gives 'accepted' or the code of the refusal. Any other error is thrown. */
export async function tryInput(name, seed) {
  const random = new Random(seed);
  const { make, run } = TARGETS[name];
  const input = make(random);
  try {
    await run(input, random);
    return 'accepted';
  } catch (error) {
    if (isRefusal(error)) return error.code;
    throw error;
  }
}
