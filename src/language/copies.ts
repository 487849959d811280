/** An object that is made in a branch or a loop cannot outlast it, so the join makes a copy. */
import type { ElementType } from '../core/types.js';
import { Constant } from '../ir/ir.js';
import { categoryOfType, isRealType, storedBig } from './elements.js';
import type { Flow } from './flow.js';
import { heldIn } from './prototypes.js';
import type { Candidate, Shape } from './shapes.js';
import type { Original } from './sharing.js';
import {
  boolean,
  FALSE,
  integer,
  isLiteral,
  type Literal,
  type Option,
  type Reference,
  real,
  type Val,
} from './values.js';

/** A new literal, with the properties of whichever original the path brought. */
export interface Copy {
  kind: 'object' | 'list';
  keys: string[];
  prototype: Literal | undefined;
  parts: Shape[];
  originals: Original[];
  /** Something else may still reach an original. */
  shared: boolean;
  /** An original is a constant or is in memory, where a change to the copy would not reach it. */
  frozen: string | undefined;
  holesFrom?: Literal['holesFrom'];
  sites?: Literal['sites'];
}

function isCopy(shape: Shape): shape is Copy {
  return 'originals' in shape;
}

function copiesIn(shape: Shape): Copy[] {
  return (shape.kind === 'choice' ? [...shape.merged.values()] : [shape]).filter(isCopy);
}

/** Stands for any value that a field of a struct in memory can have. */
function placeholder(flow: Flow, type: ElementType, owner: Reference): Val {
  if (type.kind === 'struct') return { ...owner, type };
  const category = categoryOfType(type);
  if (category === 'boolean') return boolean(FALSE);
  if (category === 'bigint') return storedBig(type, FALSE);
  return isRealType(type) ? real(new Constant(flow.real, 0)) : integer(FALSE);
}

export function membersOf(flow: Flow, { value, state }: Candidate): Map<string, Val> {
  if (isLiteral(value)) return new Map([...value.cells].map(([key, cell]) => [key, heldIn({ state }, cell)]));
  const struct = value as Reference;
  return new Map(Object.entries(struct.type.fields).map(([key, field]) => [key, placeholder(flow, field, struct)]));
}

export function isHeldTwice({ value, state }: Candidate): boolean {
  const holds = (held: Val): boolean =>
    held === value || (held.kind === 'choice' && held.options.includes(value as Option));
  return state.values().filter(holds).length > 1;
}

/** Links the originals of each copy that is shared. That can make other copies of them shared, and so on. */
export function linkOriginals({ sharing }: Flow, shapes: Iterable<Shape>): void {
  const copies = [...shapes].flatMap(copiesIn);
  const link = (copy: Copy, ownerIsShared: boolean): void => {
    copy.shared ||= ownerIsShared || copy.originals.some((original) => sharing.isShared(original));
    if (copy.shared) sharing.link(copy.originals);
    for (const part of copy.parts.flatMap(copiesIn)) link(part, copy.shared);
  };
  for (let merges = -1; merges < sharing.merges.length; ) {
    merges = sharing.merges.length;
    for (const copy of copies) link(copy, false);
  }
}
