import type { ElementType } from '../../core/types.js';
import { disposed, invalid, show } from '../checks.js';
import type { Handle } from '../lifetime.js';
import type { Block } from './block.js';
import { Region } from './block.js';

/** An array as the runtime's insides know it. */
export class Slice extends Region {
  readonly type: ElementType;
  readonly length: number;
  /** It holds u8, and stores numbers as a `Uint8ClampedArray` does. */
  readonly clamps: boolean;
  /** Open for as long as the array that owns the memory is. */
  readonly handle: Handle;
  /** Set when a subarray itself is disposed of. */
  closed = false;

  constructor(block: Block, handle: Handle, start: number, type: ElementType, length: number, clamps: boolean) {
    super(block, start, length * type.size);
    this.type = type;
    this.length = length;
    this.clamps = clamps && type.name === 'u8';
    this.handle = handle;
  }

  get isOpen(): boolean {
    return !this.closed && !this.handle.closed;
  }
}

/** Undefined for anything but a `DeviceArray`. */
export let sliceOf: (value: unknown) => Slice | undefined;

/** The base of `DeviceArray`, by which the layers below it can tell one. */
export class SliceOwner {
  readonly #slice: Slice;

  static {
    sliceOf = (value) => (typeof value === 'object' && value !== null && #slice in value ? value.#slice : undefined);
  }

  constructor(makeSlice: (owner: object) => Slice) {
    this.#slice = makeSlice(this);
  }
}

export function openSlice(operation: string, role: string, array: unknown): Slice {
  const slice = sliceOf(array);
  if (!slice) throw invalid(`${operation}: ${role} is ${show(array)}, not a DeviceArray`);
  if (!slice.isOpen) throw disposed(operation, role);
  return slice;
}
