/**
 * Messages from one rank to another. The n-th that is sent goes to the n-th receive, in whatever order their arrays become
 * ready, so the number is part of the tag.
 *
 * An _envelope_ describes the message, and holds it too if it is short. A longer one follows once the receiver has replied
 * that it fits.
 */
import { copyBytes, KiB, MiB } from '../runtime/bytes.js';
import { invalid } from '../runtime/checks.js';
import { failureIn, HEADER_BYTES, newBytes, readHeader, writeHeader } from './header.js';
import { type Job, Tag } from './job.js';
import type { Pointer, Request } from './library.js';
import type { Exchange } from './progress.js';

/** The memory of an array, or of its copy. */
export interface Data {
  readonly bytes: number;
  at(offset: number): Pointer;
}

export const SHORT_BYTES = 32 * KiB;
/** A poll may copy a whole piece, and that holds up the event loop. */
export const PIECE_BYTES = 4 * MiB;
/** MPI promises tags up to 32,767, so the numbers come round. */
const NUMBERS = 8192;
/** The envelope's last byte of header says that data will follow. */
const FOLLOWS = HEADER_BYTES;
const PAYLOAD = HEADER_BYTES + 8;

export function* inPieces(
  job: Job,
  bytes: number,
  most: number,
  move: (offset: number, bytes: number) => Request,
): Exchange {
  job.progress.moving++;
  try {
    for (let offset = 0; offset < bytes; offset += most) yield move(offset, Math.min(most, bytes - offset));
  } finally {
    job.progress.moving--;
  }
}

/** The numbers of the messages that are not over, by job, direction and peer. */
const open = new Set<string>();

/** One end of a message. Making it gives it its number. */
export class Message {
  readonly #job: Job;
  readonly #peer: number;
  readonly #side: 'sends' | 'receives';
  readonly #number: number;

  constructor(job: Job, side: 'sends' | 'receives', peer: number) {
    this.#job = job;
    this.#peer = peer;
    this.#side = side;
    this.#number = job.counts[peer][side]++;
    open.add(this.#key(this.#number));
  }

  /** `data` may change its memory until `onAccepted` is called. An error in its place is passed to the receiver. */
  *send(contents: string, data: Data | Error, onAccepted: () => void): Exchange {
    const { library } = this.#job;
    try {
      yield () => !open.has(this.#key(this.#number - NUMBERS));
      const isLong = !(data instanceof Error) && data.bytes > SHORT_BYTES;
      const payload = data instanceof Error || isLong ? 0 : data.bytes;
      const envelope = writeHeader(newBytes(PAYLOAD + payload), data instanceof Error ? data : contents);
      envelope[FOLLOWS] = Number(isLong);
      if (payload > 0) copyBytes(envelope.subarray(PAYLOAD), ((data as Data).at(0) as Uint8Array).subarray(0, payload));
      yield this.#answered(library.send(envelope, envelope.length, this.#peer, this.#tag(Tag.envelope)));
      if (!isLong) return;
      const reply = newBytes(HEADER_BYTES);
      yield this.#answered(library.receive(reply, reply.length, this.#peer, this.#tag(Tag.reply)));
      const wanted = readHeader(reply);
      if (wanted !== contents) throw failureIn(wanted, this.#peer) ?? this.#mismatch(contents, wanted);
      onAccepted();
      yield* inPieces(this.#job, data.bytes, PIECE_BYTES, (offset, bytes) =>
        library.send(data.at(offset), bytes, this.#peer, this.#tag(Tag.data)),
      );
    } finally {
      open.delete(this.#key(this.#number));
    }
  }

  /** With an error in place of `data`, the message is turned down. A short one needs memory that the CPU can see. */
  *receive(wanted: string, data: Data | Error): Exchange {
    const { library } = this.#job;
    try {
      yield () => !open.has(this.#key(this.#number - NUMBERS));
      const envelope = newBytes(PAYLOAD + SHORT_BYTES);
      yield this.#answered(library.receive(envelope, envelope.length, this.#peer, this.#tag(Tag.envelope)));
      if (envelope[FOLLOWS]) {
        const reply = writeHeader(newBytes(HEADER_BYTES), data instanceof Error ? data : wanted);
        yield library.send(reply, reply.length, this.#peer, this.#tag(Tag.reply));
      }
      if (data instanceof Error) return;
      const contents = readHeader(envelope);
      if (contents !== wanted) throw failureIn(contents, this.#peer) ?? this.#mismatch(contents, wanted);
      if (!envelope[FOLLOWS]) {
        copyBytes((data.at(0) as Uint8Array).subarray(0, data.bytes), envelope.subarray(PAYLOAD, PAYLOAD + data.bytes));
        return;
      }
      yield* inPieces(this.#job, data.bytes, PIECE_BYTES, (offset, bytes) =>
        library.receive(data.at(offset), bytes, this.#peer, this.#tag(Tag.data)),
      );
    } finally {
      open.delete(this.#key(this.#number));
    }
  }

  #key(number: number): string {
    return `${this.#side} ${this.#peer} ${number}`;
  }

  #tag(kind: number): number {
    return (this.#number % NUMBERS) * 4 + kind;
  }

  #answered(request: Request): Request {
    return this.#job.unlessEnded(request, this.#peer, this.#side === 'sends' ? 'receives' : 'sends', this.#number);
  }

  #mismatch(contents: string, wanted: string): Error {
    const ranks = [this.#job.library.rank, this.#peer];
    const [sender, receiver] = this.#side === 'sends' ? ranks : ranks.reverse();
    return invalid(`rank ${sender} sends ${contents}, but rank ${receiver} receives ${wanted}`);
  }
}
