/** The syntax that a kernel never supports. */
import type { AnyNode } from 'acorn';
import { SOURCE_LIMITS } from '../limits.js';
import { NESTED_TOO_DEEPLY, type Source } from './source.js';
import { childrenOf, isFunction } from './tree.js';

const UNSUPPORTED: Partial<Record<AnyNode['type'], string>> = {
  AwaitExpression: 'a kernel cannot await',
  ImportExpression: 'a kernel cannot import. Import what it needs at the top of the file',
  TaggedTemplateExpression: 'tagged templates are not supported',
  TryStatement: 'a kernel cannot catch exceptions. Remove the try',
  WithStatement: '`with` is not supported',
};

export function whyUnsupported(node: AnyNode): string | undefined {
  if (node.type === 'UnaryExpression' && node.operator === 'delete') return '`delete` is not supported';
  if (isFunction(node) && (node.async || node.generator)) return 'async functions and generators are not supported';
  if (node.type === 'Literal' && node.regex) return 'regular expressions are not supported';
  if (node.type === 'VariableDeclaration' && node.kind.endsWith('using')) return '`using` is not supported';
  return UNSUPPORTED[node.type];
}

/**
 * Goes level by level, so it takes no stack itself. With `whole`, it refuses what is unsupported even in a branch that a
 * constant rules out. That is for a kernel's own body: a function that it calls may serve other callers in such a branch.
 */
export function checkSyntax(source: Source, whole: boolean): void {
  let level = [source.root as AnyNode];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > SOURCE_LIMITS.nesting) throw source.error(level[0], NESTED_TOO_DEEPLY);
    const refused = whole && level.find(whyUnsupported);
    if (refused) throw source.error(refused, whyUnsupported(refused)!);
    level = level.flatMap(childrenOf);
  }
}
