/**
 * Stockham's FFT, for lengths whose prime factors are small. Each pass joins every `radix` transforms of length `done` into
 * one, and leaves them in order. Between passes, a row's real parts all come before its imaginary parts, which suits vectors.
 */
import { input, output, type ScalarType } from '../../core/types.js';
import { kernel } from '../../language/kernel.js';
import type { DeviceArray } from '../../runtime/api/array.js';
import type { Job } from '../job.js';
import { memoise } from '../memoise.js';
import { type AnyNumber, ownSettings, sizeTypeOf } from '../operands.js';
import { type RealType, rootOfUnity, twiddlesOf } from './tables.js';

/** A work-item holds so many points at most. */
const MOST_RADIX = 16;
/** Neighbouring work-items go along an axis only if it is this long. */
const LEAST_RUN = 8;

/** From the least. The last is above `MOST_RADIX` if any is, and need not be prime then. */
function factorsOf(length: number): number[] {
  const factors: number[] = [];
  let rest = length;
  for (let factor = 2; factor <= MOST_RADIX; factor++) for (; rest % factor === 0; rest /= factor) factors.push(factor);
  return rest > 1 ? [...factors, rest] : factors;
}

export function hasSmallFactors(length: number): boolean {
  return factorsOf(length).every((factor) => factor <= MOST_RADIX);
}

/** Few passes, and the largest radix first, so that the later ones work on long runs. */
function radicesOf(length: number): number[] {
  const radices = [1];
  for (const factor of factorsOf(length).reverse()) {
    const at = radices.findIndex((radix) => radix * factor <= MOST_RADIX);
    if (at < 0) radices.push(factor);
    else radices[at] *= factor;
  }
  return radices.sort((a, b) => b - a);
}

/**
 * The transform of `radix` points, as the same algorithm with a stage for each prime factor. A stage gives each point as a
 * sum of terms. A root past half a turn is written as a sign, so that the compiler sees which products are the same.
 */
function stagesOf(radix: number) {
  let done = 1;
  return factorsOf(radix).map((prime) => {
    const [before, after] = [done, done * prime];
    done = after;
    return Array.from({ length: radix }, (_, point) =>
      Array.from({ length: prime }, (_, part) => {
        const halfSteps = (2 * part * (point % after)) % (2 * after);
        const [cos, sin] = rootOfUnity(halfSteps % after, 2 * after);
        const from = Math.floor(point / after) * before + (point % before) + (part * radix) / prime;
        return { from, cos, sin, isNegated: halfSteps >= after };
      }),
    );
  });
}

/** What neighbouring work-items differ in: the point within a transform, the transform within a row, or the row. */
type Along = 'points' | 'transforms' | 'rows';

/** `sign` multiplies the imaginary parts as they come and go, and `scale` the result. */
const passKernel = memoise(
  (
    source: AnyNumber,
    real: AnyNumber,
    size: ReturnType<typeof sizeTypeOf>,
    radix: number,
    along: Along,
    isFirst: boolean,
    isLast: boolean,
  ) =>
    kernel(
      {
        name: 'fft',
        args: [input(source), output(real), input(real), size, size, real, real],
        use: {
          real,
          radix,
          along,
          isFirst,
          isLast,
          stages: stagesOf(radix),
          parts: Array.from({ length: radix }, (_, part) => ({ part })),
        },
        ...ownSettings(real),
      },
      (
        { globalId: { x, y, z }, real, radix, along, isFirst, isLast, stages, parts },
        from,
        to,
        twiddles,
        doneSoFar,
        count,
        sign,
        scale,
      ) => {
        const [done, transforms] = [isFirst ? 1 : Number(doneSoFar), isLast ? 1 : Number(count)];
        const length = done * radix * transforms;
        const [point, transform, row] = along === 'points' ? [x, y, z] : along === 'transforms' ? [y, x, z] : [y, z, x];
        const start = 2 * length * row;
        const times = ([re, im]: number[], cos: number, sin: number) => [re * cos - im * sin, re * sin + im * cos];
        const loaded = parts.map(({ part }) => {
          const at = (part * transforms + transform) * done + point;
          if (isFirst) return [real(from[start + 2 * at]), real(from[start + 2 * at + 1]) * sign];
          const value = [from[start + at], from[start + length + at]];
          const twiddle = 2 * (part * done - 1) + point;
          return part === 0 ? value : times(value, twiddles[twiddle], twiddles[twiddle + done]);
        });
        const joined = stages.reduce(
          (values, stage) =>
            stage
              .map((terms) =>
                terms
                  .map(({ from, cos, sin, isNegated }) => {
                    const value = values[from];
                    const [re, im] = sin === 0 ? value : cos === 0 ? [value[1], -value[0]] : times(value, cos, sin);
                    return { re, im, isNegated };
                  })
                  .reduce((sum, { re, im, isNegated }) =>
                    isNegated
                      ? { re: sum.re - re, im: sum.im - im, isNegated }
                      : { re: sum.re + re, im: sum.im + im, isNegated },
                  ),
              )
              .map(({ re, im }) => [re, im]),
          loaded,
        );
        for (const { part } of parts) {
          const [at, [re, im]] = [(transform * radix + part) * done + point, joined[part]];
          if (isLast) [to[start + 2 * at], to[start + 2 * at + 1]] = [re * scale, im * (scale * sign)];
          else [to[start + at], to[start + length + at]] = [re, im];
        }
      },
    ),
);

/** The arrays are contiguous, with the shape `[rows, length, 2]`. `from` and `to` may overlap. A `spare` saves making one. */
export function transformInPasses(
  job: Job,
  from: DeviceArray,
  to: DeviceArray,
  inverse: boolean,
  spare?: DeviceArray,
): void {
  const [rows, length] = to.shape;
  const real = to.type as RealType;
  const radices = radicesOf(length);
  const twiddles = twiddlesOf(job, real, length, radices);
  // The passes take turns with these. If the first writes over its own input, the launch copies that.
  const targets = radices.length > 1 ? [to, spare ?? job.alloc(real, to.shape)] : [to];
  let [source, done] = [from, 1];
  for (const [pass, radix] of radices.entries()) {
    const remaining = radices.length - 1 - pass;
    const target = targets[remaining % 2];
    const count = length / (done * radix);
    const along = done >= LEAST_RUN ? 'points' : count >= LEAST_RUN ? 'transforms' : 'rows';
    const range = { points: [done, count, rows], transforms: [count, done, rows], rows: [rows, done, count] } as const;
    const types = [source.type as ScalarType as AnyNumber, real as AnyNumber, sizeTypeOf(length)] as const;
    const args = [source, target, twiddles, done, count, inverse ? -1 : 1, inverse ? 1 / length : 1];
    job.launch(passKernel(...types, radix, along, pass === 0, remaining === 0), range[along], args);
    [source, done] = [target, done * radix];
  }
}
