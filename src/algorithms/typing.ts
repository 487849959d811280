/** The TypeScript types of what the algorithms take and give. */

import type { ScalarName } from '../core/signature.js';
import type { ElementType, HostArrayOf, HostInputOf, ScalarType, TypedArray, ValueOf } from '../core/types.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Device } from '../runtime/api/device.js';
import type { GraphRecorder } from '../runtime/api/graph.js';
import type { Queue } from '../runtime/api/queue.js';
import type { ArrowVector } from '../runtime/arrow.js';
import type { TypedArrayTypes } from '../runtime/bytes.js';
import type { WaitOptions } from '../runtime/checks.js';

/** Any scalar type but `bool`. */
export type NumericType = ScalarType<Exclude<ScalarName, 'bool'>>;
export type IntegerType = ScalarType<Exclude<ScalarName, 'bool' | `f${number}`>>;

/** Where an algorithm's commands go. */
export type Destination = Queue | GraphRecorder;

/** The options that every algorithm has. */
export interface AlgorithmOptions<Q extends Destination = Queue> extends WaitOptions {
  /** The queue to run on, or the recorder of a graph to record in. */
  queue?: Q;
  /** Where to run, if no array is on a device. The default is `selectDevice()`. */
  device?: Device;
  /** The value that takes the place of each null of an Arrow vector. */
  nulls?: number | bigint | boolean;
}

/** For an algorithm that calls a function of the user's. */
export interface RealOption<Q extends Destination = Queue> extends AlgorithmOptions<Q> {
  /** `f32` runs the function in single precision, as for `kernel`. */
  real?: ScalarType<'f32' | 'f64'>;
}

/** An array that an algorithm can write to. */
export type Target<T extends ElementType = ElementType> = DeviceArray<T> | HostInputOf<T>;

/** An array that an algorithm can read. */
export type Operand<T extends ElementType = ElementType> = Target<T> | ArrowVector;

/** Arrow's own types say which typed array holds a vector, and what its values are. */
type ArrowElementOf<Type> = 0 extends 1 & Type
  ? ScalarType<'f64'>
  : Type extends { TArray: infer Held; TValue: infer Value }
    ? [Value] extends [boolean]
      ? ScalarType<'bool'>
      : Type extends { valueType: infer Inner } | { dictionary: infer Inner }
        ? ArrowElementOf<Inner>
        : [Held, Type] extends [Uint16Array, { precision: unknown }]
          ? ScalarType<'f16'>
          : ElementOf<Held>
    : NumericType;

/** The type of an operand's elements. */
export type ElementOf<A> =
  A extends DeviceArray<infer T>
    ? T
    : A extends { readonly [Symbol.toStringTag]: infer Name extends keyof TypedArrayTypes }
      ? ScalarType<TypedArrayTypes[Name]>
      : A extends ArrowVector
        ? ArrowElementOf<A['type']>
        : never;

/** What a function receives for an operand or a plain value. */
export type ItemOf<A> = A extends number
  ? number
  : A extends bigint
    ? bigint
    : A extends boolean
      ? boolean
      : A extends Operand | TypedArray
        ? ValueOf<ElementOf<A>>
        : A;

/** A new array of `T`, made from the union of operands `From`: on the device if any of them is, and else a typed array. */
export type ArrayFrom<From, T extends ElementType, Q = Queue> = Q extends Queue
  ? [Extract<From, DeviceArray>] extends [never]
    ? HostArrayOf<T>
    : DeviceArray<T>
  : DeviceArray<T>;

/** `into` if it was given. The index keeps tsc from inferring `Into` from how the result is used. */
export type IntoOr<Into, Otherwise> = [Otherwise, Exclude<Into, undefined>][[Into] extends [undefined] ? 0 : 1];

/** What an algorithm gives that works in place. An Arrow vector is never changed. */
export type Changed<A> = A extends Target ? A : HostArrayOf<ElementOf<A>>;

/** A recorded algorithm gives its result at once, so that the next one can take it. */
export type Outcome<Q, Result> = Q extends Queue ? Promise<Result> : Result;
