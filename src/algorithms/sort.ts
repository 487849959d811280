import { u32 } from '../core/types.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Queue } from '../runtime/api/queue.js';
import { isTypedArray } from '../runtime/bytes.js';
import { checkOptional } from '../runtime/checks.js';
import { sliceOf } from '../runtime/memory/slice.js';
import { Job } from './job.js';
import { axisOf, checkCountable, checkNumeric, checkShape, checkType } from './operands.js';
import { overlap } from './overlap.js';
import { orderRows, sortRows } from './sorting.js';
import type {
  AlgorithmOptions,
  ArrayFrom,
  Changed,
  Destination,
  IntoOr,
  NumericType,
  Operand,
  Outcome,
  Target,
} from './typing.js';

/** The options of `argsort`. */
export interface OrderOptions<Q extends Destination = Queue> extends AlgorithmOptions<Q> {
  /** Each line along this axis is sorted by itself. The default is the last. */
  axis?: number;
  /** Puts the greatest first. Equal keys still keep their order. */
  descending?: boolean;
}

/** The options of `sort`. */
export interface SortOptions<Q extends Destination = Queue> extends OrderOptions<Q> {
  /** An array of any type and the same shape, whose elements move with their keys. */
  values?: Target;
}

/** Checks the keys and the options. `turn` gives a view in which the axis to sort along has changed places with the last. */
function planOf(job: Job, keys: DeviceArray, { axis = -1, descending = false }: OrderOptions<Destination>) {
  const { operation } = job;
  checkNumeric(operation, keys);
  checkCountable(operation, keys);
  checkOptional(`${operation}: descending`, descending, 'boolean');
  const [along, last] = [axisOf(operation, axis, keys.shape), keys.shape.length - 1];
  const axes = keys.shape.map((_, at) => (at === last ? along : at === along ? last : at));
  const turn = (array: DeviceArray) => (along === last ? array : array.transpose(axes));
  return { turn, descending, length: keys.shape[along] };
}

/**
 * Sorts in place, and gives the array. The order is that of a typed array's `sort`: -0 before 0, and NaN last. Equal keys
 * keep their order.
 */
export function sort<A extends Operand<NumericType>, Q extends Destination = Queue>(
  array: A,
  options?: SortOptions<Q>,
): Outcome<Q, Changed<A>>;
export function sort(given: unknown, options: SortOptions<Destination> = {}): unknown {
  return Job.run('sort', [given, options?.values], options, ['values', 'descending', 'axis'], (job) => {
    const keys = job.inPlace('the array', given);
    const { turn, ...sorting } = planOf(job, keys, options);
    const views = [turn(keys)];
    if (options.values !== undefined) {
      const values = job.inPlace('values', options.values);
      if (!sliceOf(options.values) && !isTypedArray(options.values)) {
        throw job.invalid('values is an Arrow vector, which is never changed; use argsort and gather');
      }
      checkShape('sort', 'values', values.shape, keys.shape);
      if (overlap(given, options.values)) throw job.invalid('values overlaps the keys; give it an array of its own');
      views.push(turn(values));
    }
    const rows = views.map((view) => job.contiguous(view));
    sortRows(job, rows[0], rows[1], sorting);
    for (const [at, view] of views.entries()) if (rows[at] !== view) job.copy(view, rows[at]);
    return keys;
  });
}

/** The indices that would sort an array. Equal keys keep their order, -0 is equal to 0, and NaN is the greatest. */
export function argsort<
  A extends Operand<NumericType>,
  Into extends Target<typeof u32> | undefined = undefined,
  Q extends Destination = Queue,
>(array: A, options?: OrderOptions<Q> & { into?: Into }): Outcome<Q, IntoOr<Into, ArrayFrom<A, typeof u32, Q>>>;
export function argsort(given: unknown, options: OrderOptions<Destination> & { into?: unknown } = {}): unknown {
  return Job.run('argsort', [given], options, ['descending', 'axis', 'into'], (job) => {
    const keys = job.take('the array', given);
    const { turn, descending } = planOf(job, keys, options);
    const result = job.resultIn(options.into, u32, keys.shape);
    checkType('argsort', 'into', result, u32);
    const view = turn(result);
    const indices = view.contiguous ? view : job.alloc(u32, view.shape);
    orderRows(job, indices, turn(keys), descending);
    if (indices !== view) job.copy(view, indices);
    return result;
  });
}
