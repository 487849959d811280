/** The functions that users give to algorithms: `func`s, and plain functions. */
import { bool, brief, type ElementType, f16, f32, f64, i64, isElementType, u64 } from '../core/types.js';
import type { KernelFunction } from '../language/kernel.js';
import { callables } from '../language/outside/functions.js';
import { pinned } from '../language/outside/pin.js';
import { resultTypeOf } from '../language/result-type.js';
import { invalid, plural, show } from '../runtime/checks.js';

/** For `use`, and as the key of the kernels that call it. What tsc is told suits any call. */
export type Callback = KernelFunction<ElementType[], ElementType>;

export function isFunc(value: unknown): value is KernelFunction {
  return (value as KernelFunction | undefined)?.kind === 'func' && callables.has(value as object);
}

/** The type that a `func` declares for an argument, which tells what a typed array or a plain value holds. */
export function declaredType(given: unknown, at: number): ElementType | undefined {
  const type = isFunc(given) ? given.args[at] : undefined;
  return isElementType(type) ? type : undefined;
}

function checkFunc(operation: string, given: KernelFunction, args: readonly ElementType[], returns?: ElementType) {
  const spell = (types: readonly string[], result: string) => `{ args: [${types.join(', ')}], returns: ${result} }`;
  const names = args.map(({ name }) => name);
  const taken = given.args.map((type) => brief(type));
  const declared = spell(taken, given.returns?.name ?? 'nothing');
  if (!given.returns || declared !== spell(names, (returns ?? given.returns).name)) {
    throw invalid(`${operation}: the func has ${declared}, but needs ${spell(names, returns?.name ?? '...')}`);
  }
}

/** Checks a function that is to take `args`. Without `returns`, a `func` may give any type. */
export function callbackOf(
  operation: string,
  given: unknown,
  args: readonly ElementType[],
  returns?: ElementType,
): Callback {
  if (typeof given === 'function') {
    if (given.length <= args.length) return pinned(given as () => unknown) as Callback;
    const counts = `${plural(given.length, 'parameter')}, but is given ${plural(args.length, 'value')}`;
    throw invalid(`${operation}: the function has ${counts}; it gets no k and no index`);
  }
  if (!isFunc(given)) throw invalid(`${operation}: ${show(given)} is not a function or a func`);
  checkFunc(operation, given, args, returns);
  return given as Callback;
}

/** What a function gives. A plain function's number is f64, and its bigint i64. */
export function givenTypeOf(operation: string, callback: Callback, args: readonly ElementType[]): ElementType {
  const type = isFunc(callback) ? callback.returns : resultTypeOf(callback, args);
  if (!type) throw invalid(`${operation}: the function returns nothing`);
  return type;
}

/** The type in which to store what a plain function gives, where `arrays` are the types of the arrays that it reads. */
export function storedTypeOf(given: ElementType, arrays: readonly ElementType[]): ElementType {
  if (given === f64) return arrays.every((type) => type === f32 || type === f16) ? f32 : f64;
  if (given === i64) return arrays.includes(u64) && !arrays.includes(i64) ? u64 : i64;
  return given === bool ? bool : (arrays.find((type) => hasFieldsOf(type, given)) ?? given);
}

/** An object with the fields of a struct that was read is another such struct. */
function hasFieldsOf(type: ElementType, given: ElementType): boolean {
  if (type.kind !== 'struct' || given.kind !== 'struct') return false;
  return Object.keys(type.fields).sort().join() === Object.keys(given.fields).sort().join();
}
