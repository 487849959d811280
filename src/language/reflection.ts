/** `typeof`, `instanceof` and `in`, which the compiler can answer for each value that an expression may have. */
import { pick } from './choices.js';
import type { Flow } from './flow.js';
import { isMixed, TAGS } from './mixed.js';
import { findProperty, inherits, refuseHook } from './prototypes.js';
import { refuse } from './syntax/source.js';
import { type Category, categoryOf, describe, isLiteral, isObject, known, type Val } from './values.js';

function forEachOption(flow: Flow, value: Val, answer: (option: Val) => string | boolean): Val {
  if (value.kind !== 'choice') return known(answer(value));
  return pick(
    flow,
    value.selector,
    value.options.map((option) => known(answer(option))),
  );
}

export function typeOf(flow: Flow, value: Val): Val {
  const nameOf = (category: Category): string => (category === 'array' || category === 'null' ? 'object' : category);
  if (isMixed(value)) return pick(flow, value.tag, TAGS.map(nameOf).map(known));
  return forEachOption(flow, value, (option) => nameOf(categoryOf(option)));
}

export function isInstance(flow: Flow, value: Val, maker: Val): Val {
  if (maker.kind !== 'static' || categoryOf(maker) !== 'function')
    refuse(`instanceof needs a class that is known when the kernel is compiled, not ${describe(maker)}`);
  refuseHook(flow, maker.properties?.(), 'hasInstance');
  const prototype = findProperty(flow, maker.properties?.(), 'prototype');
  return forEachOption(flow, value, (option) => {
    if (prototype) return isLiteral(option) && inherits(option, prototype);
    if (maker.isInstance) return maker.isInstance(option);
    return isObject(option) && refuse(`a kernel cannot tell whether this is an instance of ${maker.name}`);
  });
}

export function hasProperty(flow: Flow, key: Val, value: Val): Val {
  if (key.kind !== 'known') refuse('the name of a property must be a constant');
  const name = String(key.value);
  return forEachOption(flow, value, (option) => {
    if (option.kind === 'reference') return Object.hasOwn(option.type.fields, name) || name in Object.prototype;
    if (option.kind !== 'object') refuse(`\`in\` needs an object in a kernel, not ${describe(option)}`);
    const found = findProperty(flow, option, name);
    return found?.kind === 'conflict' ? refuse(found.reason) : found !== undefined || name in Object.prototype;
  });
}
