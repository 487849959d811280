/** What a launch may be given, for tsc. */

import type { Access } from '../../core/signature.js';
import type {
  ArgumentType,
  ArrayType,
  ElementType,
  HostInputOf,
  PictureType,
  Rank,
  SamplerType,
  TypedArray,
  ValueOf,
} from '../../core/types.js';
import type { Kernel } from '../../language/kernel.js';
import type { LocalMemory } from '../launch/local-memory.js';
import type { Sampler } from '../launch/sampler.js';
import type { DeviceArray } from './array.js';
import type { Picture } from './picture.js';
import type { ProgramKernel } from './program.js';

/** A TypeScript kernel, or a kernel of a program. */
export type AnyKernel = Kernel | ProgramKernel;

/**
 * An argument of a program's kernel, whose types tsc cannot know. A list has the fields of a struct or a vector, and an
 * object is a saved kernel's struct.
 */
export type ImageArgument =
  | DeviceArray
  | TypedArray
  | LocalMemory
  | Picture
  | Sampler
  | number
  | bigint
  | boolean
  | null
  | readonly (DeviceArray | TypedArray | number | bigint | boolean | null)[]
  | Readonly<Record<string, unknown>>;

type ValueArgument<T> = ValueOf<T> | (ValueOf<T> extends bigint ? number : never) | BytesOfStruct<T>;
type BytesOfStruct<T> = T extends { kind: 'struct' } ? Uint8Array : never;

type ArgumentFor<T> =
  T extends ArrayType<infer Element extends ElementType, Access, infer R>
    ? DeviceArray<Element> | ([R] extends [Exclude<Rank, 1>] ? never : HostInputOf<Element>)
    : T extends PictureType
      ? Picture
      : T extends SamplerType
        ? Sampler
        : ValueArgument<T>;

type ArgumentsFor<Args extends readonly ArgumentType[]> = { readonly [Index in keyof Args]: ArgumentFor<Args[Index]> };

/** The arguments of a launch. A TypeScript kernel's follow from its `args`. */
export type LaunchArguments<K extends AnyKernel> =
  K extends Kernel<infer Args> ? ArgumentsFor<Args> : readonly ImageArgument[];
