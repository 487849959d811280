/** The ways to combine elements, which reductions, scans and groups share. */

import { struct } from '../core/structs.js';
import { bool, type ElementType, f64, i64, type ScalarType, u8, u32, u64 } from '../core/types.js';
import { func, type KernelFunction } from '../language/kernel.js';
import { invalid, show } from '../runtime/checks.js';
import { type Callback, callbackOf, givenTypeOf, isFunc } from './callbacks.js';
import { memoise } from './memoise.js';
import {
  type AnyNumber,
  checkReal,
  isFloat,
  ownSettings,
  type Settings,
  userSettings,
  workingTypeOf,
} from './operands.js';

/** Combines two elements into one. It must be associative, and need not be commutative. */
export type Combiner<T extends ElementType> = KernelFunction<readonly [T, T], T>;

export type FoldName = 'sum' | 'mean' | 'min' | 'max' | 'argmin' | 'argmax';
export const FOLD_NAMES: readonly FoldName[] = ['sum', 'mean', 'min', 'max', 'argmin', 'argmax'];

type Step = KernelFunction<readonly [AnyNumber, typeof u32], AnyNumber>;

/** Elements become totals, which are combined until one is left. There is one object for each, to be a kernel's key. */
export interface Fold {
  /** `start(element, index)` is the total of one element. */
  start: Step;
  /** Its result has been rounded or wrapped to the totals' type. */
  combine: Combiner<AnyNumber>;
  /** `finish(total, count)` is the result. */
  finish: Step;
  /** The total of no elements. Only a fold that may take its elements in any order has one. */
  identity?: unknown;
  /** `finish` reads its count. */
  counts?: boolean;
  settings: Settings;
}

/** `(value, _) => value`, as another type. */
export const conversion = memoise(
  (from: ElementType, to: ElementType): Step =>
    func(
      {
        args: [from as AnyNumber, u32],
        returns: to as AnyNumber,
        use: { from: from as AnyNumber, to: to as AnyNumber },
      },
      (k, value) => k.to(k.from(value)),
    ),
);

function isWide(type: ElementType): boolean {
  return type === i64 || type === u64;
}

const adder = memoise(
  (total: AnyNumber): Combiner<AnyNumber> =>
    func({ args: [total, total], returns: total, use: { total } }, (k, a, b) => k.total(a + b)),
);

/** A sum in `total`, which gives `result`. Adding 0 to it turns -0 into 0, as NumPy's sum starts from 0. */
export const sumFold = memoise((type: ElementType, total: ScalarType, result: ScalarType, isMean: boolean): Fold => {
  const zero = isWide(total) ? 0n : 0;
  const [from, to] = [total, result] as AnyNumber[];
  const finish = func({ args: [from, u32], returns: to, use: { isMean, zero: zero as number } }, (k, sum, count) =>
    k.isMean ? Number(sum + k.zero) / count : sum + k.zero,
  );
  const settings = ownSettings(result === f64 ? f64 : total);
  return { start: conversion(type, total), combine: adder(from), finish, identity: zero, counts: isMean, settings };
});

/** The value that loses to every other. */
function worstOf(type: ScalarType, isMin: boolean): number | bigint {
  if (isFloat(type)) return isMin ? Infinity : -Infinity;
  const span = 1n << BigInt(8 * type.size);
  const least = type.name.startsWith('i') ? -span / 2n : 0n;
  const worst = isMin ? least + span - 1n : least;
  return isWide(type) ? worst : Number(worst);
}

const extremeFold = memoise((type: ScalarType, isMin: boolean): Fold => {
  const total = (type === bool ? u8 : workingTypeOf(type)) as AnyNumber;
  const combine = func({ args: [total, total], returns: total, use: { isMin, isFloat: isFloat(type) } }, (k, a, b) => {
    if (k.isFloat) return k.isMin ? Math.min(a, b) : Math.max(a, b);
    return (k.isMin ? b < a : b > a) ? b : a;
  });
  const [start, finish] = [conversion(type, total), conversion(total, type)];
  return { start, combine, finish, identity: worstOf(total, isMin), settings: ownSettings(type) };
});

/** The index of the first extreme element. A NaN is the most extreme of all. */
const indexFold = memoise((type: ScalarType, isMin: boolean): Fold => {
  const value = (type === bool ? u8 : workingTypeOf(type)) as AnyNumber;
  const Entry = struct({ value, index: u32 });
  const start = func({ args: [type as AnyNumber, u32], returns: Entry, use: { Entry } }, (k, value, index) =>
    k.Entry({ value, index }),
  );
  const combine = func({ args: [Entry, Entry], returns: Entry, use: { isMin } }, (k, a, b) => {
    const beats = (x: number, y: number) => (k.isMin ? x < y : x > y) || (Number.isNaN(x) && !Number.isNaN(y));
    const takesB = beats(b.value, a.value) || (b.index < a.index && !beats(a.value, b.value));
    return { value: takesB ? b.value : a.value, index: takesB ? b.index : a.index };
  });
  const finish = func({ args: [Entry, u32], returns: u32 }, (_, { index }) => index);
  const identity = { value: worstOf(value, isMin), index: 2 ** 32 - 1 };
  return { start, combine, finish, identity, settings: ownSettings(type) } as unknown as Fold;
});

export const Halves = struct({ high: i64, low: u64 });

/** Sums the halves of 64-bit integers apart, so that neither sum can wrap. */
export const halvesFold = memoise((type: ScalarType): Fold => {
  const start = func({ args: [type as typeof i64, u32], returns: Halves, use: { Halves } }, (k, value) =>
    k.Halves({ high: value >> 32n, low: value & 0xffffffffn }),
  );
  const combine = func({ args: [Halves, Halves], returns: Halves, use: { Halves } }, (k, a, b) =>
    k.Halves({ high: a.high + b.high, low: a.low + b.low }),
  );
  const [finish, identity] = [conversion(Halves, Halves), { high: 0n, low: 0n }];
  return { start, combine, finish, identity, settings: ownSettings(type) } as unknown as Fold;
});

/** The types are NumPy's. With `inDoubles`, floats are added in f64, for sums that go one element at a time. */
export function namedFold(name: FoldName, type: ScalarType, inDoubles = false): Fold {
  if (name === 'min' || name === 'max') return extremeFold(type, name === 'min');
  if (name === 'argmin' || name === 'argmax') return indexFold(type, name === 'argmin');
  if (isFloat(type)) return sumFold(type, inDoubles ? f64 : workingTypeOf(type), type, name === 'mean');
  if (name === 'mean') return sumFold(type, isWide(type) ? f64 : i64, f64, true);
  const total = type.name.startsWith('u') ? u64 : i64;
  return sumFold(type, total, total, false);
}

/** Where the array clamps, each total is clamped and rounded, half to even, as a store into it would be. */
export const callbackFold = memoise((join: Callback, type: ElementType, settings: Settings, clamps: boolean): Fold => {
  const total = type as AnyNumber;
  const use = { join: join as unknown as Combiner<AnyNumber>, total, clamps };
  const combine = func({ args: [total, total], returns: total, use }, (k, a, b) => {
    if (!k.clamps) return k.total(k.join(a, b));
    const value = Math.min(k.join(a, b), 255);
    const nearest = Math.round(value);
    return k.total(value > 0 ? (nearest - value === 0.5 ? nearest & ~1 : nearest) : 0);
  });
  return { start: conversion(type, type), combine, finish: conversion(type, type), settings };
});

/** As a loop in JavaScript would, it holds its totals in doubles, so that integers do not wrap. */
const numberFold = memoise((join: Callback, type: ElementType, settings: Settings): Fold => {
  const total = settings.real ?? f64;
  const [start, finish] = [conversion(type, total), conversion(total, isFloat(type) ? type : f64)];
  return { ...callbackFold(join, total, settings, false), start, finish };
});

/** The last two arguments of a call. The operation is `'sum'` if it is left out, and the options may then take its place. */
export function orSum<Options>(operation: unknown, options: Options | undefined): [unknown, Options] {
  const isOptions = options === undefined && operation?.constructor === Object && !isFunc(operation);
  if (isOptions) return ['sum', operation as Options];
  return [operation === undefined ? 'sum' : operation, options === undefined ? ({} as Options) : options];
}

/**
 * Checks what a caller gave as the operation on elements of a type. It gives the fold of a function, or else the name. With
 * `keepsType`, a plain function's totals have that type too.
 */
export function operationOf<Name extends string>(
  caller: string,
  given: unknown,
  names: readonly Name[],
  { type, clamped = false, keepsType }: { type: ElementType; clamped?: boolean; keepsType: boolean },
  real: Settings['real'],
): Fold | Name {
  checkReal(caller, real);
  if (typeof given !== 'string') {
    const [join, settings] = [callbackOf(caller, given, [type, type], type), userSettings(real)];
    const givesNumbers = !isFunc(join) && givenTypeOf(caller, join, [type, type]) === f64;
    const widens = givesNumbers && !keepsType && type.kind === 'scalar' && !isWide(type);
    return widens ? numberFold(join, type, settings) : callbackFold(join, type, settings, clamped);
  }
  if (!names.includes(given as Name)) {
    throw invalid(`${caller}: the operation is ${show(given)}, not ${names.map(show).join(', ')} or a function`);
  }
  if (type.kind === 'struct') throw invalid(`${caller}: the array holds ${type.name}, which is not a numeric type`);
  return given as Name;
}
