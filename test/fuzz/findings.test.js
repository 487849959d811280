// What the fuzzer has found, written out so that it does not depend on a seed.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { selectDevice } from 'offlane';
import { configure } from 'offlane/level-zero';
import { openBinary } from '../../dist/plugins/cuda/saved-binary.js';
import { splitNativeBinary } from '../../dist/plugins/level-zero/program/native-binary.js';
import { readZeInfo } from '../../dist/plugins/level-zero/program/ze-info.js';
import { ZE_INFO } from './files.js';

function sealed(index, mark) {
  const body = Buffer.concat([Buffer.from(`code${index}`), Buffer.from(Uint32Array.of(index.length).buffer)]);
  return Buffer.concat([body, createHash('sha256').update(body).digest(), Buffer.from(mark)]);
}

test('a saved binary with the right checksum and a malformed index is refused', () => {
  const partOf = (code) => JSON.stringify([{ code, spirv: [], largeBuffers: true }]);
  const split = (index) => splitNativeBinary(sealed(index, 'OFFLANE-ZE\0\x01'));
  assert.equal(split(partOf(4)).length, 1);
  for (const index of ['[{', '[]', '[{"code":4}]', partOf(5)])
    assert.throws(() => split(index), { code: 'INVALID_IMAGE' });
  assert.throws(() => openBinary(sealed('junk', 'offlane1')), { code: 'INVALID_IMAGE', message: /damaged/ });
});

test("a zebin's parameter must have a size that can exist", () => {
  for (const size of ['-1', '1.5', '4294967296']) {
    const text = ZE_INFO.replace('float;4', `float;${size}`);
    assert.throws(() => readZeInfo(text), { code: 'INVALID_IMAGE', message: /gives a parameter/ });
  }
});

test('a hole in a list of images is refused', () => {
  for (const length of [1, 2 ** 32 - 1]) {
    assert.throws(() => selectDevice('host').canLoad(Array(length)), {
      code: 'INVALID_ARGUMENT',
      message: /undefined/,
    });
  }
});

test("Level Zero's options are plain objects with their own names", () => {
  for (const options of [new Map(), { memoryPool: new Map() }, { memoryPool: { constructor: {} } }]) {
    assert.throws(() => configure(options), { code: 'INVALID_ARGUMENT', message: /not an object|but must be/ });
  }
});
