import type { Mask } from '../schedule/byte-sets.js';
import type { UnbuiltPart } from '../schedule/send.js';
import type { Access, Mode } from '../schedule/storage.js';
import type { Region } from './block.js';
import type { DeviceMemory } from './device-memory.js';
import { Slice } from './slice.js';

/** A view whose elements are out of order, or have gaps between them. Only a kernel can copy it. */
export abstract class StridedSlice extends Slice {
  /**
   * Copies between this and a region that holds as many bytes, in order, or another such view of the same shape. The
   * kernel runs on the device of `memory`, which must reach both.
   */
  abstract copyWith(other: Region, direction: 'from' | 'to', memory: DeviceMemory): UnbuiltPart;

  /** The same elements as this has, each of which is the one at the start of `element`. */
  abstract repeating(element: Region): StridedSlice;

  protected override describeAccess(mode: Mode): Access {
    return { ...super.describeAccess(mode), masks: this.bytes > this.packedBytes ? [this.#mask()] : [] };
  }

  #mask(): Mask {
    const { shape, strides, type, start } = this;
    const levels = shape
      .map((count, axis) => ({ pitch: strides[axis] * type.size, count }))
      .filter(({ count }) => count > 1)
      .sort((a, b) => b.pitch - a.pitch);
    let runBytes = type.size;
    while (levels.at(-1)?.pitch === runBytes) runBytes *= levels.pop()!.count;
    return { origin: start, levels, runBytes, keepsInside: true };
  }
}
