/** Sections with gaps, as in `target update to(a[0:n:2])` and `omp_target_memcpy_rect`. */
import { invalid } from '../../runtime/checks.js';
import type { ProgramMemory } from '../server/program-memory.js';
import type { Item } from './construct.js';

export const MOST_DIMENSIONS = 64;

type Dimension = { first: number; count: number; stride: number };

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
 * clang gives each dimension's first index, its count and its step in bytes, and ends with a dimension for one element. The
 * item's size is the number of all those, unless the innermost count is not a constant. Then it is that many elements' bytes.
 */
function readDimensions(
  memory: ProgramMemory,
  { begin, bytes }: Item,
): { dimensions: Dimension[]; elementBytes: number } {
  const dimensions: Dimension[] = [];
  while (dimensions.length < MOST_DIMENSIONS) {
    const [first, count, stride] = Array.from(memory.words(begin + 24 * dimensions.length, 3), Number);
    const innermost = dimensions.at(-1);
    const isElement = innermost && first === 0 && count === 1;
    if (isElement && (bytes === dimensions.length + 1 || bytes === innermost.count * stride))
      return { dimensions, elementBytes: stride };
    dimensions.push({ first, count, stride });
  }
  throw invalid('the compiler has described a section with strides in a form that Offlane does not know');
}

/** clang leaves out the size of a row, so the first index of any dimension but the innermost is taken to count in steps. */
export function* stridedPieces(memory: ProgramMemory, item: Item): Generator<Item> {
  const { dimensions, elementBytes } = readDimensions(memory, item);
  const start = dimensions.reduce(
    (sum, { first, stride }, at) => sum + first * (at === dimensions.length - 1 ? elementBytes : stride),
    item.base,
  );
  const axes = dimensions.map(({ count, stride }) => ({ count, strides: [stride] }));
  for (const { offsets, bytes } of runsOf(axes, elementBytes, [start])) yield { ...item, begin: offsets[0], bytes };
}
