/**
 * clang 22 guesses the types of pointers as it writes an OpenMP image, and they seldom agree: a cast changes its pointee,
 * a call passes one type for another, and shared memory is reached through `Function` pointers. LLVM's own pointers have
 * no types, so nothing is lost by making each a generic pointer to bytes, and casting it wherever a type is needed.
 * Nothing here has been validated, so every look-up allows for anything.
 */
import { ACCESS_CHAINS, POINTER_ACCESS_CHAINS } from './constants.js';
import { Editor, type Instruction } from './editor.js';
import { Capability, Decoration, FunctionParameterAttribute, Op, StorageClass } from './generated/enums.js';
import { opcodeName } from './names.js';
import { type Definitions, walkOperands } from './operands.js';
import type { SpirvBinary, SpirvInstruction } from './read.js';
import { collectDefinitions } from './validate/grammar.js';

const CASTS: readonly number[] = [Op.PtrCastToGeneric, Op.GenericCastToPtr, Op.Bitcast];
/** Where the value is among the operands of an instruction that stores it through its first. */
const STORED: Readonly<Record<number, number | undefined>> = { [Op.Store]: 1, [Op.AtomicStore]: 3 };

const TABLE_ALIGNMENT = 128;

class Eraser {
  private readonly editor: Editor;
  private readonly definitions: Definitions;
  private readonly byte: number;
  /** The one type that every pointer gets. */
  private readonly pointer: number;
  /** By variable: its address, as such a pointer. */
  private readonly addresses = new Map<number, number>();
  private readonly pointerTypes = new Map<string, number>();
  private readonly copiedParameters = new Set<number>();
  /** A function's variables come first, so what uses them waits until after the last. */
  private readonly afterVariables: (() => void)[] = [];
  private readonly output: Instruction[] = [];
  private isInFunction = false;

  constructor(binary: SpirvBinary) {
    this.editor = new Editor(binary);
    this.definitions = collectDefinitions(binary);
    this.editor.capabilities.add(Capability.Int8).add(Capability.GenericPointer);
    const byte = binary.instructions.find(({ opcode, operands }) => opcode === Op.TypeInt && operands[0] === 8);
    this.byte = byte?.result ?? this.editor.bound++;
    this.pointer = this.editor.bound++;
  }

  erase(instructions: readonly SpirvInstruction[]): Uint8Array {
    const firstType = instructions.find(({ opcode }) => opcodeName(opcode).startsWith('OpType'));
    for (const instruction of instructions) {
      if (instruction === firstType) {
        this.output.push({ opcode: Op.TypeInt, type: 0, result: this.byte, operands: [8, 0] });
        this.output.push({
          opcode: Op.TypePointer,
          type: 0,
          result: this.pointer,
          operands: [StorageClass.Generic, this.byte],
        });
      }
      if (instruction.result !== this.byte) this.rewrite(instruction);
    }
    return this.editor.encode(this.output);
  }

  private rewrite(original: SpirvInstruction): void {
    const { opcode, result, operands } = original;
    if (opcode === Op.TypePointer || opcode === Op.TypeForwardPointer) return;
    if (opcode === Op.Decorate && operands[1] === Decoration.FuncParamAttr) {
      if (operands[2] === FunctionParameterAttribute.ByVal) this.copiedParameters.add(operands[0]);
      if (operands[2] === FunctionParameterAttribute.ByVal || operands[2] === FunctionParameterAttribute.Sret) return;
    }
    if (opcode === Op.Decorate && operands[1] === Decoration.Alignment && this.isTable(operands[0])) return;
    this.isInFunction ||= opcode === Op.Function;
    if (opcode === Op.FunctionEnd) this.afterVariables.length = 0;
    if (opcode !== Op.Variable && opcode !== Op.FunctionParameter && opcode !== Op.Label && opcode !== Op.Line) {
      while (this.afterVariables.length > 0) this.afterVariables.shift()!();
    }
    if (opcode === Op.Variable) this.variable(original);
    else if (opcode === Op.LifetimeStart) this.lifetime(original);
    else if (opcode === Op.SpecConstantOp)
      this.operation({ ...original, opcode: operands[0], operands: operands.slice(1) });
    else if (opcode !== Op.LifetimeStop) this.operation(original, false);
    if (this.copiedParameters.has(result)) this.afterVariables.unshift(() => this.copyParameter(result));
  }

  private erased(type: number): number {
    return this.editor.definition(type).opcode === Op.TypePointer ? this.pointer : type;
  }

  /** What clang took a pointer to point to. */
  private pointeeOf(value: number): number {
    return this.erased(this.editor.typeOf(value).operands[1]);
  }

  private pointerType(storage: number, pointee: number): number {
    const key = `${storage} ${pointee}`;
    if (!this.pointerTypes.has(key)) {
      const result = this.editor.bound++;
      const list = this.isInFunction ? this.editor.declarations : this.output;
      list.push({ opcode: Op.TypePointer, type: 0, result, operands: [storage, pointee] });
      this.pointerTypes.set(key, result);
    }
    return this.pointerTypes.get(key)!;
  }

  /** Outside functions, an operation makes a constant. */
  private emit(opcode: number, type: number, operands: number[], result = this.editor.bound++): number {
    const constant = { opcode: Op.SpecConstantOp, operands: [opcode, ...operands] };
    this.output.push({ opcode, type, result, operands, ...(!this.isInFunction && constant) });
    return result;
  }

  private typed(pointer: number, pointee: number): number {
    return pointee === this.byte
      ? pointer
      : this.emit(Op.Bitcast, this.pointerType(StorageClass.Generic, pointee), [pointer]);
  }

  private addressOf(variable: number, storage: number): number {
    return this.emit(Op.PtrCastToGeneric, this.pointer, [
      this.emit(Op.Bitcast, this.pointerType(storage, this.byte), [variable]),
    ]);
  }

  private use(id: number): number {
    return this.addresses.get(id) ?? this.erased(id);
  }

  /** clang writes a memset as a copy from a constant table of bytes, and states the alignment of the target for both. */
  private isTable(id: number): boolean {
    const { opcode, operands } = this.editor.definition(id);
    return opcode === Op.Variable && operands[0] === StorageClass.UniformConstant;
  }

  private variable({ result, operands: [declared, initialiser] }: Instruction): void {
    const isStatic = !this.isInFunction && declared !== StorageClass.Workgroup;
    const storage = isStatic ? StorageClass.CrossWorkgroup : declared;
    const pointee = initialiser ? this.erased(this.editor.definition(initialiser).type) : this.pointeeOf(result);
    const operands = initialiser ? [storage, this.use(initialiser)] : [storage];
    this.output.push({ opcode: Op.Variable, type: this.pointerType(storage, pointee), result, operands });
    if (this.isTable(result)) this.editor.decorate(result, Decoration.Alignment, TABLE_ALIGNMENT);
    const takeAddress = () => this.addresses.set(result, this.addressOf(result, storage));
    if (this.isInFunction) this.afterVariables.push(takeAddress);
    else takeAddress();
  }

  /** A parameter that is passed by value has lost the type that gave its size, so its copy is made here. */
  private copyParameter(parameter: number): void {
    const pointee = this.pointeeOf(parameter);
    const copy = this.emit(Op.Variable, this.pointerType(StorageClass.Function, pointee), [StorageClass.Function]);
    this.afterVariables.push(() => {
      this.emit(Op.CopyMemory, 0, [copy, this.typed(parameter, pointee)], 0);
      this.addresses.set(parameter, this.addressOf(copy, StorageClass.Function));
    });
  }

  /** It is kept for the size that it states, by which `regrowArrays` goes. */
  private lifetime({ operands: [pointer, bytes] }: Instruction): void {
    const cast = this.editor.definition(pointer);
    const { opcode, result } = CASTS.includes(cast.opcode) ? this.editor.definition(cast.operands[0]) : cast;
    if (opcode === Op.Variable) this.emit(Op.LifetimeStart, 0, [result, bytes], 0);
  }

  private operation(original: SpirvInstruction, isOperation = true): void {
    const { opcode, result } = original;
    const type = this.erased(original.type);
    const operands = [...original.operands];
    walkOperands(original, this.definitions, { id: (id, index) => (operands[index] = this.use(id)) });
    const [first] = original.operands;
    const emit = (opcode: number) => {
      if (isOperation) this.emit(opcode, type, operands, result);
      else this.output.push({ opcode, type, result, operands });
    };

    if (ACCESS_CHAINS.includes(opcode) || POINTER_ACCESS_CHAINS.includes(opcode)) {
      const indexes = operands.slice(1);
      const base = this.pointeeOf(first);
      const reached = indexes
        .slice(ACCESS_CHAINS.includes(opcode) ? 0 : 1)
        .reduce((whole, index) => this.member(whole, index), base);
      const chain = this.emit(opcode, this.pointerType(StorageClass.Generic, reached), [
        this.typed(operands[0], base),
        ...indexes,
      ]);
      this.emit(Op.Bitcast, type, [chain], result);
      return;
    }
    const stored = STORED[opcode];
    if (stored)
      operands[0] = this.typed(operands[0], this.erased(this.editor.definition(original.operands[stored]).type));
    else if (opcode === Op.Load || opcodeName(opcode).startsWith('OpAtomic'))
      operands[0] = this.typed(operands[0], type);
    else if (opcode === Op.CopyMemory)
      for (const at of [0, 1]) operands[at] = this.typed(operands[at], this.pointeeOf(first));
    else if (opcode === Op.ExtInst && this.isInFunction) {
      const last = original.operands.length > 2 ? original.operands.at(-1)! : 0;
      if (this.editor.typeOf(last).opcode === Op.TypePointer)
        operands.push(this.typed(operands.pop()!, this.pointeeOf(last)));
    }
    emit(CASTS.includes(opcode) ? Op.Bitcast : opcode);
  }

  private member(whole: number, index: number): number {
    const { opcode, operands } = this.editor.definition(whole);
    return this.erased(operands[opcode === Op.TypeStruct ? (this.editor.definition(index).operands[0] ?? 0) : 0]);
  }
}

export function erasePointerTypes(binary: SpirvBinary): Uint8Array {
  return new Eraser(binary).erase(binary.instructions);
}
