/**
 * Mends the invalid instructions that LLVM's two producers are known to emit for ordinary OpenCL C. Each has only one
 * possible meaning. Nothing here has been validated, so every look-up allows for anything, and the result is validated.
 */
import { Editor, type Instruction, LLVM_BACKEND, LLVM_TRANSLATOR } from './editor.js';
import { Capability, Decoration, MemoryAccess, Op, OpenclStd, StorageClass } from './generated/enums.js';
import { LIMITS } from './limits.js';
import { nameOf } from './names.js';
import { OPENCL_SET } from './operands.js';
import { endOfString, leadingString, readBinary } from './read.js';
import { scalariseSingleVectors } from './single-vectors.js';

/** Gives new operands or a new instruction, or undefined if the instruction does not have the fault. */
type Repair = (instruction: Instruction, editor: Editor) => number[] | Instruction | undefined;

/** clang 22 gives the null event an operand. */
const nullEvent: Repair = ({ type, operands }, editor) => {
  return operands.length === 1 && editor.definition(type).opcode === Op.TypeEvent ? [] : undefined;
};

/** clang 22 passes OpenCL C's `any` and `all` their integers, whose sign bits are meant. */
const signsOfIntegers: Repair = ({ type, operands: [value] }, editor) => {
  const integers = editor.typeOf(value);
  if (editor.definition(editor.componentOf(integers)).opcode !== Op.TypeInt) return undefined;
  const zero = editor.declare(Op.ConstantNull, integers.result);
  if (integers.opcode === Op.TypeVector) {
    return [editor.prepare(Op.SLessThan, editor.declare(Op.TypeVector, 0, type, integers.operands[1]), value, zero)];
  }
  const sign = editor.prepare(Op.SLessThan, type, value, zero);
  return [editor.prepare(Op.CompositeConstruct, editor.declare(Op.TypeVector, 0, type, 2), sign, sign)];
};

/** clang 22 gives an asynchronous copy a 32-bit stride, and an array in the place of a pointer to an element. */
const asyncCopy: Repair = ({ operands }, editor) => {
  const mended = operands.map((id, index) => {
    const { opcode, operands: type } = editor.typeOf(id);
    const countType = editor.definition(operands[3]).type;
    if (index === 4 && opcode === Op.TypeInt && editor.definition(id).type !== countType) {
      return editor.prepare(Op.UConvert, countType, id);
    }
    const element = opcode === Op.TypePointer ? editor.innermostElement(type[1]) : undefined;
    return element ? editor.prepare(Op.Bitcast, editor.declare(Op.TypePointer, 0, type[0], element), id) : id;
  });
  return editor.preparation.length > 0 ? mended : undefined;
};

/** clang 22 at -O0 turns a narrowing and a widening into a mask, and forgets to convert the operand. */
const maskOfOtherWidth: Repair = ({ type, operands: [value, mask] }, editor) => {
  const isMask = editor.definition(mask).opcode === Op.Constant && editor.definition(mask).type === type;
  const isFaulty = isMask && editor.typeOf(value).opcode === Op.TypeInt && editor.typeOf(value).result !== type;
  return isFaulty ? [editor.prepare(Op.UConvert, type, value), mask] : undefined;
};

/** clang 22 does arithmetic in fewer bits where only those are used, and forgets to narrow an operand. */
const widerOperands: Repair = ({ type, operands }, editor) => {
  const widthOf = ({ opcode, operands: [bits] }: Instruction) => (opcode === Op.TypeInt ? bits : Number.NaN);
  const isWider = (id: number) => widthOf(editor.typeOf(id)) > widthOf(editor.definition(type));
  if (!operands.some(isWider)) return undefined;
  return operands.map((id) => (isWider(id) ? editor.prepare(Op.UConvert, type, id) : id));
};

/** Both take a constant address as bytes past a variable, and forget to cast the variable to bytes. */
const byteOffset: Repair = ({ type, operands: [opcode, base, ...indexes] }, editor) => {
  if (opcode !== Op.PtrAccessChain && opcode !== Op.InBoundsPtrAccessChain) return undefined;
  const isByte = ({ opcode, operands }: Instruction) => opcode === Op.TypeInt && operands[0] === 8;
  const pointee = editor.definition(editor.typeOf(base).operands[1]);
  const isZero = ({ opcode, operands }: Instruction) =>
    opcode === Op.ConstantNull || operands.every((word) => word === 0);
  const overBytes = indexes.length === 2 && pointee.opcode === Op.TypeArray && isZero(editor.definition(indexes[0]));
  const reached = overBytes ? editor.definition(pointee.operands[0]) : pointee;
  const givesBytes = isByte(editor.definition(editor.definition(type).operands[1]));
  if (!givesBytes || isByte(reached) || (indexes.length !== 1 && !overBytes)) return undefined;
  return [opcode, editor.prepare(Op.SpecConstantOp, type, Op.Bitcast, base), indexes.at(-1)!];
};

/** clang 22 fills a table of addresses, such as one of strings, without casting them to the table's types. */
const tableOfAddresses: Repair = (table, editor) => {
  const retyped = new Map<string, number>();

  const membersAs = ({ operands }: Instruction, type: number, depth: number): number[] => {
    const { opcode, operands: members } = editor.definition(type);
    return operands.map((id, index) => {
      const wanted = members[opcode === Op.TypeStruct ? index : 0];
      if (editor.definition(id).type === wanted || depth > LIMITS.nesting.most) return id;
      const key = `${id} ${wanted}`;
      if (!retyped.has(key)) retyped.set(key, retype(id, editor.definition(wanted), depth));
      return retyped.get(key)!;
    });
  };

  const retype = (id: number, wanted: Instruction, depth: number): number => {
    const [constant, type] = [editor.definition(id), editor.typeOf(id)];
    if (type.opcode !== wanted.opcode) return id;
    if (constant.opcode === Op.ConstantNull) return editor.prepare(Op.ConstantNull, wanted.result);
    if (type.opcode === Op.TypePointer) return editor.prepare(Op.SpecConstantOp, wanted.result, Op.Bitcast, id);
    if (constant.opcode !== Op.ConstantComposite && constant.opcode !== Op.SpecConstantComposite) return id;
    const operands = membersAs(constant, wanted.result, depth + 1);
    return editor.prepare(constant.opcode, wanted.result, operands);
  };

  const mended = membersAs(table, table.type, 0);
  return editor.preparation.length > 0 ? mended : undefined;
};

/** clang 22 gives a vector load or store a local array, in the place of a pointer to an element. */
function castArray({ type, operands }: Instruction, editor: Editor, name: string): number[] | undefined {
  const isStore = name.startsWith('vstore');
  const index = isStore ? 4 : 3;
  const { opcode, operands: pointer } = editor.typeOf(operands[index]);
  if (opcode !== Op.TypePointer || editor.definition(pointer[1]).opcode !== Op.TypeArray) return undefined;
  let element = editor.componentOf(isStore ? editor.typeOf(operands[2]) : editor.definition(type));
  if (name.includes('half')) {
    editor.capabilities.add(Capability.Float16Buffer);
    element = editor.declare(Op.TypeFloat, 0, 16);
  }
  const cast = editor.prepare(Op.Bitcast, editor.declare(Op.TypePointer, 0, pointer[0], element), operands[index]);
  return operands.with(index, cast);
}

/** clang 22 leaves the exponent of `ldexp(vector, int)` a scalar. */
function spreadExponent({ type, operands }: Instruction, editor: Editor): number[] | undefined {
  const { opcode, operands: vector } = editor.definition(type);
  const exponent = editor.typeOf(operands[3]);
  if (opcode !== Op.TypeVector || !(vector[1] <= 16) || exponent.opcode !== Op.TypeInt) return undefined;
  const exponents = editor.declare(Op.TypeVector, 0, exponent.result, vector[1]);
  return operands.with(3, editor.prepare(Op.CompositeConstruct, exponents, ...Array(vector[1]).fill(operands[3])));
}

const openclOperands: Repair = (instruction, editor) => {
  const [set, number] = instruction.operands;
  if (leadingString(editor.definition(set).operands) !== OPENCL_SET) return undefined;
  const name = nameOf(OpenclStd, number);
  if (name === 'ldexp') return spreadExponent(instruction, editor);
  return /^v(load|store)/.test(name) ? castArray(instruction, editor, name) : undefined;
};

/** The integer type that has the bits of a float type; undefined for another type. */
function bitsOfFloat({ opcode, operands: [width] }: Instruction, editor: Editor): number | undefined {
  if (opcode !== Op.TypeFloat) return undefined;
  if (width !== 32) editor.capabilities.add(width === 64 ? Capability.Int64 : Capability.Int16);
  return editor.declare(Op.TypeInt, 0, width, 0);
}

/** clang 22 gives a compare-exchange floats, where their bits are meant. */
const exchangeOfFloats: Repair = (exchange, editor) => {
  const bits = bitsOfFloat(editor.definition(exchange.type), editor);
  if (!bits) return undefined;
  const [pointer, ...rest] = exchange.operands;
  const [storage] = editor.typeOf(pointer).operands;
  const target = editor.prepare(Op.Bitcast, editor.declare(Op.TypePointer, 0, storage, bits), pointer);
  const values = rest.splice(3).map((id) => editor.prepare(Op.Bitcast, bits, id));
  const found = editor.prepare(Op.AtomicCompareExchange, bits, target, rest, values);
  return { ...exchange, opcode: Op.Bitcast, operands: [found] };
};

/** It then compares those floats as if they were integers. */
const equalityOfFloats: Repair = ({ operands }, editor) => {
  const bits = bitsOfFloat(editor.typeOf(operands[0]), editor);
  return bits ? operands.map((id) => editor.prepare(Op.Bitcast, bits, id)) : undefined;
};

/** In an image that it has not linked, icpx gives the names of specialization constants generic storage. */
const isGenericVariable = ({ opcode, operands }: Instruction) =>
  opcode === Op.Variable && operands[0] === StorageClass.Generic;

const isString = ({ opcode, operands }: Instruction, editor: Editor) =>
  opcode === Op.TypeArray && editor.definition(operands[0]).operands[0] === 8;

const genericVariable: Repair = (variable, editor) => {
  if (!isGenericVariable(variable) || !isString(editor.typeOf(variable.operands[1]), editor)) return undefined;
  const pointer = editor.prepare(
    Op.TypePointer,
    0,
    StorageClass.CrossWorkgroup,
    editor.definition(variable.type).operands.slice(1),
  );
  const global = editor.prepare(Op.Variable, pointer, StorageClass.CrossWorkgroup, variable.operands.slice(1));
  editor.forget(variable.result);
  editor.decorate(global, Decoration.Constant);
  return { ...variable, opcode: Op.SpecConstantOp, operands: [Op.PtrCastToGeneric, global] };
};

const interfaceOfEntryPoint: Repair = ({ operands }, editor) => {
  const start = endOfString(operands, 2);
  const kept = operands.filter((id, at) => start < 0 || at < start || !isGenericVariable(editor.definition(id)));
  return kept.length < operands.length ? kept : undefined;
};

const REPAIRS: Readonly<Record<number, Repair | undefined>> = {
  [Op.Variable]: genericVariable,
  [Op.EntryPoint]: interfaceOfEntryPoint,
  [Op.ConstantNull]: nullEvent,
  [Op.Any]: signsOfIntegers,
  [Op.All]: signsOfIntegers,
  [Op.BitwiseAnd]: (and, editor) => maskOfOtherWidth(and, editor) ?? widerOperands(and, editor),
  ...Object.fromEntries([Op.IAdd, Op.ISub, Op.IMul, Op.BitwiseOr, Op.BitwiseXor].map((op) => [op, widerOperands])),
  [Op.SpecConstantOp]: byteOffset,
  [Op.ConstantComposite]: tableOfAddresses,
  [Op.SpecConstantComposite]: tableOfAddresses,
  [Op.GroupAsyncCopy]: asyncCopy,
  [Op.ExtInst]: openclOperands,
  [Op.AtomicCompareExchange]: exchangeOfFloats,
  [Op.AtomicCompareExchangeWeak]: exchangeOfFloats,
  [Op.IEqual]: equalityOfFloats,
};

/** A composite that holds a constant expression, at any depth, must be declared as one that can be specialised. */
export function markDerivedComposites(instructions: readonly Instruction[]): Instruction[] {
  const derived = new Set<number>();
  return instructions.map((instruction) => {
    const { opcode, result, operands } = instruction;
    const holdsDerived = opcode === Op.ConstantComposite && operands.some((id) => derived.has(id));
    if (holdsDerived || opcode === Op.SpecConstantOp || opcode === Op.SpecConstantComposite) derived.add(result);
    return holdsDerived ? { ...instruction, opcode: Op.SpecConstantComposite } : instruction;
  });
}

const WIDTH_CONVERSIONS: readonly number[] = [Op.SConvert, Op.UConvert, Op.FConvert];

/** clang 22 converts to the width that a number has already, as for `convert_uint(int)`. That is a plain copy. */
function copyUnconverted(instructions: readonly Instruction[], editor: Editor): readonly Instruction[] {
  const keepsType = ({ opcode, type, operands }: Instruction) =>
    WIDTH_CONVERSIONS.includes(opcode) && editor.definition(operands[0]).type === type;
  if (!instructions.some(keepsType)) return instructions;
  const decoratesCopy = ({ opcode, operands }: Instruction) =>
    opcode === Op.Decorate && keepsType(editor.definition(operands[0]));
  return instructions
    .filter((each) => !decoratesCopy(each))
    .map((each) => (keepsType(each) ? { ...each, opcode: Op.CopyObject } : each));
}

/** Where the memory operands of an access start. */
export const MEMORY_OPERANDS_AT: Readonly<Record<number, number | undefined>> = {
  [Op.Load]: 1,
  [Op.Store]: 2,
  [Op.CopyMemory]: 2,
  [Op.CopyMemorySized]: 3,
};

/**
 * clang 22 keeps eight bits of an alignment, so that 256 and more become 0. Accesses state theirs in full, and so the
 * greatest of those is as much as the code relies on.
 */
function restoreAlignments(instructions: readonly Instruction[]): readonly Instruction[] {
  const hasOverflowed = ({ opcode, operands }: Instruction) =>
    opcode === Op.Decorate && operands[1] === Decoration.Alignment && operands[2] === 0;
  if (!instructions.some(hasOverflowed)) return instructions;
  const greatest = instructions.reduce((most, { opcode, operands }) => {
    const [mask, alignment] = operands.slice(MEMORY_OPERANDS_AT[opcode] ?? operands.length);
    return mask & MemoryAccess.Aligned && alignment > most ? alignment : most;
  }, 256);
  return instructions.map((each) =>
    hasOverflowed(each) ? { ...each, operands: each.operands.with(2, greatest) } : each,
  );
}

/** icpx leaves a private variable in a later block, where it has inlined the function that declared it. */
function hoistVariables(instructions: readonly Instruction[]): readonly Instruction[] {
  const late = new Map<Instruction, Instruction[]>();
  let [entry, isLate]: [Instruction | undefined, boolean] = [undefined, false];
  const rest = instructions.filter((instruction) => {
    const { opcode, operands } = instruction;
    if (opcode === Op.Function || opcode === Op.FunctionEnd) [entry, isLate] = [undefined, false];
    if (opcode === Op.Label) [entry, isLate] = [entry ?? instruction, entry !== undefined];
    if (!isLate || opcode !== Op.Variable || operands.length > 1) return true;
    if (!late.get(entry!)?.push(instruction)) late.set(entry!, [instruction]);
    return false;
  });
  return late.size > 0 ? rest.flatMap((each) => [each, ...(late.get(each) ?? [])]) : instructions;
}

/** Gives the mended module, or undefined if it has none of the known faults. */
export function repair(bytes: Uint8Array): Uint8Array | undefined {
  const original = readBinary(bytes);
  const producer = original.generator >>> 16;
  if (producer !== LLVM_TRANSLATOR && producer !== LLVM_BACKEND) return undefined;
  const scalarised = scalariseSingleVectors(original);
  const binary = scalarised ? readBinary(scalarised) : original;
  const editor = new Editor(binary);
  const rewritten = hoistVariables(restoreAlignments(copyUnconverted(binary.instructions, editor)));
  let isMended = rewritten !== original.instructions;
  const instructions = rewritten.flatMap((instruction) => {
    const mended = REPAIRS[instruction.opcode]?.(instruction, editor);
    if (!mended) return [instruction];
    isMended = true;
    return [...editor.preparation.splice(0), Array.isArray(mended) ? { ...instruction, operands: mended } : mended];
  });
  return isMended ? editor.encode(markDerivedComposites(instructions)) : undefined;
}
