/** The `math` functions that the device has instructions for. The maths library supplies the rest. */
import { Constant, Instruction, type Value } from '../../../ir/ir.js';
import { bitsOf, type Type } from '../../../ir/types.js';
import type { Rule } from './context.js';
import { classOf, type Writer } from './writer.js';

/** Writes the function of these operands, and gives the register with the result. */
type Body = (out: Writer, operands: string[], instruction: Instruction) => string;

const f32 = (out: Writer, opcode: string, ...operands: string[]) => out.compute('b32', `${opcode}.f32`, ...operands);
const times = (out: Writer, value: string, factor: number) =>
  f32(out, 'mul.rn', value, out.of(new Constant('f32', factor)));

function single(opcode: string, letter = 'f'): Body {
  return (out, operands, { type }) => out.compute(classOf(type), `${opcode}.${letter}${bitsOf(type)}`, ...operands);
}

const powerOf =
  (base: number): Body =>
  (out, [x]) =>
    f32(out, 'ex2.approx', times(out, x, Math.log2(base)));
const logarithmTo =
  (base: number): Body =>
  (out, [x]) =>
    times(out, f32(out, 'lg2.approx', x), 1 / Math.log2(base));

/** A sum with a constant this large is zero or far above the subnormals, even where a fused product cancels it. */
const LEAST_SAFE_ADDEND = 2 ** -70;

function isNeverSubnormal(value: Value): boolean {
  if (!(value instanceof Instruction)) return false;
  const addends = value.op === 'fadd' ? value.operands : value.operands.slice(2);
  const isLarge = (addend: Value) => addend instanceof Constant && Math.abs(Number(addend.value)) >= LEAST_SAFE_ADDEND;
  return (value.op === 'fadd' || value.op === 'mad') && addends.some(isLarge);
}

/** Scaling a subnormal operand takes three instructions more. */
const rsqrt: Body = (out, operands, instruction) => {
  const mayFlush = instruction.type === 'f32' && isNeverSubnormal(instruction.operands[0]);
  return single(mayFlush ? 'rsqrt.approx.ftz' : 'rsqrt.approx')(out, operands, instruction);
};

const [negate, multiply, fma] = ['neg', 'mul.rn', 'fma.rn'].map((opcode) => single(opcode));

const productError: Body = (out, [a, b], instruction) => {
  const negated = negate(out, [multiply(out, [a, b], instruction)], instruction);
  return fma(out, [a, b, negated], instruction);
};

const FLOATS: readonly Type[] = ['f32', 'f64'];
const INTEGERS: readonly Type[] = ['i32', 'i64'];

/** Each function's result types, and its code. */
const FUNCTIONS: Readonly<Record<string, readonly [readonly Type[], Body]>> = {
  fma: [FLOATS, fma],
  product_error: [FLOATS, productError],
  reciprocal_estimate: [FLOATS, single('rcp.approx.ftz')],
  exp2_estimate: [['f32'], single('ex2.approx.ftz')],
  log2_estimate: [['f32'], single('lg2.approx.ftz')],
  unit_clamp: [['f32'], single('cvt.sat.f32')],
  rsqrt: [FLOATS, rsqrt],
  s_mul_hi: [INTEGERS, single('mul.hi', 's')],
  u_mul_hi: [INTEGERS, single('mul.hi', 'u')],
  halfToFloat: [['f32'], (out, [bits]) => out.compute('b32', 'cvt.f32.f16', out.compute('b16', 'cvt.u16.u32', bits))],
  floatToHalf: [
    ['i16'],
    (out, [x], { operands }) =>
      out.compute('b32', 'cvt.u32.u16', out.compute('b16', `cvt.rn.f16.${operands[0].type}`, x)),
  ],
  native_sin: [['f32'], single('sin.approx')],
  native_cos: [['f32'], single('cos.approx')],
  native_tan: [['f32'], (out, [x]) => f32(out, 'div.approx', f32(out, 'sin.approx', x), f32(out, 'cos.approx', x))],
  native_exp: [['f32'], powerOf(Math.E)],
  native_exp2: [['f32'], single('ex2.approx')],
  native_exp10: [['f32'], powerOf(10)],
  native_log: [['f32'], logarithmTo(Math.E)],
  native_log2: [['f32'], single('lg2.approx')],
  native_log10: [['f32'], logarithmTo(10)],
  native_powr: [['f32'], (out, [x, y]) => f32(out, 'ex2.approx', f32(out, 'mul.rn', y, f32(out, 'lg2.approx', x)))],
  native_rsqrt: [['f32'], rsqrt],
  native_sqrt: [['f32'], single('sqrt.approx')],
  native_recip: [['f32'], single('rcp.approx')],
  native_divide: [['f32'], single('div.approx')],
};

export function hasMath(name: string, result: Type): boolean {
  return Object.hasOwn(FUNCTIONS, name) && FUNCTIONS[name][0].includes(result);
}

export const math: Rule = (instruction, { out }) => {
  const [, body] = FUNCTIONS[instruction.attributes.name!];
  const operands = instruction.operands.map((operand) => (body === fma ? out.term(operand) : out.inRegister(operand)));
  out.write(`mov.${classOf(instruction.type)}`, out.of(instruction), body(out, operands, instruction));
};
