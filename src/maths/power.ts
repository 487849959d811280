/** Powers and roots. */
import { i32 } from '../core/types.js';
import { usualCubeRoot } from './estimated.js';
import { expOfPair } from './exponential.js';
import { logAsPair } from './logarithm.js';
import { exactSum, productError, residual } from './pairs.js';
import { isOdd, partsOf, powerOfTwo } from './representation.js';
import { binary, byFeature, byFormat, derived, polynomial, real, routine, ternary, unary } from './routine.js';
import { rootByEstimate } from './tabled.js';

/** `exp((y + yLow) * log(x))`, so NaN where that product is of zero and an infinity. */
const raise = ternary({ logAsPair, productError, expOfPair }, (k, x, y, yLow) => {
  const { high, low } = k.logAsPair(x);
  return k.expOfPair(y * high, k.mad(y, low, k.mad(yLow, high, k.productError(y, high))));
});

/** `exp(y * log(x))`, likewise. */
export const powr = binary({ logAsPair, productError, expOfPair }, (k, x, y) => {
  const { high, low } = k.logAsPair(x);
  return k.expOfPair(y * high, k.mad(y, low, k.productError(y, high)));
});

export const pow = binary({ powr, isOdd }, (k, x, y) => {
  const a = Math.abs(x);
  const raised = k.powr(a, y);
  if (x > 0 && x + Math.abs(y) < Infinity) return raised;
  const size = y === 0 || x === 1 || (a === 1 && Math.abs(y) === Infinity) ? 1 : raised;
  if (x < 0 && a < Infinity && Math.floor(y) !== y) return Number.NaN;
  return k.isOdd(y) ? k.copysign(size, x) : size;
});

const OF_INTEGER = { args: [real, i32], returns: real } as const;

/** For n from 0 to 15. Each of at most 14 roundings costs less than an ulp, and a result that fits has none. */
const smallPower = routine(OF_INTEGER, (_, x, n) => {
  const square = x * x;
  const fourth = square * square;
  const low = ((n & 1) === 0 ? 1 : x) * ((n & 2) === 0 ? 1 : square);
  return low * ((n & 4) === 0 ? 1 : fourth) * ((n & 8) === 0 ? 1 : fourth * fourth);
});

export const pown = routine({ ...OF_INTEGER, use: { smallPower, raise, exactSum } }, (k, x, n) => {
  if (n >>> 0 < 16) return k.smallPower(x, n);
  // An f32 cannot hold every i32.
  const y = k.exactSum(n & -256, n & 255);
  const size = k.raise(Math.abs(x), y.high, y.low);
  return (n & 1) === 1 ? k.copysign(size, x) : size;
});

const root = binary({ raise, residual }, (k, a, n) => {
  const y = 1 / n;
  return k.raise(a, y, k.residual(1, y, n) * y);
});

export const rootn = routine({ ...OF_INTEGER, use: { root } }, (k, x, n) => {
  const size = k.root(Math.abs(x), n);
  if ((n & 1) === 1) return k.copysign(size, x);
  return n === 0 || x < 0 ? Number.NaN : size;
});

/** An estimate, a step of Halley's method, then one of Newton's in a form that rounds little. */
const reducedCbrt = unary({ estimate: polynomial('cbrtEstimate') }, (k, x) => {
  const rough = k.estimate(x);
  const cube = rough * rough * rough;
  const close = (rough * k.mad(2, x, cube)) / k.mad(2, cube, x);
  return k.mad(x / (close * close) - close, 1 / 3, close);
});

const cbrtByParts = unary({ partsOf, powerOfTwo, reducedCbrt }, (k, x) => {
  const { significand, exponent } = k.partsOf(Math.abs(x));
  const third = k.rint(exponent * (1 / 3));
  const result = k.reducedCbrt(significand * k.powerOfTwo(k.mad(third, -3, exponent))) * k.powerOfTwo(third);
  return Math.abs(exponent) < Infinity ? k.copysign(result, x) : x;
});

const cbrtByEstimate = unary({ usualCubeRoot }, (k, x) => {
  const a = Math.abs(x);
  if (a > k.minNormal * k.subnormalScale && a < Infinity) return k.copysign(k.usualCubeRoot(a), x);
  return a > 0 && a < Infinity ? k.copysign(k.usualCubeRoot(a * 2 ** 90) * 2 ** -30, x) : x;
});

export const cbrt = byFeature('hasEstimates', cbrtByEstimate, cbrtByParts);

export const rsqrt = unary({}, (_, x) => 1 / Math.sqrt(x));

/** Numbers between this and its inverse have squares far from both ends of the range. */
const safe = derived(({ maxExponent }) => 2 ** (((maxExponent + 1) * 5) / 16));

/** Brings any other number near enough to those. */
const rescue = derived(({ maxExponent }) => 2 ** (((maxExponent + 1) * 45) / 64));

const squareRoot = unary({}, (_, x) => Math.sqrt(x));
const rootOfNormal = byFormat(squareRoot, byFeature('hasTables', rootByEstimate, squareRoot));

export const hypot = binary({ safe, rescue, rootOfNormal }, (k, x, y) => {
  const sum = k.mad(x, x, y * y);
  if (sum > k.minNormal * k.subnormalScale && sum < Infinity) return k.rootOfNormal(sum);
  const size = Math.abs(x) + Math.abs(y);
  const factor = size > k.safe ? 1 / k.rescue : size < 1 / k.safe ? k.rescue : 1;
  const unit = size > k.safe ? k.rescue : size < 1 / k.safe ? 1 / k.rescue : 1;
  const u = x * factor;
  const v = y * factor;
  const result = Math.sqrt(k.mad(u, u, v * v)) * unit;
  return Math.abs(x) === Infinity || Math.abs(y) === Infinity ? Infinity : result;
});
