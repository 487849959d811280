// Ranges and inputs for the kernels, and how their results are judged.
import { GROUP, TILE } from './kernels.ts';

const GROUPS = 4096;

function uniform(ArrayClass, length, low = 0, high = 1) {
  const array = new ArrayClass(length);
  for (let i = 0; i < length; i++) array[i] = low + Math.random() * (high - low);
  return array;
}

/** Each gives a range and the arguments, of which the first is the result. They are functions, since the arrays are large. */
export const workloads = {
  triad() {
    const length = 2 ** 24;
    return {
      range: length,
      args: [new Float32Array(length), uniform(Float32Array, length), uniform(Float32Array, length), 1.5],
    };
  },
  dotProduct() {
    const inputs = [0, 1].map(() => uniform(Float64Array, 2 ** 23));
    const summarise = (sums) => Float64Array.of(sums.reduce((total, sum) => total + sum));
    return {
      range: { global: [GROUPS * GROUP], local: [GROUP] },
      args: [new Float64Array(GROUPS), ...inputs],
      summarise,
    };
  },
  stencil() {
    const side = 4096;
    return { range: [side, side], args: [new Float32Array(side ** 2), uniform(Float32Array, side ** 2), side] };
  },
  matmul() {
    const side = 512;
    const inputs = [0, 1].map(() => uniform(Float32Array, side ** 2));
    return {
      range: { global: [side, side], local: [TILE, TILE] },
      args: [new Float32Array(side ** 2), ...inputs, side],
    };
  },
  nbody() {
    const bodies = 8192;
    return { range: bodies, args: [new Float32Array(bodies), ...[0, 1, 2].map(() => uniform(Float32Array, bodies))] };
  },
  mandelbrot() {
    const side = 1024;
    // Near the set's border, rounding decides when a point escapes.
    return { range: [side, side], args: [new Int32Array(side ** 2), side, 256], shareThatMayDiffer: 0.005 };
  },
  blackScholes() {
    const options = 2 ** 22;
    const prices = [0, 1].map(() => uniform(Float32Array, options, 5, 30));
    return { range: options, args: [new Float32Array(options), ...prices, uniform(Float32Array, options, 0.25, 10)] };
  },
  histogram() {
    const args = [new Int32Array(GROUP), uniform(Uint8Array, 2 ** 24, 0, 256)];
    return { range: { global: [GROUPS * GROUP], local: [GROUP] }, args };
  },
};

const TOLERANCES = new Map([
  [Float32Array, 1e-3],
  [Float64Array, 1e-10],
]);

/** Throws unless a result is the expected one, to within rounding. */
export function verify(title, { summarise = (result) => result, shareThatMayDiffer = 0 }, result, expectedResult) {
  const [actual, expected] = [result, expectedResult].map(summarise);
  const tolerance = TOLERANCES.get(expected.constructor) ?? 0;
  let different = 0;
  for (let i = 0; i < expected.length; i++) {
    if (!(Math.abs(actual[i] - expected[i]) <= tolerance * (1 + Math.abs(expected[i])))) different++;
  }
  if (different > shareThatMayDiffer * expected.length) {
    throw new Error(`${title} is wrong in ${different} of ${expected.length} elements`);
  }
}
