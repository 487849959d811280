// Elementary and special functions of a Precise, good to at least 100 bits. They are the textbook series, chosen to
// be plainly right, and share no method with the library.
import { PRECISION, Precise, precise } from './precise.js';

export const ONE = precise(1);

/** Sums terms, each made from the one before and its index, until they no longer count. */
function series(first, next) {
  let sum = first;
  for (let n = 1, term = first; term.order > sum.order - PRECISION; n++) {
    term = next(term, n);
    sum = sum.add(term);
  }
  return sum;
}

/** Enough to reduce the greatest f64. */
export const PI_PLACES = 1500;

function fixedArccot(n) {
  let sum = 0n;
  let power = (1n << BigInt(PI_PLACES)) / n;
  for (let odd = 1n; power !== 0n; odd += 2n, power /= -n * n) sum += power / odd;
  return sum;
}

/** `pi * 2 ** PI_PLACES`, by Machin's formula. */
export const FIXED_PI = 16n * fixedArccot(5n) - 4n * fixedArccot(239n);
export const PI = new Precise(FIXED_PI, -PI_PLACES);

/** `x + x * ratio / 3 + x * ratio ** 2 / 5 + ...` */
function oddSeries(x, ratio) {
  return series(x, (term, n) =>
    term
      .mul(ratio)
      .mul(2 * n - 1)
      .div(2 * n + 1),
  );
}

export const smallAtanh = (x) => oddSeries(x, x.square());
export const LN2 = smallAtanh(ONE.div(3)).scale(1);

export function log(x) {
  const twos = x.mul(Math.SQRT2).binade;
  const near1 = x.scale(-twos);
  return smallAtanh(near1.sub(1).div(near1.add(1)))
    .scale(1)
    .add(LN2.mul(twos));
}

export const LN10 = log(precise(10));

export function log1p(x) {
  return x.order < -2 ? smallAtanh(x.div(x.add(2))).scale(1) : log(x.add(1));
}

/** An argument past this has an exponential far outside every format, and is treated as this. */
const EXP_LIMIT = 1e5;

export function exp(x) {
  if (Math.abs(x.toNumber()) > EXP_LIMIT) return exp(precise(x.sign * EXP_LIMIT));
  const twos = Math.round(x.toNumber() / Math.LN2);
  return expm1(x.sub(LN2.mul(twos)))
    .add(1)
    .scale(twos);
}

export function expm1(x) {
  return x.order > 0 ? exp(x).sub(1) : series(x, (term, n) => term.mul(x).div(n + 1));
}

export const pow = (x, y) => exp(log(x).mul(y));

/** The sine of `quadrant` right angles and a small angle more. */
function sineAt(quadrant, angle) {
  const ratio = angle.square().neg();
  const value =
    quadrant & 1n
      ? series(ONE, (term, n) => term.mul(ratio).div(2 * n * (2 * n - 1)))
      : series(angle, (term, n) => term.mul(ratio).div(2 * n * (2 * n + 1)));
  return quadrant & 2n ? value.neg() : value;
}

function shiftedSine(x, quadrants) {
  if (x.order < 0) return sineAt(quadrants, x);
  const doubled = x.abs().scaledInteger(PI_PLACES + 1);
  const nearest = (doubled + FIXED_PI / 2n) / FIXED_PI;
  const angle = new Precise(doubled - nearest * FIXED_PI, -PI_PLACES - 1);
  return sineAt(quadrants + BigInt(x.sign) * nearest, angle.mul(x.sign));
}

function shiftedSinePi(x, quadrants) {
  return sineAt(quadrants + x.scaledInteger(1), x.sub(x.roundToPlaces(1)).mul(PI));
}

export const sin = (x) => shiftedSine(x, 0n);
export const cos = (x) => shiftedSine(x, 1n);
export const sinpi = (x) => shiftedSinePi(x, 0n);
export const cospi = (x) => shiftedSinePi(x, 1n);

export function atan(x) {
  if (x.order < -3) return oddSeries(x, x.square().neg());
  return atan(x.div(x.square().add(1).sqrt().add(1))).scale(1);
}

export const asin = (x) => atan(x.div(ONE.sub(x.square()).sqrt().add(1))).scale(1);

const ROOT_PI = PI.sqrt();
const FRACTION_FROM = 6;

export function erf(x) {
  if (Math.abs(x.toNumber()) > FRACTION_FROM) return ONE.sub(erfc(x.abs())).mul(x.sign);
  const ratio = x.square().scale(1);
  const sum = series(x, (term, n) => term.mul(ratio).div(2 * n + 1));
  return sum.mul(exp(x.square().neg())).div(ROOT_PI).scale(1);
}

/** Far out, by Laplace's continued fraction. */
export function erfc(x) {
  if (x.toNumber() <= FRACTION_FROM) return ONE.sub(erf(x));
  let denominator = x;
  for (let n = 80; n > 0; n--) denominator = x.add(precise(n / 2).div(denominator));
  return exp(x.square().neg()).div(denominator).div(ROOT_PI);
}

/** `B(2n) / (2n (2n - 1))` from n = 1, with the Bernoulli numbers found from the tangent numbers. */
function stirlingCoefficients(count) {
  const tangents = [1n];
  for (let n = 1; n < count; n++) tangents.push(tangents[n - 1] * BigInt(n));
  for (let row = 1; row < count; row++) {
    for (let n = row; n < count; n++)
      tangents[n] = BigInt(n - row) * tangents[n - 1] + BigInt(n - row + 2) * tangents[n];
  }
  return tangents.map((tangent, index) => {
    const power = 4n ** BigInt(index + 1);
    return precise(index % 2 ? -tangent : tangent).div(power * (power - 1n) * BigInt(2 * index + 1));
  });
}

const STIRLING = stirlingCoefficients(24);
const STIRLING_FROM = 32;
export const LOG_ROOT_TWO_PI = log(PI.scale(1)).scale(-1);

export function polynomial(coefficients, x) {
  return coefficients.reduceRight((sum, coefficient) => sum.mul(x).add(coefficient), precise(0));
}

export const stirlingMainTerm = (x) => x.sub(0.5).mul(log(x)).sub(x).add(LOG_ROOT_TWO_PI);

/** Of the magnitude of the gamma function. */
export function lgamma(x) {
  if (x.sign < 0) return log(PI.div(sinpi(x).mul(x).abs())).sub(lgamma(x.neg()));
  let product = ONE;
  let large = x;
  for (; large.toNumber() < STIRLING_FROM; large = large.add(1)) product = product.mul(large);
  const correction = polynomial(STIRLING, ONE.div(large.square())).div(large);
  return stirlingMainTerm(large).add(correction).sub(log(product));
}

export const tgamma = (x) => exp(lgamma(x)).mul(x.sign < 0 ? sinpi(x).sign : 1);
