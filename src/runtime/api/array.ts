import { constants } from 'node:buffer';
import { inspect } from 'node:util';
import { type Axes, contiguousAxes, isSameShape, showShape } from '../../core/axes.js';
import { OffloadError } from '../../core/error.js';
import {
  type ElementType,
  type HostArrayOf,
  type HostInputOf,
  isElementType,
  type TypedArray,
  type TypedArrayClass,
  type u8,
  type ValueOf,
} from '../../core/types.js';
import type { MemoryKind } from '../../plugins/contract.js';
import { bytesOf, copyBytes, copyOf, isTypedArray, lengthAs } from '../bytes.js';
import { disposed, invalid, isCount, promising, show } from '../checks.js';
import { withCopyOfSpan } from '../launch/stand-ins.js';
import { createSlice } from '../launch/strided-copy.js';
import { Handle } from '../lifetime.js';
import { readLists } from '../lists.js';
import type { Region } from '../memory/block.js';
import { submitPlainWrite } from '../memory/mirrors.js';
import { notInPlace, type Slice, SliceOwner, sliceOf, stridedError } from '../memory/slice.js';
import type { End } from '../memory/surface.js';
import { isBox, isPacked } from '../memory/surface.js';
import { AT_ONCE_BYTES, submitRead, submitWrite } from '../memory/tasks.js';
import type { Sink } from '../memory/transfers.js';
import { type AxisRange, checkShape, sliced, transposed } from '../memory/views.js';
import { isBeingWritten, submitReadInto } from '../memory/write-backs.js';
import { Batch } from '../schedule/batch.js';
import { clearSpoils } from '../schedule/spoils.js';
import type { Mode } from '../schedule/storage.js';
import { encodeElements } from '../values.js';
import type { Context, Home } from './context.js';
import type { Device } from './device.js';

/** Elements on the host: the type's own typed array, a list of values, or a list of rows. */
export type ArrayData<T extends ElementType> = HostInputOf<T> | readonly ValueOf<T>[] | readonly ArrayData<T>[];

/** Memory whose reference the array takes over, or a part of an array from a byte on. */
type Source = Region | { whole: DeviceArray; start: number };

/** The flat array from a view's first element to its last, for a kernel that applies the view's strides itself. */
export let spanOfView: <T extends ElementType>(view: DeviceArray<T>) => DeviceArray<T>;

/** An array in the memory of a device. */
export class DeviceArray<T extends ElementType = ElementType> extends SliceOwner {
  readonly type: T;
  /** The number of elements, along all axes. */
  readonly length: number;
  readonly byteLength: number;
  readonly kind: MemoryKind;
  readonly #home: Home;
  readonly #slice: Slice;
  /** The array that owns the memory, which a subarray keeps from being collected. */
  readonly #whole: DeviceArray;
  /** The owner's bytes, over the buffer whose collection lets the memory go. */
  #mapping: Uint8Array | undefined;
  #view: TypedArray | undefined;

  static {
    spanOfView = (view) => {
      const { start, bytes } = view.#slice;
      return new DeviceArray(view.#home, { whole: view, start }, view.type, bytes / view.type.size);
    };
  }

  /** `size` is a length, a shape, or a shape with strides. */
  constructor(home: Home, source: Source, type: T, size: number | readonly number[] | Axes, clamps = false) {
    super((owner) => {
      const axes = typeof size === 'number' ? contiguousAxes([size]) : 'shape' in size ? size : contiguousAxes(size);
      if (!('whole' in source))
        return createSlice(
          source.block,
          new Handle(owner, source.block, source.block.context),
          source.start,
          type,
          axes,
          clamps,
        );
      const whole = source.whole.#slice;
      return createSlice(whole.block, whole.handle, source.start, type, axes, whole.clamps);
    });
    this.#slice = sliceOf(this)!;
    this.#whole = 'whole' in source ? source.whole.#whole : this;
    this.#home = home;
    this.type = type;
    this.length = this.#slice.length;
    this.byteLength = this.#slice.packedBytes;
    this.kind = this.#slice.block.kind;
  }

  get device(): Device {
    return this.#home.device;
  }

  get context(): Context {
    return this.#home.context;
  }

  /** The size of each axis. The last varies fastest. */
  get shape(): readonly number[] {
    return Object.freeze(this.#slice.shape);
  }

  /** How many elements apart the neighbours along each axis lie in memory. */
  get strides(): readonly number[] {
    return Object.freeze(this.#slice.strides);
  }

  /** Whether the elements lie in order, with no gaps. Otherwise it is a strided view, from `transpose` or `slice`. */
  get contiguous(): boolean {
    return !this.#slice.isStrided;
  }

  /** Whether it was made from a `Uint8ClampedArray`, and so clamps and rounds the numbers that are stored in it. */
  get clamped(): boolean {
    return this.#slice.clamps;
  }

  /** Whether it came from `wrap`, and kernels work on the user's buffer itself. */
  get inPlace(): boolean {
    const { wrapped, isMirrored } = this.#slice.block;
    return wrapped !== undefined && !isMirrored;
  }

  /** What a kernel sees as the pointer to the first element. It is valid for as long as the array is. */
  get address(): bigint {
    const { block, address } = this.#open('address');
    if (block.isMirrored) throw notInPlace('address: the array', this.#slice);
    if (address === undefined) throw new OffloadError('UNSUPPORTED', `address: memory of ${this.device.id} has none`);
    block.expose();
    return address;
  }

  /** A typed array over `shared`, `host` or wrapped memory, with no copy. It does not wait for work in flight. */
  get view(): HostArrayOf<T> {
    const { block, buffer: memory, start, bytes, type } = this.#openFlat('view');
    const length = bytes / type.arrayClass.BYTES_PER_ELEMENT;
    if (block.wrapped) {
      this.#view ??= new (hostClassOf(this.#slice))(block.wrapped, start, length);
      return this.#view as HostArrayOf<T>;
    }
    if (!block.memory.device.native.capabilities.mapping) {
      throw new OffloadError('UNSUPPORTED', `view: the CPU cannot see any memory of ${this.device.id}; use read()`);
    }
    if (block.kind === 'device') {
      throw invalid("view: the CPU cannot see device memory; use read(), or allocate with kind 'shared' or 'host'");
    }
    // The parts of an array that is too long for one buffer each get their own.
    const owner = block.chunk.mapped || block.movesWhole ? this.#whole : this;
    const mapped = owner.#slice;
    if (mapped.bytes > constants.MAX_LENGTH || (block.movesWhole && !block.chunk.mapped)) {
      const message = `view: ${mapped.bytes} bytes are too many for a typed array; use subarrays, or read()`;
      throw new OffloadError('UNSUPPORTED', message);
    }
    if (!owner.#mapping) {
      owner.#mapping = mapped.bytes > 0 ? memory.map!(mapped.offset, mapped.bytes, true) : new Uint8Array();
      // No scope: even disposing of the context leaves the memory mapped while the buffer can be reached.
      new Handle(owner.#mapping.buffer, block.retain());
    }
    block.noteView();
    const { buffer, byteOffset } = owner.#mapping;
    this.#view ??= new (hostClassOf(this.#slice))(buffer, byteOffset + start - mapped.start, length);
    return this.#view as HostArrayOf<T>;
  }

  /** The elements from `from` up to but not including `to`, in the same memory. They are counted flat, whatever the shape. */
  subarray(from = 0, to = this.length): DeviceArray<T> {
    const { start, length, type } = this.#openFlat('subarray');
    if (!isCount(from) || !isCount(to) || from > to || to > length) {
      throw invalid(`subarray: ${show(from)} to ${show(to)} is not a range of whole numbers within 0 to ${length}`);
    }
    return new DeviceArray(this.#home, { whole: this, start: start + from * type.size }, this.type, to - from);
  }

  /** A view of the same elements, in the same order, with another shape. One size may be -1, and is then worked out. */
  reshape(shape: readonly number[]): DeviceArray<T> {
    const { start, length } = this.#openFlat('reshape');
    return new DeviceArray(this.#home, { whole: this, start }, this.type, checkShape('reshape', shape, length));
  }

  /** A view whose axis `i` is this array's axis `axes[i]`. By default the axes are reversed. */
  transpose(axes?: readonly number[]): DeviceArray<T> {
    const slice = this.#open('transpose');
    return new DeviceArray(this.#home, { whole: this, start: slice.start }, this.type, transposed(slice, axes));
  }

  /** A view of a range along each axis, as NumPy's `array[from:to, ...]` is. Axes that are left out stay whole. */
  slice(...ranges: readonly (AxisRange | undefined)[]): DeviceArray<T> {
    const slice = this.#open('slice');
    const axes = sliced(slice, ranges);
    const start = slice.start + axes.first * this.type.size;
    return new DeviceArray(this.#home, { whole: this, start }, this.type, axes);
  }

  /**
   * The same memory, as elements of another type. Nothing is converted. If their size differs, so does that of the last
   * axis. It lasts as long as this array.
   */
  as<Other extends ElementType>(type: Other): DeviceArray<Other> {
    const slice = this.#open('as');
    if (!isElementType(type)) throw invalid(`as: ${show(type)} is not a type such as f32 or a struct`);
    const axes = type.size === this.type.size ? slice : resized(this.#openFlat('as'), type);
    if ((this.#slice.offset + Number((this.#slice.buffer.address ?? 0n) % 256n)) % type.alignment !== 0) {
      throw invalid(`as: the array does not start at a multiple of ${type.alignment} bytes, as ${type.name} needs`);
    }
    return new DeviceArray(this.#home, { whole: this, start: slice.start }, type, axes);
  }

  /**
   * The elements, as the calls so far leave them. It rejects if a fault has spoiled any of them. With `into`, which must
   * be of the same length, no new typed array is made.
   */
  read(into?: HostArrayOf<T>): Promise<HostArrayOf<T>> {
    return promising(() => {
      const slice = this.#open('read');
      if (slice.block.isMirrored) return throughCopy('read', this, 'read', (copy) => copy.read(into));
      const contents = { type: slice.type, bytes: slice.packedBytes, clamps: slice.clamps };
      const target =
        into === undefined ? createHostArray('read', contents) : checkFits('read: the target', into, slice);
      // A copy in pieces would overwrite elements that it has yet to read.
      const landing = this.#isOwnView(target) ? createHostArray('read', contents) : target;
      const sink: Sink = (piece, offset) => {
        if (landing.byteLength !== slice.packedBytes)
          throw invalid('read: the target was detached or resized during the read');
        copyBytes(bytesOf(landing, offset, piece.length), piece);
        if (landing !== target && offset + piece.length === slice.packedBytes) target.set(landing as never);
      };
      const batch = new Batch();
      if (into) submitReadInto(target, slice, sink, batch);
      else submitRead(slice, sink, { isCall: true }, batch);
      return batch.finish(undefined, undefined, target as HostArrayOf<T>);
    });
  }

  /**
   * Replaces every element, after the calls so far. `data` of up to 8 MiB is read before this returns. More is read in
   * pieces as the event loop turns, so leave it alone until the promise has resolved.
   */
  write(data: ArrayData<T>): Promise<void> {
    return promising(() => {
      const slice = this.#open('write');
      const source = checkFits('write: the data', elementsFor('write: the data', slice, data), slice);
      if (slice.block.isMirrored) return throughCopy('write', this, 'replace', (copy) => copy.write(source as never));
      return writeTo(slice, this.#isOwnView(source) ? copyOf(source) : source);
    });
  }

  /** Frees the memory once work in flight is over and its views are gone. On a subarray, it frees nothing. */
  dispose(): void {
    if (this.#slice.isOpen) this.#slice.block.noteNativeUses();
    this.#slice.closed = true;
    this.#mapping = this.#view = undefined;
    if (this.#whole === this) this.#slice.handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  [inspect.custom](): string {
    return `DeviceArray(${[this.type.name, ...this.shape].join(' × ')}, ${this.kind} memory of ${this.device.id})`;
  }

  #isOwnView({ buffer }: TypedArray): boolean {
    return buffer === (this.#slice.block.wrapped ?? (this.#mapping ?? this.#whole.#mapping)?.buffer);
  }

  #open(operation: string): Slice {
    if (!this.#slice.isOpen) throw disposed(operation, 'the array');
    return this.#slice;
  }

  #openFlat(operation: string): Slice {
    if (this.#open(operation).isStrided) throw stridedError(`${operation}: the array`, this.#slice);
    return this.#slice;
  }
}

/** What `alloc` makes of a `Uint8ClampedArray`. */
export type ClampedArray = {
  read(into?: Uint8ClampedArray): Promise<Uint8ClampedArray<ArrayBuffer>>;
  subarray(from?: number, to?: number): ClampedArray;
  reshape(shape: readonly number[]): ClampedArray;
  transpose(axes?: readonly number[]): ClampedArray;
  slice(...ranges: readonly (AxisRange | undefined)[]): ClampedArray;
} & DeviceArray<typeof u8>;

/** Makes a call that belongs to no queue with a copy of a mirrored array, whose changes are written back. */
export function throughCopy<T extends ElementType, Result>(
  operation: string,
  array: DeviceArray<T>,
  mode: Mode,
  call: (array: DeviceArray<T>) => Promise<Result>,
): Promise<Result> {
  const slice = sliceOf(array)!;
  return withCopyOfSpan(operation, slice, mode, (region) => {
    region.block.retain();
    const copy = new DeviceArray(array, region, array.type, slice, slice.clamps);
    try {
      return call(copy);
    } finally {
      copy.dispose();
    }
  });
}

/** Writes data that has been checked, at once if nothing is in its way. */
export function writeTo(to: End, data: ArrayBufferView): Promise<void> {
  const batch = new Batch();
  const bytes = data.byteLength;
  if (isBeingWritten(data)) submitPlainWrite(to, data, batch);
  else if (bytes <= AT_ONCE_BYTES && isPacked(to) && to.isIdle) {
    clearSpoils(to.access('replace'));
    to.block.memory.transfers.upload(to, data, batch);
  } else {
    const source = bytes <= AT_ONCE_BYTES || isBox(to) ? copyOf(data) : data;
    const check = () => {
      if (source.byteLength !== bytes) throw invalid('write: the data was detached or resized during the write');
      return source;
    };
    submitWrite(to, check, [], batch);
  }
  return batch.finish();
}

type Contents = Pick<Slice, 'type' | 'bytes'> & { clamps?: boolean };

function hostClassOf({ type, clamps }: Contents): TypedArrayClass<TypedArray> {
  return clamps ? (Uint8ClampedArray as never) : type.arrayClass;
}

export function createHostArray(operation: string, contents: Contents): TypedArray {
  const { type, bytes } = contents;
  try {
    return new (hostClassOf(contents))(bytes / type.arrayClass.BYTES_PER_ELEMENT);
  } catch (cause) {
    const message = `${operation}: JavaScript cannot make a typed array of ${bytes} bytes; use subarrays`;
    throw new OffloadError('OUT_OF_MEMORY', message, { cause });
  }
}

export function hostArrayOf(subject: string, type: ElementType, data: unknown): TypedArray {
  if (isTypedArray(data)) return data;
  if (Array.isArray(data)) return new type.arrayClass(encodeElements(subject, type, data).buffer);
  throw invalid(`${subject} is ${show(data)}, not ${type.arrayClass.name} or a list of ${type.name} values`);
}

/** A flat list suits any shape. */
function elementsFor(subject: string, { type, shape, clamps }: Slice, data: unknown): TypedArray {
  if (!Array.isArray(data)) return hostArrayOf(subject, type, data);
  const lists = readLists(subject, type, data, clamps);
  if (lists.shape.length === 1 || isSameShape(lists.shape, shape)) return lists.elements;
  throw invalid(`${subject} has the shape ${showShape(lists.shape)}, and the array ${showShape(shape)}`);
}

/** The shape of the same bytes as elements of another size. */
function resized({ shape, type: old }: Slice, type: ElementType): number[] {
  const bytes = (shape.at(-1) ?? 1) * old.size;
  if (bytes % type.size === 0) return [...shape.slice(0, -1), bytes / type.size];
  const where = shape.length > 1 ? ' in the last axis' : '';
  throw invalid(`as: ${bytes} bytes${where} are not a multiple of the ${type.size} of ${type.name}`);
}

function checkFits(subject: string, array: unknown, slice: Slice): TypedArray {
  if (!isTypedArray(array)) throw invalid(`${subject} is ${show(array)}, not ${slice.type.arrayClass.name}`);
  const length = lengthAs(subject, array, slice.type);
  if (length !== slice.length) {
    throw invalid(`${subject} has length ${length}, and the array ${slice.length}; use a subarray of the longer one`);
  }
  return array;
}
