import { f32, f64, inout, input, type ScalarType, u32 } from '../core/types.js';
import { func, kernel } from '../language/kernel.js';
import type { Queue } from '../runtime/api/queue.js';
import { boundsOf } from './bins.js';
import { Job } from './job.js';
import { memoise } from './memoise.js';
import {
  type AnyNumber,
  checkCount,
  checkCountable,
  checkNumeric,
  checkType,
  ownSettings,
  workingTypeOf,
} from './operands.js';
import type {
  AlgorithmOptions,
  ArrayFrom,
  Destination,
  IntoOr,
  NumericType,
  Operand,
  Outcome,
  Target,
} from './typing.js';

/** The options of `histogram`. */
export interface HistogramOptions<Q extends Destination = Queue> extends AlgorithmOptions<Q> {
  /** The number of bins, which are of equal width. */
  bins: number;
  /** The start of the first bin. The default is 0. */
  from?: number | bigint;
  /** The end of the last bin, which is excluded. The default makes each bin 1 wide. */
  to?: number | bigint;
}

const MOST_BINS = 2 ** 24;
/** Up to this many, a group counts in local memory first. */
const LOCAL_BINS = 4096;
const STRETCH = 32_768;

/** The last bin that starts at or below a value. Rounding can spoil the guess, but not the answer. */
const binFinder = memoise((type: AnyNumber) =>
  func({ args: [input(type), type, f32], returns: u32 }, (_, starts, value, guess) => {
    let low = 0;
    if (guess > 0 && guess < starts.length) low = Math.min(guess | 0, starts.length - 1) | 0;
    let high = low + 1;
    if (value < starts[low]) low = 0;
    else if (high < starts.length && value >= starts[high]) high = starts.length | 0;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (value < starts[middle]) high = middle;
      else low = middle;
    }
    return low;
  }),
);

const histogramKernel = memoise((type: AnyNumber, width: number, isLocal: boolean) => {
  const bound = workingTypeOf(type);
  const real = ((type as ScalarType) === f64 ? f64 : f32) as AnyNumber;
  return kernel(
    {
      name: 'histogram',
      args: [input(type), inout(u32), input(bound), bound, real, real],
      use: { binOf: binFinder(bound), width, isLocal, LOCAL_BINS, STRETCH },
      ...ownSettings(type),
    },
    (k, items, counts, starts, greatest, origin, binsPerUnit) => {
      const lane = k.width === 1 ? 0 : k.localId.x;
      const seen = k.isLocal ? k.local(k.u32, k.LOCAL_BINS) : counts;
      const end = Math.min((k.groupId.x + 1) * k.STRETCH, items.length);
      for (let at = k.groupId.x * k.STRETCH + lane; at < end; at += k.width) {
        const value = items[at];
        if (!(value >= starts[0] && value <= greatest)) continue;
        const bin = k.binOf(starts, value, (k.f64(value) - origin) * binsPerUnit);
        if (k.isLocal && k.width === 1) seen[bin]++;
        else k.atomic.add(seen, bin, 1);
      }
      if (!k.isLocal) return;
      k.barrier();
      for (let bin = lane; bin < starts.length; bin += k.width) {
        if (seen[bin] > 0) k.atomic.add(counts, bin, seen[bin]);
      }
    },
  );
});

/** Counts the elements in each bin of a range. Those outside it, and NaN, are not counted. */
export function histogram<
  A extends Operand<NumericType>,
  Into extends Target<typeof u32> | undefined = undefined,
  Q extends Destination = Queue,
>(array: A, options: HistogramOptions<Q> & { into?: Into }): Outcome<Q, IntoOr<Into, ArrayFrom<A, typeof u32, Q>>>;
export function histogram(given: unknown, options: HistogramOptions<Destination> & { into?: unknown }): unknown {
  return Job.run('histogram', [given], options, ['bins', 'from', 'to', 'into'], (job) => {
    const array = job.contiguous(job.take('the array', given));
    checkNumeric('histogram', array);
    checkCountable('histogram', array);
    const { bins, from = 0, into } = options;
    checkCount('histogram: bins', bins, 1);
    if (bins > MOST_BINS) throw job.invalid(`${bins} bins are more than ${MOST_BINS}`);
    const { to = typeof from === 'bigint' ? from + BigInt(bins) : from + bins } = options;
    const bound = workingTypeOf(array.type as ScalarType);
    const { starts, greatest } = boundsOf(bound, bins, from, to);
    const result = job.resultIn(into, u32, [bins]);
    checkType('histogram', 'into', result, u32);
    // Some GPUs have no atomics on host memory, and `into` may overlap the array.
    const counts = result.kind === 'host' || into !== undefined ? job.alloc(u32, bins) : result;
    job.fill(counts);
    if (starts.length > 0) {
      const counter = histogramKernel(array.type as AnyNumber, job.groupSize, bins <= LOCAL_BINS);
      const table = job.table(bound, starts);
      const args = [array, counts, table, greatest, Number(from), bins / (Number(to) - Number(from))];
      job.launchGroups(counter, Math.ceil(array.length / STRETCH), job.groupSize, args);
    }
    if (counts !== result) job.copy(result, counts);
    return result;
  });
}
