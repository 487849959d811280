/** Reads and checks the instructions that declare types. */
import type { Declarations } from './declarations.js';
import { Capability, Decoration, Op } from './generated/enums.js';
import { checkLimit } from './limits.js';
import { isExtensionOpcode } from './module.js';
import { nameOf, opcodeName } from './names.js';
import { invalidInstruction, type SpirvInstruction } from './read.js';
import {
  arrayType,
  BOOL,
  foreignType,
  functionType,
  handleType,
  isData,
  isScalar,
  numberType,
  type PointerType,
  pointerType,
  type SpirvType,
  structType,
  typeName,
  VOID,
  vectorType,
} from './types.js';
import { unsupportedInstruction } from './validate/support.js';

/** For each width, the capabilities of which it needs one. */
const WIDTHS: Readonly<Record<'int' | 'float', Readonly<Record<number, number[] | undefined>>>> = {
  int: { 8: [Capability.Int8], 16: [Capability.Int16], 32: [Capability.Kernel], 64: [Capability.Int64] },
  float: { 16: [Capability.Float16, Capability.Float16Buffer], 32: [Capability.Kernel], 64: [Capability.Float64] },
};

class TypeDeclaration {
  private readonly instruction: SpirvInstruction;
  private readonly operands: number[];
  private readonly source: Declarations;

  constructor(instruction: SpirvInstruction, source: Declarations) {
    this.instruction = instruction;
    this.operands = instruction.operands;
    this.source = source;
  }

  read(): SpirvType {
    const { opcode, result, operands } = this.instruction;
    const { module } = this.source;
    switch (opcode) {
      case Op.TypeVoid:
        return VOID;
      case Op.TypeBool:
        return BOOL;
      case Op.TypeInt:
        this.expect(operands[1] === 0, "a kernel's integer types have no sign");
        return this.number('int');
      case Op.TypeFloat:
        return operands.length > 1 ? foreignType(`f${operands[0]} in a special encoding`) : this.number('float');
      case Op.TypeVector:
        return this.vector();
      case Op.TypeArray:
        return arrayType(this.data(operands[0]), this.arrayLength());
      case Op.TypeStruct: {
        const members = operands.map((id) => this.data(id));
        return structType(module.describe(result), members, !!module.decoration(result, Decoration.CPacked));
      }
      case Op.TypeOpaque:
        return structType(module.describe(result), [], false);
      case Op.TypeForwardPointer:
        return this.forwardPointer();
      case Op.TypePointer:
        return this.pointer();
      case Op.TypeFunction: {
        const parameters = operands.slice(1).map((id) => this.data(id));
        return functionType(this.type(operands[0]) === VOID ? VOID : this.data(operands[0]), parameters);
      }
      case Op.TypeImage:
        this.checkImage();
        return handleType(opcode, operands);
      case Op.TypeSampledImage: {
        const image = this.type(operands[0]);
        this.expect(image.kind === 'handle' && image.opcode === Op.TypeImage, 'its operand is not an image type');
        return handleType(opcode, image.operands);
      }
      case Op.TypeSampler:
      case Op.TypeEvent:
        return handleType(opcode, operands);
      default:
        if (!isExtensionOpcode(opcode) || !result) throw unsupportedInstruction(opcode);
        return foreignType(opcodeName(opcode));
    }
  }

  private expect(holds: boolean, problem: string): asserts holds {
    if (!holds) throw invalidInstruction(this.instruction, problem);
  }

  private has(capability: number): boolean {
    return this.source.module.capabilities.has(capability);
  }

  private type(id: number): SpirvType {
    const type = this.source.types.get(id);
    this.expect(type !== undefined, `%${id} is not a type that is declared before it`);
    return type;
  }

  private data(id: number): SpirvType {
    const type = this.type(id);
    this.expect(isData(type), `${type.kind} has no values`);
    return type;
  }

  private number(kind: 'int' | 'float'): SpirvType {
    const [bits] = this.operands;
    const needs = WIDTHS[kind][bits];
    const anyWidth = kind === 'int' && bits > 0 && this.has(Capability.ArbitraryPrecisionIntegersALTERA);
    if (!needs && anyWidth) return bits < 64 ? numberType(kind, bits) : foreignType(`i${bits}`);
    this.expect(needs !== undefined, `no such type has ${bits} bits`);
    const allowed = anyWidth || needs.some((capability) => this.has(capability));
    this.expect(allowed, `it needs the capability ${nameOf(Capability, needs[0])}`);
    return numberType(kind, bits);
  }

  private vector(): SpirvType {
    const element = this.type(this.operands[0]);
    const count = this.operands[1];
    const usualCount = [2, 3, 4].includes(count) || ([8, 16].includes(count) && this.has(Capability.Vector16));
    if (usualCount && isScalar(element)) return vectorType(element, count);
    const ofPointers = element.kind === 'pointer' && this.has(Capability.MaskedGatherScatterINTEL);
    const elementAllowed = isScalar(element) || element.kind === 'foreign' || ofPointers;
    this.expect(elementAllowed, `a vector cannot hold ${typeName(element)}`);
    const countAllowed = usualCount || (count > 0 && this.has(Capability.VectorAnyINTEL));
    this.expect(countAllowed, `a vector has 2, 3 or 4 components, or 8 or 16 with Vector16, not ${count}`);
    return foreignType(`a vector of ${count} ${element.kind} values`);
  }

  private arrayLength(): bigint {
    const length = this.source.integer(this.operands[1]);
    this.expect(length !== undefined, 'its length is not an integer constant that is declared before it');
    this.expect(length > 0n, 'its length is 0');
    return length;
  }

  private forwardPointer(): PointerType {
    const [id, storage] = this.operands;
    const { opcode, operands } = this.source.module.definition(id);
    this.expect(opcode === Op.TypePointer && operands[0] === storage, `%${id} is not a pointer type of that storage`);
    const pointee = this.source.module.definition(operands[1]);
    this.expect(pointee.opcode === Op.TypeStruct, `%${id} does not point to a struct`);
    return (this.source.types.get(id) as PointerType | undefined) ?? pointerType(storage, VOID);
  }

  private pointer(): PointerType {
    const pointer = pointerType(this.operands[0], this.type(this.operands[1]));
    const announced = this.source.types.get(this.instruction.result) as PointerType | undefined;
    return announced ? Object.assign(announced, pointer) : pointer;
  }

  private checkImage(): void {
    const [sampledType, , depth, arrayed, multisampled, sampled, , access] = this.operands;
    this.expect(this.type(sampledType) === VOID && sampled === 0, "a kernel's images have no sampled type");
    this.expect(depth <= 2 && arrayed <= 1 && multisampled <= 1, 'one of its flags is out of range');
    this.expect(access !== undefined, "a kernel's images need an access qualifier");
  }
}

export function declareType(instruction: SpirvInstruction, source: Declarations): void {
  const type = new TypeDeclaration(instruction, source).read();
  checkLimit('nesting', type.depth);
  source.types.set(instruction.opcode === Op.TypeForwardPointer ? instruction.operands[0] : instruction.result, type);
}
