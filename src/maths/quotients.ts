/**
 * Divisions by a number that is far from both ends of the range. A target that `hasEstimates` divides in software, and
 * spends half of that on the cases which cannot arise here.
 */
import { fused } from './pairs.js';
import { binary, byFeature, byFormat, primitive, unary } from './routine.js';

/** Within an ulp in f32, and good for 19 bits in f64. Subnormals count as zero, in the argument and in the result. */
const reciprocalEstimate = primitive('reciprocal_estimate', 1);

const USE = { reciprocalEstimate, fused };

const divide = binary({}, (_, a, b) => a / b);

/** Within an ulp. */
export const reciprocal = byFeature(
  'hasEstimates',
  byFormat(
    reciprocalEstimate,
    unary(USE, (k, b) => {
      const estimate = k.reciprocalEstimate(b);
      const error = k.fused(-b, estimate, 1);
      return k.fused(k.fused(error, error, error), estimate, estimate);
    }),
  ),
  unary({}, (_, b) => 1 / b),
);

/**
 * Of a finite a. It is exact where the quotient fits, and as good as correctly rounded unless a is near the subnormals,
 * where it is within two ulps. A zero may lose its sign.
 */
export const quotient = byFeature(
  'hasEstimates',
  binary({ reciprocal, fused }, (k, a, b) => {
    const inverse = k.reciprocal(b);
    const close = a * inverse;
    return k.fused(k.fused(-b, close, a), inverse, close);
  }),
  divide,
);

/** For a small correction. Here b may be of any size, and one near the greatest real may give zero. */
export const roughQuotient = byFeature(
  'hasEstimates',
  binary(USE, (k, a, b) => a * k.reciprocalEstimate(b)),
  divide,
);
