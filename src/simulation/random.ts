/** A kernel's random numbers, in JavaScript. */
import { i64 } from '../core/types.js';
import { HIGH_BITS, LOW_BITS } from '../language/context/math-random.js';
import { KEY_STEPS, MULTIPLIERS, ROUNDS } from '../language/context/random.js';
import { cast } from './arrays.js';

const LOW_WORD = 0xffffffffn;

function split(value: unknown): bigint[] {
  const wide = cast(i64, value) as bigint;
  return [wide & LOW_WORD, (wide >> 32n) & LOW_WORD];
}

function philoxBlock(firstKey: bigint[], counter: bigint[]): number[] {
  let [key, block] = [firstKey, counter];
  for (let round = 0; round < ROUNDS; round++) {
    const [first, second] = MULTIPLIERS.map((multiplier, at) => block[2 * at] * BigInt(multiplier));
    block = [
      (second >> 32n) ^ block[1] ^ key[0],
      second & LOW_WORD,
      (first >> 32n) ^ block[3] ^ key[1],
      first & LOW_WORD,
    ];
    key = key.map((word, at) => (word + BigInt(KEY_STEPS[at])) & LOW_WORD);
  }
  return block.map(Number);
}

export function randomBits(seed: unknown, counter: unknown, stream: unknown = 0): number {
  return philoxBlock(split(seed), [...split(counter), ...split(stream)])[0];
}

const rotate = (word: number, count: number) => (word << count) | (word >>> (32 - count));

/** Runs one work-item with the `Math.random` that it has in a launch with this seed. */
export function withSeed(seed: bigint, globalId: Record<'x' | 'y' | 'z', number>, work: () => void): void {
  const [key, x, y, z] = [seed, globalId.x, globalId.y, globalId.z].map(split);
  let [a, b, c, d] = philoxBlock([key[0] ^ y[1], key[1] ^ z[1]], [...x, y[0], z[0]]);
  const draw = (bits: number): number => {
    const word = rotate(a + d, 7) + a;
    const [e, f] = [c ^ a, d ^ b];
    [a, b, c, d] = [a ^ f, b ^ e, e ^ (b << 9), rotate(f, 11)];
    return word >>> (32 - bits);
  };
  const { random } = Math;
  Math.random = () => draw(HIGH_BITS) * 2 ** -HIGH_BITS + draw(LOW_BITS) * 2 ** -(HIGH_BITS + LOW_BITS);
  try {
    work();
  } finally {
    Math.random = random;
  }
}
