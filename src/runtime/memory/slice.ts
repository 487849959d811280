import { type Axes, contiguousAxes, countOf, isContiguous, showShape, spanOfAxes } from '../../core/axes.js';
import { OffloadError } from '../../core/error.js';
import type { ElementType } from '../../core/types.js';
import { disposed, invalid, show } from '../checks.js';
import type { Handle } from '../lifetime.js';
import type { Block } from './block.js';
import { Region } from './block.js';

export type SliceParts = ConstructorParameters<typeof Slice>;

/** An array as the runtime's insides know it. As a region it runs from its first element to its last. */
export class Slice extends Region implements Axes {
  readonly type: ElementType;
  readonly length: number;
  readonly shape: readonly number[];
  readonly strides: readonly number[];
  /** Its elements are out of order, or have gaps between them. */
  readonly isStrided: boolean;
  /** Those of the elements, without the gaps. */
  readonly packedBytes: number;
  /** It holds u8, and stores numbers as a `Uint8ClampedArray` does. */
  readonly clamps: boolean;
  /** Open for as long as the array that owns the memory is. */
  readonly handle: Handle;
  /** Set when a subarray itself is disposed of. */
  closed = false;

  constructor(block: Block, handle: Handle, start: number, type: ElementType, axes: Axes, clamps: boolean) {
    super(block, start, spanOfAxes(axes) * type.size);
    this.type = type;
    this.length = countOf(axes.shape);
    this.shape = axes.shape;
    this.isStrided = !isContiguous(axes);
    this.strides = this.isStrided ? axes.strides : contiguousAxes(axes.shape).strides;
    this.packedBytes = this.length * type.size;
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

/** For a use that needs the elements in order, with no gaps. */
export function stridedError(subject: string, { type, shape }: Slice, otherRemedy = ''): OffloadError {
  const copy = `queue.copy(device.alloc(${type.kind === 'scalar' ? type.name : 'type'}, { shape: view.shape }), view)`;
  const remedy = `${otherRemedy}copy it to a contiguous array first, as in ${copy}`;
  return invalid(`${subject} is a strided view of shape ${showShape(shape)}, which has no flat form; ${remedy}`);
}

export function notInPlace(subject: string, { block }: Slice): OffloadError {
  const problem = `${subject} is a wrapped array that ${block.memory.device.id} does not reach in place`;
  return new OffloadError('UNSUPPORTED', `${problem}; copy it to an array from device.alloc`);
}

export function openSlice(operation: string, role: string, array: unknown): Slice {
  const slice = sliceOf(array);
  if (!slice) throw invalid(`${operation}: ${role} is ${show(array)}, not a DeviceArray`);
  if (!slice.isOpen) throw disposed(operation, role);
  if (slice.block.isMirrored) throw notInPlace(`${operation}: ${role}`, slice);
  return slice;
}

/** As `openSlice`, for a call that hands the memory to code which knows nothing of strides. */
export function openContiguous(operation: string, role: string, array: unknown): Slice {
  const slice = openSlice(operation, role, array);
  if (slice.isStrided) throw stridedError(`${operation}: ${role}`, slice);
  return slice;
}
