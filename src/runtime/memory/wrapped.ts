/**
 * Arrays over a user's SharedArrayBuffer. Where the device can reach the buffer, such an array is like any other. Elsewhere
 * it is _mirrored_: each call treats its bytes as a plain typed array, and works on a stand-in that lies in the mirror.
 */
import type { TypedArray } from '../../core/types.js';
import type { DriverBuffer } from '../../plugins/contract.js';
import type { Mode, Storage } from '../schedule/storage.js';
import { Block } from './block.js';
import type { DeviceMemory } from './device-memory.js';
import type { PlainArgument } from './mirrors.js';
import { chunkOf } from './pool.js';
import { type Slice, sliceOf } from './slice.js';

export class WrappedBlock extends Block {
  override readonly wrapped: SharedArrayBuffer;
  override readonly isMirrored: boolean;
  isReleased = false;

  constructor(memory: DeviceMemory, shared: SharedArrayBuffer, buffer?: DriverBuffer, storage?: Storage) {
    const bytes = shared.byteLength;
    const free = () => {
      if (memory.wrapped.get(buffer?.address) === this) memory.wrapped.delete(buffer?.address);
      buffer?.free();
    };
    const chunk = chunkOf({ buffer: buffer ?? { bytes, free }, offset: 0 }, bytes, free);
    super(memory, buffer ? 'host' : 'device', chunk, bytes, storage);
    this.wrapped = shared;
    this.isMirrored = !buffer;
  }

  protected override destroy(): void {
    this.isReleased = true;
    super.destroy();
  }
}

/** The caller releases it. All arrays over the same memory share one record of its uses, so their calls keep their order. */
export function wrapBuffer(memory: DeviceMemory, shared: SharedArrayBuffer): Block {
  const buffer = shared.byteLength > 0 ? memory.context.native.wrap?.(memory.device.native, shared) : undefined;
  if (!buffer) return new WrappedBlock(memory, shared);
  const earlier = memory.wrapped.get(buffer.address);
  if (earlier && !earlier.isReleased && earlier.bytes >= shared.byteLength) {
    buffer.free();
    return earlier.retain();
  }
  const block = new WrappedBlock(memory, shared, buffer, earlier?.storage);
  memory.wrapped.set(buffer.address, block);
  return block;
}

export function mirroredSliceOf(value: unknown): Slice | undefined {
  const slice = sliceOf(value);
  return slice?.block.isMirrored ? slice : undefined;
}

/** A disposed array is not, so that the usual checks refuse it. */
export function isMirrored(value: unknown): boolean {
  return mirroredSliceOf(value)?.isOpen ?? false;
}

/** A wrapped array from its first element to its last. */
export function spanOfWrapped({ block, start, bytes, type: { arrayClass } }: Slice): TypedArray {
  return new arrayClass(block.wrapped!, start, bytes / arrayClass.BYTES_PER_ELEMENT);
}

/** The gaps of a strided view must come back as they were. */
export function plainArgumentOf(slice: Slice, mode: Mode): PlainArgument {
  return { array: spanOfWrapped(slice), mode: mode === 'replace' && slice.isStrided ? 'update' : mode };
}
