import { MAX_RANK } from '../core/axes.js';
import { type ElementType, f64, input, output, type u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Queue } from '../runtime/api/queue.js';
import { axesBetween } from './addressing.js';
import { Job } from './job.js';
import { type Locator, linesOf, spread } from './lines.js';
import { memoise } from './memoise.js';
import { type AnyNumber, axisOf, checkInteger, checkType, sizeTypeOf } from './operands.js';
import { argumentsFor, type Reader, Source } from './source.js';
import type {
  AlgorithmOptions,
  ArrayFrom,
  Destination,
  ElementOf,
  IntegerType,
  IntoOr,
  Operand,
  Outcome,
  Target,
} from './typing.js';
import { wordsOf } from './words.js';

/** The options of `gather`. */
export interface GatherOptions<Q extends Destination = Queue> extends AlgorithmOptions<Q> {
  /** The axis that the indices count along. The default is the first. */
  axis?: number;
}

type IndexList = readonly (number | IndexList)[];

/** `values` is never read. It has the length of the axis, so that a bad index is reported as it was given, and against that length. */
const gatherKernel = memoise((read: Reader, index: AnyNumber, size: typeof u32, locate: Locator) =>
  kernel(
    {
      name: 'gather',
      args: [input(read.returns), input(index), output(read.returns), size, ...argumentsFor(read)],
      use: { read, locate, isSigned: !index.name.startsWith('u') },
    },
    (k, values, indices, results, inner, ...operands) => {
      const { row, outer, run, across } = k.locate(indices.length, Number(inner));
      const given = Number(indices[run]);
      const at = k.isSigned && given < 0 ? given + values.length : given;
      const isInside = Number.isInteger(at) && at >= 0 && at < values.length;
      results[row * Number(inner) + across] = isInside ? k.read(outer, at, across, ...operands) : values[given];
    },
  ),
);

function bitsOf(array: DeviceArray): DeviceArray {
  return array.type.kind === 'scalar' ? wordsOf(array) : array;
}

/**
 * The elements, or the rows, at some indices, as NumPy's `values[indices]`. A negative index counts from the end, and one
 * that is out of range is `OUT_OF_BOUNDS`.
 */
export function gather<
  A extends Operand,
  I extends Operand<IntegerType> | IndexList,
  Into extends Target<ElementOf<A>> | undefined = undefined,
  Q extends Destination = Queue,
>(
  values: A,
  indices: I,
  options?: GatherOptions<Q> & { into?: Into },
): Outcome<Q, IntoOr<Into, ArrayFrom<A | I, ElementOf<A> & ElementType, Q>>>;
export function gather(from: unknown, at: unknown, options: GatherOptions<Destination> & { into?: unknown } = {}) {
  return Job.run('gather', [from, at], options, ['axis', 'into'], (job) => {
    const values = job.take('values', from);
    // The numbers of a list stay as they are, so that one which is no index is reported.
    const indices = Array.isArray(at) ? job.upload('indices', f64, at) : job.contiguous(job.take('indices', at));
    if (!Array.isArray(at)) checkInteger('gather', 'indices', indices);
    const { type, shape: old } = values;
    const axis = axisOf('gather', options.axis ?? 0, old);
    const shape = old.toSpliced(axis, 1, ...indices.shape);
    if (shape.length > MAX_RANK) throw job.invalid(`the result would have ${shape.length} axes, not up to ${MAX_RANK}`);
    const results = job.resultIn(options.into, type, shape);
    checkType('gather', 'into', results, type);
    if (results.length === 0) return results;
    const lines = linesOf(old, axis);
    const [locate, range] = spread(job, lines, indices.length, false);
    const grouping = [axesBetween(0, axis), [axis], axesBetween(axis + 1, old.length)] as const;
    const { reader, args } = new Source(job, bitsOf(values)).read(grouping);
    const gatherer = gatherKernel(reader, indices.type as AnyNumber, sizeTypeOf(lines.inner), locate);
    const line = values.contiguous ? bitsOf(values).subarray(0, lines.length) : job.alloc(reader.returns, lines.length);
    job.launch(gatherer, range, [line, indices, bitsOf(results), lines.inner, ...args]);
    return results;
  });
}
