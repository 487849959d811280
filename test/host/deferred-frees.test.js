import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DeferredFrees } from '../../dist/plugins/deferred-frees.js';

test('each free runs once, in order, when its command has completed', () => {
  const [frees, freed] = [new DeferredFrees(), []];
  for (const after of [1, 3, 3, 4, Infinity]) frees.add(() => freed.push(after), after, 10);
  frees.complete(3);
  frees.complete(2);
  assert.deepEqual([freed, frees.completed, frees.bytes], [[1, 3, 3], 3, 20]);
  frees.complete(100);
  assert.deepEqual([freed, frees.isEmpty], [[1, 3, 3, 4], false]);
  frees.freeAll();
  assert.deepEqual([freed, frees.isEmpty, frees.bytes], [[1, 3, 3, 4, Infinity], true, 0]);
});
