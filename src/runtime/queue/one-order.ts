/**
 * Some devices run the commands of all their queues in the order of submission. A launch that waits for its code has not
 * reached the device, so the later commands of the user's other queues must be held behind it here.
 */
import type { Timeline } from './timeline.js';

/** Held for a build, or behind a queue that is. */
const held = new Set<Timeline>();

export function noteHeldForBuild(timeline: Timeline): void {
  if (timeline.keepsOneOrder) held.add(timeline);
}

/** Comes before each command. */
export function keepOneOrder(timeline: Timeline): void {
  if (held.size === 0 || !timeline.keepsOneOrder) return;
  for (const other of [...held]) {
    if (!other.feed.isHolding || other.pending === 0) held.delete(other);
    else if (other !== timeline) {
      timeline.feed.holdUntilRecorded(other.mark(other.submitted));
      held.add(timeline);
    }
  }
}
