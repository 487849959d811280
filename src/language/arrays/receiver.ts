/** The array that a method is called on, of whatever kind. */

import type { Block } from '../../ir/ir.js';
import type { Flow } from '../flow.js';
import { readCell } from '../literals.js';
import { hasTag, isMixed } from '../mixed.js';
import { callValue, elementsOf, setMember } from '../objects.js';
import { holds } from '../selectors.js';
import { refuse } from '../syntax/source.js';
import { type Cell, isUndefined, typedClassOf, UNDEFINED, type Val } from '../values.js';
import type { Count } from './counts.js';
import { makePlain } from './plain.js';
import { allocate, newLength } from './scratch.js';
import { isShort, type Sequence } from './sequences.js';

export type Method = (receiver: Receiver, ...args: (Val | undefined)[]) => Val;

export const HOLES = 'JavaScript skips the holes that new Array(n) leaves. Fill the array first, or use Array.from';

export class Receiver implements Sequence {
  readonly flow: Flow;
  readonly length: Count;
  /** For an iterator. The other methods go as far as the length that they found. */
  readonly sequence: Sequence;
  readonly at: Sequence['at'];
  readonly isUnrolled: boolean;
  readonly #held: Cell;
  /** Those of the method. Except in `reduce`, the second is the `this` of a callback. */
  readonly #args: readonly Val[];

  /** The array is not a choice. */
  constructor(flow: Flow, held: Cell, args: readonly Val[] = []) {
    this.sequence = elementsOf(flow, held);
    const { length, at, isUnrolled } = this.sequence;
    this.flow = flow;
    this.#args = args;
    this.#held = held;
    this.length = length;
    this.at = at;
    this.isUnrolled = isUnrolled || (!this.isTyped && isShort(length));
  }

  get array(): Val {
    return readCell(this.flow, this.#held);
  }

  /** In JavaScript it would be a typed array, and not an `Array`. */
  get isTyped(): boolean {
    return typedClassOf(this.array) !== undefined;
  }

  get holesFrom(): Block | undefined {
    const { array } = this;
    return 'holesFrom' in array ? array.holesFrom : undefined;
  }

  put(index: Val, value: Val): void {
    setMember(this.flow, this.array, index, value);
  }

  /** An element, for a method that would skip a hole. */
  present(index: Val): Val {
    const { flow } = this;
    const element = this.at(index);
    if (this.holesFrom && isUndefined(element)) refuse(HOLES);
    if (this.holesFrom && isMixed(element)) flow.require(flow.op('not', hasTag(flow, element, 'undefined')), HOLES);
    if (this.holesFrom && element.kind === 'choice')
      flow.require(flow.op('not', holds(flow, element, isUndefined)), HOLES);
    return element;
  }

  /** Calls a method's callback on an element. `before` are arguments that come ahead of it. */
  visit(callback: Val = UNDEFINED, index: Val, ...before: Val[]): Val {
    const { flow } = this;
    const element = this.present(index);
    return callValue(flow, callback, [...before, element, index, this.array], {
      dropsExtra: true,
      receiver: before.length > 0 ? undefined : this.#args[1],
    });
  }

  /** A new array of the same class, all of whose elements `fill` must set. */
  makeAlike(length: Count, fill: (made: Receiver) => void): Val {
    const { flow, array } = this;
    const checked = newLength(flow, length);
    if (array.kind !== 'array' || !this.isTyped) return filled(flow, makePlain(flow, checked, true), fill);
    return filled(flow, { ...allocate(flow, 'new array', array.element, checked), clamping: array.clamping }, fill);
  }
}

export function filled(flow: Flow, array: Val, fill: (made: Receiver) => void): Val {
  const held = flow.hold(array);
  fill(new Receiver(flow, held));
  return flow.release(held);
}
