/** Object literals, and the spreads in them. */
import type { ObjectExpression } from 'acorn';
import { dispatchAll } from '../choices.js';
import type { Flow } from '../flow.js';
import { makeLiteral, readCell } from '../literals.js';
import { getMember, hasNothingToCopy, keysOf } from '../objects.js';
import { type Cell, known, type Val } from '../values.js';
import { defineMethod } from './classes.js';
import type { Frame } from './frame.js';
import { type Evaluate, nameOf } from './patterns.js';

/** A property, or with no key a copy of what is spread, where the path decides which properties that has. */
type Part = readonly [key: string | undefined, held: Cell];

function partsOf(flow: Flow, source: Val): (readonly [string, Cell])[] {
  if (hasNothingToCopy(source)) return [];
  return keysOf(source).map((key) => [key, flow.hold(getMember(flow, source, known(key)))]);
}

function spread(flow: Flow, source: Val): Part[] {
  if (source.kind !== 'choice') return partsOf(flow, source);
  const copy = (option: Val): Val => {
    const entries = partsOf(flow, option).map(([key, held]) => [key, flow.release(held)] as const);
    return makeLiteral(flow, 'object', entries);
  };
  return [[undefined, flow.hold(dispatchAll(flow, source, copy))]];
}

export function objectLiteral(frame: Frame, { properties }: ObjectExpression, evaluate: Evaluate): Val {
  const { flow } = frame;
  const parts = properties.flatMap((property): Part[] => {
    if (property.type !== 'Property') return spread(flow, evaluate(frame, property.argument));
    if (property.kind !== 'init') return [];
    return [[nameOf(frame, property, evaluate), flow.hold(evaluate(frame, property.value))]];
  });
  const build = (chosen: readonly Part[]): Val => {
    const at = chosen.findIndex(([key]) => key === undefined);
    if (at >= 0) {
      const copy = readCell(flow, chosen[at][1]);
      const withOption = (option: Val): Val => {
        const own = partsOf(flow, option);
        const object = build(chosen.toSpliced(at, 1, ...own));
        for (const [, held] of own) flow.state.delete(held);
        return object;
      };
      return copy.kind === 'choice' ? dispatchAll(flow, copy, withOption) : withOption(copy);
    }
    const entries = chosen.map(([key, held]) => [key!, held.fixed ?? flow.state.get(held)!] as const);
    const object = makeLiteral(flow, 'object', entries);
    for (const each of properties)
      if (each.type === 'Property' && each.kind !== 'init') defineMethod(frame, object, each);
    return object;
  };
  const object = build(parts);
  for (const [, held] of parts) flow.state.delete(held);
  return object;
}
