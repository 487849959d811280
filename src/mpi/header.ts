/** What ranks tell each other before data moves: a description of their call, which must agree, or why they cannot make it. */
import { type ErrorCode, OffloadError } from '../core/error.js';

export const HEADER_BYTES = 256;
const FAILURE = /^!(\w+) (.*)$/s;

/** The memory is outside the JavaScript heap, and so never moves. */
export function newBytes(length: number): Buffer {
  return Buffer.from(new ArrayBuffer(length));
}

export function writeHeader(to: Buffer, text: string | Error): Buffer {
  const code = text instanceof OffloadError ? text.code : 'ABORTED';
  to.write(typeof text === 'string' ? text : `!${code} ${text.message}`, 0, HEADER_BYTES - 1);
  return to;
}

export function readHeader(from: Buffer, start = 0): string {
  return from.toString('utf8', start, from.indexOf(0, start));
}

/** The error with which a peer's call failed, if it did. */
export function failureIn(header: string, peer: number): OffloadError | undefined {
  const [, code, message] = FAILURE.exec(header) ?? [];
  return code ? new OffloadError(code as ErrorCode, `rank ${peer} had no data to give: ${message}`) : undefined;
}
