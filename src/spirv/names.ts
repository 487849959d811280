import { Op } from './generated/enums.js';

type Enumeration = Readonly<Record<string, number>>;

const inverses = new WeakMap<Enumeration, Map<number, string>>();

/** The name of a value in one of the generated enumerations, or its number as text if it has none. */
export function nameOf(enumeration: Enumeration, value: number): string {
  let inverse = inverses.get(enumeration);
  if (!inverse) {
    inverse = new Map(Object.entries(enumeration).map(([name, number]) => [number, name]));
    inverses.set(enumeration, inverse);
  }
  return inverse.get(value) ?? String(value);
}

export function opcodeName(opcode: number): string {
  return `Op${nameOf(Op, opcode)}`;
}

/** A name that is not mangled is its own. */
export function demangle(symbol: string): { name: string; parameters: string } {
  const [prefix, length] = /^_Z(\d+)/.exec(symbol) ?? ['', symbol.length];
  const end = prefix.length + Number(length);
  return { name: symbol.slice(prefix.length, end), parameters: symbol.slice(end) };
}
