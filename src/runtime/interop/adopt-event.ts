/** A native event becomes the only marker of a timeline of its own, so it is waited for as any other is. */
import { OffloadError } from '../../core/error.js';
import type { DriverEvent, DriverQueue } from '../../plugins/contract.js';
import type { InteropPlugin } from '../../plugins/interop.js';
import { checkOptions } from '../checks.js';
import type { Context } from '../context.js';
import type { ContextState } from '../context-state.js';
import { Loan } from '../lifetime.js';
import { QueueEvent } from '../queue/event.js';
import { finishAll } from '../queue/points.js';
import { Timeline } from '../queue/timeline.js';
import { siteOf } from './adopt.js';
import { adopting, checkHandle, type Owned } from './ownership.js';

export interface MakeEventOptions extends Owned {
  context: Context;
  handle: bigint;
}

function ignore(): void {}

function refuse(): never {
  throw new OffloadError('UNSUPPORTED', 'an event takes no commands');
}

function queueEndingIn(event: DriverEvent): DriverQueue {
  return {
    record: () => event,
    isIdle: () => event.isDone(),
    flush: ignore,
    destroy: ignore,
    launch: refuse,
    copy: refuse,
    fill: refuse,
    wait: refuse,
    barrier: refuse,
  };
}

/** Ends all use of the event. Nobody may ever signal it, so that is waited for only if some work depends on it. */
function letGo(timeline: Timeline): void {
  if (!timeline.isFollowed) {
    timeline.giveUp(new OffloadError('DISPOSED', 'the event was disposed of before it was signalled'));
    return;
  }
  finishAll([timeline.end(), ...timeline.context.pendingWork()]);
}

/** Native work may be about to signal a transferred event. So it lasts until then, or until its context is disposed of. */
function timelineOf(context: ContextState, event: DriverEvent): Timeline {
  const lastChance = new Loan(context, () => {
    if (context.loan || !timeline.isFollowed) letGo(timeline);
  });
  const destroyed = () => {
    lastChance.forget();
    context.release();
  };
  const timeline = new Timeline(context.retain(), queueEndingIn(event), 'native event', { onError: ignore, destroyed });
  // It is no work of the context's: nothing is to wait for it unasked.
  context.timelines.delete(timeline);
  return timeline;
}

export function adoptEvent(plugin: InteropPlugin, options: MakeEventOptions): QueueEvent {
  checkOptions('makeEvent', options, ['context', 'handle', 'ownership']);
  const { home, context, place } = siteOf(plugin, 'makeEvent', options.context);
  checkHandle('makeEvent: handle', options.handle);
  return adopting('makeEvent', options.handle, options.ownership, (foreign) => {
    const event = plugin.adoptEvent(place, foreign);
    const timeline = timelineOf(context, event);
    const marker = timeline.record().retain();
    timeline.close();
    if (foreign.isKept) marker.loan = new Loan(context, () => letGo(timeline));
    return new QueueEvent(marker, home.context, false);
  });
}
