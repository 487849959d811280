/** A value that is one of several objects, strings or nulls. The options are known, and an index picks one at run time. */

import { Constant, type Value } from '../ir/ir.js';
import { entryOf } from './assignments.js';
import type { Flow } from './flow.js';
import { loadElement, makeTable, tableTypeOf } from './memory.js';
import { hasTag, isMixed, lacksValue, tagOf, withTag } from './mixed.js';
import { fromInt32, toInt32 } from './numbers/convert.js';
import { exceptionsIn, holds, identityOf, isOption } from './selectors.js';
import { refuse } from './syntax/source.js';
import {
  type ArrayValue,
  boolean,
  type Choice,
  isNullish,
  isThing,
  isUndefined,
  type Known,
  known,
  type Num,
  type Option,
  type Val,
} from './values.js';

/** From this many different places, constants are looked up in memory, and not chosen by a select for each. */
export const MIN_TABLE = 9;

const tables = new WeakMap<Flow, Map<string, ArrayValue>>();

function lookUp(flow: Flow, selector: Value, numbers: number[]): Val {
  const made = entryOf(tables, flow, () => new Map<string, ArrayValue>());
  const table = entryOf(made, numbers.map((number) => identityOf(known(number))).join(), () => {
    return makeTable(flow, 'an array of constants', tableTypeOf(flow, numbers), numbers);
  });
  // The index is in range already. Saying so again lets the optimiser drop the check.
  return loadElement(flow, table, fromInt32(flow, flow.op('umin', selector, numbers.length - 1), false));
}

/** `numbers[selector]`, as an i32. */
export function renumber(flow: Flow, selector: Value, numbers: number[]): Value {
  if (selector instanceof Constant) return new Constant('i32', numbers[Number(selector.value)]);
  const [usual, others] = exceptionsIn(numbers, (number) => number);
  if (others.length > 0 && numbers.every((number, at) => number === numbers[0] + at))
    return numbers[0] === 0 ? selector : flow.op('add', selector, numbers[0]);
  if (others.length >= MIN_TABLE) return toInt32(flow, lookUp(flow, selector, numbers) as Num);
  const select = (rest: Value, at: number) =>
    flow.op('select', flow.op('eq', selector, at), new Constant('i32', numbers[at]), rest);
  return others.reduce(select, new Constant('i32', usual));
}

function pickConstant(flow: Flow, selector: Value, items: Known[]): Val {
  const numbers = items.map(({ value }) => Number(value));
  const areAll = (type: string): boolean => items.every(({ value }) => typeof value === type);
  if (areAll('number')) return lookUp(flow, selector, numbers);
  if (areAll('boolean')) return boolean(flow.op('ne', renumber(flow, selector, numbers), 0));
  const tags = items.map((item) => Number((tagOf(item) as Constant).value));
  return withTag(lookUp(flow, selector, numbers), renumber(flow, selector, tags));
}

/** `items[selector]`, for an i32 that is in range. */
export function pick(flow: Flow, selector: Value, items: Val[]): Val {
  flow.spend(items.length >> 6);
  if (selector instanceof Constant) return items[Number(selector.value)] ?? items[0];
  const [usual, others] = exceptionsIn(items, identityOf);
  if (others.length === 0) return usual;
  const isString = (item: Val): boolean => item.kind === 'known' && typeof item.value === 'string';
  if (items.every(isOption) && (items.some(isThing) || items.some(isString) || items.every(isNullish)))
    return { kind: 'choice', selector, options: items };
  const isConstant = (item: Val): item is Known =>
    item.kind === 'known' && !/^(bigint|string)$/.test(typeof item.value);
  if (others.length >= MIN_TABLE && items.every(isConstant)) return pickConstant(flow, selector, items);
  return others.reduce((rest, at) => flow.select(flow.op('eq', selector, at), items[at], rest), usual);
}

/** The value, on a path where only the options that pass a test can be picked. The rest keep their places. */
export function narrow(flow: Flow, value: Val, test: (option: Option, at: number) => boolean): Val {
  if (value.kind !== 'choice') return value;
  const { selector, options } = value;
  const first = options.find(test);
  if (!first || options.every(test)) return value;
  return pick(
    flow,
    selector,
    options.map((option, at) => (test(option, at) ? option : first)),
  );
}

/** Where JavaScript would throw a `TypeError` for null or undefined, the work-item ends with a fault. */
export function present(flow: Flow, value: Val): Val {
  const problem = 'null or undefined was used as an object';
  if (value.kind === 'choice') {
    const isThere = (option: Option): boolean => !isNullish(option);
    flow.require(holds(flow, value, isThere), problem, 'KERNEL_FAULT');
    return narrow(flow, value, isThere);
  }
  if (!isNullish(value)) return value;
  if (value.cause || !flow.mayBeIdle) refuse(value.cause ?? `this is always ${value.value}, which has no properties`);
  flow.fail(problem);
  return value;
}

/** Does `work` once for each group of options that have the same key. It gets the choice, narrowed to that group. */
export function dispatchBy<Key>(flow: Flow, choice: Choice, keys: Key[], work: (value: Val, key: Key) => Val): Val {
  const groups = [...new Set(keys)];
  const from = (group: number): Val => {
    const isMember = (_: Option, at: number): boolean => keys[at] === groups[group];
    const run = (): Val => work(narrow(flow, choice, isMember), groups[group]);
    return group === groups.length - 1 ? run() : flow.fork(holds(flow, choice, isMember), run, () => from(group + 1));
  };
  return from(0);
}

/** Does `work` on whichever option a choice holds, null and undefined included. */
export function dispatchAll(flow: Flow, choice: Choice, work: (option: Option) => Val): Val {
  return dispatchBy(flow, choice, choice.options.map(identityOf), (option) => work(option as Option));
}

/** Does `work` on whichever option a choice holds, which must not be null or undefined. */
export function dispatch(flow: Flow, choice: Choice, work: (option: Option) => Val): Val {
  const value = present(flow, choice);
  return value.kind === 'choice' ? dispatchAll(flow, value, work) : work(value as Option);
}

/** `value == null ? otherwise() : work(value)`. */
export function ifPresent(flow: Flow, value: Val, work: (value: Val) => Val, otherwise: () => Val): Val {
  return flow.fork(lacksValue(flow, value), otherwise, () => work(narrow(flow, value, (each) => !isNullish(each))));
}

/** `value ?? fallback()`. */
export function orElse(flow: Flow, value: Val, fallback: () => Val): Val {
  return ifPresent(flow, value, (there) => there, fallback);
}

/** A default value, which stands in for undefined but not for null. */
export function orDefault(flow: Flow, value: Val, fallback: () => Val): Val {
  if (value.kind !== 'choice' && !isMixed(value)) return isUndefined(value) ? fallback() : value;
  const isMissing = value.kind === 'choice' ? holds(flow, value, isUndefined) : hasTag(flow, value, 'undefined');
  return flow.fork(isMissing, fallback, () => narrow(flow, value, (each) => !isUndefined(each)));
}
