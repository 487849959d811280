import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, input, kernel, output } from 'offlane';
import { eachDevice } from './support.js';

/** Back ends rewrite a choice by one bit. Some of these have that form, and some only come near it. */
function choose({ globalId }, out, words) {
  const word = words[globalId.x];
  const other = word >> 3;
  const at = 9 * globalId.x;
  let crc = word;
  for (let step = 0; step < 8; step++) crc = (crc & 1) !== 0 ? (crc >> 1) ^ -306674912 : crc >> 1;
  out[at] = crc;
  out[at + 1] = other ^ ((word & 2) === 0 ? 0 : 0x1b);
  out[at + 2] = (word & -0x80000000) !== 0 ? (other + 77) | 0 : other;
  out[at + 3] = (word & 16) === 0 ? other : other | word;
  out[at + 4] = (word & 32) === 0 ? other ^ 5 : other;
  out[at + 5] = (word & 6) !== 0 ? other : 0;
  out[at + 6] = (word & 64) !== 0 ? (word - other) | 0 : other;
  out[at + 7] = (word & 128) === 128 ? other : 0;
  out[at + 8] = (((word & 256) !== 0 ? 0 : word) - other) | 0;
}

eachDevice('choices by a bit', (device) => {
  test('they give what JavaScript does', async () => {
    const words = Int32Array.from({ length: 203 }, (_, index) => Math.imul(index, 0x9e3779b1));
    const [expected, actual] = [0, 1].map(() => new Int32Array(9 * words.length));
    for (const x of words.keys()) choose({ globalId: { x } }, expected, words);
    await device.run(kernel({ args: [output(i32), input(i32)] }, choose), words.length, [actual, words]);
    assert.deepEqual(actual, expected);
  });
});
