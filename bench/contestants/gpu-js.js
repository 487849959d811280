// The workloads that gpu.js can express: it has no f64, local memory or atomics. Its arguments and results are typed arrays
// in the process's memory, and each thread returns one element.
import { createRequire } from 'node:module';

/** As in plain.js. gpu.js reads the function's text, and has no erf either. */
function normalBelow(x) {
  const t = 1 / (1 + 0.2316419 * Math.abs(x));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = series * Math.exp(-0.5 * x * x) * 0.3989422804014327;
  if (x > 0) return 1 - tail;
  return tail;
}

function triad(offsets, terms, scale) {
  return offsets[this.thread.x] + scale * terms[this.thread.x];
}

function stencil(before) {
  const x = this.thread.x;
  const y = this.thread.y;
  const last = this.constants.size - 1;
  if (x === 0 || y === 0 || x === last || y === last) return before[y][x];
  return (before[y][x] + before[y][x - 1] + before[y][x + 1] + before[y - 1][x] + before[y + 1][x]) * 0.2;
}

function matmul(left, right) {
  let total = 0;
  for (let i = 0; i < this.constants.size; i++) total += left[this.thread.y][i] * right[i][this.thread.x];
  return total;
}

function nbody(xs, ys, zs) {
  const x = xs[this.thread.x];
  const y = ys[this.thread.x];
  const z = zs[this.thread.x];
  let forceX = 0;
  let forceY = 0;
  let forceZ = 0;
  for (let other = 0; other < this.constants.size; other++) {
    const dx = xs[other] - x;
    const dy = ys[other] - y;
    const dz = zs[other] - z;
    const nearness = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz + 0.01);
    const weight = nearness * nearness * nearness;
    forceX += dx * weight;
    forceY += dy * weight;
    forceZ += dz * weight;
  }
  return Math.sqrt(forceX * forceX + forceY * forceY + forceZ * forceZ);
}

function mandelbrot(side, most) {
  const startRe = this.thread.x * (3 / side) - 2;
  const startIm = this.thread.y * (3 / side) - 1.5;
  let re = 0;
  let im = 0;
  let count = 0;
  while (count < most && re * re + im * im <= 4) {
    const nextRe = re * re - im * im + startRe;
    im = 2 * re * im + startIm;
    re = nextRe;
    count++;
  }
  return count;
}

function blackScholes(spots, strikes, terms) {
  const spot = spots[this.thread.x];
  const strike = strikes[this.thread.x];
  const term = terms[this.thread.x];
  const deviation = 0.3 * Math.sqrt(term);
  const upper = (Math.log(spot / strike) + (0.02 + (0.3 * 0.3) / 2) * term) / deviation;
  return spot * normalBelow(upper) - strike * Math.exp(-0.02 * term) * normalBelow(upper - deviation);
}

export const KERNELS = { triad, stencil, matmul, nbody, mandelbrot, blackScholes };

function joinRows(rows) {
  const whole = new Float32Array(rows.length * rows[0].length);
  for (const [y, row] of rows.entries()) whole.set(row, y * row.length);
  return whole;
}

/** `mode` is "cpu" for JavaScript, or "webasm", which `asyncMode` spreads over threads. */
export function open({ folder, mode, asyncMode }) {
  const { GPU, input } = createRequire(import.meta.url)(folder);
  const gpu = new GPU({ mode });
  return ({ name, size, range: { global: output }, args }) => {
    const isSquare = output.length === 2;
    const settings = { output, asyncMode, constants: { size }, functions: [normalBelow], loopMaxIterations: 2 ** 20 };
    const kernel = gpu.createKernel(KERNELS[name], settings);
    const shaped = (arg) => (isSquare && ArrayBuffer.isView(arg) ? input(arg, output) : arg);
    const inputs = args.slice(1, 1 + KERNELS[name].length).map(shaped);
    let result;
    return {
      launch() {
        result = kernel(...inputs);
      },
      finish: () => result,
      read: async () => (isSquare ? joinRows(await result) : result),
      dispose: () => kernel.destroy(),
    };
  };
}
