/** Pictures and samplers, as the driver's own objects. */

import type { PictureFormat, SamplerSettings } from '../../core/pictures.js';
import { Addressing, CHANNEL_ORDERS, CHANNEL_TYPES, packSampler } from '../../core/pictures.js';
import { addressAt } from '../common.js';
import type { DriverDevice, DriverPicture, DriverPictures, PictureShape, TexelCopy, TexelPlace } from '../contract.js';
import type { Foreign } from '../ownership.js';
import * as c from './api/generated/bindings.js';
import { ze } from './api/library.js';
import { type Handle, pack } from './api/struct.js';
import type { LevelZeroContext } from './context.js';
import type { LevelZeroDevice } from './device.js';
import { adoptForeign, create, type Resource } from './lifetime.js';

const IMAGE_TYPES = [c.ZE_IMAGE_TYPE_1D, c.ZE_IMAGE_TYPE_2D, c.ZE_IMAGE_TYPE_3D];

/** By the number of channels, and then by the bytes in each. */
const LAYOUTS: Record<number, Record<number, number>> = {
  1: { 1: c.ZE_IMAGE_FORMAT_LAYOUT_8, 2: c.ZE_IMAGE_FORMAT_LAYOUT_16, 4: c.ZE_IMAGE_FORMAT_LAYOUT_32 },
  2: { 1: c.ZE_IMAGE_FORMAT_LAYOUT_8_8, 2: c.ZE_IMAGE_FORMAT_LAYOUT_16_16, 4: c.ZE_IMAGE_FORMAT_LAYOUT_32_32 },
  4: {
    1: c.ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8,
    2: c.ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16,
    4: c.ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32,
  },
};

const FORMAT_TYPES = {
  unorm: c.ZE_IMAGE_FORMAT_TYPE_UNORM,
  snorm: c.ZE_IMAGE_FORMAT_TYPE_SNORM,
  unsigned: c.ZE_IMAGE_FORMAT_TYPE_UINT,
  signed: c.ZE_IMAGE_FORMAT_TYPE_SINT,
  float: c.ZE_IMAGE_FORMAT_TYPE_FLOAT,
};

const SWIZZLES: Record<string, number> = {
  r: c.ZE_IMAGE_FORMAT_SWIZZLE_R,
  g: c.ZE_IMAGE_FORMAT_SWIZZLE_G,
  b: c.ZE_IMAGE_FORMAT_SWIZZLE_B,
  a: c.ZE_IMAGE_FORMAT_SWIZZLE_A,
};

const ADDRESS_MODES = {
  none: c.ZE_SAMPLER_ADDRESS_MODE_NONE,
  edge: c.ZE_SAMPLER_ADDRESS_MODE_CLAMP,
  border: c.ZE_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
  repeat: c.ZE_SAMPLER_ADDRESS_MODE_REPEAT,
  mirror: c.ZE_SAMPLER_ADDRESS_MODE_MIRROR,
};

/** Before API 1.3, Intel's driver has the two ways to clamp the wrong way round. */
const OLD_ADDRESS_MODES = { ...ADDRESS_MODES, edge: ADDRESS_MODES.border, border: ADDRESS_MODES.edge };

function packFormat({ order, type }: PictureFormat): Buffer {
  const { channels } = CHANNEL_ORDERS[order];
  const { kind, element } = CHANNEL_TYPES[type];
  const [zero, one] = [c.ZE_IMAGE_FORMAT_SWIZZLE_0, c.ZE_IMAGE_FORMAT_SWIZZLE_1];
  const [x, y = zero, z = zero, w = one] = Array.from(channels, (name) => SWIZZLES[name]);
  const layout = LAYOUTS[channels.length][element.size];
  return pack(c.ze_image_format_t, { layout, type: FORMAT_TYPES[kind], x, y, z, w });
}

function pictureOver(image: Resource): DriverPicture {
  return { handle: image.handle, destroy: () => image.release() };
}

export function adoptImage(foreign: Foreign): DriverPicture {
  return pictureOver(adoptForeign('image', foreign));
}

export class Pictures implements DriverPictures {
  readonly #context: LevelZeroContext;
  /** By device, and then by their packed settings, of which there are few. */
  readonly #samplers = new Map<DriverDevice, Resource[]>();

  constructor(context: LevelZeroContext) {
    this.#context = context;
  }

  create(device: DriverDevice, { format, size: [width, height, depth], dimensions }: PictureShape): DriverPicture {
    const type = IMAGE_TYPES[dimensions - 1];
    const description = pack(c.ze_image_desc_t, { flags: c.ZE_IMAGE_FLAG_KERNEL_WRITE, type, width, height, depth });
    description.set(packFormat(format), c.ze_image_desc_t.fields.format.offset);
    const { handle } = device as LevelZeroDevice;
    return pictureOver(create('image', (out) => ze.zeImageCreate(this.#context.handle, handle, description, out)));
  }

  sampler(device: DriverDevice, settings: SamplerSettings): Handle {
    if (!this.#samplers.has(device)) this.#samplers.set(device, []);
    const known = this.#samplers.get(device)!;
    const key = packSampler(Addressing[settings.addressing], settings.normalized, settings.filter === 'linear');
    known[key] ??= this.#createSampler(device as LevelZeroDevice, settings);
    return known[key].handle;
  }

  destroy(): void {
    for (const sampler of [...this.#samplers.values()].flat()) sampler.release();
  }

  #createSampler(device: LevelZeroDevice, { addressing, filter, normalized }: SamplerSettings): Resource {
    const description = pack(c.ze_sampler_desc_t, {
      addressMode: (device.driver.hasApi(1, 3) ? ADDRESS_MODES : OLD_ADDRESS_MODES)[addressing],
      filterMode: filter === 'linear' ? c.ZE_SAMPLER_FILTER_MODE_LINEAR : c.ZE_SAMPLER_FILTER_MODE_NEAREST,
      isNormalized: Number(normalized),
    });
    return create('sampler', (out) => ze.zeSamplerCreate(this.#context.handle, device.handle, description, out));
  }
}

export function appendTexelCopy(list: Handle, { to, from, size: [width, height, depth] }: TexelCopy): void {
  const regionOf = ({ origin: [originX, originY, originZ] }: TexelPlace) =>
    pack(c.ze_image_region_t, { originX, originY, originZ, width, height, depth });
  if (!('picture' in to)) {
    const source = from as TexelPlace;
    ze.zeCommandListAppendImageCopyToMemory(list, addressAt(to), source.picture.handle, regionOf(source), 0, 0, null);
  } else if (!('picture' in from)) {
    ze.zeCommandListAppendImageCopyFromMemory(list, to.picture.handle, addressAt(from), regionOf(to), 0, 0, null);
  } else {
    const [target, source] = [to.picture.handle, from.picture.handle];
    ze.zeCommandListAppendImageCopyRegion(list, target, source, regionOf(to), regionOf(from), 0, 0, null);
  }
}
