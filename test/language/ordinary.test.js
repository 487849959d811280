// These try the front end, which is the same for every device, so one device runs them.
import { test } from 'node:test';
import { f64, input, kernel, output, selectDevice } from 'offlane';
import { assertSameArrays } from '../behaviour/language/compare.js';
import { runAsJavaScript } from '../behaviour/language/javascript.js';
import { ORDINARY } from './ordinary.js';

const args = [input(f64), output(f64)];
const X = Float64Array.of(3, 1.5, 8, 7, 0, 2, 11, 7, 5, 4, 0.1, 5);

for (const [name, compute] of Object.entries(ORDINARY)) {
  test(`ordinary code gives JavaScript's answer: ${name}`, async () => {
    const body = (k, x, y) => {
      y[k.globalId.x] = compute(k.globalId.x, x);
    };
    const [actual, expected] = [0, 1].map(() => [X, new Float64Array(8)]);
    runAsJavaScript({ args, body }, 8, expected);
    await selectDevice().run(kernel({ args }, body), 8, actual);
    assertSameArrays(actual, expected);
  });
}
