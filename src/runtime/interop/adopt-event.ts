/** A native event becomes the only event of a stream of its own, so it is waited for as any other is. */

import { OffloadError } from '../../core/error.js';
import type { DriverEvent } from '../../plugins/contract.js';
import type { InteropPlugin } from '../../plugins/interop.js';
import type { Context } from '../api/context.js';
import { QueueEvent } from '../api/event.js';
import { checkOptions } from '../checks.js';
import { Loan } from '../lifetime.js';
import type { ContextState } from '../memory/context-state.js';
import { queueEndingIn } from '../schedule/events.js';
import { Stream } from '../schedule/stream.js';
import { submitEvent } from '../schedule/submit.js';
import { blockUntil } from '../schedule/waits.js';
import { siteOf } from './adopt.js';
import { adopting, checkHandle, type Owned } from './ownership.js';

export interface MakeEventOptions extends Owned {
  context: Context;
  handle: bigint;
}

/** Ends all use of the event. Nobody may ever signal it, so that is waited for only if some work depends on it. */
function letGo(stream: Stream, context: ContextState): void {
  if (stream.isFollowed) blockUntil(stream.end(), ...context.allPendingWork());
  stream.refresh();
  if (stream.isBusy) stream.lose(new OffloadError('DISPOSED', 'the event was disposed of before it was signalled'));
  stream.refresh();
}

/** Native work may be about to signal a transferred event. So it lasts until then, or until its context is disposed of. */
function streamOf(context: ContextState, event: DriverEvent): Stream {
  const lastChance = new Loan(context, () => {
    if (context.loan || !stream.isFollowed) letGo(stream, context);
  });
  const onDestroy = () => {
    lastChance.forget();
    context.release();
  };
  const stream = new Stream(context.retain(), {
    role: 'event',
    name: 'native event',
    native: queueEndingIn(event),
    onDestroy,
  });
  return stream;
}

export function adoptEvent(plugin: InteropPlugin, options: MakeEventOptions): QueueEvent {
  checkOptions('makeEvent', options, ['context', 'handle', 'ownership']);
  const { home, context, place } = siteOf(plugin, 'makeEvent', options.context);
  checkHandle('makeEvent: handle', options.handle);
  return adopting('makeEvent', options.handle, options.ownership, (foreign) => {
    const stream = streamOf(context, plugin.adoptEvent(place, foreign));
    const event = submitEvent(stream, false);
    stream.close();
    if (foreign.isKept) event.loan = new Loan(context, () => letGo(stream, context));
    return new QueueEvent(event, home.context, false);
  });
}
