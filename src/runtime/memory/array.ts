import { inspect } from 'node:util';
import { OffloadError } from '../../core/error.js';
import {
  type ElementType,
  type HostArrayOf,
  type HostInputOf,
  isElementType,
  type TypedArray,
  type ValueOf,
} from '../../core/types.js';
import type { MemoryKind } from '../../plugins/contract.js';
import { disposed, invalid, isCount, show } from '../checks.js';
import type { Context, Home } from '../context.js';
import type { Device } from '../device.js';
import { encodeElements } from '../launch/values.js';
import { Handle } from '../lifetime.js';
import type { Fault } from '../queue/faults.js';
import { passUploads } from '../queue/ordering.js';
import { type Point, type Steps, waitingFor } from '../queue/points.js';
import { areRunsWaiting, launchRunsUsing } from '../queue/waiting-runs.js';
import { type Block, type Region, regionOf } from './block.js';
import { bytesOf, copyBytes, isTypedArray, lengthAs, MiB } from './bytes.js';
import type { DeviceMemory } from './device-memory.js';

/** A write of this much holds up the event loop for a few milliseconds. */
const AT_ONCE_BYTES = 8 * MiB;

/** Elements on the host: the type's own typed array, or a list of values. */
export type ArrayData<T extends ElementType> = HostInputOf<T> | readonly ValueOf<T>[];

/** An array as the runtime's insides know it. */
export class Slice implements Region {
  readonly block: Block;
  readonly offset: number;
  readonly bytes: number;
  readonly address: bigint;
  /** The halves of the address, which a launch can write with no bigint. */
  readonly low: number;
  readonly high: number;
  readonly type: ElementType;
  readonly length: number;
  /** Open for as long as the array that owns the memory is. */
  readonly handle: Handle;
  /** Set when a subarray itself is disposed of. */
  closed = false;

  constructor(block: Block, handle: Handle, offset: number, type: ElementType, length: number) {
    this.block = block;
    this.offset = offset;
    this.bytes = length * type.size;
    this.address = block.chunk.address + BigInt(offset);
    this.low = Number(BigInt.asIntN(32, this.address));
    this.high = Number(BigInt.asIntN(32, this.address >> 32n));
    this.type = type;
    this.length = length;
    this.handle = handle;
  }

  get isOpen(): boolean {
    return !this.closed && !this.handle.closed;
  }
}

/** A block that a new array takes over one hold on, or a part of an array. */
type Source = { block: Block } | { whole: DeviceArray; offset: number };

/** Undefined for anything but a `DeviceArray`. */
export let sliceOf: (value: unknown) => Slice | undefined;

/** The blocks and buffers behind the arrays in a list of arguments, which may not have been checked yet. */
export function memoryAmong(args: unknown): object[] {
  if (!Array.isArray(args)) return [];
  return args.flatMap((arg): object | object[] => (isTypedArray(arg) ? arg.buffer : (sliceOf(arg)?.block ?? [])));
}

/** Puts the next command after every `run` that has been given one of these arrays. */
export function followWaitingRuns(args: unknown): void {
  if (areRunsWaiting()) for (const memory of memoryAmong(args)) launchRunsUsing(memory);
}

/** An array in the memory of a device. */
export class DeviceArray<T extends ElementType = ElementType> {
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

  static {
    sliceOf = (value) => (typeof value === 'object' && value !== null && #slice in value ? value.#slice : undefined);
  }

  constructor(home: Home, source: Source, type: T, length: number) {
    if ('block' in source) {
      this.#whole = this;
      this.#slice = new Slice(source.block, new Handle(this, source.block, source.block.context), 0, type, length);
    } else {
      this.#whole = source.whole;
      const { block, handle } = source.whole.#slice;
      this.#slice = new Slice(block, handle, source.offset, type, length);
    }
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

  /** What a kernel sees as the pointer. It is valid for as long as the array is. */
  get address(): bigint {
    const { block, address } = this.#open('address');
    block.exposed = true;
    return address;
  }

  /** A typed array over `shared` or `host` memory, with no copy. It does not wait for work in flight. */
  get view(): HostArrayOf<T> {
    const { block, offset, bytes, type } = this.#open('view');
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
      whole.#mapping = block.chunk.mapAfresh!();
      // No scope: even disposing of the context leaves the memory mapped while the buffer can be reached.
      new Handle(whole.#mapping.buffer, block.retain());
    }
    const { buffer, byteOffset } = whole.#mapping;
    this.#view ??= new type.arrayClass(buffer, byteOffset + offset, bytes / type.arrayClass.BYTES_PER_ELEMENT);
    return this.#view as HostArrayOf<T>;
  }

  /** The elements from `from` up to but not including `to`, in the same memory. */
  subarray(from = 0, to = this.length): DeviceArray<T> {
    const { offset, length, type } = this.#open('subarray');
    if (!isCount(from) || !isCount(to) || from > to || to > length) {
      throw invalid(`subarray: ${show(from)} to ${show(to)} is not a range of whole numbers within 0 to ${length}`);
    }
    return new DeviceArray(this.#home, { whole: this.#whole, offset: offset + from * type.size }, this.type, to - from);
  }

  /**
   * The elements, once the array's last use on any queue is over. It rejects if that use faulted and nobody has heard
   * of it. With `into`, which must be of the same length, no new typed array is made.
   */
  async read(into?: HostArrayOf<T>): Promise<HostArrayOf<T>> {
    const slice = this.#openForCpu('read');
    const target = into === undefined ? createHostArray('read', slice) : checkFits('read: the target', into, slice);
    const { block } = slice;
    launchRunsUsing(block);
    const uses = block.uses();
    // A copy in pieces would overwrite elements that it has yet to read.
    const landing = this.#isOwnView(target) ? createHostArray('read', slice) : target;
    await Promise.all([...faultsOf(block, uses), block.access(readSteps(slice, unfinished(uses), landing))]);
    if (landing !== target) target.set(landing as never);
    return target as HostArrayOf<T>;
  }

  /**
   * Replaces every element, after the array's last use on any queue. `data` of up to 8 MiB is read before this returns.
   * More is read in pieces as the event loop turns, so leave it alone until the promise has resolved.
   */
  async write(data: ArrayData<T>): Promise<void> {
    const slice = this.#openForCpu('write');
    const { block } = slice;
    let source = checkFits('write: the data', hostArrayOf('write: the data', slice.type, data), slice);
    launchRunsUsing(block);
    const uses = unfinished(block.uses());
    const mustWait = uses.length > 0 || block.isBeingAccessed;
    if ((mustWait && slice.bytes <= AT_ONCE_BYTES) || this.#isOwnView(source)) {
      const copy = createHostArray('write', slice);
      copy.set(source as never);
      source = copy;
    }
    await block.access(writeSteps(slice, uses, source));
    const { lastUpload } = block.memory.transfers;
    if (!block.chunk.mapped) await lastUpload?.timeline.wait(lastUpload.ticket);
  }

  /** Frees the memory once work in flight is over and its views are gone. On a subarray, it frees nothing. */
  dispose(): void {
    if (this.#slice.isOpen) noteNativeUses(this.#slice);
    launchRunsUsing(this.#slice.block);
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

  #openForCpu(operation: string): Slice {
    noteNativeUses(this.#open(operation));
    return this.#slice;
  }
}

/** Native code that knows the address may have used the memory on a queue that it shares. */
export function noteNativeUses({ block }: { block: Block }): void {
  if (block.exposed) block.context.noteNativeWork();
}

/** Waits that reject if a use of the block has faulted. */
export function faultsOf(block: Block, uses: Point[]): Promise<void>[] {
  return uses.map(({ timeline, ticket }) => {
    const claims = (fault: Fault) => fault.blocks?.includes(block) ?? fault.ticket === ticket;
    return timeline.wait(ticket, { claims });
  });
}

/** The uses that are not over, each with a marker, so that later work does not lengthen the wait. */
export function unfinished(uses: Point[]): Point[] {
  return uses.flatMap(({ timeline, ticket }) => (timeline.hasReached(ticket) ? [] : [timeline.mark(ticket)]));
}

function* readSteps(slice: Slice, uses: Point[], target: TypedArray): Steps {
  yield* waitingFor(uses);
  yield* slice.block.memory.transfers.download(slice, (piece, offset) => {
    if (target.byteLength !== slice.bytes) throw invalid('read: the target was detached or resized during the read');
    copyBytes(bytesOf(target, offset, piece.length), piece);
  });
}

function* writeSteps(slice: Slice, uses: Point[], source: TypedArray): Steps {
  yield* waitingFor(uses);
  for (let offset = 0; offset < slice.bytes; offset += AT_ONCE_BYTES) {
    if (offset > 0) yield;
    if (source.byteLength !== slice.bytes) throw invalid('write: the data was detached or resized during the write');
    const piece = bytesOf(source, offset, Math.min(AT_ONCE_BYTES, slice.bytes - offset));
    slice.block.memory.transfers.upload(slice, piece, offset);
  }
}

export function createHostArray(operation: string, { type, bytes }: Pick<Slice, 'type' | 'bytes'>): TypedArray {
  try {
    return new type.arrayClass(bytes / type.arrayClass.BYTES_PER_ELEMENT);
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
  const bytes = length * type.size;
  const block = memory.allocateBlock('alloc', kind, bytes);
  try {
    if (data) memory.transfers.upload(regionOf(block, 0, bytes), data);
    else memory.transfers.zero(regionOf(block, 0, bytes));
    for (const timeline of memory.context.sharedTimelines) passUploads(timeline);
  } catch (error) {
    block.release();
    throw error;
  }
  return new DeviceArray(home, { block }, type, length);
}
