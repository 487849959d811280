/** The roots of unity that a transform needs. The host computes them in doubles, and the latest stay on the device. */
import type { ScalarType } from '../../core/types.js';
import type { DeviceArray } from '../../runtime/api/array.js';
import type { Context } from '../../runtime/api/context.js';
import type { Device } from '../../runtime/api/device.js';
import { MiB } from '../../runtime/bytes.js';
import type { Job } from '../job.js';
import { memoise } from '../memoise.js';

export type RealType = ScalarType<'f32' | 'f64'>;

/** So many tables are kept, in so many bytes or in this share of a large device's memory. */
const MOST_KEPT = { tables: 16, bytes: 32 * MiB, share: 1 / 64 };

/** The cosine and sine of `-step / steps` of a turn. They are exact at each quarter. */
export function rootOfUnity(step: number, steps: number): [cos: number, sin: number] {
  const quarters = Math.round((4 * step) / steps);
  const angle = ((4 * step - quarters * steps) / steps) * (Math.PI / 2);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const turned = [cos, -sin, -cos, sin];
  return [turned[quarters % 4], turned[(quarters + 1) % 4]];
}

/** Sets two entries of a table to a root of unity. Each is the product of a coarse and a fine one, which spares most sines. */
function rootSetter(table: Float32Array | Float64Array, steps: number) {
  const fineSteps = Math.ceil(Math.sqrt(steps));
  const [fine, coarse] = [1, fineSteps].map((unit) =>
    Float64Array.from(Array.from({ length: fineSteps }, (_, at) => rootOfUnity(at * unit, steps)).flat()),
  );
  return (step: number, cosAt: number, sinAt: number) => {
    const whole = Math.floor(step / fineSteps);
    const rest = step - whole * fineSteps;
    table[cosAt] = coarse[2 * whole] * fine[2 * rest] - coarse[2 * whole + 1] * fine[2 * rest + 1];
    table[sinAt] = coarse[2 * whole] * fine[2 * rest + 1] + coarse[2 * whole + 1] * fine[2 * rest];
  };
}

/** In the order of their last use. */
const tablesOn = memoise((_context: Context, _device: Device) => new Map<string, DeviceArray>());

/** A table is never written by a command, so no fault or abort can spoil it for a later call. */
function keptTable(
  job: Job,
  name: string,
  type: RealType,
  length: number,
  fill: (table: Float64Array) => void,
): DeviceArray {
  const tables = tablesOn(job.context, job.device);
  const key = `${name} ${type.name}`;
  let table = tables.get(key);
  if (!table) {
    const values = new type.arrayClass(length);
    fill(values as Float64Array);
    table = job.context.alloc(type, values, { device: job.device });
  }
  const room = Math.max(MOST_KEPT.bytes, MOST_KEPT.share * job.device.info.memoryBytes);
  if (table.byteLength > room) return job.own(table);
  tables.delete(key);
  tables.set(key, table);
  let bytes = [...tables.values()].reduce((sum, { byteLength }) => sum + byteLength, 0);
  for (const [oldKey, old] of tables) {
    if (tables.size <= MOST_KEPT.tables && bytes <= room) break;
    bytes -= job.own(old).byteLength;
    tables.delete(oldKey);
  }
  return table;
}

/**
 * The twiddle factors of every pass. A pass that joins `radix` transforms of length `done` has a row of `done` cosines and a
 * row of sines for each but the first. Its rows begin at `2 * (done - 1)`.
 */
export function twiddlesOf(job: Job, type: RealType, length: number, radices: readonly number[]): DeviceArray {
  return keptTable(job, `twiddles ${length}`, type, 2 * length, (table) => {
    const setRoot = rootSetter(table, length);
    let done = 1;
    for (const radix of radices) {
      const unit = length / (done * radix);
      for (let part = 1; part < radix; part++) {
        const row = 2 * (part * done - 1);
        for (let at = 0; at < done; at++) setRoot(part * at * unit, row + at, row + done + at);
      }
      done *= radix;
    }
  });
}

/** Bluestein's chirp, as pairs: entry `n` is `n * n / length` of a half turn. */
export function chirpOf(job: Job, type: RealType, length: number): DeviceArray {
  const chirp = keptTable(job, `chirp ${length}`, type, 2 * length, (table) => {
    const setRoot = rootSetter(table, 2 * length);
    // The square is kept within one turn as it grows, so that it stays exact.
    for (let at = 0, square = 0; at < length; square = (square + 2 * at++ + 1) % (2 * length)) {
      setRoot(square, 2 * at, 2 * at + 1);
    }
  });
  return chirp.reshape([length, 2]);
}
