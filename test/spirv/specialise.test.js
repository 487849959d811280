import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Op } from '../../dist/spirv/generated/enums.js';
import { foldDerivedConstants } from '../../dist/spirv/specialise.js';
import { validate } from '../../dist/spirv/validate/index.js';
import { fixture } from '../behaviour/images/fixtures.js';

const withCount = (count) => new Map([[0, new Uint8Array(Int32Array.of(count).buffer)]]);

test('what derives from a specialization constant is worked out, and must be valid', () => {
  const image = fixture('specialised', 'assembled');
  const { types, module } = validate(foldDerivedConstants(image, withCount(8)));
  assert.equal([...types.values()].find(({ kind }) => kind === 'array').count, 9);
  assert.ok(module.declarations.every(({ opcode }) => opcode !== Op.SpecConstantOp));
  assert.throws(() => foldDerivedConstants(image, withCount(-1)), { code: 'INVALID_IMAGE', message: /length is 0/ });
});

test('a module with nothing to work out is left alone', () => {
  const image = fixture('aggregates', 'clang-O2');
  assert.equal(foldDerivedConstants(image, withCount(8)), image);
});
