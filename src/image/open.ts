/** Finds what a device can run in the bytes that a user gives. */
import { OffloadError } from '../core/error.js';
import { recordAssertions } from '../spirv/adapt/assertions.js';
import { type DeviceGlobals, placeDeviceGlobals } from '../spirv/adapt/device-globals.js';
import { supplyLibraries } from '../spirv/adapt/libraries.js';
import { ImageJoiner } from '../spirv/adapt/properties.js';
import { specialiseVariables } from '../spirv/adapt/spec-variables.js';
import { hasTargetRegions, mendOpenMpImage } from '../spirv/openmp-image.js';
import { mendOverflowHelpers } from '../spirv/overflow-helper.js';
import { copyAsLittleEndian, isSpirv } from '../spirv/read.js';
import { reflect } from '../spirv/reflect.js';
import { regrowArrays } from '../spirv/regrow.js';
import { repair } from '../spirv/repair.js';
import { isElf, readElf } from './elf.js';
import type { Image } from './image.js';
import { describeUnusable, remedyForInvalid } from './mistakes.js';
import { isOffloadBinary, readOffloadBinaries } from './offload-binary.js';
import { readOneOmp } from './one-omp.js';
import type { Payload } from './payload.js';
import { readSyclProgram } from './sycl.js';

/** Whether bytes are native code for the device. */
export type Claims = (bytes: Uint8Array) => boolean;

const MOST_NESTING = 8;
const MOST_REASONS_SHOWN = 8;
/** Where a host's object file or program keeps its OffloadBinaries. */
const EMBEDDING_SECTIONS = ['.llvm.offloading', '.llvm.offloading.relocatable'];

/** The payloads of a container; undefined for anything else. */
export function unpack(bytes: Uint8Array): { format: string; payloads: Payload[] } | undefined {
  if (isOffloadBinary(bytes)) return { format: 'OffloadBinary', payloads: readOffloadBinaries(bytes) };
  if (!isElf(bytes)) return undefined;
  const elf = readElf(bytes);
  const images = readOneOmp(elf);
  if (images) return { format: 'oneOMP container', payloads: images };
  const targets = readSyclProgram(elf, bytes.length);
  if (targets) return { format: 'SYCL program', payloads: targets };
  const sections = elf.sections.filter(({ name }) => EMBEDDING_SECTIONS.includes(name));
  const payloads = sections.map(({ name, bytes }) => ({ label: `section ${name}`, parts: [bytes], options: '' }));
  return payloads.length > 0 ? { format: 'ELF file', payloads } : undefined;
}

/** Faults that leave a module valid, and yet show in it. */
const SILENT_REPAIRS = [regrowArrays, mendOverflowHelpers];

function soundCopy(spirv: Uint8Array, deviceGlobals?: DeviceGlobals): Uint8Array {
  return SILENT_REPAIRS.reduce(
    (valid, mend) => {
      const mended = mend(valid);
      if (mended) reflect(mended);
      return mended ?? valid;
    },
    validCopy(spirv, deviceGlobals),
  );
}

const isInvalid = (error: unknown): error is OffloadError =>
  error instanceof OffloadError && error.code === 'INVALID_IMAGE';

function repairedCopy(copy: Uint8Array): Uint8Array {
  try {
    reflect(copy);
    return copy;
  } catch (error) {
    const mended = isInvalid(error) && (hasTargetRegions(copy) ? mendOpenMpImage(copy).bytes : repair(copy));
    if (!mended) throw error;
    reflect(mended);
    return mended;
  }
}

function validCopy(spirv: Uint8Array, deviceGlobals?: DeviceGlobals): Uint8Array {
  const copy = copyAsLittleEndian(spirv);
  try {
    return repairedCopy(placeDeviceGlobals(copy, deviceGlobals));
  } catch (error) {
    throw isInvalid(error) ? new OffloadError(error.code, `${error.message} ${remedyForInvalid(copy)}`) : error;
  }
}

/** Validates what a rewrite has made of an image. */
function withBytes(image: Image, bytes: Uint8Array): Image {
  reflect(bytes);
  return { ...image, bytes };
}

class Search {
  private readonly claims: Claims;
  /** Payloads may overlap, and so hold far more than their container. Sound ones never use this up. */
  private bytesLeft: number;
  private readonly joiner: ImageJoiner;

  constructor(claims: Claims, bytes: number, joiner: ImageJoiner) {
    this.joiner = joiner;
    this.claims = claims;
    this.bytesLeft = bytes * (MOST_NESTING + 1);
  }

  open(bytes: Uint8Array, options: string, depth: number, deviceGlobals?: DeviceGlobals): Image[] {
    this.bytesLeft -= bytes.length;
    if (depth > MOST_NESTING) {
      throw new OffloadError('INVALID_IMAGE', `Containers are nested more than ${MOST_NESTING} deep.`);
    }
    if (this.bytesLeft < 0) throw new OffloadError('INVALID_IMAGE', "A container's images overlap.");
    if (isSpirv(bytes)) return [{ format: 'spirv', bytes: soundCopy(bytes, deviceGlobals), options }];
    const container = unpack(bytes);
    if (container) return this.choose(container.format, container.payloads, options, depth);
    const copy = new Uint8Array(bytes);
    if (copy.length > 0 && this.claims(copy)) return [{ format: 'native', bytes: copy, options }];
    throw new OffloadError('INVALID_IMAGE', `The image is ${describeUnusable(bytes)}`);
  }

  /**
   * Takes the first payload that the device can run. Others for the same target are its fellow translation units, as
   * linking objects leaves them, so they come too.
   */
  private choose(format: string, payloads: Payload[], outerOptions: string, depth: number): Image[] {
    const openPayload = ({ parts, options, properties }: Payload): Image[] =>
      parts.flatMap((part, index) => {
        const own = properties?.[index];
        const images = this.open(part, `${outerOptions} ${options}`.trim(), depth + 1, own?.deviceGlobals);
        return own && isSpirv(part) ? [withBytes(images[0], this.joiner.add(images[0].bytes, own))] : images;
      });
    const refusals: [Payload, OffloadError][] = [];
    for (const [index, payload] of payloads.entries()) {
      let images: Image[];
      try {
        images = openPayload(payload);
      } catch (error) {
        if (!(error instanceof OffloadError) || this.bytesLeft < 0) throw error;
        refusals.push([payload, error]);
        continue;
      }
      const fellows = payloads.slice(index + 1).filter(({ target }) => target && target === payload.target);
      return withFellows(images, fellows.map(openPayload));
    }
    throw noUsablePayload(format, refusals);
  }
}

/** A module that repeats a kernel is another form of the same code, and so is any second native image. */
function withFellows(first: Image[], fellows: Image[][]): Image[] {
  const isSpirvOnly = (images: Image[]) => images.every(({ format }) => format === 'spirv');
  if (!isSpirvOnly(first)) return first;
  const kernelsOf = (images: Image[]) =>
    images.flatMap(({ bytes }) => reflect(bytes).entryPoints.map(({ name }) => name));
  const kernels = new Set(kernelsOf(first));
  const all = [...first];
  for (const images of fellows.filter(isSpirvOnly)) {
    const names = kernelsOf(images);
    if (names.some((name) => kernels.has(name))) continue;
    for (const name of names) kernels.add(name);
    all.push(...images);
  }
  return all;
}

function noUsablePayload(format: string, refusals: [Payload, OffloadError][]): OffloadError {
  if (refusals.length === 0) return new OffloadError('INVALID_IMAGE', `The ${format} holds no image.`);
  const reasons = refusals.slice(0, MOST_REASONS_SHOWN).map(([{ label }, { message }]) => `${label}: ${message}`);
  const code = refusals.some(([, error]) => error.code === 'UNSUPPORTED') ? 'UNSUPPORTED' : 'INVALID_IMAGE';
  const list = reasons.join('\n').replaceAll('\n', '\n  ');
  return new OffloadError(code, `The ${format} holds no image that this device can run.\n  ${list}`);
}

/** Gives the images to link, each a copy of our own: validated SPIR-V, or native code that `claims` accepted. */
export function openImage(bytes: Uint8Array, claims: Claims, joiner = new ImageJoiner()): Image[] {
  return new Search(claims, bytes.length, joiner).open(bytes, '', 0);
}

/** Gives all the images of a program what they import from the device library, and none of them defines. */
export function withDeviceLibrary(images: readonly Image[]): Image[] {
  const modules = images.flatMap(({ format, bytes }) => (format === 'spirv' ? [bytes] : []));
  const defined = new Set(modules.flatMap((bytes) => reflect(bytes).exports));
  const taken = new Set(modules.flatMap((bytes) => [...reflect(bytes).specConstants.keys()]));
  const ids = new Map<string, number>();
  let next = 0;
  const idOf = (key: string) => {
    while (taken.has(next)) next++;
    return ids.get(key) ?? ids.set(key, next++).get(key)!;
  };
  const supplied = modules.map((bytes) => supplyLibraries(specialiseVariables(bytes, idOf), defined));
  const complete = recordAssertions(supplied).values();
  return images.map((image) => (image.format === 'spirv' ? withBytes(image, complete.next().value!) : image));
}

/** Opens all the files of one program, and completes it. */
export function openImages(files: readonly Uint8Array[], claims: Claims, joiner = new ImageJoiner()): Image[] {
  return withDeviceLibrary(files.flatMap((bytes) => openImage(bytes, claims, joiner)));
}
