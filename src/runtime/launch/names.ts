/** Finds a program's kernels, variables and constants by the names that their C++ source gives them. */
import { readableName } from '../../image/demangle.js';
import { VALUE_PREFIX } from '../../spirv/adapt/device-globals.js';
import { invalid, show } from '../checks.js';

/** For a range that it has rounded up, SYCL launches one of these in the place of the kernel. It may stay mangled. */
const WRAPPER = /^(sycl::detail::|_ZTSN4sycl3_V16detail\d+)(__pf_kernel_wrapper|RoundedRangeKernel)/;
const MOST_NAMES_SHOWN = 40;

const compact = (name: string) => name.replace(/\s+/g, '');

function withoutArguments(name: string): string {
  let depth = 0;
  return [...name]
    .filter((letter) => (letter === '<' ? depth++ < 0 : letter === '>' ? depth-- < 0 : depth === 0))
    .join('');
}

/** Each identifier without its scopes. */
const unqualified = (name: string) => name.replace(/(?<=^|[<,])(\w+::)+/g, '');
const endsAs = (name: string, wanted: string) => name === wanted || name.endsWith(`::${wanted}`);

/** From the closest to the loosest. The last finds the kernels that SYCL makes for a name, as for a reduction. */
const MATCHES: readonly ((name: string, wanted: string) => boolean)[] = [
  (name, wanted) => name === wanted,
  endsAs,
  (name, wanted) => wanted.includes('<') && endsAs(unqualified(name), unqualified(wanted)),
  (name, wanted) => endsAs(withoutArguments(name), wanted),
  (name, wanted) => !WRAPPER.test(name) && isArgument(name, wanted),
  isArgument,
];

function isArgument(name: string, wanted: string): boolean {
  return ['<', ',', '::'].some((before) => ['>', ',', '<'].some((after) => name.includes(before + wanted + after)));
}

export function isWrapper(symbol: string): boolean {
  return WRAPPER.test(readableName(symbol));
}

/** The name of a variable, or of the `device_global` whose memory it is. */
export function variableName(symbol: string): string {
  return readableName(symbol.replace(VALUE_PREFIX, ''));
}

/** The symbols that a user should see: for a `device_global`, its memory and not the pointer to that. */
export function visibleVariables(symbols: readonly string[]): string[] {
  const all = new Set(symbols);
  return [...all].filter((symbol) => !all.has(VALUE_PREFIX + symbol));
}

/** A name that several have is given as their symbols. */
export function listNames(symbols: readonly string[], nameOf = readableName): string {
  const names = symbols.slice(0, MOST_NAMES_SHOWN).map(nameOf);
  const shown = names.map((name, at) => (names.indexOf(name) === names.lastIndexOf(name) ? name : symbols[at]));
  return shown.join(', ') + (symbols.length > names.length ? `, and ${symbols.length - names.length} more` : '');
}

/** Undefined if nothing has the name. It throws if several have it alike. `operation` starts that message. */
export function findSymbol(operation: string, symbols: readonly string[], name: unknown, nameOf = readableName) {
  if (typeof name !== 'string' || name === '') return undefined;
  if (symbols.includes(name)) return name;
  const [wanted, names] = [compact(name), symbols.map((symbol) => compact(nameOf(symbol)))];
  for (const matches of MATCHES) {
    const found = symbols.filter((_, at) => matches(names[at], wanted));
    if (found.length > 1) throw invalid(`${operation}: ${show(name)} could be any of ${listNames(found, nameOf)}`);
    if (found.length === 1) return found[0];
  }
  return undefined;
}
