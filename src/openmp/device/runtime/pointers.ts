/** Follows pointers through one function that has no calls but to the runtime. */
import { expandInstructions, instructionsOf } from '../../../ir/edit.js';
import { type Func, type Instruction, integerOf, isResultOf, type Value } from '../../../ir/ir.js';
import { cleanUp } from '../../../ir/passes/optimise.js';
import { operandOf } from '../../../ir/rules/rule.js';
import { isPointer } from '../../../ir/types.js';

const COMPARISONS: ReadonlySet<string> = new Set(['eq', 'ne', 'ult', 'ule', 'slt', 'sle']);

/** What a pointer was moved or cast from, and by how many bytes. That is NaN if it is not a constant. */
export function placeOf(pointer: Value): { root: Value; offset: number } {
  if (isResultOf(pointer, 'spaceCast')) return placeOf(pointer.operands[0]);
  if (!isResultOf(pointer, 'offset')) return { root: pointer, offset: 0 };
  const { root, offset } = placeOf(pointer.operands[0]);
  return { root, offset: offset + Number(integerOf(pointer.operands[1])) };
}

/** The loads or the stores of the pointers in one of clang's lists, each with its index. */
export function entriesOf(func: Func, list: Value, op: 'load' | 'store'): [index: number, access: Instruction][] {
  const { root } = placeOf(list);
  return instructionsOf(func.blocks)
    .filter((access) => access.op === op && placeOf(access.operands[0]).root === root)
    .map((access) => [placeOf(access.operands[0]).offset / 8, access]);
}

/** Gives a test of whether a value is a source, or is computed from one. It does not follow values through memory. */
function derivedFrom(func: Func, isSource: (value: Value) => boolean): (value: Value) => boolean {
  const derived = new Set<Value>();
  const isDerived = (value: Value) => derived.has(value) || isSource(value);
  for (let known = -1; known < derived.size; ) {
    known = derived.size;
    for (const { instructions, terminator } of func.blocks) {
      for (const instruction of instructions) {
        const { op, effect, operands } = instruction;
        if (effect === 'pure' && !COMPARISONS.has(op) && operands.some(isDerived)) derived.add(instruction);
      }
      for (const { target, args } of terminator.edges) {
        for (const [at, arg] of args.entries()) if (isDerived(arg)) derived.add(target.parameters[at]);
      }
    }
  }
  return isDerived;
}

export function mayWriteThrough(func: Func, pointers: readonly Value[]): boolean {
  const isDerived = derivedFrom(func, (value) => pointers.includes(value));
  return instructionsOf(func.blocks).some(
    ({ op, effect, operands }) => op !== 'load' && effect === 'write' && operands.some(isDerived),
  );
}

/** Unless an address in private or local memory is stored, a pointer that is loaded or made from a number is a global one. */
export function settleSpaces(func: Func): void {
  const isNear = derivedFrom(func, ({ type }) => type === 'private*' || type === 'local*');
  const isAddress = (value: Value) => isNear(value) && (value.type === 'i64' || isPointer(value.type));
  const storesAddress = ({ op, effect, operands }: Instruction) =>
    effect === 'write' && op !== 'printf' && operands.slice(1).some(isAddress);
  if (instructionsOf(func.blocks).some(storesAddress)) return;
  expandInstructions(func, (instruction, builder) => {
    const { op, type, operands, attributes } = instruction;
    if (type !== 'generic*' || isNear(instruction) || (op !== 'load' && op !== 'intToPointer')) return undefined;
    return builder.convert('spaceCast', builder.emit(op, 'global*', operands, attributes), type);
  });
  cleanUp(func);
}

/** The host has 32-bit pointers. A region may only pass on an address of the program's, and that must keep all its bits. */
export function moveAddressesAsNumbers(func: Func): void {
  expandInstructions(func, ({ op, type, operands, attributes }, builder) => {
    const numberOf = (pointer: Value) => {
      const specific = operandOf(pointer, 'spaceCast');
      return builder.reinterpret(specific?.type === 'global*' ? specific : pointer, 'i64');
    };
    if (op === 'pointerToInt') return numberOf(operands[0]);
    if (op === 'store' && isPointer(operands[1].type)) operands[1] = numberOf(operands[1]);
    return op === 'load' && isPointer(type)
      ? builder.reinterpret(builder.load('i64', operands[0], attributes), type)
      : undefined;
  });
}
