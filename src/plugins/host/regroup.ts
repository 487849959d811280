import type { ScratchNeeds } from '../../codegen/vector/vectorise.js';
import type { Launch } from '../contract.js';

/** Long enough to hide the cost of starting a group, and short enough that what it touches stays in the cache. */
export const PREFERRED_GROUP_SIZE = 1024;
/** Groups are not merged so far that a thread would have fewer than this. */
const GROUPS_PER_THREAD = 8;

/**
 * The length of a group's rows as they are run. A kernel that cannot tell which group it is in gets longer rows than it
 * was launched with, where those would waste lanes or time: an image over a prime range has groups of one.
 */
export function rowLengthFor(needs: ScratchNeeds, { groupSize, groupCount }: Launch, threads: number): number {
  const { width, ignoresGroups } = needs;
  if (!ignoresGroups || groupCount[0] === 1) return groupSize[0];
  const rows = groupSize[1] * groupSize[2];
  const share = (groupSize[0] * groupCount[0] * groupCount[1] * groupCount[2]) / (threads * GROUPS_PER_THREAD);
  const wanted = Math.min(Math.max(PREFERRED_GROUP_SIZE / rows, width), share);
  return Math.max(groupSize[0], Math.floor(wanted / width) * width);
}
