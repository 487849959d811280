// The model test's kernels and funcs, and the same in JavaScript for a fake device.
import { bool, func, i32, inout, input, kernel, output } from '../../../dist/index.js';

/**
 * Makes a kernel that no device has built yet. It dawdles for `rounds`, so that work stays in flight. A `stray` other
 * than 0 is an index to store at, after all the other stores.
 */
export function newStep(name = 'step') {
  return kernel({ name, args: [inout(i32), i32, i32, i32] }, ({ globalId }, data, addend, rounds, stray) => {
    let noise = 1;
    for (let round = 0; round < rounds; round++) {
      noise ^= noise << 13;
      noise ^= noise >> 17;
    }
    if (noise !== 0) data[globalId.x] = data[globalId.x] * 3 + addend;
    if (stray !== 0 && globalId.x === 0) data[stray] = 0;
  });
}

export const step = newStep();

export const mix = kernel({ name: 'mix', args: [inout(i32), input(i32)] }, ({ globalId }, to, from) => {
  to[globalId.x] = to[globalId.x] * 5 + from[globalId.x];
});

export const take = kernel({ name: 'take', args: [output(i32), inout(i32)] }, ({ globalId }, to, from) => {
  to[globalId.x] = from[globalId.x];
  from[globalId.x] += 1;
});

export const twice = func({ args: [i32], returns: i32 }, (_, value) => 2 * value);
export const isOdd = func({ args: [i32], returns: bool }, (_, value) => (value & 1) === 1);

export function applyStep(data, addend) {
  for (let index = 0; index < data.length; index++) data[index] = data[index] * 3 + addend;
}

/** Each gives the index at which it strays, if it does. */
export const emulate = {
  step(data, addend, _rounds, stray) {
    applyStep(data, addend);
    return stray;
  },
  mix(to, from) {
    for (let index = 0; index < to.length; index++) to[index] = to[index] * 5 + from[index];
  },
  take(to, from) {
    for (let index = 0; index < to.length; index++) to[index] = from[index]++;
  },
};
