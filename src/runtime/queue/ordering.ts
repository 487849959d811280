/** Puts a timeline's next command after the work of others. */
import { type Point, waitingFor } from './points.js';
import type { Timeline } from './timeline.js';

/** Holds later commands back until a point of any queue. Within a context, the driver does the waiting. */
export function follow(timeline: Timeline, { timeline: source, ticket }: Point): void {
  if (source !== timeline && source.completed < ticket) source.poll();
  if (source.lostWith) throw source.tellOfLoss();
  if (source.completed >= ticket) return;
  source.isFollowed = true;
  const { feed } = timeline;
  const marker = source.mark(ticket);
  if (source.context !== timeline.context) {
    feed.hold(waitingFor([marker]));
    return;
  }
  marker.retain();
  timeline.after(timeline.submitted + 1, () => marker.release());
  if (!marker.event) feed.holdUntilRecorded(marker);
  feed.enqueue((native) => {
    // The marker of a queue that was lost meanwhile never gets its event.
    if (marker.event) native.wait(marker.event);
  });
}

/** Follows every allocation and write that the context has begun. */
export function followUploads(timeline: Timeline): void {
  const { uploadCount, memories } = timeline.context;
  if (timeline.uploadsFollowed === uploadCount) return;
  for (const { transfers } of memories.values()) if (transfers.lastUpload) follow(timeline, transfers.lastUpload);
  timeline.uploadsFollowed = uploadCount;
}

/** Follows uploads in a command of its own, since native code's next command on a shared queue cannot. */
export function passUploads(timeline: Timeline): void {
  if (timeline.lostWith || timeline.uploadsFollowed === timeline.context.uploadCount) return;
  followUploads(timeline);
  timeline.commit();
}
