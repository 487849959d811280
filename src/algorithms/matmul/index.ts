/** The shapes and types of a matrix product. `product.ts` computes it. */
import { countOf, isSameShape, showShape } from '../../core/axes.js';
import { type ElementType, f32, f64, i32, type ScalarType, u32 } from '../../core/types.js';
import type { DeviceArray } from '../../runtime/api/array.js';
import type { Queue } from '../../runtime/api/queue.js';
import { Job } from '../job.js';
import { checkCount, checkNumeric, checkType, isFloat } from '../operands.js';
import type {
  AlgorithmOptions,
  ArrayFrom,
  Destination,
  ElementOf,
  IntoOr,
  NumericType,
  Operand,
  Outcome,
  Target,
} from '../typing.js';
import { type Factor, multiply } from './product.js';

/** The options of `matmul`. */
export interface MatmulOptions<
  T extends NumericType = NumericType,
  Q extends Destination = Queue,
  Into = Target<T> | undefined,
> extends AlgorithmOptions<Q> {
  /** For flat arrays, give all three sizes: `a` is `rows` by `inner`, and `b` is `inner` by `columns`. */
  rows?: number;
  inner?: number;
  columns?: number;
  /** Takes the product, in place of a new array. Its type is that of the factors, or a wider one. It may overlap them. */
  into?: Into;
}

type ProductOf<T extends ElementType> =
  T extends ScalarType<infer Name>
    ? ScalarType<Name extends 'i8' ? 'i32' : Name extends 'u8' ? 'u32' : Name extends 'i16' | 'u16' ? 'f64' : Name>
    : never;

/** Two products of these would already outgrow their own type. */
const WIDENED: Partial<Record<string, ScalarType>> = { i8: i32, u8: u32, i16: f64, u16: f64 };

function canHold(wide: ElementType, narrow: ElementType): boolean {
  if (wide === narrow || wide === f64) return true;
  const keepsKind = isFloat(wide) || (!isFloat(narrow) && (wide.name[0] === 'i' || narrow.name[0] === 'u'));
  return keepsKind && wide.size > narrow.size;
}

/** The type in which terms are multiplied and added. Doubles hold a sum of small integers exactly. */
function sumTypeOf(factors: ElementType, { type, clamped }: DeviceArray): ScalarType {
  if (isFloat(type) || clamped) return isFloat(factors) && type !== f64 ? f32 : f64;
  return type.size === 8 ? (type as ScalarType) : i32;
}

function withSizes(job: Job, a: DeviceArray, b: DeviceArray, options: MatmulOptions): DeviceArray[] {
  const { rows, inner, columns } = options;
  for (const [name, size] of Object.entries({ rows, inner, columns })) checkCount(`matmul: ${name}`, size);
  const shaped = (role: string, array: DeviceArray, shape: number[]) => {
    if (isSameShape(array.shape, shape)) return array;
    if (array.shape.length === 1 && array.length === countOf(shape)) return job.contiguous(array).reshape(shape);
    const found =
      array.shape.length === 1
        ? `length ${array.length}, not ${countOf(shape)}`
        : `the shape ${showShape(array.shape)}`;
    throw job.invalid(`${role} (${shape.join(' by ')}) has ${found}`);
  };
  return [shaped('a', a, [rows!, inner!]), shaped('b', b, [inner!, columns!])];
}

/** The axes before the last two, lined up at their ends. Undefined unless they broadcast. */
function batchOf(a: readonly number[], b: readonly number[]): number[] | undefined {
  const rank = Math.max(a.length, b.length);
  const [left, right] = [a, b].map((shape) => padded(shape, rank).slice(0, -2));
  const batch = left.map((size, axis) => (size === 1 ? right[axis] : size));
  return right.every((size, axis) => size === 1 || size === batch[axis]) ? batch : undefined;
}

function padded(shape: readonly number[], rank: number): number[] {
  return [...Array<number>(rank - shape.length).fill(1), ...shape];
}

/** A list of matrices. It is a view unless the array has gaps, or its batch is out of order. */
function stacked(job: Job, array: DeviceArray): DeviceArray {
  const { shape } = array;
  if (shape.length === 3) return array;
  const [rows, columns] = shape.slice(-2);
  const swapped = array.transpose([...shape.slice(2).keys(), -1, -2]);
  if (!array.contiguous && swapped.contiguous) return swapped.reshape([-1, columns, rows]).transpose([0, 2, 1]);
  return job.contiguous(array).reshape([-1, rows, columns]);
}

/** Repeats an array along an axis of size 1, by doubling what has been copied so far. */
function repeated(job: Job, array: DeviceArray, axis: number, count: number): DeviceArray {
  const copies = job.alloc(array.type, array.shape.with(axis, count));
  const part = (from: number, length: number) => copies.slice(...Array(axis), [from, from + length]);
  job.copy(part(0, 1), array);
  for (let done = 1; done < count; done *= 2) job.copy(part(done, done), part(0, Math.min(done, count - done)));
  return copies;
}

/** An axis that is broadcast costs nothing, unless it lies between two that are not. */
function factorOf(job: Job, array: DeviceArray, batch: readonly number[]): Factor {
  const own = array.shape.slice(0, -2);
  const sizes = batch.slice(batch.length - own.length);
  const [first, last] = [own.findIndex((size) => size > 1), own.findLastIndex((size) => size > 1)];
  const gap = own.findIndex((size, axis) => first < axis && axis < last && size < sizes[axis]);
  if (gap >= 0) return factorOf(job, repeated(job, array, gap, sizes[gap]), batch);
  return { matrices: stacked(job, array), repeats: countOf(sizes.slice(last + 1)) };
}

/**
 * The matrix product, as NumPy's `matmul` gives it: of the last two axes, with any before them broadcast. Integers of 8 bits
 * give 32 bits, and those of 16 give `f64`.
 */
export function matmul<
  A extends Operand<NumericType>,
  B extends Operand<ElementOf<A>>,
  Q extends Destination = Queue,
  Into extends Target<NumericType> | Uint8ClampedArray | undefined = undefined,
>(
  a: A,
  b: B,
  options?: MatmulOptions<NumericType, Q, Into>,
): Outcome<Q, IntoOr<Into, ArrayFrom<A | B, ProductOf<ElementOf<A>>, Q>>>;
export function matmul(first: unknown, second: unknown, options: MatmulOptions = {}): unknown {
  return Job.run('matmul', [first, second], options, ['rows', 'inner', 'columns', 'into'], (job) => {
    let a = job.take('a', first, (second as DeviceArray | undefined)?.type);
    let b = job.take('b', second, a.type);
    checkNumeric('matmul', a, 'a');
    checkType('matmul', 'b', b, a.type);
    const hasSizes = [options.rows, options.inner, options.columns].some((size) => size !== undefined);
    const isFlat = hasSizes && a.shape.length === 1 && b.shape.length === 1;
    if (hasSizes) [a, b] = withSizes(job, a, b, options);

    const refuse = (problem: string) =>
      job.invalid(`a has the shape ${showShape(a.shape)} and b ${showShape(b.shape)}, but ${problem}`);
    if (a.shape.length === 0 || b.shape.length === 0) throw refuse('each needs an axis; map multiplies by a number');
    const [isRow, isColumn] = [a, b].map(({ shape }) => shape.length === 1);
    const left = isRow ? job.contiguous(a).reshape([1, a.length]) : a;
    const right = isColumn ? job.contiguous(b).reshape([b.length, 1]) : b;
    const [[rows, inner], [terms, columns]] = [left, right].map(({ shape }) => shape.slice(-2));
    if (inner !== terms) {
      const remedy = isRow && isColumn ? '; for flat matrices, give { rows, inner, columns }' : '';
      throw refuse(`their inner sizes, ${inner} and ${terms}, must be equal${remedy}`);
    }
    const batch = batchOf(left.shape, right.shape);
    if (!batch) throw refuse('the axes before their last two do not broadcast');

    const shape = [...batch, ...(isRow ? [] : [rows]), ...(isColumn ? [] : [columns])];
    const isShapedInto = ((options.into as DeviceArray | undefined)?.shape?.length ?? 1) > 1;
    const wanted = isFlat && !isShapedInto ? [rows * columns] : shape;
    const result = job.resultIn(options.into, options.into ? a.type : (WIDENED[a.type.name] ?? a.type), wanted);
    checkNumeric('matmul', result, 'into');
    if (!canHold(result.type, a.type)) {
      throw job.invalid(`into holds ${result.type.name}, which is neither ${a.type.name} nor a wider type`);
    }
    if (result.length === 0) return result;
    if (inner === 0) job.fill(result);
    else {
      const factors = [left, right].map((array) => factorOf(job, array, batch));
      multiply(job, factors[0], factors[1], result.reshape([-1, rows, columns]), sumTypeOf(a.type, result));
    }
    return result;
  });
}
