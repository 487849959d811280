/** Arrays in a work-item's own memory. Each time that one is made, it is a new array, as it is in JavaScript. */

import { alignUp } from '../../core/numbers.js';
import { type ElementType, scalarsOf } from '../../core/types.js';
import type { Builder } from '../../ir/builder.js';
import { Constant, type Value } from '../../ir/ir.js';
import type { Site } from '../assignments.js';
import { storageOf } from '../elements.js';
import type { Flow } from '../flow.js';
import { exactOf, i64, toExact, toNumber } from '../numbers/convert.js';
import { optionsOf } from '../selectors.js';
import { refuse } from '../syntax/source.js';
import { type ArrayValue, integer, known, type Val } from '../values.js';
import type { Count } from './counts.js';

const MAX_PRIVATE_BYTES = 256 * 1024;
/** A device sets memory aside before a kernel runs, so an array whose length is not known by then gets this much. */
export const MAX_VARYING_LENGTH = 256;
/** A shorter array is cleared without a loop, so that it can end up in registers. */
const MAX_UNROLLED_LENGTH = 32;
const WIDEST_ELEMENT = 8;

const TOO_LONG = `the length of a new array is not a whole number from 0 to ${MAX_VARYING_LENGTH}, which is the limit for one that is not a constant. Make it at a constant length, and use a part of it`;

export function countUp(builder: Builder, from: Value, to: Value, step: Value, body: (index: Value) => void): void {
  builder.loop(
    [from],
    ([index]) => builder.op('slt', index, to),
    ([index]) => {
      body(index);
      return [builder.op('add', index, step)];
    },
  );
}

/** Checks the length that an array is asked to have. */
export function newLength(flow: Flow, length: Val): Count {
  const number = toNumber(flow, length);
  if (number.kind === 'known') {
    if (Number.isInteger(number.value) && number.value >= 0) return known(number.value + 0);
    refuse(`the length of an array must be a whole number from 0, not ${number.value}`);
  }
  const { exact, valid } = toExact(flow, number);
  flow.require(flow.op('and', valid, flow.op('ule', exact, MAX_VARYING_LENGTH)), TOO_LONG);
  return integer(flow.op('umin', exact, MAX_VARYING_LENGTH));
}

/** The arrays that variables still hold, and that an earlier pass through the current site may have made. */
function survivors(flow: Flow): ArrayValue[] {
  const { site } = flow.assignments;
  if (!flow.mergedSites.has(site)) return [];
  const held = flow.state.values().flatMap(optionsOf);
  return [...new Set(held)].filter(
    (each): each is ArrayValue => each.kind === 'array' && !!each.birth && !!each.sites?.has(site),
  );
}

/** Where a loop keeps arrays from its earlier rounds, there is room for each and one more. This takes a free place. */
function freePlace(flow: Flow, bytes: number, alignment: number, kept: readonly ArrayValue[]): Value {
  const first = flow.alloca(bytes * (kept.length + 1), alignment);
  const addresses = kept.map(({ pointer }) => flow.op('pointerToInt', pointer));
  return kept.reduce((chosen, _, at) => {
    const place = flow.op('offset', first, bytes * (at + 1));
    const start = flow.op('pointerToInt', place);
    const holds = addresses.map((address) => flow.op('ult', flow.op('sub', address, start), bytes));
    const isTaken = holds.reduce((a, b) => flow.op('or', a, b));
    return flow.op('select', isTaken, chosen, place);
  }, first);
}

/** Its elements are not set. `length` comes from `newLength`, and `name` is such as "Float32Array". */
export function allocate(flow: Flow, name: string, element: ElementType, length: Count): ArrayValue {
  const capacity = length.kind === 'known' ? length.value : MAX_VARYING_LENGTH;
  const most = Math.floor(MAX_PRIVATE_BYTES / element.size);
  if (capacity > most)
    refuse(
      `this ${name} may have at most ${most} elements in a kernel, not ${capacity}. Pass a larger one as an argument`,
    );
  const kept = survivors(flow);
  // Typed arrays of any class may share its buffer.
  const pointer = freePlace(flow, alignUp(Math.max(capacity, 1) * element.size, WIDEST_ELEMENT), WIDEST_ELEMENT, kept);
  const isFixed = kept.length === 0 && length.kind === 'known' && element.kind === 'scalar';
  return {
    kind: 'array',
    ...(isFixed ? { id: flow.nextId(), isRemade: true } : flow.newIdentity()),
    element,
    access: 'inout',
    pointer,
    length,
    site: { array: name, ...(length.kind === 'known' && { length: length.value }) },
    sites: new Set([flow.assignments.site]),
    unnamed: true,
  };
}

export function clear(flow: Flow, array: ArrayValue): ArrayValue {
  const { pointer, element, length } = array;
  const clearElement = (index: Value): void => {
    for (const { type, offset } of scalarsOf(element)) {
      const place = flow.op('offset', pointer, flow.op('add', flow.op('mul', index, element.size), offset));
      flow.store(place, new Constant(storageOf(type), 0));
    }
  };
  if (length.kind !== 'known' || length.value > MAX_UNROLLED_LENGTH)
    countUp(flow, i64(0), exactOf(length), i64(1), clearElement);
  else for (let index = 0; index < length.value; index++) clearElement(i64(index));
  return array;
}

/** Notes what the arrays of its sites need, and compiles the kernel again. */
export function remake(flow: Flow, { sites }: Pick<ArrayValue, 'sites'>, change: Partial<Site>): never {
  for (const site of sites!) Object.assign(site, change);
  return flow.assignments.restart();
}

/** Most such arrays are filled at once. One that is used first must be made with its holes. */
export function requireFilled(flow: Flow, array: ArrayValue): void {
  if (array.isBlank) remake(flow, array, { hasHoles: true });
}
