/**
 * A picture as the runtime's insides know it. Whether it is a driver's object or a descriptor and texels in plain memory,
 * it is a block whose address is what a kernel receives. So it is ordered, kept alive and freed just as an array is.
 */

import { OffloadError } from '../../core/error.js';
import {
  CHANNEL_ORDERS,
  CHANNEL_TYPES,
  describePicture,
  PictureDescriptor,
  type PictureFormat,
  texelBytesOf,
} from '../../core/pictures.js';
import type { ScalarType, TypedArray } from '../../core/types.js';
import type { Command as DriverCommand, DriverPicture, PictureShape, Triple } from '../../plugins/contract.js';
import { checkChoice, checkOptions, invalid, isCount, show } from '../checks.js';
import type { DeviceState } from '../device-state.js';
import type { Handle } from '../lifetime.js';
import { destroyQuietly } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { beforeAllocating, withReclaim } from '../memory/reclaim.js';
import type { Part } from '../schedule/send.js';
import type { Access, Mode } from '../schedule/storage.js';
import { Block, Region } from './block.js';
import { chunkOf } from './pool.js';
import { StridedSlice } from './strided.js';

/** In plain memory. Along a longer side, an f32 could not name the middle of every texel. */
const MAX_SIDE = 2 ** 23;
const MAX_TEXELS = 2 ** 31 - 1;

export interface Surface extends PictureShape {
  readonly block: Block;
  /** Absent where the picture lies in plain memory. */
  readonly native?: DriverPicture;
}

/** Some or all of a picture's texels. */
export interface Box {
  readonly surface: Surface;
  readonly origin: Triple;
  readonly size: Triple;
}

/** A box, and the handle of the picture that it is part of. */
export interface OwnedBox extends Box {
  readonly handle: Handle;
  readonly isPicture: boolean;
}

/** Undefined for anything but a picture or a region of one. */
export let boxOf: (value: unknown) => OwnedBox | undefined;

/** The base of `PictureRegion`, by which the layers below it can tell one. */
export class BoxOwner {
  readonly #box: OwnedBox;

  static {
    boxOf = (value) => (typeof value === 'object' && value !== null && #box in value ? value.#box : undefined);
  }

  constructor(makeBox: (owner: object) => OwnedBox) {
    this.#box = makeBox(this);
  }
}

export function wholeOf(surface: Surface): Box {
  return { surface, origin: [0, 0, 0], size: surface.size };
}

export function bytesIn(format: PictureFormat, [width, height, depth]: Triple): number {
  return width * height * depth * texelBytesOf(format);
}

export function elementOf({ type }: PictureFormat): ScalarType {
  return CHANNEL_TYPES[type].element;
}

export function formatName({ order, type }: PictureFormat): string {
  return `${order} ${type}`;
}

/** One to three whole numbers from `least`, which also stands for those that are left out. */
export function readTriple(subject: string, value: unknown, least: number): { triple: Triple; dimensions: number } {
  const list: unknown[] = Array.isArray(value) && value.length <= 3 ? [...value] : [value];
  if (list.length < 1 || list.length > 3 || !list.every((each) => isCount(each) && each >= least)) {
    throw invalid(`${subject} is ${show(value)}, not one to three whole numbers from ${least}`);
  }
  const [x, y = least, z = least] = list as number[];
  return { triple: [x, y, z], dimensions: list.length };
}

function readFormat(operation: string, format: PictureFormat): PictureFormat {
  if (typeof format !== 'object' || format === null) {
    throw invalid(`${operation}: format is ${show(format)}, not an object such as { order: 'rgba', type: 'unorm8' }`);
  }
  checkOptions(`${operation}: format`, format, ['order', 'type']);
  const { order, type } = format;
  checkChoice(`${operation}: format.order`, order, Object.keys(CHANNEL_ORDERS));
  checkChoice(`${operation}: format.type`, type, Object.keys(CHANNEL_TYPES));
  if (order === 'bgra' && elementOf(format).size !== 1) {
    throw invalid(`${operation}: the order bgra needs channels of 8 bits, not ${type}; use rgba`);
  }
  return Object.freeze({ order, type });
}

export function readShape(operation: string, device: DeviceState, format: PictureFormat, given: unknown): PictureShape {
  const { triple: size, dimensions } = readTriple(`${operation}: size`, given, 1);
  const shape = { format: readFormat(operation, format), size, dimensions };
  const refuse = (problem: string) => new OffloadError('UNSUPPORTED', `${operation}: ${problem}`);
  const maxSide = device.native.info.maxPictureSides?.[dimensions - 1] ?? MAX_SIDE;
  if (maxSide === 0) throw refuse(`${device.id} has no ${dimensions}D pictures; use an array, or another device`);
  if (Math.max(...size) > maxSide) {
    throw refuse(
      `the size is ${show(given)}, and a side of a ${dimensions}D picture on ${device.id} ends at ${maxSide}`,
    );
  }
  if (size[0] * size[1] * size[2] > MAX_TEXELS) {
    throw refuse(`the size is ${show(given)}, and a picture has at most ${MAX_TEXELS} texels`);
  }
  return shape;
}

/** The surface takes charge of the driver's picture. */
export function surfaceOf(memory: DeviceMemory, shape: PictureShape, native: DriverPicture): Surface {
  const free = () => destroyQuietly(() => native.destroy());
  const bytes = bytesIn(shape.format, shape.size);
  const chunk = chunkOf({ buffer: { address: BigInt(native.handle), bytes, free }, offset: 0 }, bytes, free);
  return { ...shape, native, block: new Block(memory, 'device', chunk) };
}

/** Its texels are `data`, or zeros. It is ready for all later work. */
export function createSurface(memory: DeviceMemory, shape: PictureShape, data: TypedArray | undefined): Surface {
  const { transfers, context, device } = memory;
  const { pictures } = context.native;
  const bytes = bytesIn(shape.format, shape.size);
  const initialise = (texels: Region) => (data ? transfers.upload(texels, data) : transfers.zero(texels));
  const region = memory.allocate('createPicture', 'device', pictures ? bytes : PictureDescriptor.texels + bytes);
  const { block } = region;
  let surface: Surface | undefined;
  try {
    if (pictures) {
      beforeAllocating(bytes);
      const native = withReclaim(() => pictures.create(device.native, shape), true);
      surface = surfaceOf(memory, shape, native);
      initialise(region);
      transfers.move(copyCommands(wholeOf(surface), region), [accessOf(wholeOf(surface), 'replace')]);
    } else {
      surface = { ...shape, block: block.retain() };
      transfers.upload(region, describePicture(shape.format, shape.size));
      initialise(region.part(PictureDescriptor.texels));
    }
    return surface;
  } catch (error) {
    surface?.block.release();
    throw error;
  } finally {
    block.release();
  }
}

/** One side of a copy. In a plain region, the texels or elements of the other side are packed. */
export type End = Box | Region;

export function isBox(end: End): end is Box {
  return 'surface' in end;
}

/** Whether its bytes lie in order, with no gaps. */
export function isPacked(end: End): end is Region {
  return !isBox(end) && !(end instanceof StridedSlice);
}

export function blockOf(end: End): Block {
  return isBox(end) ? end.surface.block : end.block;
}

export function sizeOf(end: End): number {
  if (end instanceof StridedSlice) return end.packedBytes;
  return isBox(end) ? bytesIn(end.surface.format, end.size) : end.bytes;
}

/** A picture is ordered and spoiled as a whole, so only a box of all its texels replaces it. */
export function accessOf(end: End, mode: Mode): Access {
  if (!isBox(end)) return end.access(mode);
  const isPart = end.size.some((length, axis) => length < end.surface.size[axis]);
  return new Region(end.surface.block).access(isPart && mode === 'replace' ? 'write' : mode);
}

/** Where the rows of a box lie in plain memory. */
interface Rows {
  first: Region;
  rowPitch: number;
  slicePitch: number;
}

function rowsOf(end: End, size: Triple, texelBytes: number): Rows {
  const [width, height] = isBox(end) ? end.surface.size : size;
  const rowPitch = width * texelBytes;
  const slicePitch = height * rowPitch;
  if (!isBox(end)) return { first: end, rowPitch, slicePitch };
  const [x, y, z] = end.origin;
  const offset = PictureDescriptor.texels + x * texelBytes + y * rowPitch + z * slicePitch;
  return { first: new Region(end.surface.block, offset), rowPitch, slicePitch };
}

/** One copy for each run of rows that is unbroken on both sides. */
function copyRows(to: Rows, from: Rows, rowBytes: number, height: number, depth: number): DriverCommand[] {
  const rowsJoin = to.rowPitch === rowBytes && from.rowPitch === rowBytes;
  const slicesJoin = rowsJoin && to.slicePitch === height * rowBytes && from.slicePitch === height * rowBytes;
  const [rowStep, sliceStep] = [rowsJoin ? height : 1, slicesJoin ? depth : 1];
  const bytes = rowBytes * rowStep * sliceStep;
  const commands: DriverCommand[] = [];
  for (let z = 0; z < depth; z += sliceStep) {
    for (let y = 0; y < height; y += rowStep) {
      const within = ({ first, rowPitch, slicePitch }: Rows) => first.part(y * rowPitch + z * slicePitch, bytes);
      commands.push({ kind: 'copy', to: within(to), from: within(from), bytes });
    }
  }
  return commands;
}

/**
 * The two ends are of one size. The commands may run in any order. A strided view is copied to or from a region, by the
 * device of `memory`, or else by its own.
 */
export function copyCommands(to: End, from: End, memory?: DeviceMemory): Part[] {
  if (to instanceof StridedSlice) return [to.copyWith(from as Region, 'from', memory ?? to.block.memory)];
  if (from instanceof StridedSlice) return [from.copyWith(to as Region, 'to', memory ?? from.block.memory)];
  if (!isBox(to) && !isBox(from)) return [{ kind: 'copy', to, from, bytes: to.bytes }];
  const { surface, size } = isBox(to) ? to : (from as Box);
  if (surface.native) {
    const placeOf = (end: End) => (isBox(end) ? { picture: end.surface.native!, origin: end.origin } : end);
    return [{ kind: 'copyTexels', to: placeOf(to), from: placeOf(from), size, bytes: bytesIn(surface.format, size) }];
  }
  const texelBytes = texelBytesOf(surface.format);
  const [width, height, depth] = size;
  return copyRows(rowsOf(to, size, texelBytes), rowsOf(from, size, texelBytes), width * texelBytes, height, depth);
}
