/** `Array`, and the classes of typed arrays. */

import { SCALAR_TYPES, type ScalarType, u8 } from '../../core/types.js';
import { dispatchAll } from '../choices.js';
import { builtin, namespace } from '../context/statics.js';
import type { Flow } from '../flow.js';
import { makeList } from '../literals.js';
import { callValue, getMember, sequenceOf } from '../objects.js';
import { refuseHook } from '../prototypes.js';
import { optionsOf } from '../selectors.js';
import { refuse } from '../syntax/source.js';
import {
  categoryOf,
  describe,
  isLiteral,
  isUndefined,
  known,
  type Static,
  typedClassOf,
  UNDEFINED,
  type Val,
} from '../values.js';
import { makeArrayBuffer, makeDataView, viewOf } from './buffers.js';
import { setAll } from './changes.js';
import { type Count, count, toCount } from './counts.js';
import { makePlain, plainOf } from './plain.js';
import { filled } from './receiver.js';
import { allocate, clear, newLength } from './scratch.js';
import { isShort, type Sequence } from './sequences.js';

/** Makes an array whose elements are not set. */
type Make = (flow: Flow, length: Count) => Val;

/** An object such as `{ length: 3 }`. */
function blanksOf(flow: Flow, source: Val, name: string): Sequence {
  if (categoryOf(source) !== 'object') refuse(`${name} needs an array or a length, not ${describe(source)}`);
  for (const option of optionsOf(source).filter(isLiteral)) refuseHook(flow, option, 'iterator');
  const length = count(flow, 'smax', toCount(flow, getMember(flow, source, known('length'))), known(0));
  const at = (index: Val): Val =>
    source.kind === 'object' && source.cells.has('0') ? getMember(flow, source, index) : UNDEFINED;
  return { length, at, isUnrolled: source.kind === 'object' && source.cells.has('0') };
}

function from(flow: Flow, name: string, make: Make, source: Val, mapping: Val = UNDEFINED): Val {
  const held = flow.hold(source);
  const { length, at, isUnrolled } = sequenceOf(flow, held) ?? blanksOf(flow, source, name);
  const isCopy = isUndefined(mapping);
  const item = (index: Val): Val =>
    isCopy ? at(index) : callValue(flow, mapping, [at(index), index], { dropsExtra: true });
  const array = filled(flow, make(flow, newLength(flow, length)), (made) => {
    setAll(made, isUnrolled || (isCopy && isShort(length)), item);
  });
  flow.release(held);
  return array;
}

function commonStatics(name: string, make: Make) {
  return {
    from: builtin(`${name}.from`, (flow, source, mapping) => from(flow, `${name}.from`, make, source, mapping), 1, 2),
    of: builtin(`${name}.of`, (flow, ...items) => from(flow, name, make, makeList(flow, items)), 0, Infinity),
  };
}

function typedArrayClass(name: string, element: ScalarType, clamps = false): Static {
  const make = (flow: Flow, length: Count) => ({
    ...allocate(flow, name, element, length),
    ...(clamps && { clamping: true as const }),
  });
  const construct = (flow: Flow, [source = known(0), ...rest]: Val[]): Val => {
    const view = viewOf(flow, name, element, [source, ...rest]);
    if (view) return { ...view, ...(clamps && { clamping: true }) };
    if (categoryOf(source) !== 'number') return from(flow, `new ${name}`, make, source);
    const length = source.kind === 'known' ? known(Math.trunc(source.value as number) || 0) : toCount(flow, source);
    return clear(flow, make(flow, newLength(flow, length)));
  };
  return {
    ...namespace(name, { ...commonStatics(name, make), BYTES_PER_ELEMENT: known(element.size) }),
    call: () => refuse(`${name} is a class. Write new ${name}(...)`),
    construct,
    isInstance: (value) => typedClassOf(value) === name,
  };
}

function arrayClass(): Static {
  const construct = (flow: Flow, args: Val[]): Val => {
    if (args.length !== 1 || categoryOf(args[0]) !== 'number') return plainOf(flow, args);
    return makePlain(flow, newLength(flow, args[0]));
  };
  const isInstance = (value: Val): boolean => categoryOf(value) === 'array' && !typedClassOf(value);
  const isArray = (flow: Flow, value: Val): Val => {
    if (value.kind === 'choice') return dispatchAll(flow, value, (option) => isArray(flow, option));
    return known(isInstance(value));
  };
  const members = {
    ...commonStatics('Array', (flow, length) => makePlain(flow, length, true)),
    isArray: builtin('Array.isArray', isArray),
  };
  return { ...namespace('Array', members), call: construct, construct, isInstance };
}

export function arrayClasses(): Record<string, Static> {
  const { bool: _, f16, ...named } = SCALAR_TYPES;
  const classes = [
    ...Object.values(named).map((type) => typedArrayClass(type.arrayClass.name, type)),
    typedArrayClass('Float16Array', f16),
    typedArrayClass('Uint8ClampedArray', u8, true),
    arrayClass(),
    makeArrayBuffer(),
    makeDataView(),
  ];
  return Object.fromEntries(classes.map((each) => [each.name, each]));
}
