/**
 * A routine is a `func` of the kernel language, written once for f32 and f64. Its types and the entries of its `use`
 * may be functions of the format, and nothing is defined until a format asks for it.
 *
 * Only `k.mad` may fuse. Bounds must hold whether it does or not, so a product in it is either exact or free to round.
 */

import { struct } from '../core/structs.js';
import { type ElementType, f32, i32, type i64, type ValueOf } from '../core/types.js';
import type { Builder } from '../ir/builder.js';
import { Constant, type Value } from '../ir/ir.js';
import type { KernelFunction } from '../language/kernel.js';
import { type Intrinsics, intrinsic, libraryFunc } from '../language/library.js';
import type { KernelContext } from '../language/typing.js';
import { type Features, type Format, LOOK_UPS, type TableName } from './format.js';

export type Generic<T> = (format: Format) => T;

/** `Call` is how another routine sees it in `k`. Only tsc knows of `signature`. */
export type Routine<Call = unknown> = Generic<KernelFunction> & { readonly signature?: Call };

type Shape = ElementType | Generic<ElementType>;
type ValueOfShape<S> = ValueOf<S extends Generic<infer T> ? T : S>;
type Values<Args extends readonly Shape[]> = { -readonly [Index in keyof Args]: ValueOfShape<Args[Index]> };

type Uses = Record<string, number | bigint | Generic<number> | Routine>;
type Used<Entry> = Entry extends Routine<infer Call> ? Call : Entry extends bigint ? bigint : number;
type Context<Use> = KernelContext &
  Intrinsics &
  Bounds &
  Format['constants'] & { [Name in keyof Use]: Used<Use[Name]> };

/** Both pass on a NaN in x. They are cheaper than `Math.min` and `Math.max`, which also order zeros. */
type Bounds = Record<'atMost' | 'atLeast', (x: number, limit: number) => number>;

function bounds({ type }: Format): Record<keyof Bounds, KernelFunction> {
  const options = { args: [type, type], returns: type };
  return {
    atMost: intrinsic(options, (b, x, limit) => b.op('select', b.op('flt', limit, x), limit, x)),
    atLeast: intrinsic(options, (b, x, limit) => b.op('select', b.op('flt', x, limit), limit, x)),
  };
}

function perFormat<T>(make: Generic<T>): Generic<T> {
  const made = new Map<Format, T>();
  return (format) => {
    if (!made.has(format)) made.set(format, make(format));
    return made.get(format)!;
  };
}

function resolve(entry: Shape | Uses[string], format: Format): unknown {
  return typeof entry === 'function' ? entry(format) : entry;
}

function resolveAll(entries: Record<string, Shape | Uses[string]>, format: Format): Record<string, unknown> {
  return Object.fromEntries(Object.entries(entries).map(([name, entry]) => [name, resolve(entry, format)]));
}

export const real: Generic<Format['type']> = (format) => format.type;

export function record<Fields extends Record<string, Shape>>(fields: Fields) {
  type Resolved = { [Name in keyof Fields]: Fields[Name] extends ElementType ? Fields[Name] : typeof f32 };
  return perFormat((format) => struct(resolveAll(fields, format) as Resolved));
}

export function derived(compute: (constants: Format['constants']) => number): Generic<number> {
  return (format) => compute(format.constants);
}

export function routine<
  const Args extends readonly Shape[],
  Result extends Shape,
  Use extends Uses = Record<never, never>,
>(
  { args, returns, use }: { args: Args; returns: Result; use?: Use },
  body: (k: Context<Use>, ...args: Values<Args>) => ValueOfShape<Result>,
): Routine<(...args: Values<Args>) => ValueOfShape<Result>> {
  return perFormat((format) => {
    const options = {
      args: args.map((type) => resolve(type, format)),
      returns: resolve(returns, format),
      use: { ...format.constants, ...bounds(format), ...resolveAll(use ?? {}, format) },
    };
    // The signature above has checked the body against these options.
    return libraryFunc(options as never, body as never);
  });
}

export function unary<Use extends Uses>(use: Use, body: (k: Context<Use>, x: number) => number) {
  return routine({ args: [real], returns: real, use }, body);
}

export function binary<Use extends Uses>(use: Use, body: (k: Context<Use>, x: number, y: number) => number) {
  return routine({ args: [real, real], returns: real, use }, body);
}

export function ternary<Use extends Uses>(
  use: Use,
  body: (k: Context<Use>, x: number, y: number, z: number) => number,
) {
  return routine({ args: [real, real, real], returns: real, use }, body);
}

export function byFormat<Call>(ofF32: Routine<Call>, ofF64: Routine<Call>): Routine<Call> {
  return (format) => (format.type === f32 ? ofF32 : ofF64)(format);
}

export function byFeature<Call>(feature: keyof Features, given: Routine<Call>, lacking: Routine<Call>): Routine<Call> {
  return (format) => (format[feature] ? given : lacking)(format);
}

/**
 * A step of other routines, on so many reals, that some targets have an instruction for. Either the catalogue has a
 * routine for the rest, or it is used only `byFeature`.
 */
export function primitive(name: string, count: number): Routine<(...operands: number[]) => number> {
  return perFormat(({ type }) => {
    const args = Array.from({ length: count }, () => type);
    return intrinsic({ args, returns: type }, (builder, ...operands) => builder.math(name, type.name, operands));
  });
}

/** The entry that the lowest bits of a real name, for a target that `hasTables`. */
export function table(name: TableName): Routine<(index: number) => number> {
  return primitive(LOOK_UPS[name], 1);
}

/** A polynomial with more terms than this is bound by the latency of its chain of multiply-adds, except on a GPU. */
const MOST_CHAINED_TERMS = 7;

function horner(builder: Builder, coefficients: readonly Value[], x: Value): Value {
  return coefficients.reduceRight((sum, coefficient) => builder.op('mad', sum, x, coefficient));
}

/** By Horner's rule. In a long one the higher terms, whose roundings count least, go in two chains of even and odd powers. */
export function polynomial(name: keyof Format['polynomials']): Routine<(x: number) => number> {
  return perFormat(({ type, polynomials, hasEstimates, isSoft }) => {
    const coefficients = polynomials[name].map((value): Value => new Constant(type.name, value));
    return intrinsic({ args: [type], returns: type }, (builder, x) => {
      if (isSoft) return builder.math('horner', type.name, [x, ...coefficients]);
      if (hasEstimates || coefficients.length <= MOST_CHAINED_TERMS) return horner(builder, coefficients, x);
      const [first, second, ...higher] = coefficients;
      const square = builder.op('fmul', x, x);
      const everyOther = (parity: number) => higher.filter((_, power) => power % 2 === parity);
      const [even, odd] = [0, 1].map((parity) => horner(builder, everyOther(parity), square));
      return horner(builder, [first, second, even, odd], x);
    });
  });
}

/** A table as a chain of selections, so that a kernel needs no memory for it. */
export function lookUp<T extends typeof i32 | typeof i64>(
  type: T,
  entries: readonly ValueOf<T>[],
): Routine<(index: number) => ValueOf<T>> {
  return () => {
    const constants = entries.map((entry): Value => new Constant(type.name, entry));
    return intrinsic({ args: [i32], returns: type }, (builder, index) => {
      return constants.reduce((other, entry, at) => builder.op('select', builder.op('eq', index, at), entry, other));
    });
  };
}
