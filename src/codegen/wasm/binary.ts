/** Writes WebAssembly's binary format. */
import { ELEMENT_BYTES, type Element, type Literal, laneOf } from '../lanes/code.js';
import { opcodeOf } from './opcodes.js';

export const VALUE_TYPES = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;
export type ValueType = keyof typeof VALUE_TYPES;

export const PAGE_BYTES = 65536;
export const MOST_PAGES = 65536;
/** V8's limit for a 64-bit memory. */
export const MOST_FAR_PAGES = 4 * MOST_PAGES;

const NO_RESULT = 0x40;
const NAMES_MEMORY = 0x40;
const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const [FUNCTION_KIND, MEMORY_KIND, FUNCTION_TYPE] = [0, 2, 0x60];
/** Near memory, and then far. Both are shared and have a maximum, and the second has 64-bit addresses. */
const MEMORIES = [
  { name: 'memory', flags: 3, mostPages: MOST_PAGES },
  { name: 'far', flags: 7, mostPages: MOST_FAR_PAGES },
];
const scratch = new DataView(new ArrayBuffer(8));

/** A bool is an i32: 0 or 1 as a scalar, and all zeros or all ones in a lane. */
export function scalarTypeOf(element: Element): Exclude<Element, 'bool' | 'bool64' | 'i8'> {
  if (element === 'bool64') return 'i64';
  return element === 'bool' || element === 'i8' ? 'i32' : element;
}

export class Assembler {
  readonly bytes: number[] = [];
  /** Accesses go to the second memory. */
  isFar = false;

  byte(...values: number[]): this {
    this.bytes.push(...values);
    return this;
  }

  unsigned(value: number): this {
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.bytes.push((rest & 0x7f) | 0x80);
    return this.byte(rest);
  }

  signed(value: bigint): this {
    let rest = value;
    for (; rest < -64n || rest > 63n; rest >>= 7n) this.bytes.push(Number(rest & 0x7fn) | 0x80);
    return this.byte(Number(rest & 0x7fn));
  }

  /** Bytes, preceded by their count. */
  sized(bytes: readonly number[] | Uint8Array): this {
    this.unsigned(bytes.length);
    for (const byte of bytes) this.bytes.push(byte);
    return this;
  }

  /** An instruction, with immediates that are indices. */
  op(name: string, ...immediates: number[]): this {
    const { prefix, code } = opcodeOf(name);
    if (prefix === undefined) this.bytes.push(code);
    else this.byte(prefix).unsigned(code);
    for (const immediate of immediates) this.unsigned(immediate);
    return this;
  }

  open(construct: 'block' | 'loop' | 'if'): this {
    return this.op(construct).byte(NO_RESULT);
  }

  /** A load or store that promises no alignment. */
  access(name: string, offset: number, ...lane: number[]): this {
    return this.alignedAccess(name, 0, offset, ...lane);
  }

  /** The alignment is a power of two, given by its exponent. */
  alignedAccess(name: string, alignment: number, ...rest: number[]): this {
    return this.isFar ? this.op(name, alignment | NAMES_MEMORY, 1, ...rest) : this.op(name, alignment, ...rest);
  }

  int32(value: number): this {
    return this.op('i32.const').signed(BigInt(value | 0));
  }

  constant(literal: Literal): this {
    const type = scalarTypeOf(literal.element);
    this.op(`${type}.const`);
    return typeof literal.value === 'bigint' ? this.signed(literal.value) : this.littleEndian(literal);
  }

  /** The 128 bits of a vector that start at a lane. */
  vectorConstant(literal: Literal, firstLane = 0): this {
    this.op('v128.const');
    const count = 16 / ELEMENT_BYTES[literal.element];
    for (let lane = 0; lane < count; lane++) this.littleEndian(laneOf(literal, firstLane + lane));
    return this;
  }

  wordsConstant(words: readonly number[]): this {
    return this.op('v128.const').byte(...words.flatMap((word) => [0, 8, 16, 24].map((bit) => (word >>> bit) & 255)));
  }

  /** Chooses four of the eight 32-bit words of the two vectors on the stack. */
  shuffleWords(words: readonly number[]): this {
    return this.op('i8x16.shuffle').byte(...words.flatMap((word) => [0, 1, 2, 3].map((byte) => 4 * word + byte)));
  }

  private littleEndian({ element, value }: Literal): this {
    if (element === 'f32') scratch.setFloat32(0, value as number, true);
    else if (element === 'f64') scratch.setFloat64(0, value as number, true);
    else scratch.setBigInt64(0, element === 'bool' ? -(value as bigint) : (value as bigint), true);
    return this.byte(...new Uint8Array(scratch.buffer, 0, ELEMENT_BYTES[element]));
  }
}

export interface WasmFunction {
  exportName?: string;
  /** All are i32, and so is the one result. */
  parameterCount: number;
  locals: readonly ValueType[];
  code: Assembler;
}

const Section = { type: 1, import: 2, function: 3, memory: 5, export: 7, code: 10 } as const;

/** It takes i32s, and has no result. */
interface ImportedFunction {
  name: string;
  parameterCount: number;
}

/** All imports come from `host`, and the memories are `host.memory` and `host.far`. */
export function encodeModule(
  functions: readonly WasmFunction[],
  memoryCount = 1,
  imports: readonly ImportedFunction[] = [],
): Uint8Array {
  const module = new Assembler().byte(...HEADER);
  const section = <Item>(id: number, items: readonly Item[], write: (out: Assembler, item: Item) => void): void => {
    const out = new Assembler().unsigned(items.length);
    for (const item of items) write(out, item);
    module.byte(id).sized(out.bytes);
  };

  section(Section.type, [...imports, ...functions], (out, func) => {
    out.byte(FUNCTION_TYPE).sized(Array(func.parameterCount).fill(VALUE_TYPES.i32));
    out.sized('code' in func ? [VALUE_TYPES.i32] : []);
  });
  section(Section.import, [...imports, ...MEMORIES.slice(0, memoryCount)], (out, item) => {
    out.sized(Buffer.from('host')).sized(Buffer.from(item.name));
    if ('flags' in item) out.byte(MEMORY_KIND, item.flags).unsigned(0).unsigned(item.mostPages);
    else out.byte(FUNCTION_KIND).unsigned(imports.indexOf(item));
  });
  section(Section.function, [...functions.keys()], (out, index) => out.unsigned(imports.length + index));
  const exported = functions.filter(({ exportName }) => exportName);
  section(Section.export, exported, (out, func) => {
    out
      .sized(Buffer.from(func.exportName!))
      .byte(FUNCTION_KIND)
      .unsigned(imports.length + functions.indexOf(func));
  });
  section(Section.code, functions, (out, { locals, code }) => {
    const head = new Assembler().unsigned(locals.length);
    for (const type of locals) head.byte(1, VALUE_TYPES[type]);
    out.sized(head.bytes.concat(code.bytes, opcodeOf('end').code));
  });
  return Uint8Array.from(module.bytes);
}

/** A module that exports a new memory as `far`. Some engines can make a shared 64-bit memory in no other way. */
export function encodeFarMemory(): Uint8Array {
  const { name, flags, mostPages } = MEMORIES[1];
  const memory = new Assembler().byte(1, flags, 0).unsigned(mostPages);
  const exported = new Assembler().byte(1).sized(Buffer.from(name)).byte(MEMORY_KIND, 0);
  const module = new Assembler().byte(...HEADER, Section.memory).sized(memory.bytes);
  return Uint8Array.from(module.byte(Section.export).sized(exported.bytes).bytes);
}
