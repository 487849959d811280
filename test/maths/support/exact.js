// The functions whose result is prescribed to the bit. Each `value` takes the format, then the operands.
import { precise } from '../../../scripts/maths/precise.js';
import { copysign, nudge, PLACES, roundScaled, roundTo, toFixed } from './formats.js';

const isOrdinary = (x) => x !== 0 && Number.isFinite(x);
const logb = (x) => (isOrdinary(x) ? precise(x).binade : Math.log2(Math.abs(x)));

function ldexp(format, x, n) {
  if (!isOrdinary(x)) return x;
  return roundScaled(format, toFixed(x), Math.min(Math.max(n, -3000), 3000) - PLACES);
}

function fma(format, a, b, c) {
  if (!isOrdinary(a) || !isOrdinary(b)) return a * b + c;
  if (!Number.isFinite(c)) return c;
  return roundScaled(format, toFixed(a) * toFixed(b) + (toFixed(c) << BigInt(PLACES)), -2 * PLACES);
}

/** The magnitude of the quotient, rounded to nearest even, and the remainder. */
function remquo(format, x, y) {
  if (!isOrdinary(x) || !isOrdinary(y)) return { quotient: 0n, rest: x % y };
  const [top, bottom] = [toFixed(Math.abs(x)), toFixed(Math.abs(y))];
  const below = top / bottom;
  const quotient = 2n * (top % bottom) + (below & 1n) > bottom ? below + 1n : below;
  return { quotient, rest: Math.sign(x) * roundScaled(format, top - quotient * bottom, -PLACES) };
}

function nextafter(format, x, y) {
  if (!(x < y || x > y)) return x === y ? y : Number.NaN;
  if (!Number.isFinite(x)) return copysign(format.greatest, x);
  return roundScaled(format, 2n * toFixed(x) + (x < y ? 1n : -1n), -PLACES - 1, x < y ? 'up' : 'down');
}

function rint(x) {
  return copysign(Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x), x);
}

function fract(format, x) {
  if (x === 0 || Math.abs(x) === Infinity) return copysign(0, x);
  return Math.min(roundTo(format, x - Math.floor(x)), nextafter(format, 1, 0));
}

/** Either of two zeros may be chosen, so zeros are compared without their sign. */
function chooser(prefers) {
  const value = (_, x, y) => (Number.isNaN(x) || prefers(y, x) ? y : x);
  return { operands: ['real', 'real'], value, inputs: [closePair], anyZero: true };
}

const small = (random, format) => random.real(format, -3, format.precision + 1);
const nearHalves = (random, format) => random.near(format, random.whole(-9, 9) / 2);

function closePair(random, format) {
  const x = random.real(format);
  return [x, random.sign() * random.near(format, x)];
}

function nearMultiple(random, format) {
  const y = random.pick([random.real(format), random.whole(1, 9)]);
  return [random.near(format, (y * random.whole(0, 2 ** random.whole(1, 30))) / 2), y];
}

/** Short significands make products that end in a tie. */
function short(random, format, exponent) {
  const significand = Number(random.bits(random.whole(1, (format.precision >> 1) + 3)) | 1n);
  return roundTo(format, random.sign() * significand * 2 ** (exponent - logb(significand)));
}

/** The product lies at about `2 ** exponent`. The addend cancels it, breaks its tie, or is of about its size. */
function fmaOperands(exponentOf) {
  return (random, format) => {
    const exponent = exponentOf(random, format);
    const share = Math.round(exponent * random.between(0.3, 0.7));
    const draw = (at) =>
      random.pick([
        short(random, format, at),
        random.real(format, at, at),
        nudge(format, 2 ** at, random.whole(-3, 3)),
      ]);
    const [a, b] = [draw(share), draw(exponent - share)];
    const below = draw(exponent - random.whole(-format.precision - 3, 3 * format.precision));
    return [a, b, random.pick([random.near(format, -a * b), random.sign() * format.least, below, below])];
  };
}

const FMA_INPUTS = [
  (random) => random.whole(-10, 10),
  (random, format) => format.leastExponent + random.whole(-3, 3 * format.precision),
  (random, format) => format.leastExponent + random.whole(-2, format.precision),
  (random, format) => format.maxExponent + random.whole(-3, 1),
].map(fmaOperands);

const unary = (value) => ({ operands: ['real'], value, inputs: [small, nearHalves] });
const binary = (value, inputs = [closePair]) => ({ operands: ['real', 'real'], value, inputs });
const division = (value) =>
  binary(value, [closePair, nearMultiple, (random, format) => [small(random, format), small(random, format)]]);
const frexpExponent = (x) => (isOrdinary(x) ? logb(x) + 1 : 0);

/** `stored` is the second result, which goes through a pointer. Results are reals, unless `i32` is named. */
export const EXACT = {
  ceil: unary((_, x) => Math.ceil(x)),
  floor: unary((_, x) => Math.floor(x)),
  trunc: unary((_, x) => Math.trunc(x)),
  rint: unary((_, x) => rint(x)),
  round: unary((_, x) => copysign(Math.round(Math.abs(x)), x)),
  fabs: unary((_, x) => Math.abs(x)),
  sign: unary((_, x) => (Number.isNaN(x) ? 0 : Math.sign(x))),
  logb: unary((_, x) => logb(x)),
  ilogb: { ...unary((_, x) => (x === 0 ? -(2 ** 31) : isOrdinary(x) ? logb(x) : 2 ** 31 - 1)), result: 'i32' },
  fract: { ...unary(fract), stored: { value: (_, x) => Math.floor(x) } },
  modf: {
    ...unary((_, x) => (Math.abs(x) === Infinity ? copysign(0, x) : x % 1)),
    stored: { value: (_, x) => Math.trunc(x) },
  },
  frexp: {
    ...unary((format, x) => ldexp(format, x, -frexpExponent(x))),
    stored: { value: (_, x) => frexpExponent(x), result: 'i32' },
  },
  ldexp: {
    operands: ['real', 'i32'],
    value: ldexp,
    inputs: [
      (random, format) => [random.real(format), random.whole(2 * format.leastExponent, -2 * format.leastExponent)],
    ],
  },
  copysign: binary((_, x, y) => copysign(x, y)),
  fdim: binary((format, x, y) => (x <= y ? 0 : roundTo(format, x - y))),
  step: binary((_, edge, x) => (x < edge ? 0 : 1)),
  nextafter: binary(nextafter),
  fmin: chooser((x, y) => x < y),
  fmax: chooser((x, y) => x > y),
  minmag: chooser((x, y) => Math.abs(x) < Math.abs(y) || (x === -y && x < y)),
  maxmag: chooser((x, y) => Math.abs(x) > Math.abs(y) || (x === -y && x > y)),
  fmod: division((_, x, y) => x % y),
  remainder: division((format, x, y) => remquo(format, x, y).rest),
  remquo: {
    ...division((format, x, y) => remquo(format, x, y).rest),
    stored: {
      value: (format, x, y) => (Number(remquo(format, x, y).quotient % 128n) * Math.sign(x) * Math.sign(y)) | 0,
      result: 'i32',
    },
  },
  fma: { operands: ['real', 'real', 'real'], value: fma, inputs: FMA_INPUTS },
};
