/** Splits a SPIR-V binary into instructions. What they mean is left to the validator. */
import { OffloadError } from '../core/error.js';
import { INSTRUCTIONS } from './generated/grammar.js';
import { checkLimit } from './limits.js';
import { opcodeName } from './names.js';

export const MAGIC = 0x07230203;
export const HEADER_WORDS = 5;
const SWAPPED_MAGIC = 0x03022307;

export interface Header {
  /** Major in bits 16 to 23 and minor in bits 8 to 15: 1.2 is 0x10200. */
  version: number;
  generator: number;
  /** Every id is below this. */
  bound: number;
}

export interface SpirvInstruction {
  opcode: number;
  /** The id of the result's type, or 0. */
  type: number;
  /** The id that it defines, or 0. */
  result: number;
  /** The words after those. */
  operands: number[];
  /** Where it starts, in words. */
  position: number;
}

export interface SpirvBinary extends Header {
  instructions: SpirvInstruction[];
}

function firstWord(bytes: Uint8Array): number {
  return bytes[0] | (bytes[1] << 8) | (bytes[2] << 16) | (bytes[3] << 24);
}

/** Whether the bytes start as SPIR-V does, in either byte order. */
export function isSpirv(bytes: Uint8Array): boolean {
  return firstWord(bytes) === MAGIC || firstWord(bytes) === SWAPPED_MAGIC;
}

export function invalidModule(problem: string): OffloadError {
  return new OffloadError('INVALID_IMAGE', `Invalid SPIR-V: ${problem}.`);
}

/** Names the instruction as a disassembler would show it. */
export function invalidInstruction({ opcode, result, position }: SpirvInstruction, problem: string): OffloadError {
  return invalidModule(`${result ? `%${result} = ` : ''}${opcodeName(opcode)} at byte ${position * 4}: ${problem}`);
}

/** A copy of a module in little-endian order, which is the only one that drivers read. */
export function copyAsLittleEndian(bytes: Uint8Array): Uint8Array {
  checkLimit('moduleBytes', bytes.length);
  if (!isSpirv(bytes)) throw invalidModule('it does not start with the magic number 0x07230203');
  if (bytes.length % 4 !== 0 || bytes.length < HEADER_WORDS * 4) {
    throw invalidModule(`its ${bytes.length} bytes are not a header and whole words, so it may have been cut short`);
  }
  const copy = new Uint8Array(bytes);
  if (firstWord(copy) === SWAPPED_MAGIC) Buffer.from(copy.buffer).swap32();
  return copy;
}

export function readBinary(bytes: Uint8Array): SpirvBinary {
  const words = new Uint32Array(copyAsLittleEndian(bytes).buffer);
  const [, version, generator, bound, schema] = words;
  checkLimit('idBound', bound);
  if (schema !== 0) throw invalidModule(`the header's reserved word is ${schema}, not 0`);
  const instructions: SpirvInstruction[] = [];
  for (let position = HEADER_WORDS; position < words.length; position += words[position] >>> 16) {
    checkLimit('instructions', instructions.push(readInstruction(words, position, bound)));
  }
  return { version, generator, bound, instructions };
}

function readInstruction(words: Uint32Array, position: number, bound: number): SpirvInstruction {
  const opcode = words[position] & 0xffff;
  const end = position + (words[position] >>> 16);
  const instruction: SpirvInstruction = { opcode, type: 0, result: 0, operands: [], position };
  if (end === position) throw invalidInstruction(instruction, 'its word count is 0');
  if (end > words.length) throw invalidInstruction(instruction, 'it runs past the end, so the file may be cut short');

  let next = position + 1;
  const readId = (): number => {
    if (next === end) throw invalidInstruction(instruction, 'it has too few operands');
    const id = words[next++];
    if (id === 0 || id >= bound) throw invalidInstruction(instruction, `id ${id} is outside the bound of ${bound}`);
    return id;
  };
  const grammar = INSTRUCTIONS[opcode]?.[0] ?? '';
  if (grammar.startsWith('type')) instruction.type = readId();
  if (instruction.type || grammar.startsWith('result')) instruction.result = readId();
  while (next < end) instruction.operands.push(words[next++]);
  return instruction;
}

/** The index after the string that starts at `start`, or -1 if it has no final NUL. */
export function endOfString(words: readonly number[], start: number): number {
  for (let index = start; index < words.length; index++) {
    const word = words[index];
    if (!(word & 0xff && word & 0xff00 && word & 0xff0000 && word >>> 24)) return index + 1;
  }
  return -1;
}

/** The text of the string that starts at `start`, which must have its final NUL. */
export function readString(words: readonly number[], start: number): string {
  const bytes = Buffer.from(Uint32Array.from(words.slice(start, endOfString(words, start))).buffer);
  return bytes.toString('utf8', 0, bytes.indexOf(0));
}

const leadingStrings = new WeakMap<readonly number[], string>();

/** The string that the words start with, for a name that is looked up often. The words must never change. */
export function leadingString(words: readonly number[]): string {
  if (!leadingStrings.has(words)) leadingStrings.set(words, readString(words, 0));
  return leadingStrings.get(words)!;
}
