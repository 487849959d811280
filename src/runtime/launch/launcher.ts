import { OffloadError } from '../../core/error.js';
import { alignUp } from '../../core/numbers.js';
import type { TypedArray } from '../../core/types.js';
import type { BufferOffset, Launch } from '../../plugins/contract.js';
import { disposed, invalid, plural, show } from '../checks.js';
import { type Slice, sliceOf } from '../memory/array.js';
import type { Block, Region } from '../memory/block.js';
import { checkAttached, isTypedArray, lengthAs } from '../memory/bytes.js';
import { pictureArgument } from '../picture/operands.js';
import { Sampler, samplerArgument } from '../picture/sampler.js';
import type { LoadedKernel } from '../program/module.js';
import { LocalMemory } from './arguments.js';
import { planGeometry } from './geometry.js';
import type { Binding } from './layout.js';
import { RangeRequest } from './range.js';
import {
  describeEncoding,
  encodeValue,
  setInt64,
  tryCopyBytes,
  tryEncode,
  untypedEncoding,
  ValueBytes,
} from './values.js';

const SMALL = 2 ** 31;
/** That of the widest OpenCL vector. */
const LOCAL_ALIGNMENT = 128;
const ANY_64_BITS = untypedEncoding('int', 8);

/** Checks a launch's range and arguments, and packs them into a `Launch` that it reuses. That allocates nothing. */
export class Launcher {
  readonly kernel: LoadedKernel;
  readonly launch: Launch;
  /** By argument: the memory behind it, and its length in elements. */
  readonly blocks: (Block | undefined)[];
  readonly lengths: Float64Array;
  /** Plain typed arrays were given. Each needs `place` before the launch. */
  hasPlainArrays = false;
  isEmpty = false;
  readonly #view: DataView;
  /** A struct argument, before its scalars go to their parameters. */
  readonly #struct: DataView;
  readonly #structBytes: Uint8Array;
  /** By argument: the array that `launch` already holds, checked. */
  readonly #slices: (Slice | undefined)[];
  readonly #valueBytes: ValueBytes[];
  /** The range that `launch` was planned for, and the one that is being read. */
  #planned = new RangeRequest();
  #request = new RangeRequest();
  #isGridSmall = true;
  #longestArray = 0;
  #localBytes = 0;

  constructor(kernel: LoadedKernel) {
    const { bindings, bytes } = kernel.layout;
    this.kernel = kernel;
    this.launch = {
      id: 0,
      dimensions: 1,
      groupCount: [1, 1, 1],
      groupSize: [1, 1, 1],
      groupSizeGiven: false,
      globalOffset: [0, 0, 0],
      small: true,
      args: new Uint8Array(new ArrayBuffer(bytes)),
      extents: new Float64Array(kernel.native.parameters.length),
      buffers: [],
      printBuffer: undefined,
    };
    this.blocks = bindings.map(() => undefined);
    this.#slices = bindings.map(() => undefined);
    this.#valueBytes = bindings.map(() => new ValueBytes());
    this.lengths = new Float64Array(bindings.length);
    this.#view = new DataView(this.launch.args.buffer);
    this.#structBytes = new Uint8Array(
      Math.max(0, ...bindings.map(({ kind, size }) => (kind === 'struct' ? size : 0))),
    );
    this.#struct = new DataView(this.#structBytes.buffer);
  }

  bind(operation: string, range: unknown, args: unknown): void {
    try {
      this.#bindRange(range);
      this.#bindArguments(args);
    } catch (error) {
      throw this.#named(operation, error);
    }
  }

  /** Takes the arguments of another launcher of the same kernel, with a new range. */
  bindLike(operation: string, other: Launcher, range: unknown): void {
    this.launch.args.set(other.launch.args);
    this.launch.extents.set(other.launch.extents);
    this.lengths.set(other.lengths);
    this.blocks.splice(0, Infinity, ...other.blocks);
    this.#slices.fill(undefined);
    try {
      this.#bindRange(range);
    } catch (error) {
      throw this.#named(operation, error);
    }
    this.launch.small = this.#isGridSmall && other.#longestArray < SMALL;
    this.#longestArray = other.#longestArray;
  }

  /** Whether a pointer of native code was given the bytes of a value. */
  isPassedByValue(argument: number): boolean {
    return this.launch.extents[this.kernel.layout.bindings[argument].parameter] === Infinity;
  }

  /** Gives a plain typed array its place on the device. */
  place(argument: number, region: Region): void {
    this.setAddress(this.kernel.layout.bindings[argument].offset, region.address);
    this.blocks[argument] = region.block;
  }

  setAddress(offset: number, address: bigint): void {
    this.#view.setBigUint64(offset, address, true);
  }

  setPrintBuffer(place: BufferOffset): void {
    const { printOffset } = this.kernel.layout;
    if (printOffset >= 0) this.setAddress(printOffset, place.buffer.address! + BigInt(place.offset));
    else this.launch.printBuffer = place;
  }

  #named(operation: string, error: unknown): unknown {
    if (!(error instanceof OffloadError)) return error;
    return new OffloadError(error.code, `${operation} of ${this.kernel.name}: ${error.message}`);
  }

  #bindRange(range: unknown): void {
    if (this.#planned.isGrid(range)) return;
    const request = this.#request.read(range);
    if (request.equals(this.#planned)) return;
    // Planning may fail half way.
    this.#planned.dimensions = 0;
    this.#plan(request);
    this.#request = this.#planned;
    this.#planned = request;
  }

  #plan(request: RangeRequest): void {
    const { launch, kernel } = this;
    const { groupSize, groupCount, globalOffset } = launch;
    planGeometry(request, kernel.limits, launch);
    launch.dimensions = request.dimensions;
    launch.groupSizeGiven = request.hasLocal;
    this.isEmpty = request.isEmpty;
    this.#isGridSmall = true;
    let workItems = 1;
    for (let axis = 0; axis < 3; axis++) {
      const size = groupSize[axis] * groupCount[axis];
      const end = request.offset[axis] + size;
      globalOffset[axis] = request.offset[axis];
      workItems *= size;
      if (end >= SMALL) this.#isGridSmall = false;
      if (size > 1) launch.dimensions = Math.max(launch.dimensions, axis + 1);
      if (Math.max(end, workItems) > Number.MAX_SAFE_INTEGER && !request.isEmpty) {
        throw invalid('the range has 2^53 work-items or more, or ids as large');
      }
    }
    for (const { role, axis, offset } of kernel.layout.rangeFields) {
      const extent = request.form === 'teams' ? groupSize[axis] * groupCount[axis] : request.global[axis];
      setInt64(this.#view, offset, role === 'extent' ? extent : request[role][axis]);
    }
  }

  #bindArguments(args: unknown): void {
    const { bindings } = this.kernel.layout;
    if (!Array.isArray(args)) throw invalid(`the arguments are ${show(args)}, not an array`);
    if (args.length !== bindings.length) {
      throw invalid(`it takes ${plural(bindings.length, 'argument')}, and was given ${args.length}`);
    }
    this.hasPlainArrays = false;
    this.#longestArray = 0;
    this.#localBytes = this.kernel.native.properties.localMemoryBytes;
    for (let index = 0; index < bindings.length; index++) {
      const binding = bindings[index];
      const value: unknown = args[index];
      if (binding.kind === 'pointer') this.#bindPointer(binding, index, value);
      else if (binding.kind === 'local') this.#bindLocal(binding, value);
      else if (binding.kind === 'struct') this.#bindStruct(binding, value);
      else if (binding.kind === 'image') this.#bindPicture(binding, index, value);
      else if (binding.kind === 'sampler') this.#bindSampler(binding, value);
      else this.#bindValue(binding, index, value);
    }
    this.launch.small = this.#isGridSmall && this.#longestArray < SMALL;
    if (this.#localBytes > this.kernel.maxLocalBytes) {
      const limit = `${this.kernel.module.device.id} has ${this.kernel.maxLocalBytes}`;
      throw invalid(`a group needs ${this.#localBytes} bytes of local memory, and ${limit}`);
    }
  }

  #bindPointer(binding: Binding, index: number, value: unknown): void {
    const slice = sliceOf(value);
    if (slice && slice === this.#slices[index] && slice.isOpen) {
      this.#noteReach(binding, slice.length, slice.bytes);
      return;
    }
    this.#slices[index] = undefined;
    this.blocks[index] = slice?.block;
    if (slice) {
      this.#checkSlice(binding, slice);
      this.#view.setInt32(binding.offset, slice.low, true);
      this.#view.setInt32(binding.offset + 4, slice.high, true);
      this.#setExtent(binding, index, slice.length, slice.bytes);
      this.#slices[index] = slice;
    } else if (binding.orValue && this.#tryBits(binding, value)) this.launch.extents[binding.parameter] = Infinity;
    else if (isTypedArray(value)) this.#bindPlain(binding, index, value);
    else if (value === null && !binding.type) {
      setInt64(this.#view, binding.offset, 0);
      this.#setExtent(binding, index, 0, 0);
    } else {
      const wanted = binding.type
        ? `of ${binding.type.name} or a ${binding.type.arrayClass.name}`
        : 'a typed array or null';
      throw invalid(`${binding.label} is ${show(value)}, not a DeviceArray${binding.type ? ' ' : ', '}${wanted}`);
    }
  }

  #checkSlice({ type, label }: Binding, slice: Slice): void {
    const { module } = this.kernel;
    const { block } = slice;
    if (!slice.isOpen) throw disposed(label, 'the array');
    if (type && slice.type !== type && slice.type.name !== type.name) {
      throw invalid(`${label} is an array of ${slice.type.name}, not of ${type.name}`);
    }
    const owner = block.memory.device;
    if (block.context !== module.context) {
      throw invalid(`${label} is memory of another context, on ${owner.id}; copy it with queue.copy`);
    }
    if (!block.isReachableFrom(module.device)) {
      throw invalid(
        `${label} is ${block.kind} memory of ${owner.id}; copy it to ${module.device.id}, or use kind 'host'`,
      );
    }
  }

  #bindPlain(binding: Binding, index: number, array: TypedArray): void {
    checkAttached(binding.label, array);
    const length = binding.type ? lengthAs(binding.label, array, binding.type) : array.length;
    this.#setExtent(binding, index, length, array.byteLength);
    this.hasPlainArrays = true;
  }

  #noteReach(binding: Binding, length: number, bytes: number): void {
    // An image may take the elements to be bytes.
    const reach = binding.type ? length : bytes;
    if (reach > this.#longestArray) this.#longestArray = reach;
  }

  #setExtent(binding: Binding, index: number, length: number, bytes: number): void {
    this.#noteReach(binding, length, bytes);
    if (binding.lengthOffset >= 0) setInt64(this.#view, binding.lengthOffset, length);
    if (binding.parameter >= 0) this.launch.extents[binding.parameter] = bytes;
    this.lengths[index] = length;
  }

  #tryBits({ offset }: Binding, value: unknown): boolean {
    if (typeof value === 'bigint') return tryEncode(ANY_64_BITS, this.#view, offset, value);
    return tryCopyBytes(8, this.launch.args, offset, value);
  }

  #bindValue({ encoding, offset, size, label }: Binding, index: number, value: unknown): void {
    if (encoding && tryEncode(encoding, this.#view, offset, value)) return;
    if (this.#valueBytes[index].tryCopy(size, this.launch.args, offset, value)) return;
    const bytes = `a typed array of exactly ${plural(size, 'byte')}`;
    throw invalid(`${label} is ${show(value)}, not ${encoding ? `${describeEncoding(encoding)} or ${bytes}` : bytes}`);
  }

  #bindStruct({ type, size, label, parts }: Binding, value: unknown): void {
    if (!tryCopyBytes(size, this.#structBytes, 0, value)) encodeValue(label, type!, this.#struct, 0, value);
    for (const part of parts) {
      for (let at = 0; at < part.size; at++) this.launch.args[part.to + at] = this.#structBytes[part.from + at];
    }
  }

  #bindPicture(binding: Binding, index: number, value: unknown): void {
    const { block } = pictureArgument(binding.label, value, binding.dimensions, this.kernel.module);
    this.blocks[index] = block;
    this.setAddress(binding.offset, block.chunk.address);
    this.#setExtent(binding, index, 0, block.chunk.bytes);
  }

  #bindSampler({ offset, label }: Binding, value: unknown): void {
    if (!(value instanceof Sampler)) throw invalid(`${label} is ${show(value)}, not sampler(options)`);
    const { context, device } = this.kernel.module;
    setInt64(this.#view, offset, samplerArgument(context, device, value));
  }

  #bindLocal({ offset, label }: Binding, value: unknown): void {
    if (!(value instanceof LocalMemory)) throw invalid(`${label} is ${show(value)}, not localMemory(bytes)`);
    setInt64(this.#view, offset, value.bytes);
    this.#localBytes = alignUp(this.#localBytes, LOCAL_ALIGNMENT) + value.bytes;
  }
}
