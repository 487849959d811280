// Conversions with a rounding mode or saturation, and the loads and stores of halves.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { devices, fromF16Bits } from 'offlane';
import { FORMATS, ROUNDINGS, roundScaled, roundTo } from './support/formats.js';
import { apply, applyToRows, column, INDEX, needing, pointer } from './support/instruction.js';
import { clampInteger, INTEGER_TYPES, nameOf } from './support/integers.js';
import { Random, specialValues } from './support/random.js';

const SAMPLES = 400;
const { f16, f32, f64 } = FORMATS;

const random = new Random('conversions');
const draw = (make) => Array.from({ length: SAMPLES }, make);

/** Reals of `from` around the values of `to`, and around the ties between them. */
function realsAround(from, to) {
  const finer = { ...to, name: 'ties', precision: to.precision + 1, leastExponent: to.leastExponent - 1 };
  const ends = [to.greatest, 2 ** (to.maxExponent + 1) * (1 - 2 ** -finer.precision), to.least / 2];
  const around = draw(() => random.near(from, random.pick([random.real(finer), random.sign() * random.pick(ends)])));
  return [...specialValues(from), ...around];
}

async function check(device, instruction, type, values, definition) {
  const results = await applyToRows(
    device,
    instruction,
    [type],
    values.map((value) => [value]),
  );
  values.forEach((value, index) => {
    const message = `${JSON.stringify(instruction)} of the ${type} ${value} is ${results[index]}`;
    assert.equal(results[index], definition(value), message);
  });
}

const toEven = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));
const TO_WHOLE = { nearest: toEven, towardZero: Math.trunc, up: Math.ceil, down: Math.floor };

function toInteger(type, x, mode) {
  return Number.isNaN(x) ? 0n : clampInteger(type, BigInt(TO_WHOLE[mode](Math.max(Math.min(x, 1e30), -1e30))));
}

function testRounding(device, mode, rounding) {
  for (const format of [f16, f32, f64]) {
    const options = needing(device, format.name);
    test(`integers to ${format.name}, ${mode}`, options, async () => {
      for (const type of INTEGER_TYPES) {
        const instruction = { name: type.signed ? 'ConvertSToF' : 'ConvertUToF', result: format.name, rounding };
        const values = draw(() => random.integer(type.bits, type.signed));
        await check(device, instruction, nameOf(type), values, (value) => roundScaled(format, value, 0, mode));
      }
    });
    test(`${format.name} to integers, ${mode} and saturated`, options, async () => {
      for (const type of INTEGER_TYPES) {
        const name = type.signed ? 'ConvertFToS' : 'ConvertFToU';
        const nearIntegers = draw(() => random.near(format, Number(random.integer(type.bits + 3, true)) / 2));
        const instruction = { name, result: nameOf(type), rounding, saturate: true };
        const values = [...specialValues(format), ...nearIntegers];
        await check(device, instruction, format.name, values, (x) => toInteger(type, x, mode));
      }
    });
  }
  for (const [from, to] of [
    [f32, f16],
    [f64, f16],
    [f64, f32],
  ]) {
    test(`${from.name} to ${to.name}, ${mode}`, needing(device, from.name, to.name), async () => {
      const instruction = { name: 'FConvert', result: to.name, rounding };
      await check(device, instruction, from.name, realsAround(from, to), (x) => roundTo(to, x, mode));
    });
  }
  for (const from of [f32, f64]) {
    test(
      `vstore_half_r and its vector forms, from ${from.name}, ${mode}`,
      needing(device, from.name, 'f16'),
      async () => {
        const items = 120;
        const forms = [
          ['vstore_half_r', 1, 1],
          ['vstore_halfn_r', 3, 3],
          ['vstorea_halfn_r', 3, 4],
        ];
        for (const [name, lanes, stride] of forms) {
          const values = realsAround(from, f16);
          const halves = pointer('f16', Array(items * stride).fill(7), { whole: true });
          await apply(device, { name, items, operands: [column(from.name, values, lanes), INDEX, halves, rounding] });
          const wanted = halves.values.map((_, at) => {
            return at % stride < lanes
              ? roundTo(f16, values[Math.floor(at / stride) * lanes + (at % stride)], mode)
              : 7;
          });
          assert.deepEqual(halves.values, wanted);
        }
      },
    );
  }
}

for (const device of devices()) {
  describe(device.id, () => {
    for (const [rounding, mode] of ROUNDINGS.entries()) testRounding(device, mode, rounding);

    test('integers saturate to every other integer type', async () => {
      for (const from of INTEGER_TYPES) {
        for (const to of INTEGER_TYPES.filter((type) => type !== from)) {
          const [sameSign, otherSign] = from.signed ? ['SConvert', 'SatConvertSToU'] : ['UConvert', 'SatConvertUToS'];
          const how = from.signed === to.signed ? { name: sameSign, saturate: true } : { name: otherSign };
          const values = draw(() => random.integer(from.bits, from.signed));
          await check(device, { ...how, result: nameOf(to) }, nameOf(from), values, (x) => clampInteger(to, x));
        }
      }
    });

    test('every half is loaded exactly, and stored back the same', needing(device, 'f16'), async () => {
      const values = Array.from({ length: 2 ** 16 }, (_, bits) => fromF16Bits(bits));
      const items = values.length;
      const source = pointer('f16', values, { whole: true });
      assert.deepEqual(
        await apply(device, { name: 'vload_half', items, operands: [INDEX, source], result: 'f32' }),
        values,
      );
      const target = pointer('f16', Array(items).fill(0), { whole: true });
      await apply(device, { name: 'vstore_half', items, operands: [column('f32', values), INDEX, target] });
      assert.deepEqual(target.values, values);
    });

    test('three halves are packed for vload_halfn, and padded for vloada_halfn', needing(device, 'f16'), async () => {
      const load = (name) => {
        const halves = pointer('f16', [0, 1, 2, 3, 4, 5, 6, 7], { whole: true });
        return apply(device, { name, items: 2, operands: [INDEX, halves, 3], result: 'f32', lanes: 3 });
      };
      assert.deepEqual(await load('vload_halfn'), [0, 1, 2, 3, 4, 5]);
      assert.deepEqual(await load('vloada_halfn'), [0, 1, 2, 4, 5, 6]);
    });
  });
}
