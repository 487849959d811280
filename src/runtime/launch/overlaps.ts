/** Finds the inputs of a launch that must be copied first, so that the kernel reads them as they were before it. */
import { isSameShape } from '../../core/axes.js';
import { Numeral } from '../../core/numeral.js';
import type { InPlace, ParameterRole } from '../../core/signature.js';
import type { Region } from '../memory/block.js';
import { Slice } from '../memory/slice.js';
import { NONE } from '../schedule/command.js';
import type { Launcher } from './launcher.js';

/** Far enough below 2^53 that the kernel's arithmetic on such places is exact. */
const LARGEST_PLACE = 2 ** 50;
/** The three axes come before this in `strides`. */
const ITERATION = 3;

const strides = new Float64Array(4);
const FLAT = [1];
const numeral = new Numeral();

/** The memory of an array argument. */
export function regionOf({ kernel, launch }: Launcher, argument: number): Region {
  return launch.buffers[kernel.layout.bindings[argument].parameter] as Region;
}

/** How many bytes after `a` starts `b` does. */
function distance(a: Region, b: Region): number {
  if (a.buffer === b.buffer) return b.offset - a.offset;
  if (a.buffer.address === undefined) return Infinity;
  return (b.high - a.high) * 2 ** 32 + ((b.low >>> 0) - (a.low >>> 0));
}

function extentOf({ range, launch }: Launcher, axis: number): number {
  return range.form === 'teams' ? launch.groupSize[axis] * launch.groupCount[axis] : range.global[axis];
}

/** Those of an argument that has a rank. A plain typed array has one axis. */
function stridesOf(launcher: Launcher, argument: number): readonly number[] {
  const region = regionOf(launcher, argument);
  return region instanceof Slice ? region.strides : FLAT;
}

/** NaN for an argument whose top bit is set, which the kernel may read with or without a sign. Strides are the `input`'s. */
function factorOf(launcher: Launcher, role: ParameterRole, input: number): number {
  if (role.role === 'stride') return stridesOf(launcher, input)[role.axis] ?? Number.NaN;
  if (role.role === 'size')
    return launcher.lengths[launcher.kernel.layout.bindings[role.argument].firstSize + role.axis];
  if (role.role === 'extent') return extentOf(launcher, role.axis);
  if (role.role === 'loopFrom' || role.role === 'loopStep') return launcher.range[role.role][role.axis];
  if (role.role === 'length') return launcher.lengths[role.argument];
  if (role.role !== 'value') return Number.NaN;
  const { args } = launcher.launch;
  const { parts } = launcher.kernel.layout.bindings[role.argument];
  for (let index = 0; index < parts.length; index++) {
    const { from, to, size } = parts[index];
    if (from !== role.offset || args[to + size - 1] >= 0x80) continue;
    let value = 0;
    for (let at = to + size - 1; at >= to; at--) value = value * 256 + args[at];
    return value;
  }
  return Number.NaN;
}

/** Whether no two work-items or iterations share a byte. */
function arePlacesApart(launcher: Launcher, input: number, { place, bytes }: InPlace): boolean {
  // The size of a range of teams is not settled until the kernel is built.
  if (launcher.isProvisional && launcher.range.form === 'teams') return false;
  strides.fill(0);
  let iterations = 1;
  let largest = 0;
  for (let index = 0; index < place.length; index++) {
    const { times, factors, by } = place[index];
    let value = times;
    for (let at = 0; at < factors.length; at++) value *= factorOf(launcher, factors[at], input);
    if (by === 'iteration') iterations = LARGEST_PLACE;
    if (by !== undefined) strides[by === 'iteration' ? ITERATION : by] += value;
    largest +=
      Math.abs(value) * (typeof by === 'number' ? launcher.launch.globalOffset[by] + extentOf(launcher, by) : 1);
  }
  numeral.clear();
  numeral.add(1, 1, bytes - 1, false);
  for (let axis = 0; axis <= ITERATION; axis++) {
    const stride = Math.abs(strides[axis]);
    numeral.add(stride, stride, (axis === ITERATION ? iterations : extentOf(launcher, axis)) - 1, true);
  }
  return largest < LARGEST_PLACE && numeral.canBeRead();
}

function mustCopy(launcher: Launcher, input: number): boolean {
  const { blocks, kernel } = launcher;
  const { bindings, written } = kernel.layout;
  const block = blocks[input]!;
  for (let index = 0; index < written.length; index++) {
    // Two blocks can share addresses only if those are known outside the runtime, which may have adopted them again.
    if (block !== blocks[written[index]] && !block.isExposed) continue;
    const { inPlace } = bindings[input];
    const read = regionOf(launcher, input);
    const other = regionOf(launcher, written[index]);
    const gap = distance(read, other);
    if (Math.max(gap, 0) >= Math.min(read.bytes, gap + other.bytes)) continue;
    launcher.mayOverlap = true;
    if (gap !== 0 || !inPlace?.with.includes(written[index]) || !arePlacesApart(launcher, input, inPlace)) return true;
    if (bindings[input].rank && !isSameShape(stridesOf(launcher, input), stridesOf(launcher, written[index])))
      return true;
  }
  return false;
}

/** Every array must have been placed. It allocates nothing unless there is something to copy. */
export function inputsToCopy(launcher: Launcher): readonly number[] {
  const { inputs } = launcher.kernel.layout;
  let found: readonly number[] = NONE;
  launcher.mayOverlap = false;
  for (let index = 0; index < inputs.length; index++) {
    if (mustCopy(launcher, inputs[index])) found = [...found, inputs[index]];
  }
  return found;
}
