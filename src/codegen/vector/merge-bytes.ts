/**
 * Turns a work-item's accesses to neighbouring bytes and shorts, such as the channels of a pixel, into one of a word. That
 * pays only where the next work-item's lie further on, so it runs once shapes are known. The host needs no alignment.
 */
import { accessBytes } from '../../ir/analysis/accesses.js';
import { type Family, findFamilies, type Member } from '../../ir/analysis/neighbours.js';
import type { Builder } from '../../ir/builder.js';
import { expandInstructions } from '../../ir/edit.js';
import { Constant, type Func, type Instruction, type Value } from '../../ir/ir.js';
import type { Shapes } from './shape.js';

const WORD_BYTES = 4;

/** Builds what goes in an access's place, and answers as for `expandInstructions`. */
type Rewrite = (builder: Builder) => null | undefined;

/** Cuts a family into groups that each lie within a word's length. */
function groupByWord({ members }: Family): Member[][] {
  const groups: Member[][] = [];
  for (const member of members.toSorted((a, b) => a.location.offset - b.location.offset)) {
    const group = groups.at(-1);
    const { offset, bytes } = member.location;
    if (group && offset + bytes <= group[0].location.offset + WORD_BYTES) group.push(member);
    else groups.push([member]);
  }
  return groups;
}

/** The word starts at the group's first member, and has the same origins. */
function wordOf([{ access, location }]: readonly Member[]) {
  return {
    pointer: (builder: Builder) =>
      builder.convert('address', builder.op('add', location.base, location.offset), access.operands[0].type),
    attributes: { ...access.attributes, alignment: 1 },
    shiftOf: (member: Member) => 8 * (member.location.offset - location.offset),
  };
}

/** The word is loaded in the place of its first part. It may reach past the parts, into memory that is always mapped. */
function mergeLoads(group: readonly Member[], rewrites: Map<Instruction, Rewrite>): void {
  if (group.length === 1) return;
  const { pointer, attributes, shiftOf } = wordOf(group);
  let word: Value | undefined;
  for (const member of group) {
    rewrites.set(member.access, (builder) => {
      word ??= builder.load('i32', pointer(builder), attributes);
      const operands = [builder.op('lshr', word, shiftOf(member))];
      Object.assign(member.access, { op: 'trunc', operands });
      return undefined;
    });
  }
}

/** The word is stored in the place of its last part, if the parts fill it. */
function mergeStores(group: readonly Member[], rewrites: Map<Instruction, Rewrite>): void {
  if (group.reduce((total, { location }) => total + location.bytes, 0) !== WORD_BYTES) return;
  const { pointer, attributes, shiftOf } = wordOf(group);
  let waiting = group.length;
  const store: Rewrite = (builder) => {
    if (--waiting > 0) return null;
    const place = pointer(builder);
    const word = group.reduce<Value>((packed, member) => {
      const part = builder.convert('zext', member.access.operands[1], 'i32');
      return builder.op('or', packed, builder.op('shl', part, shiftOf(member)));
    }, new Constant('i32', 0));
    builder.store(place, word, attributes);
    return null;
  };
  for (const { access } of group) rewrites.set(access, store);
}

/** Says whether it changed anything. The new values then need shapes. */
export function mergeBytes(func: Func, shapes: Shapes): boolean {
  const rewrites = new Map<Instruction, Rewrite>();
  for (const block of func.blocks) {
    for (const family of findFamilies(block, (access) => (accessBytes(access) < WORD_BYTES ? 0 : undefined))) {
      const { stride } = shapes.shapeOf(family.base);
      if (stride !== undefined && stride % BigInt(WORD_BYTES) !== 0n) continue;
      for (const group of groupByWord(family)) (family.op === 'load' ? mergeLoads : mergeStores)(group, rewrites);
    }
  }
  if (rewrites.size > 0) expandInstructions(func, (instruction, builder) => rewrites.get(instruction)?.(builder));
  return rewrites.size > 0;
}
