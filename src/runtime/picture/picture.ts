import { inspect } from 'node:util';
import type { CHANNEL_TYPES, ChannelType, PictureFormat } from '../../core/pictures.js';
import type { HostArrayOf, TypedArray } from '../../core/types.js';
import type { PictureShape, Triple } from '../../plugins/contract.js';
import { disposed, invalid, show } from '../checks.js';
import type { Context, Home } from '../context.js';
import type { Device } from '../device.js';
import { Handle } from '../lifetime.js';
import { type ArrayData, createHostArray, faultsOf, hostArrayOf, noteNativeUses, unfinished } from '../memory/array.js';
import { type Region, regionOf } from '../memory/block.js';
import { bytesOf, copyBytes, lengthAs } from '../memory/bytes.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { type Point, type Steps, waitingFor } from '../queue/points.js';
import {
  type Box,
  bytesIn,
  copyCommands,
  createSurface,
  elementOf,
  formatName,
  readShape,
  readTriple,
  type Surface,
  wholeOf,
} from './surface.js';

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

/** A box, and the hold of the picture that it is part of. */
export interface HeldBox extends Box {
  readonly handle: Handle;
}

/** Undefined for anything but a picture or a region of one. */
export let boxOf: (value: unknown) => HeldBox | undefined;

/** A box of a picture's texels, to read, write or copy. It lasts as long as its picture. */
export class PictureRegion<T extends ChannelType = ChannelType> {
  readonly format: PictureFormat<T>;
  /** In texels, with one number for each of the picture's dimensions. */
  readonly size: readonly number[];
  readonly #box: HeldBox;
  /** A region keeps its picture from being collected. */
  readonly #whole: PictureRegion;

  static {
    boxOf = (value) => (typeof value === 'object' && value !== null && #box in value ? value.#box : undefined);
  }

  /** Without `whole`, this is the picture itself, and takes over one hold on the block. */
  constructor(box: Box, whole?: PictureRegion) {
    const { format, dimensions, block } = box.surface;
    this.format = format as PictureFormat<T>;
    this.size = Object.freeze(box.size.slice(0, dimensions));
    this.#whole = whole ?? this;
    this.#box = { ...box, handle: whole ? whole.#box.handle : new Handle(this, block, block.context) };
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

  /** The channels as they are stored, row by row, once the picture's last use on any queue is over. */
  async read(): Promise<HostArrayOf<Channel<T>>> {
    const box = this.#open('read');
    const { block, format } = box.surface;
    const target = createHostArray('read', { type: elementOf(format), bytes: bytesIn(format, box.size) });
    const uses = block.uses();
    const reading = withPacked('read', box, (packed) => block.access(readSteps(box, packed, unfinished(uses), target)));
    await Promise.all([...faultsOf(block, uses), reading]);
    return target as HostArrayOf<Channel<T>>;
  }

  /** Replaces every texel, after the picture's last use on any queue. `data` is read before this returns. */
  async write(data: ArrayData<Channel<T>>): Promise<void> {
    const box = this.#open('write');
    const { block, format } = box.surface;
    const source = channelsOf('write: the data', { format, size: box.size }, data);
    await withPacked('write', box, (packed) => {
      block.memory.transfers.upload(packed, source);
      return block.access(writeSteps(box, packed, unfinished(block.uses())));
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
    noteNativeUses(this.#box.surface);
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
    if (!handle.closed) noteNativeUses(surface);
    handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** Lends device memory that fits a box's texels, through which they pass to and from the CPU. */
async function withPacked(operation: string, box: Box, use: (packed: Region) => Promise<void>): Promise<void> {
  const bytes = bytesIn(box.surface.format, box.size);
  const block = box.surface.block.memory.allocateBlock(operation, 'device', bytes);
  try {
    await use(regionOf(block, 0, bytes));
  } finally {
    block.release();
  }
}

function* readSteps(box: Box, packed: Region, uses: Point[], target: TypedArray): Steps {
  const { transfers } = packed.block.memory;
  yield* waitingFor(uses);
  yield transfers.move(copyCommands(packed, box));
  yield* transfers.download(packed, (piece, offset) => copyBytes(bytesOf(target, offset, piece.length), piece));
}

function* writeSteps(box: Box, packed: Region, uses: Point[]): Steps {
  yield* waitingFor(uses);
  yield packed.block.memory.transfers.move(copyCommands(box, packed));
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
  return new Picture(home, createSurface(memory, shape, channels));
}
