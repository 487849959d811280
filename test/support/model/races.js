// Where the rules allow two outcomes: an abort, a cancel or a failing driver may have met a call, or come too late for it.
// A failure that nobody was told of counts as not having happened, so the call is then held to its full effect.
import { Fault } from './memory.js';

/** Whether an entry passes a test between a call and the time when it was known to be over. Some never are. */
function during({ entries, failure }, call, test) {
  return call.end === undefined || failure?.isLost || entries.slice(call.at, call.end + 1).some(test);
}

function tells(entry, keys) {
  const errors = entry.errors ?? entry.finish?.errors ?? (entry.error && !entry.isAwaited ? [entry.error] : []);
  return errors.some(({ key }) => keys.includes(key));
}

/** The faults that may have stopped a call. One that gave a promise shows by its outcome whether it was stopped. */
export function stopsOf(history, call) {
  const { failure, entries } = history;
  const { at, end = Infinity, lane, isAwaited, error, signal } = call;
  const isCancelled = entries.slice(at, end).some((entry) => entry.kind === 'cancel' && entry.lane === lane);
  const keys = [isCancelled && 'cancel', failure && at <= failure.to && end >= failure.from && 'driver', signal];
  const isBorneOut = (key) => {
    if (isAwaited) return key === 'driver' ? error !== undefined : error?.key === key;
    // A rejection also counts as the hearing of the other faults that it clears.
    return during(history, call, (entry) => tells(entry, [key]) || entry.call?.error);
  };
  return keys.filter((key) => key && isBorneOut(key)).map((key) => new Fault(key));
}

/** A call that loses a write-back to one of these faults must say so, itself or through its queue. */
export function mayHaveLostWriteBack(history, call, keys) {
  if (call.isAwaited) return call.error !== undefined;
  const isOfQueue = (entry) => (entry.finish ?? entry).lane === call.lane || (entry.kind === 'told' && !entry.lane);
  return during(history, call, (entry) => isOfQueue(entry) && tells(entry, keys));
}
