/** The methods that make an `Array` of the elements of several. */

import type { Flow } from '../flow.js';
import { itemsOf } from '../objects.js';
import { optionsOf } from '../selectors.js';
import { refuse } from '../syntax/source.js';
import { categoryOf, known, typedClassOf, type Val } from '../values.js';
import { HOLES, type Method, type Receiver } from './receiver.js';
import { arrayOfParts, type Part } from './spreads.js';

function isArray(value: Val): boolean {
  const options = optionsOf(value);
  const [first, ...others] = options.map((option) => categoryOf(option) === 'array' && !typedClassOf(option));
  return others.includes(!first) ? refuse('this is an Array on some paths only, so it cannot be flattened') : first;
}

function flattened(flow: Flow, value: Val, depth: number): Part[] {
  if (depth < 0 || !isArray(value)) return [() => ({ item: value })];
  if ('holesFrom' in value && value.holesFrom) refuse(HOLES);
  return depth === 0
    ? [() => ({ spread: value })]
    : itemsOf(flow, value).flatMap((item) => flattened(flow, item, depth - 1));
}

function join(receiver: Receiver, name: string, parts: () => Part[]): Val {
  if (receiver.isTyped) refuse(`a typed array has no \`${name}\`, as in JavaScript. Copy it with Array.from first`);
  return arrayOfParts(receiver.flow, parts());
}

export const JOINING: Readonly<Record<string, Method>> = {
  concat(receiver, ...others) {
    return join(receiver, 'concat', () =>
      [receiver.array, ...others].flatMap((each) => flattened(receiver.flow, each!, 0)),
    );
  },
  flat(receiver, depth = known(1)) {
    if (depth.kind !== 'known') refuse('the depth of `flat` must be a constant');
    return join(receiver, 'flat', () =>
      flattened(receiver.flow, receiver.array, Math.max(Math.trunc(Number(depth.value ?? 1)) || 0, 0)),
    );
  },
  flatMap(receiver, callback) {
    const part =
      (index: number): Part =>
      () =>
        flattened(receiver.flow, receiver.visit(callback, known(index)), 0)[0]();
    return join(receiver, 'flatMap', () => itemsOf(receiver.flow, receiver.array).map((_, index) => part(index)));
  },
};
