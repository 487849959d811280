/** PTX for the operations on numbers and bools. */
import { Constant, type Instruction, integerOf, isResultOf, type Value } from '../../../ir/ir.js';
import { bitsOf, type Type } from '../../../ir/types.js';
import type { Rule, Rules } from './context.js';
import { classOf } from './writer.js';

function sized(letter: string, type: Type): string {
  return type === 'bool' ? 'pred' : `${letter}${bitsOf(type)}`;
}

/** One instruction that takes the operands as they come, each in the form that `Writer` has of that name. */
function direct(opcodeOf: (instruction: Instruction) => string, form: 'of' | 'term' | 'inRegister'): Rule {
  return (instruction, { out }) => {
    out.write(opcodeOf(instruction), out.of(instruction), ...instruction.operands.map((each) => out[form](each)));
  };
}

/** Its type is `letter` and the width of the first operand. */
function plain(opcode: string, letter: string): Rule {
  return direct(({ operands }) => `${opcode}.${sized(letter, operands[0].type)}`, 'of');
}

function ofTerms(opcode: string): Rule {
  return direct(({ type }) => `${opcode}.${type}`, 'term');
}

function conversion(opcode: string, to: string, from: string): Rule {
  return direct(({ type, operands }) => `${opcode}.${sized(to, type)}.${sized(from, operands[0].type)}`, 'inRegister');
}

const move = direct(({ type }) => `mov.${classOf(type)}`, 'of');
const lowWord = direct(() => 'cvt.u32.u64', 'inRegister');

function approximable(exact: string, approximate: string): Rule {
  return (instruction, context) => {
    const fast = instruction.attributes.precision === 'fast' && instruction.type === 'f32';
    plain(fast ? approximate : exact, 'f')(instruction, context);
  };
}

/** PTX clamps a shift's count where the IR wraps it, and takes it in 32 bits. */
function shift(opcode: string, letter: string): Rule {
  return (instruction, { out }) => {
    const [value, count] = instruction.operands;
    const mask = bitsOf(value.type) - 1;
    let wrapped: string | bigint;
    if (count instanceof Constant) {
      wrapped = BigInt(count.value) & BigInt(mask);
    } else {
      const low = count.type === 'i64' ? out.compute('b32', 'cvt.u32.u64', out.of(count)) : out.of(count);
      wrapped = out.compute('b32', 'and.b32', low, mask);
    }
    out.write(`${opcode}.${sized(letter, value.type)}`, out.of(instruction), out.of(value), wrapped);
  };
}

/** A 64-bit product of 32-bit values is one instruction, which the driver also folds into an addition. */
function widening(otherwise: Rule): Rule {
  return (instruction, context) => {
    const { out } = context;
    const [a, b] = instruction.operands;
    const extension = isResultOf(a, 'sext') || isResultOf(a, 'zext') ? a : undefined;
    const factor =
      instruction.type === 'i64' && extension?.operands[0].type === 'i32' && narrowFactor(instruction, extension, b);
    if (!extension || !factor) return otherwise(instruction, context);
    const opcode = extension.op === 'sext' ? 'mul.wide.s32' : 'mul.wide.u32';
    out.write(opcode, out.of(instruction), out.of(extension.operands[0]), out.of(factor));
  };
}

/** An index that was scaled in 32 bits is scaled as it is extended instead, since that too folds into the address. */
function scaling(otherwise: Rule): Rule {
  return (instruction, context) => {
    const [scaled] = instruction.operands;
    const isScaled = instruction.type === 'i64' && scaled.type === 'i32' && isResultOf(scaled, 'shl');
    const count = isScaled && scaled.attributes.noSignedWrap ? integerOf(scaled.operands[1]) : undefined;
    if (!isScaled || count === undefined || count < 0n || count > 30n) return otherwise(instruction, context);
    const { out } = context;
    out.write('mul.wide.s32', out.of(instruction), out.of(scaled.operands[0]), 1n << count);
  };
}

function narrowFactor({ op }: Instruction, extension: Instruction, operand: Value): Value | undefined {
  if (operand instanceof Constant) {
    const factor = op === 'shl' ? 1n << (BigInt(operand.value) & 63n) : BigInt(operand.value);
    const limit = extension.op === 'zext' ? 2n ** 32n : 2n ** 31n;
    return factor >= 0n && factor < limit ? new Constant('i32', factor) : undefined;
  }
  const alike = op === 'mul' && isResultOf(operand, extension.op) && operand.operands[0].type === 'i32';
  return alike ? operand.operands[0] : undefined;
}

/** PTX gives a count of bits in 32 bits. */
function bitCount(opcode: string, reversed = false): Rule {
  return (instruction, { out }) => {
    const kind = classOf(instruction.type);
    const operand = out.of(instruction.operands[0]);
    const bits = reversed ? out.compute(kind, `brev.${kind}`, operand) : operand;
    const count = out.compute('b32', `${opcode}.${kind}`, bits);
    out.write(kind === 'b64' ? 'cvt.u64.u32' : 'mov.b32', out.of(instruction), count);
  };
}

function passingNaN(opcode: string): Rule {
  return (instruction, context) => {
    const { out, architecture } = context;
    const { type } = instruction;
    if (type === 'f32' && architecture >= 80) return plain(`${opcode}.NaN`, 'f')(instruction, context);
    const [a, b] = instruction.operands.map((operand) => out.of(operand));
    const chosen = out.compute(classOf(type), `${opcode}.${type}`, a, b);
    const unordered = out.compute('pred', `setp.nan.${type}`, a, b);
    out.write(`selp.${type}`, out.of(instruction), out.of(new Constant(type, Number.NaN)), chosen, unordered);
  };
}

/** PTX saturates too, but turns a NaN into 0 only from f32 to 32 bits. */
function toInteger(letter: string): Rule {
  return (instruction, context) => {
    const { out } = context;
    const [source] = instruction.operands;
    conversion('cvt.rzi', letter, 'f')(instruction, context);
    if (source.type === 'f32' && instruction.type === 'i32') return;
    const unordered = out.compute('pred', `setp.nan.${source.type}`, out.of(source), out.of(source));
    out.write(`selp.${classOf(instruction.type)}`, out.of(instruction), 0, out.of(instruction), unordered);
  };
}

const select: Rule = (instruction, { out }) => {
  const [condition, a, b] = instruction.operands.map((operand) => out.of(operand));
  if (instruction.type !== 'bool')
    return out.write(`selp.${classOf(instruction.type)}`, out.of(instruction), a, b, condition);
  const first = out.compute('pred', 'and.pred', condition, a);
  const second = out.compute('pred', 'and.pred', out.compute('pred', 'not.pred', condition), b);
  out.write('or.pred', out.of(instruction), first, second);
};

export const ARITHMETIC: Rules = {
  add: plain('add', 's'),
  sub: plain('sub', 's'),
  mul: widening(plain('mul.lo', 's')),
  sdiv: plain('div', 's'),
  udiv: plain('div', 'u'),
  srem: plain('rem', 's'),
  urem: plain('rem', 'u'),
  smin: plain('min', 's'),
  smax: plain('max', 's'),
  umin: plain('min', 'u'),
  umax: plain('max', 'u'),
  and: plain('and', 'b'),
  or: plain('or', 'b'),
  xor: plain('xor', 'b'),
  not: plain('not', 'b'),
  shl: widening(shift('shl', 'b')),
  lshr: shift('shr', 'u'),
  ashr: shift('shr', 's'),
  clz: bitCount('clz'),
  ctz: bitCount('clz', true),
  popcount: bitCount('popc'),

  // An explicit rounding mode keeps the driver from fusing.
  fadd: ofTerms('add.rn'),
  fsub: ofTerms('sub.rn'),
  fmul: ofTerms('mul.rn'),
  fdiv: approximable('div.rn', 'div.full'),
  mad: ofTerms('fma.rn'),
  fneg: plain('neg', 'f'),
  fabs: plain('abs', 'f'),
  sqrt: approximable('sqrt.rn', 'sqrt.approx'),
  floor: conversion('cvt.rmi', 'f', 'f'),
  ceil: conversion('cvt.rpi', 'f', 'f'),
  ftrunc: conversion('cvt.rzi', 'f', 'f'),
  rint: conversion('cvt.rni', 'f', 'f'),
  copysign: (instruction, { out }) => {
    const [magnitude, sign] = instruction.operands;
    out.write(`copysign.${instruction.type}`, out.of(instruction), out.of(sign), out.of(magnitude));
  },
  fmin: plain('min', 'f'),
  fmax: plain('max', 'f'),
  fminimum: passingNaN('min'),
  fmaximum: passingNaN('max'),

  eq: plain('setp.eq', 's'),
  ne: plain('setp.ne', 's'),
  slt: plain('setp.lt', 's'),
  sle: plain('setp.le', 's'),
  ult: plain('setp.lt', 'u'),
  ule: plain('setp.le', 'u'),
  feq: plain('setp.eq', 'f'),
  fne: plain('setp.neu', 'f'),
  flt: plain('setp.lt', 'f'),
  fle: plain('setp.le', 'f'),
  select,

  trunc: (instruction, context) => (instruction.operands[0].type === 'i64' ? lowWord : move)(instruction, context),
  zext: conversion('cvt', 'u', 'u'),
  sext: scaling(conversion('cvt', 's', 's')),
  signedToFloat: conversion('cvt.rn', 'f', 's'),
  unsignedToFloat: conversion('cvt.rn', 'f', 'u'),
  floatToSigned: toInteger('s'),
  floatToUnsigned: toInteger('u'),
  fext: conversion('cvt', 'f', 'f'),
  fround: conversion('cvt.rn', 'f', 'f'),
  bitcast: move,
};
