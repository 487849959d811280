/**
 * The user's typed arrays, in a library's process. Each buffer has a copy there, whose address stays the same for as long
 * as the buffer lives. So views overlap as they do here, and data that one call maps is still mapped in the next.
 */
import type { TypedArray } from '../../core/types.js';
import { bytesOf, copyOf, MiB } from '../../runtime/bytes.js';
import { invalid } from '../../runtime/checks.js';
import { AT_ONCE_BYTES } from '../../runtime/memory/tasks.js';
import { turnIfDue } from '../../runtime/schedule/poller.js';
import type { Direction } from '../server/program-memory.js';
import type { LibraryProcess } from './process.js';

const PIECE_BYTES = 4 * MiB;

/** An array as one call takes it. */
export interface Passed {
  readonly subject: string;
  readonly array: TypedArray;
  readonly start: number;
  readonly bytes: number;
  /** Its contents when the call was made, unless they are to be read when its turn comes. */
  readonly snapshot: Uint8Array | undefined;
}

export class Arrays {
  readonly #process: LibraryProcess;
  readonly #addresses = new WeakMap<ArrayBufferLike, number>();
  /** Those that pending calls will write back. */
  readonly #written = new Set<Passed>();
  readonly #collected = new FinalizationRegistry<[address: number, bytes: number]>((copy) => this.#free(...copy));

  constructor(process: LibraryProcess) {
    this.#process = process;
  }

  /** Takes the arrays of a call that is being made. Its caller later gives them to `release`. */
  take(arrays: readonly { subject: string; array: TypedArray; isConst: boolean }[]): Passed[] {
    const taken = arrays.map(({ subject, array }) => {
      const [start, bytes] = [array.byteOffset, array.byteLength];
      const awaitsEarlierCall = [...this.#written].some(
        (other) =>
          other.array.buffer === array.buffer && other.start < start + bytes && start < other.start + other.bytes,
      );
      return {
        subject,
        array,
        start,
        bytes,
        snapshot: bytes > AT_ONCE_BYTES || awaitsEarlierCall ? undefined : copyOf(bytesOf(array)),
      };
    });
    for (const [at, passed] of taken.entries()) if (!arrays[at].isConst) this.#written.add(passed);
    return taken;
  }

  /** Gives the address of the array in the process. */
  async send(passed: Passed): Promise<number> {
    const address = (await this.#addressOf(passed)) + passed.start;
    if (passed.snapshot) await this.#process.memory.copy('write', address, passed.snapshot);
    else await this.#copy('write', passed, address);
    return address;
  }

  async writeBack(passed: Passed): Promise<void> {
    if (this.#written.has(passed)) await this.#copy('read', passed, (await this.#addressOf(passed)) + passed.start);
  }

  release(taken: readonly Passed[]): void {
    for (const passed of taken) this.#written.delete(passed);
  }

  async #addressOf({ array: { buffer }, start, bytes }: Passed): Promise<number> {
    let address = this.#addresses.get(buffer);
    if (address !== undefined) return address;
    // Pages that no view touches cost nothing.
    const size = Math.max((buffer as { maxByteLength?: number }).maxByteLength ?? 0, buffer.byteLength, start + bytes);
    address = await this.#process.allocate(size);
    this.#addresses.set(buffer, address);
    this.#collected.register(buffer, [address, size]);
    return address;
  }

  /** The user's code runs between the pieces, and never while the system holds a pointer into the array. */
  async #copy(direction: Direction, { subject, array, bytes }: Passed, address: number): Promise<void> {
    for (let done = 0; done < bytes; done += PIECE_BYTES) {
      if (done > 0) await turnIfDue();
      if (array.byteLength < bytes) throw invalid(`${subject} was detached or resized during the call`);
      this.#process.memory.copySync(
        direction,
        address + done,
        bytesOf(array, done, Math.min(PIECE_BYTES, bytes - done)),
      );
    }
  }

  /** A later array that took the address of one which is still mapped would seem to be on the device already. */
  #free(address: number, bytes: number): void {
    const process = this.#process;
    if (process.ending) return;
    process.inTurn(async () => process.isMapped(address, bytes) || process.callOwn('free', address)).catch(() => {});
  }
}
