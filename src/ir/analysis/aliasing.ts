/** Simple rules for which accesses may touch the same bytes. */
import { instructionsOf } from '../edit.js';
import { type Block, Global, type Instruction, integerOf, isResultOf, type Value } from '../ir.js';
import type { Operation } from '../operations.js';
import { bytesOf, isPointer, type Space, spaceOf } from '../types.js';

export interface Location {
  space: Space;
  /** The pointer without its variable offsets. */
  root: Value;
  /** The pointer without its last, constant offset. */
  base: Value;
  offset: number;
  bytes: number;
}

const MAX_OFFSETS = 8;

/** What a load, store or atomic touches. */
export function locationOf(access: Instruction): Location {
  const [pointer] = access.operands;
  const constant = isResultOf(pointer, 'offset') ? integerOf(pointer.operands[1]) : undefined;
  const base = constant === undefined ? pointer : (pointer as Instruction).operands[0];
  let root = base;
  for (let depth = 0; depth < MAX_OFFSETS && isResultOf(root, 'offset'); depth++) root = root.operands[0];
  const space = isPointer(pointer.type) ? spaceOf(pointer.type) : 'generic';
  const { type } = access.op === 'store' ? access.operands[1] : access;
  return { space, root, base, offset: Number(constant ?? 0n), bytes: bytesOf(type) };
}

/** The size of a variable, if the value is the address of one. */
function variableSize(value: Value): number | undefined {
  if (value instanceof Global) return value.size;
  return isResultOf(value, 'alloca') ? value.attributes.size : undefined;
}

function areDistinct(a: Value, b: Value): boolean {
  return a !== b && variableSize(a) !== undefined && variableSize(b) !== undefined;
}

function mayOverlap(a: Location, b: Location): boolean {
  if (a.space !== b.space) return a.space === 'generic' || b.space === 'generic';
  if (a.base === b.base) return a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
  return !areDistinct(a.root, b.root);
}

/** Whether a load may run where it otherwise would not. */
export function isAlwaysValid({ base, offset, bytes }: Location): boolean {
  return offset >= 0 && offset + bytes <= (variableSize(base) ?? 0);
}

/** Says whether a location may change. */
export type Clobber = (location: Location) => boolean;

const everything: Clobber = ({ space }) => space !== 'constant';
const sharedMemory: Clobber = ({ space }) => space !== 'constant' && space !== 'private';

/** After any of these, what other work-items wrote may show. */
const SYNCHRONISING: ReadonlySet<Operation> = new Set(['barrier', 'fence', 'collective', 'shuffle', 'ballot']);

/** What the instruction may change, or let other work-items be seen to change. Undefined if nothing. */
export function clobberOf(instruction: Instruction): Clobber | undefined {
  const { op, attributes } = instruction;
  if (op === 'store' && !attributes.volatile) {
    const written = locationOf(instruction);
    return (location) => mayOverlap(written, location);
  }
  if (op === 'call' || op === 'atomic' || op === 'compareExchange' || attributes.volatile) return everything;
  return SYNCHRONISING.has(op) ? sharedMemory : undefined;
}

/** Blocks with more writes than this are taken to change everything, which bounds the time of a query. */
const MAX_WRITES = 64;

/** What may change while these blocks run. */
export function clobbersIn(blocks: Iterable<Block>): Clobber {
  const clobbers = instructionsOf(blocks).flatMap((instruction) => clobberOf(instruction) ?? []);
  return clobbers.length > MAX_WRITES ? everything : (location) => clobbers.some((clobber) => clobber(location));
}
