/** Shows what a launch left in its print buffer. */

import { type Logged, PrintBuffer } from '../../core/signature.js';
import { MiB } from '../bytes.js';
import type { LoadedKernel } from './kernel.js';
import { readLogged } from './logged.js';
import { formatPrintf, joinBytes, type Values } from './printf.js';

export const PRINT_BUFFER_BYTES = MiB;
const CAPACITY = PRINT_BUFFER_BYTES - PrintBuffer.records;

function viewOf(buffer: Uint8Array): DataView {
  return new DataView(buffer.buffer, buffer.byteOffset, PRINT_BUFFER_BYTES);
}

/** The first bytes of an empty print buffer. The rest are zeros. */
export function printBufferHeader(): Uint8Array {
  const header = new Uint8Array(PrintBuffer.records);
  new DataView(header.buffer).setUint32(PrintBuffer.capacity, CAPACITY, true);
  return header;
}

class RecordReader implements Values {
  readonly #view: DataView;
  readonly #end: number;
  readonly #texts: readonly string[];
  #at: number = PrintBuffer.records;

  constructor(view: DataView, end: number, texts: readonly string[]) {
    this.#view = view;
    this.#end = end;
    this.#texts = texts;
  }

  /** The index of the next record's format, or -1 past the last. */
  nextFormat(): number {
    return Number(this.integer()) - 1;
  }

  integer(): bigint {
    this.#at += 8;
    return this.#at <= this.#end ? this.#view.getBigInt64(this.#at - 8, true) : 0n;
  }

  real(): number {
    this.#at += 8;
    return this.#at <= this.#end ? this.#view.getFloat64(this.#at - 8, true) : 0;
  }

  text(): string {
    return this.#texts[Number(this.integer())] ?? '(null)';
  }
}

function showPart(part: string | Logged, reader: RecordReader): string {
  const value = typeof part === 'string' ? part : readLogged(part, reader);
  return Object.is(value, -0) ? '-0' : String(value);
}

/** Prints the records, and leaves the buffer empty. */
export function drainPrintBuffer(kernel: LoadedKernel, buffer: Uint8Array, print?: (text: string) => void): void {
  const view = viewOf(buffer);
  const used = view.getUint32(PrintBuffer.used, true);
  const end = PrintBuffer.records + Math.min(used, CAPACITY);
  const formats = kernel.native?.printFormats ?? [];
  const prints = kernel.signature?.prints ?? [];
  const reader = new RecordReader(view, end, formats);
  let text = '';
  for (let index = reader.nextFormat(); index >= 0; index = reader.nextFormat()) {
    const format = prints[index];
    if (!format) text += formatPrintf(formats[index] ?? '', reader);
    else if (Array.isArray(format)) console.log(format.map((part) => showPart(part, reader)).join(''));
    else
      Reflect.apply(
        console[format.method],
        console,
        format.values.map((value) => readLogged(value, reader)),
      );
  }
  if (text && print) print(joinBytes(text));
  else if (text) process.stdout.write(joinBytes(text));
  if (used > CAPACITY) {
    process.emitWarning(
      `${kernel.name} printed more than the ${CAPACITY} bytes of values that a launch keeps; the rest is lost`,
    );
  }
  buffer.fill(0, PrintBuffer.records, end);
  view.setUint32(PrintBuffer.used, 0, true);
}
