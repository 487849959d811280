import { isAccess } from '../../ir/analysis/accesses.js';
import type { Builder } from '../../ir/builder.js';
import { expandInstructions, instructionsOf, mapUses } from '../../ir/edit.js';
import { Constant, type Func, type Instruction, type Value } from '../../ir/ir.js';
import { isPointer, type Type } from '../../ir/types.js';

/**
 * Makes every pointer an i32, so that the optimiser can drop the 64-bit arithmetic that only fed addresses. An `address`
 * turns it back at each access. In memory a pointer still takes 8 bytes.
 */
export function flattenPointers(func: Func): void {
  const pointerTypes = new Map<Instruction, Type>();
  const storesPointer = new Set<Instruction>();
  for (const instruction of instructionsOf(func.blocks)) {
    if (isAccess(instruction)) pointerTypes.set(instruction, instruction.operands[0].type);
    if (instruction.op === 'store' && isPointer(instruction.operands[1].type)) storesPointer.add(instruction);
  }
  const loadsPointer = retypePointers(func);
  if (isPointer(func.result)) func.result = 'i32';

  const flattenAccess = (access: Instruction, builder: Builder): Value | undefined => {
    const { operands, attributes } = access;
    operands[0] = builder.convert('address', operands[0], pointerTypes.get(access)!);
    if (storesPointer.has(access)) operands[1] = builder.convert('zext', operands[1], 'i64');
    // Memory is little-endian, so the low half comes first.
    return loadsPointer.has(access) ? builder.load('i32', operands[0], attributes) : undefined;
  };

  expandInstructions(func, (instruction, builder) => {
    const [first, second] = instruction.operands;
    switch (instruction.op) {
      case 'offset':
        return builder.op('add', first, builder.convert('trunc', second, 'i32'));
      case 'pointerToInt':
        return builder.convert('zext', first, 'i64');
      case 'intToPointer':
        return builder.convert('trunc', first, 'i32');
      case 'spaceCast':
        return first;
      default:
        return isAccess(instruction) ? flattenAccess(instruction, builder) : undefined;
    }
  });
}

/** Returns the instructions that gave pointers. */
function retypePointers(func: Func): Set<Instruction> {
  const retyped = new Set<Instruction>();
  for (const block of func.blocks) {
    for (const parameter of block.parameters) {
      if (isPointer(parameter.type)) parameter.type = 'i32';
    }
    for (const instruction of block.instructions) {
      if (!isPointer(instruction.type)) continue;
      instruction.type = 'i32';
      retyped.add(instruction);
    }
    mapUses(block, (value) =>
      value instanceof Constant && isPointer(value.type) ? new Constant('i32', value.value) : value,
    );
  }
  return retyped;
}
