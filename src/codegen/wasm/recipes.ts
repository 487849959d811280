/**
 * How each operation is done in WebAssembly, as a stack program. `a`, `b` and `c` push the operands, `#n` a constant of the
 * first operand's type, and `sign` the bits of a float's sign. In an instruction's name `T` stands for the result's type or
 * shape and `S` for the first operand's.
 */
import { type Compute, ELEMENT_BYTES, type LaneOperation } from '../lanes/code.js';

const COMMON: Partial<Record<LaneOperation, string>> = {
  copy: 'a',
  add: 'a b S.add',
  sub: 'a b S.sub',
  mul: 'a b S.mul',
  fadd: 'a b S.add',
  fsub: 'a b S.sub',
  fmul: 'a b S.mul',
  fdiv: 'a b S.div',
  mad: 'a b S.mul c S.add',
  fneg: 'a S.neg',
  fabs: 'a S.abs',
  sqrt: 'a S.sqrt',
  floor: 'a S.floor',
  ceil: 'a S.ceil',
  ftrunc: 'a S.trunc',
  rint: 'a S.nearest',
  fminimum: 'a b S.min',
  fmaximum: 'a b S.max',
  eq: 'a b S.eq',
  ne: 'a b S.ne',
  slt: 'a b S.lt_s',
  sle: 'a b S.le_s',
  ult: 'a b S.lt_u',
  ule: 'a b S.le_u',
  feq: 'a b S.eq',
  fne: 'a b S.ne',
  flt: 'a b S.lt',
  fle: 'a b S.le',
};

/** WebAssembly traps where the IR does not, so these divide by 1 instead of by 0 or -1. */
const NOT_ZERO = '#1 b b S.eqz select';
const NOT_ZERO_OR_MINUS_ONE = '#1 b b #1 S.add #1 S.le_u select';

export const SCALAR: Partial<Record<LaneOperation, string>> = {
  ...COMMON,
  sdiv: `#0 a S.sub a ${NOT_ZERO_OR_MINUS_ONE} S.div_s b #-1 S.eq select`,
  udiv: `a ${NOT_ZERO} S.div_u`,
  srem: `a ${NOT_ZERO} S.rem_s`,
  urem: `a ${NOT_ZERO} S.rem_u`,
  smin: 'a b a b S.lt_s select',
  smax: 'a b a b S.gt_s select',
  umin: 'a b a b S.lt_u select',
  umax: 'a b a b S.gt_u select',
  and: 'a b S.and',
  or: 'a b S.or',
  xor: 'a b S.xor',
  not: 'a i32.eqz',
  shl: 'a b S.shl',
  lshr: 'a b S.shr_u',
  ashr: 'a b S.shr_s',
  clz: 'a S.clz',
  ctz: 'a S.ctz',
  popcount: 'a S.popcnt',
  copysign: 'a b S.copysign',
  fmin: 'b a b a S.lt a a S.ne i32.or select',
  fmax: 'b a b a S.gt a a S.ne i32.or select',
  select: 'b c a select',
  trunc: 'a i32.wrap_i64',
  zext: 'a i64.extend_i32_u',
  sext: 'a i64.extend_i32_s',
  signedToFloat: 'a T.convert_S_s',
  unsignedToFloat: 'a T.convert_S_u',
  floatToSigned: 'a T.trunc_sat_S_s',
  floatToUnsigned: 'a T.trunc_sat_S_u',
  fext: 'a f64.promote_f32',
  fround: 'a f32.demote_f64',
  bitcast: 'a T.reinterpret_S',
};

const ANY_LANES: Partial<Record<LaneOperation, string>> = {
  ...COMMON,
  and: 'a b v128.and',
  or: 'a b v128.or',
  xor: 'a b v128.xor',
  not: 'a v128.not',
  bitcast: 'a',
  copysign: 'b a sign v128.bitselect',
  fmin: 'a b S.pmin b a a S.eq v128.bitselect',
  fmax: 'a b S.pmax b a a S.eq v128.bitselect',
  select: 'b c a v128.bitselect',
  lesser: 'b a S.pmin',
  greater: 'b a S.pmax',
};

/** With a scalar where `Compute` allows one. */
const SCALAR_OPERAND: Partial<Record<LaneOperation, string>> = {
  splat: 'a T.splat',
  select: 'b c a select',
  shl: 'a count S.shl',
  lshr: 'a count S.shr_u',
  ashr: 'a count S.shr_s',
};

/** For operations on 32-bit lanes alone, four at a time. */
const FOUR_LANES: Partial<Record<LaneOperation, string>> = {
  smin: 'a b S.min_s',
  smax: 'a b S.max_s',
  umin: 'a b S.min_u',
  umax: 'a b S.max_u',
  popcount: 'a i8x16.popcnt i16x8.extadd_pairwise_i8x16_u i32x4.extadd_pairwise_i16x8_u',
  signedToFloat: 'a f32x4.convert_i32x4_s',
  unsignedToFloat: 'a f32x4.convert_i32x4_u',
  floatToSigned: 'a i32x4.trunc_sat_f32x4_s',
  floatToUnsigned: 'a i32x4.trunc_sat_f32x4_u',
};

/**
 * A program for 128 bits. One that works on two lanes gets a 32-bit operand in the low half, or a bool spread over both
 * halves, and leaves a 32-bit result in the two words that `words` names.
 */
export interface VectorRecipe {
  program: string;
  lanes: 2 | 4;
  words?: readonly [number, number];
}

const LOW = [0, 1] as const;
const EVEN = [0, 2] as const;
const ODD = [1, 3] as const;

const flipped = (operand: string): string => `${operand} sign v128.xor`;
/** A quotient of 32-bit integers is exact enough in f64. */
const quotient = (sign: string): string => {
  const [a, b] = ['a', 'b'].map((operand) => `${operand} f64x2.convert_low_i32x4_${sign}`);
  return `${a} ${b} f64x2.div i32x4.trunc_sat_f64x2_${sign}_zero`;
};

/** A scalar bool is 1 where a lane has all its bits set. */
const SPLAT_BOOL: VectorRecipe = { program: '#0 a i32.sub T.splat', lanes: 4 };

/** By operation or `math` name, first operand and result. */
const TWO_LANES: Record<string, readonly [program: string, words?: readonly [number, number]]> = {
  'smin i64 i64': ['a b a b S.lt_s v128.bitselect'],
  'smax i64 i64': ['b a a b S.lt_s v128.bitselect'],
  'umin i64 i64': [`a b ${flipped('a')} ${flipped('b')} S.lt_s v128.bitselect`],
  'umax i64 i64': [`b a ${flipped('a')} ${flipped('b')} S.lt_s v128.bitselect`],
  'ult i64 bool': [`${flipped('a')} ${flipped('b')} S.lt_s`, EVEN],
  'ule i64 bool': [`${flipped('a')} ${flipped('b')} S.le_s`, EVEN],
  'ult i64 bool64': [`${flipped('a')} ${flipped('b')} S.lt_s`],
  'ule i64 bool64': [`${flipped('a')} ${flipped('b')} S.le_s`],
  'trunc i64 i32': ['a', EVEN],
  'zext i32 i64': ['a i64x2.extend_low_i32x4_u'],
  'sext i32 i64': ['a i64x2.extend_low_i32x4_s'],
  'fext f32 f64': ['a f64x2.promote_low_f32x4'],
  'fround f64 f32': ['a f32x4.demote_f64x2_zero', LOW],
  'signedToFloat i32 f64': ['a f64x2.convert_low_i32x4_s'],
  'unsignedToFloat i32 f64': ['a f64x2.convert_low_i32x4_u'],
  'floatToSigned f64 i32': ['a i32x4.trunc_sat_f64x2_s_zero', LOW],
  'floatToUnsigned f64 i32': ['a i32x4.trunc_sat_f64x2_u_zero', LOW],
  'sdiv i32 i32': [quotient('s'), LOW],
  'udiv i32 i32': [quotient('u'), LOW],
  'srem i32 i32': [`a ${quotient('s')} b i32x4.mul i32x4.sub`, LOW],
  'urem i32 i32': [`a ${quotient('u')} b i32x4.mul i32x4.sub`, LOW],
  's_mul_hi i32 i32': ['a b i64x2.extmul_low_i32x4_s', ODD],
  'u_mul_hi i32 i32': ['a b i64x2.extmul_low_i32x4_u', ODD],
};

/** The `math` functions that need an engine which fuses, as programs for vectors. A scalar goes through a vector. */
export const FUSED_MATH: Record<string, string> = {
  fma: 'a b c S.relaxed_madd',
  product_error: 'a b a b S.mul S.neg S.relaxed_madd',
};

/** The `math` functions that we do ourselves, on i32. */
export const SCALAR_MATH: Record<string, string> = {
  s_mul_hi: 'a i64.extend_i32_s b i64.extend_i32_s i64.mul high i32.wrap_i64',
  u_mul_hi: 'a i64.extend_i32_u b i64.extend_i32_u i64.mul high i32.wrap_i64',
};

/** Undefined where SIMD has no way, and the lanes must be done one by one. */
export function vectorRecipeOf({ op, name, target, operands }: Compute): VectorRecipe | undefined {
  if (op === 'splat' && target.element === 'bool') return SPLAT_BOOL;
  const special = TWO_LANES[`${name ?? op} ${operands[0].element} ${target.element}`];
  if (special) return { program: special[0], lanes: 2, words: special[1] };
  const wide = [target, ...operands].some(({ element }) => ELEMENT_BYTES[element] === 8);
  const general = operands.every(({ vector }) => vector) ? ANY_LANES[op] : SCALAR_OPERAND[op];
  const program = general ?? FUSED_MATH[name!] ?? (wide ? undefined : FOUR_LANES[op]);
  if (program === undefined) return undefined;
  return wide ? { program, lanes: 2, words: target.element === 'bool' ? EVEN : undefined } : { program, lanes: 4 };
}
