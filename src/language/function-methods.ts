/** `call`, `apply` and `bind`. */
import { spreadInto } from './arrays/spreads.js';
import type { Flow } from './flow.js';
import { callValue } from './objects.js';
import { findProperty } from './prototypes.js';
import { type Identity, isNullish, type Static, UNDEFINED, type Val } from './values.js';

export function bound(identity: Identity, callee: Val, receiver: Val, first: Val[]): Static {
  const call = (flow: Flow, args: Val[]): Val => callValue(flow, callee, [...first, ...args], { receiver });
  return { kind: 'static', name: 'a bound function', ...identity, call };
}

/** Undefined unless the key names one of them, on a function that has no property of its own by that name. */
export function functionMethod(flow: Flow, callee: Val, key: Val): Static | undefined {
  const name = key.kind === 'known' ? String(key.value) : '';
  if (callee.kind !== 'static' || !callee.call || !['call', 'apply', 'bind'].includes(name)) return undefined;
  if (findProperty(flow, callee.properties?.(), name)) return undefined;
  const call = (_: Flow, [receiver = UNDEFINED, ...args]: Val[]): Val => {
    if (name === 'call') return callValue(flow, callee, args, { receiver });
    if (name === 'apply')
      return callValue(flow, callee, isNullish(args[0] ?? UNDEFINED) ? [] : spreadInto(flow, callee, args[0]), {
        receiver,
      });
    // The new function holds these for as long as it may be called.
    for (const value of [receiver, ...args]) flow.hold(value);
    return bound(flow.newIdentity(), callee, receiver, args);
  };
  return { kind: 'static', name, call, ...flow.newIdentity() };
}
