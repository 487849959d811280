import { input, output, u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { Job } from './job.js';
import { memoise } from './memoise.js';
import {
  type AnyNumber,
  checkCount,
  checkNumeric,
  checkShape,
  checkType,
  ownSettings,
  workingTypeOf,
} from './operands.js';
import type { AlgorithmOptions, NumericType } from './typing.js';

/** The shapes for `matmul`: `a` is `rows` by `inner`, and `b` is `inner` by `columns`. */
export interface MatmulOptions<T extends NumericType = NumericType> extends AlgorithmOptions {
  rows: number;
  inner: number;
  columns: number;
  /** Takes the product, in place of a new array. It may overlap `a` or `b`. */
  into?: DeviceArray<T>;
}

const SPAN = 4;

/**
 * A square group, `side` by `side`, computes a square tile of the product, and each work-item `span` by `span` elements
 * of that in registers. The tile's rows of `a` and columns of `b` pass through local memory, `side` terms at a time.
 */
const matmulKernel = memoise((type: AnyNumber, side: number, clamps: boolean) =>
  kernel(
    {
      name: 'matmul',
      args: [input(type), input(type), output(type), u32, u32, u32],
      use: { sum: workingTypeOf(type), side, span: SPAN, clamps },
      ...ownSettings(type),
    },
    ({ localId, groupId, local, array, barrier, sum, side, span, clamps }, a, b, product, rows, inner, columns) => {
      const tile = side * span;
      const [tileOfA, tileOfB] = [local(sum, tile * side), local(sum, side * tile)];
      const sums = array(sum, span * span);
      const [x, y] = [localId.x, localId.y];
      const rowAt = (step: number) => groupId.y * tile + step * side + y;
      const columnAt = (step: number) => groupId.x * tile + step * side + x;
      for (let first = 0; first < inner; first += side) {
        for (let step = 0; step < span; step++) {
          const [row, column] = [rowAt(step), columnAt(step)];
          tileOfA[(step * side + y) * side + x] = row < rows && first + x < inner ? a[row * inner + first + x] : sum(0);
          tileOfB[y * tile + step * side + x] =
            column < columns && first + y < inner ? b[(first + y) * columns + column] : sum(0);
        }
        barrier();
        for (let term = 0; term < side; term++) {
          for (let down = 0; down < span; down++) {
            for (let across = 0; across < span; across++) {
              const total =
                sums[down * span + across] +
                tileOfA[(down * side + y) * side + term] * tileOfB[term * tile + across * side + x];
              sums[down * span + across] = clamps ? Math.min(total, 255) : total;
            }
          }
        }
        barrier();
      }
      for (let at = 0; at < span * span; at++) {
        const [row, column] = [rowAt(Math.floor(at / span)), columnAt(at % span)];
        if (row < rows && column < columns) product[row * columns + column] = sums[at];
      }
    },
  ),
);

/** The product of two matrices, each stored row by row. An integer that outgrows the type wraps or is clamped. */
export async function matmul<T extends NumericType>(
  a: DeviceArray<T>,
  b: DeviceArray<NoInfer<T>>,
  options: MatmulOptions<NoInfer<T>>,
): Promise<DeviceArray<T>> {
  return Job.run('matmul', [a, b], options, ['rows', 'inner', 'columns', 'into'], (job) => {
    const [left, right] = [job.contiguous(job.take('a', a)), job.contiguous(job.take('b', b))];
    checkNumeric('matmul', left);
    const { rows, inner, columns, into } = options;
    for (const [name, size] of Object.entries({ rows, inner, columns })) checkCount(`matmul: ${name}`, size);
    const { type } = left;
    checkType('matmul', 'b', right, type);
    checkShape('matmul', `a (${rows} by ${inner})`, [left.length], [rows * inner]);
    checkShape('matmul', `b (${inner} by ${columns})`, [right.length], [inner * columns]);
    const product = job.resultIn(into, type, [rows * columns]);
    checkType('matmul', 'into', product, type);
    const side = job.device.info.maxGroupSize >= 256 ? 16 : 4;
    const global = [columns, rows].map((size) => Math.ceil(size / (side * SPAN)) * side) as [number, number];
    const args = [left, right, product, rows, inner, columns];
    job.launch(matmulKernel(type as AnyNumber, side, product.clamped), { global, local: [side, side] }, args);
    return product;
  }) as Promise<DeviceArray<T>>;
}
