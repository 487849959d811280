// OFFLANE_PROPERTY_COUNT says how many functions to try, and OFFLANE_PROPERTY_SEED the seed of the first.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as offlane from 'offlane';
import { assertSameArrays } from './language/compare.js';
import { asJavaScript, runAsJavaScript } from './language/javascript.js';
import { RESULTS, randomFunction, randomInputs, seededRandom, WORK_ITEMS } from './language/random-functions.js';
import { eachDevice } from './support.js';

const { f32, f64, i32, i64, input, output } = offlane;
const count = Number(process.env.OFFLANE_PROPERTY_COUNT ?? 16);
const firstSeed = Number(process.env.OFFLANE_PROPERTY_SEED ?? 1);

const KINDS = [
  { title: 'with f64 arrays', element: f64 },
  { title: 'with f32 arrays', element: f32 },
  { title: 'with f64 arrays', element: f64 },
  { title: 'under real: f32', element: f32, settings: { real: f32, math: 'strict' } },
];

function define({ kernel, func }, { element, settings }, body, watch) {
  const clamp = func({ args: [i32, i32], returns: i32 }, (_, value, limit) => Math.min(value, limit));
  const watched = func({ args: [i32], returns: i32 }, watch);
  const types = [i32, element, i64];
  const args = [i32, i32, ...types.map(input), ...types.map(output)];
  return kernel({ args, use: { clamp, watched }, ...settings }, body);
}

eachDevice('a random function gives what JavaScript gives', (device) => {
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const kind = KINDS[seed % KINDS.length];
    test(`seed ${seed}, ${kind.title}`, async () => {
      const random = seededRandom(seed);
      const source = randomFunction(random, !kind.settings);
      const body = new Function(source)();
      const inputs = randomInputs(random, kind.element.arrayClass);
      const [actual, expected] = [0, 1].map(() => [
        ...inputs,
        ...inputs.slice(2).map((array) => new array.constructor(WORK_ITEMS * RESULTS)),
      ]);
      let overflows = false;
      const watch = (_, value) => {
        overflows ||= !(Math.abs(value) < 2 ** 53);
        return value;
      };
      runAsJavaScript(define(asJavaScript, kind, body, watch), WORK_ITEMS, expected);
      const kernel = define(offlane, kind, body, (_, value) => value);
      const error = await device.run(kernel, WORK_ITEMS, actual).catch((failure) => failure);
      if (!error) return assertSameArrays(actual, expected, `, from\n${source}`);
      assert.ok(kind.settings && overflows && error.code === 'OVERFLOW', `${error.stack}, from\n${source}`);
    });
  }
});
