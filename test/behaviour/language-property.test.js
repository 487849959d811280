// OFFLANE_PROPERTY_COUNT says how many functions to try, and OFFLANE_PROPERTY_SEED the seed of the first.
import { test } from 'node:test';
import * as offlane from 'offlane';
import { assertSameArrays } from './language/compare.js';
import { asJavaScript, runAsJavaScript } from './language/javascript.js';
import { RESULTS, randomFunction, randomInputs, seededRandom, WORK_ITEMS } from './language/random-functions.js';
import { eachDevice } from './support.js';

const count = Number(process.env.OFFLANE_PROPERTY_COUNT ?? 16);
const firstSeed = Number(process.env.OFFLANE_PROPERTY_SEED ?? 1);

function define({ kernel, func, input, output, i32, i64 }, real, body) {
  const clamp = func({ args: [i32, i32], returns: i32 }, (_, value, limit) => Math.min(value, limit));
  const types = [i32, real, i64];
  return kernel({ args: [...types.map(input), ...types.map(output)], use: { clamp }, math: 'strict' }, body);
}

eachDevice('a random function gives what JavaScript gives', (device) => {
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const real = seed % 2 === 0 && device.info.f64 ? offlane.f64 : offlane.f32;
    test(`seed ${seed}, in ${real.name}`, async () => {
      const random = seededRandom(seed);
      const source = randomFunction(random, real.name);
      const body = new Function(`return ${source}`)();
      const inputs = randomInputs(random, real.arrayClass);
      const [actual, expected] = [0, 1].map(() => [
        ...inputs,
        ...inputs.map((array) => new array.constructor(WORK_ITEMS * RESULTS)),
      ]);
      runAsJavaScript(define(asJavaScript, real, body), WORK_ITEMS, expected);
      await device.run(define(offlane, real, body), WORK_ITEMS, actual);
      assertSameArrays(actual, expected, `, from\n${source}`);
    });
  }
});
