/** The methods that change the length of an `Array`, or make an array whose length depends on a test. */

import type { Flow } from '../flow.js';
import { readCell } from '../literals.js';
import { exactOf } from '../numbers/convert.js';
import { binary } from '../numbers/operators.js';
import { getMember, setMember } from '../objects.js';
import { refuse } from '../syntax/source.js';
import { known, UNDEFINED, type Val } from '../values.js';
import { move, setAll } from './changes.js';
import { type Count, clamp, count, type Span, spanOf, toCount, within } from './counts.js';
import { growTo, moveToMemory, setLength } from './growth.js';
import { plainOf } from './plain.js';
import type { Method, Receiver } from './receiver.js';
import { allocate, newLength } from './scratch.js';
import { stepInto } from './searches.js';
import { countUpTo, when } from './sequences.js';

const ONE = known(1);

function lengthOf(flow: Flow, array: Val): Count {
  return toCount(flow, getMember(flow, array, known('length')));
}

function requireResizable({ array, isTyped }: Receiver, method: string): void {
  if (isTyped)
    refuse(`a typed array has no \`${method}\`, as in JavaScript. Use an Array, or count its elements in a variable`);
  if ('frozen' in array && array.frozen) refuse(array.frozen);
  if (!('sites' in array && array.sites) || (array.kind === 'array' && !array.slots)) {
    refuse(`only an Array that the kernel made can change its length. Copy this one with slice() first`);
  }
}

/** Gives the array, which is in memory with room to grow. */
function growing(receiver: Receiver, method: string) {
  const { flow, array } = receiver;
  requireResizable(receiver, method);
  moveToMemory(flow, array, 'grows');
  return array.kind === 'array' ? array : refuse(`this array cannot change its length with \`${method}\``);
}

export function push(flow: Flow, array: Val, item: Val): void {
  if (array.kind === 'array') moveToMemory(flow, array, 'grows');
  setMember(flow, array, lengthOf(flow, array), item);
}

/** Takes out the last element, or the first. */
function remove(method: 'pop' | 'shift'): Method {
  return (receiver) => {
    const { flow, length, at } = receiver;
    const array = growing(receiver, method);
    const rest = count(flow, 'sub', length, ONE);
    const take = (last: Val): Val => {
      const item = flow.hold(at(method === 'pop' ? last : known(0)));
      if (method === 'shift')
        countUpTo(flow, { length: rest, isUnrolled: false }, (index) =>
          receiver.put(index, at(binary(flow, '+', index, ONE))),
        );
      setLength(flow, array, rest);
      return flow.release(item);
    };
    return within(flow, rest, length, take, UNDEFINED);
  };
}

/** Puts items in the place of a span, and moves what follows it. */
function replace(receiver: Receiver, method: string, span: Span, items: Val[]): void {
  const { flow, length, at } = receiver;
  const array = growing(receiver, method);
  const [from, to] = [span.length, known(items.length)].map((size) => count(flow, 'add', span.from, size));
  const tail = { from, length: count(flow, 'sub', length, from) };
  const total = count(flow, 'add', to, tail.length);
  when(flow, binary(flow, '>', total, length), () => growTo(flow, array, exactOf(count(flow, 'sub', total, ONE))));
  move(receiver, to, { length: tail.length, isUnrolled: false, at: (steps) => at(stepInto(flow, tail, steps)) }, () =>
    binary(flow, '<', from, to),
  );
  for (const [index, item] of items.entries()) receiver.put(count(flow, 'add', span.from, known(index)), item);
  setLength(flow, array, total);
}

function filterTyped(receiver: Receiver, callback: Val | undefined): Val {
  const { flow, array, at } = receiver;
  if (array.kind !== 'array') return UNDEFINED;
  const made = {
    ...allocate(flow, 'new array', array.element, newLength(flow, receiver.length)),
    clamping: array.clamping,
  };
  const kept = flow.newCell(known(0));
  countUpTo(flow, { length: receiver.length, isUnrolled: false, assigned: [kept] }, (index) => {
    const item = at(index);
    when(flow, receiver.visit(callback, index), () => {
      setMember(flow, made, readCell(flow, kept), item);
      flow.write(kept, binary(flow, '+', readCell(flow, kept), ONE));
    });
  });
  const length = toCount(flow, flow.release(kept));
  return { ...made, ...flow.newIdentity(), isRemade: false, length, site: { array: 'new array' } };
}

export const RESIZING: Readonly<Record<string, Method>> = {
  push(receiver, ...items) {
    const { flow } = receiver;
    requireResizable(receiver, 'push');
    for (const item of items) push(flow, receiver.array, item!);
    return lengthOf(flow, receiver.array);
  },
  pop: remove('pop'),
  shift: remove('shift'),
  unshift(receiver, ...items) {
    replace(receiver, 'unshift', { from: known(0), length: known(0) }, items as Val[]);
    return lengthOf(receiver.flow, receiver.array);
  },
  splice(receiver, start, deleted, ...items) {
    const { flow, length, at } = receiver;
    growing(receiver, 'splice');
    const rest = spanOf(flow, length, start);
    const span = {
      from: rest.from,
      length: deleted || !start ? clamp(flow, toCount(flow, deleted), known(0), rest.length) : rest.length,
    };
    const removed = receiver.makeAlike(span.length, (made) =>
      setAll(made, false, (steps) => at(stepInto(flow, span, steps))),
    );
    replace(receiver, 'splice', span, items as Val[]);
    return removed;
  },
  filter(receiver, callback) {
    if (receiver.isTyped) return filterTyped(receiver, callback);
    const { flow, at } = receiver;
    const made = flow.hold(plainOf(flow, []));
    countUpTo(flow, receiver, (index) => {
      const item = flow.hold(at(index));
      when(flow, receiver.visit(callback, index), () => push(flow, readCell(flow, made), readCell(flow, item)));
      flow.release(item);
    });
    return flow.release(made);
  },
};
