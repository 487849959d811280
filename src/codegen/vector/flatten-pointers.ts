import { isAccess } from '../../ir/analysis/accesses.js';
import type { Builder } from '../../ir/builder.js';
import { expandInstructions, instructionsOf, mapUses } from '../../ir/edit.js';
import { Constant, type Func, type Instruction, sourceOf, type Value } from '../../ir/ir.js';
import { type IntegerType, isPointer, type Type } from '../../ir/types.js';

/** The integer that stands for a pointer. Private and local memory are near, even in wide code. */
export function flatTypeOf(pointer: Type, wide = false): 'i32' | 'i64' {
  return wide && pointer !== 'private*' && pointer !== 'local*' ? 'i64' : 'i32';
}

/** Whether a kernel may reach memory that no pointer among its launch's parameters names. It comes first in `functions`. */
export function followsPointers(functions: readonly Func[]): boolean {
  const [kernel] = functions;
  const mayBeFar = ({ type }: Value) => isPointer(type) && flatTypeOf(type, true) === 'i64';
  const isMade = (made: Instruction) => (made.op === 'load' || made.op === 'intToPointer') && mayBeFar(made);
  return (
    kernel.parameters.some((part) => mayBeFar(part) && sourceOf(kernel, part).kind === 'value') ||
    functions.some(({ blocks }) => instructionsOf(blocks).some(isMade))
  );
}

/**
 * Makes every pointer an integer. Where that is an i32, the optimiser can drop the 64-bit arithmetic that only fed
 * addresses. An `address` turns it back at each access. In memory a pointer always takes 8 bytes.
 */
export function flattenPointers(func: Func, wide = false): void {
  const pointerTypes = new Map<Instruction, Type>();
  const storesPointer = new Set<Instruction>();
  for (const instruction of instructionsOf(func.blocks)) {
    if (isAccess(instruction)) pointerTypes.set(instruction, instruction.operands[0].type);
    if (instruction.op === 'store' && isPointer(instruction.operands[1].type)) storesPointer.add(instruction);
  }
  const loadsPointer = retypePointers(func, wide);
  if (isPointer(func.result)) func.result = flatTypeOf(func.result, wide);

  const flattenAccess = (access: Instruction, builder: Builder): Value | undefined => {
    const { type, operands, attributes } = access;
    operands[0] = builder.convert('address', operands[0], pointerTypes.get(access)!);
    if (storesPointer.has(access)) operands[1] = builder.resize(operands[1], 'i64', false);
    // Memory is little-endian, so the low half comes first.
    return loadsPointer.has(access) ? builder.load(type, operands[0], attributes) : undefined;
  };

  expandInstructions(func, (instruction, builder) => {
    const [first, second] = instruction.operands;
    const resized = (value: Value) => builder.resize(value, instruction.type as IntegerType, false);
    switch (instruction.op) {
      case 'offset':
        return builder.op('add', first, resized(second));
      case 'pointerToInt':
      case 'intToPointer':
      case 'spaceCast':
        return resized(first);
      default:
        return isAccess(instruction) ? flattenAccess(instruction, builder) : undefined;
    }
  });
}

/** Returns the instructions that gave pointers. */
function retypePointers(func: Func, wide: boolean): Set<Instruction> {
  const retyped = new Set<Instruction>();
  for (const block of func.blocks) {
    for (const parameter of block.parameters) {
      if (isPointer(parameter.type)) parameter.type = flatTypeOf(parameter.type, wide);
    }
    for (const instruction of block.instructions) {
      if (!isPointer(instruction.type)) continue;
      instruction.type = flatTypeOf(instruction.type, wide);
      retyped.add(instruction);
    }
    mapUses(block, (value) =>
      value instanceof Constant && isPointer(value.type)
        ? new Constant(flatTypeOf(value.type, wide), value.value)
        : value,
    );
  }
  return retyped;
}
