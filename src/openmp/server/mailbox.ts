/** Offlane's end of a mailbox. */
import { closeSync, fstatSync, openSync, unlinkSync } from 'node:fs';
import type { Socket } from 'node:net';
import { OffloadError } from '../../core/error.js';
import { Answer, Field, MAILBOX_BYTES, PAYLOAD_AT, Request, State, WORD_COUNT, WORDS_AT } from '../shim/protocol.js';
import { system } from './system.js';

const READ_AND_WRITE = 3;
const SHARED = 1;
const MAP_FAILED = 2n ** 64n - 1n;
/** No answer has more of a payload than this. */
const RESULT_BYTES = 512;
const BELL = new Uint8Array(1);

/** Text for the program to print on one of its own streams, so that it falls in order with the program's own. */
export type Print = (stream: 'stdout' | 'stderr', text: string) => void;

/** The first word of an answer, where a request has one. */
// biome-ignore lint/suspicious/noConfusingVoidType: a handler with nothing to say just returns.
type Word = number | bigint | void;
export type Result = Word | Promise<Word>;

/** Removes the file, which then lasts as long as somebody maps it. */
function mapFile(path: string): bigint {
  const file = openSync(path, 'r+');
  try {
    unlinkSync(path);
    const isWhole = fstatSync(file).size === MAILBOX_BYTES;
    const address = isWhole ? system().mmap(null, MAILBOX_BYTES, READ_AND_WRITE, SHARED, file, 0) : MAP_FAILED;
    if (address === MAP_FAILED) throw new OffloadError('OUT_OF_MEMORY', `cannot map the mailbox ${path}`);
    return address;
  } finally {
    closeSync(file);
  }
}

export class Mailbox {
  readonly words: BigUint64Array;
  readonly payload: Buffer;
  readonly pid: number;
  /** The same for all the mailboxes of one run of one program. */
  readonly owner: string;
  /** From when a request is taken until it is answered. */
  isServed = false;
  readonly #address: bigint;
  readonly #fields: Int32Array;
  readonly #socket: Socket;
  /** What the thread must do before the request is over, last first. */
  readonly #steps: { answer: number; bytes: Uint8Array }[] = [];

  constructor(path: string, socket: Socket) {
    this.#address = mapFile(path);
    const memory = system().koffi.view(this.#address, MAILBOX_BYTES);
    this.#fields = new Int32Array(memory, 0, WORDS_AT / 4);
    this.words = new BigUint64Array(memory, WORDS_AT, WORD_COUNT);
    this.payload = Buffer.from(memory, PAYLOAD_AT);
    this.#socket = socket;
    this.pid = this.#fields[Field.pid];
    this.owner = `${this.pid} ${this.#fields[Field.birth]}`;
  }

  get hasRequest(): boolean {
    return !this.isServed && Atomics.load(this.#fields, Field.state) !== State.answered;
  }

  /** Whether the last request was asked and answered on one core. */
  get sharesCore(): boolean {
    return this.#fields[Field.askerCore] === this.#fields[Field.serverCore];
  }

  get request(): number {
    return this.#fields[Field.request];
  }

  /** Of the request's payload, where that is text. */
  get length(): number {
    return this.#fields[Field.length];
  }

  /** While it is set, the thread does not ring. So whoever clears it must then look for a request. */
  set isWatched(isWatched: boolean) {
    Atomics.store(this.#fields, Field.isWatched, Number(isWatched));
  }

  /** Keeps the thread polling for this long after it asked, unless it is asleep already. */
  keepAwake(microseconds: number): void {
    this.#fields[Field.spinMicroseconds] = microseconds;
  }

  /** A word that is a signed integer, or an address in the program. */
  number(index: number): number {
    return Number(BigInt.asIntN(64, this.words[index]));
  }

  readonly print: Print = (stream, text) => {
    const bytes = Buffer.from(text);
    for (let at = 0; at < bytes.length; at += this.payload.length)
      this.#steps.push({ answer: Answer[stream], bytes: bytes.subarray(at, at + this.payload.length) });
  };

  /** Ends the request, once the thread has printed what it must. */
  finish(answer: number = Answer.done): void {
    if (this.#steps.length === 0) {
      this.#answer(answer);
      return;
    }
    // The payload may hold a result, which the text is about to displace.
    this.#steps.push({ answer, bytes: Uint8Array.from(this.payload.subarray(0, RESULT_BYTES)) });
    this.#steps.reverse();
    this.resume();
  }

  get isResuming(): boolean {
    return this.request === Request.resume;
  }

  resume(): void {
    const { answer, bytes } = this.#steps.pop()!;
    this.payload.set(bytes);
    this.#fields[Field.length] = bytes.length;
    this.#answer(answer);
  }

  /** Nothing may touch the mailbox afterwards. */
  unmap(): void {
    system().munmap(this.#address, MAILBOX_BYTES);
  }

  #answer(answer: number): void {
    this.#fields[Field.answer] = answer;
    this.#fields[Field.serverCore] = system().core();
    this.isServed = false;
    const wasAsleep = Atomics.exchange(this.#fields, Field.state, State.answered) === State.asleep;
    if (wasAsleep && this.#socket.writable) this.#socket.write(BELL);
  }
}
