/** `k.atomic`. Each operation is relaxed, converts its operand as a store does, and gives the old value. */

import type { ScalarType } from '../../core/types.js';
import { changeAtomically } from '../../ir/atomics.js';
import { Constant, type Value } from '../../ir/ir.js';
import type { AtomicOperation } from '../../ir/operations.js';
import { bitsOf, integerOfBits } from '../../ir/types.js';
import { dispatch } from '../choices.js';
import { fromStorage, isRealType, isSigned, storageOf, toStorage } from '../elements.js';
import type { Flow } from '../flow.js';
import { addressOf, requireReadable, requireWritable } from '../memory.js';
import { toNumber } from '../numbers/convert.js';
import { afterChanging } from '../references.js';
import { refuse } from '../syntax/source.js';
import { describe, known, type Static, UNDEFINED, type Val } from '../values.js';
import { builtin, namespace } from './statics.js';

/** One element, which is changed as an integer of its own width unless the operation is a float one. */
class Element {
  readonly flow: Flow;
  readonly type: ScalarType;
  readonly #pointer: Value;
  readonly #scope: 'group' | 'device';

  constructor(flow: Flow, type: ScalarType, pointer: Value) {
    this.flow = flow;
    this.type = type;
    this.#pointer = pointer;
    this.#scope = pointer.type === 'local*' ? 'group' : 'device';
  }

  apply(atomic: AtomicOperation, operand: Value): Value {
    const value = atomic === 'fadd' ? operand : this.#toBits(operand);
    const old = this.flow.emit('atomic', value.type, [this.#pointer, value], { atomic, scope: this.#scope });
    return this.flow.reinterpret(old, storageOf(this.type));
  }

  load(): Value {
    return this.apply('load', new Constant(integerOfBits(this.type.size * 8), 0));
  }

  compareExchange(expected: Value, value: Value): Value {
    const operands = [this.#pointer, this.#toBits(expected), this.#toBits(value)];
    const old = this.flow.emit('compareExchange', operands[1].type, operands, { scope: this.#scope });
    return this.flow.reinterpret(old, storageOf(this.type));
  }

  update(change: (old: Value) => Value): Value {
    return changeAtomically(this.flow, this.#pointer, storageOf(this.type), { scope: this.#scope }, change);
  }

  #toBits(value: Value): Value {
    return this.flow.reinterpret(value, integerOfBits(bitsOf(value.type)));
  }
}

type Operation = (element: Element, ...operands: Value[]) => Value;

function extreme(which: 'min' | 'max'): Operation {
  return (element, value) => {
    if (isRealType(element.type)) return element.update((old) => element.flow.op(`f${which}imum`, old, value));
    return element.apply(isSigned(element.type) ? `s${which}` : `u${which}`, value);
  };
}

function bitwise(atomic: 'and' | 'or' | 'xor'): Operation {
  return (element, value) => {
    if (isRealType(element.type)) refuse(`k.atomic.${atomic} needs an array of integers, not of ${element.type.name}`);
    return element.apply(atomic, value);
  };
}

const OPERATIONS: Readonly<Record<string, Operation>> = {
  add: (element, value) => element.apply(isRealType(element.type) ? 'fadd' : 'add', value),
  sub: (element, value) => {
    return isRealType(element.type)
      ? element.apply('fadd', element.flow.op('fneg', value))
      : element.apply('sub', value);
  },
  min: extreme('min'),
  max: extreme('max'),
  and: bitwise('and'),
  or: bitwise('or'),
  xor: bitwise('xor'),
  exchange: (element, value) => element.apply('exchange', value),
  compareExchange: (element, expected, value) => element.compareExchange(expected, value),
  load: (element) => element.load(),
  store: (element, value) => element.apply('store', value),
};

function run(flow: Flow, name: string, array: Val, index: Val, operands: Val[]): Val {
  if (array.kind === 'choice') return dispatch(flow, array, (option) => run(flow, name, option, index, operands));
  if (array.kind === 'reference' && array.type.element) {
    const { arrays, pointer, type } = array;
    const [{ access, site }] = arrays.toSorted((a, b) => Number(a.access === 'inout') - Number(b.access === 'inout'));
    const inStruct = { array: `an array ${type.name} in ${site.array}`, length: type.length };
    const view = {
      kind: 'array',
      id: flow.nextId(),
      element: type.element!,
      access,
      pointer,
      length: known(type.length!),
      site: inStruct,
    } as const;
    afterChanging(flow, array, Object.keys(type.fields));
    return run(flow, name, view, index, operands);
  }
  if (array.kind !== 'array' || !['global*', 'local*'].includes(array.pointer.type)) {
    const given =
      array.kind === 'array' || array.kind === 'list' ? 'an array that no other work-item sees' : describe(array);
    refuse(`k.atomic.${name} needs an array argument or a k.local(...), not ${given}`);
  }
  const type = array.element;
  if (type.kind === 'struct' || type.size < 4) {
    refuse(`k.atomic.${name} needs elements of i32, u32, i64, u64, f32 or f64, not ${type.name}`);
  }
  if (name !== 'store') requireReadable(array);
  if (name !== 'load') requireWritable(array);
  const element = new Element(flow, type, addressOf(flow, array, toNumber(flow, index)));
  const old = OPERATIONS[name](element, ...operands.map((operand) => toStorage(flow, type, operand)));
  return name === 'store' ? UNDEFINED : fromStorage(flow, type, old);
}

export function makeAtomics(): Static {
  const members = Object.entries(OPERATIONS).map(([name, { length }]) => {
    const call = (flow: Flow, array: Val, index: Val, ...operands: Val[]): Val =>
      run(flow, name, array, index, operands);
    return [name, builtin(`k.atomic.${name}`, call, length + 1)];
  });
  return namespace('k.atomic', Object.fromEntries(members));
}
