import { f64, input, output, u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Queue } from '../runtime/api/queue.js';
import { isTypedArray } from '../runtime/bytes.js';
import { show } from '../runtime/checks.js';
import { Job } from './job.js';
import { memoise } from './memoise.js';
import { type AnyNumber, checkCountable, checkNumeric, isFloat } from './operands.js';
import { select } from './selection.js';
import { sortRows } from './sorting.js';
import type { AlgorithmOptions, Destination, NumericType, Operand } from './typing.js';

/** To find more ranks than this, sorting a copy is faster. */
const MOST_SELECTED = 64;

/** `found` is in order, and ends with NaN if the array has one. The rounding is NumPy's. */
const interpolationKernel = memoise((type: AnyNumber) =>
  kernel(
    { name: 'interpolate', args: [input(type), input(u32), input(f64), output(f64)] },
    ({ globalId: { x } }, found, places, fractions, results) => {
      const [low, fraction] = [Number(found[places[x]]), fractions[x]];
      const high = fraction > 0 ? Number(found[places[x] + 1]) : low;
      const gap = high - low;
      if (Number.isNaN(Number(found[found.length - 1]))) results[x] = NaN;
      else if (low === high) results[x] = low;
      else if (gap === Infinity) results[x] = low * (1 - fraction) + high * fraction;
      else results[x] = fraction < 0.5 ? low + gap * fraction : high - gap * (1 - fraction);
    },
  ),
);

function findQuantiles(job: Job, results: DeviceArray, array: DeviceArray, quantiles: readonly number[]): void {
  const { length, type } = array;
  const positions = quantiles.map((q) => (length - 1) * q);
  const wanted = [...positions.map(Math.floor), ...positions.map(Math.ceil), ...(isFloat(type) ? [length - 1] : [])];
  const ranks = [...new Set(wanted)].sort((a, b) => a - b);
  const isSorted = ranks.length > MOST_SELECTED;
  const found = isSorted ? job.copyOf(array) : select(job, job.contiguous(array), ranks);
  if (isSorted) sortRows(job, found, undefined, { length });
  const places = positions.map(Math.floor).map((rank) => (isSorted ? rank : ranks.indexOf(rank)));
  const fractions = positions.map((position) => position % 1);
  const args = [found, job.table(u32, places), job.table(f64, fractions), results];
  job.launch(interpolationKernel(type as AnyNumber), results.length, args);
}

/**
 * The value below which a share `q` of the elements lie, from 0 to 1. Between two elements it is interpolated, as in
 * NumPy. It is NaN if an element is. A list of shares gives a list of values.
 */
export function quantile<Shares extends number | ArrayLike<number>, Q extends Destination = Queue>(
  array: Operand<NumericType>,
  q: Shares,
  options?: AlgorithmOptions<Q>,
): Q extends Queue ? Promise<Shares extends number ? number : number[]> : DeviceArray<typeof f64>;
export function quantile(given: unknown, q: unknown, options: AlgorithmOptions<Destination> = {}): unknown {
  return Job.run('quantile', [given], options, [], (job) => {
    const array = job.take('the array', given);
    checkNumeric('quantile', array);
    checkCountable('quantile', array);
    const isList = Array.isArray(q) || isTypedArray(q);
    const quantiles = isList ? Array.from(q as number[]) : [q as number];
    for (const each of quantiles) {
      if (typeof each === 'number' && each >= 0 && each <= 1) continue;
      throw job.invalid(`q is ${show(each)}, not a number from 0 to 1`);
    }
    if (array.length === 0) throw job.invalid('the array is empty, so it has no quantiles');
    const results = job.result(f64, isList ? [quantiles.length] : []);
    if (quantiles.length > 0) findQuantiles(job, results, array, quantiles);
    if (job.isRecorded) return results;
    const values = job.fetch<Float64Array>(results);
    return () => (isList ? [...values] : values[0]);
  });
}
