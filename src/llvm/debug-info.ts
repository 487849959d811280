/** Reads the little of a module's debugging information that is of use: names, types and lines. */
import { resolve } from 'node:path';
import { quoteLine } from '../core/source-lines.js';
import type { Module } from './module.js';
import { nameOf } from './read/scanner.js';

/** Chains of metadata are followed no further, since they might be circles. */
const MOST_LINKS = 64;

export const FLOAT_BITS = new Map([
  ['float', 32],
  ['double', 64],
]);

/** Gives the text of a file of the source. */
export type TextOf = (path: string) => string | undefined;

export class DebugInfo {
  readonly #metadata: Module['metadata'];

  constructor({ metadata }: Module) {
    this.#metadata = metadata;
  }

  field(node: string | undefined, name: string): string | undefined {
    const value = new RegExp(`[( ]${name}: ("[^"]*"|[!\\w]+)`).exec(this.#metadata.get(node ?? '') ?? '')?.[1];
    return value?.startsWith('"') ? nameOf(value) : value;
  }

  /** With its namespaces and the arguments of its template. */
  sourceName(subprogram: string | undefined): string {
    const parts: string[] = [];
    for (let node = subprogram, links = 0; node && links < MOST_LINKS; node = this.field(node, 'scope'), links++) {
      parts.unshift(this.field(node, 'name') ?? '');
    }
    return parts.filter(Boolean).join('::');
  }

  parameterTypes(subprogram: string | undefined): string[] {
    const list = this.#metadata.get(this.field(this.field(subprogram, 'type'), 'types') ?? '') ?? '';
    return list.match(/null|!\d+/g)?.slice(1) ?? [];
  }

  /** Looks through qualifiers, typedefs and one pointer. CUDA's vectors are structs with names such as `float4`. */
  floatBits(type: string): number | undefined {
    let [node, pointers] = [type, 0];
    for (let links = 0; this.field(node, 'baseType') && links < MOST_LINKS; links++) {
      if (this.field(node, 'tag') === 'DW_TAG_pointer_type') pointers++;
      node = this.field(node, 'baseType')!;
    }
    return pointers === 1 ? FLOAT_BITS.get(this.field(node, 'name')?.replace(/[1-4]$/, '') ?? '') : undefined;
  }

  /** Describes a location for a message. Within a file that `textOf` does not give, it goes by the call that led there. */
  line(location: string, textOf: TextOf): string | undefined {
    for (let node: string | undefined = location, links = 0; node && links < MOST_LINKS; links++) {
      const [line, column] = ['line', 'column'].map((name) => Number(this.field(node, name) ?? 0));
      const file = this.field(this.field(node, 'scope'), 'file');
      const name = this.field(file, 'filename') ?? '';
      const path = name.startsWith('<') ? name : resolve(this.field(file, 'directory') ?? '', name);
      const text = textOf(path)?.split('\n', line)[line - 1];
      if (text) return `${quoteLine(text, Math.max(column - 1, 0), column)}\n  at ${path}:${line}:${column}`;
      node = this.field(node, 'inlinedAt');
    }
    return undefined;
  }
}
