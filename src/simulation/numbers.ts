/** The built-ins that compute, in JavaScript. A test compares each with a device's. */

import { evaluateMaths } from '../compiler/evaluate-maths.js';
import { readValue, SCALAR_TYPES, type ScalarType, writeValue } from '../core/types.js';
import { REAL_BITS } from '../language/context/random.js';
import { cast } from './arrays.js';
import { randomBits } from './random.js';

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
