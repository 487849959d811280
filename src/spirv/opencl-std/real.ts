/** The maths and common instructions. Those that take a few operations are expanded; the rest become `math`. */
import type { Builder } from '../../ir/builder.js';
import { Constant, type Value } from '../../ir/ir.js';
import { bitsOf, type FloatType, integerOfBits, type Type } from '../../ir/types.js';
import { limitsOf } from './convert.js';
import {
  type Call,
  type Expansion,
  FRACTION_BITS,
  fromBits,
  isReal,
  type LaneRule,
  lanewise,
  lanewiseTable,
  like,
  mapLanes,
  narrow,
  plain,
  storageOf,
  toBits,
  widen,
} from './elements.js';
import { storeLanes } from './memory.js';

const LIBRARY_FUNCTIONS = `
  acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt cos cosh cospi erf erfc exp exp10 exp2 expm1
  fmod hypot ldexp lgamma log log10 log1p log2 logb powr remainder rootn rsqrt sin sinh sinpi tan tanh tanpi tgamma`;

/** Each has a `half_` and a `native_` form. */
const APPROXIMATED = 'cos divide exp exp10 exp2 log log10 log2 powr recip rsqrt sin sqrt tan';

const words = (text: string) => text.trim().split(/\s+/);

/** The result has the type of the first operand, unless `type` is given. */
function library(name: string, type?: Type): LaneRule {
  return (builder, ...operands) => builder.math(name, type ?? operands[0].type, operands);
}

/** Never fuses with the caller's operations, so that its operands and its result are rounded. */
function strict(builder: Builder, op: 'fadd' | 'fsub' | 'fmul', x: Value, y: Value): Value {
  return builder.opWith(op, { precision: 'strict' }, x, y);
}

function justBelow(powerOfTwo: number, element: keyof typeof FRACTION_BITS): number {
  return powerOfTwo * (1 - 2 ** -(FRACTION_BITS[element] + 1));
}

const clamp: LaneRule = (b, x, least, greatest) => b.op('fmin', b.op('fmax', x, least), greatest);

function byMagnitude(tie: 'fmin' | 'fmax'): LaneRule {
  return (b, x, y) => {
    const [ifXLess, ifYLess] = tie === 'fmin' ? [x, y] : [y, x];
    const [sizeX, sizeY] = [b.op('fabs', x), b.op('fabs', y)];
    const otherwise = b.op('select', b.op('flt', sizeY, sizeX), ifYLess, b.op(tie, x, y));
    return b.op('select', b.op('flt', sizeX, sizeY), ifXLess, otherwise);
  };
}

/** A square, cube or fourth power with a constant exponent is cheaper as a product, and well within the bound. */
function power(name: string): LaneRule {
  return (b, x, y) => {
    const count = y instanceof Constant ? Number(y.value) : 0;
    if (![2, 3, 4].includes(count)) return library(name)(b, x, y);
    const square = strict(b, 'fmul', x, x);
    return count === 2 ? square : strict(b, 'fmul', square, count === 3 ? x : square);
  };
}

const EXACT_RULES: Record<string, LaneRule> = {
  ...Object.fromEntries(words(LIBRARY_FUNCTIONS).map((name) => [name, library(name)])),
  pow: power('pow'),
  pown: power('pown'),
  ilogb: library('ilogb', 'i32'),
  ceil: plain('ceil'),
  floor: plain('floor'),
  rint: plain('rint'),
  trunc: plain('ftrunc'),
  fabs: plain('fabs'),
  copysign: plain('copysign'),
  sqrt: plain('sqrt'),
  mad: plain('mad'),
  fmin: plain('fmin'),
  fmax: plain('fmax'),
  fmin_common: plain('fmin'),
  fmax_common: plain('fmax'),
  fclamp: clamp,
  minmag: byMagnitude('fmin'),
  maxmag: byMagnitude('fmax'),
  fdim: (b, x, y) => b.op('select', b.op('fle', x, y), 0, strict(b, 'fsub', x, y)),
  // Adding one half would carry the number just below it up to one.
  round: (b, x) => b.op('ftrunc', strict(b, 'fadd', x, b.op('copysign', justBelow(0.5, x.type as FloatType), x))),
  degrees: (b, x) => b.op('fmul', x, 180 / Math.PI),
  radians: (b, x) => b.op('fmul', x, Math.PI / 180),
  mix: (b, x, y, share) => b.op('mad', b.op('fsub', y, x), share, x),
  step: (b, edge, x) => b.op('select', b.op('flt', x, edge), like(x, 0), 1),
  smoothstep: (b, from, to, x) => {
    const t = clamp(b, b.op('fdiv', b.op('fsub', x, from), b.op('fsub', to, from)), like(x, 0), like(x, 1));
    return b.op('fmul', b.op('fmul', t, t), b.op('mad', t, -2, 3));
  },
  sign: (b, x) => {
    const zero = b.op('select', b.op('feq', x, 0), x, 0);
    return b.op('select', b.op('flt', 0, b.op('fabs', x)), b.op('copysign', 1, x), zero);
  },
};

const DIVISIONS: Record<string, LaneRule> = { divide: plain('fdiv'), recip: (b, x) => b.op('fdiv', 1, x) };

/** The `half_` forms keep full precision. The `native_` forms of f32 are left for the target to approximate. */
function approximations(name: string): [string, LaneRule][] {
  const exact = DIVISIONS[name] ?? EXACT_RULES[name];
  const native = library(`native_${name}`);
  return [
    [`half_${name}`, exact],
    [`native_${name}`, (b, ...operands) => (operands[0].type === 'f32' ? native : exact)(b, ...operands)],
  ];
}

/** An instruction that also stores a second result through its last operand. */
function withStored(returned: Expansion, stored: LaneRule): Expansion {
  return (call) => {
    const operands = call.operands.slice(0, -1);
    const { lanes, element } = call.operands[operands.length];
    const result = { element, count: call.result.count };
    storeLanes(call.builder, lanes[0], lanewise(stored)({ ...call, operands, result }));
    return returned({ ...call, operands });
  };
}

/** `x - whole`, but zero for an infinity. */
function excess(b: Builder, x: Value, whole: Value): Value {
  return b.op('select', b.op('feq', b.op('fabs', x), Infinity), 0, strict(b, 'fsub', x, whole));
}

function realElement({ result: { element } }: Call): keyof typeof FRACTION_BITS {
  if (!isReal(element)) throw new Error(`expected a floating-point result, not ${element}`);
  return element;
}

const fract: Expansion = (call) => {
  const limit = justBelow(1, realElement(call));
  return lanewise((b, x) => {
    const fraction = b.op('fminimum', excess(b, x, b.op('floor', x)), limit);
    const keepsSign = b.op('or', b.op('feq', x, 0), b.op('feq', x, -Infinity));
    return b.op('select', keepsSign, b.op('copysign', 0, x), fraction);
  })(call);
};

/** In f32 the sum of halves would be rounded twice, to a different end. In f64 that never matters. */
const fma: Expansion = (call) => {
  if (call.result.element !== 'f16') return lanewise(library('fma'))(call);
  return lanewise((b, ...operands) => b.op('mad', ...operands.map((value) => b.convert('fext', value, 'f64'))))(call);
};

/** A quiet NaN that carries the code in its fraction. */
const nan: Expansion = (call) => {
  const { builder } = call;
  const element = realElement(call);
  const bits = bitsOf(storageOf(element));
  const [, magnitude] = limitsOf(bits, true);
  const quiet = magnitude - (1n << BigInt(FRACTION_BITS[element] - 1)) + 1n;
  return mapLanes(call, ([code]) => {
    const payload = builder.op('and', builder.resize(code, integerOfBits(bits), false), magnitude);
    return fromBits(builder, builder.op('or', payload, quiet), element);
  });
};

const nextafter: Expansion = (call) => {
  const { builder: b } = call;
  const { element } = call.result;
  return mapLanes(call, (values) => {
    const [x, y] = values.map((value) => widen(b, value, element));
    const [bits, targetBits] = values.map((value) => toBits(b, value));
    const [signBit] = limitsOf(bitsOf(bits.type), true);
    const rises = b.op('flt', x, y);
    const grows = b.op('xor', rises, b.op('flt', x, 0));
    const stepped = b.op('add', bits, b.op('select', grows, like(bits, 1), -1));
    const leastOfSign = b.op('or', b.op('and', targetBits, signBit), 1);
    const moved = fromBits(b, b.op('select', b.op('feq', x, 0), leastOfSign, stepped), element);
    const unmoved = b.op('select', b.op('feq', x, y), values[1], narrow(b, like(x, Number.NaN), element));
    return b.op('select', b.op('or', rises, b.op('flt', y, x)), moved, unmoved);
  });
};

const signedFraction: LaneRule = (b, x) => b.op('copysign', excess(b, x, b.op('ftrunc', x)), x);

export const REAL_INSTRUCTIONS: Record<string, Expansion> = {
  ...lanewiseTable(EXACT_RULES),
  ...lanewiseTable(Object.fromEntries(words(APPROXIMATED).flatMap(approximations))),
  fma,
  nan,
  nextafter,
  fract: withStored(fract, plain('floor')),
  modf: withStored(lanewise(signedFraction), plain('ftrunc')),
  sincos: withStored(lanewise(library('sin')), library('cos')),
  frexp: withStored(lanewise(library('frexp')), library('frexp_exponent', 'i32')),
  remquo: withStored(lanewise(library('remainder')), library('remquo_quotient', 'i32')),
  lgamma_r: withStored(lanewise(library('lgamma')), library('lgamma_sign', 'i32')),
};
