/** The methods of arrays. Each is written once, for literals, typed arrays, arguments and the arrays in structs. */
import { dispatch } from '../choices.js';
import type { Flow } from '../flow.js';
import { readCell } from '../literals.js';
import { stringMethodOf } from '../strings.js';
import { type Cell, categoryOf, type Static, type Val } from '../values.js';
import { CHANGES } from './changes.js';
import { type Method, Receiver } from './receiver.js';
import { SEARCHES } from './searches.js';

function methodNamed(name: string): Method | undefined {
  return [SEARCHES, CHANGES].find((methods) => Object.hasOwn(methods, name))?.[name];
}

function callOn(flow: Flow, held: Cell, method: Method, args: Val[]): Val {
  const array = readCell(flow, held);
  if (array.kind === 'choice') return dispatch(flow, array, (option) => callOn(flow, { fixed: option }, method, args));
  return method(new Receiver(flow, held), ...args);
}

/** Undefined unless the object is an array or a string, and the key names one of its methods. */
export function methodOf(flow: Flow, object: Val, key: Val): Static | undefined {
  if (key.kind !== 'known' || typeof key.value !== 'string') return undefined;
  const name = key.value;
  if (categoryOf(object) === 'string') {
    const method = stringMethodOf(flow, object, name);
    if (!method || object.kind !== 'choice') return method;
    return {
      ...method,
      call: (_, args) => dispatch(flow, object, (text) => stringMethodOf(flow, text, name)!.call!(flow, args)),
    };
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
