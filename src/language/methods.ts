/** The methods of an array literal. Its length is known, so each is unrolled. */
import type { Flow } from './flow.js';
import { makeList } from './literals.js';
import { toCondition } from './numbers/convert.js';
import { callValue, getMember } from './objects.js';
import { refuse } from './syntax/source.js';
import { boolean, known, type Static, UNDEFINED, type Val } from './values.js';

/** Calls the callback on an element, which is read only then. `before` are arguments that come ahead of it. */
type Visit = (index: number, ...before: Val[]) => Val;
type Method = (flow: Flow, indices: number[], visit: Visit, list: Val, initial?: Val) => Val;

function isList(value: Val): boolean {
  return value.kind === 'list' || (value.kind === 'choice' && value.options.every(isList));
}

/** Stops at the first element for which the callback's truth is `decisive`. */
function search(decisive: boolean): Method {
  return (flow, indices, visit) =>
    indices.reduce<Val>((result, index) => {
      const [keep, test] = [() => known(decisive), () => boolean(toCondition(flow, visit(index)))];
      return flow.fork(toCondition(flow, result), decisive ? keep : test, decisive ? test : keep);
    }, known(!decisive));
}

const METHODS: Readonly<Record<string, Method>> = {
  forEach(_, indices, visit) {
    for (const index of indices) visit(index);
    return UNDEFINED;
  },
  map(flow, indices, visit) {
    const results = indices.map((index) => flow.hold(visit(index)));
    return makeList(flow, flow.releaseAll(results));
  },
  reduce(flow, indices, visit, list, initial) {
    if (initial) return indices.reduce((total, index) => visit(index, total), initial);
    if (indices.length === 0) refuse('reduce of an empty array needs a first value');
    return indices.slice(1).reduce((total, index) => visit(index, total), getMember(flow, list, known(0)));
  },
  some: search(true),
  every: search(false),
};

/** Undefined unless the object is an array literal, and the key names one of its methods. */
export function methodOf(flow: Flow, list: Val, key: Val): Static | undefined {
  const name = key.kind === 'known' ? String(key.value) : '';
  if (!Object.hasOwn(METHODS, name) || !isList(list)) return undefined;
  // The method holds its array for as long as it may be called.
  flow.hold(list);
  const call = (_: Flow, [callback = UNDEFINED, initial]: Val[]): Val => {
    const length = getMember(flow, list, known('length'));
    if (length.kind !== 'known') refuse(`only an array of fixed length has \`${name}\``);
    const visit: Visit = (index, ...before) => {
      const args = [...before, getMember(flow, list, known(index)), known(index), list];
      return callValue(flow, callback, args, { dropsExtra: true });
    };
    return METHODS[name](flow, [...Array(length.value).keys()], visit, list, initial);
  };
  return { kind: 'static', name, call, ...flow.newIdentity() };
}
