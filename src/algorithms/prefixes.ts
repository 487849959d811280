/**
 * Scans the lines of an array in place. Each work-item scans a run of neighbours by itself, and the totals of the runs
 * are the next level's elements. A last launch puts before each element what precedes it on every level, lowest first.
 *
 * The later levels add one total at a time. What precedes a run is thus the very value that the element before it is
 * given, and rounding keeps order. So a sum of floats that are not negative never falls, as it could if the totals had been
 * scanned in full and then added once.
 *
 * A CPU adds those carries to what its first launch stored, in vectors. A GPU's first launch stores only the totals, and its
 * last scans the runs again. It thus writes the array once, and looks the carries up once for each run.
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
const FIRST_RUNS = { serial: 1024, cpu: 64, gpu: 8 };
const LATER_RUNS = { cpu: 128, gpu: 128 };
/** On the first level, the blocks of a run are summed apart, so that they need not wait for each other. */
const BLOCK = 8;

/** How a launch goes through the runs of a level. */
interface Runs {
  /** The length of a run. */
  each: number;
  hasInner: boolean;
  level: 'inclusive' | 'exclusive' | 'later';
  /** Without it, only the totals are stored. */
  storesItems: boolean;
  /** The lengths of the runs on the later levels, if those are done, and their carries are to be added at once. */
  spans: number[];
}

/** For a kernel's `use`: on each later level, whether anything precedes a run of the first, and the index of its total. */
function carriesOf(levels: readonly { span: number }[], outer: number, run: number, runs: number) {
  let [part, parts] = [run, runs];
  return levels.map(({ span }) => {
    const carry = { isAny: part % span > 0, at: outer * parts + Math.max(part - 1, 0) };
    [part, parts] = [Math.floor(part / span), Math.ceil(parts / span)];
    return carry;
  });
}

/** The items are read through one argument and written through another, so that the stores are plain in any launch. */
const runsKernel = memoise((fold: Fold, size: typeof u32, locate: Locator, plan: string) => {
  const { combine, settings } = fold;
  const total = combine.returns;
  const { level, spans, ...runs }: Runs = JSON.parse(plan);
  const block = Array.from({ length: BLOCK }, () => true);
  const [isExclusive, isLater] = [level === 'exclusive', level === 'later'];
  const levels = spans.map((span) => ({ span }));
  return kernel(
    {
      name: 'scanRuns',
      args: [inout(total), output(total), output(total), size, size, size, ...levels.map(() => input(total))],
      use: { ...runs, combine, total, locate, isExclusive, isLater, block, levels, carriesOf },
      ...settings,
    },
    (k, items, scanned, totals, length, runs, lanes, ...prefixes) => {
      const inner = k.hasInner ? Number(lanes) : 1;
      const { row, outer, run, across } = k.locate(Number(runs), inner);
      const first = (outer * Number(length) + run * k.each) * inner + across;
      const count = Math.min(k.each, Number(length) - run * k.each);
      const carries = k
        .carriesOf(k.levels, outer, run, Number(runs))
        .map(({ isAny, at }, level) => ({ isAny, carry: k.total(prefixes[level][at * inner + across]) }));
      const store = (at: number, own: number) => {
        let whole = own;
        carries.forEach(({ isAny, carry }) => {
          if (isAny) whole = k.combine(carry, whole);
        });
        scanned[first + at * inner] = whole;
      };
      let total = k.total(k.isExclusive ? 0 : items[first]);
      const scanBlock = (from: number, block: readonly boolean[], isFirst: boolean) => {
        const [before, loaded] = [total, block.map((_, at) => k.total(items[first + (from + at) * inner]))];
        let sum = loaded[0];
        loaded.forEach((item, at) => {
          if (at > 0) sum = k.combine(sum, item);
          const next = isFirst ? sum : k.isLater ? k.combine(total, item) : k.combine(before, sum);
          if (k.storesItems) store(from + at, k.isExclusive ? total : next);
          total = next;
        });
      };
      let at = 0;
      if (count >= k.block.length) {
        scanBlock(0, k.block, true);
        for (at = k.block.length; at + k.block.length <= count; at += k.block.length) scanBlock(at, k.block, false);
      }
      for (; at < count; at++) scanBlock(at, [true], at === 0);
      if (k.levels.length === 0) totals[row * inner + across] = total;
    },
  );
});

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
      use: { combine, total, locate, isAlong, each: spans[0], levels, carriesOf },
      ...settings,
    },
    (k, items, scanned, length, runs, lanes, ...prefixes) => {
      const { outer, run, across } = k.locate(Number(runs), Number(lanes));
      const [at, inner, side] = k.isAlong ? [run * k.each + across, 1, 0] : [run, Number(lanes), across];
      if (at >= Number(length)) return;
      const place = (outer * Number(length) + at) * inner + side;
      let total = k.total(items[place]);
      const [part, parts] = [k.isAlong ? run : Math.floor(at / k.each), Math.ceil(Number(length) / k.each)];
      k.carriesOf(k.levels, outer, part, parts).forEach(({ isAny, at }, level) => {
        if (isAny) total = k.combine(prefixes[level][at * inner + side], total);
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
  const firstRun = FIRST_RUNS[serially ? 'serial' : type];
  const firstLevel = isExclusive ? 'exclusive' : 'inclusive';
  const rescans = !job.isSerial && lines.length > firstRun;
  const scanRuns = (from: DeviceArray, totals: DeviceArray, plan: Omit<Runs, 'hasInner'>, prefixes: DeviceArray[]) => {
    const length = from.length / (outer * inner);
    const runs = Math.ceil(length / plan.each);
    const [locate, range] = spread(job, lines, runs, serially);
    const scanner = runsKernel(fold, size, locate, JSON.stringify({ ...plan, hasInner: inner > 1 }));
    job.launch(scanner, range, [from, from, totals, length, runs, inner, ...prefixes]);
  };
  for (let length = lines.length; length > 1 || spans.length === 0; ) {
    const isFirst = spans.length === 0;
    const level = isFirst ? firstLevel : isExact ? 'inclusive' : 'later';
    const each = level === 'later' ? LATER_RUNS[type] : firstRun;
    length = Math.ceil(length / each);
    const totals = job.alloc(items.type, outer * length * inner);
    scanRuns(levels.at(-1)!, totals, { each, level, storesItems: !(isFirst && rescans), spans: [] }, []);
    levels.push(totals);
    spans.push(each);
  }
  if (spans.length === 1) return;
  const prefixes = levels.slice(1, -1);
  if (rescans) {
    const plan = { each: firstRun, level: firstLevel, storesItems: true, spans: spans.slice(1) } as const;
    scanRuns(items, levels.at(-1)!, plan, prefixes);
    return;
  }
  const [runs, lanes] = serially ? [Math.ceil(lines.length / spans[0]), spans[0]] : [lines.length, inner];
  const [locate, range] = spread(job, { ...lines, inner: lanes }, runs, false);
  const args = [items, items, lines.length, runs, lanes, ...prefixes];
  job.launch(carryKernel(fold, size, locate, serially, ...spans), range, args);
}

/** Turns counts into the place at which each one's elements end. */
export function sumCounts(job: Job, counts: DeviceArray<typeof u32>): void {
  scanLines(job, counts, linesOf(counts.shape), sumFold(u32, u32, u32, false));
}
