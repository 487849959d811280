// The functions that have an error bound: the bound of OpenCL's full profile, the true value, and inputs worth trying.
import * as exact from '../../../scripts/maths/functions.js';
import { precise } from '../../../scripts/maths/precise.js';
import { copysign, isNegative } from './formats.js';

const { ONE, PI, LN2, LN10 } = exact;

const within = (from, to) => (random) => random.between(from, to);
const near = (make) => (random, format) => random.near(format, make(random, format));
const nearOne = near((random) => random.sign());
const nearHalves = (limit) => near((random) => random.whole(-2 * limit, 2 * limit) / 2);
const moderate = (random, format) => random.real(format, -30, 30);
const positive = (random, format) => Math.abs(random.real(format));
const both =
  (first, second = first) =>
  (random, format) => [first(random, format), second(random, format)];

/** Up to where the result is zero or infinite, and around those places. */
function exponents(base) {
  const perBinade = Math.LN2 / Math.log(base);
  return [
    within(-2, 2),
    (random, format) => random.between(-1, 1) * (format.leastExponent - 4) * perBinade,
    near((random, format) => random.pick([format.leastExponent, format.maxExponent + 1]) * perBinade),
  ];
}

/** The numbers of each format that lie nearest of all to a multiple of pi / 2. */
const HARDEST_ANGLE = { f16: 177.5, f32: 16367173 * 2 ** 72, f64: 6381956970095103 * 2 ** 797 };

const ANGLES = [
  within(-7, 7),
  moderate,
  near((random) => PI.mul(random.whole(1, 2 ** random.whole(1, 30)) / 2).toNumber()),
  (random, format) => HARDEST_ANGLE[format.name] * 2 ** random.whole(-2, 2),
];
const TURNS = [within(-2, 2), moderate, nearHalves(100)];
const SINES = [within(-1, 1), within(-0.6, 0.6), nearOne];
const LOGARITHMS = [within(0.3, 3), positive, nearOne];
const POINTS = [both(within(-2, 2)), both(moderate)];
const GAMMAS = [within(-13, 13), within(0, 3), within(-40, 40), within(-190, 175), nearHalves(45)];

/** The exponent is chosen to bring the power anywhere in range. */
function power(base) {
  return (random, format) => {
    const x = random.near(format, Math.abs(base(random, format)));
    return [x, (random.between(-1, 1) * format.leastExponent) / Math.log2(x)];
  };
}
const POWERS = [both(within(0, 4), within(-9, 9)), power(within(0.6, 1.6)), power(nearOne), power(positive)];
const smallInteger = (random) => random.whole(-40, 40);

const isOdd = (n) => Math.abs(n % 2) === 1;
const isWhole = (x) => Math.floor(x) === x;

/**
 * Special cases come from the same function in doubles, such as JavaScript's. It decides where an argument or its
 * result is zero, infinite or NaN.
 */
function edgesOf(twin) {
  const isEdge = (x) => x === 0 || !Number.isFinite(x);
  return (...args) => (args.some(isEdge) || isEdge(twin(...args)) ? twin(...args) : undefined);
}

const pow = (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y);
const signedPow = (x, y) => exact.pow(x.abs(), y).mul(x.sign < 0 && isOdd(y.toNumber()) ? -1 : 1);

function powr(x, y) {
  return x < 0 || Number.isNaN(y * Math.log(x)) ? Number.NaN : pow(Math.abs(x), y);
}

function rootn(x, n) {
  if (n === 0 || (x < 0 && !isOdd(n))) return Number.NaN;
  return copysign(Math.abs(x) ** (1 / n), isOdd(n) ? x : 1);
}

function atan2(y, x) {
  const angle = exact.atan(y.div(x));
  return x.sign > 0 ? angle : angle.add(PI.mul(y.sign));
}

function sinpiEdge(x) {
  if (!Number.isFinite(x)) return Number.NaN;
  return isWhole(x) ? copysign(0, x) : undefined;
}

function cospiEdge(x) {
  if (!Number.isFinite(x)) return Number.NaN;
  return Math.abs(x % 1) === 0.5 ? 0 : undefined;
}

function tanpiEdge(x) {
  if (cospiEdge(x) === 0) return isOdd(Math.floor(x)) ? -Infinity : Infinity;
  return isOdd(x) ? copysign(0, -x) : sinpiEdge(x);
}

function tgammaEdge(x) {
  if (x === 0) return isNegative(x) ? -Infinity : Infinity;
  if (x < 0 && isWhole(x)) return Number.NaN;
  return Number.isFinite(x) ? undefined : x;
}

function lgammaEdge(x) {
  if (x === 1 || x === 2) return 0;
  if (x <= 0 && isWhole(x)) return Infinity;
  return Number.isFinite(x) ? undefined : x;
}

const acos = (x) => PI.scale(-1).sub(exact.asin(x));
const asinh = (a) => exact.log1p(a.add(a.square().div(a.square().add(1).sqrt().add(1))));
const sinh = (x) => exact.expm1(x).sub(exact.expm1(x.neg())).scale(-1);
const cosh = (x) => exact.exp(x).add(exact.exp(x.neg())).scale(-1);

const entry = (bound, value, edge, inputs, extra) => ({ bound, value, edge, inputs, operands: ['real'], ...extra });
const twinned = (bound, value, twin, inputs, extra) => entry(bound, value, edgesOf(twin), inputs, extra);

function inHalfTurns(bound, value, twin, inputs, extra) {
  return twinned(
    bound,
    (...args) => value(...args).div(PI),
    (...args) => twin(...args) / Math.PI,
    inputs,
    extra,
  );
}

const TWO_REALS = { operands: ['real', 'real'] };
const WITH_INTEGER = { operands: ['real', 'i32'] };

export const APPROXIMATE = {
  acos: twinned(4, acos, Math.acos, SINES),
  acosh: twinned(4, (x) => asinh(x.square().sub(1).sqrt()), Math.acosh, [within(1, 3), moderate, nearOne]),
  acospi: inHalfTurns(5, acos, Math.acos, SINES),
  asin: twinned(4, exact.asin, Math.asin, SINES),
  asinh: twinned(4, (x) => asinh(x.abs()).mul(x.sign), Math.asinh, [within(-2, 2), moderate]),
  asinpi: inHalfTurns(5, exact.asin, Math.asin, SINES),
  atan: twinned(5, exact.atan, Math.atan, [within(-2, 2), moderate, nearOne]),
  atan2: twinned(6, atan2, Math.atan2, POINTS, TWO_REALS),
  atan2pi: inHalfTurns(6, atan2, Math.atan2, POINTS, TWO_REALS),
  atanh: twinned(5, (x) => exact.log1p(x).sub(exact.log1p(x.neg())).scale(-1), Math.atanh, SINES),
  atanpi: inHalfTurns(5, exact.atan, Math.atan, [within(-2, 2), moderate, nearOne]),
  cbrt: twinned(2, (x) => exact.pow(x.abs(), ONE.div(3)).mul(x.sign), Math.cbrt, [within(-8, 8)]),
  cos: twinned(4, exact.cos, Math.cos, ANGLES),
  cosh: twinned(4, cosh, Math.cosh, exponents(Math.E)),
  cospi: entry(4, exact.cospi, cospiEdge, TURNS),
  erf: twinned(16, exact.erf, Math.tanh, [within(-7, 7), within(-1.5, 1.5), moderate]),
  erfc: entry(16, exact.erfc, (x) => (Number.isFinite(x) ? undefined : 1 - Math.sign(x)), [
    within(-7, 11),
    within(0, 28),
    within(-1, 1),
  ]),
  exp: twinned(3, exact.exp, Math.exp, exponents(Math.E)),
  exp10: twinned(
    3,
    (x) => exact.exp(x.mul(LN10)),
    (x) => 10 ** x,
    exponents(10),
  ),
  exp2: twinned(
    3,
    (x) => exact.exp(x.mul(LN2)),
    (x) => (x > -1075 && x < -1074 ? 1 : 2 ** x),
    exponents(2),
  ),
  expm1: twinned(3, exact.expm1, Math.expm1, [...exponents(Math.E), within(-40, 40), moderate]),
  hypot: twinned(4, (x, y) => x.square().add(y.square()).sqrt(), Math.hypot, POINTS, TWO_REALS),
  // OpenCL sets no bound. This one is absolute for a result of less than one at a negative argument, near the roots.
  lgamma: entry(16, exact.lgamma, lgammaEdge, GAMMAS, { isAbsolute: (x, value) => x < 0 && value.binade < 0 }),
  log: twinned(3, exact.log, Math.log, LOGARITHMS),
  log10: twinned(3, (x) => exact.log(x).div(LN10), Math.log10, LOGARITHMS),
  log1p: twinned(2, exact.log1p, Math.log1p, [within(-1, 2), moderate, nearOne]),
  log2: twinned(3, (x) => exact.log(x).div(LN2), Math.log2, LOGARITHMS),
  pow: twinned(16, signedPow, pow, [...POWERS, both(within(-9, 0), smallInteger)], TWO_REALS),
  pown: twinned(16, signedPow, pow, [...POWERS, both(within(-9, 9), smallInteger)], WITH_INTEGER),
  powr: twinned(16, exact.pow, powr, POWERS, TWO_REALS),
  rootn: twinned(
    16,
    (x, n) => exact.pow(x.abs(), ONE.div(n)).mul(x.sign),
    rootn,
    [both((random, format) => random.real(format), smallInteger)],
    WITH_INTEGER,
  ),
  rsqrt: twinned(
    2,
    (x) => ONE.div(x.sqrt()),
    (x) => 1 / Math.sqrt(x),
    [within(1, 4)],
  ),
  sin: twinned(4, exact.sin, Math.sin, ANGLES),
  sinh: twinned(4, sinh, Math.sinh, [...exponents(Math.E), moderate]),
  sinpi: entry(4, exact.sinpi, sinpiEdge, TURNS),
  tan: twinned(5, (x) => exact.sin(x).div(exact.cos(x)), Math.tan, ANGLES),
  tanh: twinned(5, (x) => sinh(x).div(cosh(x)), Math.tanh, [within(-2, 2), within(-20, 20), moderate]),
  tanpi: entry(6, (x) => exact.sinpi(x).div(exact.cospi(x)), tanpiEdge, TURNS),
  tgamma: entry(16, exact.tgamma, tgammaEdge, GAMMAS),
};

/** A number where the result is prescribed, and otherwise a Precise. */
export function trueValue(name, args) {
  const { edge, value } = APPROXIMATE[name];
  return edge(...args) ?? value(...args.map(precise));
}
