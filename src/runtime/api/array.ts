import { inspect } from 'node:util';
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
import { bytesOf, copyBytes, copyOf, isClamped, isTypedArray, lengthAs } from '../bytes.js';
import { disposed, invalid, isCount, promising, show } from '../checks.js';
import { Handle } from '../lifetime.js';
import type { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { submitPlainWrite } from '../memory/mirrors.js';
import { Slice, SliceOwner, sliceOf } from '../memory/slice.js';
import type { End } from '../memory/surface.js';
import { isBox } from '../memory/surface.js';
import { AT_ONCE_BYTES, submitRead, submitWrite } from '../memory/tasks.js';
import type { Sink } from '../memory/transfers.js';
import { isBeingWritten, submitReadInto } from '../memory/write-backs.js';
import { Batch } from '../schedule/batch.js';
import { clearSpoils } from '../schedule/spoils.js';
import { encodeElements } from '../values.js';
import type { Context, Home } from './context.js';
import type { Device } from './device.js';

/** Elements on the host: the type's own typed array, or a list of values. */
export type ArrayData<T extends ElementType> = HostInputOf<T> | readonly ValueOf<T>[];

/** New memory, whose reference the array takes over, or a part of an array from a byte on. */
type Source = Region | { whole: DeviceArray; start: number };

/** An array in the memory of a device. */
export class DeviceArray<T extends ElementType = ElementType> extends SliceOwner {
  readonly type: T;
  /** In elements. */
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

  constructor(home: Home, source: Source, type: T, length: number, clamps = false) {
    super((owner) => {
      if (!('whole' in source))
        return new Slice(source.block, new Handle(owner, source.block, source.block.context), 0, type, length, clamps);
      const whole = source.whole.#slice;
      return new Slice(whole.block, whole.handle, source.start, type, length, whole.clamps);
    });
    this.#slice = sliceOf(this)!;
    this.#whole = 'whole' in source ? source.whole.#whole : this;
    this.#home = home;
    this.type = type;
    this.length = length;
    this.byteLength = this.#slice.bytes;
    this.kind = this.#slice.block.kind;
  }

  get device(): Device {
    return this.#home.device;
  }

  get context(): Context {
    return this.#home.context;
  }

  /** Whether it was made from a `Uint8ClampedArray`, and so clamps and rounds the numbers that are stored in it. */
  get clamped(): boolean {
    return this.#slice.clamps;
  }

  /** What a kernel sees as the pointer. It is valid for as long as the array is. */
  get address(): bigint {
    const { block, address } = this.#open('address');
    if (address === undefined) throw new OffloadError('UNSUPPORTED', `address: memory of ${this.device.id} has none`);
    block.expose();
    return address;
  }

  /** A typed array over `shared` or `host` memory, with no copy. It does not wait for work in flight. */
  get view(): HostArrayOf<T> {
    const { block, buffer: memory, offset, bytes, type } = this.#open('view');
    if (!block.memory.device.native.capabilities.mapping) {
      throw new OffloadError('UNSUPPORTED', `view: the CPU cannot see any memory of ${this.device.id}; use read()`);
    }
    if (block.kind === 'device') {
      throw invalid("view: the CPU cannot see device memory; use read(), or allocate with kind 'shared' or 'host'");
    }
    if (!block.chunk.mapped) {
      throw new OffloadError(
        'UNSUPPORTED',
        `view: ${block.chunk.bytes} bytes are too many for a typed array; use read()`,
      );
    }
    const whole = this.#whole;
    if (!whole.#mapping) {
      whole.#mapping = memory.map!(true);
      // No scope: even disposing of the context leaves the memory mapped while the buffer can be reached.
      new Handle(whole.#mapping.buffer, block.retain());
    }
    block.noteView();
    const { buffer, byteOffset } = whole.#mapping;
    this.#view ??= new (hostClassOf(this.#slice))(
      buffer,
      byteOffset + offset,
      bytes / type.arrayClass.BYTES_PER_ELEMENT,
    );
    return this.#view as HostArrayOf<T>;
  }

  /** The elements from `from` up to but not including `to`, in the same memory. */
  subarray(from = 0, to = this.length): DeviceArray<T> {
    const { start, length, type } = this.#open('subarray');
    if (!isCount(from) || !isCount(to) || from > to || to > length) {
      throw invalid(`subarray: ${show(from)} to ${show(to)} is not a range of whole numbers within 0 to ${length}`);
    }
    return new DeviceArray(this.#home, { whole: this, start: start + from * type.size }, this.type, to - from);
  }

  /** The same memory, as elements of another type. Nothing is converted. It lasts as long as this array. */
  as<Other extends ElementType>(type: Other): DeviceArray<Other> {
    const { start, bytes } = this.#open('as');
    if (!isElementType(type)) throw invalid(`as: ${show(type)} is not a type such as f32 or a struct`);
    if (bytes % type.size !== 0)
      throw invalid(`as: ${bytes} bytes are not a multiple of the ${type.size} of ${type.name}`);
    if ((this.#slice.offset + Number((this.#slice.buffer.address ?? 0n) % 256n)) % type.alignment !== 0) {
      throw invalid(`as: the array does not start at a multiple of ${type.alignment} bytes, as ${type.name} needs`);
    }
    return new DeviceArray(this.#home, { whole: this, start }, type, bytes / type.size);
  }

  /**
   * The elements, as the calls so far leave them. It rejects if a fault has spoiled any of them. With `into`, which must
   * be of the same length, no new typed array is made.
   */
  read(into?: HostArrayOf<T>): Promise<HostArrayOf<T>> {
    return promising(() => {
      const slice = this.#open('read');
      const target = into === undefined ? createHostArray('read', slice) : checkFits('read: the target', into, slice);
      // A copy in pieces would overwrite elements that it has yet to read.
      const landing = this.#isOwnView(target) ? createHostArray('read', slice) : target;
      const sink: Sink = (piece, offset) => {
        if (landing.byteLength !== slice.bytes)
          throw invalid('read: the target was detached or resized during the read');
        copyBytes(bytesOf(landing, offset, piece.length), piece);
        if (landing !== target && offset + piece.length === slice.bytes) target.set(landing as never);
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
      const source = checkFits(
        'write: the data',
        hostArrayOf('write: the data', slice.type, data, slice.clamps),
        slice,
      );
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
    return `DeviceArray(${this.type.name} × ${this.length}, ${this.kind} memory of ${this.device.id})`;
  }

  #isOwnView({ buffer }: TypedArray): boolean {
    return buffer === this.#whole.#mapping?.buffer;
  }

  #open(operation: string): Slice {
    if (!this.#slice.isOpen) throw disposed(operation, 'the array');
    return this.#slice;
  }
}

/** What `alloc` makes of a `Uint8ClampedArray`. */
export type ClampedArray = {
  read(into?: Uint8ClampedArray): Promise<Uint8ClampedArray<ArrayBuffer>>;
  subarray(from?: number, to?: number): ClampedArray;
} & DeviceArray<typeof u8>;

/** Writes data that has been checked, at once if nothing is in its way. */
export function writeTo(to: End, data: ArrayBufferView): Promise<void> {
  const batch = new Batch();
  const bytes = data.byteLength;
  if (isBeingWritten(data)) submitPlainWrite(to, data, batch);
  else if (bytes <= AT_ONCE_BYTES && !isBox(to) && to.isIdle) {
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

export function hostArrayOf(subject: string, type: ElementType, data: unknown, clamps = false): TypedArray {
  if (isTypedArray(data)) return data;
  if (Array.isArray(data)) return new type.arrayClass(encodeElements(subject, type, data, clamps).buffer);
  throw invalid(`${subject} is ${show(data)}, not ${type.arrayClass.name} or a list of ${type.name} values`);
}

function checkFits(subject: string, array: unknown, slice: Slice): TypedArray {
  if (!isTypedArray(array)) throw invalid(`${subject} is ${show(array)}, not ${slice.type.arrayClass.name}`);
  const length = lengthAs(subject, array, slice.type);
  if (length !== slice.length) {
    throw invalid(`${subject} has length ${length}, and the array ${slice.length}; use a subarray of the longer one`);
  }
  return array;
}

export function allocateArray<T extends ElementType>(
  home: Home,
  memory: DeviceMemory,
  kind: MemoryKind,
  type: T,
  lengthOrData: unknown,
): DeviceArray<T> {
  if (!isElementType(type)) throw invalid(`alloc: ${show(type)} is not a type such as f32 or a struct`);
  const data = typeof lengthOrData === 'object' ? hostArrayOf('alloc: the data', type, lengthOrData) : undefined;
  const length = data ? lengthAs('alloc: the data', data, type) : (lengthOrData as number);
  if (!Number.isInteger(length) || length < 0) {
    throw invalid(`alloc: the length is ${show(length)}, not a whole number from 0`);
  }
  const region = memory.allocate('alloc', kind, length * type.size);
  try {
    if (!data) memory.transfers.zero(region);
    else if (isBeingWritten(data)) submitPlainWrite(region, data);
    else memory.transfers.upload(region, data);
  } catch (error) {
    region.block.release();
    throw error;
  }
  return new DeviceArray(home, region, type, length, isClamped(data));
}
