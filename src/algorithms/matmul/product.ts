/** Chooses the kernel that suits the sizes and strides of a product, and how to cut up its sums. */
import { alignUp } from '../../core/numbers.js';
import { f32, type ScalarType } from '../../core/types.js';
import type { DeviceArray } from '../../runtime/api/array.js';
import type { Job } from '../job.js';
import {
  BLOCK,
  columnsKernel,
  dotsKernel,
  MOST_PLAIN_SPAN,
  MOST_SPAN,
  PACKED_ROWS,
  packKernel,
  type Slicing,
  slicesKernel,
  TILE_SPAN,
  type Types,
  tilesKernel,
} from './kernels.js';

/** A list of matrices, of which each serves `repeats` products in a row. After the last, the first serves again. */
export interface Factor {
  matrices: DeviceArray;
  repeats: number;
}

/** One way to compute a product. */
interface Method {
  /** The work-items that one slice of one product keeps busy. */
  items: number;
  mostSpan: number;
  /** `products` has a matrix for each slice of each product. */
  launch(products: DeviceArray, slicing: Slicing, types: Types): void;
}

/** The sums that a work-item keeps. With those of `CPU_LANES` work-items, they about fill a CPU's vector registers. */
const SUMS = 4;
const CPU_LANES = 16;
/** A product with no more rows or columns than this reuses too little of its larger factor to gain from tiles or panels. */
const SKINNY = 8;
/** Shorter sums are not worth sharing among lanes. */
const LEAST_DOT_TERMS = 64;
/** Sums are cut into slices until so many work-items are busy, for each compute unit. */
const BUSY_ITEMS = 1024;
/** The share of a device's memory that slices may take, where they only save time. */
const SLICES_SHARE = 1 / 64;

const swapped = (matrices: DeviceArray) => matrices.transpose([0, 2, 1]);

/** For a kernel that reads along the rows. */
function byRows(job: Job, matrices: DeviceArray): DeviceArray {
  return matrices.strides[2] === 1 || matrices.shape[2] === 1 ? matrices : job.copyOf(matrices);
}

/** Sums in blocks take a third more registers. So f32 has short slices instead, if there is room for them. */
function byTiles(job: Job, a: DeviceArray, b: DeviceArray, sum: ScalarType, count: number): Method {
  const bytesOfSlices = count * a.shape[1] * b.shape[2] * sum.size * (a.shape[2] / MOST_PLAIN_SPAN);
  const isSliced = sum === f32 && bytesOfSlices <= SLICES_SHARE * job.device.info.memoryBytes;
  const side = job.device.info.maxGroupSize >= 256 ? 16 : 4;
  const [across, down] = [b.shape[2], a.shape[1]].map((size) => Math.ceil(size / (side * TILE_SPAN)) * side);
  return {
    items: across * down,
    mostSpan: isSliced ? MOST_PLAIN_SPAN : MOST_SPAN,
    launch(products, slicing, types) {
      const range = { global: [across, down, products.shape[0]], local: [side, side, 1] } as const;
      const kernel = tilesKernel(side, sum === f32 && slicing.span > MOST_PLAIN_SPAN, ...types);
      job.launch(kernel, range, [byRows(job, a), byRows(job, b), products, slicing]);
    },
  };
}

/** For a CPU, whose caches hold a panel while all the rows of `a` go by. */
function byPanels(job: Job, a: DeviceArray, b: DeviceArray): Method {
  const [count, inner, columns] = b.shape;
  const [panels, down] = [Math.ceil(columns / CPU_LANES), Math.ceil(a.shape[1] / SUMS)];
  return {
    items: CPU_LANES * panels * down,
    mostSpan: MOST_SPAN,
    launch(products, slicing, types) {
      const packed = job.alloc(b.type, [count * panels, 1, inner * CPU_LANES]);
      const stretches = count * Math.ceil(inner / PACKED_ROWS);
      job.launch(packKernel(types[0], CPU_LANES), [CPU_LANES, panels, stretches], [b, packed]);
      const range = [CPU_LANES, down, panels * products.shape[0]] as const;
      job.launch(columnsKernel(SUMS, CPU_LANES, ...types), range, [byRows(job, a), packed, products, slicing]);
    },
  };
}

function byColumns(job: Job, a: DeviceArray, b: DeviceArray): Method {
  const height = a.shape[1] > 2 ? SUMS : a.shape[1];
  const [across, down] = [b.shape[2], Math.ceil(a.shape[1] / height)];
  return {
    items: across * down,
    mostSpan: MOST_SPAN,
    launch(products, slicing, types) {
      job.launch(columnsKernel(height, 0, ...types), [across, down, products.shape[0]], [a, b, products, slicing]);
    },
  };
}

function byDots(job: Job, a: DeviceArray, b: DeviceArray): Method {
  const [rows, columns] = [a.shape[1], b.shape[2]];
  const isTall = rows > SKINNY;
  const width = columns > 2 ? SUMS : columns;
  // A CPU reads memory fastest one row at a time.
  const height = isTall && !job.isSerial ? SUMS / width : 1;
  const lanes = job.isSerial ? CPU_LANES : Math.min(32, job.groupSize);
  const depth = !isTall ? 1 : job.isSerial ? 16 : job.groupSize / lanes;
  const [down, across] = [Math.ceil(rows / (height * depth)), Math.ceil(columns / width)];
  return {
    items: down * across * lanes * depth,
    mostSpan: lanes * BLOCK,
    launch(products, slicing, types) {
      const range = { global: [down * lanes, across * depth, products.shape[0]], local: [lanes, depth, 1] } as const;
      const args = [a, isTall ? swapped(byRows(job, swapped(b))) : b, products, slicing];
      job.launch(dotsKernel(height, width, lanes, depth, ...types), range, args);
    },
  };
}

/** The method, and whether it computes the transposed product from the transposed factors, in the other order. */
function choose(job: Job, a: DeviceArray, b: DeviceArray): [by: typeof byTiles, isSwapped: boolean] {
  const [[, rows, inner], [, , columns]] = [a.shape, b.shape];
  const isTall = rows > columns;
  const [shorter, longer] = isTall ? [columns, rows] : [rows, columns];
  // The panels are a copy, so they are best made of the smaller factor.
  if (shorter > SKINNY && job.isSerial) return [byPanels, !isTall && inner > rows && b.strides[1] === 1];
  if (shorter > SKINNY && longer > 4 * SKINNY) return [byTiles, false];
  // Neighbouring work-items should read neighbours in the larger factor.
  const liesAlongSums = (isTall ? a.strides[2] : b.strides[1]) === 1;
  if (inner >= LEAST_DOT_TERMS && (liesAlongSums || longer <= SKINNY)) return [byDots, !isTall];
  return [byColumns, isTall];
}

function addSlices(job: Job, slices: DeviceArray, products: DeviceArray): void {
  const [count, many, elements] = slices.shape;
  const fewer = Math.ceil(many / BLOCK);
  const totals = fewer > 1 ? job.alloc(slices.type, [count, fewer, elements]) : products.reshape([count, 1, elements]);
  job.launch(
    slicesKernel(slices.type as ScalarType, totals.type as ScalarType),
    [elements, fewer, count],
    [slices, totals],
  );
  if (fewer > 1) addSlices(job, totals, products);
}

/** `products` is a contiguous list of matrices. No size is 0. */
export function multiply(job: Job, a: Factor, b: Factor, products: DeviceArray, sum: ScalarType): void {
  const [count, rows, columns] = products.shape;
  const inner = a.matrices.shape[2];
  if (count > 1 && b.matrices.shape[0] === 1 && a.matrices.contiguous) {
    const allRows = { matrices: a.matrices.reshape([1, -1, inner]), repeats: 1 };
    multiply(job, allRows, b, products.reshape([1, -1, columns]), sum);
    return;
  }
  const [by, isSwapped] = choose(job, a.matrices, b.matrices);
  const oriented = (matrices: DeviceArray) => (isSwapped ? swapped(matrices) : matrices);
  const [left, right] = isSwapped ? [b, a] : [a, b];
  const method = by(job, oriented(left.matrices), oriented(right.matrices), sum, count);
  const wanted = Math.floor((BUSY_ITEMS * job.device.info.computeUnits) / (method.items * count));
  const span = Math.min(method.mostSpan, alignUp(Math.ceil(inner / Math.max(wanted, 1)), 2 * BLOCK));
  const slices = Math.ceil(inner / span);
  const target = slices > 1 ? job.alloc(sum, [count * slices, rows, columns]) : products;
  const slicing = { span, slices, repeatsOfA: left.repeats, repeatsOfB: right.repeats };
  method.launch(oriented(target), slicing, [a.matrices.type as ScalarType, sum, target.type as ScalarType]);
  if (slices > 1) addSlices(job, target.reshape([count, slices, -1]), products);
}
