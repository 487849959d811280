import { isAccess, loadsArray } from '../analysis/accesses.js';
import { ANY_ARGUMENT, Origins } from '../analysis/origins.js';
import { instructionsOf } from '../edit.js';
import type { Func } from '../ir.js';

/**
 * For a launch in which no array that the kernel writes overlaps another argument. It records on each access the
 * arguments that it may reach, and whether they are only read. The marks stay true through later passes, for
 * `aliasing.ts` to use.
 */
export function markDisjoint(func: Func): void {
  const origins = new Origins(func);
  for (const access of instructionsOf(func.blocks).filter(isAccess)) {
    const mask = origins.of(access.operands[0]);
    if (mask === ANY_ARGUMENT || access.operands[0].type !== 'global*') continue;
    const readOnly = loadsArray(access) && !access.attributes.volatile && (mask & origins.written) === 0;
    access.attributes = { ...access.attributes, origins: mask, readOnly };
  }
}
