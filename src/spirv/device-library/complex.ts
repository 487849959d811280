/** C's functions on complex numbers. The inverse functions use Kahan's formulas, which keep the sign of a zero on a cut. */
import { type Family, lookUp } from '../built-in-calls/call.js';
import { Op } from '../generated/enums.js';
import { apply, F32, F64, type Operand, Term, termsOf } from './term.js';

type Complex = [re: Term, im: Term];
type Unary = (x: Term, y: Term) => Complex;

const byWidth = ({ type }: Term, ofFloat: number, ofDouble: number) => (type.size === 4 ? ofFloat : ofDouble);
const largerPart = (x: Term, y: Term) => x.abs().std('fmax', y.abs());
/** Past this, a sum of two parts or their hypotenuse may overflow. */
const isHuge = (x: Term, y: Term) => largerPart(x, y).gt(byWidth(x, 2 ** 124, 2 ** 1020));
const isTiny = (x: Term, y: Term) => largerPart(x, y).lt(byWidth(x, 2 ** -120, 2 ** -1016));
const signOf = (x: Term) => x.like(1).withSignOf(x);

function unless([x, y]: Complex, condition: Term, re: Operand, im: Operand): Complex {
  return [x.unless(condition, re), y.unless(condition, im)];
}

/** A product that is zero if either factor is, even beside an infinity or a NaN. */
function times(a: Term, b: Term): Term {
  return a.mul(b).unless(a.eq(0).or(b.eq(0)), signOf(a).mul(signOf(b)).mul(0));
}

/** An infinite number as its direction, with parts of 0 or 1. Any other only loses its NaNs. */
function direction(x: Term, y: Term): Complex {
  const isInfinite = x.isInf().or(y.isInf());
  const part = (p: Term) => p.unless(isInfinite.or(p.isNan()), p.like(0).unless(p.isInf(), 1).withSignOf(p));
  return [part(x), part(y)];
}

const product = (a: Term, b: Term, c: Term, d: Term): Complex => [a.mul(c).sub(b.mul(d)), a.mul(d).add(b.mul(c))];
const isLost = ([x, y]: Complex) => x.isNan().and(y.isNan());

/** An infinite factor gives an infinite product, where the plain formula would give two NaNs. */
function multiply(a: Term, b: Term, c: Term, d: Term): Complex {
  const plain = product(a, b, c, d);
  const [re, im] = product(...direction(a, b), ...direction(c, d));
  const hasInfinity = a.isInf().or(b.isInf()).or(c.isInf()).or(d.isInf());
  return unless(plain, isLost(plain).and(hasInfinity), re.mul(Infinity), im.mul(Infinity));
}

/** Scales a number so that its larger part is from 1 to 2, and gives the exponent that was taken out. */
function normalise(x: Term, y: Term): [...Complex, exponent: Term] {
  const larger = largerPart(x, y);
  const exponent = larger.unless(larger.isFinite().not().or(larger.eq(0)), 1).stdAs(x.shaped('int', 32), 'ilogb');
  return [x.std('ldexp', exponent.neg()), y.std('ldexp', exponent.neg()), exponent];
}

function divide(a: Term, b: Term, c: Term, d: Term): Complex {
  const [[p, q, above], [r, s, below]] = [normalise(a, b), normalise(c, d)];
  const norm = r.mul(r).add(s.mul(s));
  const plain = product(p, q, r, s.neg()).map((part) => part.div(norm).std('ldexp', above.sub(below))) as Complex;
  const [re, im] = product(...direction(p, q), ...direction(r, s.neg()));
  const [lost, isTopFinite, isBottomFinite] = [isLost(plain), a.isFinite().and(b.isFinite()), norm.isFinite()];
  const infinity = signOf(c).mul(Infinity);
  let result = unless(plain, lost.and(isTopFinite).and(c.isInf().or(d.isInf())), re.mul(0), im.mul(0));
  result = unless(result, lost.and(isBottomFinite).and(a.isInf().or(b.isInf())), re.mul(Infinity), im.mul(Infinity));
  return unless(result, norm.eq(0), a.mul(infinity), b.mul(infinity));
}

/** The modulus is applied in two halves where it would overflow by itself. */
const exp: Unary = (x, y) => {
  const isLarge = x.gt(byWidth(x, 88, 709));
  const factor = x.unless(isLarge, x.mul(0.5)).std('exp');
  const part = (turn: Term) => times(times(factor, turn), x.like(1).unless(isLarge, factor));
  const re = part(y.std('cos'));
  return [re.unless(x.eq(Infinity).and(y.isFinite().not()), x), part(y.std('sin'))];
};

const log: Unary = (x, y) => {
  const [larger, smaller] = [largerPart(x, y), x.abs().std('fmin', y.abs())];
  const scale = x
    .like(1)
    .unless(isHuge(x, y), 0.25)
    .unless(isTiny(x, y), 2 ** 60);
  const modulus = x.mul(scale).std('hypot', y.mul(scale));
  const nearOne = smaller.std('fma', smaller, larger.sub(1).mul(larger.add(1))).std('log1p');
  const re = modulus.std('log').sub(scale.std('log'));
  return [re.unless(modulus.gt(0.75).and(modulus.lt(1.5)), nearOne.mul(0.5)), y.std('atan2', x)];
};

const sqrt: Unary = (x, y) => {
  const scale = x
    .like(1)
    .unless(isHuge(x, y), 0.25)
    .unless(isTiny(x, y), 2 ** 30);
  const [a, b] = [x, y].map((part) => part.mul(scale.mul(scale)));
  const larger = a.abs().add(a.std('hypot', b)).mul(0.5).std('sqrt').div(scale);
  const smaller = y.abs().div(larger.mul(2)).unless(larger.eq(0), 0);
  const [re, im] = unless([larger, smaller], x.lt(0), smaller, larger);
  return unless([re, im.withSignOf(y)], y.isInf(), Infinity, y);
};

/** Far from 0, both hyperbolic functions are half of an exponential, which may overflow only after its turn. */
function hyperbolic(x: Term, y: Term, [first, second]: string[]): Complex {
  const isFar = x.abs().gt(byWidth(x, 88, 709));
  const root = x.like(1).unless(isFar, x.abs().mul(0.5).std('exp'));
  const part = (name: string, turn: Term) =>
    times(times(x.std(name).unless(isFar, root.mul(name === 'sinh' ? signOf(x).mul(0.5) : 0.5)), turn), root);
  return [part(first, y.std('cos')).unless(x.isInf().and(y.isFinite().not()), Infinity), part(second, y.std('sin'))];
}

const sinh: Unary = (x, y) => hyperbolic(x, y, ['sinh', 'cosh']);
const cosh: Unary = (x, y) => hyperbolic(x, y, ['cosh', 'sinh']);

const tanh: Unary = (x, y) => {
  const [t, s] = [y.std('tan'), x.std('sinh')];
  const secants = t.mul(t).add(1);
  const divisor = secants.mul(s).mul(s).add(1);
  const near: Complex = [
    secants.mul(x.std('cosh')).mul(s).div(divisor).unless(x.eq(0), x),
    t.div(divisor).unless(y.eq(0), y),
  ];
  const fading = times(t.div(secants).mul(4), x.abs().mul(-2).std('exp'));
  return unless(near, x.abs().gt(byWidth(x, 10, 20)), signOf(x), fading);
};

/** The inverse hyperbolic cosine, from which the other inverses of sines and cosines take their imaginary part. */
const acosh: Unary = (x, y) => {
  const [[a, b], [c, d]] = [sqrt(x.sub(1), y), sqrt(x.add(1), y)];
  const near: Complex = [a.mul(c).add(b.mul(d)).std('asinh'), b.std('atan2', c).mul(2)];
  const [size, angle] = log(x, y);
  return unless(near, isHuge(x, y), size.add(Math.LN2), angle);
};

const acos: Unary = (x, y) => {
  const [re, im] = acosh(x, y);
  return [im.abs(), re.withSignOf(y.neg())];
};

const asin: Unary = (x, y) => {
  const [[a, b], [c, d]] = [sqrt(x.like(1).sub(x), y.neg()), sqrt(x.add(1), y)];
  const across = a.mul(c).sub(b.mul(d)).unless(isHuge(x, y), y.abs());
  return [x.std('atan2', across).unless(x.eq(0), x), acosh(x, y)[0].withSignOf(y)];
};

const atanh: Unary = (x, y) => {
  const [gap, modulus] = [x.like(1).sub(x.abs()), x.std('hypot', y)];
  const distance = gap.std('hypot', y);
  const nearPole = x.abs().add(1).std('hypot', y).std('log').sub(distance.std('log')).mul(0.5);
  const re = x.abs().mul(4).div(distance.mul(distance)).std('log1p').mul(0.25).unless(distance.lt(0.25), nearPole);
  const im = y
    .mul(2)
    .std('atan2', gap.mul(x.abs().add(1)).sub(y.mul(y)))
    .mul(0.5);
  const far = x.div(modulus).div(modulus).unless(modulus.isInf(), 0);
  const [size, angle] = unless([re, im], modulus.gt(byWidth(x, 2 ** 30, 2 ** 60)), far, Math.PI / 2);
  return [size.unless(x.eq(0), 0).withSignOf(x), angle.unless(y.isNan(), y).withSignOf(y)];
};

/** The circular twin of an odd hyperbolic function, or the reverse. */
function turned(odd: Unary): Unary {
  return (x, y) => odd(y, x).reverse() as Complex;
}

const FUNCTIONS: Readonly<Record<string, (...parts: Term[]) => Complex | Term>> = {
  creal: (x, _y) => x,
  cimag: (_x, y) => y,
  cabs: (x, y) => x.std('hypot', y),
  carg: (x, y) => y.std('atan2', x),
  conj: (x, y) => [x, y.neg()],
  cproj: (x, y) => unless([x, y], x.isInf().or(y.isInf()), Infinity, y.like(0).withSignOf(y)),
  cpolar: (size, angle) => [times(size, angle.std('cos')), times(size, angle.std('sin'))],
  cexp: exp,
  cexp10: (x, y) => FUNCTIONS.cpolar(x.std('exp10'), y.mul(Math.LN10)),
  clog: log,
  clog10: (x, y) => log(x, y).map((part) => part.mul(Math.LOG10E)) as Complex,
  cpow: (a, b, c, d) => unless(exp(...multiply(c, d, ...log(a, b))), c.eq(0).and(d.eq(0)), 1, 0),
  csqrt: sqrt,
  csinh: sinh,
  ccosh: cosh,
  ctanh: tanh,
  csin: turned(sinh),
  ccos: (x, y) => cosh(y.neg(), x),
  ctan: turned(tanh),
  casin: asin,
  cacos: acos,
  catan: turned(atanh),
  casinh: turned(asin),
  cacosh: acosh,
  catanh: atanh,
  __muldc3: multiply,
  __divdc3: divide,
};

/** A complex argument comes through a pointer or as a pair. A complex result goes through a pointer that comes first. */
export const complexFunctions: Family = (call) => {
  const name = call.name.replace(/^__devicelib_/, '');
  const ofDoubles = lookUp(FUNCTIONS, name);
  const formula = ofDoubles ?? lookUp(FUNCTIONS, name.replace(/f$/, '').replace(/sc3$/, 'dc3'));
  if (!formula) return undefined;
  const real = ofDoubles ? F64 : F32;
  const args = termsOf(call);
  const output = call.resultType.kind === 'void' ? args.shift() : undefined;
  const parts = args.flatMap((arg) => {
    if (arg.type.kind === 'float') return [arg];
    if (arg.type.kind === 'pointer') return [arg.load(real), arg.load(real, 1)];
    return [0, 1].map((index) => new Term(call, call.perform(Op.CompositeExtract, real, arg.id, index)));
  });
  if (parts.some(({ type }) => type.size !== real.size)) throw call.misuse();
  const result = apply(call, formula, parts);
  if (result instanceof Term) return result.id;
  if (!output) return result[0].op(Op.CompositeConstruct, [result[1]], call.resultType).id;
  output.store(result[0]);
  return output.store(result[1], 1);
};
