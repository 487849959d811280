/** An `Array` whose length changes. It lies in memory, with its length in an i32 after the room for its elements. */

import { evaluate } from '../../ir/evaluate.js';
import { Constant, Instruction, type Value } from '../../ir/ir.js';
import type { Site } from '../assignments.js';
import type { Flow } from '../flow.js';
import { unrollAround } from '../lower/unrolling.js';
import { exactOf } from '../numbers/convert.js';
import { heldIn, SOMETIMES } from '../prototypes.js';
import {
  type ArrayValue,
  type Integer,
  integer,
  isThing,
  type Known,
  type Literal,
  type Num,
  type Val,
} from '../values.js';
import { remake } from './scratch.js';

/** How far back an index is followed. */
const MOST_STEPS = 4;

function placeOfLength(flow: Flow, { pointer, element, slots }: ArrayValue): Value {
  return flow.op('offset', pointer, slots!.capacity! * element.size);
}

/** As it is at this point. */
export function lengthNow(flow: Flow, array: ArrayValue): Known<number> | Integer {
  const capacity = array.slots?.capacity;
  if (!capacity) return array.length;
  return integer(flow.resize(flow.op('umin', flow.load('i32', placeOfLength(flow, array)), capacity), 'i64', false));
}

export function setLength(flow: Flow, array: ArrayValue, length: Known<number> | Integer): void {
  flow.store(placeOfLength(flow, array), flow.resize(exactOf(length), 'i32', false));
}

/** Makes room for an element at an index that is at most the length, and gives that index. */
export function growTo(flow: Flow, array: ArrayValue, index: Value): Value {
  const capacity = array.slots!.capacity!;
  flow.require(
    flow.op('ult', index, capacity),
    `an Array grew past ${capacity} elements, which is the limit. Make it at a constant length, and count its elements in a variable`,
  );
  const inside = flow.op('umin', index, capacity - 1);
  setLength(flow, array, integer(flow.op('umax', exactOf(lengthNow(flow, array)), flow.op('add', inside, 1))));
  return inside;
}

/** Compiles the kernel again with the array in memory, unless the kernel did not make it, or that has been tried. */
export function moveToMemory(flow: Flow, array: Val, reason: 'grows' | 'isIndexed'): void {
  const isUntried = (site: Site): boolean => !site[reason];
  if (!('sites' in array) || !array.sites || ![...array.sites].some(isUntried)) return;
  // Unrolling is of no use to an array that must grow in memory after all.
  for (const loop of reason === 'grows' ? [...array.sites].flatMap(({ builtBy = [] }) => builtBy) : [])
    loop.unrolls = false;
  remake(flow, array, { [reason]: true });
}

/** A list can gain elements only where the compiler knows its length on every path. */
export function requireOneLength(flow: Flow, list: Literal): void {
  const last = list.cells.get(String(list.cells.size - 1));
  if (last && heldIn(flow, last) === SOMETIMES) moveToMemory(flow, list, 'grows');
}

function inFirstRound(flow: Flow, value: Value, steps: number): Constant | undefined {
  if (value instanceof Constant) return value;
  if (!(value instanceof Instruction) || steps === 0) return flow.firstValues.get(value);
  const operands = value.operands.map((operand) => inFirstRound(flow, operand, steps - 1));
  return operands.every((operand) => operand !== undefined) ? evaluate(value.op, value.type, operands) : undefined;
}

/** Compiles the kernel again if a store is meant to lengthen a list or to build it, and cannot do so as things are. */
export function beforeStoring(flow: Flow, list: Literal, index: Num, value: Val): void {
  const { size } = list.cells;
  const isPastEnd = index.kind === 'known' ? index.value === size : size === 0 || startsAt(flow, index, size);
  if (isPastEnd || (index.kind !== 'known' && list.holesFrom && isThing(value))) unrollAround(flow, list);
  const canAppend = index.kind === 'known' && list.id > flow.loopStart && !flow.sharing.isShared(list);
  if (isPastEnd && !canAppend) moveToMemory(flow, list, 'grows');
}

/** Whether an index is `start` in the first round of the loops around it. */
function startsAt(flow: Flow, index: Num, start: number): boolean {
  const first =
    index.kind === 'integer' || index.kind === 'real' ? inFirstRound(flow, index.value, MOST_STEPS) : undefined;
  return first !== undefined && Number(first.value) === start;
}
