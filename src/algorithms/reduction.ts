/**
 * Folds the lines of a source. Each launch folds parts of the lines, whose totals are the next launch's elements. The
 * grouping depends only on the shape, the strides and the kind of device, so results repeat exactly.
 */
import { floorToPowerOfTwo } from '../core/numbers.js';
import { output, type u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { axesBetween, type Grouping } from './addressing.js';
import { conversion, type Fold } from './folds.js';
import type { Job } from './job.js';
import { isSerial, type Lines, type Locator, linesOf, spread } from './lines.js';
import { memoise } from './memoise.js';
import { joinSettings, type Settings, sizeTypeOf } from './operands.js';
import { argumentsFor, type Reader, Source } from './source.js';

/** Enough to fill a large GPU, and few enough for JavaScript to combine their results. */
export const MOST_STRETCHES = 256;
/** A shorter line is left to one work-item. */
const LEAST_SHARED_LINE = 32;
/** `rows` are the loads that a work-item has in flight at once. A CPU's group is a vector or two, so it reads in order. */
const TILES = { cpu: { width: 16, rows: 8 }, narrow: { width: 32, rows: 4 }, wide: { width: 512, rows: 16 } };
/** A work-item adds up about this many tiles at most, so that a long sum keeps its small terms. */
const MOST_TILES = 256;
/** One work-item joins the last totals of a group, which costs less than the barriers would. */
const LAST_TOTALS = 16;
const RUNS = { serial: 1024, inStep: 64 };

/** The fold of one launch, which starts from elements or from totals, and ends with totals or with results. */
const stageOf = memoise((fold: Fold, isFirst: boolean, isLast: boolean): Fold => {
  const same = conversion(fold.combine.returns, fold.combine.returns);
  return { ...fold, start: isFirst ? fold.start : same, finish: isLast ? fold.finish : same };
});

function optionsOf(name: string, read: Reader, fold: Fold, settings: Settings, size: typeof u32) {
  const { start, combine, finish } = fold;
  const args = [output(finish.returns), size, size, size, size, ...argumentsFor(read)] as const;
  return { name, args, use: { read, start, combine, finish }, ...settings };
}

/** A group folds a stretch of a line. Neighbouring work-items read neighbouring elements, so the fold must commute. */
const stretchKernel = memoise(
  (read: Reader, fold: Fold, settings: Settings, size: typeof u32, width: number, rows: number) => {
    const options = optionsOf('reduce', read, fold, settings, size);
    const identity = fold.identity as number;
    return kernel(
      {
        ...options,
        use: {
          ...options.use,
          total: fold.combine.returns,
          identity,
          width,
          rows,
          left: Math.min(width, LAST_TOTALS),
        },
      },
      (k, results, count, length, stretches, stretch, ...operands) => {
        const [lane, line] = [k.localId.x, Math.floor(k.groupId.x / Number(stretches))];
        const term = (at: number) => k.start(k.read(line, at, 0, ...operands), at);
        let tile = (k.groupId.x % Number(stretches)) * Number(stretch);
        const end = Math.min(tile + Number(stretch), Number(length));
        let total = k.total(k.identity);
        for (; tile + k.rows * k.width <= end; tile += k.rows * k.width) {
          let ofTile = term(tile + lane);
          for (let row = 1; row < k.rows; row++) ofTile = k.combine(ofTile, term(tile + lane + row * k.width));
          total = k.combine(total, ofTile);
        }
        for (; tile < end; tile += k.width) if (tile + lane < end) total = k.combine(total, term(tile + lane));

        // Not `k.group.reduce`, whose order is the driver's to choose.
        const shared = k.local(k.total, k.width);
        shared[lane] = total;
        k.barrier();
        for (let half = k.width >> 1; half >= k.left; half >>= 1) {
          if (lane < half) shared[lane] = k.combine(shared[lane], shared[lane + half]);
          k.barrier();
        }
        if (lane > 0) return;
        let joined = k.total(shared[0]);
        for (let at = 1; at < k.left; at++) joined = k.combine(joined, shared[at]);
        results[k.groupId.x] = k.finish(joined, Number(count));
      },
    );
  },
);

/** A work-item folds a run of a line, in order. */
const runKernel = memoise(
  (read: Reader, fold: Fold, settings: Settings, size: typeof u32, locate: Locator, each: number) => {
    const options = optionsOf('reduceRuns', read, fold, settings, size);
    return kernel(
      { ...options, use: { ...options.use, locate, each } },
      (k, results, count, length, runs, inner, ...operands) => {
        const { row, outer, run, across } = k.locate(Number(runs), Number(inner));
        const first = run * k.each;
        const term = (at: number) => k.start(k.read(outer, first + at, across, ...operands), first + at);
        const size = Math.min(k.each, Number(length) - first);
        let total = term(0);
        for (let at = 1; at < size; at++) total = k.combine(total, term(at));
        results[row * Number(inner) + across] = k.finish(total, Number(count));
      },
    );
  },
);

/** One launch, which makes `parts` totals of each line. `count` is the length of the first launch's lines. */
export interface Pass {
  parts: number;
  launch(results: DeviceArray, isFirst: boolean, isLast: boolean, count: number): void;
  /** How its totals lie. */
  shape: number[];
}

/** Lines that are `inner` apart must be the last axes of the grouping. */
export function runPass(job: Job, source: Source, grouping: Grouping, lines: Lines, fold: Fold, run?: number): Pass {
  const each = run ?? (isSerial(job, lines) ? RUNS.serial : RUNS.inStep);
  const parts = Math.ceil(lines.length / each);
  const launch: Pass['launch'] = (results, isFirst, isLast, count) => {
    const { reader, args } = source.read(grouping);
    const [locate, range] = spread(job, lines, parts);
    const [stage, settings] = [stageOf(fold, isFirst, isLast), joinSettings(source.settings, fold.settings)];
    const folder = runKernel(reader, stage, settings, sizeTypeOf(Math.max(count, lines.inner)), locate, each);
    job.launch(folder, range, [results, count, lines.length, parts, lines.inner, ...args]);
  };
  return { parts, launch, shape: [lines.outer, parts, lines.inner] };
}

function tileFor(job: Job, length: number): { width: number; rows: number } {
  if (job.isSerial) return TILES.cpu;
  const { width, rows } = length < TILES.wide.width * TILES.wide.rows ? TILES.narrow : TILES.wide;
  return { width: Math.min(width, floorToPowerOfTwo(job.device.info.maxGroupSize)), rows };
}

export function stretchPass(job: Job, source: Source, grouping: Grouping, length: number, fold: Fold): Pass {
  const count = source.length / length;
  const { width, rows } = tileFor(job, length);
  const tiles = Math.ceil(length / (width * rows));
  const wanted = Math.min(MOST_STRETCHES, Math.max(MOST_STRETCHES / count, tiles / MOST_TILES));
  const stretch = Math.ceil(tiles / Math.ceil(wanted)) * width * rows;
  const parts = Math.ceil(length / stretch);
  const launch: Pass['launch'] = (results, isFirst, isLast, whole) => {
    const { reader, args } = source.read(grouping);
    const [stage, settings] = [stageOf(fold, isFirst, isLast), joinSettings(source.settings, fold.settings)];
    const folder = stretchKernel(reader, stage, settings, sizeTypeOf(Math.max(whole, stretch)), width, rows);
    job.launchGroups(folder, count * parts, width, [results, whole, length, parts, stretch, ...args]);
  };
  return { parts, launch, shape: [count, parts, 1] };
}

/** Chooses the launch whose neighbouring work-items read neighbouring memory, of the largest array at least. */
function passFor(job: Job, source: Source, axis: number | undefined, fold: Fold): Pass {
  const { shape, arrays, axes } = source;
  const lines = linesOf(shape, axis);
  const [from, to] = axis === undefined ? [0, shape.length] : [axis, axis + 1];
  const [before, along, after] = [axesBetween(0, from), axesBetween(from, to), axesBetween(to, shape.length)];
  const largest = arrays.reduce((best, { length }, at) => (length > arrays[best].length ? at : best), 0);
  const { strides } = axes[largest];
  const isNearest = [...before, ...after].every((other) => !(strides[other] > 0 && strides[other] < strides[from]));
  if (isNearest && fold.identity !== undefined && lines.length >= LEAST_SHARED_LINE) {
    return stretchPass(job, source, [[...before, ...after], along, []], lines.length, fold);
  }
  if (isNearest || lines.inner > 1) return runPass(job, source, [before, along, after], lines, fold);
  return runPass(job, source, [[], along, [...before, ...after]], { ...lines, outer: 1, inner: lines.outer }, fold);
}

/** Stores the result of each line along an axis, or without one that of all elements. The source is not empty. */
export function foldLines(job: Job, results: DeviceArray, source: Source, axis: number | undefined, fold: Fold): void {
  const count = source.length / results.length;
  let pass = passFor(job, source, axis, fold);
  let isFirst = true;
  for (; pass.parts > 1; isFirst = false) {
    const totals = job.alloc(fold.combine.returns, pass.shape);
    pass.launch(totals, isFirst, false, count);
    pass = passFor(job, new Source(job, totals), 1, fold);
  }
  pass.launch(results, isFirst, true, count);
}
