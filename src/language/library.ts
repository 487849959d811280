/**
 * The language as the maths library uses it. Its functions are parsed only when they are needed, have no checks, keep
 * each real in the type that it was declared or cast to, and can reach a few operations of the IR directly.
 */

import { type ArgumentType, type ElementType, type ScalarType, scalarsOf, type ValueOf } from '../core/types.js';
import type { Builder } from '../ir/builder.js';
import { Global, type Module, type Value } from '../ir/ir.js';
import type { Operation } from '../ir/operations.js';
import type { FloatType } from '../ir/types.js';
import { lowWord } from './bigints/form.js';
import { builtin, builtins, type Members, scalarTypeArgument } from './context/statics.js';
import { callFunc, type Definition, takeEntries } from './definition.js';
import { fromStorage, isRealType, isSigned, storageOf, toStorage } from './elements.js';
import { lower, usedValues } from './entry-point.js';
import type { Flow } from './flow.js';
import type { FuncOptions, KernelFunction } from './kernel.js';
import { classOf, realTypeOf, toInt32, toNumber, toReal } from './numbers/convert.js';
import { parseBody } from './options.js';
import { callables } from './outside/functions.js';
import { refuse } from './syntax/source.js';
import type { KernelContext, ParametersOf, ResultOf } from './typing.js';
import { categoryOf, real, type Val } from './values.js';

export interface Intrinsics {
  /** `a * b + c`, rounded once or twice. */
  mad(a: number, b: number, c: number): number;
  copysign(size: number, sign: number): number;
  rint(x: number): number;
  /** These two drop a NaN. */
  fmin(a: number, b: number): number;
  fmax(a: number, b: number): number;
  /** Toward zero, and clamped to the type. */
  saturate<T extends ScalarType>(type: T, x: number): ValueOf<T>;
  /** A `math` operation. Integers go in as i32, and bigints as i64. */
  math<T extends ScalarType>(name: string, result: T, ...operands: (number | bigint)[]): ValueOf<T>;
}

function realOperation(op: Operation, count: number): Val {
  const call = (flow: Flow, ...args: Val[]): Val => {
    const numbers = args.map((value) => toNumber(flow, value));
    const type = realTypeOf(flow, ...numbers);
    return real(flow.op(op, ...numbers.map((number) => toReal(flow, number, type))));
  };
  return builtin(`k.${op}`, call, count);
}

function saturate(flow: Flow, type: Val, value: Val): Val {
  const target = scalarTypeArgument(type);
  const op = isSigned(target) ? 'floatToSigned' : 'floatToUnsigned';
  return fromStorage(flow, target, flow.convert(op, toReal(flow, toNumber(flow, value)), storageOf(target)));
}

function math(flow: Flow, name: Val, type: Val, ...args: Val[]): Val {
  const result = scalarTypeArgument(type);
  const operands = args.map((value) => {
    if (categoryOf(value) === 'bigint') return lowWord(flow, value);
    const number = toNumber(flow, value);
    if (number.kind === 'known' && isRealType(result)) return toStorage(flow, result, number);
    return classOf(flow, number) === 'integer' ? toInt32(flow, number) : toReal(flow, number);
  });
  if (name.kind !== 'known') refuse('the name of a math function must be a constant');
  return fromStorage(flow, result, flow.math(String(name.value), storageOf(result), operands));
}

function makeIntrinsics(): Members {
  const operandCounts = { mad: 3, copysign: 2, rint: 1, fmin: 2, fmax: 2 };
  return {
    ...Object.fromEntries(
      Object.entries(operandCounts).map(([op, count]) => [op, realOperation(op as Operation, count)]),
    ),
    ...builtins('k', { saturate }),
    math: builtin('k.math', math, 2, Infinity),
  };
}

type Call = (flow: Flow, name: string, args: Val[]) => Val;

const calls = new WeakMap<object, Call>();

function register<Args extends readonly ArgumentType[], Returns extends ElementType | undefined>(
  { args, returns }: FuncOptions<Args, Returns, unknown>,
  call: Call,
): KernelFunction<Args, Returns> {
  const made = { kind: 'func', args, returns: returns as Returns } as const;
  calls.set(made, call);
  callables.set(made, (name) => (flow) => ({
    kind: 'static',
    id: flow.nextId(),
    name,
    call: (_, values) => call(flow, name, values),
  }));
  return made;
}

/** The widest real type among the types, where an f16 counts as an f32. */
function widestRealOf(types: readonly ArgumentType[], otherwise: FloatType): FloatType {
  const scalars = types.flatMap((type) =>
    type.kind === 'sampler' ? [] : scalarsOf('access' in type ? type.element : type),
  );
  const names = new Set(scalars.map(({ type }) => type.name));
  if (names.has('f64')) return 'f64';
  return names.has('f32') || names.has('f16') ? 'f32' : otherwise;
}

/** Like `func`. Integers and constants convert to the widest real type in its signature, or else to its caller's. */
export function libraryFunc<
  const Args extends readonly ArgumentType[],
  Returns extends ElementType | undefined = undefined,
  const Use extends object = Record<never, never>,
>(
  options: FuncOptions<Args, Returns, Use>,
  body: NoInfer<(k: KernelContext<Use> & Intrinsics, ...args: ParametersOf<Args>) => ResultOf<Returns>>,
): KernelFunction<Args, Returns> {
  const { name: title = 'library function', args, returns } = options;
  let definition: Definition | undefined;
  return register(options, (flow, name, values) => {
    definition ??= {
      args,
      returns,
      program: parseBody(title, body, {}, args.length),
      use: takeEntries(title, options.use),
      intrinsics: makeIntrinsics(),
    };
    const callersReal = flow.real;
    flow.real = widestRealOf([...args, ...(returns ? [returns] : [])], callersReal);
    const result = callFunc(flow, name, definition, values);
    flow.real = callersReal;
    return result;
  });
}

/** A function whose body builds IR. Values come and go as memory would hold them. */
export function intrinsic<const Args extends readonly ScalarType[], Returns extends ScalarType>(
  options: { args: Args; returns: Returns },
  build: (builder: Builder, ...values: Value[]) => Value,
): KernelFunction<Args, Returns> {
  return register(options, (flow, _, values) => {
    const operands = options.args.map((type, at) => toStorage(flow, type, values[at]));
    return fromStorage(flow, options.returns, build(flow, ...operands));
  });
}

/** One function, not optimised, with every call inlined. Its parameters and its result are scalars. */
export function lowerLibraryFunc(made: KernelFunction, realType: FloatType): Module {
  const returns = made.returns as ScalarType;
  const { func } = lower('library', { real: realType, checked: false, mixesReals: true }, (flow) => {
    const args = (made.args as ScalarType[]).map((type) =>
      fromStorage(flow, type, flow.func.entry.addParameter(storageOf(type))),
    );
    flow.func.result = storageOf(returns);
    flow.return(toStorage(flow, returns, calls.get(made)!(flow, flow.func.name, args)));
  });
  return { functions: [func], globals: [...usedValues(func)].filter((value) => value instanceof Global) };
}
