/**
 * JavaScript's `Array`. One that is short and keeps its length is a list of variables, and any other lies in memory. Which
 * it must be shows only as it is used, so its site takes note, and the kernel is compiled again.
 */
import type { Flow } from '../flow.js';
import { makeList } from '../literals.js';
import { i64 } from '../numbers/convert.js';
import { setMember } from '../objects.js';
import { type ArrayValue, integer, known, type Literal, UNDEFINED, type Val } from '../values.js';
import type { Count } from './counts.js';
import { setLength } from './growth.js';
import { allocate, MAX_VARYING_LENGTH } from './scratch.js';
import { countUpTo, isShort } from './sequences.js';
import { elementOf, load, numberSlots, store } from './slots.js';

function inMemory(flow: Flow, length: Count): ArrayValue {
  const { site } = flow.assignments;
  const shape = site.shape ?? numberSlots(flow);
  const element = elementOf(flow, shape);
  if (!site.grows) return { ...allocate(flow, 'Array', element, length), slots: { shape, load, store }, isPlain: true };
  const capacity = Math.max(length.kind === 'known' ? length.value : 0, MAX_VARYING_LENGTH);
  const array: ArrayValue = {
    ...allocate(flow, 'Array', element, known(capacity + 1)),
    length: integer(i64(capacity)),
    site: { array: 'Array' },
    slots: { shape, capacity, load, store },
    isPlain: true,
  };
  setLength(flow, array, length);
  return array;
}

function listOf(flow: Flow, items: readonly Val[]): Literal {
  return { ...makeList(flow, items), sites: new Set([flow.assignments.site]) };
}

/** Every element is undefined. A caller that `setsAll` of them before any is read spares the kernel the setting. */
export function makePlain(flow: Flow, length: Count, setsAll = false): ArrayValue | Literal {
  const { site } = flow.assignments;
  const holes = setsAll || (length.kind === 'known' && length.value === 0) ? {} : { holesFrom: flow.block };
  if (length.kind === 'known' && !site.grows && (isShort(length) || site.isListed)) {
    flow.spend(length.value);
    return { ...listOf(flow, Array(length.value).fill(UNDEFINED)), ...holes };
  }
  const array = inMemory(flow, length);
  if (!holes.holesFrom) return array;
  if (!site.hasHoles) return { ...array, isBlank: true, holesFrom: flow.block };
  countUpTo(flow, { length, isUnrolled: false }, (index) => setMember(flow, array, index, UNDEFINED));
  return { ...array, holesFrom: flow.block };
}

/** What an array literal makes. */
export function plainOf(flow: Flow, items: readonly Val[]): Val {
  const { grows, isIndexed, isListed } = flow.assignments.site;
  if (!grows && (!isIndexed || isListed)) return listOf(flow, items);
  const array = inMemory(flow, known(items.length));
  for (const [at, item] of items.entries()) setMember(flow, array, known(at), item);
  return array;
}
