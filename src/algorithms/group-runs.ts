/**
 * Groups by sorting, for any keys. A work-item then folds the run of each key. It takes whole blocks where it can, whose
 * totals form a tree, so that one large group takes no longer than many small ones.
 */
import { bool, f32, input, output, u32 } from '../core/types.js';
import { func, kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { Selection } from './filter.js';
import type { Fold } from './folds.js';
import type { Bounds, Grouped, Rows } from './groups.js';
import type { Job } from './job.js';
import { linesOf } from './lines.js';
import { memoise } from './memoise.js';
import type { AnyNumber } from './operands.js';
import { runPass } from './reduction.js';
import { countUp, sortRows } from './sorting.js';
import { Source } from './source.js';
import { wordOf } from './words.js';

const BLOCK = 16;
const STRETCHES = { cpu: 65_536, gpu: 4096 };
const CPU_WIDTH = 16;

/** Copies the rows, unless tables take them. A key becomes its distance from the least, which may have fewer bytes to sort. */
const copyKernel = memoise(
  (bounds: Bounds, { start, settings }: Fold, width: number, stretch: number, mayTally: boolean) => {
    const key = bounds.fields.least;
    return kernel(
      {
        name: 'copyRows',
        args: [input(bounds), input(key), input(start.args[0]), output(wordOf(key)), output(start.returns)],
        use: { start, width, stretch, mayTally },
        ...settings,
      },
      (k, [{ least, greatest }], keys, values, distances, totals) => {
        if (k.mayTally && greatest - least < keys.length) return;
        const end = Math.min((k.groupId.x + 1) * k.stretch, keys.length);
        for (let row = k.groupId.x * k.stretch + k.localId.x; row < end; row += k.width) {
          distances[row] = keys[row] - least;
          totals[row] = k.start(values[row], row);
        }
      },
    );
  },
);

const differenceTest = memoise((word: typeof u32) => func({ args: [word, word], returns: bool }, (_, a, b) => a !== b));

/** `laterStarts` has the first row of each run but the first. `blocks` has the totals of each level after those of the last. */
const runKernel = memoise((key: AnyNumber, { combine, finish, settings }: Fold) => {
  const total = combine.returns;
  return kernel(
    {
      name: 'foldGroups',
      args: [input(wordOf(key)), input(total), input(total), input(u32), output(key), output(finish.returns), key],
      use: { combine, finish, total, BLOCK },
      ...settings,
    },
    (k, distances, totals, blocks, laterStarts, keys, results, least) => {
      const group = k.globalId.x;
      const first = group > 0 ? laterStarts[group - 1] : 0;
      const end = Math.min(group < laterStarts.length ? laterStarts[group] : totals.length, totals.length);
      // Only if a fault has left the starts unwritten.
      if (first >= end) return;
      let total = k.total(totals[first]);
      for (let row = k.u32(first + 1); row < end; ) {
        let [size, index, level, count] = [1, row, 0, k.u32(totals.length)];
        for (; index % k.BLOCK === 0 && size * k.BLOCK <= end - row; size = k.u32(size * k.BLOCK)) {
          if (size > 1) level = k.u32(level + count);
          [index, count] = [index >>> Math.log2(k.BLOCK), k.u32(Math.ceil(count / k.BLOCK))];
        }
        total = k.combine(total, size === 1 ? k.total(totals[row]) : k.total(blocks[level + index]));
        row = k.u32(row + size);
      }
      keys[group] = least + distances[first];
      results[group] = k.finish(total, end - first);
    },
  );
});

function foldBlocks(job: Job, totals: DeviceArray, fold: Fold): DeviceArray {
  const counts = [];
  for (let count = totals.length; count >= BLOCK; counts.push(count)) count = Math.ceil(count / BLOCK);
  const blocks = job.alloc(
    totals.type,
    counts.reduce((sum, count) => sum + count, 0),
  );
  let [level, start] = [totals, 0];
  for (const count of counts) {
    const pass = runPass(job, new Source(job, level), [[], [0], []], linesOf(level.shape), fold, BLOCK);
    [level, start] = [blocks.subarray(start, start + count), start + count];
    pass.launch(level, false, false, BLOCK);
  }
  return blocks;
}

/** Copies the rows, unless they are tallied. It gives what to call, once that is over, with the range of the keys. */
export function copyRows(job: Job, { keys, values, bounds, totals, fold }: Rows) {
  const { length, type } = keys;
  const distances = job.alloc(wordOf(type), length);
  const [width, stretch] = [job.isSerial ? CPU_WIDTH : job.groupSize, STRETCHES[job.device.info.type]];
  const copier = copyKernel(bounds.type as Bounds, fold, width, stretch, job.isSerial);
  job.launchGroups(copier, Math.ceil(length / stretch), width, [bounds, keys, values, distances, totals]);
  return (least: number | bigint, farthest: bigint): Grouped => {
    sortRows(job, distances, totals, { length, bytes: Math.ceil(farthest.toString(2).length / 8) });
    const neighbours = [distances.subarray(1), distances.subarray(0, length - 1)];
    const test = new Source(job, neighbours, { transform: differenceTest(distances.type), real: f32 });
    const selection = new Selection(job, test);
    const rows = countUp(job, job.alloc(u32, length), length).subarray(1);
    const blocks = foldBlocks(job, totals, fold);
    const write = (results: readonly DeviceArray[]) => {
      const starts = selection.compact(job.alloc(u32, selection.count), rows);
      const args = [distances, totals, blocks, starts, ...results, least];
      job.launch(runKernel(type as AnyNumber, fold), selection.count + 1, args);
    };
    return { count: () => selection.count + 1, write };
  };
}
