import { bool, type ElementType, type ScalarType, u8, u32 } from '../core/types.js';
import { func } from '../language/kernel.js';
import { declaredType } from './callbacks.js';
import { conversion, FOLD_NAMES, type Fold, type FoldName, namedFold, operationOf, orSum } from './folds.js';
import { group } from './groups.js';
import { Job } from './job.js';
import { memoise } from './memoise.js';
import { type AnyNumber, checkCountable, checkInteger, checkNumeric, checkShape, ownSettings } from './operands.js';
import { storeOrdinals } from './ordinals.js';
import type { Combining, FoldedType } from './reduce.js';
import type { AlgorithmOptions, ArrayFrom, ElementOf, IntegerType, Operand, RealOption } from './typing.js';
import { wordOf, wordsOf } from './words.js';

type GroupName = FoldName | 'count';

type Keys = Operand<IntegerType | typeof bool>;

interface Groups<K, V, Result extends ElementType> {
  keys: ArrayFrom<K | V, ElementOf<K>>;
  values: ArrayFrom<K | V, Result>;
}

const firstFold = memoise((word: typeof u32): Fold => {
  const combine = func({ args: [word, word], returns: word }, (_, first) => first);
  const same = conversion(word, word);
  return { start: same, combine, finish: same, settings: ownSettings(word) } as unknown as Fold;
});

const countFold = memoise((type: ElementType): Fold => {
  const start = func({ args: [type as AnyNumber, u32], returns: u8 }, () => 0);
  const finish = func({ args: [u8, u32], returns: u32 }, (_, _total, count) => count);
  return { ...firstFold(wordOf(u8)), start, finish, counts: true } as unknown as Fold;
});

/**
 * Combines the values that have the same integer key, in their order. It gives the distinct keys, sorted, and the result
 * for each. The operation is `'count'`, or any that `reduce` takes.
 */
export function groupBy<K extends Keys, V extends Operand<ScalarType>, Op extends GroupName = 'sum'>(
  keys: K,
  values: V,
  operation?: Op,
  options?: AlgorithmOptions,
): Promise<Groups<K, V, FoldedType<ElementOf<V>, NoInfer<Op>>>>;
/** Counts the values of any type that have each key. */
export function groupBy<K extends Keys, V extends Operand>(
  keys: K,
  values: V,
  operation: 'count',
  options?: AlgorithmOptions,
): Promise<Groups<K, V, typeof u32>>;
/** Combines the values of each key, in their order, by an associative function. */
export function groupBy<K extends Keys, V extends Operand, C extends Combining<ElementOf<V>>>(
  keys: K,
  values: V,
  combine: C,
  options?: RealOption,
): Promise<Groups<K, V, FoldedType<ElementOf<V>, C>>>;
/** The sum of the values of each key. */
export function groupBy<K extends Keys, V extends Operand<ScalarType>>(
  keys: K,
  values: V,
  options: AlgorithmOptions,
): Promise<Groups<K, V, FoldedType<ElementOf<V>, 'sum'>>>;
export function groupBy(by: unknown, given: unknown, third?: unknown, fourth?: RealOption): unknown {
  const [how, options] = orSum(third, fourth);
  return Job.run('groupBy', [given, by], options, ['real'], (job) => {
    job.refuseRecording();
    const keys = job.contiguous(job.take('keys', by));
    const values = job.contiguous(job.take('values', given, declaredType(how, 0)));
    if (keys.type !== bool) checkInteger('groupBy', 'keys', keys);
    checkCountable('groupBy', keys);
    checkShape('groupBy', 'values', values.shape, keys.shape);
    const names: GroupName[] = [...FOLD_NAMES, 'count'];
    const elements = { type: values.type, keepsType: false };
    let fold = how === 'count' ? countFold(values.type) : operationOf('groupBy', how, names, elements, options.real);
    if (typeof fold === 'string') fold = namedFold(fold as FoldName, values.type as ScalarType, true);
    const rows = [keys.type === bool ? keys.as(u8) : keys, values];
    return group(job, rows, fold, [keys.type, fold.finish.returns], ([keys, values]) => ({ keys, values }));
  });
}

/** The distinct elements, sorted. -0 and 0 count as one, and so do all NaNs. */
export function unique<A extends Operand<ScalarType>>(
  array: A,
  options?: AlgorithmOptions,
): Promise<ArrayFrom<A, ElementOf<A>>>;
export function unique(given: unknown, options: AlgorithmOptions = {}): unknown {
  return Job.run('unique', [given], options, [], (job) => {
    job.refuseRecording();
    const array = job.contiguous(job.take('the array', given));
    if (array.type !== bool) checkNumeric('unique', array);
    checkCountable('unique', array);
    const [keys, word] = [storeOrdinals(job, array, true), wordOf(array.type)];
    return group(job, [keys, wordsOf(array)], firstFold(word), [word, array.type], ([, firsts]) => firsts);
  });
}
