/**
 * Where paths meet, a boolean among numbers is held as 0 or 1, `null` as 0 and `undefined` as NaN. That is all that
 * arithmetic needs. For the few operators that can tell, such a value also carries a tag, which the optimiser drops if
 * nothing asks.
 */

import { Constant, type Value } from '../ir/ir.js';
import type { Flow } from './flow.js';
import { holds } from './selectors.js';
import { type Category, categoryOf, FALSE, isNullish, TRUE, type Val } from './values.js';

export const TAGS: readonly Category[] = ['undefined', 'null', 'boolean', 'number', 'bigint'];

export function isMixed(value: Val): value is Val & { tag: Value } {
  return 'tag' in value;
}

/** An i32 that stands for the type that the value has at run time. */
export function tagOf(value: Val): Value {
  return isMixed(value) ? value.tag : new Constant('i32', TAGS.indexOf(categoryOf(value)));
}

export function withTag<T extends Val>(value: T, tag: Value): T {
  return { ...value, tag };
}

/** The value as it is held. */
export function withoutTag<T extends Val>(value: T): T {
  if (!isMixed(value)) return value;
  const { tag: _, ...held } = value;
  return held as unknown as T;
}

/** Whether it is null or undefined. */
export function lacksValue(flow: Flow, value: Val): Value {
  if (isMixed(value)) return flow.op('ule', value.tag, TAGS.indexOf('null'));
  if (value.kind === 'choice') return holds(flow, value, isNullish);
  return isNullish(value) ? TRUE : FALSE;
}

/** Whether a mixed value has this type at run time. */
export function hasTag(flow: Flow, value: Val, category: Category): Value {
  return flow.op('eq', tagOf(value), TAGS.indexOf(category));
}
