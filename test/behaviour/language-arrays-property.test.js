// OFFLANE_PROPERTY_COUNT says how many functions to try, and OFFLANE_PROPERTY_SEED the seed of the first.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { format } from 'node:util';
import { f64, i32, inout, input, kernel, output, struct } from 'offlane';
import { assertSameArrays } from './language/compare.js';
import { streamOf } from './language/math-random.js';
import { RESULTS, randomArrayFunction } from './language/random-arrays.js';
import { seededRandom } from './language/random-functions.js';
import { eachDevice } from './support.js';

const count = Number(process.env.OFFLANE_PROPERTY_COUNT ?? 4);
const firstSeed = Number(process.env.OFFLANE_PROPERTY_SEED ?? 1);

const WORK_ITEMS = 9;
const X = Float64Array.of(3, -1.5, 0, 700, -0, 2, NaN, 11, 1e10, 4);
// Here and in JavaScript, a double holds whatever is stored.
const Tally = struct({ id: i32, counts: [f64, 4] });
const tallies = () => Array.from({ length: WORK_ITEMS }, (_, id) => ({ id, counts: [id, 11, 2, 0] }));

function runInJavaScript(source, seed) {
  const [all, y, lines] = [tallies(), new Float64Array(WORK_ITEMS * RESULTS), []];
  const define = new Function('Math', 'console', `return ${source}`);
  for (let x = 0; x < WORK_ITEMS; x++) {
    const body = define(
      { imul: Math.imul, random: streamOf(seed, x) },
      { log: (...values) => lines.push(format(...values)) },
    );
    body({ globalId: { x } }, X, all, y);
  }
  return { all, y, lines };
}

eachDevice('a random function of arrays gives what JavaScript gives', (device) => {
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    test(`seed ${seed}`, async (t) => {
      const source = randomArrayFunction(seededRandom(seed));
      const expected = runInJavaScript(source, seed);
      const [bytes, y, lines] = [Tally.pack(tallies()), new Float64Array(WORK_ITEMS * RESULTS), []];
      t.mock.method(console, 'log', (...values) => lines.push(format(...values)));
      const made = kernel({ args: [input(f64), inout(Tally), output(f64)] }, new Function(`return ${source}`)());
      await device.run(made, { global: WORK_ITEMS, seed }, [X, bytes, y]);
      assertSameArrays([y], [expected.y], `, from\n${source}`);
      assert.deepEqual(Tally.unpack(bytes), expected.all, source);
      assert.deepEqual(lines.sort(), expected.lines.sort(), source);
    });
  }
});
