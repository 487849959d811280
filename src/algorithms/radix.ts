/**
 * The kernels of one pass of a radix sort. Each row is split into stretches, one for each group. A pass counts the digits
 * of each stretch, scans the counts (which lie row by row, and digit by digit), and moves each key to the place that this gives it.
 */

import { struct } from '../core/structs.js';
import { type ElementType, inout, input, output, type ScalarType, u8, u32 } from '../core/types.js';
import { func, kernel } from '../language/kernel.js';
import { loadingAhead } from './lines.js';
import { memoise } from './memoise.js';
import { ownSettings } from './operands.js';
import { ordinalMaker, shifter } from './ordinals.js';
import { mover, wordOf } from './words.js';

export const DIGITS = 256;

/** `digitOf(bits, shift, flip)`: a byte of a key's ordinal. */
const digitReader = memoise((type: ScalarType) => {
  const use = { ordinalOf: ordinalMaker(type, false), bitsFrom: shifter(type) };
  return func(
    { args: [wordOf(type), u8, u8], returns: u8, use },
    (k, bits, shift, flip) => (k.bitsFrom(k.ordinalOf(bits), shift) ^ flip) & 255,
  );
});

/** A stretch's keys, and the place of its count of the digit 0. Those of its other digits are `stretches` apart. */
const Stretch = struct({ first: u32, size: u32, slot: u32 });

/** `stretchOf(index, length, stretches)`, where the last two are those of a row. */
const stretchFinder = memoise((most: number) =>
  func({ args: [u32, u32, u32], returns: Stretch, use: { most, DIGITS, Stretch } }, (k, index, length, stretches) => {
    const [row, part] = [k.u32(Math.floor(index / stretches)), index % stretches];
    const size = Math.min(k.most, length - part * k.most);
    return k.Stretch({ first: row * length + part * k.most, size, slot: row * k.DIGITS * stretches + part });
  }),
);

function countSettings(type: ScalarType, stretch: number) {
  return {
    name: 'countDigits',
    args: [input(wordOf(type)), output(u32), u8, u8, u32, u32] as const,
    use: { digitOf: digitReader(type), stretchOf: stretchFinder(stretch), stretch, DIGITS, loadingAhead },
    ...ownSettings(wordOf(type)),
  };
}

/** A group of one work-item takes several stretches if they are short, as starting one costs more than counting them. */
export const serialCountKernel = memoise((type: ScalarType, stretch: number) =>
  kernel(countSettings(type, stretch), (k, keys, counts, shift, flip, length, stretches) => {
    const seen = k.local(k.u32, k.DIGITS);
    for (let index = k.groupId.x; index * k.DIGITS < counts.length; index += k.groupCount.x) {
      const { first, size, slot } = k.stretchOf(index, length, stretches);
      const digitAt = (at: number) => k.digitOf(keys[at], shift, flip);
      k.loadingAhead(first, first + size, digitAt, (digit) => seen[digit]++);
      for (let digit = 0; digit < k.DIGITS; digit++) [counts[slot + digit * stretches], seen[digit]] = [seen[digit], 0];
    }
  }),
);

/** A group has one work-item for each digit. */
export const tiledCountKernel = memoise((type: ScalarType) =>
  kernel(countSettings(type, DIGITS * keysPerLane(type)), (k, keys, counts, shift, flip, length, stretches) => {
    const lane = k.localId.x;
    const { first, size, slot } = k.stretchOf(k.groupId.x, length, stretches);
    const seen = k.local(k.u32, k.DIGITS);
    const countUpTo = (size: number) => {
      for (let row = 0; row * k.DIGITS < size; row++) {
        const at = row * k.DIGITS + lane;
        if (at >= size) break;
        k.atomic.add(seen, k.digitOf(keys[first + at], shift, flip), 1);
      }
    };
    if (size === k.stretch) countUpTo(k.stretch);
    else countUpTo(size);
    k.barrier();
    counts[slot + lane * stretches] = seen[lane];
  }),
);

/** Both ways to scatter take these. Where there are no values, the keys stand in for them, and are not touched. */
function scatterSettings(type: ScalarType, valueType: ElementType | undefined) {
  const [key, value] = [wordOf(type), wordOf(valueType ?? type)];
  return {
    args: [input(key), output(key), input(value), inout(value), input(u32), u8, u8, u32, u32] as const,
    use: { key, digitOf: digitReader(type), move: mover(valueType ?? type), hasValues: !!valueType, DIGITS },
  };
}

/** A group of one work-item goes through its stretches in order. */
export const serialScatterKernel = memoise((type: ScalarType, valueType: ElementType | undefined, stretch: number) => {
  const { args, use } = scatterSettings(type, valueType);
  return kernel(
    {
      name: 'scatterDigits',
      args,
      use: { ...use, stretchOf: stretchFinder(stretch), loadingAhead },
      ...ownSettings(wordOf(type)),
    },
    (k, keys, sortedKeys, values, sortedValues, ends, shift, flip, length, stretches) => {
      const next = k.local(k.u32, k.DIGITS);
      for (let index = k.groupId.x; index * k.DIGITS < ends.length; index += k.groupCount.x) {
        const { first, size, slot } = k.stretchOf(index, length, stretches);
        for (let digit = 0, at = slot; digit < k.DIGITS; digit++, at += stretches)
          next[digit] = at > 0 ? ends[at - 1] : 0;
        const place = (from: number) => ({ key: keys[from], digit: k.digitOf(keys[from], shift, flip) });
        k.loadingAhead(first, first + size, place, ({ key, digit }, from) => {
          const to = next[digit]++;
          sortedKeys[to] = key;
          if (k.hasValues) k.move(sortedValues, to, values, from);
        });
      }
    },
  );
});

/** Enough for any type of key. */
export const TILED_LOCAL_BYTES = 44 * 1024;

/** An odd number, so that neighbouring work-items' keys lie in different banks of local memory. */
export function keysPerLane({ size }: ScalarType): number {
  return size === 8 ? 7 : 15;
}

/**
 * A group of one work-item for each digit first sorts its stretch in local memory, four bits at a time, so that
 * neighbouring work-items then write to neighbouring places.
 */
export const tiledScatterKernel = memoise((type: ScalarType, valueType: ElementType | undefined) => {
  const { args, use } = scatterSettings(type, valueType);
  const each = keysPerLane(type);
  return kernel(
    {
      name: 'scatterTiles',
      args,
      use: { ...use, each, stretchOf: stretchFinder(each * DIGITS) },
      ...ownSettings(wordOf(type)),
    },
    (k, keys, sortedKeys, values, sortedValues, ends, shift, flip, length, stretches) => {
      const [width, lane] = [k.DIGITS, k.localId.x];
      const stretch = k.stretchOf(k.groupId.x, length, stretches);
      const { first, size } = stretch;
      const staged = k.local(k.key, k.each * width);
      for (let row = 0; row < k.each; row++) {
        staged[row * width + lane] = keys[first + Math.min(row * width + lane, size - 1)];
      }

      // A key's place in the whole array is its place in the sorted stretch, plus the offset of its digit.
      const offsets = k.local(k.u32, k.DIGITS);
      const slot = stretch.slot + lane * stretches;
      offsets[lane] = ends[slot] - k.group.inclusiveScan(ends[slot] - (slot > 0 ? ends[slot - 1] : 0));
      k.barrier();

      // An entry holds, from the top: the digit's low four bits, its high four, and twelve for the key's index.
      const entries = k.array(k.i32, k.each);
      const order = k.local(k.u16, k.each * width);
      // A counter for each of 16 values and each lane, with a gap after every 16 against bank conflicts.
      const counters = k.local(k.i32, 17 * width);
      const counterOf = (value: number) => value * (width + width / 16) + lane + (lane >> 4);
      const sortByFourBits = (position: number) => {
        const ranks = k.array(k.i32, k.each);
        for (let at = 0; at < k.each; at++) ranks[at] = counters[counterOf(entries[at] >> position)]++;
        k.barrier();
        const sums = k.array(k.i32, 17);
        for (let at = 0; at < 16; at++) sums[at + 1] = sums[at] + counters[lane * 17 + at];
        const before = k.group.exclusiveScan(sums[16]);
        for (let at = 0; at < 16; at++) counters[lane * 17 + at] = before + sums[at];
        k.barrier();
        for (let at = 0; at < k.each; at++)
          order[counters[counterOf(entries[at] >> position)] + ranks[at]] = entries[at];
        k.barrier();
      };
      for (let at = 0; at < k.each; at++) {
        const index = lane * k.each + at;
        const digit = k.digitOf(staged[index], shift, flip) | (index < size ? 0 : 255);
        entries[at] = ((digit & 15) << 16) | ((digit >> 4) << 12) | index;
      }
      sortByFourBits(16);
      for (let at = 0; at < k.each; at++) entries[at] = order[lane * k.each + at];
      for (let value = 0; value < 16; value++) counters[counterOf(value)] = 0;
      sortByFourBits(12);

      for (let row = 0; row < k.each; row++) {
        const place = row * width + lane;
        const index = order[place] & 0xfff;
        const key = staged[index];
        const to = (offsets[k.digitOf(key, shift, flip)] + place) >>> 0;
        if (place < size) {
          sortedKeys[to] = key;
          if (k.hasValues) k.move(sortedValues, to, values, first + index);
        }
      }
    },
  );
});
