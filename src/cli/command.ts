import type { ErrorCode, OffloadError } from '../core/error.js';
import { FileError } from '../core/files.js';
import { invalid } from '../runtime/checks.js';

export const ExitCode = { success: 0, failure: 1, usage: 2, badFile: 3, noDevice: 4 } as const;

export interface Option {
  help: string;
  /** What the help calls its value. A flag has none. */
  value?: string;
  short?: string;
  multiple?: boolean;
}

export type OptionValues<Options> = {
  [Name in keyof Options]?: Options[Name] extends { multiple: true }
    ? string[]
    : Options[Name] extends { value: string }
      ? string
      : boolean;
};

/** What a command prints: `data` under --json, and otherwise `text`. */
export interface Report {
  data: unknown;
  text: string;
  failed?: boolean;
}

export interface Command<Options extends Record<string, Option> = Record<string, Option>> {
  /** As the help shows them. One in brackets is optional, and one with dots may repeat. */
  operands: string[];
  options: Options;
  /** Its first operand is a program, to which all that follows belongs, options included. */
  passesOn?: boolean;
  /** More for the help. */
  details?: string;
  run(operands: string[], options: OptionValues<Options>): Promise<Report>;
}

export function defineCommand<const Options extends Record<string, Option>>(command: Command<Options>) {
  return command;
}

const EXIT_CODES: Partial<Record<ErrorCode, number>> = {
  INVALID_ARGUMENT: ExitCode.usage,
  INVALID_IMAGE: ExitCode.badFile,
  INVALID_KERNEL: ExitCode.badFile,
  NO_DEVICE: ExitCode.noDevice,
  UNSUPPORTED: ExitCode.noDevice,
};

export function exitCodeOf(error: OffloadError): number {
  return error instanceof FileError ? ExitCode.badFile : (EXIT_CODES[error.code] ?? ExitCode.failure);
}

/** A terminal keeps it to one line, which an empty text clears. */
export function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
  else if (text) console.error(text);
}

export function secondsIn(option: string, text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw invalid(`${option} is "${text}", not a number such as 0.5`);
  return Number(text);
}
