/** Bluestein's algorithm: a transform of any length is a convolution with a chirp, which transforms of a power of two compute. */
import { input, output } from '../../core/types.js';
import { kernel } from '../../language/kernel.js';
import type { DeviceArray } from '../../runtime/api/array.js';
import type { Job } from '../job.js';
import { memoise } from '../memoise.js';
import { type AnyNumber, ownSettings } from '../operands.js';
import { transformInPasses } from './passes.js';
import { chirpOf, type RealType } from './tables.js';

/** Multiplies each row by the factors, and pads it with zeros. The two signs are for imaginary parts, before and after. */
const productKernel = memoise((source: AnyNumber, real: AnyNumber) =>
  kernel(
    {
      name: 'fftProduct',
      args: [input(source, 3), input(real, 2), output(real, 3), real, real, real],
      use: { real },
      ...ownSettings(real),
    },
    ({ globalId: { x, y }, real }, from, factors, to, before, after, scale) => {
      let [re, im] = [real(0), real(0)];
      if (x < factors.length) {
        const [a, b, cos, sin] = [real(from[y][x][0]), real(from[y][x][1]) * before, factors[x][0], factors[x][1]];
        [re, im] = [(a * cos - b * sin) * scale, (a * sin + b * cos) * (scale * after)];
      }
      [to[y][x][0], to[y][x][1]] = [re, im];
    },
  ),
);

/** The chirp's conjugate, at both positive and negative places of a circle. */
const filterKernel = memoise((real: AnyNumber) =>
  kernel(
    { name: 'fftChirp', args: [input(real, 2), output(real, 2)], ...ownSettings(real) },
    ({ globalId: { x } }, chirp, filter) => {
      const distance = Math.min(x, filter.length - x);
      [filter[x][0], filter[x][1]] = distance < chirp.length ? [chirp[distance][0], -chirp[distance][1]] : [0, 0];
    },
  ),
);

/** As `transformInPasses`, for any length. */
export function transformByChirp(job: Job, from: DeviceArray, to: DeviceArray, inverse: boolean): void {
  const [rows, length] = to.shape;
  const real = to.type as AnyNumber;
  const padded = 2 ** Math.ceil(Math.log2(2 * length - 1));
  const chirp = chirpOf(job, real as RealType, length);
  // The filter is one more row, so it shares the launches of the first transform.
  const [signals, spectra, spare] = [0, 1, 2].map(() => job.alloc(real, [rows + 1, padded, 2]));
  const rowsOf = (array: DeviceArray) => array.slice([0, rows]);
  const filterOf = (array: DeviceArray) => array.slice([rows]).reshape([padded, 2]);
  const multiply = (source: DeviceArray, factors: DeviceArray, target: DeviceArray, ...scales: number[]) =>
    job.launch(
      productKernel(source.type as AnyNumber, real),
      [target.shape[1], rows],
      [source, factors, target, ...scales],
    );
  const sign = inverse ? -1 : 1;
  job.launch(filterKernel(real), padded, [chirp, filterOf(signals)]);
  multiply(from, chirp, rowsOf(signals), sign, 1, 1);
  transformInPasses(job, signals, spectra, false, spare);
  multiply(rowsOf(spectra), filterOf(spectra), rowsOf(signals), 1, 1, 1);
  transformInPasses(job, rowsOf(signals), rowsOf(spectra), true, rowsOf(spare));
  multiply(rowsOf(spectra), chirp, to, 1, sign, inverse ? 1 / length : 1);
}
