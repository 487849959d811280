/**
 * Memory whose address is known outside the runtime may be reached by kernels that do not name it. One `Storage` of the
 * context stands for all of it. Its first byte orders the kernels that follow stored pointers against every other use. Its
 * second makes kernels of native code follow the runtime's own work, which is not ordered within itself by that.
 */
import type { Command, Fence } from './command.js';
import type { Access, Storage } from './storage.js';

const [ANY_USE, OWN_WORK, END] = [0, 1, 2];

/** A command names exposed memory. */
export function claimExposed(indirect: Storage, command: Command): void {
  indirect.claim(command, ANY_USE, OWN_WORK, false);
  if (command.isTask) indirect.note(command, OWN_WORK, END, true);
}

/** A use was pending when its memory became exposed. */
export function noteExposed(indirect: Storage, use: Fence, isOwnWork: boolean): void {
  indirect.note(use, ANY_USE, OWN_WORK, false);
  if (isOwnWork) indirect.note(use, OWN_WORK, END, true);
}

/** A kernel may reach more than its arguments. */
export function claimUnnamed(command: Command): void {
  const { stream, reach, position } = command;
  const { indirect, exposed } = stream.group;
  if (reach !== 'addresses') stream.lastUnbounded = position;
  if (reach === 'indirect' || exposed.size > 0) indirect.claim(command, ANY_USE, END, reach === 'indirect');
}

/** The kernels that may reach exposed memory without naming it and, `withNamed`, all commands of queues that name some. */
export function usesOfExposed(indirect: Storage, withNamed: boolean): Fence[] {
  const uses = indirect.pendingUses({ from: withNamed ? ANY_USE : OWN_WORK, to: END });
  return uses.filter(({ stream }) => stream.role !== 'tasks');
}

/** The memory that was exposed when a command was submitted. */
export function exposedTo({ stream, sequence }: Command): Access[] {
  const accesses: Access[] = [];
  stream.group.exposed.forEach((since, access) => {
    if (since < sequence) accesses.push(access);
  });
  return accesses;
}
