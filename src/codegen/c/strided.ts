/** Lanes that lie a short way apart, as the fields of an array of structs do, move as whole registers and are shuffled. */
import type { Place } from '../lanes/code.js';
import type { Lanes } from './vectors.js';

/** The C text of a register's worth of memory, so many bytes after the first lane. */
export type RegisterAt = (type: string, distance: number) => string;

/** Past this, a register of memory holds too few lanes to pay for its shuffle. */
const MOST_STRIDE_IN_WORDS = 4;

function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export function isShortStride({ address, stride, bytes }: Place): boolean {
  const most = MOST_STRIDE_IN_WORDS * Math.max(bytes, 4);
  return !address.vector && stride > bytes && stride <= most && stride % bytes === 0;
}

/** Each lane takes the word that holds it, and then shifts the other bytes away. */
export function loadStrided(lanes: Lanes, { stride, bytes }: Place, registerAt: RegisterAt): string {
  const { count, set } = lanes;
  const wordBytes = set.vectorBytes / count;
  const type = `vu${8 * wordBytes}`;
  const words = range(count).map((lane) => Math.floor((lane * stride) / wordBytes));
  const registers = Math.floor(words.at(-1)! / count) + 1;

  let text = registerAt(type, 0);
  // The first shuffle draws on two registers of memory, and each later one on a further register.
  for (let next = 1; next < Math.max(registers, 2); next++) {
    const sources = words.map((word, lane) => {
      if (Math.floor(word / count) === next) return count + (word % count);
      return next === 1 && word < count ? word : lane;
    });
    const second = next < registers ? registerAt(type, next * set.vectorBytes) : text;
    text = `SHUFFLE(${type}, ${text}, ${second}, ${sources.join(', ')})`;
  }
  if (bytes === wordBytes) return text;
  const shifts = lanes.list('i32', (lane) => `${8 * ((lane * stride) % wordBytes)}`);
  return `${text} >> ${shifts.text} & ${2 ** (8 * bytes) - 1}`;
}

/** Needs stores that are masked byte by byte, so that the memory between the lanes is not written. */
export function storeStrided(lanes: Lanes, { stride, bytes }: Place, value: string, registerAt: RegisterAt): string[] {
  const { count, set } = lanes;
  const type = `full${8 * bytes}`;
  const units = set.vectorBytes / bytes;
  return range(Math.ceil(((count - 1) * stride + bytes) / set.vectorBytes)).map((register) => {
    const start = register * set.vectorBytes;
    const sources = range(units);
    let mask = 0n;
    for (const lane of range(count)) {
      const at = lane * stride - start;
      if (at < 0 || at >= set.vectorBytes) continue;
      sources[at / bytes] = (lane * units) / count;
      mask |= ((1n << BigInt(bytes)) - 1n) << BigInt(at);
    }
    const spread = `SHUFFLE(${type}, (${type})${value}, (${type})${value}, ${sources.join(', ')})`;
    return `__asm__("${set.assembly['store bytes']}" : "+m"(${registerAt(type, start)}) : "v"(${spread}), "Yk"(${mask}ull));`;
  });
}
