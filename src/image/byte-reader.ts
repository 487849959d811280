import { OffloadError } from '../core/error.js';

export function startsWith(bytes: Uint8Array, magic: readonly number[]): boolean {
  return magic.every((byte, index) => bytes[index] === byte);
}

/** The longest name or option that a container may hold. Strings may overlap, so this bounds the time to read them. */
const MOST_STRING_BYTES = 2 ** 16;

/** Reads little-endian fields of a container. Whatever lies outside it is `INVALID_IMAGE`. */
export class ByteReader {
  readonly bytes: Buffer;
  private readonly format: string;

  /** `format` names the container in errors. */
  constructor(bytes: Uint8Array, format: string) {
    this.bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.format = format;
  }

  invalid(problem: string): OffloadError {
    return new OffloadError('INVALID_IMAGE', `Invalid ${this.format}: ${problem}.`);
  }

  /** A view, not a copy. */
  slice(offset: number, length: number, what: string): Buffer {
    if (offset + length > this.bytes.length) {
      throw this.invalid(`${what} takes ${length} bytes at offset ${offset}, past the end at ${this.bytes.length}`);
    }
    return this.bytes.subarray(offset, offset + length);
  }

  /** A 64-bit value past 2^53 is rounded, which leaves it too large for any offset or size. */
  unsigned(offset: number, size: 1 | 2 | 4 | 8): number {
    const field = this.slice(offset, size, 'a field');
    return size === 8 ? Number(field.readBigUInt64LE()) : field.readUIntLE(0, size);
  }

  /** The bytes of a string, up to its NUL. */
  string(offset: number): Buffer {
    const rest = this.bytes.subarray(offset, offset + MOST_STRING_BYTES);
    const length = rest.indexOf(0);
    if (length < 0) throw this.invalid(`the string at offset ${offset} has no end`);
    return rest.subarray(0, length);
  }
}
