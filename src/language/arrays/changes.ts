/** The methods that change an array, or make another. */

import { addressAt, requireElements } from '../axes.js';
import { dispatch, orDefault } from '../choices.js';
import type { Flow } from '../flow.js';
import { readCell } from '../literals.js';
import { checkIndex, requireWritable } from '../memory.js';
import { lacksValue } from '../mixed.js';
import { exactOf, toCondition, toNumber } from '../numbers/convert.js';
import { binary } from '../numbers/operators.js';
import { callValue, elementsOf, itemsOf } from '../objects.js';
import { refuse } from '../syntax/source.js';
import {
  type ArrayValue,
  basesOf,
  boolean,
  categoryOf,
  describe,
  isUndefined,
  known,
  UNDEFINED,
  type Val,
} from '../values.js';
import { type Count, count, fromEnd, type Span, spanOf, toCount } from './counts.js';
import type { Method, Receiver } from './receiver.js';
import { stepInto } from './searches.js';
import { countUpTo, isShort, type Sequence, when, withExits } from './sequences.js';

/** Up to here, as for the median of a 3 by 3 window, every pair is compared, and the elements stay in registers. */
const MAX_UNROLLED_SORT = 9;

/** Sets a span of the target to `item(0)`, `item(1)` and so on. */
export function setEach(target: Receiver, span: Span, isUnrolled: boolean, item: (index: Val) => Val): void {
  const { flow } = target;
  const loop = { length: span.length, isUnrolled: isUnrolled || target.isUnrolled };
  countUpTo(flow, loop, (steps) => target.put(stepInto(flow, span, steps), item(steps)));
}

export function setAll(target: Receiver, isUnrolled: boolean, item: (index: Val) => Val): void {
  setEach(target, { from: known(0), length: target.length }, isUnrolled, item);
}

/** Copies all of `source` to `from` and on. If the two may overlap, `isBackward` says when to start at the end. */
export function move(target: Receiver, from: Count, source: Sequence, isBackward?: () => Val): void {
  const { flow } = target;
  const { length } = source;
  if (length.kind === 'known' && (isShort(length) || source.isUnrolled)) {
    const items = Array.from({ length: length.value }, (_, at) => flow.hold(source.at(known(at))));
    for (const [at, item] of items.entries()) target.put(count(flow, 'add', from, known(at)), flow.release(item));
    return;
  }
  const backward = toCondition(flow, isBackward?.() ?? known(false));
  countUpTo(flow, { length, isUnrolled: false }, (steps) => {
    const index = flow.fork(
      backward,
      () => stepInto(flow, { from: known(0), length }, steps, 'backward'),
      () => steps,
    );
    target.put(stepInto(flow, { from, length }, index), source.at(index));
  });
}

function partOf({ flow, at, isUnrolled }: Receiver, span: Span): Sequence {
  return { length: span.length, isUnrolled, at: (steps) => at(stepInto(flow, span, steps)) };
}

function inMemory({ array }: Receiver, method: string, other: string): ArrayValue {
  if (array.kind === 'array') requireElements(array);
  if (array.kind === 'array' && !array.isPlain) return array;
  return refuse(
    `only a typed array has \`${method}\`, as in JavaScript. Use ${other}, or make it with new Float64Array(...)`,
  );
}

function subarray(receiver: Receiver, start?: Val, end?: Val): Val {
  const { flow } = receiver;
  const array = inMemory(receiver, 'subarray', 'slice');
  const { from, length } = spanOf(flow, receiver.length, start, end);
  const { element, access, clamping, sites, table, site, axes } = array;
  return {
    ...{ kind: 'array', element, access, clamping, sites, length, axes, bases: basesOf(array), isView: true },
    ...flow.newIdentity(),
    pointer: addressAt(flow, array, exactOf(from)),
    site: {
      array: `a subarray of ${site.array.replaceAll('a subarray of ', '')}`,
      ...(length.kind === 'known' && { length: length.value }),
    },
    table:
      from.kind === 'known' && length.kind === 'known'
        ? table?.slice(from.value, from.value + length.value)
        : undefined,
  };
}

function set(receiver: Receiver, source: Val = UNDEFINED, offset?: Val): Val {
  const { flow, length } = receiver;
  const target = inMemory(receiver, 'set', 'a loop');
  if (categoryOf(source) !== 'array') refuse(`set needs an array, not ${describe(source)}`);
  requireWritable(target);
  const held = flow.hold(source);
  const elements = elementsOf(flow, held);
  const from = toCount(flow, offset);
  // JavaScript throws before it copies anything, even if there is nothing to copy.
  const room = exactOf(count(flow, 'add', length, known(1)));
  checkIndex(flow, from, room, target.site);
  const end = exactOf(count(flow, 'add', from, elements.length));
  flow.check(flow.op('ult', end, room), { ...target.site, index: 'i64' }, () => flow.op('sub', end, 1));
  const startsEarlier = (other: Val): Val => {
    const isApart = other.kind !== 'array' || other.pointer.type !== target.pointer.type || other.access === 'input';
    if (isApart || (other !== target && other.isRemade && target.isRemade)) return known(false);
    const [first, second] = [addressAt(flow, other), addressAt(flow, target, exactOf(from))].map((each) =>
      flow.op('pointerToInt', each),
    );
    return boolean(flow.op('ult', first, second));
  };
  move(receiver, from, elements, () =>
    source.kind === 'choice' ? dispatch(flow, source, startsEarlier) : startsEarlier(source),
  );
  flow.release(held);
  return UNDEFINED;
}

function fill(receiver: Receiver, value: Val = UNDEFINED, start?: Val, end?: Val): Val {
  const { flow, array, length } = receiver;
  if ('holesFrom' in array && array.holesFrom === flow.block && !start && !end) {
    Object.assign(array, { holesFrom: undefined, isBlank: false });
  }
  const span = spanOf(flow, length, start, end);
  const held = flow.hold(value);
  setEach(receiver, span, isShort(span.length), () => readCell(flow, held));
  flow.release(held);
  return receiver.array;
}

function swap(receiver: Receiver, a: Val, b: Val): void {
  const { flow, at } = receiver;
  const [first, second] = [a, b].map((index) => flow.hold(at(index)));
  receiver.put(a, flow.release(second));
  receiver.put(b, flow.release(first));
}

function reverse(receiver: Receiver): Val {
  const { flow, length } = receiver;
  const half = toCount(flow, binary(flow, '/', length, known(2)));
  countUpTo(flow, { length: half, isUnrolled: receiver.isUnrolled || isShort(length) }, (index) => {
    swap(receiver, index, stepInto(flow, { from: known(0), length }, index, 'backward'));
  });
  return receiver.array;
}

/** The order of a typed array, which has -0 before 0, and NaN last. */
function isGreater(flow: Flow, a: Val, b: Val): Val {
  const greater = binary(flow, '>', a, b);
  if (a.kind !== 'real' || b.kind !== 'real') return greater;
  const [x, y] = [a.value, b.value];
  const signOf = (value: typeof x) => flow.op('copysign', 1, value);
  const byZeros = flow.op('and', flow.op('feq', x, y), flow.op('flt', signOf(y), signOf(x)));
  const byNaN = flow.op('and', flow.op('fne', x, x), flow.op('feq', y, y));
  return boolean(flow.op('or', toCondition(flow, greater), flow.op('or', byZeros, byNaN)));
}

/** By insertion, which is stable, as JavaScript's sort is. */
function sort(receiver: Receiver, compare: Val = UNDEFINED): Val {
  const { flow, length, at } = receiver;
  if (isUndefined(compare) && !receiver.isTyped) {
    refuse('with no function to compare by, JavaScript sorts an Array as text. Write sort((a, b) => a - b)');
  }
  const isAfter = (a: Val, b: Val): Val => {
    if (isUndefined(compare)) return isGreater(flow, a, b);
    for (const each of [a, b])
      flow.require(flow.op('not', lacksValue(flow, each)), 'an Array to sort holds null or undefined');
    return binary(flow, '<', toNumber(flow, callValue(flow, compare, [b, a], { dropsExtra: true })), known(0));
  };
  const isUnrolled = length.kind === 'known' && length.value <= MAX_UNROLLED_SORT;
  countUpTo(flow, { length, isUnrolled }, (sorted) => {
    withExits(flow, (exits) => {
      countUpTo(flow, { length: toCount(flow, sorted), isUnrolled }, (steps) => {
        const upper = binary(flow, '-', sorted, steps);
        const lower = binary(flow, '-', upper, known(1));
        const isOutOfOrder = isAfter(at(lower), at(upper));
        const exchange = (): void => swap(receiver, lower, upper);
        if (isUnrolled) return when(flow, isOutOfOrder, exchange);
        flow.leaveIf(toCondition(flow, isOutOfOrder), false, exits);
        exchange();
      });
      return UNDEFINED;
    });
  });
  return receiver.array;
}

function slice(receiver: Receiver, start?: Val, end?: Val, after?: (made: Receiver) => void): Val {
  const part = partOf(receiver, spanOf(receiver.flow, receiver.length, start, end));
  return receiver.makeAlike(part.length, (made) => {
    setAll(made, part.isUnrolled || isShort(part.length), part.at);
    after?.(made);
  });
}

export const CHANGES: Readonly<Record<string, Method>> = {
  fill,
  set,
  subarray,
  reverse,
  sort,
  copyWithin(receiver, target, start, end) {
    const { flow, length } = receiver;
    const [to, from] = [spanOf(flow, length, target), spanOf(flow, length, start, end)];
    const source = partOf(receiver, { from: from.from, length: count(flow, 'smin', to.length, from.length) });
    move(receiver, to.from, source, () => binary(flow, '<', from.from, to.from));
    return receiver.array;
  },
  slice: (receiver, start, end) => Object.assign(slice(receiver, start, end), { holesFrom: receiver.holesFrom }),
  toReversed: (receiver) => slice(receiver, undefined, undefined, reverse),
  toSorted: (receiver, compare) => slice(receiver, undefined, undefined, (made) => sort(made, compare)),
  with(receiver, index, value = UNDEFINED) {
    const { flow, length } = receiver;
    const place = fromEnd(flow, toCount(flow, index), length);
    checkIndex(flow, place, exactOf(length), { array: 'the array of `with`' });
    return slice(receiver, undefined, undefined, (made) => made.put(place, value));
  },
  map(receiver, callback) {
    const visit = (index: Val): Val => receiver.visit(callback, index);
    return receiver.makeAlike(receiver.length, (made) => setAll(made, receiver.isUnrolled, visit));
  },
  join({ flow, array }, separator = known(',')) {
    const [first = known(''), ...rest] = itemsOf(flow, array);
    const shown = (item: Val): Val => orDefault(flow, item, () => known(''));
    const pieces = [shown(first), ...rest.flatMap((item) => [separator, shown(item)])];
    return pieces.reduce((text, piece) => binary(flow, '+', text, piece), known(''));
  },
};
