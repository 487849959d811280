/** Clears and merges the threads' private copies of the arrays that a launch accumulates into. */
import { ChannelWord, COMBINERS, FieldWord, type Seat, STORAGE_TYPES, type ThreadSetup, Word } from '../protocol.js';

type Combiner = (typeof COMBINERS)[number];
type Numbers = { [index: number]: number };

const VIEWS = {
  i8: [Int8Array, Uint8Array],
  i16: [Int16Array, Uint16Array],
  i32: [Int32Array, Uint32Array],
  i64: [BigInt64Array, BigUint64Array],
  f32: [Float32Array],
  f64: [Float64Array],
} as const;

const lesser = (a: number, b: number) => (a - b < 0 ? a : b);
const greater = (a: number, b: number) => (a - b > 0 ? a : b);
const sum = (a: number, b: number) => a + b;

/** Each serves bigints as well as numbers. A store into a typed array wraps or rounds the result. */
const COMBINE: Record<Combiner, (a: number, b: number) => number> = {
  add: sum,
  fadd: sum,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  smin: lesser,
  umin: lesser,
  smax: greater,
  umax: greater,
};

function neutralOf(op: Combiner, bytes: number): number {
  if (op === 'fadd') return -0;
  const signBit = 1n << BigInt(8 * bytes - 1);
  const neutral = { add: 0n, or: 0n, xor: 0n, umax: 0n, and: -1n, umin: -1n, smin: signBit - 1n, smax: -signBit }[op];
  return (bytes === 8 ? neutral : Number(neutral)) as number;
}

/** One field of every element, in an array or in a copy of it. */
interface Column {
  values: Numbers;
  bytes: number;
  step: number;
  length: number;
}

export class Copies {
  private readonly setup: ThreadSetup;

  constructor(setup: ThreadSetup) {
    this.setup = setup;
  }

  /** Makes this thread's copies ready, unless it has run a chunk of the launch before. Gives their table's address. */
  prepare(words: Int32Array, at: number, { words: channel, place }: Seat): number {
    const { memory } = this.setup;
    const start = startOf(words, at, place);
    if (channel[ChannelWord.hasCopies + place]) return start;
    channel[ChannelWord.hasCopies + place] = 1;
    for (const field of fieldsOf(words, at)) {
      new Int32Array(memory.buffer, start)[field[FieldWord.slot]] = start + field[FieldWord.copy];
      const { values, bytes, step, length } = this.columnOf(field, start);
      const neutral = neutralOf(COMBINERS[field[FieldWord.op]], bytes);
      for (let element = 0; element < length; element++) values[element * step] = neutral;
    }
    return start;
  }

  /** Call this when every chunk of the launch has finished. */
  merge(words: Int32Array, at: number, { words: channel }: Seat): void {
    for (let place = 0; ChannelWord.hasCopies + place < channel.length; place++) {
      if (!channel[ChannelWord.hasCopies + place]) continue;
      channel[ChannelWord.hasCopies + place] = 0;
      for (const field of fieldsOf(words, at)) {
        const op = COMBINERS[field[FieldWord.op]];
        const combine = COMBINE[op];
        const { values, step, length } = this.columnOf(field);
        const { values: partials, step: partialStep, bytes } = this.columnOf(field, startOf(words, at, place));
        const neutral = neutralOf(op, bytes);
        for (let element = 0; element < length; element++) {
          const partial = partials[element * partialStep];
          // What no work-item updated, such as a gap in a view, keeps its very bits.
          if (!Object.is(partial, neutral)) values[element * step] = combine(values[element * step], partial);
        }
      }
    }
  }

  /** In the copies that begin at `start`, or else in the array itself. */
  private columnOf(field: Int32Array, start?: number): Column {
    const views = VIEWS[STORAGE_TYPES[field[start === undefined ? FieldWord.type : FieldWord.partial]]];
    const View = views[COMBINERS[field[FieldWord.op]].startsWith('u') ? 1 : 0]!;
    const scale = start === undefined ? 1 : field[FieldWord.scale];
    const base = start === undefined ? field[FieldWord.array] >>> 0 : start + field[FieldWord.copy];
    const [bytes, length] = [View.BYTES_PER_ELEMENT, field[FieldWord.length]];
    const step = (field[FieldWord.elementBytes] * scale) / bytes;
    const buffer = this.setup.memory.buffer as unknown as ArrayBuffer;
    const values = new View(buffer, base + field[FieldWord.offset] * scale, Math.max((length - 1) * step + 1, 0));
    return { values: values as Numbers, bytes, step, length };
  }
}

function startOf(words: Int32Array, at: number, place: number): number {
  return (words[at + Word.scratch] >>> 0) + place * words[at + Word.scratchBytes] + words[at + Word.copiesOffset];
}

function fieldsOf(words: Int32Array, at: number): Int32Array[] {
  const end = at + words[at + Word.length];
  return Array.from({ length: words[at + Word.copiedFields] }, (_, index) => {
    return words.subarray(end - (index + 1) * FieldWord.end, end - index * FieldWord.end);
  });
}
