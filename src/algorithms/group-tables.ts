/**
 * Groups on a CPU, where the keys lie in a range no longer than the array. Each part of the array is folded in order into
 * a table of its own, with a slot for every key of the range, and the tables are then merged in order.
 *
 * The range is known only on the device when the first kernel is enqueued, so the kernels lay the tables out themselves.
 */
import { bool, f64, inout, input, output, u32 } from '../core/types.js';
import { func, kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { Selection } from './filter.js';
import type { Fold } from './folds.js';
import type { Bounds, Grouped, Rows } from './groups.js';
import type { Job } from './job.js';
import { loadingAhead } from './lines.js';
import { memoise } from './memoise.js';
import { type AnyNumber, joinSettings, ownSettings } from './operands.js';
import { Source } from './source.js';

const MOST_PARTS = 64;
const LEAST_PART = 32_768;

/** `partsFor(slots, length, most)`: so few that clearing and merging the tables is little beside filling them. */
const partCounter = memoise(() =>
  func({ args: [u32, u32, u32], returns: u32 }, (_, slots, length, most) => {
    const tables = Math.floor(length / slots);
    return Math.min(most, tables, Math.max(2, tables >>> 4));
  }),
);

/**
 * The tables are passed twice, to be read through one argument and written through the other. Nothing else could show that
 * work-items never meet at a slot, and so the updates would be atomic.
 */
const tallyKernel = memoise((bounds: Bounds, { start, combine, identity, counts = false, settings }: Fold) => {
  const [key, value, total] = [bounds.fields.least, start.args[0], combine.returns];
  return kernel(
    {
      name: 'tally',
      args: [input(bounds), input(key), input(value), inout(total), output(total), inout(u32), output(u32)],
      use: {
        start,
        combine,
        partsFor: partCounter(),
        loadingAhead,
        total,
        hasIdentity: identity !== undefined,
        isCounted: counts || identity === undefined,
        identity: (identity ?? 0) as number,
      },
      ...joinSettings(ownSettings(f64), settings),
    },
    (k, [{ least, greatest }], keys, values, totals, newTotals, counts, newCounts) => {
      if (greatest - least >= keys.length) return;
      const slots = k.u32(greatest - least) + 1;
      const parts = k.partsFor(slots, keys.length, k.groupCount.x);
      // The groups that work are far apart, as neighbours tend to share a thread.
      const gap = Math.floor(k.groupCount.x / parts);
      const part = k.u32(Math.floor(k.groupId.x / gap));
      if (k.groupId.x % gap > 0 || part >= parts) return;
      const [first, size] = [k.u32(part * slots), k.u32(Math.ceil(keys.length / parts))];
      for (let slot = 0; slot < slots; slot++) {
        newCounts[first + slot] = 0;
        if (k.hasIdentity) newTotals[first + slot] = k.total(k.identity);
      }
      const end = k.u32(Math.min((part + 1) * size, keys.length));
      const load = (row: number) => ({
        slot: k.u32(first + k.u32(keys[row] - least)),
        total: k.start(values[row], row),
      });
      k.loadingAhead(k.u32(Math.min(part * size, end)), end, load, ({ slot, total }) => {
        // Most folds need only a mark that the slot is used, which saves a load.
        const count = k.isCounted ? counts[slot] : 0;
        newCounts[slot] = count + 1;
        if (!k.hasIdentity && count === 0) newTotals[slot] = total;
        else newTotals[slot] = k.combine(totals[slot], total);
      });
    },
  );
});

const mergeKernel = memoise((key: AnyNumber, { combine, finish, settings }: Fold) =>
  kernel(
    {
      name: 'mergeTables',
      args: [input(combine.returns), input(u32), output(bool), output(key), output(finish.returns), key, u32],
      use: { combine, finish, key, total: combine.returns, partsFor: partCounter() },
      ...settings,
    },
    (k, totals, counts, isUsed, keys, results, least, mostParts) => {
      const slot = k.globalId.x;
      let [total, count] = [k.total(totals[slot]), 0];
      for (let part = 0; part < k.partsFor(keys.length, counts.length, mostParts); part++) {
        const at = part * keys.length + slot;
        if (counts[at] === 0) continue;
        total = count === 0 ? k.total(totals[at]) : k.combine(total, totals[at]);
        count += counts[at];
      }
      isUsed[slot] = count > 0;
      keys[slot] = least + k.key(slot);
      if (count > 0) results[slot] = k.finish(total, count);
    },
  ),
);

/** Fills the tables, if the keys allow it. It gives what to call, once that is over and known, with the number of slots. */
export function tally(job: Job, { keys, values, bounds, totals, fold }: Rows) {
  const counts = job.alloc(u32, keys.length);
  const parts = Math.min(MOST_PARTS, Math.ceil(keys.length / LEAST_PART));
  const tables = [totals, totals, counts, counts];
  job.launchGroups(tallyKernel(bounds.type as Bounds, fold), parts, 1, [bounds, keys, values, ...tables]);
  return (least: number | bigint, slots: number): Grouped => {
    const [isUsed, ...all] = [bool, keys.type, fold.finish.returns].map((type) => job.alloc(type, slots));
    job.launch(mergeKernel(keys.type as AnyNumber, fold), slots, [totals, counts, isUsed, ...all, least, parts]);
    const selection = new Selection(job, new Source(job, isUsed));
    const write = (results: readonly DeviceArray[]) =>
      results.forEach((each, at) => void selection.compact(each, all[at]));
    return { count: () => selection.count, write };
  };
}
