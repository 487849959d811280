/** The options that a user may give clang. None of them can make it write a file, or run or load a program. */
import { OffloadError } from '../../core/error.js';

export type SourceLanguage = 'opencl' | 'cuda';

const ALLOWED =
  /^-([DUI].|O[0-3sz]$|w$|W[a-z][-\w+=]+$|cl-[-\w+=.]+$|std=[\w+]+$|f(no-)?(fast-math|wrapv|strict-aliasing|unroll-loops)$|ffp-contract=[a-z-]+$)/s;
/** These take the next word as their value. */
const WITH_VALUE = ['-D', '-U', '-I', '-include', '-isystem'];
export const takesValue = (flag: string) => WITH_VALUE.includes(flag);
/** nvcc's spellings, and those that mean nothing once the IR has been read. */
const SYNONYMS = new Map([
  ['--use_fast_math', ['-ffast-math']],
  ['-use_fast_math', ['-ffast-math']],
  ['--fmad=false', ['-ffp-contract=off']],
  ['-fmad=false', ['-ffp-contract=off']],
  ['-g', []],
  ['-lineinfo', []],
]);
/** Each device gets code of its own, whichever GPU nvcc was told of. */
const ARCHITECTURE = /^(-arch|--gpu-architecture)=\w+$/;

const invalid = (problem: string) => new OffloadError('INVALID_ARGUMENT', `Cannot compile the source: ${problem}.`);

/** Words are parted by spaces, except within double quotes, as OpenCL has it. No shell is involved. */
export function splitOptions(text: string): string[] {
  if (text.split('"').length % 2 === 0) throw invalid('its options have a quotation mark that is not closed');
  return (text.match(/(?:"[^"]*"|[^\s"])+/g) ?? []).map((word) => word.replaceAll('"', ''));
}

export function parseOptions(options: string | readonly string[]): string[] {
  const words = (typeof options === 'string' ? splitOptions(options) : options).values();
  const flags: string[] = [];
  for (const word of words) {
    if (takesValue(word)) {
      const { value } = words.next();
      // clang would read more options from a file that is named after an @.
      if (!value || value.startsWith('@'))
        throw invalid(`the option ${word} needs a value, which does not start with @`);
      flags.push(word, value);
    } else if (ALLOWED.test(word) || SYNONYMS.has(word)) flags.push(...(SYNONYMS.get(word) ?? [word]));
    else if (/^--std=[\w+]+$/.test(word)) flags.push(word.slice(1));
    else if (!ARCHITECTURE.test(word)) {
      const known = '-D, -U, -I, -include, -isystem, -O0 to -O3, -cl-*, -std=, -W*, -w, -ffast-math and -ffp-contract=';
      throw invalid(`the option ${JSON.stringify(word)} is not supported; the usual ones are ${known}`);
    }
  }
  if (flags.some((flag) => flag.includes('\0'))) throw invalid('an option holds a NUL character');
  return flags;
}

/** Those of the flags that a device's own compiler should hear of too. */
export function buildOptionsOf(language: SourceLanguage, flags: readonly string[]): string {
  const isFast = flags.some((flag) => /^-(cl-fast-relaxed-math|cl-unsafe-math-optimizations|ffast-math)$/.test(flag));
  if (isFast) return '-cl-fast-relaxed-math';
  const roundsCorrectly = language === 'cuda' || flags.includes('-cl-fp32-correctly-rounded-divide-sqrt');
  return roundsCorrectly ? '-foffload-fp32-prec-div' : '';
}
