import { type ElementType, type ScalarType, u32 } from '../core/types.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { checkOptional, checkOptions, invalid } from '../runtime/checks.js';
import { type AlgorithmOptions, COMMON_OPTIONS, Job } from './job.js';
import { checkArray, checkCountable, checkNumeric, checkPartner, type NumericType, overlap } from './operands.js';
import {
  countKernel,
  DIGITS,
  keysPerLane,
  serialScatterKernel,
  TILED_LOCAL_BYTES,
  tiledScatterKernel,
} from './radix.js';
import { namedOperation, scanTiles } from './tiles.js';
import { wordOf } from './words.js';

/** The options of `sort`. */
export interface SortOptions extends AlgorithmOptions {
  /** An array of any type and the same length, whose elements move with their keys. */
  values?: DeviceArray;
  /** Puts the greatest first. Equal keys still keep their order. */
  descending?: boolean;
}

const SERIAL_STRETCH = 65_536;

function strategyFor(job: Job, type: ScalarType, valueType: ElementType | undefined) {
  if (job.groupSize === DIGITS && job.device.info.localMemoryBytes >= TILED_LOCAL_BYTES) {
    return { width: DIGITS, stretch: DIGITS * keysPerLane(type), scatter: tiledScatterKernel(type, valueType) };
  }
  return { width: 1, stretch: SERIAL_STRETCH, scatter: serialScatterKernel(type, valueType, SERIAL_STRETCH) };
}

/** Each pass sorts by one more byte, from the lowest, and moves everything to the other of two sets of arrays. */
function radixSort(job: Job, keys: DeviceArray, values: DeviceArray | undefined, descending: boolean): void {
  const type = keys.type as ScalarType;
  const { width, stretch, scatter } = strategyFor(job, type, values?.type);
  const groups = Math.ceil(keys.length / stretch);
  const counts = job.alloc(u32, groups * DIGITS);
  const flip = descending ? DIGITS - 1 : 0;
  const given = (values ? [keys, values] : [keys]).map((array) => array.as(wordOf(array.type)));
  const spare = given.map((array) => job.alloc(array.type, array.length));
  for (let pass = 0; pass < type.size; pass++) {
    const [from, to] = pass % 2 === 0 ? [given, spare] : [spare, given];
    const shift = pass * 8;
    job.launchGroups(countKernel(type, width, stretch), groups, width, [from[0], counts, shift, flip]);
    scanTiles(job, counts, namedOperation('sum', u32));
    job.launchGroups(scatter, groups, width, [from[0], to[0], from.at(-1), to.at(-1), counts, shift, flip]);
  }
  if (type.size % 2 === 0) return;
  for (const [at, array] of given.entries()) job.queue.copy(array, spare[at]);
}

/** Sorts in place, in the order of a typed array's `sort`: -0 before 0, and NaN last. Equal keys keep their order. */
export async function sort(array: DeviceArray<NumericType>, options: SortOptions = {}): Promise<void> {
  checkArray('sort', 'the array', array);
  checkNumeric('sort', array);
  checkCountable('sort', array);
  checkOptions('sort', options, ['values', 'descending', ...COMMON_OPTIONS]);
  const { values, descending = false } = options;
  checkOptional('sort: descending', descending, 'boolean');
  if (values !== undefined) {
    checkPartner('sort', 'values', values, array, { length: array.length });
    if (overlap(array, values)) throw invalid('sort: values overlaps the keys; give it an array of its own');
  }
  return Job.over('sort', array, options, (job) =>
    job.run(() => array.length > 0 && radixSort(job, array, values, descending)),
  );
}
