/**
 * Places private variables. Where it can, it interleaves the lanes' memory word by word, as a GPU does. An index that is
 * the same in all lanes then reaches one consecutive vector, rather than a place for each lane.
 */

import { alignUp } from '../../core/numbers.js';
import { accessType, splitPointer } from '../../ir/analysis/accesses.js';
import type { Builder } from '../../ir/builder.js';
import { calleesOf, expandInstructions, instructionsOf } from '../../ir/edit.js';
import { type Block, Constant, type Func, type Instruction, isResultOf, type Value } from '../../ir/ir.js';
import { bytesOf, isPointer } from '../../ir/types.js';
import { SCRATCH_ALIGNMENT } from '../lanes/frame.js';

const WORD_BYTES = 4;
/** An interleaved pointer holds this plus its place among the work-item's own bytes, so that none is null. */
const ORIGIN = SCRATCH_ALIGNMENT;

const INTERLEAVED = { interleaved: true };

export interface PrivateMemory {
  /** For each work-item. */
  bytes: number;
  /** From one work-item's `privateBase` to the next one's. */
  stride: number;
}

function isPrivateAccess({ op, operands }: Instruction): boolean {
  return (op === 'load' || op === 'store') && operands[0].type === 'private*';
}

const isPrivateNumber = (value: Value) => isResultOf(value, 'pointerToInt') && value.operands[0].type === 'private*';

function passesPrivateNumber({ terminator: { operands, edges } }: Block): boolean {
  return operands.some(isPrivateNumber) || edges.some(({ args }) => args.some(isPrivateNumber));
}

/** Private pointers must stay private, and be seen only by comparing them. Each access must keep to whole words or to a part of one. */
function allowsInterleaving(instruction: Instruction): boolean {
  const { op, type, operands, attributes } = instruction;
  // Work-items that meet at a barrier each have their own memory, however they fall into vectors.
  if (op === 'barrier') return attributes.scope === 'subgroup';
  if (isPrivateAccess(instruction)) {
    const accessed = accessType(instruction);
    return (
      !isPointer(accessed) &&
      !operands.some(isPrivateNumber) &&
      (attributes.alignment ?? Infinity) >= Math.min(bytesOf(accessed), WORD_BYTES)
    );
  }
  if (operands.some(isPrivateNumber)) return type === 'bool' && operands.every(isPrivateNumber);
  if (op === 'alloca' || op === 'offset' || op === 'select' || op === 'call' || op === 'pointerToInt') return true;
  return type !== 'private*' && operands.every((operand) => operand.type !== 'private*');
}

/** A constant part of the place stays apart, so that neighbouring accesses share the rest. */
function interleavedPointer(builder: Builder, pointer: Value, bytes: number, word = 0): Value {
  const { base, displacement } = bytes < WORD_BYTES ? { base: pointer, displacement: 0n } : splitPointer(pointer);
  const place = builder.op('add', builder.convert('pointerToInt', base, 'i64'), -ORIGIN);
  const lanes = builder.convert('zext', builder.builtin('subgroupMaxSize'), 'i64');
  const wordPlace = bytes < WORD_BYTES ? builder.op('and', place, -WORD_BYTES) : place;
  const start = builder.op('offset', builder.builtin('privateBase'), builder.op('mul', wordPlace, lanes));
  if (bytes < WORD_BYTES) return builder.op('offset', start, builder.op('and', place, WORD_BYTES - 1));
  return builder.op('offset', start, builder.op('mul', lanes, displacement + BigInt(word * WORD_BYTES)));
}

function interleaveLoad(builder: Builder, { type, operands: [pointer] }: Instruction): Value {
  const bytes = bytesOf(type);
  if (bytes <= WORD_BYTES) return builder.load(type, interleavedPointer(builder, pointer, bytes));
  const [low, high] = [0, 1].map((word) => {
    return builder.convert('zext', builder.load('i32', interleavedPointer(builder, pointer, bytes, word)), 'i64');
  });
  return builder.reinterpret(builder.op('or', low, builder.op('shl', high, 32)), type);
}

function interleaveStore(builder: Builder, { operands: [pointer, value] }: Instruction): null {
  const bytes = bytesOf(value.type);
  let words = [value];
  if (bytes > WORD_BYTES) {
    const bits = builder.reinterpret(value, 'i64');
    words = [bits, builder.op('lshr', bits, 32)].map((half) => builder.convert('trunc', half, 'i32'));
  }
  for (const [word, part] of words.entries())
    builder.store(interleavedPointer(builder, pointer, bytes, word), part, INTERLEAVED);
  return null;
}

/**
 * Gives each `alloca` a place in the work-item's private memory. `functions` are those of `withCallees`. None is
 * recursive, so a subroutine's variables have a fixed place, after those of all its callers.
 */
export function layOutPrivateMemory(functions: readonly Func[]): PrivateMemory {
  const interleaves = functions.every(
    ({ blocks }) => instructionsOf(blocks).every(allowsInterleaving) && !blocks.some(passesPrivateNumber),
  );
  const starts = new Map<Func, number>();
  let [bytes, strictest] = [0, WORD_BYTES];
  for (const func of functions) {
    let end = starts.get(func) ?? 0;
    expandInstructions(func, (instruction, builder) => {
      const { op, attributes } = instruction;
      if (interleaves && isPrivateAccess(instruction)) {
        return op === 'load' ? interleaveLoad(builder, instruction) : interleaveStore(builder, instruction);
      }
      if (op !== 'alloca') return undefined;
      const alignment = Math.min(Math.max(attributes.alignment!, WORD_BYTES), SCRATCH_ALIGNMENT);
      const offset = alignUp(end, alignment);
      end = offset + attributes.size!;
      strictest = Math.max(strictest, alignment);
      return interleaves
        ? new Constant('private*', ORIGIN + offset)
        : builder.op('offset', builder.builtin('privateBase'), offset);
    });
    for (const callee of calleesOf(func)) starts.set(callee, Math.max(starts.get(callee) ?? 0, end));
    bytes = Math.max(bytes, end);
  }
  bytes = alignUp(bytes, strictest);
  return { bytes, stride: interleaves ? WORD_BYTES : bytes };
}
