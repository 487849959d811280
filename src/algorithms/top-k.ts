import { type ElementType, inout, input, output, u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Queue } from '../runtime/api/queue.js';
import { axesBetween, type Grouping } from './addressing.js';
import { Job } from './job.js';
import { type Locator, spread } from './lines.js';
import { memoise } from './memoise.js';
import { axisOf, checkCount, checkCountable, checkNumeric, ownSettings } from './operands.js';
import { ordinalsOf } from './ordinals.js';
import { orderRows } from './sorting.js';
import { argumentsFor, type Reader, Source } from './source.js';
import type { AlgorithmOptions, ArrayFrom, Destination, ElementOf, NumericType, Operand, Outcome } from './typing.js';
import { wordsOf } from './words.js';

/** For a greater `k`, the rows are sorted. */
const MOST_IN_HEAP = { cpu: 4096, gpu: 64 };
/** A work-item's run has this many elements for each that it keeps, and at least `LEAST_RUN`. */
const RUN_PER_KEPT = { cpu: 512, gpu: 8 };
const LEAST_RUN = { cpu: 32_768, gpu: 64 };

interface Entry {
  key: number;
  place: number;
}

/**
 * A work-item keeps the best of its run in a heap whose root is the worst of them, and then writes them out best first.
 * The last run of a row takes the rest of it. Equal candidates thus stay in the order of their indices, from level to level.
 */
const heapKernel = memoise((read: Reader, locate: Locator, isFirst: boolean) =>
  kernel(
    {
      name: 'topK',
      args: [inout(read.returns), inout(u32), output(u32), input(u32), u32, u32, u32, u32, ...argumentsFor(read)],
      use: { read, locate, isFirst },
      ...ownSettings(u32),
    },
    (k, keys, places, bestIndices, indices, wanted, length, runs, each, ...operands) => {
      const { row, outer, run } = k.locate(runs, 1);
      const [root, first] = [k.u32(row * wanted), k.u32(run * each)];
      const entryAt = (at: number) => ({ key: keys[root + at], place: places[root + at] });
      const put = (at: number, { key, place }: Entry) => {
        [keys[root + at], places[root + at]] = [key, place];
      };
      const isWorse = (one: Entry, other: Entry) =>
        Number(one.key < other.key) | (Number(one.key === other.key) & Number(one.place > other.place));
      const sink = (from: number, size: number, entry: Entry) => {
        let at = from;
        for (let left = (2 * at + 1) | 0; left < size; left = (2 * at + 1) | 0) {
          const child = (left + isWorse(entryAt(Math.min(left + 1, size - 1)), entryAt(left))) | 0;
          const worst = entryAt(child);
          if (!isWorse(worst, entry)) break;
          put(at, worst);
          at = child;
        }
        put(at, entry);
      };
      const read = (place: number) => ({ key: k.read(outer, place, 0, ...operands), place });
      for (let at = (wanted - 1) | 0; at >= 0; at--) sink(at, wanted, read(first + at));
      const end = run === runs - 1 ? length : k.u32(first + each);
      for (let [at, worst] = [k.u32(first + wanted), keys[root]]; at < end; at++) {
        const entry = read(at);
        if (entry.key <= worst) continue;
        sink(0, wanted, entry);
        worst = keys[root];
      }
      for (let last = (wanted - 1) | 0; last >= 0; last--) {
        const worst = entryAt(0);
        sink(0, last, entryAt(last));
        keys[root + last] = worst.key;
        bestIndices[root + last] = k.isFirst ? worst.place : indices[outer * length + worst.place];
      }
    },
  ),
);

/** The least keeps the reads inside the row, where a fault has left the indices unwritten. */
const pickKernel = memoise((read: Reader) =>
  kernel(
    {
      name: 'pick',
      args: [output(read.returns), input(u32), u32, u32, ...argumentsFor(read)],
      use: { read },
      ...ownSettings(u32),
    },
    ({ globalId: { x }, read }, values, indices, wanted, length, ...operands) => {
      values[x] = read(Math.floor(x / wanted), Math.min(indices[x], length - 1), 0, ...operands);
    },
  ),
);

function rowsOf({ shape }: Source): Grouping {
  return [axesBetween(0, shape.length - 1), [shape.length - 1], []];
}

function selectByHeaps(job: Job, result: DeviceArray, array: DeviceArray, wanted: number): void {
  const { type } = job.device.info;
  const each = Math.max(wanted * RUN_PER_KEPT[type], LEAST_RUN[type]);
  const outer = result.length / wanted;
  let [source, indices] = [ordinalsOf(job, array, true), job.alloc(u32, 0) as DeviceArray];
  for (let isFirst = true; indices !== result; isFirst = false) {
    const length = source.length / outer;
    const runs = Math.max(1, Math.floor(length / each));
    const keys = job.alloc(source.type, [outer, runs * wanted]);
    const places = job.alloc(u32, keys.length);
    const best = runs === 1 ? result : job.alloc(u32, keys.length);
    const [locate, range] = spread(job, { outer, length, inner: 1 }, runs, job.isSerial);
    const { reader, args } = source.read(rowsOf(source));
    const sizes = [wanted, length, runs, each];
    job.launch(heapKernel(reader, locate, isFirst), range, [keys, places, best, indices, ...sizes, ...args]);
    [source, indices] = [new Source(job, keys), best];
  }
}

/** What `topK` gives. */
export interface Top<From, T extends ElementType, Q> {
  values: ArrayFrom<From, T, Q>;
  indices: ArrayFrom<From, typeof u32, Q>;
}

/**
 * The `k` greatest elements along the last axis, greatest first, and their indices. Of equal elements the one with the
 * lower index comes first. NaN is the greatest of all.
 */
export function topK<A extends Operand<NumericType>, Q extends Destination = Queue>(
  array: A,
  k: number,
  options?: AlgorithmOptions<Q>,
): Outcome<Q, Top<A, ElementOf<A>, Q>>;
export function topK(given: unknown, wanted: number, options: AlgorithmOptions<Destination> = {}): unknown {
  return Job.run('topK', [given], options, [], (job) => {
    const array = job.take('the array', given);
    checkNumeric('topK', array);
    checkCountable('topK', array);
    checkCount('topK: k', wanted);
    const last = axisOf('topK', -1, array.shape);
    const length = array.shape[last];
    if (wanted > length) throw job.invalid(`k is ${wanted}, which is more than the last axis's length of ${length}`);
    const shape = array.shape.with(last, wanted);
    const [values, indices] = [job.result(array.type, shape), job.result(u32, shape)];
    if (indices.length === 0) return { values, indices };
    if (wanted <= MOST_IN_HEAP[job.device.info.type]) selectByHeaps(job, indices, array, wanted);
    else {
      const order = job.alloc(u32, array.shape);
      orderRows(job, order, array, true);
      job.copy(indices, order.slice(...shape.map((size) => [0, size] as const)));
    }
    const words = new Source(job, wordsOf(array));
    const { reader, args } = words.read(rowsOf(words));
    job.launch(pickKernel(reader), values.length, [wordsOf(values), indices, wanted, length, ...args]);
    return { values, indices };
  });
}
