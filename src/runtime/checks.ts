/** Checks on what users pass, and the wording of their errors. */

import { inspect } from 'node:util';
import type { ErrorCode } from '../core/error.js';
import { OffloadError } from '../core/error.js';

export function invalid(message: string): OffloadError {
  return new OffloadError('INVALID_ARGUMENT', message);
}

export function disposed(operation: string, what: string): OffloadError {
  return new OffloadError('DISPOSED', `${operation}: ${what} has been disposed of`);
}

export function aborted(signal: AbortSignal, what = 'the wait for the device'): OffloadError {
  return new OffloadError('ABORTED', `${what} was aborted by a signal`, { cause: signal.reason });
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof OffloadError && codes.includes(error.code);
}

/** For a call that gives a promise, and so must not throw. */
export function promising<T>(call: () => Promise<T>): Promise<T> {
  try {
    return call();
  } catch (error) {
    return Promise.reject(error);
  }
}

/** A value as a message quotes it. */
export function show(value: unknown): string {
  if (ArrayBuffer.isView(value)) return `${value.constructor.name}(${(value as Uint8Array).length ?? ''})`;
  return inspect(value, { depth: 1, maxArrayLength: 6, maxStringLength: 60, breakLength: Infinity });
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

/** A misspelt option is refused, since ignoring it would change the result in silence. */
export function checkOptions(operation: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options) || ArrayBuffer.isView(options)) {
    throw invalid(`${operation}: the options are ${show(options)}, not an object`);
  }
  for (const key in options) {
    if (!known.includes(key)) throw invalid(`${operation}: there is no option ${key}; there are ${known.join(', ')}`);
  }
}

export function checkChoice(subject: string, value: unknown, choices: readonly unknown[]): void {
  if (!choices.includes(value))
    throw invalid(`${subject} is ${show(value)}, not one of ${choices.map(show).join(', ')}`);
}

export function checkOptional(subject: string, value: unknown, type: 'boolean' | 'string' | 'function'): void {
  if (value !== undefined && typeof value !== type) throw invalid(`${subject} is ${show(value)}, not a ${type}`);
}

/** `result` is what a function gave that had to make its calls at once. */
export function checkSynchronous(operation: string, result: unknown): void {
  if (!(result instanceof Promise)) return;
  // What it does after its first await may fail, and the error below already says why.
  result.catch(() => {});
  throw invalid(`${operation}: the function must make its calls at once, so it cannot be async`);
}

/** The options of `finish`, `run`, `batch` and the algorithms. */
export interface WaitOptions {
  /** Aborting it rejects the call with `ABORTED`. `finish` leaves the work alone, and the others stop their own. */
  signal?: AbortSignal;
}

export function signalOf(operation: string, options: WaitOptions | undefined): AbortSignal | undefined {
  if (options === undefined) return undefined;
  if (options instanceof AbortSignal) throw invalid(`${operation}: pass the signal as { signal }`);
  checkOptions(operation, options, ['signal']);
  const { signal } = options;
  if (signal !== undefined && typeof signal?.addEventListener !== 'function') {
    throw invalid(`${operation}: signal is ${show(signal)}, not an AbortSignal`);
  }
  return signal;
}
