/** The TypeScript types of what a body sees. They are inferred from `args` and `use`, so a body needs no annotation. */

import type { ScalarName } from '../core/signature.js';
import type { ArgumentType, ArrayType, ElementType, Rank, ScalarType, ValueOf } from '../core/types.js';
import type {
  InputPicture,
  KernelArray,
  KernelSampler,
  KernelSequence,
  OutputPicture,
  ReadonlyKernelArray,
} from './arrays/typing.js';

/** An argument of two or more axes, as the list of its rows. */
export interface KernelRows<Row> extends KernelSequence<Row> {
  readonly [index: number]: Row;
}

type FlatArray<Element, Access> = Access extends 'input'
  ? ReadonlyKernelArray<ValueOf<Element>>
  : KernelArray<ValueOf<Element>>;

/** Wraps `Inner`, which has the axes of `Shape`, in rows until it has `R` axes. */
type WithRank<Inner, R, Shape extends readonly number[] = readonly [number]> = Shape['length'] extends R
  ? Inner & { readonly shape: Shape }
  : WithRank<KernelRows<Inner & { readonly shape: Shape }>, R, readonly [number, ...Shape]>;

/** What a body receives for an argument. */
export type ParameterOf<T> =
  T extends ArrayType<infer Element, infer Access, infer R>
    ? [R] extends [Rank]
      ? WithRank<FlatArray<Element, Access>, R>
      : FlatArray<Element, Access>
    : T extends { kind: 'picture'; dimensions: infer Dimensions; element: { name: infer Name }; access: infer Access }
      ? Access extends 'input'
        ? InputPicture<Dimensions, Name>
        : OutputPicture<Dimensions>
      : T extends { kind: 'sampler' }
        ? KernelSampler
        : ValueOf<T>;

export type ParametersOf<Args extends readonly ArgumentType[]> = {
  -readonly [At in keyof Args]: ParameterOf<Args[At]>;
};

// biome-ignore lint/suspicious/noConfusingVoidType: this is only ever the result of a function
export type ResultOf<Returns> = Returns extends ElementType ? ValueOf<Returns> : void;

/** A type, which is also a cast: it converts as a store into an array of the type does. */
export type Cast<T extends ElementType> = T &
  ((value: T extends ScalarType ? number | bigint | boolean : ValueOf<T>) => ValueOf<T>);

export interface Axes {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

type Widened<T> = T extends bigint ? bigint : T extends boolean ? boolean : number;

type AtomicUpdate = <T extends number | bigint>(array: KernelArray<T>, index: number, value: NoInfer<T>) => T;

/** Relaxed atomic operations on an element of 32 or 64 bits, in an argument or a local array. Each gives the old value. */
export interface KernelAtomics {
  readonly add: AtomicUpdate;
  readonly sub: AtomicUpdate;
  readonly min: AtomicUpdate;
  readonly max: AtomicUpdate;
  readonly and: AtomicUpdate;
  readonly or: AtomicUpdate;
  readonly xor: AtomicUpdate;
  readonly exchange: AtomicUpdate;
  /** Stores `value` if the element has the bits of `expected`. */
  compareExchange<T extends number | bigint>(
    array: KernelArray<T>,
    index: number,
    expected: NoInfer<T>,
    value: NoInfer<T>,
  ): T;
  load<T extends number | bigint>(array: KernelArray<T>, index: number): T;
  store<T extends number | bigint>(array: KernelArray<T>, index: number, value: NoInfer<T>): void;
}

/** What the work-items of a group or a subgroup do together. All of them must reach the same call. */
export interface Collectives {
  /** This work-item's place among them, from 0. */
  readonly lane: number;
  readonly size: number;
  barrier(): void;
  /** The operation is `'sum'` unless given. */
  reduce<T extends number | bigint>(value: T, operation?: 'sum' | 'min' | 'max'): Widened<T>;
  /** Combines the values of this lane and those before it. */
  inclusiveScan<T extends number | bigint>(value: T, operation?: 'sum' | 'min' | 'max'): Widened<T>;
  /** The sum of the values of the lanes before this one. */
  exclusiveScan<T extends number | bigint>(value: T): Widened<T>;
  /** The value of one lane, which all must agree on. */
  broadcast<T extends number | bigint | boolean>(value: T, lane: number): Widened<T>;
  /** The value of any lane, taken modulo `size`. */
  shuffle<T extends number | bigint | boolean>(value: T, lane: number): Widened<T>;
  any(condition: boolean): boolean;
  all(condition: boolean): boolean;
}

type Casts = { readonly [Name in ScalarName]: Cast<ScalarType<Name>> };

export interface Builtins extends Casts {
  readonly globalId: Axes;
  readonly localId: Axes;
  readonly groupId: Axes;
  readonly globalSize: Axes;
  readonly localSize: Axes;
  readonly groupCount: Axes;
  /** The indices of a launch by `loops`. In any other launch, `globalId`. */
  readonly loop: Axes;
  readonly atomic: KernelAtomics;
  readonly group: Collectives;
  readonly subgroup: Collectives & { readonly id: number; readonly count: number };
  /** Waits for the whole group, and makes its writes visible within it. */
  barrier(): void;
  /** An array of zeros that the group shares. Its length may follow from the arguments and the size of the group. */
  local<T extends ElementType>(type: T, length: number): KernelArray<ValueOf<T>>;
  /** An array of zeros for this work-item alone. A length that is not a constant may be 256 at most. */
  array<T extends ElementType>(type: T, length: number): KernelArray<ValueOf<T>>;
  /** Prints a line when the launch has finished. */
  print(...values: unknown[]): void;
  /** A multiple of 2^-24 in [0, 1), which depends on these three integers alone, on every device. */
  random(seed: number | bigint, counter: number | bigint, stream?: number | bigint): number;
  /** As `random`, but an integer in [0, 2^32). */
  randomBits(seed: number | bigint, counter: number | bigint, stream?: number | bigint): number;
  /** Reads the bits of a float as an integer type of its size, or those of an integer as a float type. */
  bitcast<T extends ScalarType<'i32' | 'u32' | 'f32' | 'i64' | 'u64' | 'f64'>>(
    type: T,
    value: number | bigint,
  ): ValueOf<T>;
  /** Leading zeros, in 64 bits. */
  clz64(value: bigint): number;
  /** Ones, in the 32 bits of a number or the 64 of a bigint. */
  popcount(value: number | bigint): number;
  /** `a * b + c`, rounded once. */
  fma(a: number, b: number, c: number): number;
  /** `1 / Math.sqrt(x)`, to within 2 units in the last place. */
  rsqrt(x: number): number;
  erf(x: number): number;
  erfc(x: number): number;
}

/** What a body sees of an entry of `use`. */
export type EntryOf<T> = T extends {
  kind: 'func';
  args: infer Args extends readonly ArgumentType[];
  returns: infer Returns;
}
  ? (...args: ParametersOf<Args>) => ResultOf<Returns>
  : T extends ((...args: never[]) => unknown) | (abstract new (...args: never[]) => unknown) | null
    ? T
    : T extends ElementType
      ? Cast<T>
      : T extends ArrayLike<infer Item extends number | bigint> & object
        ? ReadonlyKernelArray<Widened<Item>>
        : T extends object
          ? { readonly [Key in keyof T]: EntryOf<T[Key]> }
          : T extends string
            ? T
            : Widened<T>;

/** The first parameter of a body: the built-ins, and the entries of `use`. */
export type KernelContext<Use = Record<never, never>> = Omit<Builtins, keyof Use> & {
  readonly [Key in keyof Use]: EntryOf<Use[Key]>;
};
