/** The built-ins that compute, in JavaScript. A test compares each with a device's. */
import { evaluateMaths } from '../compiler/evaluate-maths.js';
import { i64, readValue, SCALAR_TYPES, type ScalarType, writeValue } from '../core/types.js';
import { KEY_STEPS, MULTIPLIERS, REAL_BITS, ROUNDS } from '../language/context/random.js';
import { cast } from './arrays.js';

const LOW_WORD = 0xffffffffn;

function randomBits(seed: unknown, counter: unknown, stream: unknown = 0): number {
  const split = (value: unknown) => {
    const wide = cast(i64, value) as bigint;
    return [wide & LOW_WORD, (wide >> 32n) & LOW_WORD];
  };
  let [key, block] = [split(seed), [...split(counter), ...split(stream)]];
  for (let round = 0; round < ROUNDS; round++) {
    const [first, second] = MULTIPLIERS.map((multiplier, at) => block[2 * at] * BigInt(multiplier));
    block = [
      (second >> 32n) ^ block[1] ^ key[0],
      second & LOW_WORD,
      (first >> 32n) ^ block[3] ^ key[1],
      first & LOW_WORD,
    ];
    key = key.map((word, at) => (word + BigInt(KEY_STEPS[at])) & LOW_WORD);
  }
  return Number(block[0]);
}

function bitcast(type: ScalarType, value: unknown): unknown {
  const source = SCALAR_TYPES[`${type.name[0] === 'f' ? 'i' : 'f'}${type.size === 4 ? 32 : 64}`];
  const view = new DataView(new ArrayBuffer(type.size));
  writeValue(source, view, 0, cast(source, value), 'the value');
  return readValue(type, view, 0);
}

function popcount(value: number | bigint): number {
  const bits = typeof value !== 'bigint' ? value >>> 0 : value < 0n ? BigInt.asUintN(64, value) : value;
  return bits.toString(2).replaceAll('0', '').length;
}

export const NUMERIC_BUILTINS = {
  randomBits,
  random: (...args: Parameters<typeof randomBits>) => (randomBits(...args) >>> (32 - REAL_BITS)) / 2 ** REAL_BITS,
  bitcast,
  popcount,
  clz64: (value: bigint) => 64 - BigInt.asUintN(64, value).toString(2).replace(/^0/, '').length,
  rsqrt: (value: number) => 1 / Math.sqrt(value),
  fma: (a: number, b: number, c: number) => evaluateMaths('fma', [a, b, c]),
  erf: (value: number) => evaluateMaths('erf', [value]),
  erfc: (value: number) => evaluateMaths('erfc', [value]),
};
