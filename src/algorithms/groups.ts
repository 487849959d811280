/** Folds the values that have one key. Their order is kept, so any fold will do, and float results repeat exactly. */

import { struct } from '../core/structs.js';
import { type ElementType, readValue, type StructType, u32 } from '../core/types.js';
import { func } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { conversion, type Fold, namedFold } from './folds.js';
import { copyRows } from './group-runs.js';
import { tally } from './group-tables.js';
import type { Job } from './job.js';
import { memoise } from './memoise.js';
import { type AnyNumber, ownSettings } from './operands.js';
import { foldLines } from './reduction.js';
import { Source } from './source.js';

export type Bounds = StructType<{ least: AnyNumber; greatest: AnyNumber }>;

/** What both ways to group start from. */
export interface Rows {
  keys: DeviceArray;
  values: DeviceArray;
  fold: Fold;
  /** One element, with the least key and the greatest. */
  bounds: DeviceArray;
  /** Room for a total for each row. Only one of the ways uses it. */
  totals: DeviceArray;
}

export interface Grouped {
  /** How many keys there are, once the commands so far are over. */
  count(): number;
  /** Stores the keys in the first array, and the results in the second. */
  write(results: readonly DeviceArray[]): void;
}

const boundsFold = memoise((key: AnyNumber): Fold => {
  const bounds = struct({ least: key, greatest: key });
  const start = func({ args: [key, u32], returns: bounds }, (_, value) => ({ least: value, greatest: value }));
  const [min, max] = [namedFold('min', key), namedFold('max', key)];
  const [lesser, greater] = [min.combine, max.combine];
  const combine = func({ args: [bounds, bounds], returns: bounds, use: { lesser, greater } }, (k, a, b) => ({
    least: k.lesser(a.least, b.least),
    greatest: k.greater(a.greatest, b.greatest),
  }));
  const finish = conversion(bounds, bounds);
  const identity = { least: min.identity, greatest: max.identity };
  return { start, combine, finish, identity, settings: ownSettings(key) } as unknown as Fold;
});

/**
 * For `Work` to give. The arrays are contiguous, and the keys integers. `finish` makes the job's result of the distinct
 * keys, in order, and the result of each. Those two hold `types`, which have the sizes of the keys and of the fold's results.
 */
export function group(
  job: Job,
  [keys, values]: readonly DeviceArray[],
  fold: Fold,
  types: readonly ElementType[],
  finish: (results: DeviceArray[]) => unknown,
): unknown {
  if (keys.length === 0) return finish(types.map((type) => job.result(type, 0)));
  const ofKeys = boundsFold(keys.type as AnyNumber);
  const bounds = job.alloc(ofKeys.finish.returns, 1);
  foldLines(job, bounds, new Source(job, keys), undefined, ofKeys);
  const rows = { keys, values, fold, bounds, totals: job.alloc(fold.combine.returns, keys.length) };
  // The caller may change the arrays before the bounds are known here, so each way reads them now, if it is the one.
  const [byTables, bySorting] = [job.isSerial && tally(job, rows), copyRows(job, rows)];
  const { buffer } = job.fetch(bounds);
  const write = ({ count, write }: Grouped) => {
    const results = types.map((type) => job.result(type, count()));
    write([results[0].as(keys.type), results[1].as(fold.finish.returns)]);
    return finish(results);
  };
  const find = () => {
    const { least, greatest } = readValue(bounds.type, new DataView(buffer), 0) as Record<string, number | bigint>;
    const farthest = BigInt(greatest) - BigInt(least);
    const grouped =
      byTables && farthest < keys.length ? byTables(least, Number(farthest) + 1) : bySorting(least, farthest);
    return () => job.runLater(() => write(grouped));
  };
  return () => job.runLater(find);
}
