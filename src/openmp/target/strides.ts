/** Sections with gaps, as in `target update to(a[0:n:2])` and `omp_target_memcpy_rect`. */
import type { ProgramMemory } from '../server/program-memory.js';
import type { Item } from './construct.js';

/** One dimension of a section, with a stride in bytes for each of the arrays that it is taken from. */
export interface Axis {
  readonly count: number;
  readonly strides: readonly number[];
}

/** The runs of bytes of a section, each as long as it can be, with its offset in each array. Axes go from the outermost in. */
export function* runsOf(
  axes: readonly Axis[],
  elementBytes: number,
  starts: readonly number[],
): Generator<{ offsets: readonly number[]; bytes: number }> {
  const innermost = axes.at(-1);
  if (axes.some(({ count }) => count === 0)) return;
  if (!innermost) yield { offsets: starts, bytes: elementBytes };
  else if (innermost.count === 1 || innermost.strides.every((stride) => stride === elementBytes))
    yield* runsOf(axes.slice(0, -1), elementBytes * innermost.count, starts);
  else {
    const [{ count, strides }, ...inner] = axes;
    for (let index = 0; index < count; index++)
      yield* runsOf(
        inner,
        elementBytes,
        starts.map((start, array) => start + index * strides[array]),
      );
  }
}

/**
 * clang gives each dimension's first index, its count, and its step in bytes, and adds a dimension for one element. It
 * leaves out the size of a row, so the first index of any dimension but the innermost is taken to count in steps.
 */
export function* stridedPieces(memory: ProgramMemory, item: Item): Generator<Item> {
  const words = Array.from(memory.words(item.begin, 3 * item.bytes), Number);
  const elementBytes = words.at(-1)!;
  const axes: Axis[] = [];
  let start = item.base;
  for (let at = 0; at < words.length - 3; at += 3) {
    const [first, count, stride] = words.slice(at);
    start += first * (at === words.length - 6 ? elementBytes : stride);
    axes.push({ count, strides: [stride] });
  }
  for (const { offsets, bytes } of runsOf(axes, elementBytes, [start])) yield { ...item, begin: offsets[0], bytes };
}
