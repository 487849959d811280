/** Gives `allReduce` the answers of `reduce`, where MPI has no such type or other rules. */
import { fromF16Bits, toF16Bits } from '../core/half.js';
import type { ScalarName } from '../core/signature.js';
import type { ScalarType, TypedArrayClass } from '../core/types.js';
import { bytesOf } from '../runtime/bytes.js';
import type { Job } from './job.js';
import type { Operation, Request } from './library.js';
import { type Data, inPieces, PIECE_BYTES } from './messages.js';
import type { Exchange } from './progress.js';

function over<T>(arrayClass: TypedArrayClass<T>, bytes: Uint8Array): T {
  return new arrayClass(bytes.buffer, bytes.byteOffset, bytes.length / arrayClass.BYTES_PER_ELEMENT);
}

/**
 * Turns floats into integers of the same order, and back. MPI's own minimum and maximum drop a NaN or keep it by the order
 * of the ranks, so a NaN first becomes the one that wins.
 */
function toggleOrder(bytes: Uint8Array, size: number, winner?: 'min' | 'max'): void {
  const floats = size === 4 ? over(Float32Array, bytes) : over(Float64Array, bytes);
  const words = over(Int32Array, bytes);
  const step = size / 4;
  for (let index = 0, high = step - 1; high < words.length; index++, high += step) {
    if (winner && Number.isNaN(floats[index])) words[high] = winner === 'min' ? -1 : 0x7fffffff;
    const sign = words[high] >> 31;
    words[high] ^= sign >>> 1;
    if (step === 2) words[high - 1] ^= sign;
  }
}

interface Reduction {
  type: ScalarType;
  clamps: boolean;
  operation: Operation;
}

/** `request`, and then `finish` once. */
function followedBy(request: Request, finish: () => void): Request {
  return () => {
    if (!request()) return false;
    finish();
    return true;
  };
}

/** MPICH 4.0 compares unsigned integers as signed ones, so they are shifted into that range, and back. */
function toggleSign(bytes: Uint8Array, size: number): void {
  for (let top = size - 1; top < bytes.length; top += size) bytes[top] ^= 0x80;
}

function reduceWide(job: Job, bytes: Uint8Array, type: ScalarName, operation: Operation): Request {
  const size = Number(type.slice(1)) / 8;
  const reduce = (kind: 'i' | 'f') =>
    job.library.allReduce(bytes, bytes.length / size, `${kind}${size === 4 ? 32 : 64}`, operation);
  if (type[0] === 'i' || operation === 'sum' || operation === 'product') return reduce(type[0] === 'f' ? 'f' : 'i');
  const toggle = type[0] === 'f' ? toggleOrder : toggleSign;
  toggle(bytes, size, operation);
  return followedBy(reduce('i'), () => toggle(bytes, size));
}

/** Narrow elements are widened, because MPI has no halves, and Open MPI's sums of bytes saturate on some processors. */
function reducePiece(job: Job, bytes: Uint8Array, { type, clamps, operation }: Reduction): Request {
  if (type.size >= 4) return reduceWide(job, bytes, type.name, operation);
  const narrow = over<Uint8Array | Uint8ClampedArray>((clamps ? Uint8ClampedArray : type.arrayClass) as never, bytes);
  const isHalf = type.name === 'f16';
  const wide = new (isHalf || clamps ? Float32Array : Int32Array)(new ArrayBuffer(4 * narrow.length));
  wide.set(narrow);
  if (isHalf) for (let index = 0; index < wide.length; index++) wide[index] = fromF16Bits(narrow[index]);
  return followedBy(reduceWide(job, bytesOf(wide), wide instanceof Int32Array ? 'i32' : 'f32', operation), () => {
    narrow.set(isHalf ? wide.map(toF16Bits) : wide);
  });
}

/** The CPU must be able to see `data`. */
export function reduceInPlace(job: Job, data: Data, reduction: Reduction): Exchange {
  return inPieces(job, data.bytes, PIECE_BYTES, (offset, bytes) =>
    reducePiece(job, (data.at(offset) as Uint8Array).subarray(0, bytes), reduction),
  );
}
