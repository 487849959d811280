/** Turns instructions into a SPIR-V binary. The caller puts them in order and numbers the ids. */
import { OffloadError } from '../core/error.js';
import { opcodeName } from './names.js';
import { HEADER_WORDS, type Header, MAGIC, type SpirvInstruction } from './read.js';

const MAX_INSTRUCTION_WORDS = 0xffff;

/** A word, a string, or several words. */
export type Encodable = number | string | readonly number[];

export function spirvVersion(major: number, minor: number): number {
  return (major << 16) | (minor << 8);
}

export function encodeString(text: string): number[] {
  const words = new Uint32Array((Buffer.byteLength(text) >> 2) + 1);
  Buffer.from(words.buffer).write(text);
  return Array.from(words);
}

/** The literal of an `OpConstant` of an integer type. Kernel integers have no sign, so unused bits are zero. */
export function encodeInteger(value: bigint, bits: number): number[] {
  const unsigned = BigInt.asUintN(bits, value);
  return bits > 32 ? [Number(unsigned & 0xffffffffn), Number(unsigned >> 32n)] : [Number(unsigned)];
}

export function encodeFloat(value: number, bits: 32 | 64): number[] {
  return Array.from(new Uint32Array((bits === 32 ? Float32Array.of(value) : Float64Array.of(value)).buffer));
}

/** The operands come in the order of the specification, so the result type and the result are the first. */
export function encodeInstruction(opcode: number, ...operands: Encodable[]): number[] {
  const words = [0, ...operands.flatMap((operand) => (typeof operand === 'string' ? encodeString(operand) : operand))];
  if (words.length > MAX_INSTRUCTION_WORDS) {
    const problem = `${opcodeName(opcode)} would take ${words.length} words`;
    throw new OffloadError('UNSUPPORTED', `${problem}; SPIR-V allows ${MAX_INSTRUCTION_WORDS} in one instruction.`);
  }
  words[0] = ((words.length << 16) | opcode) >>> 0;
  return words;
}

/** The words of an instruction in the form that `readBinary` gives. */
export function reencode({ opcode, type, result, operands }: Omit<SpirvInstruction, 'position'>): number[] {
  return encodeInstruction(opcode, type ? [type] : [], result ? [result] : [], operands);
}

export function encodeModule(header: Header, instructions: readonly (readonly number[])[]): Uint8Array {
  const words = new Uint32Array(instructions.reduce((sum, { length }) => sum + length, HEADER_WORDS));
  words.set([MAGIC, header.version, header.generator, header.bound, 0]);
  let position = HEADER_WORDS;
  for (const instruction of instructions) {
    words.set(instruction, position);
    position += instruction.length;
  }
  return new Uint8Array(words.buffer);
}
