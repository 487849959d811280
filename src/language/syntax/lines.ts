/** The source lines by which a fault or a race says where it happened. */
import { fileURLToPath } from 'node:url';
import type { Node } from 'acorn';
import { entryUrl, packageVersion } from '../../core/location.js';
import type { SourceLine } from '../../core/signature.js';
import type { Source } from './source.js';

/** A signature holds no path, so that a saved kernel and the cache's keys do not depend on where a file lies. */
const locators = new WeakMap<SourceLine, () => string | undefined>();
/** Finding a place reads its file. */
const shown = new WeakMap<SourceLine, string>();
const lines = new WeakMap<Node, SourceLine>();

export function lineOf(source: Source, node: Node): SourceLine {
  if (!lines.has(node)) {
    const line = source.line(node);
    locators.set(line, source.locator(node));
    lines.set(node, line);
  }
  return lines.get(node)!;
}

/** Whether it lies in one of the algorithms' own kernels, whose text would tell their caller nothing. */
export function isOwnLine(line: SourceLine): boolean {
  return packageVersion() !== undefined && showLine(line).includes(`\n  at ${fileURLToPath(entryUrl(''))}`);
}

/** The quotation, and below it the place in the file if the kernel was defined in this process. */
export function showLine(line: SourceLine): string {
  if (!shown.has(line)) shown.set(line, `${line.quote}\n  ${locators.get(line)?.() ?? line.at}`);
  return shown.get(line)!;
}
