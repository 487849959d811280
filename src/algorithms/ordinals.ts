/** An ordinal is an unsigned word that stands for a number, in the order in which typed arrays sort. NaN is the greatest. */
import { f32, type ScalarType, u8, u32 } from '../core/types.js';
import { func } from '../language/kernel.js';
import type { DeviceArray } from '../runtime/api/array.js';
import type { Job } from './job.js';
import { store } from './map.js';
import { memoise } from './memoise.js';
import { Source } from './source.js';
import { wordOf, wordsOf } from './words.js';

const INFINITY_BITS: Partial<Record<string, bigint>> = { f16: 0x7c00n, f32: 0x7f80_0000n, f64: 0x7ffn << 52n };

/** Some bits as a kernel takes a word of a type's size. tsc is told a number. */
export function asWord({ size }: ScalarType, bits: bigint): number {
  const word = BigInt.asUintN(size * 8, bits);
  return (size === 8 ? word : Number(word)) as number;
}

function optionsOf(type: ScalarType) {
  const sign = 1n << BigInt(type.size * 8 - 1);
  const word = wordOf(type);
  const use = {
    word,
    kind: type.name[0],
    sign: asWord(type, sign),
    magnitude: asWord(type, sign - 1n),
    ones: asWord(type, -1n),
    infinity: asWord(type, INFINITY_BITS[type.name] ?? 0n),
  };
  return { args: [word] as const, returns: word, use };
}

/** `ordinalOf(bits)`. With `joinsZeros`, -0 has that of 0, as it does in a comparison. */
export const ordinalMaker = memoise((type: ScalarType, joinsZeros: boolean) => {
  const options = optionsOf(type);
  return func({ ...options, use: { ...options.use, joinsZeros } }, (k, bits) => {
    if (k.kind !== 'f') return k.word(k.kind === 'i' ? bits ^ k.sign : bits);
    const magnitude = bits & k.magnitude;
    let ordinal = bits & k.sign ? bits ^ k.ones : bits ^ k.sign;
    if (k.joinsZeros) ordinal = magnitude ? ordinal : k.sign;
    return k.word(magnitude > k.infinity ? bits | k.ones : ordinal);
  });
});

/** `bitsOf(ordinal)` */
export const ordinalReverser = memoise((type: ScalarType) =>
  func(optionsOf(type), (k, ordinal) => {
    if (k.kind !== 'f') return k.word(k.kind === 'i' ? ordinal ^ k.sign : ordinal);
    return k.word(ordinal & k.sign ? ordinal ^ k.sign : ordinal ^ k.ones);
  }),
);

/** `bitsFrom(word, shift)`: the low 32 bits of `word >> shift`. */
export const shifter = memoise((type: ScalarType) =>
  func({ args: [wordOf(type), u8], returns: u32, use: { isWide: type.size === 8 } }, (k, word, shift) =>
    k.isWide ? k.u32(BigInt(word) >> BigInt(shift)) : word >>> shift,
  ),
);

/** The ordinals of an array of scalars, which may be a strided view. */
export function ordinalsOf(job: Job, array: DeviceArray, joinsZeros: boolean): Source {
  return new Source(job, wordsOf(array), { transform: ordinalMaker(array.type as ScalarType, joinsZeros), real: f32 });
}

export function storeOrdinals(job: Job, array: DeviceArray, joinsZeros: boolean): DeviceArray {
  const ordinals = job.alloc(wordOf(array.type), array.shape);
  store(job, ordinals, ordinalsOf(job, array, joinsZeros));
  return ordinals;
}
