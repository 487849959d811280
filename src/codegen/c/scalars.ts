/** C expressions for scalars. None has undefined behaviour for any operand. Operands may be evaluated more than once. */
import { LOOK_UPS } from '../../maths/format.js';
import { ELEMENT_BYTES, type Element, type Literal } from '../lanes/code.js';

export const SCALAR_TYPES: Readonly<Record<Element, string>> = {
  bool: 'u32',
  bool64: 'u32',
  i8: 'u8',
  i32: 'u32',
  i64: 'u64',
  f32: 'f32',
  f64: 'f64',
};

export function signedTypeOf(element: Element): 'i32' | 'i64' {
  return ELEMENT_BYTES[element] === 8 ? 'i64' : 'i32';
}

export function scalarLiteral({ element, value }: Pick<Literal, 'element' | 'value'>): string {
  if (typeof value === 'bigint')
    return element === 'i64' ? `${BigInt.asUintN(64, value)}ull` : `${BigInt.asUintN(32, value)}u`;
  const suffix = element === 'f32' ? 'f' : '';
  if (Number.isNaN(value)) return `__builtin_nan${suffix}("")`;
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  const size = Math.abs(value);
  return `(${sign}${size === Infinity ? `__builtin_inf${suffix}()` : size.toExponential() + suffix})`;
}

/** The operators that mean the same on scalars and on vectors. */
export const OPERATORS: Readonly<Record<string, string>> = {
  add: '+',
  sub: '-',
  mul: '*',
  and: '&',
  or: '|',
  xor: '^',
  fadd: '+',
  fsub: '-',
  fmul: '*',
  fdiv: '/',
};

export const COMPARES: Readonly<Record<string, string>> = {
  eq: '==',
  ne: '!=',
  ult: '<',
  ule: '<=',
  slt: '<',
  sle: '<=',
  feq: '==',
  fne: '!=',
  flt: '<',
  fle: '<=',
};

/** The floats at and beyond which a conversion to an integer saturates, and what it then gives. */
export function saturationOf(to: Element, signed: boolean): { low: number; high: number; least: bigint; most: bigint } {
  const bits = BigInt(8 * ELEMENT_BYTES[to]);
  const least = signed ? -(1n << (bits - 1n)) : 0n;
  const most = least + (1n << bits) - 1n;
  return { low: Number(least), high: Number(most + 1n), least, most };
}

function saturating(a: string, from: Element, to: Element, signed: boolean): string {
  const { low, high, least, most } = saturationOf(to, signed);
  const [floor, ceiling] = [low, high].map((value) => scalarLiteral({ element: from, value }));
  const [atFloor, atCeiling] = [least, most].map((value) => scalarLiteral({ element: to, value }));
  const within = `(${SCALAR_TYPES[to]})(${signed ? signedTypeOf(to) : SCALAR_TYPES[to]})${a}`;
  return `${a} >= ${ceiling} ? ${atCeiling} : ${a} > ${floor} ? ${within} : ${a} == ${a} ? ${atFloor} : 0`;
}

/** The entry that the low bits of `a` name, in a table of 128 bytes. */
const entryOf = (table: string): string => `${table}_$T.entries[CAST($S, $a) & (128 / sizeof($T) - 1)]`;

/**
 * `a`, `b` and `c` are the operands and `T` the result's type. `S` is the signed type, `BITS` the width, and `L`, `F` and `P`
 * the suffixes of built-ins and instructions, for the first operand.
 */
const TEMPLATES: Readonly<Record<string, string>> = {
  copy: '$a',
  not: '!$a',
  select: '$a ? $b : $c',
  sdiv: '$b + 1 > 1 ? ($T)(($S)$a / ($S)$b) : $a * $b',
  srem: '$b + 1 > 1 ? ($T)(($S)$a % ($S)$b) : 0',
  udiv: '$b ? $a / $b : 0',
  urem: '$b ? $a % $b : 0',
  smin: '($S)$a < ($S)$b ? $a : $b',
  smax: '($S)$a > ($S)$b ? $a : $b',
  umin: '$a < $b ? $a : $b',
  umax: '$a > $b ? $a : $b',
  shl: '$a << ($b & ($BITS - 1))',
  lshr: '$a >> ($b & ($BITS - 1))',
  ashr: '($T)(($S)$a >> ($b & ($BITS - 1)))',
  clz: '$a ? __builtin_clz$L($a) : $BITS',
  ctz: '$a ? __builtin_ctz$L($a) : $BITS',
  popcount: '__builtin_popcount$L($a)',
  mad: '$a * $b + $c',
  fneg: '-$a',
  fabs: '__builtin_fabs$F($a)',
  sqrt: '__builtin_sqrt$F($a)',
  floor: '__builtin_floor$F($a)',
  ceil: '__builtin_ceil$F($a)',
  ftrunc: '__builtin_trunc$F($a)',
  rint: '__builtin_rint$F($a)',
  copysign: '__builtin_copysign$F($a, $b)',
  fmin: '$b < $a || $a != $a ? $b : $a',
  fmax: '$b > $a || $a != $a ? $b : $a',
  fminimum: '$a < $b || $a != $a || ($a == $b && __builtin_signbit($a)) ? $a : $b',
  fmaximum: '$a > $b || $a != $a || ($a == $b && __builtin_signbit($b)) ? $a : $b',
  trunc: '($T)$a',
  zext: '($T)$a',
  sext: '($T)($S)$a',
  signedToFloat: '($T)($S)$a',
  unsignedToFloat: '($T)$a',
  fext: '($T)$a',
  fround: '($T)$a',
  bitcast: 'CAST($T, $a)',
  fma: '__builtin_fma$F($a, $b, $c)',
  product_error: '__builtin_fma$F($a, $b, -OPAQUE($a * $b))',
  // Only an instruction set that has these for vectors is asked for them.
  scale: '{ $T made; __asm__("vscalefs$P %2,%1,%0" : "=v"(made) : "v"($a), "v"($b)); made; }',
  estimate: '{ $T made; __asm__("vrsqrt14s$P %1,%1,%0" : "=v"(made) : "v"($a)); made; }',
  binade: '{ $T made; __asm__("vgetexps$P %1,%1,%0" : "=v"(made) : "v"($a)); made; }',
  significand: '{ $T made; __asm__("vgetmants$P $15,%1,%1,%0" : "=v"(made) : "v"($a)); made; }',
  ...Object.fromEntries(Object.entries(LOOK_UPS).map(([table, name]) => [name, entryOf(table)])),
  rsqrt: '1 / __builtin_sqrt$F($a)',
  s_mul_hi: '(u32)((i64)(i32)$a * (i32)$b >> 32)',
  u_mul_hi: '(u32)((u64)$a * $b >> 32)',
};

/** `op` is an operation, or the name of a `math` function. */
export function scalarExpression(op: string, from: Element, to: Element, [a, b, c]: readonly string[]): string {
  if (OPERATORS[op]) return `(${a} ${OPERATORS[op]} ${b})`;
  if (COMPARES[op]) {
    const cast = op === 'slt' || op === 'sle' ? `(${signedTypeOf(from)})` : '';
    return `(${cast}${a} ${COMPARES[op]} ${cast}${b})`;
  }
  if (op === 'floatToSigned' || op === 'floatToUnsigned') return `(${saturating(a, from, to, op === 'floatToSigned')})`;
  if (!TEMPLATES[op]) throw new Error(`the C generator has no ${op}`);
  const words: Record<string, string> = {
    a,
    b,
    c,
    T: SCALAR_TYPES[to],
    S: signedTypeOf(from),
    BITS: String(8 * ELEMENT_BYTES[from]),
    L: from === 'i64' ? 'll' : '',
    P: from === 'f32' ? 's' : 'd',
    F: from === 'f32' ? 'f' : '',
  };
  return `(${TEMPLATES[op].replace(/\$(BITS|[a-zA-Z])/g, (_, word) => words[word])})`;
}
