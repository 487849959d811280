import { SOURCE_LINE_PREFIX } from '../../core/signature.js';
import { Constant, type Func, type Global } from '../../ir/ir.js';
import { bitsOf, isFloat, isPointer, type Space, spaceOf, type Type } from '../../ir/types.js';
import {
  type Encodable,
  encodeFloat,
  encodeInstruction,
  encodeInteger,
  encodeModule,
  spirvVersion,
} from '../encode.js';
import { AddressingModel, Capability, MemoryModel, Op, StorageClass } from '../generated/enums.js';

export const STORAGE_CLASSES: Readonly<Record<Space, number>> = {
  global: StorageClass.CrossWorkgroup,
  constant: StorageClass.UniformConstant,
  local: StorageClass.Workgroup,
  private: StorageClass.Function,
  generic: StorageClass.Generic,
};

const TYPE_CAPABILITIES: Partial<Record<Type, number>> = {
  i8: Capability.Int8,
  i16: Capability.Int16,
  i64: Capability.Int64,
  f64: Capability.Float64,
};

/** In the order of the specification's logical layout. */
const SECTIONS = [
  'capabilities',
  'extensions',
  'imports',
  'memoryModel',
  'entryPoints',
  'executionModes',
  'strings',
  'names',
  'decorations',
  'declarations',
  'functions',
] as const;

type Section = (typeof SECTIONS)[number];

/** A module under construction. Types, constants and capabilities are declared once, when they are first used. */
export class Sections {
  readonly #sections = new Map(SECTIONS.map((name): [Section, number[][]] => [name, []]));
  readonly #known = new Map<string | Global | Func, number>();
  #bound = 1;

  constructor() {
    this.require(Capability.Addresses);
    this.require(Capability.Kernel);
    this.add('memoryModel', Op.MemoryModel, AddressingModel.Physical64, MemoryModel.OpenCL);
  }

  newId(): number {
    return this.#bound++;
  }

  add(section: Section, opcode: number, ...operands: Encodable[]): void {
    this.append(section, [encodeInstruction(opcode, ...operands)]);
  }

  append(section: Section, instructions: readonly number[][]): void {
    for (const instruction of instructions) this.#sections.get(section)!.push(instruction);
  }

  /** Those of an `OpLine` that carries the whole description of a line. */
  lineOperands(line: string): number[] {
    const text = SOURCE_LINE_PREFIX + line;
    return [this.once(text, (id) => this.add('strings', Op.String, id, text)), 0, 0];
  }

  /** Runs `declare` the first time that `key` is asked for. What it uses is declared before it. */
  once(key: string | Global | Func, declare: (id: number) => void): number {
    let id = this.#known.get(key);
    if (id === undefined) {
      id = this.newId();
      this.#known.set(key, id);
      declare(id);
    }
    return id;
  }

  require(capability: number, extension?: string): void {
    this.once(`capability ${capability}`, () => this.add('capabilities', Op.Capability, capability));
    if (extension) this.once(extension, () => this.add('extensions', Op.Extension, extension));
  }

  decorate(id: number, decoration: number, ...operands: Encodable[]): void {
    this.add('decorations', Op.Decorate, id, decoration, ...operands);
  }

  declareType(opcode: number, ...operands: number[]): number {
    return this.once(`${opcode} ${operands}`, (id) => this.add('declarations', opcode, id, operands));
  }

  declareConstant(opcode: number, type: number, operands: readonly number[] = []): number {
    return this.once(`${opcode} ${type} ${operands}`, (id) => this.add('declarations', opcode, type, id, operands));
  }

  /** A variable outside functions. */
  declareVariable(id: number, storage: number, pointee: number, initialiser: readonly number[] = []): void {
    this.add('declarations', Op.Variable, this.declareType(Op.TypePointer, storage, pointee), id, storage, initialiser);
  }

  pointerType(space: Space, pointee: number): number {
    if (space === 'generic') this.require(Capability.GenericPointer);
    return this.declareType(Op.TypePointer, STORAGE_CLASSES[space], pointee);
  }

  /** The IR's pointers have no type, so they point to bytes. */
  type(type: Type): number {
    const capability = TYPE_CAPABILITIES[type];
    if (capability !== undefined) this.require(capability);
    if (type === 'void') return this.declareType(Op.TypeVoid);
    if (type === 'bool') return this.declareType(Op.TypeBool);
    if (isPointer(type)) return this.pointerType(spaceOf(type), this.type('i8'));
    return isFloat(type) ? this.declareType(Op.TypeFloat, bitsOf(type)) : this.declareType(Op.TypeInt, bitsOf(type), 0);
  }

  constant({ type, value }: Constant): number {
    const typeId = this.type(type);
    if (type === 'bool') return this.declareConstant(value ? Op.ConstantTrue : Op.ConstantFalse, typeId);
    if (isPointer(type)) return this.declareConstant(Op.ConstantNull, typeId);
    const words =
      typeof value === 'bigint' ? encodeInteger(value, bitsOf(type)) : encodeFloat(value, type === 'f32' ? 32 : 64);
    return this.declareConstant(Op.Constant, typeId, words);
  }

  /** A constant of 32 bits, such as a scope. */
  word(value: number): number {
    return this.constant(new Constant('i32', value));
  }

  encode(version = spirvVersion(1, 2)): Uint8Array {
    return encodeModule({ version, generator: 0, bound: this.#bound }, [...this.#sections.values()].flat());
  }
}
