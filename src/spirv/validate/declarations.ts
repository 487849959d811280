/** Checks constants and variables outside functions, and what any instruction has in common with them. */
import { SPACES } from '../counterparts.js';
import { type Declarations, operationOf } from '../declarations.js';
import { Op, StorageClass } from '../generated/enums.js';
import { declaresConstant, isExtensionOpcode } from '../module.js';
import { nameOf } from '../names.js';
import { instructionSetOf, isDebugSet, walkOperands } from '../operands.js';
import { invalidInstruction, type SpirvInstruction } from '../read.js';
import { bool, data, either, float, int, type Rules, rule, rulesFor, Subject } from './expectations.js';
import { checkTypes, hasRule } from './instructions.js';
import { unsupportedInstruction } from './support.js';
import { memberwise } from './value-rules.js';

const CONSTANT_RULES: Rules = rulesFor(Op, [
  ['ConstantTrue ConstantFalse SpecConstantTrue SpecConstantFalse', rule(bool, [])],
  ['Constant SpecConstant', rule(either(int, float), [])],
  ['ConstantComposite SpecConstantComposite', memberwise],
  ['ConstantNull', rule(data, [])],
]);

export function isDebugRecord(instruction: SpirvInstruction, { module }: Declarations): boolean {
  return instruction.opcode === Op.ExtInst && isDebugSet(instructionSetOf(instruction, module.definitions));
}

export function checkResultType(instruction: SpirvInstruction, declarations: Declarations): void {
  if (instruction.type && !declarations.types.has(instruction.type)) {
    throw invalidInstruction(instruction, `%${instruction.type} is not a type that is declared before it`);
  }
}

/** Whether only a driver can judge the instruction, because it is a vendor's or works on a vendor's type. */
export function isForeign(instruction: SpirvInstruction, ids: readonly number[], declarations: Declarations): boolean {
  const { opcode, type } = instruction;
  if (isExtensionOpcode(opcode) && !hasRule(opcode)) return true;
  return declarations.type(type).kind === 'foreign' || ids.some((id) => declarations.typeOf(id).kind === 'foreign');
}

/** Variables and pointers to functions count as constants outside functions, since their addresses are fixed. */
function isConstant(opcode: number): boolean {
  const others: number[] = [Op.Undef, Op.PoisonKHR, Op.Variable, Op.UntypedVariableKHR];
  return declaresConstant(opcode) || others.includes(opcode);
}

function checkVariable(variable: SpirvInstruction, { module }: Declarations): void {
  const [storage, initialiser] = variable.operands;
  // Function storage is allowed, since LLVM's translator leaves private tables outside functions.
  if (!SPACES[storage] || storage === StorageClass.Generic) {
    throw invalidInstruction(variable, `kernels have no variables in ${nameOf(StorageClass, storage)} storage`);
  }
  if (initialiser && module.linkage(variable.result)?.kind === 'import') {
    throw invalidInstruction(variable, 'it is imported, and so may not have an initialiser');
  }
}

/** For what stands among the types and is not one. */
export function checkDeclaration(declared: SpirvInstruction, declarations: Declarations): void {
  const { module } = declarations;
  if (isDebugRecord(declared, declarations)) return;
  checkResultType(declared, declarations);
  const isVendors = isExtensionOpcode(declared.opcode) && !hasRule(declared.opcode);
  if (isVendors) return;
  if (!isConstant(declared.opcode)) throw invalidInstruction(declared, 'it may not stand outside a function');

  const ids: number[] = [];
  walkOperands(declared, module.definitions, { id: (id) => ids.push(id) });
  for (const id of ids) {
    const { opcode, position } = module.definition(id);
    if (isConstant(opcode) && position < declared.position) continue;
    throw invalidInstruction(declared, `%${id} is not a constant that is declared before it`);
  }
  if (declared.opcode === Op.Variable) checkVariable(declared, declarations);

  const instruction = declarations.typed(operationOf(declared));
  if (isForeign(instruction, ids, declarations)) return;
  const constantRule = CONSTANT_RULES[declared.opcode];
  if (constantRule) constantRule(new Subject(instruction, declarations));
  else if (hasRule(instruction.opcode)) checkTypes(instruction, declarations);
  else throw unsupportedInstruction(instruction.opcode);
}
