/** What a load, store or atomic touches. */
import { type Instruction, isResultOf, type Value } from '../ir.js';
import { operandOf, withConstant } from '../rules/rule.js';
import { bytesOf, isPointer, type Type } from '../types.js';

/** The first operand of such an instruction is its pointer. */
export function isAccess({ op }: Instruction): boolean {
  return op === 'load' || op === 'store' || op === 'atomic' || op === 'compareExchange' || op === 'update';
}

export function loadsArray({ op, operands }: Instruction): boolean {
  return op === 'load' && (operands[0].type === 'global*' || operands[0].type === 'constant*');
}

export function accessType({ op, type, operands }: Instruction): Type {
  return op === 'store' ? operands[1].type : type;
}

export function accessBytes(access: Instruction): number {
  return bytesOf(accessType(access));
}

/** A pointer without its offsets. */
export function rootOf(pointer: Value): Value {
  let root = pointer;
  while (isResultOf(root, 'offset')) [root] = root.operands;
  return root;
}

/** A pointer as a base and a constant number of bytes. Once pointers are flattened, the base is an integer. */
export function splitPointer(pointer: Value): { base: Value; displacement: bigint } {
  const whole = operandOf(pointer, 'address') ?? pointer;
  const moved = withConstant(whole, isPointer(whole.type) ? 'offset' : 'add');
  if (!moved) return { base: whole, displacement: 0n };
  const { base, displacement } = splitPointer(moved.variable);
  return { base, displacement: displacement + moved.constant };
}
