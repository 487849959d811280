/** Makes a new array of zeros, or from a typed array, lists or an Arrow vector. */
import { countOf } from '../../core/axes.js';
import { type ElementType, type HostInputOf, isElementType, type TypedArray } from '../../core/types.js';
import type { MemoryKind } from '../../plugins/contract.js';
import { type ArrowVector, isArrowVector, readArrow, typeOfArrow } from '../arrow.js';
import { isClamped, lengthAs } from '../bytes.js';
import { checkChoice, checkOptions, invalid, show } from '../checks.js';
import { readLists } from '../lists.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { submitPlainWrite } from '../memory/mirrors.js';
import { checkShape } from '../memory/views.js';
import { isBeingWritten } from '../memory/write-backs.js';
import { type ArrayData, DeviceArray, hostArrayOf } from './array.js';
import type { Home } from './context.js';

/** The options of `alloc`. */
export interface AllocOptions {
  /** `device` (the default) is the fastest for kernels. `shared` and `host` memory have a `view`. */
  kind?: MemoryKind;
  /** The size of each axis. One may be -1, and is then worked out from the number of elements. */
  shape?: readonly number[];
  /** The value that takes the place of each null of an Arrow vector. Without it, a vector with nulls is refused. */
  nulls?: number | bigint | boolean;
}

/** The shape of an array of zeros, or an array on the host with its shape, such as `readNpy` gives. */
interface Shaped<T extends ElementType = ElementType> {
  readonly shape: readonly number[];
  readonly data?: HostInputOf<T> | TypedArray;
  readonly type?: ElementType;
  readonly kind?: MemoryKind;
}

/** The number of zeros, or the elements to copy. */
export type AllocSource<T extends ElementType> = number | Shaped<T> | ArrayData<T> | ArrowVector;

export const ALLOC_OPTIONS = ['kind', 'shape', 'nulls'];

interface Contents {
  shape: readonly number[];
  /** The elements, in pieces. Without them, all are zero. */
  parts?: readonly ArrayBufferView[];
}

function isShaped(source: unknown): source is Shaped {
  return typeof source === 'object' && source !== null && 'shape' in source && source.constructor?.name === 'Object';
}

function readContents(type: ElementType, source: unknown, nulls: unknown): Contents {
  const subject = 'alloc: the data';
  if (typeof source !== 'object') {
    if (Number.isInteger(source) && (source as number) >= 0) return { shape: [source as number] };
    throw invalid(`alloc: the length is ${show(source)}, not a whole number from 0`);
  }
  if (Array.isArray(source)) {
    const { elements, shape } = readLists(subject, type, source, false);
    return { shape, parts: [elements] };
  }
  if (isArrowVector(source)) {
    const held = typeOfArrow(subject, source);
    if (held === type) return readArrow('alloc', source, nulls);
    throw invalid(`${subject} is an Arrow vector of ${held.name}, not of ${type.name}; alloc does not convert`);
  }
  if (isShaped(source)) {
    if (source.type && source.type.name !== type.name) {
      throw invalid(`${subject} holds ${source.type.name}, not ${type.name}; alloc does not convert`);
    }
    if (source.data === undefined) return { shape: checkShape('alloc', source.shape) };
    const data = hostArrayOf(subject, type, source.data);
    return { shape: checkShape('alloc', source.shape, lengthAs(subject, data, type)), parts: [data] };
  }
  const data = hostArrayOf(subject, type, source);
  return { shape: [lengthAs(subject, data, type)], parts: [data] };
}

export function allocateArray<T extends ElementType>(
  home: Home,
  memory: DeviceMemory,
  type: T,
  source: unknown,
  options: AllocOptions,
): DeviceArray<T> {
  if (!isElementType(type)) throw invalid(`alloc: ${show(type)} is not a type such as f32 or a struct`);
  const inSource = isShaped(source) ? source : undefined;
  if (inSource) checkOptions('alloc', inSource, ['shape', 'data', 'type', 'kind']);
  const { kind = inSource?.kind ?? 'device' } = options;
  checkChoice('alloc: kind', kind, ['device', 'shared', 'host']);
  const { parts, shape: ownShape } = readContents(type, source, options.nulls);
  const length = countOf(ownShape);
  const shape = options.shape === undefined ? ownShape : checkShape('alloc', options.shape, length);
  const region = memory.allocate('alloc', kind, length * type.size);
  try {
    if (!parts) memory.transfers.zero(region);
    let start = 0;
    for (const part of parts ?? []) {
      if (isBeingWritten(part)) submitPlainWrite(region.part(start, part.byteLength), part);
      else memory.transfers.upload(region, part, undefined, start);
      start += part.byteLength;
    }
  } catch (error) {
    region.block.release();
    throw error;
  }
  return new DeviceArray(home, region, type, shape, isClamped(inSource?.data ?? source));
}
