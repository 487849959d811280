/**
 * Sets of bytes, for the record of faults. A set is a range, which masks may thin out, as those of a strided view do.
 * Commands are ordered by their whole ranges, so none of this runs until there is a fault.
 */
import type { ByteRange } from './storage.js';

/** Runs of bytes at regular distances. Each level lies within one step of the level before. */
export interface Lattice {
  readonly origin: number;
  readonly levels: readonly { readonly pitch: number; readonly count: number }[];
  readonly runBytes: number;
}

/** Keeps the bytes that are inside a lattice, or those that are not. */
export interface Mask extends Lattice {
  readonly keepsInside: boolean;
}

export interface ByteSet extends ByteRange {
  /** A strided view always has a list, even if that is empty, since a copy does not keep its bytes in order. */
  readonly masks?: readonly Mask[] | undefined;
}

/** The start of the first run that ends after `at`, or Infinity. */
function runFrom(lattice: Lattice, at: number, level = 0, origin = lattice.origin): number {
  if (level === lattice.levels.length) return at < origin + lattice.runBytes ? origin : Infinity;
  const { pitch, count } = lattice.levels[level];
  const step = Math.max(0, Math.floor((at - origin) / pitch));
  const found = step < count ? runFrom(lattice, at, level + 1, origin + step * pitch) : Infinity;
  return found === Infinity && step + 1 < count ? origin + (step + 1) * pitch : found;
}

/** The mask keeps no byte from `at` up to what this gives. */
function skip(mask: Mask, at: number): number {
  const run = runFrom(mask, at);
  if (mask.keepsInside) return Math.max(run, at);
  return run <= at ? run + mask.runBytes : at;
}

function isEmpty({ from, to, masks = [] }: ByteSet): boolean {
  for (let at = from; at < to; ) {
    const next = masks.reduce((furthest, mask) => skip(mask, furthest), at);
    if (next === at) return false;
    at = next;
  }
  return true;
}

function masked<T extends ByteSet>(set: T, added: readonly Mask[] = []): T {
  const known = new Set(set.masks?.map((mask) => JSON.stringify(mask)));
  const fresh = added.filter((mask) => !known.has(JSON.stringify(mask)));
  return fresh.length > 0 ? { ...set, masks: [...(set.masks ?? []), ...fresh] } : set;
}

export function intersection<T extends ByteSet>(part: T, { from, to, masks }: ByteSet): T {
  return masked({ ...part, from: Math.max(part.from, from), to: Math.min(part.to, to) }, masks);
}

export function intersect(a: ByteSet, b: ByteSet): boolean {
  return a.from < b.to && b.from < a.to && !isEmpty(intersection(a, b));
}

/** The pieces of `part` that are not in `other`. */
export function difference<T extends ByteSet>(part: T, other: ByteSet): T[] {
  const { from, to, masks = [] } = other;
  const gaps = masks.map((mask, at) => {
    return intersection(part, {
      from,
      to,
      masks: [...masks.slice(0, at), { ...mask, keepsInside: !mask.keepsInside }],
    });
  });
  const sides = [intersection(part, { from: 0, to: from }), intersection(part, { from: to, to: Infinity })];
  return [...sides, ...gaps].filter((piece) => !isEmpty(piece));
}

export function contains(outer: ByteSet, inner: ByteSet): boolean {
  return difference(inner, outer).length === 0;
}

export function shifted({ from, to, masks }: ByteSet, by: number): ByteSet {
  return { from: from + by, to: to + by, masks: masks?.map((mask) => ({ ...mask, origin: mask.origin + by })) };
}
