/** The few calls of MPI that Offlane uses. None of those that move data waits. */

/** Memory that the CPU can see and that never moves, or an address on a device. */
export type Pointer = Uint8Array | bigint;

/** Says whether the call is over, and lets the library make progress. */
export type Request = () => boolean;

export type ReducedType = 'i32' | 'i64' | 'f32' | 'f64';
export const OPERATIONS = ['sum', 'product', 'min', 'max'] as const;
export type Operation = (typeof OPERATIONS)[number];

/** In `receive`, in place of a rank. */
export const ANY_RANK = -1;

/** Sizes are in bytes, and below 2^31. */
export interface Library {
  readonly rank: number;
  readonly size: number;
  /** The rank's place on its machine, and the number of ranks there that may run on the same cores. */
  readonly localRank: number;
  readonly coreSharers: number;
  /** Whether messages, or collectives that only move data, may lie in the device memory of a back end. */
  takesDeviceMemory(backend: string, isCollective: boolean): boolean;
  send(from: Pointer, bytes: number, peer: number, tag: number): Request;
  receive(to: Pointer, bytes: number, peer: number, tag: number): Request;
  broadcast(data: Pointer, bytes: number, root: number): Request;
  allReduce(data: Pointer, count: number, type: ReducedType, operation: Operation): Request;
  /** In these two, the parts of successive ranks start `stride` bytes apart. */
  allGather(to: Pointer, from: Pointer, bytes: number, stride: number): Request;
  allToAll(to: Pointer, from: Pointer, bytes: number, stride: number): Request;
  /** Every rank must call this, with nothing under way. */
  finalize(): void;
  /** Ends every rank. */
  abort(status: number): void;
}
