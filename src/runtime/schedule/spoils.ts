/**
 * How a fault follows its data. This runs as each command retires. Commands that share bytes retire in the order of their
 * calls, so the outcome is that of running every call at once, whatever the timing was.
 */

import type { Batch } from './batch.js';
import { type ByteSet, contains, difference, intersect, intersection, shifted } from './byte-sets.js';
import type { Command } from './command.js';
import { exposedTo } from './exposed.js';
import type { Fault } from './faults.js';
import { earliestOf } from './faults.js';
import type { Access, Accesses, Storage } from './storage.js';
import { isRead, isWritten } from './storage.js';

/** Bytes that a fault has left wrong. */
export interface Spoil extends ByteSet {
  readonly fault: Fault;
  /** The batches that will reject for it. It does not exist for commands that are submitted after one of them has. */
  readonly seenBy: readonly Batch[];
  /**
   * It spoils nothing. It marks the whole range that a batch used, so that the batch's rejection also clears the fault
   * where a command that was already submitted spreads it within that range.
   */
  readonly isReserved?: boolean;
}

/**
 * Thousands of unawaited calls may each fail on the same bytes. So bytes keep only this many faults, and each fault only
 * this many batches that are sure to clear it. What is left out never clears bytes early.
 */
const MOST_KEPT = 8;

function isVisible({ isPlain }: Storage, { fault, seenBy }: Spoil, sequence: number): boolean {
  return !(isPlain && fault.heardAt < sequence) && seenBy.every((batch) => batch.rejectedAt >= sequence);
}

function visibleIn(access: Access, sequence: number, isReserved = false): Spoil[] {
  const { storage } = access;
  const spoils =
    storage.spoils?.filter((spoil) => intersect(spoil, access) && isVisible(storage, spoil, sequence)) ?? [];
  return spoils.filter((spoil) => (spoil.isReserved ?? false) === isReserved);
}

/** Replaces the part of each spoil that lies in an access by what `change` makes of it. */
function rewrite(access: Access, change: (spoil: Spoil) => Spoil | undefined): void {
  const spoils: Spoil[] = [];
  for (const spoil of access.storage.spoils ?? []) {
    const changed = intersect(spoil, access) ? change(spoil) : spoil;
    if (changed === spoil) spoils.push(spoil);
    else spoils.push(...difference(spoil, access), ...(changed ? [intersection(changed, access)] : []));
  }
  access.storage.spoils = spoils.length > 0 ? spoils : undefined;
}

/** The bytes have been overwritten. */
export function clearSpoils(access: Access): void {
  rewrite(access, (spoil) => (spoil.isReserved ? spoil : undefined));
}

/** Bytes keep each of their faults, since a rejection that is on its way clears only those that it has seen. */
function addSpoil(access: Access, fault: Fault, sequence: number): void {
  const { from, to, masks } = access;
  let added: Spoil[] = from < to ? [{ from, to, masks, fault, seenBy: [] }] : [];
  for (const spoil of visibleIn(access, sequence)) {
    if (spoil.fault === fault) added = added.flatMap((part) => difference(part, spoil));
  }
  for (const reserved of visibleIn(access, sequence, true).filter((spoil) => spoil.fault === fault)) {
    const reserve = (part: Spoil) => ({
      ...intersection(part, reserved),
      seenBy: [...part.seenBy, ...reserved.seenBy],
    });
    added = added.flatMap((part) =>
      intersect(part, reserved) ? [...difference(part, reserved), reserve(part)] : part,
    );
  }
  for (const { from, to, masks } of added.filter(({ seenBy }) => seenBy.length === 0)) {
    const part = { ...access, from, to, masks };
    const replaced = [...new Set(visibleIn(part, sequence).map((spoil) => spoil.fault))].slice(MOST_KEPT);
    if (replaced.length > 0) rewrite(part, (spoil) => (replaced.includes(spoil.fault) ? undefined : spoil));
  }
  if (added.length > 0) access.storage.spoils = (access.storage.spoils ?? []).concat(added);
}

/** The earliest fault in what a command reads. */
export function inheritedFault({ accesses, sequence }: Command): Fault | undefined {
  if (!isAnySpoiled(accesses)) return undefined;
  const spoils = accesses.filter(isRead).flatMap((access) => visibleIn(access, sequence));
  return earliestOf(spoils.map(({ fault }) => fault));
}

function spread(accesses: Accesses, failure: Fault | undefined, sequence: number): void {
  const reads = accesses.filter(isRead);
  const sources = reads.flatMap((read) => visibleIn(read, sequence).map((spoil) => intersection(spoil, read)));
  for (const write of accesses.filter(isWritten)) {
    const replaces = write.mode === 'replace' && !failure;
    // All earlier users of these bytes have retired, so what this command cannot see is of no more use.
    rewrite(write, (spoil) =>
      (!replaces || spoil.isReserved) && isVisible(write.storage, spoil, sequence) ? spoil : undefined,
    );
    const shift = write.from - reads[0]?.from;
    const isCopy =
      replaces && reads.length === 1 && reads[0].to + shift === write.to && !write.masks && !reads[0].masks;
    for (const source of sources) {
      addSpoil(isCopy ? { ...write, ...shifted(source, shift) } : write, source.fault, sequence);
    }
    if (failure) addSpoil(write, failure, sequence);
  }
}

function isEnough(batches: readonly Batch[]): boolean {
  return batches.filter(({ mustReject }) => mustReject).length >= MOST_KEPT;
}

function showTo(batch: Batch, access: Access, sequence: number): void {
  const { storage, from, to, masks } = access;
  const faults = new Set<Fault>();
  rewrite(access, (spoil) => {
    if (!isVisible(storage, spoil, sequence) || spoil.isReserved) return spoil;
    faults.add(spoil.fault);
    const seenBy = spoil.seenBy.filter(({ mayReject }) => mayReject);
    return seenBy.includes(batch) || isEnough(seenBy) ? spoil : { ...spoil, seenBy: [...seenBy, batch] };
  });
  const reserved = faults.size > 0 ? visibleIn(access, sequence, true).filter((spoil) => contains(spoil, access)) : [];
  for (const fault of faults) {
    batch.note(fault, access);
    const reservers = reserved.flatMap((spoil) => (spoil.fault === fault ? spoil.seenBy : []));
    if (reservers.includes(batch) || isEnough(reservers)) continue;
    storage.spoils!.push({ from, to, masks, fault, seenBy: [batch], isReserved: true });
  }
}

function forgetCleared(storage: Storage): void {
  if (!storage.spoils || storage.pendingUses().length > 0) return;
  const all: Access = { storage, from: 0, to: Infinity, mode: 'read' };
  rewrite(all, (spoil) =>
    isVisible(storage, spoil, Infinity) && (!spoil.isReserved || spoil.seenBy[0].mayReject) ? spoil : undefined,
  );
}

export function isAnySpoiled(accesses: Accesses): boolean {
  for (let index = 0; index < accesses.length; index++) if (accesses[index]?.storage.spoils) return true;
  return false;
}

/** Passes a command's own fault, and those of what it read, to what it wrote and to its batch. */
export function passFaultsOn(command: Command): void {
  const exposed = command.reach === 'indirect' ? exposedTo(command) : [];
  const { sequence, batch, stages = [{ accesses: command.accesses }] } = command;
  for (const stage of stages) {
    const accesses = [...stage.accesses, ...exposed];
    const failure = stage.fault ?? command.fault;
    if (!failure && !isAnySpoiled(accesses)) continue;
    spread(accesses, failure, sequence);
    for (const access of accesses) {
      if (access && batch?.mayReject) showTo(batch, access, sequence);
      if (access) forgetCleared(access.storage);
    }
  }
}
