import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tryMutant } from './mutate.js';

test('mutated images give only valid IR or an OffloadError', () => {
  const outcomes = new Set(Array.from({ length: 2500 }, (_, seed) => tryMutant(seed)));
  assert.deepEqual([...outcomes].sort(), ['BUILD_FAILED', 'INVALID_IMAGE', 'UNSUPPORTED', 'translated']);
});
