/**
 * What Offlane knows of another compiler's kernel beyond what its SPIR-V said. The notes are written into the module as
 * it is opened, so that a saved binary keeps them. They are a stored format.
 */
import { attempt } from '../core/attempt.js';
import type { KernelParameter } from '../core/parameters.js';
import { Op } from './generated/enums.js';
import type { SpirvModule } from './module.js';
import { invalidModule, readString } from './read.js';

export interface KernelNotes {
  /** The places, among the parameters that the source gave the kernel, of those that its compiler dropped. */
  dropped?: number[];
  /** The texts of the assertions that it can reach. Its last parameter then takes a `FaultRecord`. */
  assertions?: string[];
}

/** Each note is an `OpString` that starts with this, and goes on with a list in JSON: its kind, a kernel's name, a value. */
const PREFIX = 'offlane.note:';

/** A text serves every kernel of the module that has assertions. */
export type Note = ['dropped', string, number[]] | ['asserts', string] | ['text', string];

export function noteText(note: Note): string {
  return PREFIX + JSON.stringify(note);
}

function isPlaces(value: unknown, kept: number): value is number[] {
  if (!Array.isArray(value)) return false;
  const follows = (place: number, at: number) => Number.isInteger(place) && place > (value[at - 1] ?? -1);
  return value.every(follows) && !(value.at(-1) >= kept + value.length);
}

export function readNotes(
  module: SpirvModule,
): (kernel: { name: string; parameters: KernelParameter[] }) => KernelNotes {
  const [texts, asserting, dropped] = [[] as string[], new Set<string>(), new Map<string, unknown>()];
  for (const { operands } of module.inPreamble(Op.String)) {
    const text = readString(operands, 0);
    if (!text.startsWith(PREFIX)) continue;
    const note: unknown = attempt(() => JSON.parse(text.slice(PREFIX.length)));
    if (!Array.isArray(note) || typeof note[1] !== 'string') throw invalidModule("one of Offlane's notes is damaged");
    if (note[0] === 'text') texts.push(note[1]);
    else if (note[0] === 'asserts') asserting.add(note[1]);
    else if (note[0] === 'dropped') dropped.set(note[1], note[2]);
  }
  return ({ name, parameters }) => {
    const [asserts, places] = [asserting.has(name), dropped.get(name)];
    const hasPlaces = isPlaces(places, parameters.length - Number(asserts));
    if ((asserts && parameters.at(-1)?.kind !== 'pointer') || (places !== undefined && !hasPlaces)) {
      throw invalidModule(`Offlane's notes on "${name}" do not suit its parameters`);
    }
    return { ...(hasPlaces && { dropped: places }), ...(asserts && { assertions: texts }) };
  };
}

/**
 * A failed assertion leaves these bit fields as the `detail` of its fault record, since compilers merge the calls that
 * report several. All but the line count the kernel's texts from 1, with 0 for one that is not known.
 */
export const ASSERTION_FIELDS = { condition: 0, file: 14, func: 28, line: 42 } as const;
export const MOST_ASSERTION_TEXTS = 2 ** 14 - 1;

export function describeAssertion(texts: readonly string[], detail: bigint): string {
  const [condition, file, func] = (['condition', 'file', 'func'] as const).map(
    (field): string | undefined =>
      texts[Number((detail >> BigInt(ASSERTION_FIELDS[field])) & BigInt(MOST_ASSERTION_TEXTS)) - 1],
  );
  // OpenMP's runtime reports its own faults with no line, and their text in the place of the function.
  if (func && detail >> BigInt(ASSERTION_FIELDS.line) === 0n) return func;
  const place = `${file ? `${file}:` : 'line '}${detail >> BigInt(ASSERTION_FIELDS.line)}`;
  return `${condition ? `assert(${condition})` : 'an assertion'} failed at ${place}${func ? `, in ${func}` : ''}`;
}
