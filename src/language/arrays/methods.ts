/** The methods of arrays. Each is written once, for literals, typed arrays, arguments and the arrays in structs. */

import { dispatch } from '../choices.js';
import { globalValue } from '../context/globals.js';
import type { Flow } from '../flow.js';
import { readCell } from '../literals.js';
import { binary } from '../numbers/operators.js';
import { formatOf, stringMethodOf } from '../strings.js';
import { type Cell, categoryOf, known, typedClassOf, type Val } from '../values.js';
import { bufferOf } from './buffers.js';
import { CHANGES } from './changes.js';
import { JOINING } from './joining.js';
import { type Method, Receiver } from './receiver.js';
import { RESIZING } from './resizing.js';
import { SEARCHES } from './searches.js';

function methodNamed(name: string): Method | undefined {
  return [SEARCHES, CHANGES, RESIZING, JOINING].find((methods) => Object.hasOwn(methods, name))?.[name];
}

function callOn(flow: Flow, held: Cell, method: Method, args: Val[]): Val {
  const array = readCell(flow, held);
  if (array.kind === 'choice') return dispatch(flow, array, (option) => callOn(flow, { fixed: option }, method, args));
  return method(new Receiver(flow, held, args), ...args);
}

/** Undefined unless the object is an array, a string or a number, and the key names one of its methods. */
export function methodOf(flow: Flow, object: Val, key: Val): Val | undefined {
  if (key.kind !== 'known' || typeof key.value !== 'string') return undefined;
  const name = key.value;
  if (categoryOf(object) === 'string') return stringMethodOf(flow, object, name);
  if (categoryOf(object) === 'number' || categoryOf(object) === 'bigint') return formatOf(flow, object, name);
  if (name === 'buffer' && object.kind === 'array' && typedClassOf(object)) return bufferOf(flow, object);
  if (name === 'byteLength' && object.kind === 'array' && typedClassOf(object))
    return binary(flow, '*', object.length, known(object.element.size));
  if (name === 'constructor' && categoryOf(object) === 'array') {
    const classOf = (array: Val): Val => globalValue(typedClassOf(array) ?? 'Array');
    return object.kind === 'choice' ? dispatch(flow, object, classOf) : classOf(object);
  }
  const method = categoryOf(object) === 'array' && methodNamed(name);
  if (!method) return undefined;
  const held = flow.hold(object);
  const call = (_: Flow, args: Val[]): Val => {
    const result = callOn(flow, held, method, args);
    // An iterator goes on reading the array.
    if (!(result.kind === 'static' && result.sequence)) flow.state.delete(held);
    return result;
  };
  return { kind: 'static', name, call, ...flow.newIdentity() };
}
