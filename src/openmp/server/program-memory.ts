/** The memory of the program's process. The kernel copies straight between it and ours, and a bad address is an error. */
import { OffloadError } from '../../core/error.js';
import { bytesOf, MiB } from '../../runtime/bytes.js';
import { invalid } from '../../runtime/checks.js';
import { system } from './system.js';

export type Direction = 'read' | 'write';

const PAGE_BYTES = 4096;
/** From this size a copy is shared among threads, none of which is the event loop's. */
export const THREADED_BYTES = 2 * MiB;
const THREADS = 4;
/** The most that one call moves, so that neither an exit nor a file operation waits long for a thread. */
const CALL_BYTES = 8 * MiB;

export const hex = (address: number | bigint): string => `0x${address.toString(16).padStart(16, '0')}`;

/** The two `iovec`s of a call. */
class Vectors {
  readonly own = new BigUint64Array(2);
  readonly others = new BigUint64Array(2);

  constructor(bytes?: Uint8Array, address = 0) {
    if (bytes) this.aim(bytes, address);
  }

  aim(bytes: Uint8Array, address: number): void {
    this.own[0] = system().koffi.address(bytes);
    this.others[0] = BigInt(address);
    this.own[1] = this.others[1] = BigInt(bytes.length);
  }
}

/** Addresses here are numbers, which hold every address that Linux gives a process. */
export class ProgramMemory {
  readonly pid: number;
  readonly #vectors = new Vectors();
  readonly #word = new BigUint64Array(1);
  readonly #wordBytes = bytesOf(this.#word);

  constructor(pid: number) {
    this.pid = pid;
  }

  copySync(direction: Direction, address: number, bytes: Uint8Array): void {
    const vectors = this.#vectors;
    for (let done = 0; done < bytes.length; ) {
      vectors.aim(done === 0 ? bytes : bytes.subarray(done), address + done);
      const count = Number(system()[direction](this.pid, vectors.own, 1, vectors.others, 1, 0));
      if (count > 0) done += count;
      else if (direction === 'write' && system().lastError() === 'EFAULT')
        done += this.#passConstant(address + done, bytes.subarray(done));
      else throw this.#failure(direction, address + done);
    }
  }

  /** `bytes` must not be the user's, since other threads hold a pointer to it. */
  async copy(direction: Direction, address: number, bytes: Uint8Array): Promise<void> {
    if (bytes.length < THREADED_BYTES) return this.copySync(direction, address, bytes);
    const pieceBytes = Math.min(Math.ceil(bytes.length / THREADS), CALL_BYTES);
    let next = 0;
    const work = async () => {
      while (next < bytes.length) {
        const start = next;
        next += pieceBytes;
        await this.#copyOnThread(direction, address + start, bytes.subarray(start, next));
      }
    };
    // No thread may still hold the memory when the caller hears of a failure.
    const outcomes = await Promise.allSettled(Array.from({ length: THREADS }, work));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }

  read(address: number, length: number): Uint8Array {
    const bytes = new Uint8Array(length);
    this.copySync('read', address, bytes);
    return bytes;
  }

  words(address: number, count: number): BigUint64Array {
    return new BigUint64Array(this.read(address, 8 * count).buffer);
  }

  word(address: number): bigint {
    this.copySync('read', address, this.#wordBytes);
    return this.#word[0];
  }

  setWord(address: number, value: bigint): void {
    this.#word[0] = value;
    this.copySync('write', address, this.#wordBytes);
  }

  /** A C string. The page after its end may not exist, so it is read a page at a time. */
  text(address: number): string {
    const pieces: Uint8Array[] = [];
    for (let at = address; ; ) {
      const piece = this.read(at, PAGE_BYTES - (at % PAGE_BYTES));
      const end = piece.indexOf(0);
      if (end >= 0) return Buffer.concat([...pieces, piece.subarray(0, end)]).toString();
      pieces.push(piece);
      at += piece.length;
    }
  }

  async #copyOnThread(direction: Direction, address: number, bytes: Uint8Array): Promise<void> {
    const { own, others } = new Vectors(bytes, address);
    const count = await new Promise<number>((resolve) => {
      system()[direction].async(this.pid, own, 1, others, 1, 0, (_: unknown, result = 0) => resolve(Number(result)));
    });
    // What is left fails again here, where the reason can be read.
    const done = Math.max(count, 0);
    if (done < Number(own[1]) || done < Number(others[1]))
      this.copySync(direction, address + done, bytes.subarray(done));
  }

  /** clang maps a `const` table both ways, and its pages cannot be written. Gives the count of bytes that need not be. */
  #passConstant(address: number, bytes: Uint8Array): number {
    const present = this.read(address, Math.min(bytes.length, PAGE_BYTES - (address % PAGE_BYTES)));
    if (Buffer.compare(present, bytes.subarray(0, present.length)) === 0) return present.length;
    throw invalid(`the device's data differs from the program's at ${hex(address)}, which is read-only`);
  }

  #failure(direction: Direction, address: number): OffloadError {
    const code = system().lastError();
    if (code === 'EFAULT') return invalid(`the program has no memory to ${direction} at ${hex(address)}`);
    if (code === 'ESRCH') return new OffloadError('ABORTED', 'the program has ended');
    const remedy = 'Offlane needs the right to debug the program, which ptrace_scope or a seccomp filter can deny';
    return new OffloadError('UNSUPPORTED', `process_vm_${direction}v failed with ${code}; ${remedy}`);
  }
}
