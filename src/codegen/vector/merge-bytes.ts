/**
 * Turns a work-item's accesses to neighbouring bytes and shorts, such as the channels of a pixel, into one of a word. That
 * pays only where the next work-item's lie further on, so it runs once shapes are known. The host needs no alignment.
 */
import { Builder } from '../../ir/builder.js';
import { type Block, Constant, type Func, type Instruction, type Value } from '../../ir/ir.js';
import { bytesOf, type Type } from '../../ir/types.js';
import { splitOffset } from './accesses.js';
import type { Shapes } from './shape.js';

const WORD_BYTES = 4;

interface Part {
  access: Instruction;
  offset: number;
  bytes: number;
}

/** Accesses of one kind, between which nothing happens that their order could matter to. */
type Run = Map<Value, Part[]>;

/** Writes what takes an access's place. */
type Rewrite = (builder: Builder) => void;

const typeMoved = ({ op, type, operands }: Instruction): Type => (op === 'store' ? operands[1].type : type);

function isSmall(access: Instruction): boolean {
  const type = typeMoved(access);
  return (type === 'i8' || type === 'i16') && !access.attributes.volatile;
}

function findRuns({ instructions }: Block, op: 'load' | 'store'): Run[] {
  const runs: Run[] = [new Map()];
  for (const access of instructions) {
    if (access.effect === 'pure') continue;
    const isPart = access.op === op && isSmall(access);
    if (!isPart && op === 'load' && access.effect === 'read') continue;
    const base = isPart ? splitOffset(access.operands[0]) : undefined;
    // A store through another base may overlap.
    if (!base || (op === 'store' && !runs.at(-1)!.has(base.address))) runs.push(new Map());
    if (!base) continue;
    const part = { access, offset: base.offset, bytes: bytesOf(typeMoved(access)) };
    if (!runs.at(-1)!.get(base.address)?.push(part)) runs.at(-1)!.set(base.address, [part]);
  }
  return runs;
}

/** Cuts parts into groups that each lie within a word's length. */
function groupByWord(parts: readonly Part[]): Part[][] {
  const groups: Part[][] = [];
  for (const part of parts.toSorted((a, b) => a.offset - b.offset)) {
    const group = groups.at(-1);
    if (group && part.offset + part.bytes <= group[0].offset + WORD_BYTES) group.push(part);
    else groups.push([part]);
  }
  return groups;
}

const endOf = ({ offset, bytes }: Part): number => offset + bytes;

class Merger {
  private readonly rewrites = new Map<Instruction, Rewrite>();

  /** A word may reach past the bytes that are wanted, into memory that is always mapped. */
  mergeLoads(base: Value, parts: readonly Part[]): void {
    for (const group of groupByWord(parts).filter(({ length }) => length > 1)) {
      let word: Value | undefined;
      for (const { access, offset } of group) {
        this.rewrites.set(access, (builder) => {
          word ??= builder.load('i32', pointerTo(builder, base, group[0]), { alignment: 1 });
          access.operands = [builder.op('lshr', word, 8 * (offset - group[0].offset))];
          access.op = 'trunc';
          builder.block.instructions.push(access);
        });
      }
    }
  }

  /** Each word is stored in the place of the last of its parts. */
  mergeStores(base: Value, parts: readonly Part[]): void {
    const groups = groupByWord(parts);
    const sorted = groups.flat();
    if (sorted.some((part, index) => index > 0 && part.offset < endOf(sorted[index - 1]))) return;
    for (const group of groups) {
      if (group.reduce((total, { bytes }) => total + bytes, 0) !== WORD_BYTES) continue;
      const waiting = new Set(group);
      for (const part of group) {
        this.rewrites.set(part.access, (builder) => {
          waiting.delete(part);
          if (waiting.size > 0) return;
          builder.store(pointerTo(builder, base, group[0]), packWord(builder, group), { alignment: 1 });
        });
      }
    }
  }

  apply(func: Func, block: Block): boolean {
    if (this.rewrites.size === 0) return false;
    const builder = new Builder(func, block);
    for (const instruction of block.instructions.splice(0)) {
      const rewrite = this.rewrites.get(instruction);
      if (rewrite) rewrite(builder);
      else block.instructions.push(instruction);
    }
    return true;
  }
}

function pointerTo(builder: Builder, base: Value, { offset }: Part): Value {
  return builder.convert('address', builder.op('add', base, offset), 'global*');
}

function packWord(builder: Builder, group: readonly Part[]): Value {
  return group.reduce<Value>((word, { access, offset }) => {
    const part = builder.convert('zext', access.operands[1], 'i32');
    return builder.op('or', word, builder.op('shl', part, 8 * (offset - group[0].offset)));
  }, new Constant('i32', 0));
}

/** Says whether it changed anything. The new values then need shapes. */
export function mergeBytes(func: Func, shapes: Shapes): boolean {
  const isSpread = (base: Value): boolean => {
    const { stride } = shapes.shapeOf(base);
    return stride === undefined || stride % BigInt(WORD_BYTES) === 0n;
  };
  const spreadParts = (block: Block, op: 'load' | 'store') => {
    return findRuns(block, op).flatMap((run) => [...run].filter(([base]) => isSpread(base)));
  };
  const changed = func.blocks.filter((block) => {
    const merger = new Merger();
    for (const [base, parts] of spreadParts(block, 'load')) merger.mergeLoads(base, parts);
    for (const [base, parts] of spreadParts(block, 'store')) merger.mergeStores(base, parts);
    return merger.apply(func, block);
  });
  return changed.length > 0;
}
