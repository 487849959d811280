import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, selectDevice } from 'offlane';
import { readableName } from '../../dist/image/demangle.js';
import { openImages } from '../../dist/image/open.js';
import { dropAliasingHints } from '../../dist/spirv/legalise/aliasing.js';
import { legalise } from '../../dist/spirv/legalise/index.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { callersOf } from '../behaviour/images/callers.js';
import { fixture } from '../behaviour/images/fixtures.js';
import { kernels, second } from '../behaviour/sycl/fixtures.js';
import { kernelModule } from '../spirv/modules.js';
import { runTool } from '../spirv/producers.js';
import { needs } from '../support/tools.js';
import { syclArray, syclProgram } from './containers.js';

const image = fixture('specialised', 'assembled');
const open = (...files) => openImages(files, () => false);
const refuses = (bytes, message) => assert.throws(() => open(bytes), { code: 'INVALID_IMAGE', message });
const constantsOf = (images) =>
  images.flatMap(({ bytes }) => [...reflect(bytes).specConstants].filter(([, { name }]) => name));

test('a program or a library of any version gives its images, with the options that a driver knows', () => {
  const options = '-ftarget-register-alloc-mode=pvc:auto -cl-opt-disable';
  for (const kind of [{}, { shared: true }, { version: 3 }, { section: 'spir64' }]) {
    const spare = { image: second, sets: { 'SYCL/devicelib metadata': { bfloat16: 0 } } };
    const images = open(
      syclProgram([{ image: Buffer.from('code'), target: 'spir64_gen' }, { image, options }, spare], kind),
    );
    assert.deepEqual(images, [{ format: 'spirv', bytes: new Uint8Array(image), options: '-cl-opt-disable' }]);
  }
});

test('constants get one id for each name, across images and files', () => {
  const program = (symbol) =>
    syclProgram([{ image, sets: { 'SYCL/specialization constants': { [symbol]: syclArray([1, 0, 4]) } } }]);
  const named = constantsOf(open(program('a'), program('b'), program('a')));
  assert.deepEqual(
    named.map(([id, { name }]) => `${id} ${name}`),
    ['0 a', '1 b', '0 a'],
  );
  const unlinked = constantsOf(open(kernels, second, second));
  assert.deepEqual(
    unlinked.map(([id, { name }]) => `${id} ${readableName(name)}`),
    ['0 Fit', '1 Fit', '2 Factor', '3 Weight', '3 Weight'],
  );
});

test('a program that is damaged, compressed or past a limit is refused', () => {
  const withSet = (name, set) => syclProgram([{ image, sets: { [`SYCL/${name}`]: set } }]);
  refuses(withSet('kernel param opt', { specialised: syclArray([1], 5) }), /"specialised" has other parameters/);
  refuses(withSet('kernel param opt', { specialised: syclArray([1], 2 ** 40) }), /counts 1099511627776 parameters/);
  refuses(withSet('specialization constants', { a: syclArray([1, 0]) }), /SYCL property a: a field takes 4 bytes/);
  refuses(syclProgram([{ image: Buffer.of(0x28, 0xb5, 0x2f, 0xfd) }]), /without --offload-compress/);
  refuses(syclProgram(Array(4097).fill({ image: Buffer.of(1) })), /more than 4096 images/);
});

test('a function that has other types, or that the device library lacks, stays an import', () => {
  const importsOf = (bytes) => reflect(open(bytes)[0].bytes).imports;
  assert.deepEqual(importsOf(callersOf({ cexpf: 'F:F', csqrt: 'i:i', __imf_j0f: 'f:f' })), ['csqrt', '__imf_j0f']);
});

test('what opening makes of an image from icpx is valid SPIR-V', needs('spirv-opt'), () => {
  for (const { bytes } of open(kernels, second)) runTool('spirv-opt', ['-'], dropAliasingHints(legalise(bytes)));
});

test(
  'the instructions for bfloat16 take vectors, and a variable may come in a later block',
  needs('spirv-as'),
  async () => {
    const bytes = kernelModule({
      capabilities: 'BFloat16ConversionINTEL',
      extensions: 'OpExtension "SPV_INTEL_bfloat16_conversion"',
      declarations: `%short2 = OpTypeVector %short 2; %float2 = OpTypeVector %float 2; %tie = OpConstant %float 259
      %pair = OpConstantComposite %float2 %real %tie; %pPrivate = OpTypePointer Function %int`,
      body: `OpBranch %later; %later = OpLabel; %variable = OpVariable %pPrivate Function
      %bits = OpConvertFToBF16INTEL %short2 %pair; %back = OpConvertBF16ToFINTEL %float2 %bits
      %product = OpDot %float %back %pair; %whole = OpConvertFToS %int %product; OpStore %variable %whole
      %result = OpLoad %int %variable; OpStore %out %result`,
    });
    // Only the faults of LLVM's producers are repaired.
    new DataView(bytes.buffer).setUint16(10, 6, true);
    const [device, out] = [selectDevice('host'), new Int32Array(1)];
    await device.run((await device.loadProgram(bytes)).kernel('test'), 1, [out]);
    assert.equal(out[0], 2 + 260 * 259);
  },
);

test('two images that were not linked share an inline device_global', async () => {
  const [device, out] = [selectDevice('host'), new Int32Array(1)];
  const program = await device.loadProgram([kernels, second]);
  await device.run(program.kernel('SetWeight'), 1, [1]);
  await device.run(program.kernel('Count'), 1, [out]);
  assert.equal(out[0], 104);
});

test('an image that the device cannot build leaves the others of its program', needs('spirv-as'), async () => {
  const rounding = kernelModule({
    capabilities: 'RoundingModeRTZ',
    annotations: 'OpExecutionMode %test RoundingModeRTZ 32',
  });
  const device = selectDevice('host');
  const program = await device.loadProgram(syclProgram([{ image: rounding }, { image: second }]), {
    specConstants: { Weight: 9 },
  });
  assert.throws(() => program.kernel('test'), { code: 'UNSUPPORTED', message: /cannot run test\. .*RoundingModeRTZ/ });
  await device.run(program.kernel('SetWeight'), 1, [2]);
  assert.deepEqual([...(await program.global('weights', i32).read())], [0, 0, 9, 0]);
  await assert.rejects(device.loadProgram(syclProgram([{ image: rounding }, { image: rounding }])), {
    code: 'UNSUPPORTED',
  });
});

test('symbols are read as C++ names', () => {
  const names = {
    _ZTSZ4mainE5Saxpy: 'main::Saxpy',
    _ZTSZZ4mainENKUlRN4sycl3_V17handlerEE0_clES2_E3Acc: 'main::Acc',
    _ZTSZ4mainEUlN4sycl3_V12idILi1EEEE0_: 'main::{lambda#2}',
    _ZTSN2ns4PairIPKfS2_Lb1ELin3EJdS_3BoxEEE: 'ns::Pair<const float*, const float*, true, -3, double, ns, Box>',
    _ZTSZ3runIfEvRN4sycl3_V15queueEPT_E6Kernel_0: 'run<float>::Kernel',
    _ZTSN12_GLOBAL__N_14StepISt7complexIdES1_IfEEE: 'Step<std::complex<double>, std::complex<float>>',
    _ZTSZ1fIiEDTplfp_fp_ET_E5Local: 'Local',
    _Z19__sycl_kernel_saxpyfPfS_: 'saxpy',
    uid2b01____ZN2nsL4FlagE: 'ns::Flag',
    plain: 'plain',
    _ZTS99short: '_ZTS99short',
  };
  assert.deepEqual(Object.keys(names).map(readableName), Object.values(names));
  const doubling = Array.from(
    { length: 30 },
    (_, at) => `S_IS${at.toString(36).toUpperCase()}_S${at.toString(36).toUpperCase()}_E`,
  );
  for (const symbol of [`_ZTS1AI1B${doubling.join('')}E`, `_ZTS${'P'.repeat(5000)}i`])
    assert.equal(readableName(symbol), symbol);
});
