import { f64, kernel, output } from 'offlane';
import { assertSameArrays } from './compare.js';

const WORK_ITEMS = 12;

/** Each plain function takes a work-item's index and gives a number, which must be the same in a kernel as in JavaScript. */
export async function assertAgree(device, functions, options = {}) {
  const body = (k, y) => {
    for (const [at, each] of functions.entries()) y[at * WORK_ITEMS + k.globalId.x] = each(k.globalId.x);
  };
  const [actual, expected] = [0, 1].map(() => new Float64Array(functions.length * WORK_ITEMS));
  for (let x = 0; x < WORK_ITEMS; x++) body({ globalId: { x } }, expected);
  await device.run(kernel({ args: [output(f64)], ...options }, body), WORK_ITEMS, [actual]);
  for (const [at, each] of functions.entries()) {
    const [got, wanted] = [actual, expected].map((all) => [all.subarray(at * WORK_ITEMS, (at + 1) * WORK_ITEMS)]);
    assertSameArrays(got, wanted, `, from ${each}`);
  }
}
