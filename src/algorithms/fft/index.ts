import { showShape } from '../../core/axes.js';
import { type ElementType, f16, f32, f64, type ScalarType } from '../../core/types.js';
import type { Queue } from '../../runtime/api/queue.js';
import { isTypedArray } from '../../runtime/bytes.js';
import { checkOptional } from '../../runtime/checks.js';
import { Job } from '../job.js';
import { checkNumeric, checkType } from '../operands.js';
import type {
  AlgorithmOptions,
  ArrayFrom,
  Destination,
  ElementOf,
  IntoOr,
  NumericType,
  Operand,
  Outcome,
  Target,
} from '../typing.js';
import { transformByChirp } from './bluestein.js';
import { hasSmallFactors, transformInPasses } from './passes.js';

/** The options of `fft`. */
export interface FftOptions<Q extends Destination = Queue, Into = Target<ScalarType<'f32' | 'f64'>> | undefined>
  extends AlgorithmOptions<Q> {
  /** Gives the inverse transform, which is divided by the length. */
  inverse?: boolean;
  /** Takes the result, in place of a new array. It may be the array itself. */
  into?: Into;
}

type SpectrumOf<T extends ElementType> = ScalarType<T extends ScalarType<'f16' | 'f32'> ? 'f32' : 'f64'>;

/**
 * The discrete Fourier transform, as NumPy's `fft` and `ifft` give it. The array has the shape `[..., length, 2]`: rows of
 * complex numbers, each a real and an imaginary part. A typed array is one such row. `f16` and `f32` give `f32`, and the
 * other types `f64`.
 */
export function fft<
  A extends Operand<NumericType>,
  Q extends Destination = Queue,
  Into extends Target<SpectrumOf<ElementOf<A>>> | undefined = undefined,
>(array: A, options?: FftOptions<Q, Into>): Outcome<Q, IntoOr<Into, ArrayFrom<A, SpectrumOf<ElementOf<A>>, Q>>>;
export function fft(given: unknown, options: FftOptions = {}): unknown {
  return Job.run('fft', [given], options, ['inverse', 'into'], (job) => {
    const { inverse = false, into } = options;
    checkOptional('fft: inverse', inverse, 'boolean');
    const array = job.take('the array', given);
    checkNumeric('fft', array);
    const shape = isTypedArray(given) && array.length % 2 === 0 ? [array.length / 2, 2] : array.shape;
    if (shape.length < 2 || shape.at(-1) !== 2) {
      const remedy =
        'each number is a pair of a real and an imaginary part, so give a real signal a zero beside each sample';
      throw job.invalid(`the array has the shape ${showShape(shape)}, not [..., length, 2]: ${remedy}`);
    }
    const type = array.type === f16 || array.type === f32 ? f32 : f64;
    const result = job.resultIn(into, type, shape);
    checkType('fft', 'into', result, type);
    if (result.length === 0) return result;
    const length = shape.at(-2)!;
    const [from, to] = [job.contiguous(array), result].map((each) => each.reshape([-1, length, 2]));
    (hasSmallFactors(length) ? transformInPasses : transformByChirp)(job, from, to, inverse);
    return result;
  });
}
