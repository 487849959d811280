/** A module's types and constants. Both depend on the values of its specialization constants. */
import { OffloadError } from '../core/error.js';
import { type Datum, evaluate, isConstantOperation, type TypedDatum } from './constants.js';
import { Decoration, Op } from './generated/enums.js';
import { checkLimit } from './limits.js';
import { declaresType, type SpirvModule } from './module.js';
import { opcodeName } from './names.js';
import { literalValue, walkOperands } from './operands.js';
import { invalidInstruction, type SpirvInstruction } from './read.js';
import { declareType } from './type-declarations.js';
import { type FunctionType, type SpirvType, VOID, widthOf } from './types.js';

export type SpecConstants = ReadonlyMap<number, Uint8Array>;

export interface TypedInstruction extends SpirvInstruction {
  /** Void where there is no result. */
  resultType: SpirvType;
}

/** What is known of the values that ids name. */
export interface Typing {
  typeOf(id: number): SpirvType;
  integer(id: number): bigint | undefined;
}

/** The operation inside an `OpSpecConstantOp`, as an instruction of its own. Any other instruction is its own. */
export function operationOf<Kind extends SpirvInstruction>(instruction: Kind): Kind {
  if (instruction.opcode !== Op.SpecConstantOp) return instruction;
  const [opcode, ...operands] = instruction.operands;
  return { ...instruction, opcode, operands };
}

export class Declarations implements Typing {
  readonly module: SpirvModule;
  readonly types = new Map<number, SpirvType>();
  private readonly data = new Map<number, Datum>();
  private readonly depths = new Map<number, number>();
  private readonly specConstants: SpecConstants;

  /** `check` sees each instruction that is not a type before its value is worked out. */
  constructor(
    module: SpirvModule,
    specConstants: SpecConstants,
    check: (instruction: SpirvInstruction, declarations: Declarations) => void,
  ) {
    this.module = module;
    this.specConstants = specConstants;
    for (const instruction of module.declarations) {
      if (declaresType(instruction.opcode)) {
        declareType(instruction, this);
        continue;
      }
      check(instruction, this);
      const datum = this.valueOf(instruction);
      if (datum !== undefined) this.data.set(instruction.result, datum);
    }
  }

  /** The type that an id declares. No id, as for an instruction without a result, gives void. */
  type(id: number): SpirvType {
    return this.types.get(id) ?? VOID;
  }

  /** The type of the value that an id names. Types, labels and functions are not values, and give void. */
  typeOf(id: number): SpirvType {
    const { opcode, type } = this.module.definition(id);
    return opcode === Op.Function ? VOID : this.type(type);
  }

  /** The type of the function that an id names. */
  signatureOf(func: number): FunctionType {
    return this.type(this.module.definition(func).operands[1]) as FunctionType;
  }

  typed({ opcode, type, result, operands, position }: SpirvInstruction): TypedInstruction {
    return { opcode, type, result, operands, position, resultType: this.type(type) };
  }

  /** The value of a constant, or the address of a variable outside functions. */
  datum(id: number): Datum | undefined {
    return this.data.get(id);
  }

  /** The unsigned value of an integer constant. */
  integer(id: number): bigint | undefined {
    const datum = this.data.get(id);
    return typeof datum === 'bigint' && this.typeOf(id).kind === 'int' ? datum : undefined;
  }

  private valueOf(instruction: SpirvInstruction): Datum | undefined {
    const { opcode, result, operands } = instruction;
    switch (opcode) {
      case Op.ConstantFalse:
      case Op.ConstantNull:
      case Op.Undef:
        return 0n;
      case Op.ConstantTrue:
        return 1n;
      case Op.SpecConstantFalse:
      case Op.SpecConstantTrue:
        return (this.override(result) ?? opcode === Op.SpecConstantTrue) ? 1n : 0n;
      case Op.Constant:
        return BigInt.asUintN(widthOf(this.typeOf(result)), literalValue(operands));
      case Op.SpecConstant:
        return this.override(result) ?? BigInt.asUintN(widthOf(this.typeOf(result)), literalValue(operands));
      case Op.ConstantComposite:
      case Op.SpecConstantComposite:
        return this.operandData(result, operands)?.map(({ datum }) => datum);
      case Op.SpecConstantOp:
        return this.evaluateOperation(operationOf(instruction));
      case Op.Variable:
        return { variable: result, offset: 0n };
      default:
        return undefined;
    }
  }

  private override(id: number): bigint | undefined {
    const [specId] = this.module.decoration(id, Decoration.SpecId) ?? [];
    const bytes = this.specConstants.get(specId);
    if (!bytes) return undefined;
    const { size } = this.typeOf(id);
    if (bytes.length !== size) {
      const problem = `Specialization constant ${specId} takes ${size} bytes, but ${bytes.length} were given.`;
      throw new OffloadError('INVALID_ARGUMENT', problem);
    }
    return bytes.reduceRight((bits, byte) => (bits << 8n) | BigInt(byte), 0n);
  }

  private operandData(result: number, ids: readonly number[]): TypedDatum[] | undefined {
    const depth = ids.reduce((deepest, id) => Math.max(deepest, this.depths.get(id) ?? 0), 0) + 1;
    checkLimit('nesting', depth);
    this.depths.set(result, depth);
    const known = ids.every((id) => this.data.has(id) && this.typeOf(id).kind !== 'foreign');
    if (!known || this.typeOf(result).kind === 'foreign') return undefined;
    return ids.map((id) => ({ type: this.typeOf(id), datum: this.data.get(id)! }));
  }

  private evaluateOperation(operation: SpirvInstruction): Datum | undefined {
    const { opcode, result, operands } = operation;
    if (!isConstantOperation(opcode)) {
      throw invalidInstruction(this.module.definition(result), `${opcodeName(opcode)} may not make a constant`);
    }
    const ids: number[] = [];
    walkOperands(operation, this.module.definitions, { id: (id) => ids.push(id) });
    const values = this.operandData(result, ids);
    return values && evaluate(opcode, this.typeOf(result), values, operands.slice(ids.length));
  }
}
