/** The state of translating one function, as the handlers of its instructions see it. */
import { OffloadError } from '../../core/error.js';
import { Builder } from '../../ir/builder.js';
import { type Attributes, Constant, type Func, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { bitsOf, integerOfBits, isFloat, type Type } from '../../ir/types.js';
import { type Datum, floatFromBits, memberDatum } from '../constants.js';
import { type Declarations, operationOf, type TypedInstruction, type Typing } from '../declarations.js';
import { Op, StorageClass } from '../generated/enums.js';
import type { SpirvModule } from '../module.js';
import { opcodeName } from '../names.js';
import type { SpirvInstruction } from '../read.js';
import { isComposite, memberCount, memberOf, type PointerType, type SpirvType } from '../types.js';
import { allocate, loadValue, placeOfLarge, storeValue } from './access.js';
import { builtinOfVariable, readBuiltin } from './builtins.js';
import type { Linker } from './link.js';
import { isLarge, laneType, needsLevelZero } from './scalars.js';

/** Gives the instruction's result. */
export type Handler = (context: Context, instruction: TypedInstruction) => Value[];
export type Handlers = Readonly<Record<number, Handler | undefined>>;

/** One handler for several opcodes. */
export function each(opcodes: readonly number[], handler: Handler): Handlers {
  return Object.fromEntries(opcodes.map((opcode) => [opcode, handler]));
}

/** Charges what it builds to the program, since a small module can stand for a great deal of scalar code. */
class MeteredBuilder extends Builder {
  private readonly linker: Linker;

  constructor(func: Func, linker: Linker) {
    super(func);
    this.linker = linker;
  }

  override emit(op: Operation, type: Type, operands: Value[], attributes?: Readonly<Attributes>): Value {
    this.linker.charge(1);
    return super.emit(op, type, operands, attributes);
  }
}

export class Context implements Typing {
  readonly linker: Linker;
  readonly declarations: Declarations;
  readonly module: SpirvModule;
  /** Whether the kernel that this function serves lets a multiply and an add fuse. */
  readonly contracts: boolean;
  readonly builder: Builder;
  /** Appends to code that runs before the function's first block. */
  readonly prologue: Builder;
  private readonly handlers: Handlers;
  private readonly defined = new Map<number, Value[]>();
  /** Values that are in no module have negative ids. */
  private readonly temporaryTypes: SpirvType[] = [];

  constructor(linker: Linker, declarations: Declarations, func: Func, contracts: boolean, handlers: Handlers) {
    this.linker = linker;
    this.declarations = declarations;
    this.module = declarations.module;
    this.contracts = contracts;
    this.handlers = handlers;
    this.builder = new MeteredBuilder(func, linker);
    this.prologue = new MeteredBuilder(func, linker);
  }

  typeOf(id: number): SpirvType {
    return id < 0 ? this.temporaryTypes[~id] : this.declarations.typeOf(id);
  }

  pointeeOf(id: number): SpirvType {
    return (this.typeOf(id) as PointerType).pointee;
  }

  /** The unsigned value of an integer that is known before the kernel runs. */
  integer(id: number): bigint | undefined {
    if (id > 0) return this.declarations.integer(id);
    const [value] = this.values(id);
    const known = value instanceof Constant && this.typeOf(id).kind === 'int';
    return known ? BigInt.asUintN(bitsOf(value.type), BigInt(value.value)) : undefined;
  }

  define(id: number, values: Value[]): void {
    this.linker.charge(values.length >> 2);
    this.defined.set(id, values);
  }

  temporary(type: SpirvType, values: Value[]): number {
    const id = -this.temporaryTypes.push(type);
    this.define(id, values);
    return id;
  }

  values(id: number): Value[] {
    const values = this.lookUp(id);
    const type = this.typeOf(id);
    if (type.kind === 'pointer' && values[0].type !== laneType(type)) {
      const problem = 'The SPIR-V module passes on the address of a built-in variable; it may only load from it.';
      throw new OffloadError('UNSUPPORTED', problem);
    }
    return values;
  }

  scalar(id: number): Value {
    return this.values(id)[0];
  }

  /** A pointer to load from or derive another from. A built-in variable is private here, whatever its type says. */
  pointer(id: number): Value {
    return this.lookUp(id)[0];
  }

  /** A value as blocks and functions take it: see `carrierTypes`. */
  carriers(id: number): Value[] {
    const type = this.typeOf(id);
    const values = this.values(id);
    const isElsewhere = isLarge(type) && values[0].type !== 'private*';
    return isElsewhere ? loadValue(this.builder, type, placeOfLarge(type, values)) : values;
  }

  /** Translates an instruction that has been validated. */
  perform(instruction: TypedInstruction): Value[] {
    const handler = this.handlers[instruction.opcode];
    if (!handler) throw needsLevelZero(opcodeName(instruction.opcode));
    return handler(this, instruction);
  }

  private lookUp(id: number): Value[] {
    return this.defined.get(id) ?? this.declared(this.module.definition(id));
  }

  /** Constants that take instructions are built again at each use, where they are sure to dominate it. */
  private declared(definition: SpirvInstruction): Value[] {
    const { opcode, result } = definition;
    this.linker.charge(1);
    if (opcode === Op.Variable) return [this.variable(definition)];
    const instruction = this.declarations.typed(definition);
    const type = instruction.resultType;
    const datum = this.declarations.datum(result);
    if (datum !== undefined && isLarge(type)) return [this.linker.largeConstant(this.declarations, result)];
    const constants = datum === undefined ? undefined : this.constants(type, datum);
    if (constants) {
      this.define(result, constants);
      return constants;
    }
    if (opcode === Op.SpecConstantOp) return this.perform(operationOf(instruction));
    const isComposed = opcode === Op.ConstantComposite || opcode === Op.SpecConstantComposite;
    return this.perform(isComposed ? { ...instruction, opcode: Op.CompositeConstruct } : instruction);
  }

  /** Undefined if the datum holds an address. */
  private constants(type: SpirvType, datum: Datum): Value[] | undefined {
    if (type.scalars === 0) return [];
    if (!isComposite(type)) return typeof datum === 'bigint' ? [this.constant(laneType(type), datum)] : undefined;
    this.linker.charge(memberCount(type) >> 4);
    const values: Value[] = [];
    for (let index = 0; index < memberCount(type); index++) {
      const member = this.constants(memberOf(type, index).type, memberDatum(datum, index));
      if (!member) return undefined;
      values.push(...member);
    }
    return values;
  }

  private constant(type: Type, bits: bigint): Value {
    if (!isFloat(type)) return new Constant(type, bits);
    const value = floatFromBits(bits, bitsOf(type));
    if (!Number.isNaN(value)) return new Constant(type, value);
    // A JavaScript number does not keep the sign and payload of a NaN.
    return this.prologue.convert('bitcast', new Constant(integerOfBits(bitsOf(type)), bits), type);
  }

  /** Each function has its own copy of a built-in, and of the private tables that LLVM leaves outside functions. */
  private variable({ result, operands: [storage, initialiser] }: SpirvInstruction): Value {
    const builtin = builtinOfVariable(this.module, result);
    if (builtin === undefined && storage !== StorageClass.Function) {
      return this.linker.variable(this.declarations, result);
    }
    const type = this.pointeeOf(result);
    const place = allocate(this.prologue, type);
    this.define(result, [place.pointer]);
    if (builtin !== undefined) {
      storeValue(this.prologue, type, place, readBuiltin(this.prologue, builtin, type));
    } else if (initialiser) {
      const table = placeOfLarge(type, [this.linker.largeConstant(this.declarations, initialiser)]);
      storeValue(this.prologue, type, place, isLarge(type) ? [table.pointer] : loadValue(this.prologue, type, table));
    }
    return place.pointer;
  }
}
