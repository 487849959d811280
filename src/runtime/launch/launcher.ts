import { type Axes, contiguousAxes, showShape, unitAxisBits } from '../../core/axes.js';
import { alignUp } from '../../core/numbers.js';
import { SCALAR_TYPES, type TypedArray } from '../../core/types.js';
import type { Launch } from '../../plugins/contract.js';
import { checkAttached, checkFloats, isClamped, isTypedArray, lengthAs, suitsFloats } from '../bytes.js';
import { disposed, invalid, plural, show } from '../checks.js';
import { type Block, Region } from '../memory/block.js';
import { checkComponents, pictureArgument } from '../memory/picture-operands.js';
import { type Slice, sliceOf, stridedError } from '../memory/slice.js';
import type { Access } from '../schedule/storage.js';
import {
  describeEncoding,
  encodeValue,
  setInt64,
  tryCopyBytes,
  tryEncode,
  untypedEncoding,
  ValueBytes,
} from '../values.js';
import type { Limits } from './geometry.js';
import type { LoadedKernel } from './kernel.js';
import type { Binding, Pointer } from './layout.js';
import { fieldsFor, notFields, withoutDropped } from './lists.js';
import { LOCAL_ALIGNMENT } from './local-arrays.js';
import { LocalMemory } from './local-memory.js';
import { checkLocalMemory, launchError, planLaunch, planLocalArrays, SMALL } from './plan.js';
import { RangeRequest } from './range.js';
import { Sampler, samplerArgument } from './sampler.js';
import { writeFreshSeed } from './seeds.js';

const ANY_64_BITS = untypedEncoding('int', 8);

/** Checks a launch's range and arguments, and packs them into a `Launch` that it reuses. That allocates nothing. */
export class Launcher {
  readonly kernel: LoadedKernel;
  readonly launch: Launch;
  /** By argument: the memory behind it, how the kernel uses that, and its length in elements. The sizes of axes follow. */
  readonly blocks: (Block | undefined)[];
  readonly accesses: (Access | undefined)[];
  readonly lengths: Float64Array;
  /** Plain typed arrays, or mirrored ones, were given. Each needs `place` before the launch. */
  hasPlainArrays = false;
  isEmpty = false;
  /** False once no input has been found to overlap a written array, until an array is placed again. */
  mayOverlap = true;
  /** `launch` was planned before its kernel was built, and so must be planned again. */
  isProvisional = false;
  readonly #view: DataView;
  /** A struct argument, before its scalars go to their parameters. */
  readonly #struct: DataView;
  readonly #structBytes: Uint8Array;
  /** By argument: the array that `launch` already holds, checked. */
  readonly #slices: (Slice | undefined)[];
  /** By argument that has a rank: its part of the launch's `unitAxes`, and the greatest of its span, sizes and strides. */
  readonly #axisFacts: { unitAxes: number; reach: number }[];
  readonly #valueBytes: ValueBytes[];
  /** The range that `launch` was planned for, and the one that is being read. */
  #planned = new RangeRequest();
  #request = new RangeRequest();
  /** The kernel's limits when `launch` was planned. They change once, when it is built. */
  #limits: Limits | undefined = undefined;
  #isGridSmall = true;
  #longestArray = 0;
  #localBytes = 0;

  constructor(kernel: LoadedKernel) {
    const { bindings, bytes, fault } = kernel.layout;
    const parameterCount = Math.max(kernel.parameters.length, (fault?.parameter ?? 0) + 1);
    this.kernel = kernel;
    this.launch = {
      id: 0,
      dimensions: 1,
      groupCount: [1, 1, 1],
      groupSize: [1, 1, 1],
      groupSizeGiven: false,
      globalOffset: [0, 0, 0],
      small: true,
      clamps: false,
      unitAxes: 0,
      args: new Uint8Array(new ArrayBuffer(bytes)),
      buffers: Array.from({ length: parameterCount }, () => undefined),
      extents: new Float64Array(parameterCount),
      printBuffer: undefined,
    };
    this.blocks = bindings.map(() => undefined);
    this.accesses = bindings.map(() => undefined);
    this.#slices = bindings.map(() => undefined);
    this.#valueBytes = bindings.map(() => new ValueBytes());
    this.lengths = new Float64Array(bindings.reduce((count, { rank }) => count + 1 + rank, 0));
    this.#axisFacts = bindings.map(() => ({ unitAxes: 0, reach: 0 }));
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
      throw launchError(operation, this.kernel, error);
    }
  }

  /** Takes the arguments of another launcher of the same kernel, with a new range. */
  bindLike(operation: string, other: Launcher, range: unknown): void {
    this.launch.args.set(other.launch.args);
    this.launch.extents.set(other.launch.extents);
    this.launch.clamps = other.launch.clamps;
    this.launch.unitAxes = other.launch.unitAxes;
    this.lengths.set(other.lengths);
    Object.assign(this.launch.buffers, other.launch.buffers);
    Object.assign(this.blocks, other.blocks);
    Object.assign(this.accesses, other.accesses);
    this.#slices.fill(undefined);
    try {
      this.#bindRange(range);
      if (this.kernel.layout.localArrays) this.#sizeLocalArrays();
    } catch (error) {
      throw launchError(operation, this.kernel, error);
    }
    this.launch.small = this.#isGridSmall && other.#longestArray < SMALL;
    this.#longestArray = other.#longestArray;
  }

  /** The range that `launch` was planned for. */
  get range(): RangeRequest {
    return this.#planned;
  }

  /** The kernel calls `Math.random`, and the range gives no seed. */
  get needsSeed(): boolean {
    return this.kernel.layout.seedOffset >= 0 && this.#planned.seed === undefined;
  }

  drawSeed(): void {
    if (this.needsSeed) writeFreshSeed(this.#view, this.kernel.layout.seedOffset);
  }

  /** Gives an argument its memory. */
  place(argument: number, region: Region): void {
    const binding = this.kernel.layout.bindings[argument];
    this.point(binding, region);
    this.#slices[argument] = undefined;
    this.mayOverlap = true;
    this.blocks[argument] = region.block;
    this.accesses[argument] = region.access(binding.mode);
  }

  point({ offset, parameter }: Pointer, region: Region): void {
    this.#view.setInt32(offset, region.low, true);
    this.#view.setInt32(offset + 4, region.high, true);
    if (parameter >= 0) this.launch.buffers[parameter] = region;
  }

  setPrintBuffer(region: Region): void {
    const { print } = this.kernel.layout;
    if (print) this.point(print, region);
    else this.launch.printBuffer = region;
  }

  #sizeLocalArrays(): void {
    this.#isGridSmall = planLocalArrays(this.kernel, this.#planned, this.launch, this.#view);
  }

  #bindRange(range: unknown): void {
    const isCurrent = this.#limits === this.kernel.limits;
    if (isCurrent && this.#planned.isGrid(range)) return;
    const request = this.#request.read(range);
    if (isCurrent && request.equals(this.#planned)) return;
    // Planning may fail half way.
    this.#planned.dimensions = 0;
    this.#isGridSmall = planLaunch(this.kernel, request, this.launch, this.#view);
    this.#limits = this.kernel.limits;
    this.isProvisional = this.#limits.isProvisional === true;
    this.isEmpty = request.isEmpty;
    this.#request = this.#planned;
    this.#planned = request;
  }

  #bindArguments(given: unknown): void {
    const { bindings, argumentCount } = this.kernel.layout;
    if (!Array.isArray(given)) throw invalid(`the arguments are ${show(given)}, not an array`);
    const args = given.length === argumentCount ? given : withoutDropped(this.kernel, given);
    this.hasPlainArrays = false;
    this.launch.clamps = false;
    this.launch.unitAxes = 0;
    this.#longestArray = 0;
    this.#localBytes = this.kernel.limits.kernel.localMemoryBytes;
    for (let index = 0; index < argumentCount; index++) {
      const binding = bindings[index];
      const value: unknown = args[index];
      if (binding.kind === 'pointer') this.#bindPointer(binding, index, value);
      else if (binding.kind === 'local') this.#bindLocal(binding, value);
      else if (binding.kind === 'struct') this.#bindStruct(binding, value);
      else if (binding.kind === 'image') this.#bindPicture(binding, index, value);
      else if (binding.kind === 'sampler') this.#bindSampler(binding, value);
      else if (binding.kind === 'fields') this.#bindFields(binding, index, value);
      else this.#bindValue(binding, index, value);
    }
    if (this.kernel.layout.localArrays) this.#sizeLocalArrays();
    this.launch.small = this.#isGridSmall && this.#longestArray < SMALL;
    if (this.#localBytes > 0) checkLocalMemory(this.kernel, this.#localBytes);
  }

  #bindPointer(binding: Binding, index: number, value: unknown): void {
    const slice = sliceOf(value);
    if (binding.clampsOffset >= 0) this.#setClamping(binding, slice ? slice.clamps : isClamped(value));
    if (slice && slice === this.#slices[index] && slice.isOpen) {
      if (binding.rank > 0) this.#noteAxes(index);
      else this.#noteReach(binding, slice.length, slice.bytes);
      return;
    }
    this.#forget(index);
    if (binding.parameter >= 0) this.launch.buffers[binding.parameter] = undefined;
    if (slice) {
      this.#checkSlice(binding, slice);
      if (slice.block.isMirrored) this.hasPlainArrays = true;
      else this.place(index, slice);
      this.#setExtent(binding, index, slice.length, slice.bytes);
      if (binding.rank > 0) this.#setAxes(binding, index, slice, slice.bytes);
      if (!slice.block.isMirrored) this.#slices[index] = slice;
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

  #setClamping({ clampsOffset }: Binding, clamps: boolean): void {
    setInt64(this.#view, clampsOffset, clamps ? 1 : 0);
    this.launch.clamps ||= clamps;
  }

  #checkSlice({ type, label, pointee, rank }: Binding, slice: Slice): void {
    const { context, device } = this.kernel.memory;
    const { block } = slice;
    if (!slice.isOpen) throw disposed(label, 'the array');
    if (type && slice.type !== type && slice.type.name !== type.name) {
      throw invalid(`${label} is an array of ${slice.type.name}, not of ${type.name}`);
    }
    if (rank === 0 && slice.isStrided) {
      throw stridedError(label, slice, type ? `declare the parameter with a rank of ${slice.shape.length}, or ` : '');
    }
    if (pointee && !suitsFloats(slice.type, pointee)) {
      const remedy = `convert it, or use array.as(${pointee}) to pass its bytes as they are`;
      throw invalid(`${label} points to ${pointee}, but is given an array of ${slice.type.name}; ${remedy}`);
    }
    const owner = block.memory.device;
    if (block.context !== context) {
      throw invalid(`${label} is memory of another context, on ${owner.id}; copy it with queue.copy`);
    }
    if (!block.isReachableFrom(device)) {
      throw invalid(`${label} is ${block.kind} memory of ${owner.id}; copy it to ${device.id}, or use kind 'host'`);
    }
  }

  #bindPlain(binding: Binding, index: number, array: TypedArray): void {
    checkAttached(binding.label, array);
    if (binding.pointee) checkFloats(binding.label, array, SCALAR_TYPES[binding.pointee]);
    const length = binding.type ? lengthAs(binding.label, array, binding.type) : array.length;
    this.#setExtent(binding, index, length, array.byteLength);
    if (binding.rank > 0) this.#setAxes(binding, index, contiguousAxes([length]), array.byteLength);
    this.hasPlainArrays = true;
  }

  #setAxes(binding: Binding, index: number, axes: Axes, bytes: number): void {
    const { label, rank, type, axisFields, firstSize } = binding;
    const { shape, strides } = axes;
    if (shape.length !== rank) {
      const remedy = 'give it a shape with device.alloc(type, data, { shape }) or array.reshape(shape)';
      throw invalid(`${label} has the shape ${showShape(shape)}, and the kernel takes a rank of ${rank}; ${remedy}`);
    }
    for (const { role, axis, offset } of axisFields)
      setInt64(this.#view, offset, (role === 'size' ? shape : strides)[axis]);
    this.lengths.set(shape, firstSize);
    this.#axisFacts[index].unitAxes = unitAxisBits(axes, binding.rankedPlace);
    this.#axisFacts[index].reach = Math.max(bytes / type!.size, ...shape, ...strides);
    this.#noteAxes(index);
  }

  #noteAxes(index: number): void {
    const { unitAxes, reach } = this.#axisFacts[index];
    this.launch.unitAxes |= unitAxes;
    if (reach > this.#longestArray) this.#longestArray = reach;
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

  #bindFields(binding: Binding, index: number, value: unknown): void {
    const { offset, size, fields: all } = binding;
    if (!Array.isArray(value)) {
      if (!this.#valueBytes[index].tryCopy(size, this.launch.args, offset, value)) throw notFields(binding, value);
      for (let at = 0; at < all.length && this.blocks.length > this.kernel.layout.argumentCount; at++) {
        if (all[at].slot >= 0) this.#forget(all[at].slot);
      }
      return;
    }
    const fields = fieldsFor(binding, value);
    if (fields.length < all.length) {
      for (let at = 0; at < all.length; at++) if (all[at].size === 1) this.launch.args[all[at].offset] = 0;
    }
    for (let at = 0; at < fields.length; at++) {
      const field = fields[at];
      if (field.slot >= 0) this.#bindPointer(field, field.slot, value[at]);
      else if (!tryEncode(field.encoding!, this.#view, field.offset, value[at])) {
        throw invalid(`${field.label} is ${show(value[at])}, not ${describeEncoding(field.encoding!)}`);
      }
    }
  }

  #forget(index: number): void {
    this.#slices[index] = this.blocks[index] = this.accesses[index] = undefined;
  }

  #bindStruct({ type, size, label, parts }: Binding, value: unknown): void {
    if (!tryCopyBytes(size, this.#structBytes, 0, value)) encodeValue(label, type!, this.#struct, 0, value);
    for (const part of parts) {
      for (let at = 0; at < part.size; at++) this.launch.args[part.to + at] = this.#structBytes[part.from + at];
    }
  }

  #bindPicture(binding: Binding, index: number, value: unknown): void {
    const surface = pictureArgument(binding.label, value, binding.dimensions, this.kernel.memory);
    const { block } = surface;
    if (binding.type) {
      checkComponents(binding.label, surface, binding.type);
      const { bindings } = this.kernel.layout;
      const rival = bindings.find(
        ({ mode }, other) => other < index && mode !== binding.mode && this.blocks[other] === block,
      );
      if (rival)
        throw invalid(
          `${rival.label} and ${binding.label} are the same picture, as an input and an output; copy it first`,
        );
    }
    this.place(index, new Region(block));
    this.#setExtent(binding, index, 0, block.chunk.bytes);
  }

  #bindSampler({ offset, label }: Binding, value: unknown): void {
    if (!(value instanceof Sampler)) throw invalid(`${label} is ${show(value)}, not sampler(options)`);
    const { context, device } = this.kernel.memory;
    setInt64(this.#view, offset, samplerArgument(context, device, value));
  }

  #bindLocal({ offset, label }: Binding, value: unknown): void {
    if (!(value instanceof LocalMemory)) throw invalid(`${label} is ${show(value)}, not localMemory(bytes)`);
    setInt64(this.#view, offset, value.bytes);
    this.#localBytes = alignUp(this.#localBytes, LOCAL_ALIGNMENT) + value.bytes;
  }
}

/** A launch that stays as it is when the original is reused. */
export function copyLaunch(launch: Launch): Launch {
  return {
    ...launch,
    groupCount: [...launch.groupCount],
    groupSize: [...launch.groupSize],
    globalOffset: [...launch.globalOffset],
    args: launch.args.slice(),
    buffers: [...launch.buffers],
    extents: launch.extents.slice(),
  };
}
