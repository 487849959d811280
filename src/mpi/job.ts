/**
 * A rank's place in its job, and how the job ends. A rank that exits tells every other how many calls it has made. So one
 * that waits for a further call gets an error in place of a hang. A rank that fails ends them all.
 */
import { writeSync } from 'node:fs';
import { inspect } from 'node:util';
import { OffloadError } from '../core/error.js';
import { bytesOf } from '../runtime/bytes.js';
import { ANY_RANK, type Library, type Request } from './library.js';
import { Progress } from './progress.js';

/** The last two bits of a tag. The rest is the number of the message. */
export const Tag = { envelope: 0, reply: 1, data: 2, farewell: 3 } as const;

/** The calls of one rank that concern another. */
export interface Counts {
  sends: number;
  receives: number;
  collectives: number;
}

const STDERR = 2;
const newFarewell = () => new Float64Array(new ArrayBuffer(32));

/** Calls back as the process exits, with the uncaught error that ends it, if one does. */
export function onExit(leave: (status: number, uncaught: unknown) => void): void {
  let uncaught: unknown;
  process.on('uncaughtExceptionMonitor', (error) => {
    uncaught = error;
    setImmediate(() => (uncaught = undefined)).unref();
  });
  process.on('exit', (status) => leave(status, uncaught));
}

export class Job {
  readonly library: Library;
  readonly progress = new Progress(() => this.#hearFarewells());
  /** By rank. */
  readonly counts: Omit<Counts, 'collectives'>[];
  /** Those that have been called, and those that are over. */
  collectives = 0;
  finishedCollectives = 0;
  /** The calls that have been made, but still wait for their arrays. */
  unstarted = 0;
  readonly #ended = new Map<number, Counts>();
  readonly #farewell = newFarewell();
  #nextFarewell: Request | undefined;
  /** Requests that will never end. The library may still hold pointers into what they keep. */
  readonly #abandoned: Request[] = [];
  /** Why the job cannot end well. */
  #failure: string | undefined;

  constructor(library: Library) {
    this.library = library;
    this.counts = Array.from({ length: library.size }, () => ({ sends: 0, receives: 0 }));
  }

  /** A request that throws if a rank has ended without making its call of that kind and number. */
  unlessEnded(request: Request, peer: number | undefined, kind: keyof Counts, number: number): Request {
    return () => {
      if (request()) return true;
      for (const [rank, counts] of this.#ended) {
        if ((peer ?? rank) !== rank || counts[kind] > number) continue;
        const missing = {
          sends: 'sending the message',
          receives: 'receiving the message',
          collectives: 'making this call',
        };
        this.#abandoned.push(request);
        this.#failure ??= `rank ${rank} ended without ${missing[kind]} that rank ${this.library.rank} waited for`;
        throw new OffloadError('ABORTED', `rank ${rank} has ended without ${missing[kind]}`);
      }
      return false;
    };
  }

  /** The job will end with a failure, though this rank may go on for now. */
  fail(problem: string): void {
    this.#failure ??= problem;
  }

  #hearFarewells(): void {
    const { library } = this;
    while (this.#ended.size < library.size) {
      this.#nextFarewell ??= library.receive(
        bytesOf(this.#farewell),
        this.#farewell.byteLength,
        ANY_RANK,
        Tag.farewell,
      );
      if (!this.#nextFarewell()) return;
      const [rank, sends, receives, collectives] = this.#farewell;
      this.#ended.set(rank, { sends, receives, collectives });
      this.#nextFarewell = undefined;
    }
  }

  /** Call it as the process exits. */
  leave(status: number, uncaught: unknown): void {
    const { library } = this;
    if (status === 0 && this.unstarted > 0) this.fail(`rank ${library.rank} exited before its calls had begun`);
    if (status === 0 && !this.#failure) this.#takeLeave();
    if (status === 0 && !this.#failure) library.finalize();
    else if (status === 0 || library.size > 1) this.#abort(status, uncaught);
  }

  #abort(status: number, uncaught: unknown): void {
    // Node prints an uncaught error only after this handler, which never returns.
    const report = uncaught === undefined ? this.#failure : inspect(uncaught);
    if (report) writeSync(STDERR, `${report}\n`);
    this.library.abort(status || 1);
  }

  /** Messages that were copied aside are still delivered. */
  #takeLeave(): void {
    const { library, progress } = this;
    const sent = this.counts.map(({ sends, receives }, peer) => {
      const farewell = newFarewell();
      farewell.set([library.rank, sends, receives, this.collectives]);
      return library.send(bytesOf(farewell), farewell.byteLength, peer, Tag.farewell);
    });
    const isOver = () => this.#ended.size === library.size && progress.isIdle && sent.every((request) => request());
    progress.block(() => this.#failure !== undefined || isOver());
    for (const [rank, { sends }] of this.#ended) {
      const lost = sends - this.counts[rank].receives;
      if (lost > 0) this.fail(`rank ${library.rank} ended without receiving ${lost} of the messages of rank ${rank}`);
    }
  }
}
