import { appendFileSync, closeSync, openSync } from 'node:fs';
import { format, parse, resolve } from 'node:path';
import { isMainThread, threadId } from 'node:worker_threads';
import { OffloadError } from '../../core/error.js';
import { invalid, show } from '../checks.js';
import {
  activeRecording,
  Recording,
  setActiveRecording,
  type TraceSpan,
  type TraceTotal,
} from '../schedule/recording.js';
import { wait } from '../schedule/waits.js';

const EVENTS_PER_WRITE = 10_000;

/** An entry of the Trace Event Format. Times are in microseconds. */
export interface TraceEvent {
  ph: 'X' | 'M';
  name: string;
  pid: number;
  tid: number;
  cat?: string;
  ts?: number;
  dur?: number;
  args: Record<string, unknown>;
}

/** Viewers want the spans of a track to nest. Those that overlap, as on an out-of-order queue, go to further lanes. */
function* traceEvents(spans: readonly TraceSpan[]): Generator<TraceEvent> {
  const { pid } = process;
  const lanesOf = new Map<string, { tid: number; end: number }[]>();
  let lanesMade = 0;
  yield { ph: 'M', name: 'process_name', pid, tid: 0, args: { name: 'offlane' } };
  for (const { category, name, track, start, duration, details } of spans.toSorted((a, b) => a.start - b.start)) {
    const lanes = lanesOf.get(track) ?? [];
    let lane = lanes.find(({ end }) => end <= start);
    if (!lane) {
      lane = { tid: ++lanesMade, end: 0 };
      lanesOf.set(track, [...lanes, lane]);
      yield { ph: 'M', name: 'thread_name', pid, tid: lane.tid, args: { name: track } };
    }
    lane.end = start + duration;
    yield { ph: 'X', name, cat: category, pid, tid: lane.tid, ts: 1000 * start, dur: 1000 * duration, args: details };
  }
}

function formatTable(rows: string[][], textColumns: number): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const align = (cell: string, column: number) => cell[column < textColumns ? 'padEnd' : 'padStart'](widths[column]);
  return rows.map((row) => row.map(align).join('  ')).join('\n');
}

/** The builds, copies, fills and kernels of every device since `startTrace`. */
export class Trace {
  readonly #recording: Recording;

  constructor(recording: Recording) {
    this.#recording = recording;
  }

  /** Ends the trace, and waits for the commands in it that are still in flight. */
  async stop(): Promise<void> {
    if (activeRecording === this.#recording) setActiveRecording(undefined);
    await Promise.allSettled([...this.#recording.streams].map((stream) => wait(stream.end(), undefined)));
  }

  /** Time by kernel and device, the largest first. */
  totals(): TraceTotal[] {
    return [...this.#recording.totals.values()].map((total) => ({ ...total })).sort((a, b) => b.totalMs - a.totalMs);
  }

  /** The totals as a table to print. */
  summary(): string {
    const rows = this.totals().map(({ name, category, device, count, totalMs, minMs, maxMs }) => {
      const times = [totalMs, totalMs / count, minMs, maxMs].map((ms) => ms.toFixed(3));
      return [name.slice(0, 60), category, device, String(count), ...times];
    });
    return formatTable([['name', 'kind', 'device', 'count', 'total ms', 'mean ms', 'min ms', 'max ms'], ...rows], 3);
  }

  /** The trace in the format that Perfetto and chrome://tracing open. */
  toJSON(): { traceEvents: TraceEvent[]; droppedSpans: number } {
    return { traceEvents: [...traceEvents(this.#recording.spans)], droppedSpans: this.#recording.droppedSpans };
  }

  /** Writes `toJSON()` to a file. */
  save(path: string): void {
    const { traceEvents: events, droppedSpans } = this.toJSON();
    let file: number | undefined;
    try {
      file = openSync(path, 'w');
      appendFileSync(file, `{"droppedSpans":${droppedSpans},"traceEvents":[`);
      for (let first = 0; first < events.length; first += EVENTS_PER_WRITE) {
        const lines = events.slice(first, first + EVENTS_PER_WRITE).map((event) => `\n${JSON.stringify(event)}`);
        appendFileSync(file, `${first > 0 ? ',' : ''}${lines.join(',')}`);
      }
      appendFileSync(file, '\n]}\n');
    } catch (cause) {
      const message = `save: the trace cannot be written to ${show(path)}: ${(cause as Error).message}`;
      throw new OffloadError('INVALID_ARGUMENT', message, { cause });
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
}

/** Starts to time every build, copy, fill and kernel of this thread. One trace runs at a time. */
export function startTrace(): Trace {
  if (activeRecording) throw invalid('startTrace: a trace is already running; stop it, or unset OFFLANE_TRACE');
  const recording = new Recording();
  setActiveRecording(recording);
  return new Trace(recording);
}

/** Each worker thread has a trace of its own, so it needs a file of its own. */
function fileForThread(path: string): string {
  const { dir, name, ext } = parse(resolve(path));
  return format({ dir, name: isMainThread ? name : `${name}.${threadId}`, ext });
}

let hasReadEnvironment = false;

/** Starts the trace that `OFFLANE_TRACE` or `OFFLANE_TRACE_SUMMARY` asks for. It is written when the thread exits. */
export function traceFromEnvironment(): void {
  if (hasReadEnvironment) return;
  hasReadEnvironment = true;
  const { OFFLANE_TRACE: path, OFFLANE_TRACE_SUMMARY: summary } = process.env;
  const wantsSummary = !!summary && summary !== '0';
  if ((!path && !wantsSummary) || activeRecording) return;
  const file = path && fileForThread(path);
  const trace = startTrace();
  process.on('exit', () => {
    if (wantsSummary) console.error(trace.summary());
    try {
      if (file) trace.save(file);
    } catch (error) {
      console.error(`OFFLANE_TRACE: ${(error as Error).message}`);
    }
  });
}
