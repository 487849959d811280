/** Questions about a syntax tree. */
import type { AnyNode, Function as FunctionNode, Identifier, Node, Pattern } from 'acorn';

function isNode(value: unknown): value is AnyNode {
  return typeof (value as Node | null)?.type === 'string';
}

export function isFunction(node: AnyNode): node is Extract<AnyNode, FunctionNode> {
  return ['ArrowFunctionExpression', 'FunctionExpression', 'FunctionDeclaration'].includes(node.type);
}

export function isClass(node: AnyNode): node is Extract<AnyNode, { type: 'ClassDeclaration' | 'ClassExpression' }> {
  return node.type === 'ClassDeclaration' || node.type === 'ClassExpression';
}

const NOT_VARIABLES = ['label', 'key', 'property', 'meta', 'imported', 'exported'];

/** Leaves out the identifiers that are not variables. */
export function childrenOf(node: AnyNode): AnyNode[] {
  const skipped = 'computed' in node && node.computed ? [] : NOT_VARIABLES;
  const children: AnyNode[] = [];
  for (const [key, field] of Object.entries(node)) {
    if (typeof field !== 'object' || skipped.includes(key)) continue;
    for (const child of Array.isArray(field) ? field : [field]) if (isNode(child)) children.push(child);
  }
  return children;
}

export function namesIn(pattern: Pattern | null | undefined): Identifier[] {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern];
    case 'ArrayPattern':
      return pattern.elements.flatMap(namesIn);
    case 'ObjectPattern':
      return pattern.properties.flatMap((member) => namesIn(member.type === 'Property' ? member.value : member));
    case 'AssignmentPattern':
      return namesIn(pattern.left);
    case 'RestElement':
      return namesIn(pattern.argument);
    default:
      return [];
  }
}

/** The names that a statement declares, other than through the statements within it. */
export function declaredBy(node: AnyNode): Identifier[] {
  if (node.type === 'VariableDeclaration') return node.declarations.flatMap(({ id }) => namesIn(id));
  if (node.type === 'ImportDeclaration') return node.specifiers.map(({ local }) => local);
  if (node.type === 'FunctionDeclaration' || node.type === 'ClassDeclaration') return node.id ? [node.id] : [];
  return [];
}
