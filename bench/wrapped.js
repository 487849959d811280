// What a kernel costs on a wrapped buffer. On the host, one that is in place runs the code that also serves past 4 GiB.
import assert from 'node:assert/strict';
import { i32, input, kernel, output } from 'offlane';
import { printRow, takeTurns, timed } from './measure.js';

const LENGTH = 2 ** 22;
const STEP = 7919;

const BODIES = {
  consecutive: ({ globalId: { x } }, to, from) => {
    to[x] = from[x] + 1;
  },
  scattered: ({ globalId: { x } }, to, from) => {
    to[x] = from[from[x]];
  },
};

export async function wrappedArrays(device) {
  const data = [0, 1].map(() => new Int32Array(new SharedArrayBuffer(4 * LENGTH)));
  for (let at = 0; at < LENGTH; at++) data[1][at] = (at * STEP) % LENGTH;
  const ways = [data.map((each) => device.alloc(i32, each)), data.map((each) => device.wrap(each)), data];
  const summary = [];
  printRow('', ['alloc, ms', 'wrap, ms', 'plain, ms']);
  for (const [name, body] of Object.entries(BODIES)) {
    const defined = kernel({ args: [output(i32), input(i32)] }, body);
    const times = await takeTurns(ways.map((args) => timed(() => device.run(defined, LENGTH, args))));
    assert.deepEqual(await ways[0][0].read(), data[0].slice());
    printRow(name, times);
    summary.push({ claim: `Time on wrapped arrays over that on allocated ones, ${name}`, value: times[1] / times[0] });
  }
  for (const array of [...ways[0], ...ways[1]]) array.dispose();
  return summary;
}
