import { bool, type ElementType, inout, input, output, u32 } from '../core/types.js';
import { kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { axesBetween } from './addressing.js';
import { Job } from './job.js';
import type { EachOf, Operands, Transform } from './map.js';
import { memoise } from './memoise.js';
import { checkCountable, checkShape, ownSettings, type Settings } from './operands.js';
import { sumCounts } from './prefixes.js';
import { argumentsFor, listOf, type Reader, Source } from './source.js';
import type { ArrayFrom, ElementOf, Operand, RealOption } from './typing.js';
import { mover, wordOf, wordsOf } from './words.js';

type KeptOf<List, From> = List extends readonly [infer First, ...infer Rest]
  ? First extends Operand
    ? [ArrayFrom<From, ElementOf<First>>, ...KeptOf<Rest, From>]
    : KeptOf<Rest, From>
  : List extends readonly []
    ? []
    : ArrayFrom<From, ElementOf<EachOf<List>>>[];

const MASK_BITS = 32;

/** Notes which elements pass, a bit for each, and how many of each mask's do. */
const markKernel = memoise((passes: Reader, settings: Settings) =>
  kernel(
    {
      name: 'filter',
      args: [output(u32), output(u32), u32, ...argumentsFor(passes)],
      use: { passes, MASK_BITS },
      ...settings,
    },
    (k, masks, counts, length, ...operands) => {
      const first = k.globalId.x * k.MASK_BITS;
      const count = Math.min(k.MASK_BITS, length - first);
      let mask = 0;
      for (let bit = 0; bit < count; bit++) mask |= (k.passes(0, first + bit, 0, ...operands) ? 1 : 0) << bit;
      masks[k.globalId.x] = mask;
      counts[k.globalId.x] = k.popcount(mask);
    },
  ),
);

/**
 * A GPU has a work-item for each element, and a CPU one for each mask. No element moves to a later place. Where a fault
 * in the test has left the masks and counts unwritten, it might seem to.
 */
const compactKernel = memoise((type: ElementType, isSerial: boolean) =>
  kernel(
    {
      name: 'compact',
      args: [input(wordOf(type)), input(u32), input(u32), inout(wordOf(type)), u32],
      use: { move: mover(type), isSerial, MASK_BITS },
      ...ownSettings(wordOf(type)),
    },
    (k, items, masks, ends, kept, length) => {
      const keep = (at: number, run: number, fromHere: number) => {
        const to = (ends[run] - k.popcount(fromHere)) >>> 0;
        if (to <= at && at < length) k.move(kept, to, items, at);
      };
      if (!k.isSerial) {
        const run = Math.floor(k.globalId.x / k.MASK_BITS);
        const fromHere = masks[run] >>> (k.globalId.x % k.MASK_BITS);
        if (fromHere & 1) keep(k.globalId.x, run, fromHere);
        return;
      }
      const end = Math.min((k.groupId.x + 1) * k.MASK_BITS, masks.length);
      for (let run = k.groupId.x * k.MASK_BITS; run < end; run++) {
        for (let mask = masks[run] | 0; mask !== 0; mask &= mask - 1) {
          keep(run * k.MASK_BITS + 31 - Math.clz32(mask & -mask), run, mask);
        }
      }
    },
  ),
);

/** The elements for which a test is true. */
export class Selection {
  readonly #job: Job;
  readonly #masks: DeviceArray<typeof u32>;
  readonly #ends: DeviceArray<typeof u32>;
  readonly #count: Uint32Array;

  constructor(job: Job, test: Source) {
    const { length, shape, settings } = test;
    const runs = Math.ceil(length / MASK_BITS);
    const { reader, args } = test.read([[], axesBetween(0, shape.length), []]);
    [this.#job, this.#masks, this.#ends] = [job, job.alloc(u32, runs), job.alloc(u32, runs)];
    job.launch(markKernel(reader, settings), runs, [this.#masks, this.#ends, length, ...args]);
    sumCounts(job, this.#ends);
    this.#count = job.fetch(this.#ends.subarray(Math.max(runs - 1, 0)));
  }

  /** Known once the commands so far are over. */
  get count(): number {
    return this.#count[0] ?? 0;
  }

  /** Moves the selected elements of a contiguous array to the start of `kept`, and gives that. */
  compact(kept: DeviceArray, array: DeviceArray): DeviceArray {
    const job = this.#job;
    const range = job.isSerial ? { global: Math.ceil(this.#masks.length / MASK_BITS), local: 1 } : array.length;
    const args = [wordsOf(array), this.#masks, this.#ends, wordsOf(kept), array.length];
    job.launch(compactKernel(array.type, job.isSerial), range, args);
    return kept;
  }
}

/** A new array with the first elements of another, as a result. */
export function startOf(job: Job, array: DeviceArray, length: number): DeviceArray {
  const start = job.alloc(array.type, length, array.kind, array.clamped);
  job.copy(start, array.subarray(0, length));
  return start;
}

/**
 * A new array of the elements that pass a test, in their order. With a list of arrays and plain values, the test receives
 * one element of each, and the result is a list with what is kept of each array.
 */
export function filter<const A extends Operands>(
  operands: A,
  test: NoInfer<Transform<A, unknown, typeof bool>>,
  options?: RealOption,
): Promise<A extends readonly unknown[] ? KeptOf<A, EachOf<A>> : ArrayFrom<A, ElementOf<A>>>;
export function filter(given: unknown, transform: unknown, options: RealOption = {}): unknown {
  return Job.run('filter', listOf(given), options, ['real'], (job) => {
    job.refuseRecording();
    const test = new Source(job, given, { transform, type: bool, returns: bool, real: options.real });
    const { arrays, length } = test;
    checkCountable('filter', test);
    for (const [at, { shape }] of arrays.entries()) checkShape('filter', `array ${at}`, shape, arrays[0].shape);
    const selection = new Selection(job, test);
    // The caller may change the arrays before the count is known, so the elements are first kept in room for them all.
    const all = arrays.map((array) =>
      selection.compact(job.alloc(array.type, length, array.kind, array.clamped), job.contiguous(array)),
    );
    const resultOf = (kept: DeviceArray[]) => (Array.isArray(given) ? kept : kept[0]);
    const trim = () => resultOf(all.map((array) => startOf(job, array, selection.count)));
    return () => (selection.count === length ? resultOf(all) : job.runLater(trim));
  });
}
