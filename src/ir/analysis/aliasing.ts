/** Which accesses may touch the same bytes. */
import { instructionsOf } from '../edit.js';
import { type Block, Global, type Instruction, isResultOf, type Value } from '../ir.js';
import type { Operation } from '../operations.js';
import { type PointerType, type Space, spaceOf } from '../types.js';
import { accessBytes, splitPointer } from './accesses.js';
import { ANY_ARGUMENT } from './origins.js';

export interface Location {
  space: Space;
  /** The pointer without its variable offsets. */
  root: Value;
  /** The pointer without its last, constant offset. */
  base: Value;
  offset: number;
  bytes: number;
  /** The arguments that it may lie in. Locations with none in common do not overlap. */
  origins: number;
  /** Nothing changes it during the launch. */
  readOnly: boolean;
}

const MAX_OFFSETS = 8;

export function isReadOnly({ op, operands, attributes }: Instruction): boolean {
  return op === 'load' && !attributes.volatile && (attributes.readOnly || operands[0].type === 'constant*');
}

export function locationOf(access: Instruction): Location {
  const [pointer] = access.operands;
  const { base, displacement } = splitPointer(pointer);
  let root = base;
  for (let depth = 0; depth < MAX_OFFSETS && isResultOf(root, 'offset'); depth++) root = root.operands[0];
  return {
    space: spaceOf(pointer.type as PointerType),
    root,
    base,
    offset: Number(displacement),
    bytes: accessBytes(access),
    origins: access.attributes.origins ?? ANY_ARGUMENT,
    readOnly: isReadOnly(access),
  };
}

/** The size of a variable, if the value is the address of one. */
function variableSize(value: Value): number | undefined {
  if (value instanceof Global) return value.size;
  return isResultOf(value, 'alloca') ? value.attributes.size : undefined;
}

function areDistinct(a: Value, b: Value): boolean {
  return a !== b && variableSize(a) !== undefined && variableSize(b) !== undefined;
}

/** Whether two locations, of which one is written, may share a byte. */
export function mayOverlap(a: Location, b: Location): boolean {
  if (a.readOnly || b.readOnly) return false;
  if (a.space !== b.space) return a.space === 'generic' || b.space === 'generic';
  if (a.base === b.base) return a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
  return (a.origins & b.origins) !== 0 && !areDistinct(a.root, b.root);
}

/** Whether a load may run where it otherwise would not. */
export function isAlwaysValid({ base, offset, bytes }: Location): boolean {
  return offset >= 0 && offset + bytes <= (variableSize(base) ?? 0);
}

/** Says whether a location may change. */
export type Clobber = (location: Location) => boolean;

const everything: Clobber = ({ readOnly }) => !readOnly;
const sharedMemory: Clobber = ({ readOnly, space }) => !readOnly && space !== 'private';

/** After any of these, what other work-items wrote may show. */
const SYNCHRONISING: ReadonlySet<Operation> = new Set(['barrier', 'fence', 'collective', 'shuffle', 'ballot']);

/** What the instruction may change, or let other work-items be seen to change. Undefined if nothing. */
export function clobberOf(instruction: Instruction): Clobber | undefined {
  const { op, operands, attributes } = instruction;
  if ((op === 'store' || op === 'update') && !attributes.volatile) {
    const written = locationOf(instruction);
    return (location) => mayOverlap(written, location);
  }
  if (op === 'call' || op === 'atomic' || op === 'compareExchange' || attributes.volatile) return everything;
  if (op === 'picture') return ({ root }) => root === operands[1];
  return SYNCHRONISING.has(op) ? sharedMemory : undefined;
}

/** Blocks with more writes than this are taken to change everything, which bounds the time of a query. */
const MAX_WRITES = 64;

/** What may change while these blocks run. */
export function clobbersIn(blocks: Iterable<Block>): Clobber {
  const clobbers = instructionsOf(blocks).flatMap((instruction) => clobberOf(instruction) ?? []);
  return clobbers.length > MAX_WRITES ? everything : (location) => clobbers.some((clobber) => clobber(location));
}
