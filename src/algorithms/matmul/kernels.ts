/**
 * The kernels of a matrix product. Each takes two lists of matrices with any strides, and fills a third.
 *
 * A long sum is cut into _slices_ of `span` terms. Each slice of each product has a matrix of its own in the output, whose
 * index is `z`. Product `p` multiplies the matrices at `p / repeats`, wrapped to the length of each list.
 */

import { struct } from '../../core/structs.js';
import { f64, input, output, type ScalarType, u32 } from '../../core/types.js';
import { func, kernel } from '../../language/kernel.js';
import { memoise } from '../memoise.js';
import { type AnyNumber, ownSettings } from '../operands.js';

/**
 * No chain of additions is longer than this, or than a slice holds blocks of this. With slices of at most `MOST_SPAN` terms,
 * that keeps the error of f32 below 2^-14 of the sum of the terms' sizes.
 */
export const BLOCK = 256;
export const MOST_SPAN = BLOCK * BLOCK;
/** A slice of up to this many terms needs no blocks to stay below 1e-4. */
export const MOST_PLAIN_SPAN = 6 * BLOCK;

/** The types of the factors, of the sums and of the output. */
export type Types = readonly [factor: ScalarType, sum: ScalarType, result: ScalarType];

const Slicing = struct({ span: u32, slices: u32, repeatsOfA: u32, repeatsOfB: u32 });

export interface Slicing {
  span: number;
  slices: number;
  repeatsOfA: number;
  repeatsOfB: number;
}

/** With `>>> 0`, the compiler need not allow for a divisor of zero, and keeps every index an integer. */
const quotientFunc = memoise(() =>
  func({ args: [u32, u32], returns: u32 }, (_, dividend, divisor) => (dividend / divisor) >>> 0),
);

/** Which matrices the slice at `z` multiplies, in lists of these lengths, and its terms from `start` to before `end`. */
const sliceFunc = memoise(() =>
  func(
    {
      args: [u32, Slicing, u32, u32, u32],
      returns: struct({ ofA: u32, ofB: u32, start: u32, end: u32 }),
      use: { quotient: quotientFunc() },
    },
    ({ quotient }, z, { span, slices, repeatsOfA, repeatsOfB }, countOfA, countOfB, inner) => {
      const product = quotient(z, slices);
      const start = (z - product * slices) * span;
      const matrixAt = (repeats: number, count: number) => (quotient(product, repeats) % count) >>> 0;
      const end = Math.min(start + span, inner);
      return { ofA: matrixAt(repeatsOfA, countOfA), ofB: matrixAt(repeatsOfB, countOfB), start, end };
    },
  ),
);

function optionsOf<const Use extends object>(name: string, types: Types, use: Use) {
  const [factor, sum, result] = types as readonly AnyNumber[];
  const args = [input(factor, 3), input(factor, 3), output(result, 3), Slicing] as const;
  return {
    name,
    args,
    use: { ...use, sum, quotient: quotientFunc(), sliceAt: sliceFunc(), block: BLOCK },
    ...ownSettings(sum),
  };
}

/**
 * Work-item (x, y) computes `height` neighbours in column x, from row `y * height`. So neighbouring work-items read
 * neighbours in a row of `b`, and share each element of `a`. With a `panel`, `b` comes from `packKernel`, and the
 * panels of a slice follow one another along z.
 */
export const columnsKernel = memoise((height: number, panel: number, ...types: Types) =>
  kernel(
    optionsOf('matmul', types, { height, panel }),
    ({ globalId: { x, y, z }, array, sum, quotient, sliceAt, block, height, panel }, as, bs, products, slicing) => {
      const [, rows, columns] = products.shape;
      const panels = panel > 0 ? quotient(columns + panel - 1, panel) : 1;
      const at = quotient(z, panels);
      const place = z - at * panels;
      const { ofA, ofB, start, end } = sliceAt(at, slicing, as.length, quotient(bs.length, panels), as.shape[2]);
      const [a, b] = [as[ofA], bs[ofB * panels + place]];
      const [totals, sums] = [array(sum, height), array(sum, height)];
      const add = (term: number) => {
        const ofColumn = sum(panel > 0 ? b[0][term * panel + x] : b[term][x]);
        for (let down = 0; down < height; down++) {
          sums[down] += sum(a[Math.min(y * height + down, rows - 1)][term]) * ofColumn;
        }
      };
      for (let first = start; first < end; first += block) {
        for (let down = 0; down < height; down++) sums[down] = sum(0);
        const last = Math.min(first + block, end);
        let term = first;
        // With panels, arithmetic is the limit, so four terms share the cost of a step of the loop.
        if (panel > 0) for (; term + 4 <= last; term += 4) for (let each = 0; each < 4; each++) add(term + each);
        for (; term < last; term++) add(term);
        for (let down = 0; down < height; down++) totals[down] += sums[down];
      }
      for (let down = 0; down < height; down++) {
        const [row, column] = [y * height + down, place * panel + x];
        if (row < rows && column < columns) products[at][row][column] = totals[down];
      }
    },
  ),
);

/** The rows that a work-item of `packKernel` copies. */
export const PACKED_ROWS = 16;

/**
 * Cuts each matrix into panels of a few columns, so that a walk down one reads memory in order. The last is padded. A panel
 * is stored as one long row, which makes the distance between its terms a constant. Panels lie along y, and stretches of
 * rows along z, so that the matrix is read in order too.
 */
export const packKernel = memoise((type: ScalarType, panel: number) =>
  kernel(
    {
      name: 'matmulPack',
      args: [input(type as AnyNumber, 3), output(type as AnyNumber, 3)],
      use: { quotient: quotientFunc(), panel, each: PACKED_ROWS },
      ...ownSettings(type),
    },
    ({ globalId: { x, y, z }, globalSize, quotient, panel, each }, matrices, packed) => {
      const [, rows, columns] = matrices.shape;
      const stretches = quotient(rows + each - 1, each);
      const at = quotient(z, stretches);
      const [from, to] = [matrices[at], packed[at * globalSize.y + y][0]];
      const [first, column] = [(z - at * stretches) * each, Math.min(y * panel + x, columns - 1)];
      for (let row = first; row < Math.min(first + each, rows); row++) to[row * panel + x] = from[row][column];
    },
  ),
);

/**
 * For few columns and long rows. A row of a group, `lanes` long, shares out the terms of `height` by `width` sums, so it reads
 * neighbours in a row of `a` and in a column of `b`. The group's `depth` rows take such blocks one below another.
 */
export const dotsKernel = memoise((height: number, width: number, lanes: number, depth: number, ...types: Types) =>
  kernel(
    optionsOf('matmulDots', types, { height, width, lanes, depth }),
    (
      { localId: { x, y }, groupId, local, array, barrier, sum, sliceAt, height, width, lanes, depth },
      as,
      bs,
      products,
      slicing,
    ) => {
      const [, rows, columns] = products.shape;
      const { ofA, ofB, start, end } = sliceAt(groupId.z, slicing, as.length, bs.length, as.shape[2]);
      const [a, b] = [as[ofA], bs[ofB]];
      const [top, left, count] = [groupId.x * depth * height, groupId.y * width, height * width];
      const sums = array(sum, count);
      const add = (term: number) => {
        for (let each = 0; each < count; each++) {
          const row = Math.min(top + y * height + Math.floor(each / width), rows - 1);
          sums[each] += sum(a[row][term]) * sum(b[term][Math.min(left + (each % width), columns - 1)]);
        }
      };
      let first = start;
      for (; first + lanes <= end; first += lanes) add(first + x);
      if (first + x < end) add(first + x);
      // The spare element puts the parts of neighbouring sums in different banks.
      const parts = local(sum, depth * count * (lanes + 1));
      for (let each = 0; each < count; each++) parts[(y * count + each) * (lanes + 1) + x] = sums[each];
      barrier();
      const own = y * lanes + x;
      const [row, column] = [top + Math.floor(own / width), left + (own % width)];
      if (own >= depth * count || row >= rows || column >= columns) return;
      let total = sum(0);
      for (let lane = 0; lane < lanes; lane++) total = sum(total + parts[own * (lanes + 1) + lane]);
      products[groupId.z][row][column] = total;
    },
  ),
);

/** The elements of the product that a work-item of `tilesKernel` computes, along each side. */
export const TILE_SPAN = 4;

/**
 * A square group, `side` by `side`, computes a square tile of the product, and each work-item `span` by `span` elements
 * of that in registers. The tile's rows of `a` and columns of `b` pass through local memory, `side` terms at a time.
 */
export const tilesKernel = memoise((side: number, hasBlocks: boolean, ...types: Types) =>
  kernel(
    optionsOf('matmul', types, { side, span: TILE_SPAN, hasBlocks }),
    (
      { localId: { x, y }, groupId, local, array, barrier, sum, sliceAt, block, side, span, hasBlocks },
      as,
      bs,
      products,
      slicing,
    ) => {
      const [, rows, columns] = products.shape;
      const { ofA, ofB, start, end } = sliceAt(groupId.z, slicing, as.length, bs.length, as.shape[2]);
      const [a, b] = [as[ofA], bs[ofB]];
      const tile = side * span;
      const [tileOfA, tileOfB] = [local(sum, tile * side), local(sum, side * tile)];
      const [totals, sums] = [array(sum, span * span), array(sum, span * span)];
      const rowAt = (step: number) => groupId.y * tile + step * side + y;
      const columnAt = (step: number) => groupId.x * tile + step * side + x;
      const addTerms = (from: number, last: number) => {
        for (let first = from; first < last; first += side) {
          for (let step = 0; step < span; step++) {
            const [row, column] = [rowAt(step), columnAt(step)];
            tileOfA[(step * side + y) * side + x] = row < rows && first + x < end ? sum(a[row][first + x]) : sum(0);
            tileOfB[y * tile + step * side + x] =
              column < columns && first + y < end ? sum(b[first + y][column]) : sum(0);
          }
          barrier();
          for (let term = 0; term < side; term++) {
            for (let down = 0; down < span; down++) {
              for (let across = 0; across < span; across++) {
                sums[down * span + across] +=
                  tileOfA[(down * side + y) * side + term] * tileOfB[term * tile + across * side + x];
              }
            }
          }
          barrier();
        }
      };
      if (!hasBlocks) addTerms(start, end);
      else
        for (let from = start; from < end; from += block) {
          for (let each = 0; each < span * span; each++) sums[each] = sum(0);
          addTerms(from, Math.min(from + block, end));
          for (let each = 0; each < span * span; each++) totals[each] += sums[each];
        }
      for (let each = 0; each < span * span; each++) {
        const [row, column] = [rowAt(Math.floor(each / span)), columnAt(each % span)];
        if (row < rows && column < columns) products[groupId.z][row][column] = hasBlocks ? totals[each] : sums[each];
      }
    },
  ),
);

/** Adds up the slices of each product, `BLOCK` at a time. Floats are added as doubles. */
export const slicesKernel = memoise((sum: ScalarType, result: ScalarType) => {
  const wide = (sum.name === 'f32' ? f64 : sum) as AnyNumber;
  return kernel(
    {
      name: 'matmulSlices',
      args: [input(sum as AnyNumber, 3), output(result as AnyNumber, 3)],
      use: { wide, block: BLOCK },
      ...ownSettings(wide),
    },
    ({ globalId: { x, y, z }, wide, block }, slices, totals) => {
      let total = wide(0);
      for (let at = y * block; at < Math.min((y + 1) * block, slices.shape[1]); at++)
        total = wide(total + slices[z][at][x]);
      totals[z][y][x] = total;
    },
  );
});
