import { f32, i32, type ScalarType } from '../core/types.js';
import type { Queue } from '../runtime/api/queue.js';
import { checkOptional } from '../runtime/checks.js';
import { type Callback, declaredType } from './callbacks.js';
import { callbackFold, type Fold, namedFold, operationOf, orSum, sumFold } from './folds.js';
import { Job } from './job.js';
import { linesOf } from './lines.js';
import { store } from './map.js';
import { axisOf, checkNumeric, workingTypeOf } from './operands.js';
import { scanLines } from './prefixes.js';
import type { Combining } from './reduce.js';
import { Source } from './source.js';
import type { Changed, Destination, ElementOf, NumericType, Operand, Outcome, RealOption } from './typing.js';

/** The options of `scan`. */
export interface ScanOptions<Q extends Destination = Queue> extends RealOption<Q> {
  /** Scans each line along this axis by itself. Without it, all elements are one line. */
  axis?: number;
  /** Leaves each element out of its own sum, so that the first becomes 0. For `'sum'` only. */
  exclusive?: boolean;
}

const NAMES = ['sum', 'min', 'max'] as const;

/** The totals are held in the array's own type. */
function foldIn(type: ScalarType, name: (typeof NAMES)[number], clamps: boolean): Fold {
  if (name !== 'sum') return namedFold(name, type);
  if (!clamps) return sumFold(type, type, type, false);
  const { combine, settings } = sumFold(i32, i32, i32, false);
  return callbackFold(combine as unknown as Callback, type, settings, true);
}

/**
 * Replaces each element with the combination of itself and all before it, and gives the array. An integer that outgrows
 * the array's type wraps or is clamped, as in a typed array.
 */
export function scan<A extends Operand, Q extends Destination = Queue>(
  array: A,
  operation?: NoInfer<(ElementOf<A> extends NumericType ? (typeof NAMES)[number] : never) | Combining<ElementOf<A>>>,
  options?: ScanOptions<Q>,
): Outcome<Q, Changed<A>>;
/** Running sums. */
export function scan<A extends Operand<NumericType>, Q extends Destination = Queue>(
  array: A,
  options: ScanOptions<Q>,
): Outcome<Q, Changed<A>>;
export function scan(given: unknown, second?: unknown, third?: ScanOptions<Destination>): unknown {
  const [how, options] = orSum(second, third);
  return Job.run('scan', [given], options, ['axis', 'exclusive', 'real'], (job) => {
    const { axis, exclusive = false, real } = options;
    checkOptional('scan: exclusive', exclusive, 'boolean');
    const array = job.inPlace('the array', given, declaredType(how, 0));
    const operation = operationOf(
      'scan',
      how,
      NAMES,
      { type: array.type, clamped: array.clamped, keepsType: true },
      real,
    );
    if (exclusive && operation !== 'sum') throw job.invalid("only 'sum' can be exclusive");
    const lines = linesOf(array.shape, axis === undefined ? axis : axisOf('scan', axis, array.shape));
    if (typeof operation !== 'string') {
      scanLines(job, array, lines, operation);
      return array;
    }
    checkNumeric('scan', array);
    const type = workingTypeOf(array.type as ScalarType);
    const totals = type === array.type ? array : job.alloc(f32, array.shape);
    if (totals !== array) store(job, totals, new Source(job, array, { type }));
    scanLines(job, totals, lines, foldIn(type, operation, array.clamped), exclusive);
    if (totals !== array) store(job, array, new Source(job, totals, { type: array.type }));
    return array;
  });
}
