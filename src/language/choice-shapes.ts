/**
 * The shape of a variable whose objects differ in their class or their properties, or which may be null. An object that
 * exists on every path stays itself. The others are merged with their like, and the variable is a choice among all.
 */

import { Constant, type Value } from '../ir/ir.js';
import type { Type } from '../ir/types.js';
import { likenessOf } from './arrays/merged.js';
import { narrow, renumber } from './choices.js';
import type { Flow } from './flow.js';
import { snapshot } from './references.js';
import { holds, identityOf, optionsOf } from './selectors.js';
import type { Shape } from './shapes.js';
import { categoryOf, isLiteral, type Option, type Val } from './values.js';

export interface ChoiceShape {
  kind: 'choice';
  kept: Option[];
  /** The shape of what is merged, by its layout. These options come after those that are kept. */
  merged: Map<string, Shape>;
}

/** What `shapes.ts` does with any shape, and so with those that a choice has merged. */
interface Shapes {
  sameShape(a: Shape, b: Shape): boolean;
  flatten(flow: Flow, value: Val, shape: Shape): Value[];
  rebuild(flow: Flow, shape: Shape, next: (type: Type) => Value): Val;
}

/** Equal for values that can be merged into one. */
export function layoutOf(value: Val): string {
  if (value.kind === 'array') return likenessOf(value);
  if (value.kind !== 'reference' && !isLiteral(value)) return value.kind;
  const keys = value.kind === 'reference' ? Object.keys(value.type.fields) : [...value.cells.keys()];
  return JSON.stringify([categoryOf(value), isLiteral(value) ? value.prototype?.id : undefined, keys.sort()]);
}

export function isSameChoiceShape(a: ChoiceShape, b: ChoiceShape, { sameShape }: Shapes): boolean {
  const [mergedA, mergedB] = [[...a.merged], [...b.merged]];
  if (a.kept.length !== b.kept.length || mergedA.length !== mergedB.length) return false;
  return (
    a.kept.every((option, at) => identityOf(option) === identityOf(b.kept[at])) &&
    mergedA.every(([layout, shape], at) => layout === mergedB[at][0] && sameShape(shape, mergedB[at][1]))
  );
}

const zeroOf = (type: Type): Value => new Constant(type, type === 'bool' ? false : 0);

/** What a path passes on for an option that it cannot have. */
function blanks(flow: Flow, shape: Shape, { rebuild }: Shapes): Value[] {
  const values: Value[] = [];
  const { state } = flow;
  flow.state = state.copy();
  rebuild(flow, shape, (type) => values[values.push(zeroOf(type)) - 1]);
  flow.state = state;
  return values;
}

export function flattenChoice(flow: Flow, value: Val, { kept, merged }: ChoiceShape, shapes: Shapes): Value[] {
  const [places, layouts] = [new Map(kept.map((option, at) => [identityOf(option), at])), [...merged.keys()]];
  const numbers = optionsOf(value).map((option) => {
    return places.get(identityOf(option)) ?? kept.length + layouts.indexOf(layoutOf(option));
  });
  const parts = [...merged.values()].flatMap((shape, at) => {
    const place = kept.length + at;
    if (!numbers.includes(place)) return blanks(flow, shape, shapes);
    const isMerged = (_: Option, index: number): boolean => numbers[index] === place;
    const part = narrow(flow, value, isMerged);
    if (value.kind !== 'choice' || part.kind !== 'reference' || shape.kind === 'reference')
      return shapes.flatten(flow, part, shape);
    // The struct's fields are about to be read, and its pointer leads nowhere unless it is picked.
    const blank = () => shapes.rebuild(flow, shape, zeroOf);
    return shapes.flatten(
      flow,
      flow.fork(holds(flow, value, isMerged), () => snapshot(flow, part), blank),
      shape,
    );
  });
  return [
    ...parts,
    value.kind === 'choice' ? renumber(flow, value.selector, numbers) : new Constant('i32', numbers[0]),
  ];
}

export function rebuildChoice(
  flow: Flow,
  { kept, merged }: ChoiceShape,
  next: (type: Type) => Value,
  { rebuild }: Shapes,
): Val {
  const made = [...merged.values()].map((shape) => rebuild(flow, shape, next) as Option);
  return { kind: 'choice', options: [...kept, ...made], selector: next('i32') };
}
