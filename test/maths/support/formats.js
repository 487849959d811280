// The floating-point formats, and rounding to them with no help from the code under test.
import { Precise, precise } from '../../../scripts/maths/precise.js';

function format(name, precision, maxExponent) {
  const leastExponent = 2 - maxExponent - precision;
  const greatest = (2 - 2 ** (1 - precision)) * 2 ** maxExponent;
  return { name, precision, maxExponent, leastExponent, greatest, least: 2 ** leastExponent };
}

export const FORMATS = { f16: format('f16', 11, 15), f32: format('f32', 24, 127), f64: format('f64', 53, 1023) };

/** In the order of SPIR-V's `FPRoundingMode`. */
export const ROUNDINGS = ['nearest', 'towardZero', 'up', 'down'];

export const isNegative = (x) => x < 0 || Object.is(x, -0);
export const copysign = (size, x) => (isNegative(x) ? -Math.abs(size) : Math.abs(size));

/** Every f64 is a whole multiple of `2 ** -PLACES`. */
export const PLACES = 1074;
export const toFixed = (x) => precise(x).scaledInteger(PLACES);

/** Rounds `integer * 2 ** exponent`. */
export function roundScaled({ precision, leastExponent, greatest }, integer, exponent, rounding = 'nearest') {
  const size = integer < 0n ? -integer : integer;
  const unit = Math.max(size.toString(2).length + exponent - precision, leastExponent, exponent);
  const step = 1n << BigInt(unit - exponent);
  const [kept, twiceLost] = [size / step, 2n * (size % step)];
  const outward = rounding === (integer < 0n ? 'down' : 'up');
  const nearestGrows = twiceLost > step || (twiceLost === step && kept % 2n === 1n);
  const grows = rounding === 'nearest' ? nearestGrows : outward && twiceLost > 0n;
  const rounded = new Precise(grows ? kept + 1n : kept, unit).toNumber();
  const overflow = rounding === 'nearest' || outward ? Infinity : greatest;
  return copysign(rounded > greatest ? overflow : rounded, Number(integer));
}

export function roundTo(format, x, rounding = 'nearest') {
  if (format.name === 'f64' || x === 0 || !Number.isFinite(x)) return x;
  if (format.name === 'f32' && rounding === 'nearest') return Math.fround(x);
  return roundScaled(format, toFixed(x), -PLACES, rounding);
}

/** The exponent of the last place of a Precise. */
function lastPlace({ precision, leastExponent }, value) {
  return value.sign === 0 ? leastExponent : Math.max(value.binade - precision + 1, leastExponent);
}

/** The number that lies this many of x's last places above it. */
export function nudge(format, x, places) {
  return Number.isFinite(x) ? roundTo(format, x + places * 2 ** lastPlace(format, precise(x))) : x;
}

/** A plain number must be met exactly, a zero's sign too. A Precise gives the error in units in the last place. */
export function ulpsApart(format, got, wanted) {
  if (typeof wanted === 'number') return Object.is(got, roundTo(format, wanted)) ? 0 : Infinity;
  if (Number.isNaN(got) || wanted.sign === (isNegative(got) ? 1 : -1)) return Infinity;
  const finite = Number.isFinite(got);
  if (!finite && wanted.binade > format.maxExponent) return 0;
  const value = finite ? precise(got) : precise(Math.sign(got)).scale(format.maxExponent + 1);
  return Math.abs(value.sub(wanted).scale(-lastPlace(format, wanted)).toNumber());
}
