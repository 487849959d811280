/** The formats of pictures, and how the runtime and translated kernels agree on pictures that lie in plain memory. */
import { OffloadError } from './error.js';
import { brief, type ComponentType, f16, f32, i8, i16, i32, type PictureKind, u8, u16, u32 } from './types.js';

/** `code` is SPIR-V's number for the order. `channels` names the components in the order in which they are stored. */
export const CHANNEL_ORDERS = {
  r: { code: 0, channels: 'r' },
  rg: { code: 2, channels: 'rg' },
  rgba: { code: 5, channels: 'rgba' },
  bgra: { code: 6, channels: 'bgra' },
} as const;

/** `code` is SPIR-V's number for the type. `element` holds one channel, on the host and in arrays. */
export const CHANNEL_TYPES = {
  unorm8: { code: 2, kind: 'unorm', element: u8 },
  unorm16: { code: 3, kind: 'unorm', element: u16 },
  snorm8: { code: 0, kind: 'snorm', element: i8 },
  snorm16: { code: 1, kind: 'snorm', element: i16 },
  u8: { code: 10, kind: 'unsigned', element: u8 },
  u16: { code: 11, kind: 'unsigned', element: u16 },
  u32: { code: 12, kind: 'unsigned', element: u32 },
  i8: { code: 7, kind: 'signed', element: i8 },
  i16: { code: 8, kind: 'signed', element: i16 },
  i32: { code: 9, kind: 'signed', element: i32 },
  f16: { code: 13, kind: 'float', element: f16 },
  f32: { code: 14, kind: 'float', element: f32 },
} as const;

/** OpenCL C numbers orders and types as SPIR-V does, but from these. */
export const FIRST_OPENCL_ORDER = 0x10b0;
export const FIRST_OPENCL_TYPE = 0x10d0;

/** Which channels a texel has, in the order in which they are stored. */
export type ChannelOrder = keyof typeof CHANNEL_ORDERS;
/** How each channel of a texel is stored. */
export type ChannelType = keyof typeof CHANNEL_TYPES;

/** What each texel of a picture holds. */
export interface PictureFormat<T extends ChannelType = ChannelType> {
  readonly order: ChannelOrder;
  readonly type: T;
}

export function texelBytesOf({ order, type }: PictureFormat): number {
  return CHANNEL_ORDERS[order].channels.length * CHANNEL_TYPES[type].element.size;
}

/** The offsets of the 32-bit fields at a picture's address, which never change. Its texels follow, with no padding. */
export const PictureDescriptor = {
  /** Three fields. An axis that the picture lacks has size 1. */
  size: 0,
  order: 12,
  /** Four fields: where red, green, blue and alpha lie within a texel, or -1 where it has none. */
  channelOffsets: 16,
  type: 32,
  texelBytes: 36,
  channelBytes: 40,
  /** The bounds of an integer channel. The least is 0 unless it is signed. */
  least: 44,
  greatest: 48,
  /** A float: one over the greatest. */
  unit: 52,
  texels: 256,
} as const;

export function describePicture(format: PictureFormat, size: readonly number[]): Uint8Array {
  const order = CHANNEL_ORDERS[format.order];
  const { code, kind, element } = CHANNEL_TYPES[format.type];
  const values = 2 ** (8 * element.size);
  const least = kind === 'signed' || kind === 'snorm' ? -values / 2 : 0;
  const greatest = least + values - 1;
  const offsetOf = (name: string) => (order.channels.includes(name) ? order.channels.indexOf(name) * element.size : -1);

  const words = new Int32Array(PictureDescriptor.texels / 4);
  const set = (field: keyof typeof PictureDescriptor, ...list: number[]) =>
    words.set(list, PictureDescriptor[field] / 4);
  set('size', ...size);
  set('order', order.code);
  set('channelOffsets', ...[...'rgba'].map(offsetOf));
  set('type', code);
  set('texelBytes', texelBytesOf(format));
  set('channelBytes', element.size);
  set('least', least);
  set('greatest', greatest);
  new Float32Array(words.buffer)[PictureDescriptor.unit / 4] = 1 / greatest;
  return new Uint8Array(words.buffer);
}

/** What a sampler does with coordinates outside the picture, and SPIR-V's number for it. */
export const Addressing = { none: 0, edge: 1, border: 2, repeat: 3, mirror: 4 } as const;

export interface SamplerSettings {
  readonly addressing: keyof typeof Addressing;
  readonly filter: 'nearest' | 'linear';
  readonly normalized: boolean;
}

/** A translated kernel holds a sampler as one integer. */
export const SamplerBits = { addressing: 7, normalized: 8, linear: 16 } as const;

export function packSampler(addressing: number, normalized: boolean, linear: boolean): number {
  return addressing | (normalized ? SamplerBits.normalized : 0) | (linear ? SamplerBits.linear : 0);
}

/**
 * The type of a picture among a TypeScript kernel's `args`, as in `input(picture(2))`. The kernel gets components of `f32`
 * from formats of floats and of normalised integers, and of `i32` or `u32` from those of integers.
 */
export function picture<Dimensions extends 1 | 2 | 3, T extends ComponentType = typeof f32>(
  dimensions: Dimensions,
  element: T = f32 as T,
): PictureKind<Dimensions, NoInfer<T>> {
  const refuse = (problem: string) => new OffloadError('INVALID_ARGUMENT', `picture: ${problem}`);
  if (![1, 2, 3].includes(dimensions)) throw refuse(`the number of dimensions is ${brief(dimensions)}, not 1, 2 or 3`);
  if (![f32, i32, u32].some((type) => type === element))
    throw refuse(`the type of the components is ${brief(element)}, not f32, i32 or u32`);
  return Object.freeze({ kind: 'picture', dimensions, element });
}
