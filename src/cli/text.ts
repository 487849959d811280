/** The shapes that the commands' output takes. */

const BYTE_UNITS = ['bytes', 'KiB', 'MiB', 'GiB', 'TiB'];

export function formatBytes(bytes: number): string {
  const power = BYTE_UNITS.findLastIndex((_, index) => index === 0 || bytes >= 1024 ** index);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${BYTE_UNITS[power]}`;
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}

export function section(title: string, ...parts: string[]): string {
  return [title, ...parts.filter(Boolean).map(indent)].join('\n');
}

/** Labels and their values, in two columns. A row with no value is left out. */
export function columns(rows: readonly (readonly [label: string, value: string | undefined])[]): string {
  const shown = rows.filter(([, value]) => value);
  const width = Math.max(0, ...shown.map(([label]) => label.length)) + 2;
  return shown
    .map(([label, value]) => label.padEnd(width) + value!.replaceAll('\n', `\n${' '.repeat(width)}`))
    .join('\n');
}

/** The names of the flags that are set. */
export function listFlags(flags: object): string {
  return Object.entries(flags)
    .filter(([, isSet]) => isSet)
    .map(([name]) => name)
    .join(', ');
}

/** `JSON.stringify` writes -0 as 0, so a string that no name or path can be stands in for it. */
const NEGATIVE_ZERO = '\0-0';

function jsonValueOf(value: unknown): unknown {
  if (Object.is(value, -0)) return NEGATIVE_ZERO;
  const lacksNumber = typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value));
  return lacksNumber ? String(value) : value;
}

/** What JSON has no number for becomes a string: a bigint, NaN or an infinity. */
export function toJson(data: unknown): string {
  return JSON.stringify(data, (_, value) => jsonValueOf(value), 2).replaceAll(JSON.stringify(NEGATIVE_ZERO), '-0.0');
}

/** Names from a file must not be able to drive the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);
}
