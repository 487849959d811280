/** Sorts each row of an array by itself. Every way is stable. */
import { type ElementType, inout, input, output, type ScalarType, u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Job } from './job.js';
import { type Locator, spread } from './lines.js';
import { memoise } from './memoise.js';
import { ownSettings } from './operands.js';
import { storeOrdinals } from './ordinals.js';
import { sumCounts } from './prefixes.js';
import {
  DIGITS,
  keysPerLane,
  serialCountKernel,
  serialScatterKernel,
  TILED_LOCAL_BYTES,
  tiledCountKernel,
  tiledScatterKernel,
} from './radix.js';
import { mover, wordOf, wordsOf } from './words.js';

export interface Sorting {
  /** Of a row. */
  length: number;
  descending?: boolean;
  /** Only this many of the keys' low bytes differ. */
  bytes?: number;
}

const SERIAL_STRETCH = 65_536;
/** Up to this length, comparing all pairs of a row is faster than counting its digits. */
const MOST_RANKED = { cpu: 96, gpu: 1024 };

/** An element's place is the number of those in its row that come before it. */
const rankKernel = memoise((key: ElementType, value: ElementType | undefined, locate: Locator, descending: boolean) => {
  const [keys, values] = [wordOf(key), wordOf(value ?? key)];
  return kernel(
    {
      name: 'sortByRanks',
      args: [input(keys), input(keys), output(keys), input(values), inout(values), u32],
      use: { locate, descending, move: mover(value ?? key), hasValues: !!value },
      ...ownSettings(keys),
    },
    (k, ordinals, keys, sortedKeys, values, sortedValues, length) => {
      const { row, across } = k.locate(1, length);
      const first = row * length;
      const mine = ordinals[first + across];
      let rank = 0;
      for (let at = 0; at < length; at++) {
        const other = ordinals[first + at];
        const isAhead = Number(k.descending ? other > mine : other < mine);
        rank = (rank + (isAhead | (Number(other === mine) & Number(at < across)))) | 0;
      }
      sortedKeys[first + rank] = keys[first + across];
      if (k.hasValues) k.move(sortedValues, first + rank, values, first + across);
    },
  );
});

const countingKernel = memoise(() =>
  kernel({ name: 'countUp', args: [output(u32), u32], ...ownSettings(u32) }, (k, indices, length) => {
    indices[k.globalId.x] = k.globalId.x % length;
  }),
);

/** Sets each element to its index in its row. */
export function countUp(job: Job, indices: DeviceArray, length: number): DeviceArray {
  job.launch(countingKernel(), indices.length, [indices, length]);
  return indices;
}

function strategyFor(job: Job, type: ScalarType, valueType: ElementType | undefined) {
  if (job.groupSize === DIGITS && job.device.info.localMemoryBytes >= TILED_LOCAL_BYTES) {
    const stretch = DIGITS * keysPerLane(type);
    return { width: DIGITS, stretch, count: tiledCountKernel(type), scatter: tiledScatterKernel(type, valueType) };
  }
  const stretch = SERIAL_STRETCH;
  const count = serialCountKernel(type, stretch);
  return { width: 1, stretch, count, scatter: serialScatterKernel(type, valueType, stretch) };
}

/**
 * The arrays are contiguous. Each pass moves everything to the other of two sets of arrays. Those of a radix sort go by
 * one more byte each, from the lowest.
 */
export function sortRows(job: Job, keys: DeviceArray, values: DeviceArray | undefined, sorting: Sorting): void {
  if (keys.length === 0 || sorting.length === 1) return;
  const type = keys.type as ScalarType;
  const { length, descending = false, bytes = type.size } = sorting;
  const rows = keys.length / length;
  let from = (values ? [keys, values] : [keys]).map(wordsOf);
  let to = from.map((array) => job.alloc(array.type, array.shape));
  const given = from;
  const move = () => {
    const arrays = [from[0], to[0], from.at(-1), to.at(-1)];
    [from, to] = [to, from];
    return arrays;
  };
  if (length <= MOST_RANKED[job.device.info.type]) {
    const [locate, range] = spread(job, { outer: rows, length: 1, inner: length }, 1);
    const ordinals = storeOrdinals(job, keys, false);
    job.launch(rankKernel(type, values?.type, locate, descending), range, [ordinals, ...move(), length]);
  } else {
    const { width, stretch, count, scatter } = strategyFor(job, type, values?.type);
    const stretches = Math.ceil(length / stretch);
    const groups = width > 1 ? rows * stretches : Math.min(rows * stretches, Math.ceil(keys.length / stretch));
    const counts = job.alloc(u32, rows * stretches * DIGITS);
    for (let shift = 0; shift < 8 * bytes; shift += 8) {
      const pass = [counts, shift, descending ? DIGITS - 1 : 0, length, stretches];
      job.launchGroups(count, groups, width, [from[0], ...pass]);
      sumCounts(job, counts);
      job.launchGroups(scatter, groups, width, [...move(), ...pass]);
    }
  }
  if (from !== given) for (const [at, array] of given.entries()) job.copy(array, from[at]);
}

/** Stores the indices that put each row of an array in order. As in a comparison, -0 is equal to 0. */
export function orderRows(job: Job, indices: DeviceArray, array: DeviceArray, descending: boolean): void {
  const length = array.shape.at(-1)!;
  sortRows(job, storeOrdinals(job, array, true), countUp(job, indices, length), { length, descending });
}
