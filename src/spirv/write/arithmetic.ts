/** Pure operations. Where SPIR-V leaves undefined what the IR defines, the operands are made safe first. */
import { Constant, type Instruction, integerOf } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { bitsOf, integerOfBits, type Type } from '../../ir/types.js';
import { Capability, Decoration, FPFastMathMode, Op, OpenclStd } from '../generated/enums.js';
import type { FunctionWriter, Rule } from './function-writer.js';

function plain(opcode: number): Rule {
  return (writer, instruction) => writer.emit(opcode, instruction.type, writer.ids(instruction.operands));
}

function extended(number: number): Rule {
  return (writer, instruction) => writer.extended(number, instruction.type, writer.ids(instruction.operands));
}

function bitwise(onIntegers: number, onBools: number): Rule {
  return (writer, instruction) => plain(instruction.type === 'bool' ? onBools : onIntegers)(writer, instruction);
}

function shift(opcode: number): Rule {
  return (writer, { type, operands: [value, count] }) => {
    const mask = BigInt(bitsOf(type) - 1);
    const known = integerOf(count);
    const masked =
      known === undefined
        ? writer.emit(Op.BitwiseAnd, type, writer.id(count), writer.constant(type, mask))
        : writer.constant(type, known & mask);
    return writer.emit(opcode, type, writer.id(value), masked);
  };
}

/** A divisor that would trap becomes 1. */
function division(opcode: number, signed: boolean): Rule {
  return (writer, instruction) => {
    const { type, operands } = instruction;
    const [a, b] = writer.ids(instruction.operands);
    const known = integerOf(operands[1]);
    if (known !== undefined && known !== 0n && known !== -1n) return writer.emit(opcode, type, a, b);
    const equals = (id: number, value: bigint): number =>
      writer.emit(Op.IEqual, 'bool', id, writer.constant(type, value));
    let traps = equals(b, 0n);
    if (signed) {
      const overflows = writer.emit(Op.LogicalAnd, 'bool', equals(a, 1n << BigInt(bitsOf(type) - 1)), equals(b, -1n));
      traps = writer.emit(Op.LogicalOr, 'bool', traps, overflows);
    }
    return writer.emit(opcode, type, a, writer.emit(Op.Select, type, traps, writer.constant(type, 1), b));
  };
}

function floatDivision(writer: FunctionWriter, instruction: Instruction): number {
  const id = writer.emit(Op.FDiv, instruction.type, writer.ids(instruction.operands));
  if (instruction.attributes.precision === 'fast')
    writer.sections.decorate(id, Decoration.FPFastMathMode, FPFastMathMode.AllowRecip);
  return id;
}

function squareRoot(writer: FunctionWriter, instruction: Instruction): number | undefined {
  const approximate = instruction.attributes.precision === 'fast' && instruction.type === 'f32';
  return extended(approximate ? OpenclStd.native_sqrt : OpenclStd.sqrt)(writer, instruction);
}

/** JavaScript's least and greatest, which OpenCL lacks: they pass a NaN on, and put -0 below 0. */
function extreme(isLeast: boolean): Rule {
  const beats = isLeast ? Op.FOrdLessThan : Op.FOrdGreaterThan;
  const beatsOrTies = isLeast ? Op.FOrdLessThanEqual : Op.FOrdGreaterThanEqual;
  return (writer, { type, operands }) => {
    const bound = operands.filter((operand) => operand instanceof Constant).find(({ value }) => !Number.isNaN(value));
    const [a, b] = writer.ids(bound === operands[1] ? operands.toReversed() : operands);
    const test = (opcode: number, ...ids: number[]) => writer.emit(opcode, 'bool', ids);
    if (bound) {
      const winsTies = Object.is(bound.value, isLeast ? -0 : 0);
      return writer.emit(Op.Select, type, test(winsTies ? beatsOrTies : beats, a, b), a, b);
    }
    const bits = integerOfBits(bitsOf(type));
    const patterns = [a, b].map((id) => writer.emit(Op.Bitcast, bits, id));
    const merged = writer.emit(isLeast ? Op.BitwiseOr : Op.BitwiseAnd, bits, patterns);
    const tie = writer.emit(Op.Select, type, test(Op.FOrdEqual, a, b), writer.emit(Op.Bitcast, type, merged), b);
    return writer.emit(Op.Select, type, test(Op.LogicalOr, test(beats, a, b), test(Op.IsNan, a)), a, tie);
  };
}

function saturating(opcode: number): Rule {
  return (writer, instruction) => {
    const id = writer.emit(opcode, instruction.type, writer.ids(instruction.operands));
    writer.sections.decorate(id, Decoration.SaturatedConversion);
    return id;
  };
}

/** Halves are converted through memory, which every device can do, even one with no arithmetic on them. */
function convertHalf(writer: FunctionWriter, { type, operands: [value] }: Instruction): number {
  const { sections } = writer;
  sections.require(Capability.Float16Buffer);
  const bits = writer.variable(sections.type('i16'));
  const half = writer.emit(Op.Bitcast, sections.pointerType('private', sections.declareType(Op.TypeFloat, 16)), bits);
  const first = writer.constant('i64', 0);
  if (type === 'i16') {
    writer.extended(OpenclStd.vstore_half, 'void', writer.id(value), first, half);
    return writer.emit(Op.Load, type, bits);
  }
  writer.perform(Op.Store, bits, writer.id(value));
  return writer.extended(OpenclStd.vload_half, type, first, half);
}

const HALF_CONVERSIONS = ['halfToFloat', 'floatToHalf'];

/** Whether OpenCL.std has a `math` function, with the same operands. Its `frexp` takes a pointer too. */
export function writesMath(name: string, result: Type): boolean {
  if (name.startsWith('native_') && result !== 'f32') return false;
  return HALF_CONVERSIONS.includes(name) || (Object.hasOwn(OpenclStd, name) && name !== 'frexp');
}

function math(writer: FunctionWriter, instruction: Instruction): number | undefined {
  const name = instruction.attributes.name!;
  if (HALF_CONVERSIONS.includes(name)) return convertHalf(writer, instruction);
  return extended(OpenclStd[name as keyof typeof OpenclStd])(writer, instruction);
}

export const ARITHMETIC_RULES: Partial<Record<Operation, Rule>> = {
  add: plain(Op.IAdd),
  sub: plain(Op.ISub),
  mul: plain(Op.IMul),
  sdiv: division(Op.SDiv, true),
  udiv: division(Op.UDiv, false),
  srem: division(Op.SRem, true),
  urem: division(Op.UMod, false),
  smin: extended(OpenclStd.s_min),
  smax: extended(OpenclStd.s_max),
  umin: extended(OpenclStd.u_min),
  umax: extended(OpenclStd.u_max),
  and: bitwise(Op.BitwiseAnd, Op.LogicalAnd),
  or: bitwise(Op.BitwiseOr, Op.LogicalOr),
  xor: bitwise(Op.BitwiseXor, Op.LogicalNotEqual),
  not: plain(Op.LogicalNot),
  shl: shift(Op.ShiftLeftLogical),
  lshr: shift(Op.ShiftRightLogical),
  ashr: shift(Op.ShiftRightArithmetic),
  clz: extended(OpenclStd.clz),
  ctz: extended(OpenclStd.ctz),
  popcount: extended(OpenclStd.popcount),
  fadd: plain(Op.FAdd),
  fsub: plain(Op.FSub),
  fmul: plain(Op.FMul),
  fdiv: floatDivision,
  mad: extended(OpenclStd.mad),
  fneg: plain(Op.FNegate),
  fabs: extended(OpenclStd.fabs),
  sqrt: squareRoot,
  floor: extended(OpenclStd.floor),
  ceil: extended(OpenclStd.ceil),
  ftrunc: extended(OpenclStd.trunc),
  rint: extended(OpenclStd.rint),
  copysign: extended(OpenclStd.copysign),
  fmin: extended(OpenclStd.fmin),
  fmax: extended(OpenclStd.fmax),
  fminimum: extreme(true),
  fmaximum: extreme(false),
  eq: plain(Op.IEqual),
  ne: plain(Op.INotEqual),
  slt: plain(Op.SLessThan),
  sle: plain(Op.SLessThanEqual),
  ult: plain(Op.ULessThan),
  ule: plain(Op.ULessThanEqual),
  feq: plain(Op.FOrdEqual),
  fne: plain(Op.FUnordNotEqual),
  flt: plain(Op.FOrdLessThan),
  fle: plain(Op.FOrdLessThanEqual),
  select: plain(Op.Select),
  trunc: plain(Op.UConvert),
  zext: plain(Op.UConvert),
  sext: plain(Op.SConvert),
  signedToFloat: plain(Op.ConvertSToF),
  unsignedToFloat: plain(Op.ConvertUToF),
  floatToSigned: saturating(Op.ConvertFToS),
  floatToUnsigned: saturating(Op.ConvertFToU),
  fext: plain(Op.FConvert),
  fround: plain(Op.FConvert),
  bitcast: plain(Op.Bitcast),
  offset: plain(Op.PtrAccessChain),
  pointerToInt: plain(Op.ConvertPtrToU),
  intToPointer: plain(Op.ConvertUToPtr),
  spaceCast: (writer, cast) =>
    plain(cast.type === 'generic*' ? Op.PtrCastToGeneric : Op.GenericCastToPtr)(writer, cast),
  math,
};
