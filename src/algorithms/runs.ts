/**
 * Reductions and scans that keep the order of the elements. Each work-item takes a run of neighbours, and the totals of
 * the runs are the next level's elements. The grouping depends only on the length and the kind of device, so results
 * repeat exactly; and no work-item needs another, so the sizes of groups and subgroups do not matter.
 */
import { type ElementType, inout, input, output, type ScalarType } from '../core/types.js';
import { func, type KernelFunction, kernel } from '../language/kernel.js';
import { invalid, show } from '../runtime/checks.js';
import type { DeviceArray } from '../runtime/memory/array.js';
import type { Job } from './job.js';
import { memoise } from './memoise.js';
import {
  type AnyNumber,
  checkFunc,
  checkNumeric,
  checkReal,
  isFloat,
  type RealOption,
  workingTypeOf,
} from './operands.js';

/** Combines two elements into one. It must be associative, and need not be commutative. */
export type Combiner<T extends ElementType> = KernelFunction<readonly [T, T], T>;

export type OperationName = 'sum' | 'min' | 'max';

/** A way to combine elements. There is one object for each, so that it can be the key of a kernel. */
export interface Operation extends RealOption {
  combine: Combiner<AnyNumber>;
  /** A user's `func` may index a table, so its kernels keep their checks. */
  checked: boolean;
}

const NAMES: readonly unknown[] = ['sum', 'min', 'max'];
const SERIAL_RUN = 1024;
/** Short enough that a subgroup's runs stay in the cache while it reads them. */
const GPU_RUN = 16;

export const namedOperation = memoise((name: OperationName, element: ScalarType): Operation => {
  const type = workingTypeOf(element) as AnyNumber;
  const combine = func({ args: [type, type], returns: type, use: { name, isFloat: isFloat(type) } }, (k, a, b) => {
    if (k.name === 'sum') return a + b;
    if (k.isFloat) return k.name === 'min' ? Math.min(a, b) : Math.max(a, b);
    return (k.name === 'min' ? b < a : b > a) ? b : a;
  });
  return { combine, checked: false };
});

const userOperation = memoise(
  (combine: Combiner<AnyNumber>, real: RealOption['real']): Operation => ({ combine, real, checked: true }),
);

/** Checks what a caller gave as the operation on an array. */
export function operationOf(caller: string, array: DeviceArray, given: unknown, real: RealOption['real']): Operation {
  const { type } = array;
  checkReal(caller, real);
  if (NAMES.includes(given)) {
    checkNumeric(caller, array);
    return namedOperation(given as OperationName, type as ScalarType);
  }
  if (typeof given === 'string') {
    throw invalid(`${caller}: the operation is ${show(given)}, not 'sum', 'min', 'max' or a func`);
  }
  checkFunc(caller, given, [type, type], type);
  return userOperation(given as Combiner<AnyNumber>, real);
}

function runLength(isSerial: boolean): number {
  return isSerial ? SERIAL_RUN : GPU_RUN;
}

function settingsOf({ combine, ...options }: Operation, isSerial: boolean) {
  return { ...options, use: { combine, total: combine.returns, run: runLength(isSerial), isSerial } };
}

const foldKernel = memoise((type: AnyNumber, operation: Operation, isSerial: boolean) =>
  kernel(
    { name: 'foldRuns', args: [input(type), output(operation.combine.returns)], ...settingsOf(operation, isSerial) },
    (k, items, totals) => {
      const run = k.isSerial ? k.groupId.x : k.globalId.x;
      const first = run * k.run;
      const fold = (count: number) => {
        let total = k.total(items[first]);
        for (let at = 1; at < count; at++) total = k.total(k.combine(total, items[first + at]));
        totals[run] = total;
      };
      // A constant count lets the loop be unrolled, and its loads be merged.
      if (first + k.run <= items.length) fold(k.run);
      else fold(items.length - first);
    },
  ),
);

const scanKernel = memoise((type: AnyNumber, operation: Operation, isSerial: boolean, isExclusive: boolean) => {
  const settings = settingsOf(operation, isSerial);
  return kernel(
    {
      name: 'scanRuns',
      args: [inout(type), input(operation.combine.returns)],
      ...settings,
      use: { ...settings.use, isExclusive },
    },
    (k, items, scannedTotals) => {
      const run = k.isSerial ? k.groupId.x : k.globalId.x;
      const first = run * k.run;
      // The total of earlier runs joins each result last, so that small floats are not lost beside it one by one.
      const scanRun = (count: number, finish: (total: number) => number) => {
        let total = k.total(items[first]);
        items[first] = finish(k.isExclusive ? k.total(0) : total);
        for (let at = 1; at < count; at++) {
          const next = k.total(k.combine(total, items[first + at]));
          items[first + at] = finish(k.isExclusive ? total : next);
          total = next;
        }
      };
      if (run === 0) return scanRun(Math.min(k.run, items.length), (total) => total);
      const earlier = k.total(scannedTotals[run - 1]);
      const afterEarlier = (total: number) => k.combine(earlier, total);
      if (first + k.run <= items.length) scanRun(k.run, afterEarlier);
      else scanRun(items.length - first, afterEarlier);
    },
  );
});

function countRuns(job: Job, { length }: DeviceArray): number {
  return Math.ceil(length / runLength(job.isSerial));
}

function rangeOfRuns(job: Job, items: DeviceArray) {
  return { global: countRuns(job, items), local: job.isSerial ? 1 : undefined };
}

/** Gives the totals of the runs. */
export function foldRuns(job: Job, items: DeviceArray, operation: Operation): DeviceArray {
  const totals = job.alloc(operation.combine.returns, countRuns(job, items));
  job.launch(foldKernel(items.type as AnyNumber, operation, job.isSerial), rangeOfRuns(job, items), [items, totals]);
  return totals;
}

/** Only a sum can be exclusive. */
export function scanRuns(job: Job, items: DeviceArray, operation: Operation, isExclusive = false): void {
  const isOneRun = countRuns(job, items) <= 1;
  const totals = isOneRun ? job.alloc(operation.combine.returns, 0) : foldRuns(job, items, operation);
  if (!isOneRun) scanRuns(job, totals, operation);
  const scanner = scanKernel(items.type as AnyNumber, operation, job.isSerial, isExclusive);
  job.launch(scanner, rangeOfRuns(job, items), [items, totals]);
}
