// Derives the constants and polynomials of the maths library, and writes src/maths/generated/constants.ts.
import { writeFileSync } from 'node:fs';
import * as exact from './maths/functions.js';
import { precise } from './maths/precise.js';
import { fit } from './maths/remez.js';

const { ONE, PI, LN2, LN10 } = exact;

const FORMATS = {
  F32: { bits: 24, width: 32, exponentBits: 8, halfPiPlaces: [10, 22, 34], erfLimit: 4.25, erfcLimit: 10.25 },
  F64: { bits: 53, width: 64, exponentBits: 11, halfPiPlaces: [29, 53, 84], erfLimit: 6.25, erfcLimit: 27.5 },
};

const ERF_SQUARINGS = 3;
const ERFC_PIVOT = 3;
const TANH_SERIES_LIMIT = 0.625;
const STIRLING_FROM = 12;
/** A table fills two registers of AVX-512. */
const TABLE_BITS = 1024;

/** Fits `(f(x) - head(x)) / x ** power`, for the least relative error of the whole. */
function tail(f, head, power) {
  return (x) => {
    const whole = f(x);
    const factor = Array(power)
      .fill(x)
      .reduce((a, b) => a.mul(b));
    return { value: whole.sub(head(x)).div(factor), weight: factor.div(whole) };
  };
}

const itself = (x) => x;
const ofSquare = (sample) => (z) => sample(z.sqrt());
const relative = (value) => ({ value, weight: ONE.div(value) });
const twiceAtanh = (s) => exact.smallAtanh(s).scale(1);
const twiceAtanhHead = (s) => s.add(s.square().mul(s).div(3)).scale(1);
const cosineHead = (x) => ONE.sub(x.square().scale(-1));
const reciprocalGamma = (t) => exact.exp(exact.lgamma(t.add(1)).neg());

function tanh(x) {
  const grown = exact.expm1(x.scale(1));
  return grown.div(grown.add(2));
}

function erfRoot(x) {
  const complement = exact.erfc(x);
  const root = exact.expm1(exact.log(complement).neg().scale(-ERF_SQUARINGS));
  const weight = x.mul(complement).div(root.add(1)).div(ONE.sub(complement));
  return { value: root.scale(ERF_SQUARINGS).div(x), weight };
}

function scaledErfc(t) {
  const x = t.add(1).div(ONE.sub(t)).mul(ERFC_PIVOT);
  return relative(exact.erfc(x).mul(exact.exp(x.square())).mul(x.scale(1).add(1)));
}

function stirlingCorrection(reciprocal) {
  const x = ONE.div(reciprocal);
  return { value: exact.lgamma(x).sub(exact.stirlingMainTerm(x)).mul(x), weight: reciprocal };
}

const logHead = (r) => r.sub(r.square().scale(-1));

const entriesOf = ({ width }) => Array.from({ length: TABLE_BITS / width }, (_, index) => index);

/**
 * The significands from 3/4 to 3/2 whose fractions start with each index, and a reciprocal for them. That is so short
 * that `significand * reciprocal - 1` fits the format. Beside one it is one, so that a small logarithm loses nothing.
 */
function logIntervalsOf(format) {
  const { length } = entriesOf(format);
  return entriesOf(format).map((index) => {
    const isBelowOne = index >= length / 2;
    const [from, to] = [index, index + 1].map((end) => (1 + end / length) / (isBelowOne ? 2 : 1));
    const steps = isBelowOne ? length : 2 * length;
    const reciprocal = from === 1 || to === 1 ? 1 : Math.round((2 * steps) / (from + to)) / steps;
    return { reciprocal, least: from * reciprocal - 1, greatest: to * reciprocal - 1 };
  });
}

function tablesOf(format) {
  const { bits, exponentBits } = format;
  const rounded = (value) => (value.sign === 0 ? 0 : value.roundToBits(bits).toNumber());
  const reciprocals = logIntervalsOf(format).map(({ reciprocal }) => reciprocal);
  const logs = reciprocals.map((reciprocal) => exact.log(precise(reciprocal)).neg());
  const logHighs = logs.map((log) => log.roundToPlaces(bits - exponentBits));
  const powers = entriesOf(format).map((index, _, { length }) => exact.exp(LN2.mul(index / length)));
  return {
    reciprocals,
    logHighs: logHighs.map(rounded),
    logLows: logs.map((log, index) => rounded(log.sub(logHighs[index]))),
    powers: powers.map(rounded),
    powerErrors: powers.map((power) => rounded(power.div(rounded(power)).sub(1))),
  };
}

/** Each tolerance is a relative error, in units of `2 ** -bits`. The ranges leave room for rounding in the reductions. */
function polynomialsOf(format) {
  const { bits, erfLimit, erfcLimit } = format;
  const intervals = logIntervalsOf(format);
  const halfStep = 0.348 / intervals.length;
  const atanhRange = { from: 0, to: 0.0295 };
  const angleRange = { from: 0, to: 0.79 ** 2 };
  const erfcEnd = (erfcLimit - ERFC_PIVOT) / (erfcLimit + ERFC_PIVOT);
  const logTail =
    bits === 24
      ? { from: -0.293, to: 0.4143, tolerance: 0.6, sample: tail(exact.log1p, itself, 2) }
      : { ...atanhRange, tolerance: 0.1, sample: ofSquare(tail(twiceAtanh, (s) => s.scale(1), 3)) };
  return {
    expTail: { from: -0.347, to: 0.347, tolerance: 0.3, sample: tail(exact.expm1, itself, 2) },
    logTail,
    preciseLogTail: { ...atanhRange, tolerance: 2 ** -10, sample: ofSquare(tail(twiceAtanh, twiceAtanhHead, 5)) },
    tabledExpTail: { from: -halfStep, to: halfStep, tolerance: 0.1, sample: tail(exact.expm1, itself, 2) },
    tabledLogTail: {
      from: Math.min(...intervals.map(({ least }) => least)),
      to: Math.max(...intervals.map(({ greatest }) => greatest)),
      tolerance: 2 ** (1 - format.exponentBits),
      sample: tail(exact.log1p, logHead, 3),
    },
    sinTail: { ...angleRange, tolerance: 0.15, sample: ofSquare(tail(exact.sin, itself, 3)) },
    cosTail: { ...angleRange, tolerance: 0.15, sample: ofSquare(tail(exact.cos, cosineHead, 4)) },
    atanTail: { from: 0, to: 0.4143 ** 2, tolerance: 0.4, sample: ofSquare(tail(exact.atan, itself, 3)) },
    asinTail: { from: 0, to: 0.25, tolerance: 0.2, sample: ofSquare(tail(exact.asin, itself, 3)) },
    tanhTail: { from: 0, to: TANH_SERIES_LIMIT ** 2, tolerance: 0.8, sample: ofSquare(tail(tanh, itself, 3)) },
    cbrtEstimate: {
      from: 0.35,
      to: 2.83,
      tolerance: 2 ** (bits - Math.ceil((bits + 4) / 6)),
      sample: (x) => relative(exact.pow(x, ONE.div(3))),
    },
    erfRoot: { from: 0, to: erfLimit, tolerance: 2, sample: erfRoot },
    scaledErfc: { from: -1, to: erfcEnd, tolerance: 0.5, sample: scaledErfc },
    reciprocalGammaTail: { from: -0.5, to: 0.5, tolerance: 0.2, sample: tail(reciprocalGamma, () => ONE, 1) },
    stirlingTail: { from: 0, to: STIRLING_FROM ** -2, tolerance: 0.1, sample: ofSquare(stirlingCorrection) },
  };
}

/** Word n holds the bits of 2 / pi that end n words after the binary point. */
function twoOverPiWords({ bits, width, exponentBits }) {
  const count = Math.floor((2 ** (exponentBits - 1) - bits - 2 + width) / width) + 4;
  const word = (n) => BigInt.asIntN(width, (2n << BigInt(exact.PI_PLACES + n * width)) / exact.FIXED_PI);
  return Array.from({ length: count }, (_, n) => `${word(n)}${width === 64 ? 'n' : ''}`);
}

function scalarsOf({ bits, exponentBits, halfPiPlaces, erfLimit, erfcLimit }) {
  const rounded = (value) => value.roundToBits(bits).toNumber();
  const split = (name, value, highBits) => {
    const high = value.roundToBits(highBits);
    return { [name]: rounded(value), [`${name}High`]: high.toNumber(), [`${name}Low`]: rounded(value.sub(high)) };
  };
  const halfPi = PI.scale(-1);
  const belowHalfPi = halfPi.sub(halfPi.roundToBits(bits));
  const [first, second, third] = halfPiPlaces.map((places) => halfPi.roundToPlaces(places));
  return {
    ...split('ln2', LN2, bits - exponentBits),
    ...split('log10Of2', LN2.div(LN10), bits - exponentBits),
    log2OfE: rounded(ONE.div(LN2)),
    ...split('log10OfE', ONE.div(LN10), bits >> 1),
    ...split('halfPi', halfPi, bits),
    ...split('twoThirds', precise(2).div(3), bits),
    ln2Error: rounded(LN2.sub(LN2.roundToBits(bits))),
    halfPiLowest: rounded(belowHalfPi.sub(belowHalfPi.roundToBits(bits))),
    halfPiPiece1: first.toNumber(),
    halfPiPiece2: second.sub(first).toNumber(),
    halfPiPiece3: third.sub(second).toNumber(),
    halfPiPiece4: rounded(halfPi.sub(third)),
    logRootTwoPi: rounded(exact.LOG_ROOT_TWO_PI),
    erfLimit,
    erfcLimit,
    erfcPivot: ERFC_PIVOT,
    tanhSeriesLimit: TANH_SERIES_LIMIT,
    stirlingFrom: STIRLING_FROM,
  };
}

function block(open, lines, close) {
  return [open, ...lines.flatMap((line) => line.split('\n')).map((line) => `  ${line}`), close].join('\n');
}

const list = (open, items, close) =>
  block(
    open,
    items.map((item) => `${item},`),
    close,
  );

function declarations([name, format]) {
  const scalars = Object.entries(scalarsOf(format)).map(([key, value]) => `${key}: ${value}`);
  const polynomials = Object.entries(polynomialsOf(format)).flatMap(([key, problem]) => {
    const { coefficients, error } = fit(problem, problem.tolerance * 2 ** -format.bits, format.bits);
    return [`// Within ${error.toExponential(1)}.`, list(`${key}: [`, coefficients, '],')];
  });
  const tables = Object.entries(tablesOf(format)).map(([key, entries]) => list(`${key}: [`, entries, '],'));
  return [
    list(`export const ${name}_CONSTANTS = {`, scalars, '};\n'),
    list(`export const ${name}_TWO_OVER_PI = [`, twoOverPiWords(format), '];\n'),
    block(`export const ${name}_POLYNOMIALS = {`, polynomials, '};\n'),
    block(`export const ${name}_TABLES = {`, tables, '};\n'),
  ];
}

const header = '// Written by scripts/generate-maths.js. Polynomials start with their constant term.\n';
const target = new URL('../src/maths/generated/constants.ts', import.meta.url);
writeFileSync(target, [header, ...Object.entries(FORMATS).flatMap(declarations)].join('\n'));
