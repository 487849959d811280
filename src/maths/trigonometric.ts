/** The trigonometric functions and their inverses, in radians and in units of pi. */
import { i32 } from '../core/types.js';
import { reduceHalfTurns, reduceRadians } from './angle.js';
import { binary, type Generic, polynomial, real, routine, unary } from './routine.js';

const reducedSin = unary({ tail: polynomial('sinTail') }, (k, r) => k.mad(r * (r * r), k.tail(r * r), r));

const reducedCos = unary({ tail: polynomial('cosTail') }, (k, r) => {
  const square = r * r;
  return k.mad(square, k.mad(square, k.tail(square), -0.5), 1);
});

/** Subtracting from zero leaves a zero positive, as `sinpi` and `cospi` require. */
const sineAt = routine({ args: [i32, real], returns: real, use: { reducedSin, reducedCos } }, (k, quadrant, rest) => {
  const sine = k.reducedSin(rest);
  const cosine = k.reducedCos(rest);
  const size = (quadrant & 1) === 0 ? sine : cosine;
  return (quadrant & 2) === 0 ? size : 0 - size;
});

function circularFunctions(reduce: typeof reduceRadians) {
  const use = { reduce, sineAt };
  return {
    sin: unary(use, (k, x) => {
      const { quadrant, rest } = k.reduce(Math.abs(x));
      return k.sineAt(quadrant, rest) * k.copysign(1, x);
    }),
    cos: unary(use, (k, x) => {
      const { quadrant, rest } = k.reduce(Math.abs(x));
      return k.sineAt((quadrant + 1) | 0, rest);
    }),
    tan: unary(use, (k, x) => {
      const { quadrant, rest } = k.reduce(Math.abs(x));
      return (k.sineAt(quadrant, rest) / k.sineAt((quadrant + 1) | 0, rest)) * k.copysign(1, x);
    }),
  };
}

export const { sin, cos, tan } = circularFunctions(reduceRadians);
export const { sin: sinpi, cos: cospi, tan: tanpi } = circularFunctions(reduceHalfTurns);

/** Of a ratio from zero to one. */
const reducedAtan = unary({ tail: polynomial('atanTail') }, (k, t) => k.mad(t * (t * t), k.tail(t * t), t));

/** Up to one half, `asin(a)`. Above, half of `acos(a)`, which is the arcsine of a smaller number. */
const reducedAsin = unary({ tail: polynomial('asinTail') }, (k, a) => {
  const square = a > 0.5 ? k.mad(a, -0.5, 0.5) : a * a;
  const root = Math.sqrt(square);
  const sine = a > 0.5 ? root : a;
  return k.mad(sine * square, k.tail(square), sine);
});

/** A unit of angle. A right angle is `right + rightLow` of it. */
type Unit = Record<'perRadian' | 'right' | 'rightLow', Generic<number>>;

function inverseFunctions(unit: Unit) {
  /** `count` right angles less `angle`. */
  const complement = binary(unit, (k, count, angle) => count * k.right - (angle - count * k.rightLow));

  const fromRatio = unary({ ...unit, reducedAtan }, (k, ratio) => {
    const angle = k.reducedAtan(ratio) * k.perRadian;
    return ratio === 1 ? k.right / 2 : angle;
  });

  const use = { ...unit, complement, fromRatio, reducedAsin };
  return {
    asin: unary(use, (k, x) => {
      const angle = k.reducedAsin(Math.abs(x)) * k.perRadian;
      return k.copysign(Math.abs(x) > 0.5 ? k.complement(1, 2 * angle) : angle, x);
    }),
    acos: unary(use, (k, x) => {
      const angle = k.reducedAsin(Math.abs(x)) * k.perRadian;
      if (x > 0.5) return 2 * angle;
      return x < -0.5 ? k.complement(2, 2 * angle) : k.complement(1, k.copysign(angle, x));
    }),
    atan: unary(use, (k, x) => {
      const a = Math.abs(x);
      const inverse = 1 / a;
      const angle = k.fromRatio(a > 1 ? inverse : a);
      return k.copysign(a > 1 ? k.complement(1, angle) : angle, x);
    }),
    atan2: binary(use, (k, y, x) => {
      const rise = Math.abs(y);
      const run = Math.abs(x);
      const steep = rise > run;
      const ratio = (steep ? run : rise) / (steep ? rise : run);
      // Two zeros make a ratio of zero, and two infinities one of one.
      const angle = k.fromRatio(rise !== run ? ratio : rise === 0 ? rise : 1);
      const leftward = k.copysign(1, x) < 0;
      const turned = steep ? k.complement(1, leftward ? -angle : angle) : leftward ? k.complement(2, angle) : angle;
      return k.copysign(turned, y);
    }),
  };
}

export const { asin, acos, atan, atan2 } = inverseFunctions({
  perRadian: () => 1,
  right: ({ constants }) => constants.halfPi,
  rightLow: ({ constants }) => constants.halfPiLow,
});

export const {
  asin: asinpi,
  acos: acospi,
  atan: atanpi,
  atan2: atan2pi,
} = inverseFunctions({ perRadian: () => 1 / Math.PI, right: () => 0.5, rightLow: () => 0 });
