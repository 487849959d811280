/** Recognises NVIDIA's three kinds of native image, and checks what the driver would trust blindly. */
import { OffloadError } from '../../core/error.js';
import { isElf, readElf } from '../../image/elf.js';
import type { JitInput } from './generated/api.js';

export type NativeFormat = keyof typeof JitInput;

const ELF_HEADER_BYTES = 64;
const CUDA_MACHINE = 190;
const FATBIN_MAGIC = 0xba55ed50;
const FATBIN_HEADER_BYTES = 16;
/** `.version` must be PTX's first directive, and only a licence or a banner comes before it. */
const PTX_PREAMBLE_BYTES = 2 ** 16;

export function bufferOver(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function withoutComments(ptx: string): string {
  return ptx.replace(/\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, ' ');
}

export function nativeFormatOf(bytes: Uint8Array): NativeFormat | undefined {
  const buffer = bufferOver(bytes);
  if (isElf(bytes))
    return bytes.length >= ELF_HEADER_BYTES && buffer.readUInt16LE(18) === CUDA_MACHINE ? 'CUBIN' : undefined;
  if (bytes.length >= FATBIN_HEADER_BYTES && buffer.readUInt32LE(0) === FATBIN_MAGIC) return 'FATBINARY';
  return /^\.version\s+\d+\.\d/.test(withoutComments(buffer.toString('latin1', 0, PTX_PREAMBLE_BYTES)).trimStart())
    ? 'PTX'
    : undefined;
}

/** A cubin runs on its own generation of devices, from its own minor version on. */
export function runsOn(cubin: Uint8Array, computeCapability: number): boolean {
  const abiVersion = cubin[8];
  const builtFor = cubin[abiVersion >= 8 ? 49 : 48];
  return builtFor <= computeCapability && Math.floor(builtFor / 10) === Math.floor(computeCapability / 10);
}

/** The bytes as the driver must get them. It is not told their length, so they must be whole, and PTX must end with a zero. */
export function readyForDriver(bytes: Uint8Array): Uint8Array {
  const format = nativeFormatOf(bytes);
  const buffer = bufferOver(bytes);
  if (format === 'PTX') return Buffer.concat([bytes, Buffer.alloc(1)]);
  if (format === 'CUBIN') readElf(bytes);
  const end =
    format === 'CUBIN'
      ? Number(buffer.readBigUInt64LE(32)) + buffer.readUInt16LE(54) * buffer.readUInt16LE(56)
      : buffer.readUInt16LE(6) + Number(buffer.readBigUInt64LE(8));
  if (end <= bytes.length) return bytes;
  throw new OffloadError(
    'INVALID_IMAGE',
    `This CUDA image has ${bytes.length} bytes, and its header says ${end}. Copy it again, whole.`,
  );
}
