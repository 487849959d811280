/** The functions of `Object`. */

import { dispatch, dispatchAll } from '../choices.js';
import type { Flow } from '../flow.js';
import { makeList } from '../literals.js';
import { toCondition, toNumber, toReal } from '../numbers/convert.js';
import { binary } from '../numbers/operators.js';
import { getMember, hasNothingToCopy, keysOf, setMember } from '../objects.js';
import { defineProperty } from '../prototypes.js';
import { refuse } from '../syntax/source.js';
import { boolean, categoryOf, isLiteral, known, type Static, TRUE, UNDEFINED, type Val } from '../values.js';
import { builtin, builtins, namespace } from './statics.js';

function listOf(item: (flow: Flow, key: Val, object: Val) => Val) {
  return function list(flow: Flow, object: Val): Val {
    if (object.kind === 'choice') return dispatch(flow, object, (option) => list(flow, option));
    const held = keysOf(object).map((key) => flow.hold(item(flow, known(key), object)));
    return makeList(flow, flow.releaseAll(held));
  };
}

function assign(flow: Flow, target: Val, ...sources: Val[]): Val {
  const copy = (source: Val): Val => {
    if (source.kind === 'choice') return dispatchAll(flow, source, copy);
    for (const key of hasNothingToCopy(source) ? [] : keysOf(source))
      setMember(flow, target, known(key), getMember(flow, source, known(key)));
    return UNDEFINED;
  };
  sources.forEach(copy);
  return target;
}

export function makeObject(): Static {
  return namespace('Object', {
    ...builtins('Object', {
      keys: listOf((_, key) => key),
      values: listOf((flow, key, object) => getMember(flow, object, key)),
      entries: listOf((flow, key, object) => makeList(flow, [key, getMember(flow, object, key)])),
      is(flow, a, b) {
        const equal = binary(flow, '===', a, b);
        if (categoryOf(a) !== 'number' || categoryOf(b) !== 'number') return equal;
        const test = (operator: string, x: Val, y: Val) => toCondition(flow, binary(flow, operator, x, y));
        const [x, y] = [a, b].map((side) => flow.op('copysign', 1, toReal(flow, toNumber(flow, side))));
        const areNaN = flow.op('and', test('!==', a, a), test('!==', b, b));
        const isSigned = flow.op('or', flow.op('feq', x, y), test('!==', a, known(0)));
        return boolean(flow.op('or', areNaN, flow.op('and', toCondition(flow, equal), isSigned)));
      },
      // Build tools define the fields of a class in this way.
      defineProperty(flow, object, key, descriptor) {
        const isPlain =
          descriptor.kind === 'object' &&
          ['value', 'enumerable', 'writable'].every((each) => descriptor.cells.has(each));
        const isSet = (flag: string): boolean => toCondition(flow, getMember(flow, descriptor, known(flag))) === TRUE;
        if (object.kind !== 'object' || key.kind !== 'known' || !isPlain || !isSet('enumerable') || !isSet('writable'))
          refuse('Object.defineProperty can only give an object a value that is enumerable and writable');
        defineProperty(flow, object, String(key.value), getMember(flow, descriptor, known('value')));
        return object;
      },
      freeze(_, object) {
        if (isLiteral(object)) object.frozen ??= 'this object is frozen, so it cannot be changed';
        return object;
      },
    }),
    assign: builtin('Object.assign', assign, 1, Infinity),
  });
}
