// Asks NumPy for the value of expressions, and compares device arrays with its answers.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { SCALAR_TYPES } from '../../dist/core/types.js';
import { valuesOf } from '../behaviour/algorithms-support.js';

export const python = ['python3', '/usr/bin/python3'].find(
  (name) => spawnSync(name, ['-c', 'import numpy']).status === 0,
);

/** Options for `test` or `describe`. */
export const needsNumpy = { skip: !python && 'needs python3-numpy' };

function encode({ type, shape, data }) {
  return {
    type: type.name,
    shape,
    bytes: Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('base64'),
  };
}

function decode({ type: name, shape, bytes }) {
  const type = SCALAR_TYPES[name];
  return { type, shape, data: new type.arrayClass(new Uint8Array(Buffer.from(bytes, 'base64')).buffer) };
}

/**
 * Each question is `[expression, { name: sample }]`, where a sample is `{ type, shape, data }` and NumPy is `np`. Each answer
 * is a sample, a list of them for a tuple, or `{ error }` if NumPy raised one. One process answers all.
 */
export function askNumpy(questions) {
  const request = questions.map(([expression, samples]) => [
    expression,
    Object.entries(samples).map(([name, sample]) => [name, encode(sample)]),
  ]);
  const script = fileURLToPath(new URL('numpy_oracle.py', import.meta.url));
  const output = execFileSync(python, [script], { input: JSON.stringify(request), maxBuffer: 2 ** 29 });
  return JSON.parse(output).map((answer) =>
    Array.isArray(answer) ? answer.map(decode) : answer.error ? answer : decode(answer),
  );
}

/**
 * The shapes must be equal, and the types too unless `type` names the array's. Without a `tolerance` so must the values,
 * signs of zero included. With one, each may differ by that share of the largest finite value that NumPy gave.
 */
export async function assertAgrees(array, answer, what, { tolerance, type = answer.type } = {}) {
  assert.equal(answer.error, undefined, what);
  assert.deepEqual([array.type.name, array.shape], [type.name, answer.shape], what);
  const [got, wanted] = [valuesOf(array.type, await array.read()), valuesOf(answer.type, answer.data)];
  const largest = wanted.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
  const agrees = (a, b) =>
    Object.is(a, typeof a === 'number' ? Number(b) : b) ||
    (tolerance !== undefined && Math.abs(a - b) <= tolerance * largest);
  const at = got.findIndex((value, index) => !agrees(value, wanted[index]));
  assert.equal(at, -1, `${what}: element ${at} is ${got[at]}, and NumPy's ${wanted[at]}`);
}
