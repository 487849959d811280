/** Spells a built-in call out as instructions of a module that is being edited. They gather in `editor.preparation`. */
import { toF16Bits } from '../../core/half.js';
import { BuiltinCall } from '../built-in-calls/call.js';
import { type Conversion, NUMERIC_CONVERSIONS } from '../counterparts.js';
import type { Declarations, TypedInstruction } from '../declarations.js';
import { Editor } from '../editor.js';
import { encodeFloat, encodeInteger } from '../encode.js';
import { BuiltIn, Capability, Decoration, LinkageType, Op, StorageClass } from '../generated/enums.js';
import { INSTRUCTIONS } from '../generated/grammar.js';
import { nameOf } from '../names.js';
import { OPENCL_SET } from '../operands.js';
import { invalidModule, readString } from '../read.js';
import { elementOf, lanesOf, pointerType, type SpirvType, sameType, VOID } from '../types.js';
import { checkOpenclTypes, checkTypes } from '../validate/instructions.js';

const CAPABILITIES: Readonly<Record<string, number | undefined>> = {
  int8: Capability.Int8,
  int16: Capability.Int16,
  int64: Capability.Int64,
  float16: Capability.Float16,
  float64: Capability.Float64,
};

/** An editor of a valid module, which knows the type of every value. */
export class TypedEditor extends Editor {
  readonly source: Declarations;
  readonly #types = new Map<number, SpirvType>();
  readonly #typeIds: Map<SpirvType, number>;
  readonly #builtins = new Map<number, number>();
  #openclSet: number | undefined;

  constructor(source: Declarations) {
    const { module } = source;
    super(module.binary);
    this.source = source;
    this.#typeIds = new Map(Array.from(source.types, ([id, type]) => [type, id]));
    this.#openclSet = module
      .inPreamble(Op.ExtInstImport)
      .find((set) => readString(set.operands, 0) === OPENCL_SET)?.result;
    for (const { result } of module.variables) {
      const [builtin] = module.decoration(result, Decoration.BuiltIn) ?? [];
      if (builtin !== undefined) this.#builtins.set(builtin, result);
    }
  }

  get openclSet(): number {
    this.#openclSet ??= this.announce(Op.ExtInstImport, this.bound++, OPENCL_SET);
    return this.#openclSet;
  }

  valueType(id: number): SpirvType {
    return this.#types.get(id) ?? this.source.typeOf(id);
  }

  typed(id: number, type: SpirvType): number {
    this.#types.set(id, type);
    return id;
  }

  /** Any type but a scalar, a vector or a pointer must be one of the module's own. */
  typeId(type: SpirvType): number {
    const known = this.#typeIds.get(type);
    if (known) return known;
    if (type.kind === 'vector') return this.declare(Op.TypeVector, 0, this.typeId(type.element), type.count);
    if (type.kind === 'pointer') return this.declare(Op.TypePointer, 0, type.storage, this.typeId(type.pointee));
    if (type.kind !== 'int' && type.kind !== 'float')
      return this.declare(type.kind === 'bool' ? Op.TypeBool : Op.TypeVoid, 0);
    const capability = CAPABILITIES[type.kind + type.bits];
    if (capability !== undefined) this.capabilities.add(capability);
    return type.kind === 'int' ? this.declare(Op.TypeInt, 0, type.bits, 0) : this.declare(Op.TypeFloat, 0, type.bits);
  }

  builtinVariable(builtin: number, type: SpirvType): number {
    if (!this.#builtins.has(builtin)) {
      const pointer = pointerType(StorageClass.Input, type);
      const [typeId, result] = [this.typeId(pointer), this.typed(this.bound++, pointer)];
      this.declarations.push({ opcode: Op.Variable, type: typeId, result, operands: [StorageClass.Input] });
      this.decorate(result, Decoration.BuiltIn, builtin);
      this.decorate(result, Decoration.Constant);
      this.link(result, `__spirv_BuiltIn${nameOf(BuiltIn, builtin)}`, LinkageType.Import);
      this.#builtins.set(builtin, result);
    }
    return this.#builtins.get(builtin)!;
  }
}

function literalOf(type: SpirvType, value: number): number[] | undefined {
  if (type.kind === 'int') return Number.isInteger(value) ? encodeInteger(BigInt(value), type.bits) : undefined;
  if (type.kind !== 'float') return undefined;
  return type.bits === 16 ? [toF16Bits(value)] : encodeFloat(value, type.bits as 32 | 64);
}

export class EditedCall extends BuiltinCall {
  readonly #editor: TypedEditor;
  readonly #integers = new Map<number, bigint>();

  constructor(editor: TypedEditor, symbol: string, args: readonly number[], resultType: SpirvType) {
    super(symbol, args, resultType);
    this.#editor = editor;
  }

  misuse() {
    return invalidModule(`it uses ${this.name} with other types than that has`);
  }

  typeOf(id: number): SpirvType {
    return this.#editor.valueType(id);
  }

  integer(id: number): bigint | undefined {
    return this.#integers.get(id) ?? this.#editor.source.integer(id);
  }

  /** A float may have any value here. */
  splat(type: SpirvType, value: number): number {
    const editor = this.#editor;
    const element = elementOf(type);
    const literal = literalOf(element, value);
    if (!literal) throw this.misuse();
    const lane = editor.typed(editor.declare(Op.Constant, editor.typeId(element), ...literal), element);
    if (element.kind === 'int') this.#integers.set(lane, BigInt.asUintN(element.bits, BigInt(value)));
    if (type.kind !== 'vector') return lane;
    return editor.typed(
      editor.declare(Op.ConstantComposite, editor.typeId(type), ...Array(type.count).fill(lane)),
      type,
    );
  }

  perform(opcode: number, resultType: SpirvType, ...operands: number[]): number {
    if (opcode === Op.Bitcast && sameType(resultType, this.typeOf(operands[0]))) return operands[0];
    return this.#write({ opcode, type: 0, result: 0, operands, position: 0, resultType }, checkTypes);
  }

  performOpencl(number: number, args: readonly number[], resultType: SpirvType): number {
    const operands = [this.#editor.openclSet, number, ...args];
    return this.#write({ opcode: Op.ExtInst, type: 0, result: 0, operands, position: 0, resultType }, checkOpenclTypes);
  }

  convert(id: number, type: SpirvType, { fromSigned, toSigned, saturate, rounding }: Conversion): number {
    const from = this.typeOf(id);
    if (sameType(type, from)) return id;
    if (lanesOf(from) !== lanesOf(type)) throw this.misuse();
    const [fromReal, toReal] = [from, type].map((each) => elementOf(each).kind === 'float');
    const sides = fromReal ? (toReal ? 'FConvert' : `ConvertFTo${toSigned ? 'S' : 'U'}`) : undefined;
    const sign = fromSigned ? 'S' : 'U';
    const opcode = Op[(sides ?? (toReal ? `Convert${sign}ToF` : `${sign}Convert`)) as keyof typeof Op];
    const result = this.perform(opcode, type, id);
    if (saturate && !toReal) this.#editor.decorate(result, Decoration.SaturatedConversion);
    if (rounding !== undefined && (fromReal || toReal))
      this.#editor.decorate(result, Decoration.FPRoundingMode, rounding);
    return result;
  }

  /** A module's own variable keeps its type, which may be narrower. */
  readBuiltin(builtin: number, type: SpirvType): number {
    const variable = this.#editor.builtinVariable(builtin, type);
    const pointer = this.typeOf(variable);
    const value = this.perform(Op.Load, pointer.kind === 'pointer' ? pointer.pointee : VOID, variable);
    return this.convert(value, type, NUMERIC_CONVERSIONS.get(Op.UConvert)!);
  }

  #write(instruction: TypedInstruction, check: typeof checkTypes): number {
    const editor = this.#editor;
    const { opcode, operands, resultType } = instruction;
    check(instruction, this);
    if (INSTRUCTIONS[opcode]![0].startsWith('type')) {
      return editor.typed(editor.prepare(opcode, editor.typeId(resultType), operands), resultType);
    }
    if (opcode !== Op.Nop) editor.preparation.push({ opcode, type: 0, result: 0, operands });
    return editor.typed(editor.bound++, VOID);
  }
}
