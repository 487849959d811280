/** A call to an imported built-in function, with methods that translate it as the equivalent SPIR-V instructions. */
import type { OffloadError } from '../../../core/error.js';
import { Constant, type Value } from '../../../ir/ir.js';
import type { TypedInstruction } from '../../declarations.js';
import { Op } from '../../generated/enums.js';
import { demangle } from '../../names.js';
import { walkOperands } from '../../operands.js';
import { BOOL, INT32, lanesOf, type SpirvType, sameType, VOID, vectorType } from '../../types.js';
import { checkTypes } from '../../validate/instructions.js';
import type { Context } from '../context.js';
import { linkError } from '../link.js';
import { i32, laneType, times } from '../scalars.js';

/** Gives the id of the result, or undefined if the name is not one of its family. */
export type Family = (call: BuiltinCall) => number | undefined;

/** What may come before the first letter that tells a number's type: pointers, qualifiers and vectors. */
const FIRST_NUMBER = /^(?:[PVKr]|U\d+AS\d+|U\d+CL(?:global|local|constant|private|generic)|U7_Atomic|Dv\d+_)*(.)/;

export class BuiltinCall {
  readonly context: Context;
  readonly name: string;
  readonly args: readonly number[];
  readonly resultType: SpirvType;
  /** Whether the first parameter is, or points to, unsigned integers. SPIR-V's types have no sign, so this comes from the mangled name. */
  readonly unsigned: boolean;
  private readonly symbol: string;
  private readonly instruction: TypedInstruction;

  /** The instruction's operands are the arguments. */
  constructor(context: Context, symbol: string, instruction: TypedInstruction) {
    const { name, parameters } = demangle(symbol);
    this.context = context;
    this.name = name;
    this.args = instruction.operands;
    this.resultType = instruction.resultType;
    this.unsigned = /[htjmy]/.test(FIRST_NUMBER.exec(parameters)?.[1] ?? '');
    this.symbol = symbol;
    this.instruction = instruction;
  }

  misuse(): OffloadError {
    return linkError(`no image defines "${this.symbol}", and the built-in function ${this.name} has other types`);
  }

  arg(index: number): number {
    if (index >= this.args.length) throw this.misuse();
    return this.args[index];
  }

  /** An argument that must be a scalar integer. */
  integerArg(index: number): Value {
    if (this.context.typeOf(this.arg(index)).kind !== 'int') throw this.misuse();
    return this.context.scalar(this.args[index]);
  }

  word(value: number): number {
    return this.context.temporary(INT32, [i32(value)]);
  }

  /** An instruction in the call's place, with operands that fit its grammar. */
  spell(opcode: number, resultType: SpirvType, operands: number[]): TypedInstruction {
    const instruction = { ...this.instruction, opcode, resultType, operands };
    walkOperands(instruction, this.context.module.definitions, { id() {} });
    return instruction;
  }

  /** Checks and translates one instruction, and gives the id of its result. */
  perform(opcode: number, resultType: SpirvType, ...operands: number[]): number {
    const instruction = this.spell(opcode, resultType, operands);
    checkTypes(instruction, this.context);
    return this.context.temporary(resultType, this.context.perform(instruction));
  }

  performVoid(opcode: number, ...operands: number[]): number {
    return this.perform(opcode, VOID, ...operands);
  }

  /** A value of an integer type, with one number in every lane. */
  splat(type: SpirvType, value: number): number {
    if (type.kind !== 'int' && type.kind !== 'vector') throw this.misuse();
    return this.context.temporary(
      type,
      times(lanesOf(type), () => new Constant(laneType(type), value)),
    );
  }

  /** Bools, as many as the type has lanes. */
  boolsLike(type: SpirvType): SpirvType {
    return type.kind === 'vector' ? vectorType(BOOL, type.count) : BOOL;
  }

  /** OpenCL C passes truth as an integer. */
  toBool(id: number): number {
    const type = this.context.typeOf(id);
    return type.kind === 'bool' ? id : this.perform(Op.INotEqual, this.boolsLike(type), id, this.splat(type, 0));
  }

  /** Bools as the call's result: true is 1, or -1 in a vector. */
  fromBool(id: number): number {
    const type = this.resultType;
    if (sameType(type, this.context.typeOf(id))) return id;
    return this.perform(Op.Select, type, id, this.splat(type, type.kind === 'vector' ? -1 : 1), this.splat(type, 0));
  }
}

/** Looks a name up in a table or an enumeration, without finding what every object inherits. */
export function lookUp<Entry>(table: Readonly<Record<string, Entry>>, name: string): Entry | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}
