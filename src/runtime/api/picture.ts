import { inspect } from 'node:util';
import type { CHANNEL_TYPES, ChannelType, PictureFormat } from '../../core/pictures.js';
import type { HostArrayOf, TypedArray } from '../../core/types.js';
import type { PictureShape, Triple } from '../../plugins/contract.js';
import { bytesOf, copyBytes, lengthAs } from '../bytes.js';
import { disposed, invalid, promising, show } from '../checks.js';
import { Handle } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { submitPlainWrite } from '../memory/mirrors.js';
import type { OwnedBox } from '../memory/surface.js';
import {
  type Box,
  BoxOwner,
  boxOf,
  bytesIn,
  createSurface,
  elementOf,
  formatName,
  readShape,
  readTriple,
  type Surface,
  sizeOf,
  wholeOf,
} from '../memory/surface.js';
import { submitRead } from '../memory/tasks.js';
import { isBeingWritten } from '../memory/write-backs.js';
import { Batch } from '../schedule/batch.js';
import { type ArrayData, createHostArray, hostArrayOf, writeTo } from './array.js';
import type { Context, Home } from './context.js';
import type { Device } from './device.js';

type Channel<T extends ChannelType> = (typeof CHANNEL_TYPES)[T]['element'];

/** Along x, y and z: as many numbers as the picture has dimensions. */
export type PictureSize = number | readonly number[];

/** What `createPicture` makes. */
export interface PictureOptions<T extends ChannelType = ChannelType> {
  format: PictureFormat<T>;
  /** A width, `[width, height]` or `[width, height, depth]`, for a picture of 1, 2 or 3 dimensions. */
  size: PictureSize;
  /** The channels of every texel as they are stored, row by row. The default is zeros. */
  data?: ArrayData<Channel<T>>;
}

/** A box of a picture's texels, to read, write or copy. It lasts as long as its picture. */
export class PictureRegion<T extends ChannelType = ChannelType> extends BoxOwner {
  readonly format: PictureFormat<T>;
  /** In texels, with one number for each of the picture's dimensions. */
  readonly size: readonly number[];
  readonly #box: OwnedBox;
  /** A region keeps its picture from being collected. */
  readonly #whole: PictureRegion;

  /** Without `whole`, this is the picture itself, and takes over one reference to the block. */
  constructor(box: Box, whole?: PictureRegion) {
    const { format, dimensions, block } = box.surface;
    super((owner) => ({
      ...box,
      isPicture: !whole,
      handle: whole ? whole.#box.handle : new Handle(owner, block, block.context),
    }));
    this.format = format as PictureFormat<T>;
    this.size = Object.freeze(box.size.slice(0, dimensions));
    this.#whole = whole ?? this;
    this.#box = boxOf(this)!;
  }

  /** The texels from `origin` on, in the same picture. */
  region(origin: PictureSize, size: PictureSize): PictureRegion<T> {
    const outer = this.#open('region');
    const [start, extent] = [readTriple('region: origin', origin, 0), readTriple('region: size', size, 1)];
    const { dimensions } = outer.surface;
    const fits = outer.size.every((limit, axis) => start.triple[axis] + extent.triple[axis] <= limit);
    if (!fits || start.dimensions !== dimensions || extent.dimensions !== dimensions) {
      throw invalid(`region: ${show(size)} texels from ${show(origin)} are not a box within ${show(this.size)}`);
    }
    const moved = outer.origin.map((first, axis) => first + start.triple[axis]) as Triple;
    return new PictureRegion({ surface: outer.surface, origin: moved, size: extent.triple }, this.#whole);
  }

  /** The channels as they are stored, row by row, as the calls so far leave them. */
  read(): Promise<HostArrayOf<Channel<T>>> {
    return promising(() => {
      const box = this.#open('read');
      const target = createHostArray('read', { type: elementOf(box.surface.format), bytes: sizeOf(box) });
      const batch = new Batch();
      submitRead(
        box,
        (piece, offset) => copyBytes(bytesOf(target, offset, piece.length), piece),
        { isCall: true },
        batch,
      );
      return batch.finish(undefined, undefined, target as HostArrayOf<Channel<T>>);
    });
  }

  /** Replaces every texel, after the calls so far. `data` is read before this returns. */
  write(data: ArrayData<Channel<T>>): Promise<void> {
    return promising(() => {
      const box = this.#open('write');
      return writeTo(box, channelsOf('write: the data', { format: box.surface.format, size: box.size }, data));
    });
  }

  /** @internal */
  [inspect.custom](): string {
    const kind = this.#whole === this ? 'Picture' : 'PictureRegion';
    const { id } = this.#box.surface.block.memory.device;
    return `${kind}(${formatName(this.format)}, ${this.size.join(' × ')}, on ${id})`;
  }

  #open(operation: string): Box {
    if (this.#box.handle.closed) throw disposed(operation, 'the picture');
    return this.#box;
  }
}

/** Texels on a device, for the `image1d_t`, `image2d_t` and `image3d_t` parameters of a program's kernels. */
export class Picture<T extends ChannelType = ChannelType> extends PictureRegion<T> {
  readonly #home: Home;

  constructor(home: Home, surface: Surface) {
    super(wholeOf(surface));
    this.#home = home;
  }

  get device(): Device {
    return this.#home.device;
  }

  get context(): Context {
    return this.#home.context;
  }

  /** Frees the picture once work in flight is over. */
  dispose(): void {
    const { handle, surface } = boxOf(this)!;
    if (!handle.closed) surface.block.noteNativeUses();
    handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

function channelsOf(subject: string, { format, size }: Omit<PictureShape, 'dimensions'>, data: unknown): TypedArray {
  const element = elementOf(format);
  const array = hostArrayOf(subject, element, data);
  const [length, wanted] = [lengthAs(subject, array, element), bytesIn(format, size) / element.size];
  if (length !== wanted) {
    const texels = `${size[0] * size[1] * size[2]} texels of ${formatName(format)}`;
    throw invalid(`${subject} has length ${length}, and ${texels} have ${wanted} channels`);
  }
  return array;
}

export function createPicture<T extends ChannelType>(
  home: Home,
  memory: DeviceMemory,
  { format, size, data }: PictureOptions<T>,
): Picture<T> {
  const shape = readShape('createPicture', memory.device, format, size);
  const channels = data === undefined ? undefined : channelsOf('createPicture: the data', shape, data);
  const isLate = channels !== undefined && isBeingWritten(channels);
  const surface = createSurface(memory, shape, isLate ? undefined : channels);
  if (isLate) submitPlainWrite(wholeOf(surface), channels);
  return new Picture(home, surface);
}
