// The inputs of whole jobs, which libraries of array operations run. Each array is `{ shape, data }`.

function shaped(random, shape, scale = 1) {
  return {
    shape,
    data: random(
      Float32Array,
      shape.reduce((a, b) => a * b),
      -scale,
      scale,
    ),
  };
}

/** The cosine of two such rows is their dot product. */
function normalised({ shape, data }) {
  for (let start = 0; start < data.length; start += shape.at(-1)) {
    const row = data.subarray(start, start + shape.at(-1));
    let squares = 0;
    for (let at = 0; at < row.length; at++) squares += row[at] * row[at];
    for (let at = 0; at < row.length; at++) row[at] /= Math.sqrt(squares);
  }
  return { shape, data };
}

const LAYERS = [
  [784, 512],
  [512, 256],
  [256, 10],
];

export const JOBS = {
  search: (rows, random) => ({ arrays: [[rows, 384], [384]].map((shape) => normalised(shaped(random, shape))) }),
  /** The batch, and then each layer's weights and biases. */
  mlp: (batch, random) => ({
    arrays: [
      shaped(random, [batch, 784]),
      ...LAYERS.flatMap((shape) => [shape, [shape[1]]]).map((shape) => shaped(random, shape, 0.1)),
    ],
  }),
  /** The real parts, and the imaginary parts. A result is all of the first, and then all of the second. */
  fft: (rows, random) => ({ arrays: [0, 1].map(() => shaped(random, [rows, 1024])) }),
};

/** The indices of the ten greatest scores. The other libraries' own functions for this are slower. */
export function topTen(scores) {
  const best = [];
  for (let at = 0; at < scores.length; at++) {
    if (best.length === 10 && scores[at] <= scores[best[9]]) continue;
    best.push(at);
    best.sort((a, b) => scores[b] - scores[a]).splice(10);
  }
  return Int32Array.from(best);
}

/** What a contestant gives for a job. `run` resolves to the results, which `read` reads and `free` frees. */
export function jobOf({ run, read, free, dispose }) {
  let pending;
  let results = [];
  return {
    launch() {
      for (const result of results) free(result);
      pending = run();
    },
    async finish() {
      results = await pending;
    },
    read: () => read(results),
    dispose,
  };
}

export async function joined(parts) {
  const [first, second] = await Promise.all(parts);
  return second ? Float32Array.from([...first, ...second]) : first;
}
