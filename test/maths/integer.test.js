// Each integer instruction of OpenCL.std, at every width, against its definition on unbounded integers.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { devices } from 'offlane';
import { applyToRows } from './support/instruction.js';
import { clampInteger, nameOf, wrapInteger } from './support/integers.js';
import { Random } from './support/random.js';

const SAMPLES = 300;

const abs = (x) => (x < 0n ? -x : x);
const min = (x, y) => (x - y < 0n ? x : y);
const max = (x, y) => -min(-x, -y);
const digits = ({ bits }, x) => x.toString(2).padStart(bits, '0');

/** Each takes the type, then its operands. The result is wrapped to the type afterwards. */
const SIGNED_AND_UNSIGNED = {
  abs: (_, x) => abs(x),
  abs_diff: (_, x, y) => abs(x - y),
  add_sat: (type, x, y) => clampInteger(type, x + y),
  sub_sat: (type, x, y) => clampInteger(type, x - y),
  mad_sat: (type, x, y, z) => clampInteger(type, x * y + z),
  hadd: (_, x, y) => (x + y) >> 1n,
  rhadd: (_, x, y) => (x + y + 1n) >> 1n,
  min: (_, x, y) => min(x, y),
  max: (_, x, y) => max(x, y),
  clamp: (_, x, least, greatest) => min(max(x, least), greatest),
  mul_hi: ({ bits }, x, y) => (x * y) >> BigInt(bits),
  mad_hi: ({ bits }, x, y, z) => ((x * y) >> BigInt(bits)) + z,
};

const ON_BITS = {
  clz: (type, x) => digits(type, x).match(/^0*/)[0].length,
  ctz: (type, x) => digits(type, x).match(/0*$/)[0].length,
  popcount: (type, x) => digits(type, x).replaceAll('0', '').length,
  rotate: ({ bits }, x, count) => (((x << BigInt(bits)) | x) << (count % BigInt(bits))) >> BigInt(bits),
  bitselect: (_, x, y, mask) => (x & ~mask) | (y & mask),
  select: (_, x, y, condition) => (condition === 0n ? x : y),
};

async function check(device, name, definition, type, { result = type, operandBits = type.bits } = {}) {
  const random = new Random(name);
  const types = Array(definition.length - 1).fill(nameOf(type));
  const rows = Array.from({ length: SAMPLES }, () => types.map(() => random.integer(operandBits, type.signed)));
  const results = await applyToRows(device, { name, result: nameOf(result) }, types, rows);
  rows.forEach((row, index) => {
    const wanted = wrapInteger(result, BigInt(definition(type, ...row)));
    assert.equal(results[index], wanted, `${name}(${row}) of ${nameOf(type)} is ${results[index]}, not ${wanted}`);
  });
}

const upsample = ({ bits }, high, low) => (high << BigInt(bits)) | BigInt.asUintN(bits, low);

for (const device of devices()) {
  describe(device.id, () => {
    const atEveryWidth = (name, definition, signed) => {
      test(name, async () => {
        for (const bits of [8, 16, 32, 64]) await check(device, name, definition, { bits, signed });
      });
    };
    for (const [name, definition] of Object.entries(ON_BITS)) atEveryWidth(name, definition, false);
    for (const [prefix, signed] of Object.entries({ s: true, u: false })) {
      for (const [name, definition] of Object.entries(SIGNED_AND_UNSIGNED)) {
        atEveryWidth(`${prefix}_${name}`, definition, signed);
      }
      test(`${prefix}_upsample`, async () => {
        for (const bits of [8, 16, 32]) {
          await check(device, `${prefix}_upsample`, upsample, { bits, signed }, { result: { bits: 2 * bits, signed } });
        }
      });
      test(`${prefix}_mul24 and ${prefix}_mad24`, async () => {
        await check(device, `${prefix}_mul24`, (_, x, y) => x * y, { bits: 32, signed }, { operandBits: 24 });
        await check(device, `${prefix}_mad24`, (_, x, y, z) => x * y + z, { bits: 32, signed }, { operandBits: 24 });
      });
    }
  });
}
