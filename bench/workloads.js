// Ranges and inputs for the kernels, and how their results are judged.
import { GROUP, TILE } from '../build/bench/kernels.js';
import { JOBS } from './job-inputs.js';

/** A length, or the side of a square. */
export const SIZES = {
  triad: { cpu: 2 ** 24, gpu: 2 ** 27 },
  dotProduct: { cpu: 2 ** 23, gpu: 2 ** 26 },
  stencil: { cpu: 4096, gpu: 8192 },
  matmul: { cpu: 512, gpu: 4096 },
  nbody: { cpu: 8192, gpu: 2 ** 17 },
  mandelbrot: { cpu: 1024, gpu: 8192 },
  blackScholes: { cpu: 2 ** 22, gpu: 2 ** 26 },
  histogram: { cpu: 2 ** 24, gpu: 2 ** 27 },
};

const GROUPS = 4096;
const STRIDING = { global: [GROUPS * GROUP], local: [GROUP] };

/** Gives the same numbers in every process. */
function seededArrays() {
  let state = 0x2545f491;
  return (ArrayClass, length, low = 0, high = 1) => {
    const array = new ArrayClass(length);
    const step = (high - low) / 2 ** 24;
    let bits = state;
    for (let i = 0; i < length; i++) {
      bits ^= bits << 13;
      bits ^= bits >>> 17;
      bits ^= bits << 5;
      array[i] = low + (bits >>> 8) * step;
    }
    state = bits;
    return array;
  };
}

/** The first argument is the result. `length` is for the kernels in C, which cannot ask an array for its own. */
const WORKLOADS = {
  triad: (length, random) => ({
    range: { global: [length] },
    args: [new Float32Array(length), random(Float32Array, length), random(Float32Array, length), 1.5],
  }),
  dotProduct: (length, random) => ({
    range: STRIDING,
    args: [new Float64Array(GROUPS), random(Float64Array, length), random(Float64Array, length)],
    length,
    summarise: (sums) => Float64Array.of(sums.reduce((total, sum) => total + sum)),
  }),
  stencil: (side, random) => ({
    range: { global: [side, side] },
    args: [new Float32Array(side ** 2), random(Float32Array, side ** 2), side],
  }),
  matmul: (side, random) => ({
    range: { global: [side, side], local: [TILE, TILE] },
    args: [new Float32Array(side ** 2), random(Float32Array, side ** 2), random(Float32Array, side ** 2), side],
  }),
  nbody: (length, random) => ({
    range: { global: [length] },
    args: [new Float32Array(length), ...[0, 1, 2].map(() => random(Float32Array, length))],
    length,
  }),
  mandelbrot: (side) => ({ range: { global: [side, side] }, args: [new Int32Array(side ** 2), side, 256] }),
  blackScholes: (length, random) => ({
    range: { global: [length] },
    args: [
      new Float32Array(length),
      random(Float32Array, length, 5, 30),
      random(Float32Array, length, 5, 30),
      random(Float32Array, length, 0.25, 10),
    ],
  }),
  histogram: (length, random) => ({
    range: STRIDING,
    args: [new Int32Array(GROUP), random(Uint8Array, length, 0, 256)],
    length,
  }),
  empty: () => ({ range: { global: [1] }, args: [new Int32Array(1)] }),
};

export function makeWorkload(name, size) {
  return { name, size, summarise: (result) => result, ...(WORKLOADS[name] ?? JOBS[name])(size, seededArrays()) };
}

/** For kernels.cl: `{ array }` for each array, and `{ scalar }` with the bytes of each number. Whole numbers are ints. */
export function argumentsForC({ args, length }) {
  return [...args, ...(length ? [length] : [])].map((arg) => {
    if (ArrayBuffer.isView(arg)) return { array: arg };
    return { scalar: Number.isInteger(arg) ? Int32Array.of(arg) : Float32Array.of(arg) };
  });
}

const SAMPLES = 250_000;

/** Elements from the first to the last, few enough to send to another process. */
export function sampleOf(result) {
  if (result.length <= SAMPLES) return result.slice();
  const sample = new result.constructor(SAMPLES);
  return sample.map((_, at) => result[Math.round((at * (result.length - 1)) / (SAMPLES - 1))]);
}

const TOLERANCES = new Map([
  [Float32Array, 1e-3],
  [Float64Array, 1e-10],
]);

/** Near the set's border, rounding decides when a point escapes. */
const SHARE_THAT_MAY_DIFFER = { mandelbrot: 0.005 };

/** Throws unless a result is the expected one, to within rounding. */
export function verify(name, contestant, actual, expected) {
  const tolerance = TOLERANCES.get(expected.constructor) ?? 0;
  let different = 0;
  for (let i = 0; i < expected.length; i++) {
    if (!(Math.abs(actual[i] - expected[i]) <= tolerance * (1 + Math.abs(expected[i])))) different++;
  }
  if (different > (SHARE_THAT_MAY_DIFFER[name] ?? 0) * expected.length) {
    throw new Error(`${name} on ${contestant} differs in ${different} of ${expected.length} elements`);
  }
}
