import type { ScratchNeeds } from '../../codegen/vector/vectorise.js';
import type { Launch } from '../contract.js';

/** Long enough to hide the cost of starting a group, and short enough that what it touches stays in the cache. */
export const PREFERRED_GROUP_SIZE = 1024;
/** A kernel without loops would spend a good part of its time starting groups of that size. */
const ITEMS_OF_SHORT_KERNEL = 4096;
/** Groups are not merged so far that a thread would have fewer than this. */
const GROUPS_PER_THREAD = 8;

/** Enough for a column of bytes to fill a cache channel. */
const TILE_ROWS = 64;

/**
 * The number of rows in a group as it is run. If a kernel walks down columns and cannot tell which group it is in, several
 * groups are stacked into one, so that it uses all of each cache line.
 */
export function rowCountFor(needs: ScratchNeeds, { groupSize, groupCount }: Launch, threads: number): number {
  if (!needs.byColumns || !needs.ignoresGroups) return groupSize[1];
  const columns = Math.ceil((groupSize[0] * groupCount[0]) / needs.width);
  const share = (columns * groupCount[1] * groupCount[2]) / (threads * GROUPS_PER_THREAD);
  let merged = Math.max(Math.floor(Math.min(TILE_ROWS / groupSize[1], groupCount[1], share)), 1);
  while (groupCount[1] % merged !== 0) merged--;
  return groupSize[1] * merged;
}

/**
 * The length of a group's rows as they are run. If a kernel cannot tell which group it is in, rows that would waste lanes
 * or time are made longer. A SPIR-V kernel over a prime range, for one, is launched in groups of one work-item. Where
 * `rowCountFor` stacks groups, the rows may be made shorter instead.
 */
export function rowLengthFor(needs: ScratchNeeds, launch: Launch, threads: number): number {
  const { width, ignoresGroups } = needs;
  const { groupSize, groupCount } = launch;
  if (!ignoresGroups) return groupSize[0];
  const merged = rowCountFor(needs, launch, threads) / groupSize[1];
  const rangeWidth = groupSize[0] * groupCount[0];
  const rows = merged * groupSize[1] * groupSize[2];
  const share = (rangeWidth * groupCount[1] * groupCount[2]) / (merged * threads * GROUPS_PER_THREAD);
  const items = Number.isFinite(needs.steps) && !needs.byColumns ? ITEMS_OF_SHORT_KERNEL : PREFERRED_GROUP_SIZE;
  const wanted = Math.min(Math.max(items / rows, width), share);
  const least = merged > 1 ? width : groupSize[0];
  const length = Math.max(least, Math.floor(wanted / width) * width);
  return groupCount[0] === 1 ? Math.min(length, rangeWidth) : length;
}
