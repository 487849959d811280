/** The functions of C's <math.h> and of Intel's imf, which mirrors CUDA's, in terms of OpenCL's. */
import { type BuiltinCall, type Family, lookUp } from '../built-in-calls/call.js';
import { performOpencl } from '../built-in-calls/numeric.js';
import { Op } from '../generated/enums.js';
import { INT32, numberType } from '../types.js';
import { fromBfloat16, toBfloat16 } from './bfloat16.js';
import { convertByName, roundedArithmetic } from './rounding.js';
import { apply, Term, termsOf } from './term.js';

type Formulas = Readonly<Record<string, (...terms: Term[]) => Term>>;

const INT64 = numberType('int', 64);
const SIGNED = { fromSigned: true, toSigned: true, saturate: true };

const toResult = (x: Term) => x.convert(x.call.resultType, SIGNED);
const asInteger = (truth: Term) => new Term(truth.call, truth.call.fromBool(truth.id));
const storeBoth = (sine: Term, cosine: Term, first: Term, second: Term) => {
  first.store(sine);
  return new Term(sine.call, second.store(cosine));
};

/** C's names, without their suffix for a type, where OpenCL has no function of that name and result. */
const OF_C: Formulas = {
  nearbyint: (x) => x.std('rint'),
  scalbn: (x, n) => x.std('ldexp', n),
  scalbln: (x, n) => x.std('ldexp', n.convert(INT32, SIGNED)),
  ilogb: (x) => x.stdAs(INT32, 'ilogb'),
  lrint: (x) => toResult(x.std('rint')),
  llrint: (x) => toResult(x.std('rint')),
  lround: (x) => toResult(x.std('round')),
  llround: (x) => toResult(x.std('round')),
  sincos: (x, sine, cosine) => storeBoth(x.std('sin'), x.std('cos'), sine, cosine),
  abs: (n) => n.std('s_abs'),
  labs: (n) => n.std('s_abs'),
  llabs: (n) => n.std('s_abs'),
};

/**
 * The x from 0 up for which erf gives `y` and erfc gives `rest`, which is 1 - y. It starts from Hastings's rational
 * approximation, which is within 0.003, and takes three of Halley's steps.
 */
function inverseErf(y: Term, rest: Term): Term {
  const t = rest.std('log').sub(Math.LN2).mul(-2).std('sqrt');
  const tail = t.sub(t.mul(0.27061).add(2.30753).div(t.mul(0.04481).add(0.99229).mul(t).add(1))).mul(Math.SQRT1_2);
  let x = tail.unless(y.lt(0.125), y.mul(Math.sqrt(Math.PI) / 2));
  for (let step = 0; step < 3; step++) {
    const shortfall = y.sub(x.std('erf')).unless(rest.lt(0.5), x.std('erfc').sub(rest));
    const half = x.mul(x).mul(0.5).std('exp');
    const newton = shortfall
      .mul(half)
      .mul(half)
      .mul(Math.sqrt(Math.PI) / 2);
    x = x.add(newton.div(x.like(1).sub(x.mul(newton))));
  }
  return x.unless(rest.eq(0), Infinity);
}

function inverseErfc(c: Term): Term {
  const y = c.like(1).sub(c);
  return inverseErf(y.abs(), c.unless(c.gt(1), c.like(2).sub(c))).withSignOf(y);
}

const norm = (...parts: Term[]) => parts.reduce((length, part) => length.std('hypot', part));

const OF_REALS: Formulas = {
  ...OF_C,
  saturate: (x) => x.std('fmax', 0).std('fmin', 1),
  inv: (x) => x.inverse(),
  fdivide: (x, y) => x.div(y),
  rcbrt: (x) => x.std('cbrt').inverse(),
  rhypot: (x, y) => norm(x, y).inverse(),
  norm3d: (x, y, z) => norm(x, y, z),
  norm4d: (x, y, z, w) => norm(x, y, z, w),
  rnorm3d: (x, y, z) => norm(x, y, z).inverse(),
  rnorm4d: (x, y, z, w) => norm(x, y, z, w).inverse(),
  erfinv: (y) => inverseErf(y.abs(), y.like(1).sub(y.abs())).withSignOf(y),
  erfcinv: inverseErfc,
  cdfnorm: (x) => x.mul(-Math.SQRT1_2).std('erfc').mul(0.5),
  cdfnorminv: (p) => inverseErfc(p.mul(2)).mul(-Math.SQRT2).add(0),
  sincospi: (x, sine, cosine) => storeBoth(x.std('sinpi'), x.std('cospi'), sine, cosine),
  isnan: (x) => asInteger(x.isNan()),
  isinf: (x) => asInteger(x.isInf()),
  isfinite: (x) => asInteger(x.isFinite()),
  signbit: (x) => asInteger(x.test(Op.SignBitSet)),
};

/** Swaps ever smaller fields of bits. */
function reverseBits(n: Term): Term {
  let [reversed, mask] = [n, n.like(-1)];
  for (let width = 4 * n.type.size; width >= 1; width /= 2) {
    mask = mask.op(Op.BitwiseXor, [mask.shl(width)]);
    reversed = reversed.and(mask).shl(width).or(reversed.shr(width).and(mask));
  }
  return reversed;
}

const join = (high: Term, low: Term) => high.convert(INT64).shl(32).or(low.convert(INT64));

function permuteBytes(low: Term, high: Term, selector: Term): Term {
  const bytes = join(high, low);
  const pick = (at: number) =>
    bytes
      .shr(
        selector
          .shr(4 * at)
          .and(7)
          .shl(3)
          .convert(INT64),
      )
      .convert(INT32)
      .and(255)
      .shl(8 * at);
  return [0, 1, 2, 3].map(pick).reduce((word, byte) => word.or(byte));
}

const low24 = (n: Term, shift: number) => n.shl(8).op(shift, [8]);
const firstSet = (n: Term) => n.std('ctz').add(1).unless(n.eq(0), 0).convert(INT32);
const count = (name: string) => (n: Term) => n.std(name).convert(INT32);
const binary = (name: string) => (a: Term, b: Term) => a.std(name, b);

const OF_BITS: Formulas = {
  ...{ brev: reverseBits, brevll: reverseBits, ffs: firstSet, ffsll: firstSet, byte_perm: permuteBytes },
  ...{ clz: count('clz'), clzll: count('clz'), popc: count('popcount'), popcll: count('popcount') },
  ...{ max: binary('s_max'), llmax: binary('s_max'), umax: binary('u_max'), ullmax: binary('u_max') },
  ...{ min: binary('s_min'), llmin: binary('s_min'), umin: binary('u_min'), ullmin: binary('u_min') },
  ...{ hadd: binary('s_hadd'), uhadd: binary('u_hadd'), rhadd: binary('s_rhadd'), urhadd: binary('u_rhadd') },
  ...{ mulhi: binary('s_mul_hi'), mul64hi: binary('s_mul_hi') },
  ...{ umulhi: binary('u_mul_hi'), umul64hi: binary('u_mul_hi') },
  mul24: (a, b) => low24(a, Op.ShiftRightArithmetic).mul(low24(b, Op.ShiftRightArithmetic)),
  umul24: (a, b) => low24(a, Op.ShiftRightLogical).mul(low24(b, Op.ShiftRightLogical)),
  sad: (a, b, sum) => a.std('s_abs_diff', b).add(sum),
  usad: (a, b, sum) => a.std('u_abs_diff', b).add(sum),
  double2hiint: (x) => x.bitcast(INT64).shr(32).convert(INT32),
  double2loint: (x) => x.bitcast(INT64).convert(INT32),
  hiloint2double: (high, low) => join(high, low).bitcast(high.call.resultType),
};

/** Tries the name as it is, and then without the suffix that names a type. */
function realFunction(call: BuiltinCall, formulas: Formulas, name: string, terms: Term[]): Term | undefined {
  for (const stem of [name, name.replace(/f(16)?$/, '')]) {
    const formula = lookUp(formulas, stem);
    if (formula) return apply(call, formula, terms);
    const type = terms[0]?.type;
    const id =
      type?.kind === 'float'
        ? performOpencl(
            call,
            stem,
            terms.map(({ id }) => id),
            type,
          )
        : undefined;
    if (id !== undefined) return new Term(call, id);
  }
  return undefined;
}

function imf(call: BuiltinCall, name: string): Term | undefined {
  const terms = termsOf(call);
  const ofBits = lookUp(OF_BITS, name);
  if (ofBits) return apply(call, ofBits, terms);
  if (name.includes('_as_')) return apply(call, (value) => value.bitcast(call.resultType), terms);
  if (name.endsWith('bf16')) {
    const result = realFunction(call, OF_REALS, name.slice(0, -'bf16'.length), terms.map(fromBfloat16));
    return result && toBfloat16(result);
  }
  // Those that ask for less accuracy get the full function.
  const plain = name.replace(/^fast_|_(ha|la|ep)$|(?<=^fmaf?)_rn$/, '');
  return convertByName(call, name) ?? roundedArithmetic(call, name) ?? realFunction(call, OF_REALS, plain, terms);
}

export const mathsFunctions: Family = (call) => {
  if (call.symbol !== call.name) return undefined;
  const [, isImf, name] = /^(?:__devicelib_|__(?=imf_))?(imf_)?(.*)$/s.exec(call.name)!;
  return (isImf ? imf(call, name) : realFunction(call, OF_C, name, termsOf(call)))?.id;
};
