/**
 * Native binaries, ours and others'.
 *
 * A driver's binary does not always tell its kernels' parameters, and a linked program has several. So ours is the
 * driver's binaries, then the SPIR-V that they came from, an index in JSON, the index's length (u32), a SHA-256 of all
 * that, and a mark. Since it starts with a whole ELF file, other tools can still read it.
 */
import { createHash } from 'node:crypto';
import { OffloadError } from '../../../core/error.js';
import { type Elf, isElf, isZebin, readElf } from '../../../image/elf.js';
import { copyAsLittleEndian, isSpirv } from '../../../spirv/read.js';

/** What is known of how a module was built. */
export interface Contents {
  /** Several if they were linked statically, and none if a foreign binary holds none. */
  spirv: Uint8Array[];
  /** The kernel metadata of a foreign zebin. */
  zeInfo?: string;
  /** Its kernels can address buffers past 4 GiB. */
  largeBuffers: boolean;
}

export interface NativePart {
  code: Uint8Array;
  contents: Contents;
}

/** For each part, its contents with the lengths of its pieces. */
type Index = (Omit<Contents, 'spirv'> & { code: number; spirv: number[] })[];

/** The last byte is the format's version. */
const MARK = Buffer.from('OFFLANE-ZE\0\x01', 'latin1');
const DIGEST_BYTES = 32;

const SECTION_SPIRV = 0xff000009;
/** The ELF type of what Intel's drivers wrote before zebin. */
const TYPE_OPENCL_EXECUTABLE = 0xff04;

function digestOf(bytes: Uint8Array): Buffer {
  return createHash('sha256').update(bytes).digest();
}

function isOurs(bytes: Uint8Array): boolean {
  return MARK.equals(bytes.subarray(-MARK.length));
}

function isIntelExecutable(elf: Elf): boolean {
  return isZebin(elf) || elf.type === TYPE_OPENCL_EXECUTABLE;
}

export function isNativeBinary(bytes: Uint8Array): boolean {
  return isOurs(bytes) || (isElf(bytes) && isIntelExecutable(readElf(bytes)));
}

export function joinNativeBinary(parts: readonly NativePart[]): Uint8Array {
  const index: Index = parts.map(({ code, contents }) => {
    return { ...contents, code: code.length, spirv: contents.spirv.map(({ length }) => length) };
  });
  const json = Buffer.from(JSON.stringify(index));
  const length = new Uint8Array(Uint32Array.of(json.length).buffer);
  const body = Buffer.concat([...parts.flatMap(({ code, contents }) => [code, ...contents.spirv]), json, length]);
  return new Uint8Array(Buffer.concat([body, digestOf(body), MARK]));
}

function isPart({ code, spirv, zeInfo = '', largeBuffers }: Index[number]): boolean {
  const hasLengths = [code, ...spirv].every((length) => Number.isSafeInteger(length) && length > 0);
  return hasLengths && Array.isArray(spirv) && typeof zeInfo === 'string' && typeof largeBuffers === 'boolean';
}

/** Undefined unless it accounts for exactly the bytes before it. */
function readIndex(body: Buffer): Index | undefined {
  try {
    const end = body.length - 4;
    const start = end - body.readUInt32LE(end);
    const index: Index = JSON.parse(body.toString('utf8', start, end));
    const total = index.flatMap(({ code, spirv }) => [code, ...spirv]).reduce((sum, length) => sum + length);
    return index.every(isPart) && total === start ? index : undefined;
  } catch {
    return undefined;
  }
}

/** A driver trusts native code, and may crash on a damaged copy. */
function splitOurs(bytes: Uint8Array): NativePart[] {
  const all = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length - MARK.length);
  const body = all.subarray(0, -DIGEST_BYTES);
  if (!digestOf(body).equals(all.subarray(body.length))) {
    throw new OffloadError('INVALID_IMAGE', 'The native binary has changed since it was saved: build it again.');
  }
  const index = readIndex(body);
  if (!index) throw new OffloadError('INVALID_IMAGE', "The native binary's index is damaged: build it again.");
  let position = 0;
  const take = (length: number) => {
    position += length;
    return new Uint8Array(body.subarray(position - length, position));
  };
  return index.map(({ code, spirv, ...rest }) => ({ code: take(code), contents: { ...rest, spirv: spirv.map(take) } }));
}

function describeForeign(code: Uint8Array): NativePart {
  const { sections } = readElf(code);
  const spirv = sections.filter(({ type, bytes }) => type === SECTION_SPIRV && isSpirv(bytes));
  const metadata = sections.find(({ name }) => name === '.ze_info');
  const zeInfo = metadata && new TextDecoder().decode(metadata.bytes);
  // The other ways of addressing a buffer use 32-bit offsets.
  const largeBuffers = zeInfo !== undefined && !/addrmode: +(stateful|bindless)/.test(zeInfo);
  return { code, contents: { spirv: spirv.map(({ bytes }) => copyAsLittleEndian(bytes)), zeInfo, largeBuffers } };
}

export function splitNativeBinary(bytes: Uint8Array): NativePart[] {
  return isOurs(bytes) ? splitOurs(bytes) : [describeForeign(bytes)];
}
