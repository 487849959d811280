import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, i32, inout, kernel } from 'offlane';
import { SIGNATURE_PREFIX } from '../../dist/core/signature.js';
import { openImage } from '../../dist/image/open.js';
import { encodeModule, encodeString, reencode } from '../../dist/spirv/encode.js';
import { Op } from '../../dist/spirv/generated/enums.js';
import { readBinary, readString } from '../../dist/spirv/read.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { translate } from '../../dist/spirv/translate/index.js';
import { fixture } from '../behaviour/images/fixtures.js';
import { needs } from '../support/tools.js';
import { clang } from './producers.js';

const open = (bytes) => openImage(bytes, () => false)[0].bytes;
const kernelOf = (bytes, name) => reflect(open(bytes)).entryPoints.find((each) => each.name === name);

test('parameters have the sizes of OpenCL C, from both producers', () => {
  for (const producer of ['clang-O2', 'translator-O0']) {
    const { parameters } = kernelOf(fixture('aggregates', producer), 'byValue');
    assert.deepEqual(
      parameters.map(({ kind, size, alignment, scalar = '' }) => `${kind} ${size}/${alignment} ${scalar}`.trim()),
      [
        'pointer 8/8',
        'value 1/1 int',
        'value 48/16',
        'value 2/2 int',
        'value 16/16',
        'value 7/1',
        'value 8/4',
        'value 800/4',
      ],
    );
    assert.equal(kernelOf(fixture('spaces', producer), 'whichSpace').parameters[1].kind, 'local');
    assert.deepEqual(kernelOf(fixture('control', producer), 'fixedGroup').requiredGroupSize, [4, 2, 1]);
  }
});

test('needs, specialization constants and symbols are listed', () => {
  const needsOf = (source) =>
    Object.entries(reflect(open(fixture(source, 'translator-O2'))).needs).filter(([, has]) => has);
  assert.deepEqual(needsOf('numbers'), []);
  assert.deepEqual(needsOf('halves'), [['f16', true]]);
  assert.deepEqual(needsOf('atomics'), [['atomics64', true]]);
  assert.deepEqual(Object.fromEntries(reflect(fixture('specialised', 'assembled')).specConstants), {
    0: { type: 'int', size: 4 },
    1: { type: 'float', size: 4 },
    2: { type: 'bool', size: 1 },
    30: { type: 'int', size: 8 },
  });
  assert.deepEqual(reflect(fixture('caller', 'translator-O2')).imports, ['steps', 'around']);
  assert.deepEqual(reflect(fixture('library', 'translator-O2')).variables, [
    { name: 'calls', bytes: 4 },
    { name: 'steps', bytes: 12 },
  ]);
});

test('pictures and samplers are reflected, and the translator refuses an array of pictures', needs('clang-22'), () => {
  const source = `kernel void k(global float4 *o, read_only image3d_t box, read_only image1d_array_t rows, sampler_t s) {
    *o = read_imagef(rows, s, (int2)0);
  }`;
  const bytes = open(clang(source, '-O2'));
  assert.deepEqual(
    kernelOf(bytes, 'k').parameters.map(({ handle, dimensions }) => [handle, dimensions]),
    [
      [undefined, undefined],
      ['image', 3],
      ['image', 0],
      ['sampler', undefined],
    ],
  );
  assert.equal(reflect(bytes).needs.images, true);
  assert.throws(() => translate([bytes]), { code: 'UNSUPPORTED', message: /a picture that is arrayed/ });
});

test("a saved kernel's signature is checked against its entry point", () => {
  const saved = kernel({ name: 'scale', args: [inout(f32), i32] }, (k, x, n) => {
    x[k.globalId.x] *= n;
  }).toSpirv();
  const { signature } = reflect(saved).entryPoints[0];
  assert.deepEqual(
    signature.args.map(({ kind }) => kind),
    ['array', 'value'],
  );

  const refuses = (text, message, code = 'INVALID_IMAGE') => {
    const binary = readBinary(saved);
    const holder = binary.instructions.find(
      ({ opcode, operands }) => opcode === Op.String && readString(operands, 0).startsWith(SIGNATURE_PREFIX),
    );
    holder.operands = encodeString(SIGNATURE_PREFIX + text);
    assert.throws(() => reflect(encodeModule(binary, binary.instructions.map(reencode))), { code, message });
  };
  const changed = (fields) => JSON.stringify({ ...signature, ...fields });
  refuses('{', /not JSON/);
  refuses('null', /no version/);
  refuses(changed({ version: 99 }), /version 99/, 'UNSUPPORTED');
  refuses(changed({ name: 'other' }), /no such kernel/);
  refuses(changed({ padded: 1 }), /malformed "padded"/);
  refuses(changed({ args: [signature.args[0], { kind: 'value', type: 'constructor' }] }), /malformed "args"/);
  refuses(changed({ args: [signature.args[0], { kind: 'value', type: 'f64' }] }), /does not match/);
  refuses(changed({ args: signature.args.toReversed() }), /does not match the kernel's parameter 0/);
  refuses(changed({ parameters: [] }), /lists 0 parameters/);
  refuses(changed({ faultSites: [{ array: 'x', length: { argument: 7 }, index: 'i64' }] }), /fault site/);
});
