// Kernels and helpers for the tests of order, faults and signals.
import assert from 'node:assert/strict';
import { i32, inout, input, kernel, output } from 'offlane';
import { failure } from './support.js';

/** Makes a kernel that no device has built. It adds to each element, and then stores at `stray` unless that is 0. */
export function newAdd(name = 'add') {
  return kernel({ name, args: [inout(i32), i32, i32] }, ({ globalId }, data, addend, stray) => {
    data[globalId.x] += addend;
    if (stray !== 0 && globalId.x === 0) data[stray] = 0;
  });
}

export const add = newAdd();

export const assign = kernel({ name: 'assign', args: [output(i32), input(i32)] }, ({ globalId }, to, from) => {
  to[globalId.x] = from[globalId.x];
});

export const badIndex = (index) => failure('OUT_OF_BOUNDS', new RegExp(`index ${index} `));

/** Adds 1 to each element, and spoils the array with a bad index. */
export function spoil(queue, array, index) {
  queue.launch(add, array.length, [array, 1, index]);
}

/** The error with which a promise must reject. */
export async function errorOf(promise) {
  const [{ status, reason }] = await Promise.allSettled([promise]);
  assert.equal(status, 'rejected');
  return reason;
}

/** The bad indices that a finish reports, in order. */
export async function reportedBy(finishing) {
  const errors = await finishing.then(
    () => [],
    (error) => [error, ...error.later],
  );
  return errors.map(({ code, message }) => (code === 'OUT_OF_BOUNDS' ? Number(/index (\d+)/.exec(message)[1]) : code));
}

/** A queue that tells nobody of the faults that a test leaves unheard. */
export function quietQueue(owner, options) {
  return owner.createQueue({ ...options, onError() {} });
}

export function assertValues(array, expected) {
  assert.deepEqual([...array], expected);
}
