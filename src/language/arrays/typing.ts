/** The TypeScript types of the arrays and pictures that a body sees. */

export type DeepReadonly<T> = T extends object ? { readonly [Key in keyof T]: DeepReadonly<T[Key]> } : T;

/** Exists only for tsc, which would otherwise let a read-only array pass for one that can be written. */
declare const READ_ONLY: unique symbol;

/** Exists only to tell whether the user compiles with `noUncheckedIndexedAccess`. */
declare const PROBE: Record<string, 0>;

/**
 * That option adds `undefined` to whatever an index gives, although in a kernel a bad index is a fault. No type but `any`
 * is spared, so under the option that stands in for `number`, and arithmetic on elements needs no assertions.
 */
// biome-ignore lint/suspicious/noExplicitAny: see above
type Indexed<T> = [typeof PROBE.member] extends [0] ? T : [T] extends [number] ? any : T;

type Callback<T, Self, Result> = (value: T, index: number, array: Self) => Result;

/** The methods that only read. They do what those of JavaScript's typed arrays do. */
export interface KernelSequence<T> extends Iterable<T> {
  readonly length: number;
  at(index: number): T | undefined;
  indexOf(value: T, from?: number): number;
  lastIndexOf(value: T, from?: number): number;
  includes(value: T, from?: number): boolean;
  find(test: Callback<T, this, unknown>): T | undefined;
  findLast(test: Callback<T, this, unknown>): T | undefined;
  findIndex(test: Callback<T, this, unknown>): number;
  findLastIndex(test: Callback<T, this, unknown>): number;
  some(test: Callback<T, this, unknown>): boolean;
  every(test: Callback<T, this, unknown>): boolean;
  forEach(visit: Callback<T, this, unknown>): void;
  reduce(step: (total: T, value: T, index: number, array: this) => T): T;
  reduce<Total>(step: (total: Total, value: T, index: number, array: this) => Total, first: Total): Total;
  reduceRight(step: (total: T, value: T, index: number, array: this) => T): T;
  reduceRight<Total>(step: (total: Total, value: T, index: number, array: this) => Total, first: Total): Total;
  keys(): Iterable<number>;
  values(): Iterable<T>;
  entries(): Iterable<[number, T]>;
}

/** The methods that make a new array, which belongs to the work-item. That of a typed array has its type. */
interface Copying<T> extends KernelSequence<T> {
  slice(start?: number, end?: number): KernelArray<T>;
  map<U extends T extends number | bigint ? T : unknown>(
    change: Callback<T, this, U>,
  ): KernelArray<T extends number | bigint ? T : U>;
  filter(test: Callback<T, this, unknown>): KernelArray<T>;
  toReversed(): KernelArray<T>;
  toSorted(compare?: (a: T, b: T) => number): KernelArray<T>;
  with(index: number, value: T): KernelArray<T>;
  join(separator?: string): string;
}

/** An `input` or a table. */
export interface ReadonlyKernelArray<T> extends Copying<DeepReadonly<T>> {
  readonly [index: number]: Indexed<DeepReadonly<T>>;
  readonly [READ_ONLY]?: boolean;
  subarray(start?: number, end?: number): ReadonlyKernelArray<T>;
}

/** An `output`, an `inout`, or a local or private array. */
export interface KernelArray<T> extends Copying<T> {
  [index: number]: Indexed<T>;
  readonly [READ_ONLY]?: false;
  subarray(start?: number, end?: number): KernelArray<T>;
  set(source: ArrayLike<DeepReadonly<T>>, offset?: number): void;
  fill(value: DeepReadonly<T>, start?: number, end?: number): this;
  copyWithin(target: number, start: number, end?: number): this;
  reverse(): this;
  sort(compare?: (a: T, b: T) => number): this;
}

type Coordinates<Dimensions> = Dimensions extends 1
  ? [x: number]
  : Dimensions extends 2
    ? [x: number, y: number]
    : [x: number, y: number, z: number];

type Sides<Dimensions> = {
  readonly [Side in
    | 'width'
    | (Dimensions extends 1 ? never : 'height')
    | (Dimensions extends 3 ? 'depth' : never)]: number;
};

type Texel = [red: number, green: number, blue: number, alpha: number];

declare const SAMPLER: unique symbol;

/** An argument that is declared as `sampler`. */
export interface KernelSampler {
  readonly [SAMPLER]: true;
}

/** An `input(picture(...))`. Only a picture of `f32` can be sampled. */
export type InputPicture<Dimensions, Name> = Sides<Dimensions> & {
  read(...place: Coordinates<Dimensions>): Texel;
} & (Name extends 'f32' ? { sample(sampler: KernelSampler, ...point: Coordinates<Dimensions>): Texel } : unknown);

/** An `output(picture(...))`. A colour that a write leaves out is 0, and an alpha 1. */
export type OutputPicture<Dimensions> = Sides<Dimensions> & {
  write(...args: [...Coordinates<Dimensions>, components: number | ArrayLike<number>]): void;
};
