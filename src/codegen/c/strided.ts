/**
 * Lanes that lie a short way apart, as the fields of an array of structs do, or in reverse, move as whole registers and
 * are shuffled.
 */
import type { Place } from '../lanes/code.js';
import type { Expression, Lanes } from './vectors.js';

/** The C text of a register's worth of memory, so many bytes after the first lane. */
export type RegisterAt = (type: string, distance: number) => string;

/** Past this, a register of memory holds too few lanes to pay for its shuffle. */
const MOST_STRIDE_IN_WORDS = 4;

function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export function isShortStride({ address, stride, bytes }: Place): boolean {
  const most = MOST_STRIDE_IN_WORDS * Math.max(bytes, 4);
  return !address.vector && stride !== 0 && stride !== bytes && Math.abs(stride) <= most && stride % bytes === 0;
}

/** The lowest lane's distance from the first, and each lane's from the lowest. */
function placeLanes({ count }: Lanes, stride: number): { lowest: number; places: number[] } {
  const lowest = Math.min(0, (count - 1) * stride);
  return { lowest, places: range(count).map((lane) => lane * stride - lowest) };
}

export function reverse(lanes: Lanes, { text, element }: Expression): string {
  const type = lanes.typeOf(lanes.wide ? 'i64' : 'i32');
  const sources = range(lanes.count).toReversed();
  return lanes.as(element, `SHUFFLE(${type}, (${type})${text}, (${type})${text}, ${sources.join(', ')})`).text;
}

/** Each lane takes the word that holds it, and then shifts the other bytes away. */
export function loadStrided(lanes: Lanes, { stride, bytes }: Place, registerAt: RegisterAt): string {
  const { count, set } = lanes;
  const wordBytes = set.vectorBytes / count;
  const type = `vu${8 * wordBytes}`;
  const { lowest, places } = placeLanes(lanes, stride);
  const words = places.map((place) => Math.floor(place / wordBytes));
  const registers = Math.floor(Math.max(...words) / count) + 1;

  let text = registerAt(type, lowest);
  // The first shuffle draws on two registers of memory, and each later one on a further register.
  for (let next = 1; next < Math.max(registers, 2); next++) {
    const sources = words.map((word, lane) => {
      if (Math.floor(word / count) === next) return count + (word % count);
      return next === 1 && word < count ? word : lane;
    });
    const second = next < registers ? registerAt(type, lowest + next * set.vectorBytes) : text;
    text = `SHUFFLE(${type}, ${text}, ${second}, ${sources.join(', ')})`;
  }
  if (bytes === wordBytes) return text;
  const shifts = lanes.list('i32', (lane) => `${8 * (places[lane] % wordBytes)}`);
  return `${text} >> ${shifts.text} & ${2 ** (8 * bytes) - 1}`;
}

/** Needs stores that are masked byte by byte, so that the memory between the lanes is not written. */
export function storeStrided(lanes: Lanes, { stride, bytes }: Place, value: string, registerAt: RegisterAt): string[] {
  const { count, set } = lanes;
  const type = `full${8 * bytes}`;
  const units = set.vectorBytes / bytes;
  const { lowest, places } = placeLanes(lanes, stride);
  return range(Math.ceil((Math.max(...places) + bytes) / set.vectorBytes)).map((register) => {
    const start = register * set.vectorBytes;
    const sources = range(units);
    let mask = 0n;
    for (const lane of range(count)) {
      const at = places[lane] - start;
      if (at < 0 || at >= set.vectorBytes) continue;
      sources[at / bytes] = (lane * units) / count;
      mask |= ((1n << BigInt(bytes)) - 1n) << BigInt(at);
    }
    const spread = `SHUFFLE(${type}, (${type})${value}, (${type})${value}, ${sources.join(', ')})`;
    return `__asm__("${set.assembly['store bytes']}" : "+m"(${registerAt(type, lowest + start)}) : "v"(${spread}), "Yk"(${mask}ull));`;
  });
}
