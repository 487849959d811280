import { type ElementType, output, type ScalarType, type StructType, type ValueOf } from '../core/types.js';
import { type KernelFunction, kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Queue } from '../runtime/api/queue.js';
import { isTypedArray, typeOfTypedArray } from '../runtime/bytes.js';
import { sliceOf } from '../runtime/memory/slice.js';
import { axesBetween, mergeAxes } from './addressing.js';
import { isFunc } from './callbacks.js';
import { Job } from './job.js';
import { LEAST_ROW } from './lines.js';
import { memoise } from './memoise.js';
import { checkType, type Settings } from './operands.js';
import { argumentsFor, listOf, type Reader, Source } from './source.js';
import type {
  ArrayFrom,
  Destination,
  ElementOf,
  IntoOr,
  ItemOf,
  Operand,
  Outcome,
  RealOption,
  Target,
} from './typing.js';

/** The options of `map`. */
export interface MapOptions<Result extends ElementType = ElementType, Q extends Destination = Queue>
  extends RealOption<Q> {
  /** Takes the results, in place of a new array. It may overlap the arrays that are read. */
  into?: Target<Result>;
  /** The type of the results. */
  type?: Result;
}

/** One array, or a list of arrays and plain values. */
export type Operands = Operand | readonly (Operand | number | bigint | boolean | Record<string, unknown>)[];
/** The union of the operands. */
export type EachOf<A> = A extends readonly unknown[] ? A[number] : A;
type ListOf<A> = A extends readonly unknown[] ? A : [A];
type ItemsOf<List> = { -readonly [At in keyof List]: ItemOf<List[At]> };
type TypesOf<List> = {
  readonly [At in keyof List]: List[At] extends DeviceArray<infer T>
    ? T
    : List[At] extends Uint8Array | Uint16Array
      ? ElementType
      : List[At] extends Operand
        ? ElementOf<List[At]>
        : ElementType;
};

/** A plain function or a `func` that takes one element of each operand. */
export type Transform<A, Result = unknown, Returns extends ElementType = ElementType> =
  | ((...items: Extract<ItemsOf<ListOf<A>>, unknown[]>) => Result)
  | KernelFunction<Extract<TypesOf<ListOf<A>>, readonly ElementType[]>, Returns>;

type StoredType<Value, Held> = [Value] extends [boolean]
  ? ScalarType<'bool'>
  : [Value] extends [bigint]
    ? ScalarType<
        [Extract<Held, ScalarType<'i64' | 'u64'>>['name'], 'u64'] extends ['u64', Extract<Held, ScalarType>['name']]
          ? 'u64'
          : 'i64'
      >
    : [Value] extends [number | boolean]
      ? ScalarType<[Held] extends [ScalarType<'f32' | 'f16'>] ? 'f32' : 'f64'>
      : [Value] extends [ValueOf<Extract<Held, StructType>>]
        ? Extract<Held, StructType>
        : StructType;

/** The type of what a function makes of operands, unless `Chosen` says. */
export type MappedType<A, F, Chosen = undefined> = Chosen extends ElementType
  ? Chosen
  : F extends KernelFunction<readonly ElementType[], infer Returns extends ElementType>
    ? Returns
    : F extends (...items: never) => infer Value
      ? StoredType<Value, ElementOf<EachOf<A>>>
      : ElementOf<EachOf<A>>;

const mapKernel = memoise((read: Reader, settings: Settings, hasRows: boolean) =>
  kernel(
    { name: 'map', args: [output(read.returns), ...argumentsFor(read)], use: { read, hasRows }, ...settings },
    (k, results, ...operands) => {
      const [row, column] = [k.hasRows ? k.globalId.y : 0, k.globalId.x];
      const place = row * k.globalSize.x + column;
      results[place] = k.read(row, column, place, ...operands);
    },
  ),
);

/** Stores a source's elements in a contiguous array. A CPU goes by rows, along which it finds them without dividing. */
export function store(job: Job, results: DeviceArray, source: Source): void {
  const { shape, length, axes } = source;
  const isEven = (from: number) => axes.every((each) => mergeAxes(each, axesBetween(from, shape.length)).length <= 1);
  let split = 0;
  while (job.isSerial && !isEven(split)) split++;
  const width = shape.slice(split).reduce((count, size) => count * size, 1);
  if (width < LEAST_ROW) split = 0;
  const { reader, args } = source.read([axesBetween(0, split), axesBetween(split, shape.length), []], true);
  const range = split > 0 ? ([width, length / width] as const) : length;
  job.launch(mapKernel(reader, source.settings, split > 0), range, [results, ...args]);
}

/**
 * Applies a function to each element, and gives an array of the results. With a list of arrays and plain values, the
 * function receives one element of each, and the arrays broadcast.
 */
export function map<
  const A extends Operands,
  F extends Transform<A>,
  T extends ElementType | undefined = undefined,
  Into extends Target | undefined = undefined,
  Q extends Destination = Queue,
>(
  operands: A,
  transform: F,
  options?: Omit<MapOptions<ElementType, Q>, 'into' | 'type'> & { into?: Into; type?: T },
): Outcome<Q, IntoOr<Into, ArrayFrom<EachOf<A>, MappedType<A, F, T>, Q>>>;
export function map(given: unknown, transform: unknown, options: MapOptions<ElementType, Destination> = {}): unknown {
  return Job.run('map', listOf(given), options, ['into', 'type', 'real'], (job) => {
    const { into, real } = options;
    const ofInto = isTypedArray(into) ? typeOfTypedArray(into) : sliceOf(into)?.type;
    const { type = isFunc(transform) ? undefined : ofInto } = options;
    const source = new Source(job, given, { transform, type, real });
    const results = job.resultIn(into, source.type, source.shape);
    checkType('map', 'into', results, source.type);
    store(job, results, source);
    return results;
  });
}
