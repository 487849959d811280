/**
 * Shares out the process's address space, where that is limited. V8 ends the process if it cannot reserve what a new
 * thread needs, so the host must leave room for its threads before it takes any for arrays.
 */
import { OffloadError } from '../../../core/error.js';
import { addressRoom } from './system.js';

const MiB = 2 ** 20;
/** For the build thread, Node's own threads and the application. */
const SPARE_BYTES = 1024 * MiB;
const THREAD_BYTES = 384 * MiB;
/** V8 surrounds a WebAssembly memory with guard pages, whatever its size. */
const WASM_RESERVATION_BYTES = 10 * 1024 * MiB;
const LEAST_ARRAY_BYTES = 64 * MiB;

const roomFor = (threads: number) => SPARE_BYTES + threads * THREAD_BYTES;

/** Whether a WebAssembly memory would leave the greater part of the space to the rest. */
export function hasRoomForWasm(): boolean {
  return addressRoom() >= 2 * WASM_RESERVATION_BYTES;
}

export function lackOfRoom(cause?: unknown): OffloadError {
  const remedies =
    'Raise the limit on address space (ulimit -v). WebAssembly needs about 13 GB of it, and native code 3 GB.';
  return new OffloadError('OUT_OF_MEMORY', `The host cannot reserve its memory and start a thread. ${remedies}`, {
    cause,
  });
}

/** The threads that there is room for. They take no more than `share` of what is left. */
export function threadsThatFit(wanted: number, share: number): number {
  const room = addressRoom();
  if (room < roomFor(1) + LEAST_ARRAY_BYTES) throw lackOfRoom();
  return Math.max(1, Math.min(wanted, Math.floor(((room - SPARE_BYTES) * share) / THREAD_BYTES)));
}

/** What arrays may reserve, beside so many threads. */
export function roomForArrays(threads: number): number {
  return addressRoom() - roomFor(threads);
}
