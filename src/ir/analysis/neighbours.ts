/** Finds the accesses of a block that lie at constant distances from each other and could be made together. */

import type { Block, Instruction, Value } from '../ir.js';
import type { Operation } from '../operations.js';
import { isAccess } from './accesses.js';
import { type Location, locationOf, mayOverlap } from './aliasing.js';

/** Bounds the time that a long block takes, and how far an access moves. */
const LARGEST_FAMILY = 64;

export interface Member {
  access: Instruction;
  location: Location;
}

/** Loads that may all move up to the first of them, or stores that do not overlap and may all move down to the last. */
export interface Family {
  op: Operation;
  base: Value;
  members: Member[];
}

interface OpenFamily extends Family {
  kind: number;
  /** What has been written since the first member. A later load would have to move past it. */
  written: Location[];
}

/** Whether the family may still grow after an access. */
function survives({ op, members, written }: OpenFamily, { access, location }: Member): boolean {
  if (members.length >= LARGEST_FAMILY || written.length >= LARGEST_FAMILY) return false;
  if (op === 'store') return !members.some((member) => mayOverlap(member.location, location));
  if (access.op !== 'load') written.push(location);
  return true;
}

/** `kindOf` gives one number to loads or stores that may be joined, and undefined to those that must stay apart. */
export function findFamilies(block: Block, kindOf: (access: Instruction) => number | undefined): Family[] {
  const families: Family[] = [];
  let open: OpenFamily[] = [];
  for (const access of block.instructions) {
    const { op, effect, attributes } = access;
    if (effect !== 'read' && effect !== 'write') continue;
    if (!isAccess(access) || attributes.ordered || attributes.volatile) {
      open = [];
      continue;
    }
    const location = locationOf(access);
    open = open.filter((family) => survives(family, { access, location })).slice(-LARGEST_FAMILY);
    const kind = op === 'load' || op === 'store' ? kindOf(access) : undefined;
    if (kind === undefined) continue;
    let family = open.findLast((each) => {
      const isAlike = each.op === op && each.base === location.base && each.kind === kind;
      return isAlike && !each.written.some((written) => mayOverlap(written, location));
    });
    if (!family) {
      family = { op, base: location.base, members: [], kind, written: [] };
      families.push(family);
      open.push(family);
    }
    family.members.push({ access, location });
  }
  return families;
}
