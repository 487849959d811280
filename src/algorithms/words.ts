/** Elements that are only moved travel as unsigned words, so that every bit is kept and no device needs f64 for it. */
import { type ElementType, inout, input, u8, u16, u32, u64 } from '../core/types.js';
import { func } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import { memoise } from './memoise.js';

const WORDS = [u8, u16, u32, u64];

/** tsc is told u32, whatever the size. */
export function wordOf({ alignment }: ElementType): typeof u32 {
  return WORDS.find(({ size }) => size === alignment) as typeof u32;
}

/** An array's elements as words. One of structs must be contiguous. */
export function wordsOf(array: DeviceArray): DeviceArray<typeof u32> {
  return array.as(wordOf(array.type));
}

/** `move(target, to, source, from)` copies one element between arrays of its words. */
export const mover = memoise((type: ElementType) => {
  const word = wordOf(type);
  return func(
    { args: [inout(word), u32, input(word), u32], use: { words: type.size / word.size } },
    (k, target, to, source, from) => {
      for (let at = 0; at < k.words; at++) target[to * k.words + at] = source[from * k.words + at];
    },
  );
});
