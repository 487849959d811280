/** One execution of a target construct, as the compiler describes it. */
import { attempt } from '../../core/attempt.js';
import { OffloadError } from '../../core/error.js';
import type { Mailbox, Print } from '../server/mailbox.js';
import type { ProgramMemory } from '../server/program-memory.js';
import { ConstructWord, ITEM_WORDS, ItemWord, Request, Role } from '../shim/protocol.js';
import type { Binary, Registry } from './registry.js';

/** The low bits of a map type are LLVM's. */
export const MapFlag = {
  to: 0x1,
  from: 0x2,
  always: 0x4,
  delete: 0x8,
  /** `base` is the address of a pointer, which is attached to the mapped data. */
  pointee: 0x10,
  parameter: 0x20,
  /** The program wants the device's address back, for `use_device_ptr` or `use_device_addr`. */
  returned: 0x40,
  private: 0x80,
  literal: 0x100,
  implicit: 0x200,
  present: 0x1000,
  hold: 0x2000,
  /** Maps nothing. `base` is the address of a pointer, which is attached if it and `begin` are both mapped. */
  attach: 0x4000,
  /** `begin` is the address of a description of its dimensions. LLVM has this in the high half. */
  strided: 0x4000_0000,
} as const;

/** After this long, the time that a thread takes to wake is a small share of its wait. */
const AWAKE_MICROSECONDS = 10_000;
const HIGH_STRIDED = 0x1000;
/** What a mapper's parts take from the clause, though the compiler does not pass it on to all of them. */
const INHERITED = MapFlag.always | MapFlag.delete | MapFlag.hold;
const KINDS: Record<number, string> = {
  [Request.region]: 'the target region',
  [Request.enter]: 'the start of the target data construct',
  [Request.exit]: 'the end of the target data construct',
  [Request.update]: 'the target update construct',
  [Request.interop]: 'the interop construct',
};

export interface Item {
  /** Where indexes count from. `begin` is the first byte that is mapped. */
  readonly base: number;
  readonly begin: number;
  readonly bytes: number;
  readonly flags: number;
  /** All the bits of `base`, which for a literal are its value. */
  readonly value: bigint;
  /** Its place in the compiler's arrays, and that of the item of which it is a member, or -1. */
  readonly index: number;
  readonly parent: number;
  /** The parts that follow it are mapped in its place. */
  readonly hasMapper: boolean;
  /** The address of its description, in a program that was built with -g. */
  readonly nameAt: number;
}

export interface SourceLocation {
  file: string;
  line: number;
  column: number;
}

function readItems(words: BigUint64Array): Item[] {
  const halves = new Int32Array(words.buffer, words.byteOffset, 2 * words.length);
  const numberAt = (word: number) => (halves[2 * word] >>> 0) + halves[2 * word + 1] * 2 ** 32;
  const items: Item[] = [];
  let inherited = 0;
  for (let at = 0; at < words.length; at += ITEM_WORDS) {
    const [low, high] = [halves[2 * (at + ItemWord.type)], halves[2 * (at + ItemWord.type) + 1]];
    const role = numberAt(at + ItemWord.role);
    const own = (low & 0xffff) | (high & HIGH_STRIDED ? MapFlag.strided : 0);
    if (role === Role.hasMapper) inherited = own & INHERITED;
    items.push({
      base: numberAt(at + ItemWord.base),
      begin: numberAt(at + ItemWord.begin),
      bytes: numberAt(at + ItemWord.size),
      flags: role === Role.part ? (own | inherited) & ~(MapFlag.parameter | MapFlag.returned) : own,
      value: words[at + ItemWord.base],
      index: numberAt(at + ItemWord.index),
      parent: (high >>> 16) - 1,
      hasMapper: role === Role.hasMapper,
      nameAt: numberAt(at + ItemWord.name),
    });
  }
  return items;
}

/** The variable or expression of a description, which is `;name;file;line;column;;`. */
export function nameOf(memory: ProgramMemory, nameAt: number): string {
  return (nameAt && attempt(() => memory.text(nameAt).split(';')[1])) || 'unknown';
}

export class Construct {
  readonly request: number;
  readonly items: readonly Item[];
  readonly print: Print;
  /** For a region that the program has registered. */
  readonly binary: Binary | undefined;
  readonly kernel: string | undefined;
  readonly #mailbox: Mailbox;
  readonly #memory: ProgramMemory;

  constructor(mailbox: Mailbox, memory: ProgramMemory, registry: Registry) {
    this.#mailbox = mailbox;
    this.#memory = memory;
    this.request = mailbox.request;
    this.print = mailbox.print;
    const [length, outside] = [ITEM_WORDS * this.word('count'), this.word('items')];
    const { buffer, byteOffset } = mailbox.payload;
    this.items = readItems(outside ? memory.words(outside, length) : new BigUint64Array(buffer, byteOffset, length));
    if (this.request !== Request.region) return;
    this.binary = registry.binaryOf(this.word('region'));
    this.kernel = this.binary?.regions.get(this.word('region'));
  }

  word(name: keyof typeof ConstructWord): number {
    return this.#mailbox.number(ConstructWord[name]);
  }

  /** For work that leaves the CPU's cores free. */
  keepThreadAwake(): void {
    this.#mailbox.keepAwake(AWAKE_MICROSECONDS);
  }

  /** Only a program that was built with -g has it. */
  get location(): SourceLocation | undefined {
    const memory = this.#memory;
    const text = attempt(() => memory.text(Number(memory.word(this.word('location') + 16))));
    const [, file, line, column] = /^;(.*);[^;]*;(\d+);(\d+);;$/s.exec(text ?? '') ?? [];
    return Number(line) > 0 ? { file, line: Number(line), column: Number(column) } : undefined;
  }

  /** The same error, under the name of the construct's source line. */
  blame(error: unknown): unknown {
    if (!(error instanceof OffloadError)) return error;
    return new OffloadError(error.code, `${this.#describe()}: ${error.message}`, { cause: error });
  }

  #describe(): string {
    const { location } = this;
    const kind = KINDS[this.request];
    if (location) return `${location.file}:${location.line}:${location.column}: ${kind}`;
    // A kernel is named after its function and its line, with or without -g.
    const [, within, line] = /^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l(\d+)(_\d+)?$/.exec(this.kernel ?? '') ?? [];
    return line ? `${kind} at line ${line}, in ${within}` : `${kind} (build with -g to see its line)`;
  }
}
