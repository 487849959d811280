/**
 * Scans the lines of an array in place. Each work-item scans a run of neighbours by itself, and the totals of the runs
 * are the next level's elements. A last launch puts before each element what precedes it on every level, lowest first.
 *
 * The later levels add one total at a time. What precedes a run is thus the very value that the element before it is
 * given, and rounding keeps order. So a sum of floats that are not negative never falls, as it could if the totals had been
 * scanned in full and then added once.
 */
import { inout, input, output, u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { type Fold, sumFold } from './folds.js';
import type { Job } from './job.js';
import { isSerial, type Lines, type Locator, linesOf, spread } from './lines.js';
import { memoise } from './memoise.js';
import { isFloat, sizeTypeOf } from './operands.js';

/** A GPU's first runs are short enough that those of a subgroup stay in the cache while it reads them. */
const FIRST_RUNS = { serial: 1024, cpu: 64, gpu: 16 };
const LATER_RUNS = { cpu: 128, gpu: 64 };
/** On the first level, the blocks of a run are summed apart, so that they need not wait for each other. */
const BLOCK = 8;

type Level = 'inclusive' | 'exclusive' | 'later';

/** The items are read through one argument and written through another, so that the stores are plain in any launch. */
const runsKernel = memoise(
  (fold: Fold, size: typeof u32, locate: Locator, each: number, hasInner: boolean, level: Level) => {
    const { combine, settings } = fold;
    const total = combine.returns;
    const block = Array.from({ length: BLOCK }, () => true);
    const use = {
      combine,
      total,
      locate,
      each,
      hasInner,
      isExclusive: level === 'exclusive',
      isLater: level === 'later',
      block,
    };
    return kernel(
      { name: 'scanRuns', args: [inout(total), output(total), output(total), size, size, size], use, ...settings },
      (k, items, scanned, totals, length, runs, lanes) => {
        const inner = k.hasInner ? Number(lanes) : 1;
        const { row, outer, run, across } = k.locate(Number(runs), inner);
        const first = (outer * Number(length) + run * k.each) * inner + across;
        const count = Math.min(k.each, Number(length) - run * k.each);
        let total = k.total(k.isExclusive ? 0 : items[first]);
        const scanBlock = (from: number, block: readonly boolean[], isFirst: boolean) => {
          const [before, loaded] = [total, block.map((_, at) => k.total(items[first + (from + at) * inner]))];
          let sum = loaded[0];
          loaded.forEach((item, at) => {
            if (at > 0) sum = k.combine(sum, item);
            const next = isFirst ? sum : k.isLater ? k.combine(total, item) : k.combine(before, sum);
            scanned[first + (from + at) * inner] = k.isExclusive ? total : next;
            total = next;
          });
        };
        let at = 0;
        if (count >= k.block.length) {
          scanBlock(0, k.block, true);
          for (at = k.block.length; at + k.block.length <= count; at += k.block.length) scanBlock(at, k.block, false);
        }
        for (; at < count; at++) scanBlock(at, [true], at === 0);
        totals[row * inner + across] = total;
      },
    );
  },
);

/**
 * `spans` has the length of the runs on each level. With `isAlong`, a row of work-items takes one of the first level's
 * runs, so that what precedes it is the same for them all.
 */
const carryKernel = memoise((fold: Fold, size: typeof u32, locate: Locator, isAlong: boolean, ...spans: number[]) => {
  const { combine, settings } = fold;
  const total = combine.returns;
  const levels = spans.slice(1).map((span) => ({ span }));
  return kernel(
    {
      name: 'scanCarries',
      args: [inout(total), output(total), size, size, size, ...levels.map(() => input(total))],
      use: { combine, total, locate, isAlong, each: spans[0], levels },
      ...settings,
    },
    (k, items, scanned, length, runs, lanes, ...prefixes) => {
      const { outer, run, across } = k.locate(Number(runs), Number(lanes));
      const [at, inner, side] = k.isAlong ? [run * k.each + across, 1, 0] : [run, Number(lanes), across];
      if (at >= Number(length)) return;
      const place = (outer * Number(length) + at) * inner + side;
      let total = k.total(items[place]);
      let [part, parts] = [k.isAlong ? run : Math.floor(at / k.each), Math.ceil(Number(length) / k.each)];
      k.levels.forEach(({ span }, level) => {
        if (part % span > 0) total = k.combine(prefixes[level][(outer * parts + part - 1) * inner + side], total);
        [part, parts] = [Math.floor(part / span), Math.ceil(parts / span)];
      });
      scanned[place] = total;
    },
  );
});

/** The array is contiguous, and holds the fold's totals. Only a sum can be exclusive. */
export function scanLines(job: Job, items: DeviceArray, lines: Lines, fold: Fold, isExclusive = false): void {
  if (items.length === 0) return;
  const { outer, inner } = lines;
  const size = sizeTypeOf(items.length);
  const serially = isSerial(job, lines);
  const { type } = job.device.info;
  const levels = [items];
  const spans: number[] = [];
  // Integers do not round, so one kernel serves all their levels, and the others need no build.
  const isExact = serially && fold.identity !== undefined && !isFloat(items.type);
  for (let length = lines.length; length > 1 || spans.length === 0; ) {
    const level =
      spans.length === 0 && isExclusive ? 'exclusive' : spans.length === 0 || isExact ? 'inclusive' : 'later';
    const each = level === 'later' ? LATER_RUNS[type] : FIRST_RUNS[serially ? 'serial' : type];
    const runs = Math.ceil(length / each);
    const totals = job.alloc(items.type, outer * runs * inner);
    const [locate, range] = spread(job, lines, runs, serially);
    const scanner = runsKernel(fold, size, locate, each, inner > 1, level);
    job.launch(scanner, range, [levels.at(-1), levels.at(-1), totals, length, runs, inner]);
    levels.push(totals);
    spans.push(each);
    length = runs;
  }
  if (spans.length === 1) return;
  const [runs, lanes] = serially ? [Math.ceil(lines.length / spans[0]), spans[0]] : [lines.length, inner];
  const [locate, range] = spread(job, { ...lines, inner: lanes }, runs, false);
  const args = [items, items, lines.length, runs, lanes, ...levels.slice(1, -1)];
  job.launch(carryKernel(fold, size, locate, serially, ...spans), range, args);
}

/** Turns counts into the place at which each one's elements end. */
export function sumCounts(job: Job, counts: DeviceArray<typeof u32>): void {
  scanLines(job, counts, linesOf(counts.shape), sumFold(u32, u32, u32, false));
}
