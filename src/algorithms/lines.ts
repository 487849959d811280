/** An array as lines along one axis, and the launch that gives each work-item a run of neighbours in one line. */

import { struct } from '../core/structs.js';
import { u32 } from '../core/types.js';
import { func, type KernelFunction } from '../language/kernel.js';
import type { Range } from '../runtime/launch/range.js';
import type { Job } from './job.js';
import { memoise } from './memoise.js';

/** The element `at` of a line lies at `(outer * length + at) * inner + across`. */
export interface Lines {
  outer: number;
  length: number;
  inner: number;
}

/** A CPU's vectors are worth filling from a row of this many elements. */
export const LEAST_ROW = 8;
/** A CPU goes through a line of this length faster than through several side by side. */
const LEAST_SERIAL_LINE = 64;

/** `row` is `outer * runs + run`. */
const Place = struct({ row: u32, outer: u32, run: u32, across: u32 });

/** `locate(runs, inner)` says which run of which line a work-item has. */
export type Locator = KernelFunction<readonly [typeof u32, typeof u32], typeof Place>;

/** Without an axis, all elements are one line. */
export function linesOf(shape: readonly number[], axis?: number): Lines {
  const lines = { outer: 1, length: 1, inner: 1 };
  for (let at = 0; at < shape.length; at++) {
    lines[axis === undefined || at === axis ? 'length' : at < axis ? 'outer' : 'inner'] *= shape[at];
  }
  return lines;
}

/** Each kind of launch divides only where it must, as a division costs a CPU its consecutive loads. */
const locatorOf = memoise(
  (ids: 'groups' | 'items' | 'rows' | 'divided', varying: 'run' | 'outer' | 'both'): Locator =>
    func({ args: [u32, u32], returns: Place, use: { ids, varying } }, (k, runs, inner) => {
      const { x, y } = k.globalId;
      const row =
        k.ids === 'groups' ? k.groupId.x : k.ids === 'items' ? x : k.ids === 'rows' ? y : Math.floor(x / inner);
      const across = k.ids === 'rows' ? x : k.ids === 'divided' ? x % inner : 0;
      if (k.varying === 'both') return { row, outer: Math.floor(row / runs), run: row % runs, across };
      return k.varying === 'run' ? { row, outer: 0, run: row, across } : { row, outer: row, run: 0, across };
    }),
);

/** Whether a CPU's threads take whole runs, one at a time. Otherwise neighbouring work-items go through theirs in step. */
export function isSerial(job: Job, { outer, length, inner }: Lines): boolean {
  return job.isSerial && inner === 1 && (outer === 1 || length >= LEAST_SERIAL_LINE);
}

/** A launch with one work-item for each of the `runs` of each line. */
export function spread(job: Job, lines: Lines, runs: number, serially = isSerial(job, lines)): [Locator, Range] {
  const { outer, inner } = lines;
  const rows = outer * runs;
  const varying = outer === 1 ? 'run' : runs === 1 ? 'outer' : 'both';
  if (serially) return [locatorOf('groups', varying), { global: rows, local: 1 }];
  if (job.isSerial && inner >= LEAST_ROW) return [locatorOf('rows', varying), [inner, rows]];
  return [locatorOf(inner === 1 ? 'items' : 'divided', varying), rows * inner];
}

/**
 * For a kernel's `use`: calls `update(load(at), at)` for each index in order, but makes several loads first. A CPU holds
 * a load back until it knows where the stores before it go, which is late if that depends on the last load.
 */
export function loadingAhead<T>(
  first: number,
  end: number,
  load: (at: number) => T,
  update: (loaded: T, at: number) => void,
): void {
  let at = first;
  for (; at + 8 <= end; at += 8) {
    const block = [0, 1, 2, 3, 4, 5, 6, 7].map((step) => load(at + step));
    block.forEach((loaded, step) => void update(loaded, at + step));
  }
  for (; at < end; at++) update(load(at), at);
}
