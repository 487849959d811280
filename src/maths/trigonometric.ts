/** The trigonometric functions and their inverses, in radians and in units of pi. */
import { bool } from '../core/types.js';
import { hugeFrom, reduceHalfTurns, reduceHuge, reduceRadians } from './angle.js';
import { quotient } from './quotients.js';
import { isEvenShifted, timesSign, twosBit } from './representation.js';
import { binary, derived, type Generic, polynomial, real, routine, ternary, unary } from './routine.js';

const reducedSin = unary({ tail: polynomial('sinTail') }, (k, r) => k.mad(r * (r * r), k.tail(r * r), r));

const reducedCos = unary({ tail: polynomial('cosTail') }, (k, r) => {
  const square = r * r;
  return k.mad(square, k.mad(square, k.tail(square), -0.5), 1);
});

const SINE_PARTS = { reducedSin, reducedCos, isEvenShifted, timesSign, twosBit };

const sineAt = binary(SINE_PARTS, (k, quadrant, rest) => {
  const sine = k.reducedSin(rest);
  const cosine = k.reducedCos(rest);
  return k.timesSign(k.isEvenShifted(quadrant) ? sine : cosine, k.twosBit(quadrant));
});

const cosineAt = binary({ sineAt }, (k, quadrant, rest) => k.sineAt(quadrant + 1, rest));

const tangentAt = binary({ ...SINE_PARTS, quotient }, (k, quadrant, rest) => {
  const sine = k.reducedSin(rest);
  const cosine = k.reducedCos(rest);
  const isEven = k.isEvenShifted(quadrant);
  return k.quotient(isEven ? sine : -cosine, isEven ? cosine : sine);
});

/** Of the magnitude. The usual way comes before the branch, so that a sine and a cosine of one angle share it. */
function ofRadians(valueAt: typeof sineAt) {
  return unary({ valueAt, reduceRadians, reduceHuge, hugeFrom }, (k, x) => {
    const a = Math.abs(x);
    const usual = k.reduceRadians(a);
    const value = k.valueAt(usual.quadrant, usual.rest);
    if (!(a > k.hugeFrom)) return value;
    const { quadrant, rest } = k.reduceHuge(a);
    return k.valueAt(quadrant, rest);
  });
}

/** Of the magnitude. Adding zero makes a zero positive, as `sinpi` and `cospi` require. */
function ofHalfTurns(valueAt: typeof sineAt) {
  return unary({ valueAt, reduceHalfTurns }, (k, x) => {
    const { quadrant, rest } = k.reduceHalfTurns(Math.abs(x));
    return k.valueAt(quadrant, rest) + 0;
  });
}

function odd(ofMagnitude: typeof reducedSin) {
  return unary({ ofMagnitude, timesSign }, (k, x) => k.timesSign(k.ofMagnitude(x), x));
}

export const sin = odd(ofRadians(sineAt));
export const cos = ofRadians(cosineAt);
export const tan = odd(ofRadians(tangentAt));
export const sinpi = odd(ofHalfTurns(sineAt));
export const cospi = ofHalfTurns(cosineAt);

/** The signs of its zeros and infinities are those of this quotient. */
export const tanpi = unary({ sinpi, cospi }, (k, x) => k.sinpi(x) / k.cospi(x));

/** Of a ratio of at most `tan(pi / 8)` in size. */
const reducedAtan = unary({ tail: polynomial('atanTail') }, (k, t) => k.mad(t * (t * t), k.tail(t * t), t));

/** As a real, where a plain choice of one or zero would make an integer. */
const oneIf = routine({ args: [bool], returns: real }, (_, condition) => (condition ? 1 : 0));

/** Adding one to this changes nothing. It is far from both ends of the range, and scales a subnormal well into it. */
const vast = derived(({ subnormalScale }) => subnormalScale ** 2);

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

  /**
   * The angle of a point in the upper half plane, where `rise + run` is far from both ends of the range. The point
   * is turned back by the nearest multiple of half a right angle. `facing` is one, or -1 for the left side.
   */
  const angleOf = ternary({ ...unit, oneIf, quotient, reducedAtan }, (k, rise, run, facing) => {
    const sine = k.oneIf(rise > (Math.SQRT2 - 1) * run);
    const cosine = k.oneIf(rise <= (Math.SQRT2 + 1) * run);
    const ratio = k.quotient(k.mad(cosine, rise, -sine * run), k.mad(sine, rise, cosine * run));
    const count = k.mad(facing, sine - cosine - 1, 2);
    return k.mad(count, k.right / 2, k.mad(count, k.rightLow / 2, facing * k.reducedAtan(ratio) * k.perRadian));
  });

  const use = { ...unit, complement, angleOf, reducedAsin, vast };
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
    atan: unary(use, (k, x) => k.copysign(k.angleOf(k.atMost(Math.abs(x), k.vast), 1, 1), x)),
    atan2: binary(use, (k, y, x) => {
      let rise = Math.abs(y);
      let run = Math.abs(x);
      const size = rise + run;
      if (!(size > 1 / k.vast && size < k.vast)) {
        // An infinity counts as one, and leaves nothing of a finite number. Two zeros lie on the x axis.
        const factor = size < 1 ? k.vast : rise === Infinity || run === Infinity ? 0 : 1 / k.vast;
        rise = rise === Infinity ? 1 : rise * factor;
        run = run === Infinity || size === 0 ? 1 : run * factor;
      }
      return k.copysign(k.angleOf(rise, run, k.copysign(1, x)), y);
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
