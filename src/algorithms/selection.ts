/**
 * Finds the elements of given ranks without moving any. Each pass counts the next digit of the ordinals that begin as one
 * of the wanted ones does, and the counts tell that digit of each.
 */
import { f32, inout, input, output, type ScalarType, u8, u32 } from '../core/types.js';
import { func, kernel } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Job } from './job.js';
import { store } from './map.js';
import { memoise } from './memoise.js';
import { ownSettings } from './operands.js';
import { asWord, ordinalMaker, ordinalReverser, shifter } from './ordinals.js';
import { Source } from './source.js';
import { wordOf, wordsOf } from './words.js';

const DIGIT_BITS = 11;
const DIGITS = 2 ** DIGIT_BITS;
/** A group counts for its first `slots` in local memory. */
const GROUPS = { cpu: { width: 16, stretch: 2 ** 18, slots: 16 }, gpu: { width: 256, stretch: 2 ** 14, slots: 4 } };

/** `slotOf(prefixes, prefix)`: ranks with one prefix share the counts of the first of them. It is -1 for any other prefix. */
const slotFinder = memoise((word: typeof u32) =>
  func({ args: [input(word), word], returns: u32 }, (_, prefixes, prefix) => {
    let slot = -1;
    for (let at = (prefixes.length - 1) | 0; at >= 0; at--) slot = prefixes[at] === prefix ? at : slot;
    return slot;
  }),
);

/** Once some bits are known, a group keeps its keys that still matter, and the next pass reads only those. */
const countKernel = memoise((type: ScalarType, width: number, stretch: number, slots: number) => {
  const word = wordOf(type);
  const helpers = { ordinalOf: ordinalMaker(type, false), bitsFrom: shifter(type), slotOf: slotFinder(word) };
  return kernel(
    {
      name: 'countPrefixes',
      args: [input(word), input(u32), output(word), output(u32), input(word), inout(u32), word, u8],
      use: { ...helpers, word, width, stretch, slots, DIGITS },
      ...ownSettings(word),
    },
    (k, keys, sizes, kept, keptSizes, prefixes, counts, known, shift) => {
      const [seen, keptSize] = [k.local(k.u32, k.slots * k.DIGITS), k.local(k.u32, 1)];
      const start = k.groupId.x * k.stretch;
      const size = Math.min(k.stretch, keys.length - start, sizes.length > 0 ? sizes[k.groupId.x] : k.stretch) | 0;
      for (let first = 0; first < size; first += k.width) {
        if (first + k.localId.x >= size) continue;
        const key = keys[start + first + k.localId.x];
        const ordinal = k.ordinalOf(key);
        const slot = k.slotOf(prefixes, k.word(ordinal & known));
        if (slot < 0) continue;
        const counter = (slot * k.DIGITS) | (k.bitsFrom(ordinal, shift) & (k.DIGITS - 1));
        if (slot < k.slots) k.atomic.add(seen, counter, 1);
        else k.atomic.add(counts, counter, 1);
        if (kept.length > 0) kept[start + k.atomic.add(keptSize, 0, 1)] = key;
      }
      k.barrier();
      if (kept.length > 0 && k.localId.x === 0) keptSizes[k.groupId.x] = keptSize[0];
      for (let at = k.localId.x; at < Math.min(prefixes.length, k.slots) * k.DIGITS; at += k.width) {
        if (seen[at] > 0) k.atomic.add(counts, at, seen[at]);
      }
    },
  );
});

/** A rank becomes that among the ordinals with the longer prefix. It is found first by blocks of digits, to be quick. */
const narrowKernel = memoise((word: typeof u32) =>
  kernel(
    {
      name: 'narrowPrefixes',
      args: [input(u32), input(word), input(u32), output(word), output(u32), word],
      use: { slotOf: slotFinder(word), word, DIGITS, block: 32 },
      ...ownSettings(word),
    },
    (k, counts, prefixes, ranks, longerPrefixes, laterRanks, unit) => {
      const first = k.slotOf(prefixes, prefixes[k.groupId.x]) * k.DIGITS;
      let [digit, rank] = [0, ranks[k.groupId.x]];
      const skip = (size: number) => {
        for (; digit + size < k.DIGITS; digit += size) {
          let count = 0;
          for (let at = 0; at < size; at++) count = k.u32(count + counts[first + digit + at]);
          if (count > rank) break;
          rank = k.u32(rank - count);
        }
      };
      skip(k.block);
      skip(1);
      longerPrefixes[k.groupId.x] = prefixes[k.groupId.x] | (k.word(digit) * unit);
      laterRanks[k.groupId.x] = rank;
    },
  ),
);

/** The elements that sorting would put at some places. The array is contiguous. */
export function select(job: Job, array: DeviceArray, places: readonly number[]): DeviceArray {
  const type = array.type as ScalarType;
  const word = wordOf(type);
  const { info } = job.device;
  const { stretch, ...most } = GROUPS[info.type];
  const width = job.isSerial ? most.width : job.groupSize;
  const slots = Math.max(1, Math.min(most.slots, Math.floor(info.localMemoryBytes / (DIGITS * u32.size))));
  const counter = countKernel(type, width, stretch, slots);
  const counts = job.alloc(u32, places.length * DIGITS);
  let [prefixes, ranks] = [job.alloc(word, places.length), job.table(u32, places)];
  const [groups, none] = [Math.ceil(array.length / stretch), [job.alloc(word, 0), job.alloc(u32, 0)]];
  let keys = [wordsOf(array), none[1]];
  job.fill(prefixes);
  for (let unknown = 8 * type.size; unknown > 0; unknown -= DIGIT_BITS) {
    const shift = Math.max(unknown - DIGIT_BITS, 0);
    const [known, unit] = [asWord(type, -1n << BigInt(unknown)), asWord(type, 1n << BigInt(shift))];
    // No bits are known at first, so every rank has the one prefix.
    const distinct = known ? prefixes : prefixes.subarray(0, 1);
    job.fill(counts);
    const keeps = known && unknown > 2 * DIGIT_BITS;
    const kept = keeps ? [job.alloc(word, array.length), job.alloc(u32, groups)] : none;
    job.launchGroups(counter, groups, width, [...keys, ...kept, distinct, counts, known, shift]);
    if (keeps) keys = kept;
    const next = [job.alloc(word, places.length), job.alloc(u32, places.length)];
    job.launchGroups(narrowKernel(word), places.length, 1, [counts, prefixes, ranks, ...next, unit]);
    [prefixes, ranks] = next;
  }
  const found = job.alloc(type, places.length);
  store(job, wordsOf(found), new Source(job, prefixes, { transform: ordinalReverser(type), real: f32 }));
  return found;
}
