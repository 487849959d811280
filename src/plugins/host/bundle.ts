/**
 * The host's native binary: a program's SPIR-V with its constants and options. It holds no machine code, which would tie
 * it to one processor and one release, and could not be checked before it ran. The disk cache is what makes loading quick.
 *
 * After the magic comes JSON, with bytes in base64.
 */
import type { ProgramSource } from '../../compiler/lowered.js';
import { OffloadError } from '../../core/error.js';
import { openImage } from '../../image/open.js';

const MAGIC = Buffer.from('OFFLANE-HOST-1\n');

interface Contents {
  images: { spirv: string; options: string }[];
  specConstants: [id: number, value: string][];
  buildOptions: string;
}

const toText = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64');

function text(value: unknown): string {
  if (typeof value !== 'string') throw new TypeError('a field is not text');
  return value;
}

const toBytes = (value: unknown): Uint8Array => new Uint8Array(Buffer.from(text(value), 'base64'));

export function isBundle(bytes: Uint8Array): boolean {
  return MAGIC.equals(bytes.subarray(0, MAGIC.length));
}

export function packBundle({ images, specConstants, buildOptions }: ProgramSource): Uint8Array {
  const contents: Contents = {
    images: images.map(({ bytes, options }) => ({ spirv: toText(bytes), options })),
    specConstants: [...specConstants].map(([id, value]) => [id, toText(value)]),
    buildOptions,
  };
  return new Uint8Array(Buffer.concat([MAGIC, Buffer.from(JSON.stringify(contents))]));
}

function unpackBundle(bytes: Uint8Array): ProgramSource {
  try {
    const contents: Contents = JSON.parse(Buffer.from(bytes.subarray(MAGIC.length)).toString());
    const images = contents.images.flatMap(({ spirv, options }) => {
      return openImage(toBytes(spirv), () => false).map((image) => ({ ...image, options: text(options) }));
    });
    if (images.length === 0) throw new TypeError('it holds no image');
    const specConstants = new Map(contents.specConstants.map(([id, value]) => [id, toBytes(value)]));
    return { images, specConstants, buildOptions: text(contents.buildOptions) };
  } catch (cause) {
    const reason = (cause as Error).message;
    throw new OffloadError('INVALID_IMAGE', `Cannot load the program: this host binary is damaged (${reason}).`, {
      cause,
    });
  }
}

/** Replaces the bundles among a program's images by what they hold. */
export function openBundles(source: ProgramSource): ProgramSource {
  const parts = source.images.map((image): ProgramSource => {
    return image.format === 'native'
      ? unpackBundle(image.bytes)
      : { images: [image], specConstants: new Map(), buildOptions: '' };
  });
  const all = [...parts, source];
  return {
    images: parts.flatMap(({ images }) => images),
    specConstants: new Map(all.flatMap(({ specConstants }) => [...specConstants])),
    buildOptions: all
      .map(({ buildOptions }) => buildOptions)
      .filter(Boolean)
      .join(' '),
  };
}
