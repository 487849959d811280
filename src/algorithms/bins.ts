/** Turns a histogram's range into bounds of the elements' own type, so that a kernel can place them exactly. */
import { f64, type ScalarType } from '../core/types.js';
import { invalid, show } from '../runtime/checks.js';
import { isFloat } from './operands.js';

export interface Bounds<T = number | bigint> {
  /** The least value of each bin, up to the last bin that a value of the type can reach. */
  starts: T[];
  /** The greatest value that is counted. */
  greatest: T;
}

/** The neighbouring float, above or below one that is not NaN. */
function step(type: ScalarType, value: number, direction: 1 | -1): number {
  const float = type === f64 ? Float64Array.of(value) : Float32Array.of(value);
  if (value === 0) float[0] = direction * 0;
  const outwards = value === 0 || Math.sign(value) === direction;
  if (type === f64) new BigInt64Array(float.buffer)[0] += outwards ? 1n : -1n;
  else new Int32Array(float.buffer)[0] += outwards ? 1 : -1;
  return float[0];
}

function floatBounds(type: ScalarType, bins: number, from: number, to: number): Bounds<number> {
  const roundUp = (edge: number) => {
    const nearest = type === f64 ? edge : Math.fround(edge);
    return nearest < edge ? step(type, nearest, 1) : nearest;
  };
  const starts = Array.from({ length: bins }, (_, bin) => roundUp(from + (to - from) * (bin / bins)));
  return { starts, greatest: step(type, roundUp(to), -1) };
}

function integerBounds({ name, size }: ScalarType, bins: number, from: bigint, to: bigint): Bounds {
  const span = 1n << BigInt(size * 8);
  const least = name.startsWith('i') ? -span / 2n : 0n;
  const greatest = (to < least + span ? to : least + span) - 1n;
  const count = BigInt(bins);
  const starts = Array.from({ length: bins }, (_, bin) => from + ((to - from) * BigInt(bin) + count - 1n) / count)
    .map((start) => (start < least ? least : start))
    .filter((start) => start <= greatest);
  return size === 8 ? { starts, greatest } : { starts: starts.map(Number), greatest: Number(greatest) };
}

/** The type is not f16. */
export function boundsOf(type: ScalarType, bins: number, from: number | bigint, to: number | bigint): Bounds {
  for (const [name, end] of Object.entries({ from, to })) {
    if (isFloat(type) ? Number.isFinite(end) : Number.isInteger(end) || typeof end === 'bigint') continue;
    const wanted = isFloat(type) ? 'a finite number' : `a whole number, as the array holds ${type.name}`;
    throw invalid(`histogram: ${name} is ${show(end)}, not ${wanted}`);
  }
  if (!(from < to) || Number(to) - Number(from) === Infinity) {
    throw invalid(`histogram: from ${from} to ${to} is not a rising range of finite width`);
  }
  if (isFloat(type)) return floatBounds(type, bins, Number(from), Number(to));
  return integerBounds(type, bins, BigInt(from), BigInt(to));
}
