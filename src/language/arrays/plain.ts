/**
 * What `new Array(n)` makes. A short one is a list of variables. A long one lies in memory, where each element takes the
 * shape that a variable with all of its values would have. When a store needs a wider shape than the array was made with,
 * the kernel is compiled again.
 */
import { type ElementType, SCALAR_TYPES, scalarsOf, struct } from '../../core/types.js';
import { Constant, type Value } from '../../ir/ir.js';
import type { Type } from '../../ir/types.js';
import type { Flow } from '../flow.js';
import { makeList } from '../literals.js';
import { setMember } from '../objects.js';
import { commonShape, flatten, rebuild, type Shape, sameShape } from '../shapes.js';
import { refuse } from '../syntax/source.js';
import { type ArrayValue, categoryOf, describe, type Literal, UNDEFINED, type Val } from '../values.js';
import type { Count } from './counts.js';
import { allocate, remake, requireFilled } from './scratch.js';
import { countUpTo, isShort } from './sequences.js';

function slotsOf(flow: Flow, shape: Shape): ElementType {
  const types: Type[] = [];
  rebuild(flow, shape, (type) => new Constant(types[types.push(type) - 1], 0));
  const fields = types.map((type) => SCALAR_TYPES[type as 'bool' | 'i32' | 'i64' | 'f32' | 'f64']);
  return fields.length === 1 ? fields[0] : struct(Object.fromEntries(fields.entries()));
}

function widened(flow: Flow, shape: Shape, value: Val): Shape {
  const { state } = flow;
  const sample = rebuild(flow, shape, (type) => new Constant(type, 0));
  return commonShape(
    flow,
    [sample, value].map((each) => ({ value: each, state })),
    () => true,
    true,
  );
}

/** Every element is undefined. A caller that `setsAll` of them before any is read spares the kernel the setting. */
export function makePlain(flow: Flow, length: Count, setsAll = false): ArrayValue | Literal {
  const { site } = flow.assignments;
  if (length.kind === 'known' && (isShort(length) || site.isListed)) {
    flow.spend(length.value);
    return { ...makeList(flow, Array(length.value).fill(UNDEFINED)), holesFrom: setsAll ? undefined : flow.block };
  }
  const shape: Shape =
    site.shape ?? (flow.inDoubles ? { kind: 'real', type: 'f64', rounded: false } : { kind: 'integer' });
  const array = {
    ...allocate(flow, 'Array', slotsOf(flow, shape), length),
    slots: { shape, load, store },
    isPlain: true,
  };
  if (setsAll) return array;
  if (!site.hasHoles) return { ...array, isBlank: true, holesFrom: flow.block };
  countUpTo(flow, { length, isUnrolled: false }, (index) => setMember(flow, array, index, UNDEFINED));
  return { ...array, holesFrom: flow.block };
}

function slotPointers(flow: Flow, array: ArrayValue, element: Value): Value[] {
  requireFilled(flow, array);
  return scalarsOf(array.element).map(({ offset }) => flow.op('offset', element, offset));
}

function load(flow: Flow, array: ArrayValue, element: Value): Val {
  const pointers = slotPointers(flow, array, element);
  return rebuild(flow, array.slots!.shape, (type) => {
    const pointer = pointers.shift()!;
    return type === 'bool'
      ? flow.op('ne', flow.resize(flow.load('i8', pointer), 'i32', false), 0)
      : flow.load(type, pointer);
  });
}

function store(flow: Flow, array: ArrayValue, element: Value, value: Val): void {
  if (!['number', 'boolean', 'undefined', 'null'].includes(categoryOf(value))) {
    if (array.length.kind === 'known') remake(flow, array, { isListed: true });
    refuse(`an Array whose length is not a constant holds only numbers and booleans, not ${describe(value)}`);
  }
  const shape = widened(flow, array.slots!.shape, value);
  if (!sameShape(shape, array.slots!.shape)) remake(flow, array, { shape });
  const pointers = slotPointers(flow, array, element);
  for (const [at, part] of flatten(flow, value, shape).entries()) {
    flow.store(
      pointers[at],
      part.type === 'bool' ? flow.resize(flow.op('select', part, new Constant('i32', 1), 0), 'i8', false) : part,
    );
  }
}
