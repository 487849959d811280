/** Copies to and from strided views. No driver can, so the runtime launches a kernel of its own. */
import { type Axes, contiguousAxes, isContiguous } from '../../core/axes.js';
import { type ElementType, f32, input, output, type ScalarType, u8, u16, u32, u64 } from '../../core/types.js';
import { type Kernel, kernel } from '../../language/kernel.js';
import type { LaunchCommand } from '../../plugins/contract.js';
import type { Handle } from '../lifetime.js';
import type { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { Slice, SliceOwner, type SliceParts } from '../memory/slice.js';
import { StridedSlice } from '../memory/strided.js';
import type { UnbuiltPart } from '../schedule/send.js';
import type { LoadedKernel } from './kernel.js';
import { copyLaunch } from './launcher.js';
import { KernelTable } from './resolve.js';

/** The axes that one launch covers. A copy with more takes a launch for each index of the shortest. */
const KERNEL_RANK = 5;
const LEAST_RUN = 8;
/** Memory of the runtime's own, or of a pending command, outlasts the user's handle. */
const ALWAYS_OPEN = { closed: false } as Handle;

const kernels = new Map<ScalarType, Kernel>();

/** Words are unsigned integers, so every bit is kept. With `real: f32`, indices need no doubles. */
function kernelFor(word: ScalarType): Kernel {
  const type = word as typeof u32;
  const options = { name: 'copyView', args: [output(type, 5), input(type, 5)], real: f32, checked: false } as const;
  const made =
    kernels.get(word) ??
    kernel(options, ({ globalId: { x, y, z } }, to, from) => {
      const [, middle, inner] = to.shape;
      const rest = (z / inner) | 0;
      const [a, b, c] = [(rest / middle) | 0, (rest % middle) | 0, (z % inner) | 0];
      to[a][b][c][y][x] = from[a][b][c][y][x];
    });
  kernels.set(word, made);
  return made;
}

/** An axis of a copy, with the distance in bytes between its entries at each end. */
interface Step {
  size: number;
  to: number;
  from: number;
}

/** An end that is flat, or has only one axis that counts, can take the other's shape. */
function byteStrides(end: Region, { shape, type }: Slice): number[] {
  const flat = contiguousAxes(shape).strides;
  if (!(end instanceof StridedSlice)) return flat.map((stride) => stride * type.size);
  const own = end.strides.filter((_, axis) => end.shape[axis] > 1);
  const strides =
    own.length === 1 ? flat.map((stride) => stride * own[0]) : shape.map((size) => (size > 1 ? own.shift()! : 0));
  return strides.map((stride) => stride * type.size);
}

/** From the destination's longest stride to its shortest. The last is a run of bytes that is unbroken at both ends. */
function stepsOf(to: Region, from: Region): Step[] {
  const axesIn = ({ shape }: Slice) => shape.filter((size) => size > 1).length;
  const [like] = [to, from].filter((end) => end instanceof StridedSlice).sort((a, b) => axesIn(b) - axesIn(a));
  const [toStrides, fromStrides] = [byteStrides(to, like), byteStrides(from, like)];
  const axes = like.shape.map((size, axis) => ({ size, to: toStrides[axis], from: fromStrides[axis] }));
  const steps = [{ size: like.type.size, to: 1, from: 1 }];
  for (const step of axes.filter(({ size }) => size > 1).sort((a, b) => a.to - b.to)) {
    const [inner] = steps;
    if (step.to === inner.to * inner.size && step.from === inner.from * inner.size) inner.size *= step.size;
    else steps.unshift(step);
  }
  return steps;
}

/** Vectors of 32-bit words are the fastest, unless that would make an axis of two. */
function wordOf(to: Region, from: Region, steps: readonly Step[]): ScalarType {
  const run = steps.at(-1)!.size;
  const starts = [to, from].map(({ low, offset }) => low | offset);
  const distances = [run, ...starts, ...steps.slice(0, -1).flatMap((step) => [step.to, step.from])];
  const words = run === 8 ? [u64, u32, u16, u8] : [u32, u16, u8];
  return words.find(({ size }) => distances.every((distance) => distance % size === 0))!;
}

/**
 * Along x lies the destination's shortest stride, of those whose axes can fill a vector. Along y lies the shortest that is
 * left at either end. The other axes are sorted by size.
 */
function arrange(steps: readonly Step[], word: ScalarType): Step[] {
  const words = { size: steps.at(-1)!.size / word.size, to: word.size, from: word.size };
  const rest = [...steps.slice(0, -1), words].filter(({ size }) => size > 1);
  const x = rest.splice(
    rest.findLastIndex(({ size }) => size >= LEAST_RUN),
    1,
  );
  const y = rest.sort((a, b) => Math.min(b.to, b.from) - Math.min(a.to, a.from)).splice(-1);
  const padding = Array<Step>(Math.max(0, KERNEL_RANK - rest.length - y.length - x.length)).fill({
    size: 1,
    to: 0,
    from: 0,
  });
  return [...padding, ...rest.sort((a, b) => a.size - b.size), ...y, ...x];
}

function launchesOf(
  loaded: LoadedKernel,
  word: ScalarType,
  ends: Record<'to' | 'from', Region>,
  steps: Step[],
): LaunchCommand[] {
  if (steps.length > KERNEL_RANK) {
    const [{ size, to, from }, ...inner] = steps;
    const at = (index: number) => ({ to: ends.to.part(index * to), from: ends.from.part(index * from) });
    return Array.from({ length: size }, (_, index) => launchesOf(loaded, word, at(index), inner)).flat();
  }
  const shape = steps.map(({ size }) => size);
  const args = (['to', 'from'] as const).map((side) => {
    const axes = { shape, strides: steps.map((step) => step[side] / word.size) };
    return new SliceOwner(() => new Slice(...partsOf(ends[side], word, axes)));
  });
  loaded.launcher.bind('copy', [shape[4], shape[3], shape[0] * shape[1] * shape[2]], args);
  return [{ kind: 'launch', kernel: loaded.native!, launch: copyLaunch(loaded.launcher.launch) }];
}

function partsOf({ block, start }: Region, type: ElementType, axes: Axes): SliceParts {
  return [block, ALWAYS_OPEN, start, type, axes, false];
}

class CopiedSlice extends StridedSlice {
  copyWith(other: Region, direction: 'from' | 'to', memory: DeviceMemory): UnbuiltPart {
    const [to, from] = direction === 'to' ? [other, this] : [this, other];
    const steps = stepsOf(to, from);
    const word = wordOf(to, from, steps);
    const loaded = KernelTable.of(memory).findOwn(kernelFor(word));
    let commands: LaunchCommand[] | undefined;
    return {
      build: (mayDefer) => loaded.build(mayDefer),
      commands: () => (commands ??= launchesOf(loaded, word, { to, from }, arrange(steps, word))),
    };
  }

  repeating(element: Region): StridedSlice {
    return new CopiedSlice(...partsOf(element, this.type, { shape: this.shape, strides: this.shape.map(() => 0) }));
  }
}

/** A slice that can be copied, whatever its strides. */
export function createSlice(...parts: SliceParts): Slice {
  const [, , , , axes] = parts;
  return isContiguous(axes) ? new Slice(...parts) : new CopiedSlice(...parts);
}
