/**
 * Takes function pointers and recursion out of a module that may not be valid, and leaves both to whoever links it. The
 * address of a function becomes its id, as a number. A call through a pointer becomes a call to an import, whose first
 * argument is that pointer, and so does each call that closes a ring.
 */
import { Editor, type Instruction } from './editor.js';
import { encodeString } from './encode.js';
import { Capability, Decoration, FunctionControl, LinkageType, Op, StorageClass } from './generated/enums.js';
import { checkLimit } from './limits.js';
import { opcodeName } from './names.js';
import type { SpirvBinary } from './read.js';

/** The names of those imports start with this. */
export const INDIRECT_CALL = '__offlane_call_indirect.';

function findRingClosers(instructions: readonly Instruction[]): Set<Instruction> {
  const calls = new Map<number, Instruction[]>();
  let current: Instruction[] = [];
  for (const instruction of instructions) {
    if (instruction.opcode === Op.Function) {
      current = [];
      calls.set(instruction.result, current);
    } else if (instruction.opcode === Op.FunctionCall) current.push(instruction);
  }
  const closers = new Set<Instruction>();
  const [open, done] = [new Set<number>(), new Set<number>()];
  const visit = (func: number): void => {
    if (done.has(func)) return;
    checkLimit('callDepth', open.add(func).size);
    for (const call of calls.get(func) ?? []) {
      if (open.has(call.operands[0])) closers.add(call);
      else visit(call.operands[0]);
    }
    open.delete(func);
    done.add(func);
  };
  for (const func of calls.keys()) visit(func);
  return closers;
}

/** Also gives the ids of the functions whose addresses are taken. */
export function numberFunctions(binary: SpirvBinary): { bytes: Uint8Array; addressed: Set<number> } {
  const editor = new Editor(binary);
  const closers = findRingClosers(binary.instructions);
  const addressed = new Set<number>();
  const [decorations, imports]: Instruction[][] = [[], []];
  const make = (opcode: number, type: number, operands: number[], result = editor.bound++) => ({
    opcode,
    type,
    result,
    operands,
  });
  const word = binary.instructions.find(({ opcode, operands }) => opcode === Op.TypeInt && operands[0] === 32)?.result;

  const numberOf = (func: number): number => {
    addressed.add(func);
    return editor.declare(Op.Constant, editor.declare(Op.TypeInt, 0, 32, 0), func);
  };

  const callThrough = (call: Instruction, operands: number[], pointerType: number): Instruction => {
    const parameters = [pointerType, ...operands.slice(1).map((id) => editor.definition(id).type)];
    const callee = make(Op.Function, call.type, [
      FunctionControl.None,
      editor.declare(Op.TypeFunction, 0, call.type, ...parameters),
    ]);
    imports.push(
      callee,
      ...parameters.map((type) => make(Op.FunctionParameter, type, [])),
      make(Op.FunctionEnd, 0, [], 0),
    );
    const name = encodeString(INDIRECT_CALL + callee.result);
    decorations.push(
      make(Op.Decorate, 0, [callee.result, Decoration.LinkageAttributes, ...name, LinkageType.Import], 0),
    );
    editor.capabilities.add(Capability.Linkage);
    return { ...call, opcode: Op.FunctionCall, operands: [callee.result, ...operands] };
  };

  const instructions = binary.instructions.flatMap((instruction): Instruction[] => {
    const { opcode, type, operands } = instruction;
    const [first, ...rest] = operands;
    if (opcode === Op.ConstantFunctionPointerINTEL && word) {
      addressed.add(first);
      const number = make(Op.Constant, word, [first]);
      return [number, { ...instruction, opcode: Op.SpecConstantOp, operands: [Op.ConvertUToPtr, number.result] }];
    }
    if (opcode === Op.FunctionPointerCallINTEL)
      return [callThrough(instruction, operands, editor.definition(first).type)];
    if (!closers.has(instruction)) return [instruction];
    const pointerType = editor.declare(Op.TypePointer, 0, StorageClass.Generic, type);
    const pointer = make(Op.ConvertUToPtr, pointerType, [numberOf(first)]);
    return [pointer, callThrough(instruction, [pointer.result, ...rest], pointerType)];
  });
  const before = (isFirst: (opcode: number) => boolean, added: Instruction[]) =>
    instructions.splice(
      instructions.findIndex(({ opcode }) => isFirst(opcode)),
      0,
      ...added,
    );
  before((opcode) => opcodeName(opcode).startsWith('OpType'), decorations);
  before((opcode) => opcode === Op.Function, imports);
  return { bytes: editor.encode(instructions), addressed };
}
