import { inspect } from 'node:util';
import { OffloadError } from '../core/error.js';
import { struct } from '../core/structs.js';
import { bool, type ElementType, f64, i64, isElementType } from '../core/types.js';
import { entryOf } from './assignments.js';
import { takeEntries } from './definition.js';
import { lower, valueArgument } from './entry-point.js';
import type { Flow } from './flow.js';
import { isMixed } from './mixed.js';
import { callValue, getMember, keysOf } from './objects.js';
import { callables } from './outside/functions.js';
import { Versions } from './outside/versions.js';
import type { Watch } from './outside/watch.js';
import { refusingDeepSource } from './syntax/program.js';
import { Refusal, refuse } from './syntax/source.js';
import { categoryOf, describe, isUndefined, known, type Val } from './values.js';

const TITLE = 'resultTypeOf';
const TYPES: Readonly<Record<string, ElementType>> = { boolean: bool, number: f64, bigint: i64 };

function typeHolding(flow: Flow, value: Val): ElementType {
  const category = categoryOf(value);
  if (category === 'boolean' && isMixed(value)) return f64;
  if (category !== 'object') return TYPES[category] ?? refuse(`it gives ${describe(value)}, which no array can hold`);
  return struct(
    Object.fromEntries(keysOf(value).map((key) => [key, typeHolding(flow, getMember(flow, value, known(key)))])),
  );
}

function find(callee: object, args: readonly ElementType[], watch: Watch): ElementType | undefined {
  let type: ElementType | undefined;
  const entry = takeEntries(TITLE, { callee }).get('callee')!;
  const call = (flow: Flow): void => {
    const values = args.map((each, at) => valueArgument(flow, each, at, 0));
    const result = callValue(flow, entry(flow), values);
    type = isUndefined(result) ? undefined : typeHolding(flow, result);
  };
  try {
    refusingDeepSource(TITLE, () => lower(TITLE, { real: 'f64', checked: true, watch }, call));
  } catch (error) {
    throw error instanceof Refusal ? new OffloadError('INVALID_KERNEL', `function: ${error.message}`) : error;
  }
  return type;
}

const found = new WeakMap<object, Map<string, Versions<ElementType | undefined>>>();

/**
 * The type that holds what a plain function gives in a kernel, for arguments of these types: `bool` for a boolean, `f64`
 * for a number, `i64` for a bigint, and a struct of those for an object. It is undefined if the function gives nothing.
 *
 * @throws OffloadError `INVALID_KERNEL` if the function uses what a kernel cannot.
 */
export function resultTypeOf(callee: object, args: readonly ElementType[]): ElementType | undefined {
  const invalid = (message: string) => new OffloadError('INVALID_ARGUMENT', `${TITLE}: ${message}`);
  if (typeof callee !== 'function' && !callables.has(callee))
    throw invalid(`${inspect(callee, { depth: 0 })} is not a function`);
  if (!Array.isArray(args) || !args.every(isElementType))
    throw invalid('the second argument must be an array of types, such as [f32, i32]');
  const byArguments = entryOf(found, callee, () => new Map<string, Versions<ElementType | undefined>>());
  const types = [...args];
  const versions = () => new Versions(TITLE, (watch) => find(callee, types, watch));
  return entryOf(byArguments, args.map(({ name }) => name).join(), versions).current();
}
