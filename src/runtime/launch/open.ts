/** Checks a program's bytes and options against a device, before any driver sees them. */
import { types } from 'node:util';
import { OffloadError } from '../../core/error.js';
import type { TypedArray } from '../../core/types.js';
import { openImages } from '../../image/open.js';
import type { Source } from '../../llvm/clang/compile.js';
import type { ModuleSource } from '../../plugins/contract.js';
import type { ImageJoiner } from '../../spirv/adapt/properties.js';
import { reflect } from '../../spirv/reflect.js';
import { bytesOf } from '../bytes.js';
import { checkChoice, checkOptional, invalid, show } from '../checks.js';
import type { DeviceState } from '../device-state.js';
import { encodeConstants } from './spec-constants.js';

/** An image, or a list of images to link. */
export type ProgramBytes = ArrayBufferView | ArrayBufferLike | readonly (ArrayBufferView | ArrayBufferLike)[];

/** A list has the scalars of a SYCL constant that is a struct. */
export type SpecConstantValue = number | bigint | boolean | TypedArray | readonly (number | bigint | boolean)[];

/** The options of `loadProgram`. */
export interface ProgramOptions {
  /** Values for the image's specialization constants, by id or by name. */
  specConstants?:
    | Readonly<Record<number | string, SpecConstantValue>>
    | ReadonlyMap<number | string, SpecConstantValue>;
  /** Flags for the driver's compiler. */
  buildOptions?: string;
}

/** The options of `compileProgram`. */
export interface CompileOptions {
  /** The default is OpenCL C. */
  language?: 'opencl' | 'cuda';
  /** Flags for clang, such as `-DTILE=16 -I include`: a string, or a list with one word in each item. */
  options?: string | readonly string[];
}

const FEATURES = [
  ['f16', 'f16 arithmetic'],
  ['atomics64', '64-bit atomics'],
] as const;

export function checkNeeds(device: DeviceState, spirv: Uint8Array): void {
  if (device.native.info.maxPictureSides?.every((side) => side === 0) && reflect(spirv).needs.images) {
    throw new OffloadError('UNSUPPORTED', `the image needs pictures and samplers, which ${device.id} lacks`);
  }
  for (const [feature, description] of FEATURES) {
    if (device.native.info[feature] || !reflect(spirv).needs[feature]) continue;
    const [first] = reflect(spirv).entryPoints;
    const subject = first?.signature ? `kernel ${first.name}` : 'the image';
    throw new OffloadError('UNSUPPORTED', `${subject} needs ${description}, which ${device.id} lacks`);
  }
}

function asBytes(image: unknown): Uint8Array {
  const isView = ArrayBuffer.isView(image);
  if (!isView && !types.isAnyArrayBuffer(image)) {
    const remedy = typeof image === 'string' ? '; read a file with fs.readFile, or give source to compileProgram' : '';
    throw invalid(`loadProgram: an image is ${show(image)}, not bytes${remedy}`);
  }
  if (image.byteLength === 0) return new Uint8Array();
  return isView ? bytesOf(image) : new Uint8Array(image);
}

export function checkSource(text: unknown, { language = 'opencl', options = '' }: CompileOptions): Source {
  if (typeof text !== 'string') {
    const remedy = ArrayBuffer.isView(text) ? "; read a source file as 'utf8', and give an image to loadProgram" : '';
    throw invalid(`compileProgram: the source is ${show(text)}, not a string${remedy}`);
  }
  checkChoice('compileProgram: language', language, ['opencl', 'cuda']);
  if (typeof options === 'string') return { text, language, options };
  const words: unknown[] = Array.isArray(options) ? [...options] : [undefined];
  if (words.every((word) => typeof word === 'string')) return { text, language, options: words };
  throw invalid(`compileProgram: options is ${show(options)}, not a string or a list of strings`);
}

export function openProgram(
  device: DeviceState,
  bytes: ProgramBytes,
  options: ProgramOptions,
  joiner?: ImageJoiner,
): ModuleSource {
  const { specConstants, buildOptions = '' } = options;
  checkOptional('loadProgram: buildOptions', buildOptions, 'string');
  const list: unknown[] = Array.isArray(bytes) ? bytes : [bytes];
  if (list.length === 0) throw invalid('loadProgram: the list of images is empty');
  const images = openImages(Array.from(list, asBytes), (native) => device.native.claims(native), joiner);
  for (const image of images) if (image.format === 'spirv') checkNeeds(device, image.bytes);
  return { images, specConstants: encodeConstants(images, specConstants), buildOptions };
}
