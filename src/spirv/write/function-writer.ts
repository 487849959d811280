import { alignUp } from '../../core/numbers.js';
import { reversePostOrder } from '../../ir/flow-graph.js';
import {
  type Block,
  Constant,
  type Func,
  Global,
  type Instruction,
  Parameter,
  sourceOf,
  type Value,
} from '../../ir/ir.js';
import { integerOfBits, isPointer, type PointerType, spaceOf, type Type } from '../../ir/types.js';
import { type Encodable, encodeInstruction } from '../encode.js';
import { Decoration, FunctionControl, FunctionParameterAttribute, Op, StorageClass } from '../generated/enums.js';
import { handleType } from './pictures.js';
import { type Sections, STORAGE_CLASSES } from './sections.js';

/** Writes one instruction of the IR, and gives the id of its result. */
export type Rule = (writer: FunctionWriter, instruction: Instruction) => number | undefined;

const MAX_ROW = 2 ** 15;
/** The widest integer. Memory that is aligned to more says so in a decoration. */
export const WORD_BYTES = 8;

interface Incoming {
  label: number;
  args: readonly number[];
}

/** Writes one function. Each block of the IR is one block here, so no rule may add control flow. */
export class FunctionWriter {
  readonly sections: Sections;
  /** The `Input` variables that the function reads. */
  readonly inputs = new Set<number>();
  readonly func: Func;
  readonly #ids = new Map<Value | Block, number>();
  readonly #variables: number[][] = [];
  #code: number[][] = [];

  constructor(sections: Sections, func: Func) {
    this.sections = sections;
    this.func = func;
  }

  /** No edge may lead twice from one block to another. */
  write(id: number, rule: Rule, control: number = FunctionControl.None): void {
    const { sections } = this;
    const blocks = reversePostOrder(this.func.entry);
    const incoming = new Map(blocks.map((block): [Block, Incoming[]] => [block, []]));
    const bodies = blocks.map((block) => {
      this.#code = [];
      for (const instruction of block.instructions) {
        const result = rule(this, instruction);
        if (result !== undefined) this.#ids.set(instruction, result);
      }
      for (const { target, args } of block.terminator.edges) {
        incoming.get(target)!.push({ label: this.id(block), args: this.ids(args) });
      }
      this.#terminate(block);
      return this.#code;
    });
    const { parameters, result } = this.func;
    const type = sections.declareType(
      Op.TypeFunction,
      sections.type(result),
      ...parameters.map((parameter) => this.#parameterType(parameter)),
    );
    sections.add('functions', Op.Function, sections.type(result), id, control, type);
    for (const parameter of parameters) {
      sections.add('functions', Op.FunctionParameter, this.#parameterType(parameter), this.#ownId(parameter));
      if (this.#isByValue(parameter))
        sections.decorate(this.#ownId(parameter), Decoration.FuncParamAttr, FunctionParameterAttribute.ByVal);
    }
    for (const [at, block] of blocks.entries()) {
      sections.add('functions', Op.Label, this.id(block));
      sections.append('functions', at === 0 ? this.#variables : this.#phis(block, incoming.get(block)!));
      sections.append('functions', bodies[at]);
    }
    sections.add('functions', Op.FunctionEnd);
  }

  id(value: Value | Block): number {
    if (value instanceof Constant) {
      if (!isPointer(value.type) || value.value === 0n) return this.sections.constant(value);
      return this.emit(Op.ConvertUToPtr, value.type, this.constant('i64', value.value));
    }
    if (value instanceof Global) return this.emit(Op.Bitcast, value.type, this.#declareGlobal(value));
    return this.#isByValue(value) ? this.emit(Op.Bitcast, 'private*', this.#ownId(value)) : this.#ownId(value);
  }

  ids(values: readonly (Value | Block)[]): number[] {
    return values.map((value) => this.id(value));
  }

  constant(type: Type, value: number | bigint): number {
    return this.sections.constant(new Constant(type, value));
  }

  /** The type is the IR's, or the id of one that the IR lacks. */
  emit(opcode: number, type: Type | number, ...operands: Encodable[]): number {
    const id = this.sections.newId();
    this.perform(opcode, typeof type === 'number' ? type : this.sections.type(type), id, ...operands);
    return id;
  }

  /** An instruction with no result. */
  perform(opcode: number, ...operands: Encodable[]): void {
    this.#code.push(encodeInstruction(opcode, ...operands));
  }

  /** An instruction of OpenCL.std. */
  extended(number: number, type: Type, ...operands: Encodable[]): number {
    const { sections } = this;
    const set = sections.once('OpenCL.std', (id) => sections.add('imports', Op.ExtInstImport, id, 'OpenCL.std'));
    return this.emit(Op.ExtInst, type, set, number, ...operands);
  }

  /** The pointer, as one to `pointee`. */
  typedPointer(pointer: Value, pointee: Type): number {
    if (pointee === 'i8') return this.id(pointer);
    const type = this.sections.pointerType(spaceOf(pointer.type as PointerType), this.sections.type(pointee));
    return this.emit(Op.Bitcast, type, this.id(pointer));
  }

  /** A private variable of the type with this id. */
  variable(type: number): number {
    const id = this.sections.newId();
    this.#variables.push(
      encodeInstruction(Op.Variable, this.sections.pointerType('private', type), id, StorageClass.Function),
    );
    return id;
  }

  /** Raw memory is an array of integers as wide as its alignment, or rows of them if one instruction cannot list them. */
  memoryType(bytes: number, alignment: number): number {
    const width = Math.min(alignment, WORD_BYTES);
    const length = Math.ceil(bytes / width);
    const row = this.#arrayType(this.sections.type(integerOfBits(width * 8)), Math.min(length, MAX_ROW));
    return length > MAX_ROW ? this.#arrayType(row, Math.ceil(length / MAX_ROW)) : row;
  }

  #ownId(value: Value | Block): number {
    if (!this.#ids.has(value)) this.#ids.set(value, this.sections.newId());
    return this.#ids.get(value)!;
  }

  /** A kernel's parameter that points to private memory stands for a value of the launch, which is copied there. */
  #isByValue(value: Value | Block): boolean {
    const { entry, entryPoint } = this.func;
    return value instanceof Parameter && value.type === 'private*' && value.block === entry && entryPoint !== undefined;
  }

  #parameterType(parameter: Parameter): number {
    const { sections } = this;
    if (this.func.entryPoint && sourceOf(this.func, parameter).handle) return handleType(this, parameter);
    if (!this.#isByValue(parameter)) return sections.type(parameter.type);
    const { size, alignment } = sourceOf(this.func, parameter);
    return sections.pointerType('private', sections.declareType(Op.TypeStruct, this.memoryType(size, alignment)));
  }

  #arrayType(element: number, length: number): number {
    return this.sections.declareType(Op.TypeArray, element, this.constant('i64', length));
  }

  #phis({ parameters }: Block, incoming: readonly Incoming[]): number[][] {
    return parameters.map((parameter, at) => {
      const pairs = incoming.flatMap(({ label, args }) => [args[at], label]);
      return encodeInstruction(Op.Phi, this.sections.type(parameter.type), this.id(parameter), pairs);
    });
  }

  #terminate({ terminator: { kind, operands, edges } }: Block): void {
    const ids = this.ids([...operands, ...edges.map(({ target }) => target)]);
    if (kind === 'jump') this.perform(Op.Branch, ids);
    else if (kind === 'branch') this.perform(Op.BranchConditional, ids);
    else this.perform(operands.length > 0 ? Op.ReturnValue : Op.Return, ids);
  }

  #declareGlobal(global: Global): number {
    const { sections } = this;
    return sections.once(global, (id) => {
      const space = spaceOf(global.type);
      const type = this.memoryType(global.size, global.alignment);
      const initialiser = space === 'constant' ? [this.#initialiserOf(global, type)] : [];
      sections.declareVariable(id, STORAGE_CLASSES[space], type, initialiser);
      sections.decorate(id, Decoration.Alignment, global.alignment);
      if (space === 'constant') sections.decorate(id, Decoration.Constant);
    });
  }

  #initialiserOf(global: Global, type: number): number {
    const { initialiser } = global;
    if (!initialiser) return this.sections.declareConstant(Op.ConstantNull, type);
    const alignment = Math.min(global.alignment, WORD_BYTES);
    const size = alignUp(global.size, alignment);
    const rowBytes = Math.min(size, MAX_ROW * alignment);
    const rows = Array.from({ length: Math.ceil(size / rowBytes) }, (_, row) => {
      const elements = Array.from({ length: rowBytes / alignment }, (_, at) => {
        const start = row * rowBytes + at * alignment;
        const word = initialiser
          .subarray(start, start + alignment)
          .reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n);
        return this.constant(integerOfBits(alignment * 8), word);
      });
      return this.sections.declareConstant(Op.ConstantComposite, this.memoryType(rowBytes, alignment), elements);
    });
    return rows.length === 1 ? rows[0] : this.sections.declareConstant(Op.ConstantComposite, type, rows);
  }
}
