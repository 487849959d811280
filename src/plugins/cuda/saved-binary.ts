/**
 * The native binary of a SPIR-V program: its cubin, which NVIDIA's tools can read, then a trailer. That holds what is
 * needed to launch the kernels, and the source, from which other variants are built.
 *
 *     cubin | contents (V8's serialisation) | their length (u32) | SHA-256 of all before | magic
 */
import { createHash } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { cacheKey } from '../../compiler/cache.js';
import type { ProgramSource } from '../../compiler/lowered.js';
import { OffloadError } from '../../core/error.js';
import type { Image } from '../../image/image.js';
import type { Build } from './generator.js';
import { bufferOver } from './images.js';

const MAGIC = Buffer.from('offlane1');
const DIGEST_BYTES = 32;

interface Contents {
  /** Differs between versions of Offlane, whose generated code may be launched differently. */
  stamp: string;
  source: ProgramSource;
  build: Omit<Build, 'cubin'>;
}

const digestOf = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest();

export function saveBinary(source: ProgramSource, { cubin, ...build }: Build): Uint8Array {
  const contents = serialize({ stamp: cacheKey(MAGIC), source, build } satisfies Contents);
  const length = Buffer.alloc(4);
  length.writeUInt32LE(contents.length);
  const body = Buffer.concat([cubin, contents, length]);
  return new Uint8Array(Buffer.concat([body, digestOf(body), MAGIC]));
}

export function isSavedBinary(bytes: Uint8Array): boolean {
  return MAGIC.equals(bytes.subarray(-MAGIC.length));
}

function isImage({ format, bytes, options }: Image): boolean {
  return format === 'spirv' && bytes instanceof Uint8Array && typeof options === 'string';
}

function isSource({ images, specConstants, buildOptions }: ProgramSource): boolean {
  const hasConstants =
    specConstants instanceof Map && [...specConstants.values()].every((value) => value instanceof Uint8Array);
  return hasConstants && images.length > 0 && images.every(isImage) && typeof buildOptions === 'string';
}

/** Undefined if the trailer is not what `saveBinary` writes. The build, like the cubin, is native code and is trusted. */
function readTrailer(body: Buffer): (Contents & { cubin: Uint8Array }) | undefined {
  try {
    const start = body.length - 4 - body.readUInt32LE(body.length - 4);
    const contents: Contents = deserialize(body.subarray(start, -4));
    const isWhole = start > 0 && isSource(contents.source) && Array.isArray(contents.build.kernels);
    return isWhole ? { ...contents, cubin: body.subarray(0, start) } : undefined;
  } catch {
    return undefined;
  }
}

function damaged(problem: string): OffloadError {
  const message = `This saved CUDA binary is damaged: ${problem}. Save it again from its SPIR-V.`;
  return new OffloadError('INVALID_IMAGE', message);
}

/** There is no build where another version saved it. */
export function openBinary(bytes: Uint8Array): { source: ProgramSource; build?: Build } {
  const body = bufferOver(bytes).subarray(0, -MAGIC.length - DIGEST_BYTES);
  if (!digestOf(body).equals(bytes.subarray(body.length, -MAGIC.length))) throw damaged('its checksum is wrong');
  const trailer = readTrailer(body);
  if (!trailer) throw damaged('its trailer cannot be read');
  const { stamp, source, build, cubin } = trailer;
  return stamp === cacheKey(MAGIC) ? { source, build: { ...build, cubin } } : { source };
}
