import { type ElementType, input, output, u32 } from '../core/types.js';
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

/** The sizes of a work-item's heap. For a greater `k`, the rows are sorted. */
const HEAPS = { cpu: [32, 1024], gpu: [32] };
/** A work-item's run has this many elements for each that it keeps, and at least `LEAST_RUN`. */
const RUN_PER_KEPT = { cpu: 64, gpu: 8 };
const LEAST_RUN = { cpu: 16_384, gpu: 64 };

/**
 * A work-item keeps the best of its run in a heap whose root is the worst of them, and then writes them out best first.
 * The last run of a row takes the rest of it. Equal candidates thus stay in the order of their indices, from level to level.
 */
const heapKernel = memoise((read: Reader, locate: Locator, capacity: number, isFirst: boolean) =>
  kernel(
    {
      name: 'topK',
      args: [output(read.returns), output(u32), input(u32), u32, u32, u32, u32, ...argumentsFor(read)],
      use: { read, locate, capacity, isFirst, word: read.returns },
      ...ownSettings(u32),
    },
    (k, bestKeys, bestIndices, indices, wanted, length, runs, each, ...operands) => {
      const { row, outer, run } = k.locate(runs, 1);
      const [keys, places] = [k.array(k.word, k.capacity), k.array(k.u32, k.capacity)];
      const isWorse = (at: number, key: number, place: number) =>
        keys[at] < key || (keys[at] === key && places[at] > place);
      const sink = (from: number, size: number, key: number, place: number) => {
        let at = from;
        for (let child = (2 * at + 1) | 0; child < size; child = (2 * at + 1) | 0) {
          if (child + 1 < size && isWorse(child + 1, keys[child], places[child])) child = (child + 1) | 0;
          if (!isWorse(child, key, place)) break;
          [keys[at], places[at], at] = [keys[child], places[child], child];
        }
        [keys[at], places[at]] = [key, place];
      };
      const first = run * each;
      for (let at = (wanted - 1) | 0; at >= 0; at--)
        sink(at, wanted, k.read(outer, first + at, 0, ...operands), first + at);
      const end = run === runs - 1 ? length : first + each;
      let worst = keys[0];
      for (let at = first + wanted; at < end; at++) {
        const key = k.read(outer, at, 0, ...operands);
        if (key <= worst) continue;
        sink(0, wanted, key, at);
        worst = keys[0];
      }
      for (let last = (wanted - 1) | 0; last >= 0; last--) {
        bestKeys[row * wanted + last] = keys[0];
        bestIndices[row * wanted + last] = k.isFirst ? places[0] : indices[outer * length + places[0]];
        sink(0, last, keys[last], places[last]);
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

function selectByHeaps(job: Job, result: DeviceArray, array: DeviceArray, wanted: number, capacity: number): void {
  const { type } = job.device.info;
  const each = Math.max(wanted * RUN_PER_KEPT[type], LEAST_RUN[type]);
  const outer = result.length / wanted;
  let [source, indices] = [ordinalsOf(job, array, true), job.alloc(u32, 0) as DeviceArray];
  for (let isFirst = true; indices !== result; isFirst = false) {
    const length = source.length / outer;
    const runs = Math.max(1, Math.floor(length / each));
    const keys = job.alloc(source.type, [outer, runs * wanted]);
    const best = runs === 1 ? result : job.alloc(u32, keys.length);
    const [locate, range] = spread(job, { outer, length, inner: 1 }, runs, job.isSerial);
    const { reader, args } = source.read(rowsOf(source));
    const sizes = [wanted, length, runs, each];
    job.launch(heapKernel(reader, locate, capacity, isFirst), range, [keys, best, indices, ...sizes, ...args]);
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
    const capacity = HEAPS[job.device.info.type].find((size) => wanted <= size);
    if (capacity) selectByHeaps(job, indices, array, wanted, capacity);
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
