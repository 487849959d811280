// The model test's kernels, and what each does to the model.
import { i32, inout, input, kernel } from '../../../dist/index.js';

/** It dawdles for `rounds`, so that work stays in flight. A `stray` other than 0 is an index to store at. */
export const step = kernel(
  { name: 'step', args: [inout(i32), i32, i32, i32] },
  ({ globalId }, data, addend, rounds, stray) => {
    let noise = 1;
    for (let round = 0; round < rounds; round++) {
      noise ^= noise << 13;
      noise ^= noise >> 17;
    }
    if (noise !== 0) data[globalId.x] = data[globalId.x] * 3 + addend;
    if (stray !== 0 && globalId.x === 0) data[stray] = 0;
  },
);

export const mix = kernel({ name: 'mix', args: [inout(i32), input(i32)] }, ({ globalId }, to, from) => {
  to[globalId.x] = to[globalId.x] * 5 + from[globalId.x];
});

export function applyStep(data, addend) {
  for (let index = 0; index < data.length; index++) data[index] = data[index] * 3 + addend;
}

export function applyMix(to, from) {
  for (let index = 0; index < to.length; index++) to[index] = to[index] * 5 + from[index];
}

/** The kernels in JavaScript, for a fake device. Each gives the index at which it strays, if it does. */
export const emulate = {
  step(data, addend, _rounds, stray) {
    applyStep(data, addend);
    return stray;
  },
  mix: applyMix,
};
