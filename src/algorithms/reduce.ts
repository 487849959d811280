import { bool, type ElementType, readValue, type ScalarType, type TypedArray, type ValueOf } from '../core/types.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Context } from '../runtime/api/context.js';
import type { Device } from '../runtime/api/device.js';
import type { Queue } from '../runtime/api/queue.js';
import { stateOfDevice } from '../runtime/device-state.js';
import type { Block } from '../runtime/memory/block.js';
import { sliceOf } from '../runtime/memory/slice.js';
import { axesBetween } from './addressing.js';
import { declaredType } from './callbacks.js';
import {
  type Combiner,
  FOLD_NAMES,
  type Fold,
  type FoldName,
  halvesFold,
  namedFold,
  operationOf,
  orSum,
} from './folds.js';
import { Job } from './job.js';
import type { EachOf, MappedType, Operands, Transform } from './map.js';
import { memoise } from './memoise.js';
import { axisOf, checkCountable, checkType, isFloat } from './operands.js';
import { foldLines, MOST_STRETCHES, stretchPass } from './reduction.js';
import { listOf, Source } from './source.js';
import type { ArrayFrom, Destination, ElementOf, IntoOr, Operand, Outcome, RealOption, Target } from './typing.js';

/** The options of `reduce`. */
export interface ReduceOptions<Q extends Destination = Queue> extends RealOption<Q> {
  /** Combines the elements along this axis only, and gives an array that has the other axes. */
  axis?: number;
  /** A function, as for `map`, whose results are combined. They are never stored. */
  map?: unknown;
  /** The type that the elements, or the results of `map`, are converted to before they are combined. */
  type?: ElementType;
  /** Takes the results, in place of a new array or a value. */
  into?: Target;
}

/** A sum of 32-bit integers is a bigint only where a number could not hold it exactly. */
export type SumOf<T extends ElementType> =
  T extends ScalarType<'i32' | 'u32'> ? number | bigint : T extends typeof bool ? number : ValueOf<T>;

/** A plain function or a `func` that combines two elements. */
export type Combining<T extends ElementType> = Combiner<T> | ((a: ValueOf<T>, b: ValueOf<T>) => ValueOf<T>);

/** The type of the elements of an array of results. */
export type FoldedType<T extends ElementType, Op> = Op extends 'argmin' | 'argmax' | 'count'
  ? ScalarType<'u32'>
  : T extends ScalarType<'f16' | 'f32' | 'f64'>
    ? T
    : Op extends 'mean' | ((a: never, b: never) => number)
      ? ScalarType<'f64'>
      : Op extends 'sum'
        ? ScalarType<T extends ScalarType<'u8' | 'u16' | 'u32' | 'u64'> ? 'u64' : 'i64'>
        : T;

type FoldedValue<T extends ElementType, Op> = Op extends 'sum' ? SumOf<T> : ValueOf<FoldedType<T, Op>>;

type Reduced<A, T extends ElementType, Op, Axis, Into, Q> = Outcome<
  Q,
  IntoOr<Into, [Axis, Q] extends [undefined, Queue] ? FoldedValue<T, Op> : ArrayFrom<EachOf<A>, FoldedType<T, Op>, Q>>
>;

/** The options that decide the result's type. */
type Choices<T, Axis, Into, Q extends Destination> = RealOption<Q> & { type?: T; axis?: Axis; into?: Into };

/** Memory for the totals of the stretches. */
interface Totals {
  array: DeviceArray;
  values: TypedArray;
  /** Set where `values` is the array's own memory, which the CPU then reads in place. */
  block: Block | undefined;
}

/** One is kept, as making it costs as much as a launch. */
const sparesOf = memoise((_context: Context, _device: Device, _type: ScalarType): { spare?: Totals } => ({}));

function createTotals({ context, device }: Job, type: ScalarType): Totals {
  const { mapping } = stateOfDevice(device).native.capabilities;
  const array = context.alloc(type, MOST_STRETCHES, { device, kind: mapping ? 'host' : 'device' });
  const { block, mapped } = sliceOf(array)!;
  if (!mapped) return { array, values: new type.arrayClass(MOST_STRETCHES), block: undefined };
  return { array, values: new type.arrayClass(mapped.buffer, mapped.byteOffset, MOST_STRETCHES), block };
}

/** A plain loop, which is fast long before a callback would be. */
function combineOnHost(totals: TypedArray, count: number, name: 'sum' | 'min' | 'max'): number {
  let result = totals[0] as number;
  for (let at = 1; at < count; at++) {
    const total = totals[at] as number;
    if (name === 'sum') result += total;
    else if (typeof total === 'number') result = Math[name](result, total);
    else if (name === 'min' ? total < result : total > result) result = total;
  }
  return result;
}

/** Takes one launch, whose totals JavaScript combines. */
function foldStretches(job: Job, source: Source, name: 'sum' | 'min' | 'max'): () => number | bigint {
  const fold = namedFold(name, source.type as ScalarType);
  const spares = sparesOf(job.context, job.device, fold.combine.returns);
  const totals = spares.spare ?? createTotals(job, fold.combine.returns);
  spares.spare = undefined;
  // The context may be disposed of before the results have been read.
  totals.block?.retain();
  let isGood = false;
  job.atEnd(() => {
    // After a failure it might be spoiled, or still in use.
    if (isGood && !spares.spare) spares.spare = totals;
    else totals.array.dispose();
    totals.block?.release();
  });
  const pass = stretchPass(job, source, [[], axesBetween(0, source.shape.length), []], source.length, fold);
  pass.launch(totals.array, true, false, source.length);
  if (!totals.block) job.copy(totals.values, totals.array);
  return () => {
    isGood = true;
    return combineOnHost(totals.values, pass.parts, name);
  };
}

function foldToValue(job: Job, source: Source, fold: Fold): () => unknown {
  const result = job.alloc(fold.finish.returns, 1);
  foldLines(job, result, source, undefined, fold);
  const { buffer } = job.fetch(result);
  return () => readValue(result.type, new DataView(buffer), 0);
}

/** That of integers is exact. */
function sumOf(job: Job, source: Source): () => number | bigint {
  const type = source.type as ScalarType;
  const isWide = type.size === 8 && !isFloat(type);
  if (source.length === 0) return () => (isWide ? 0n : 0);
  if (isWide) {
    const halves = foldToValue(job, source, halvesFold(type)) as () => { high: bigint; low: bigint };
    return () => (halves().high << 32n) + halves().low;
  }
  const sum = foldStretches(job, source, 'sum');
  return () => {
    const total = sum();
    return Number.isSafeInteger(Number(total)) ? Number(total) : total;
  };
}

function reduceToValue(job: Job, source: Source, operation: Fold | FoldName, fold: Fold): () => unknown {
  if (operation === 'sum') return sumOf(job, source);
  if (operation === 'mean') {
    const sum = sumOf(job, source);
    return () => Number(sum()) / source.length;
  }
  const isExtreme = operation === 'min' || operation === 'max';
  return isExtreme && source.type !== bool ? foldStretches(job, source, operation) : foldToValue(job, source, fold);
}

/**
 * Combines all elements into one value, or those along an axis into an array. The operation is `'sum'` unless given. Float
 * results are the same in every run on one device.
 */
export function reduce<
  A extends Operand<ScalarType>,
  Op extends FoldName = 'sum',
  T extends ElementType | undefined = undefined,
  Axis extends number | undefined = undefined,
  Into extends Target | undefined = undefined,
  Q extends Destination = Queue,
>(
  array: A,
  operation?: Op,
  options?: Choices<T, Axis, Into, Q>,
): Reduced<A, MappedType<A, undefined, T>, NoInfer<Op>, Axis, Into, Q>;
/** Combines the results of `map`, which are never stored. */
export function reduce<
  const A extends Operands,
  F extends Transform<A>,
  Op extends FoldName,
  T extends ElementType | undefined = undefined,
  Axis extends number | undefined = undefined,
  Into extends Target | undefined = undefined,
  Q extends Destination = Queue,
>(
  operands: A,
  operation: Op,
  options: Choices<T, Axis, Into, Q> & { map: F },
): Reduced<A, MappedType<A, F, T>, Op, Axis, Into, Q>;
/** Combines the elements, in their order, by an associative function. */
export function reduce<
  A extends Operand,
  C extends Combining<ElementOf<A>>,
  T extends ElementType | undefined = undefined,
  Axis extends number | undefined = undefined,
  Into extends Target | undefined = undefined,
  Q extends Destination = Queue,
>(
  array: A,
  combine: C,
  options?: Choices<T, Axis, Into, Q>,
): Reduced<A, MappedType<A, undefined, T>, T extends undefined ? C : undefined, Axis, Into, Q>;
/** The same for the results of `map`. Unless the function's parameters say otherwise, tsc takes those for numbers. */
export function reduce<
  const A extends Operands,
  F extends Transform<A>,
  Value = number,
  T extends ElementType | undefined = undefined,
  Axis extends number | undefined = undefined,
  Into extends Target | undefined = undefined,
  Q extends Destination = Queue,
>(
  operands: A,
  combine: ((a: Value, b: Value) => Value) | Combiner<ElementType>,
  options: Choices<T, Axis, Into, Q> & { map: F },
): Reduced<A, MappedType<A, F, T>, undefined, Axis, Into, Q>;
/** The sum of the elements, or of the results of `map`. */
export function reduce<
  const A extends Operands,
  F extends Transform<A>,
  T extends ElementType | undefined = undefined,
  Axis extends number | undefined = undefined,
  Into extends Target | undefined = undefined,
  Q extends Destination = Queue,
>(
  operands: A,
  options: Choices<T, Axis, Into, Q> & { map?: F },
): Reduced<A, MappedType<A, Transform<A> extends F ? undefined : F, T>, 'sum', Axis, Into, Q>;
export function reduce(given: unknown, second?: unknown, third?: ReduceOptions<Destination>): unknown {
  const [how, options] = orSum(second, third);
  return Job.run('reduce', listOf(given), options, ['axis', 'map', 'type', 'into', 'real'], (job) => {
    const { map: transform, type, into, real } = options;
    const choices = transform === undefined ? { type, hint: declaredType(how, 0) } : { type, transform, real };
    const source = new Source(job, given, choices);
    const operation = operationOf(
      'reduce',
      how,
      FOLD_NAMES,
      { type: source.type, keepsType: type !== undefined },
      real,
    );
    const fold = typeof operation === 'string' ? namedFold(operation, source.type as ScalarType) : operation;
    const axis = options.axis === undefined ? undefined : axisOf('reduce', options.axis, source.shape);
    const length = axis === undefined ? source.length : source.shape[axis];
    if (length === 0 && how !== 'sum' && how !== 'mean') {
      const [what, name] = [axis === undefined ? 'the array' : `axis ${axis}`, operation === fold ? 'a function' : how];
      throw job.invalid(`${what} is empty, so ${name} has no result`);
    }
    if (how === 'argmin' || how === 'argmax') checkCountable('reduce', { length });
    if (axis === undefined && into === undefined && !job.isRecorded) return reduceToValue(job, source, operation, fold);
    const results = job.resultIn(into, fold.finish.returns, axis === undefined ? [] : source.shape.toSpliced(axis, 1));
    checkType('reduce', 'into', results, fold.finish.returns);
    if (source.length > 0) foldLines(job, results, source, axis, fold);
    else job.fill(results, how === 'mean' ? NaN : undefined);
    return results;
  });
}
