/** Collects the spans of a trace. While no trace is running, the rest of the runtime only tests `activeRecording`. */
import type { Command as DriverCommand, DriverEvent, PendingBuild } from '../../plugins/contract.js';
import { destroyQuietly } from '../lifetime.js';
import type { Fence } from './command.js';
import type { Stream } from './stream.js';

/** Later spans count only in the totals, so that a long run stays bounded. */
const MAX_SPANS = 1_000_000;

export type Category = 'kernel' | 'copy' | 'fill' | 'build';

/** Times are in milliseconds, on the clock of `performance.now()`. */
export interface TraceSpan {
  category: Category;
  name: string;
  track: string;
  start: number;
  duration: number;
  details: Record<string, unknown>;
}

/** The time taken by one kernel, or by one kind of copy, fill or build, on one device. */
export interface TraceTotal {
  category: Category;
  name: string;
  /** A device's id, or `cpu` for the work of this thread. */
  device: string;
  count: number;
  totalMs: number;
  minMs: number;
  maxMs: number;
}

/** A queue's timed commands that are in flight. The device gives only differences, so each is placed after the last. */
interface Chain {
  inFlight: number;
  last?: { event: DriverEvent; time: number };
}

export let activeRecording: Recording | undefined;

export function setActiveRecording(recording: Recording | undefined): void {
  activeRecording = recording;
}

function describe(command: DriverCommand): Pick<TraceSpan, 'category' | 'name' | 'details'> {
  if (command.kind !== 'launch') {
    const category = command.kind === 'fill' ? 'fill' : 'copy';
    return { category, name: category, details: { bytes: command.bytes } };
  }
  const { groupCount, groupSize } = command.launch;
  return {
    category: 'kernel',
    name: command.kernel.name,
    details: { groupCount: [...groupCount], groupSize: [...groupSize] },
  };
}

export class Recording {
  readonly spans: TraceSpan[] = [];
  readonly totals = new Map<string, TraceTotal>();
  /** Those with commands that are to be timed. */
  readonly streams = new Set<Stream>();
  readonly #chains = new Map<Stream, Chain>();
  droppedSpans = 0;

  /** Notes a command that has been submitted, and may not be sent for some time. */
  expect({ stream, position }: Fence): void {
    this.streams.add(stream);
    stream.after(position, () => stream.isBusy || this.streams.delete(stream));
  }

  /** Notes work of this thread that began at `start` and has just ended. */
  addHostSpan(category: Category, name: string, start: number, details: TraceSpan['details']): void {
    const track = category === 'build' ? 'cpu builds' : 'cpu copies';
    this.#add({ category, name, track, start, duration: performance.now() - start, details });
  }

  /** Sends one call of a command between two timed events. A launch that is put off gets only the first, and so no span. */
  time(
    { stream, position }: Fence,
    part: DriverCommand,
    send: () => PendingBuild | undefined,
  ): PendingBuild | undefined {
    const native = stream.native!;
    const span = { ...describe(part), track: stream.name, start: performance.now() };
    const chain = this.#chains.get(stream) ?? { inFlight: 0 };
    const events = [native.record(true)];
    this.#chains.set(stream, chain);
    chain.inFlight++;
    stream.after(position, () => this.#collect(stream, chain, events, span));
    const build = send();
    if (!build) events.push(native.record(true));
    return build;
  }

  #collect(stream: Stream, chain: Chain, events: DriverEvent[], span: Omit<TraceSpan, 'duration'>): void {
    const [begin, end] = events;
    const spent = [begin];
    if (end && !stream.loss) {
      try {
        const start = Math.max(span.start, chain.last ? chain.last.time + begin.msSince(chain.last.event) : 0);
        const duration = Math.max(end.msSince(begin), 0);
        this.#add({ ...span, start, duration });
        if (chain.last) spent.push(chain.last.event);
        chain.last = { event: end, time: start + duration };
      } catch {
        this.droppedSpans++;
      }
    }
    if (end && chain.last?.event !== end) spent.push(end);
    if (--chain.inFlight === 0) {
      this.#chains.delete(stream);
      if (chain.last) spent.push(chain.last.event);
    }
    for (const event of spent) destroyQuietly(() => event.destroy());
  }

  #add(span: TraceSpan): void {
    const { category, name, duration } = span;
    const [device] = span.track.split(' ');
    const key = `${category} ${device} ${name}`;
    const total = this.totals.get(key) ?? { category, name, device, count: 0, totalMs: 0, minMs: Infinity, maxMs: 0 };
    total.count++;
    total.totalMs += duration;
    total.minMs = Math.min(total.minMs, duration);
    total.maxMs = Math.max(total.maxMs, duration);
    this.totals.set(key, total);
    if (this.spans.length < MAX_SPANS) this.spans.push(span);
    else this.droppedSpans++;
  }
}
