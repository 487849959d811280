/** Builds and reads the C structs that the generated bindings describe. */
import { loadKoffi } from '../../../core/koffi.js';

/** A driver's object. Handles are host pointers, which fit a number, and numbers cross to C faster than bigints do. */
export type Handle = number;

/** Memory to lend for one call, or an address. Device addresses use all 64 bits. */
export type Pointer = ArrayBufferView | bigint | null;

interface Field {
  readonly offset: number;
  readonly kind: 'char' | 'u8' | 'u32' | 'i32' | 'u64' | 'handle' | 'pointer' | 'string';
  readonly count?: number;
}

export interface Layout {
  readonly bytes: number;
  /** The structure type. A struct that has one starts with it, and has `pNext` at byte 8. */
  readonly stype?: number;
  readonly fields: Readonly<Record<string, Field>>;
}

type Input<F> = F extends { kind: 'pointer' } ? Pointer : F extends { kind: 'string' } ? string : number | bigint;
type ArrayOutput<F> = F extends { kind: 'u8' } ? Buffer : number[];
type Output<F> = F extends { kind: 'char' } ? string : F extends { count: number } ? ArrayOutput<F> : number;

export type Inputs<L extends Layout> = { [Name in keyof L['fields']]?: Input<L['fields'][Name]> };
export type Outputs<L extends Layout> = { [Name in keyof L['fields']]: Output<L['fields'][Name]> };

/** What each block points to, which must live as long as it does. */
const pointees = new WeakMap<ArrayBufferView, Pointer[]>();

function newBlock(bytes: number): Buffer {
  const block = Buffer.from(new ArrayBuffer(bytes));
  pointees.set(block, []);
  return block;
}

function writePointer(block: Buffer, offset: number, target: Pointer): void {
  pointees.get(block)!.push(target);
  block.writeBigUInt64LE(ArrayBuffer.isView(target) ? loadKoffi().address(target) : (target ?? 0n), offset);
}

export function cString(text: string): Buffer {
  return Buffer.from(`${text}\0`);
}

export function pointerArray(targets: readonly Pointer[]): Buffer {
  const block = newBlock(8 * targets.length);
  for (const [index, target] of targets.entries()) writePointer(block, 8 * index, target);
  return block;
}

/** An array of handles or of sizes. */
export function wordArray(values: readonly number[]): BigUint64Array {
  return BigUint64Array.from(values, BigInt);
}

function writeField(block: Buffer, { offset, kind }: Field, value: Pointer | string | number): void {
  if (typeof value === 'string') writePointer(block, offset, cString(value));
  else if (typeof value !== 'number') writePointer(block, offset, value);
  else if (kind === 'u64' || kind === 'handle') block.writeBigUInt64LE(BigInt(value), offset);
  else block.writeUIntLE(value, offset, kind === 'u8' ? 1 : 4);
}

/** A struct with its structure type and the given fields. The others are zero. */
export function pack<L extends Layout>(layout: L, inputs: Inputs<L> = {}): Buffer {
  const block = newBlock(layout.bytes);
  if (layout.stype !== undefined) block.writeUInt32LE(layout.stype);
  for (const [name, value] of Object.entries(inputs)) writeField(block, layout.fields[name], value!);
  return block;
}

/** Links structs through `pNext`, and gives the first. */
export function chain(blocks: readonly Buffer[]): Buffer | null {
  const NEXT_OFFSET = 8;
  for (let index = 1; index < blocks.length; index++) writePointer(blocks[index - 1], NEXT_OFFSET, blocks[index]);
  return blocks[0] ?? null;
}

function readField(block: Buffer, { offset, kind, count }: Field): unknown {
  if (count === undefined) {
    if (kind === 'u8') return block[offset];
    return kind === 'u32' || kind === 'i32' ? block.readUInt32LE(offset) : Number(block.readBigUInt64LE(offset));
  }
  if (kind === 'u32') return Array.from({ length: count }, (_, index) => block.readUInt32LE(offset + 4 * index));
  const bytes = block.subarray(offset, offset + count);
  return kind === 'char' ? bytes.toString().split('\0')[0] : bytes;
}

export function unpack<L extends Layout>(layout: L, block: Buffer): Outputs<L> {
  const entries = Object.entries(layout.fields).map(([name, field]) => [name, readField(block, field)]);
  return Object.fromEntries(entries);
}

/** The struct that `call` fills in. */
export function query<L extends Layout>(layout: L, call: (block: Buffer) => void): Outputs<L> {
  const block = pack(layout);
  call(block);
  return unpack(layout, block);
}

/** Called once for the count, and again for the items. */
type Enumerate = (count: BigUint64Array, items: Pointer) => void;

function enumerate(call: Enumerate, blank: Buffer): Buffer[] {
  // Some counts are 32 bits wide and some 64. On a little-endian machine, one cell serves both.
  const count = new BigUint64Array(1);
  call(count, null);
  if (count[0] === 0n) return [];
  const items = Buffer.alloc(Number(count[0]) * blank.length, blank);
  call(count, items);
  const length = Math.min(Number(count[0]), items.length / blank.length);
  return Array.from({ length }, (_, index) => items.subarray(index * blank.length, (index + 1) * blank.length));
}

export function queryAll<L extends Layout>(layout: L, call: Enumerate): Outputs<L>[] {
  return enumerate(call, pack(layout)).map((block) => unpack(layout, block));
}

export function queryAddresses(call: Enumerate): bigint[] {
  return enumerate(call, Buffer.alloc(8)).map((word) => word.readBigUInt64LE());
}

export function queryHandles(call: Enumerate): Handle[] {
  return queryAddresses(call).map(Number);
}

export function queryBytes(call: Enumerate): Buffer {
  const size = new BigUint64Array(1);
  call(size, null);
  const bytes = Buffer.alloc(Number(size[0]));
  if (bytes.length > 0) call(size, bytes);
  return bytes;
}

/** The 64 bits that `call` stores through its last argument. */
export function queryAddress(call: (out: BigUint64Array) => void): bigint {
  const out = new BigUint64Array(1);
  call(out);
  return out[0];
}

export function queryHandle(call: (out: BigUint64Array) => void): Handle {
  return Number(queryAddress(call));
}
