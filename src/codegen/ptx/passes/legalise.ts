/** Rewrites what PTX has no instruction for, or does differently. */

import { accessBytes } from '../../../ir/analysis/accesses.js';
import { compareExchangeLoop } from '../../../ir/atomics.js';
import type { Builder } from '../../../ir/builder.js';
import { expandInstructions } from '../../../ir/edit.js';
import { type Attributes, Constant, type Func, type Instruction, type Value } from '../../../ir/ir.js';
import { DIVISIONS } from '../../../ir/operations.js';
import { writeFault } from '../../../ir/reports.js';
import { UNSIGNED_FORMS } from '../../../ir/rules/choices.js';
import { bytesOf, integerOfBits } from '../../../ir/types.js';

/** An access that is not aligned to its size stops the device, so it is made in pieces. */
function splitAccess(builder: Builder, access: Instruction, alignment: number): Value | null {
  const { op, operands, attributes } = access;
  const size = accessBytes(access);
  const piece = integerOfBits(8 * alignment);
  const word = size === 8 ? 'i64' : 'i32';
  const starts = Array.from({ length: size / alignment }, (_, index) => index * alignment);
  const placeOf = (start: number) => builder.op('offset', operands[0], start);
  if (op === 'store') {
    const bits = builder.resize(builder.reinterpret(operands[1], integerOfBits(8 * size)), word, false);
    for (const start of starts) {
      const part = builder.resize(builder.op('lshr', bits, 8 * start), 'i32', false);
      builder.store(placeOf(start), builder.resize(part, piece, false), attributes);
    }
    return null;
  }
  const parts = starts.map((start) => {
    const part = builder.resize(builder.load(piece, placeOf(start), attributes), 'i32', false);
    return builder.op('shl', builder.resize(part, word, false), 8 * start);
  });
  const bits = parts.reduce((a, b) => builder.op('or', a, b));
  return builder.reinterpret(builder.resize(bits, integerOfBits(8 * size), false), access.type);
}

function reportFault(builder: Builder, { operands: [record, detail], attributes: { site } }: Instruction): null {
  writeFault(builder, record, new Constant('i32', site! + 1), detail, site);
  return null;
}

/** Memory that only this work-item sees needs no atomic, and the device has none for it. */
function privateAtomic(builder: Builder, { op, type, operands, attributes: { atomic } }: Instruction): Value {
  const [pointer, operand, replacement] = operands;
  const old = builder.load(type, pointer);
  if (op === 'compareExchange')
    builder.store(pointer, builder.op('select', builder.op('eq', old, operand), replacement, old));
  else if (atomic === 'store' || atomic === 'exchange') builder.store(pointer, operand);
  else if (atomic !== 'load') builder.store(pointer, builder.op(atomic!, old, operand));
  return old;
}

/** Adding at least this much absorbs a subnormal and cannot make one, so the device's flushing of them does not show. */
const LEAST_FLUSH_PROOF_ADDEND = 2 ** -100;

function sharedAtomic(builder: Builder, instruction: Instruction): Value {
  const { type, operands, attributes } = instruction;
  const native = () => builder.emitLike(instruction, [...operands]);
  const loop = () => compareExchangeLoop(builder, instruction);
  if (attributes.atomic === 'fmin' || attributes.atomic === 'fmax') return loop();
  if (attributes.atomic !== 'fadd' || type !== 'f32' || operands[0].type === 'local*') return native();
  return builder.choose(builder.op('flt', builder.op('fabs', operands[1]), LEAST_FLUSH_PROOF_ADDEND), loop, native);
}

function expandAtomic(builder: Builder, instruction: Instruction, hasPrivateMemory: boolean): Value {
  const [pointer] = instruction.operands;
  const alone = () => privateAtomic(builder, instruction);
  const shared = () => sharedAtomic(builder, instruction);
  if (pointer.type === 'private*') return alone();
  if (pointer.type !== 'generic*' || !hasPrivateMemory) return shared();
  const space: Attributes = { space: 'private' };
  return builder.choose(builder.opWith('inSpace', space, pointer), alone, shared);
}

export function legalise(func: Func): void {
  const hasPrivateMemory = func.isSubroutine || func.entry.instructions.some(({ op }) => op === 'alloca');
  expandInstructions(func, (instruction, builder) => {
    const { op, attributes } = instruction;
    if (op === 'fault') return reportFault(builder, instruction);
    if (op === 'atomic' || op === 'compareExchange') return expandAtomic(builder, instruction, hasPrivateMemory);
    if ((op !== 'load' && op !== 'store') || attributes.alignment === undefined) return undefined;
    return attributes.alignment < accessBytes(instruction)
      ? splitAccess(builder, instruction, attributes.alignment)
      : undefined;
  });
}

/** A 64-bit division is a long subroutine, and its operands mostly fit in 32 bits. */
export function bypassWideDivisions(func: Func): void {
  expandInstructions(func, ({ op, type, operands: [a, b] }, builder) => {
    if (!DIVISIONS.has(op) || bytesOf(type) < 8 || b instanceof Constant) return undefined;
    const low = (value: Value) => builder.resize(value, 'i32', false);
    const narrow = () => builder.resize(builder.op(UNSIGNED_FORMS[op] ?? op, low(a), low(b)), 'i64', false);
    return builder.choose(builder.op('ult', builder.op('or', a, b), 2 ** 32), narrow, () => builder.op(op, a, b));
  });
}
