/**
 * Resolves every name in a function, and refuses what is never supported. It sees all of the source, also the branches
 * that a constant rules out. It also marks what build tools add, by shape alone, since no name survives a minifier.
 */

import type { AnyNode, CallExpression, Function as FunctionNode, Identifier, Node, Pattern } from 'acorn';
import { SCALAR_TYPES } from '../../core/types.js';
import { isGlobal } from '../context/globals.js';
import { SOURCE_LIMITS } from '../limits.js';
import { NESTED_TOO_DEEPLY, type Source } from './source.js';

export interface Binding {
  constant: boolean;
  /** A `var` or a parameter, which exists from the start of its function. */
  hoisted: boolean;
  /** An inner function names it, so it may outlive its scope. */
  captured: boolean;
  /** It has an initialiser or an assignment. */
  assigned: boolean;
  owner: Node;
}

const REMEDIES: ReadonlyMap<string, string> = new Map([
  ['undefined', 'Give the variable a first value, such as NaN or -1'],
  ['arguments', 'Name the parameters'],
  ['Atomics', 'Use k.atomic'],
  ['Object', 'Copy an object with a spread, as in { ...p }'],
  ['parseInt', 'Write Math.trunc'],
]);

function remedyFor(name: string): string {
  if (Object.hasOwn(SCALAR_TYPES, name)) return `Write k.${name}`;
  const isBuiltIn = /^[A-Z]/.test(name) && Object.getOwnPropertyDescriptor(globalThis, name)?.enumerable === false;
  if (isBuiltIn) return 'Of the built-in objects, a kernel has only Math, Number, BigInt, Array and the typed arrays';
  return `Add \`use: { ${name} }\` to the options, and write k.${name}`;
}

const UNSUPPORTED: Partial<Record<AnyNode['type'], string>> = {
  AwaitExpression: 'a kernel cannot await',
  ChainExpression: '?. is not supported, as nothing in a kernel is null. Write a plain .',
  ClassDeclaration: 'classes are not supported. Use an object literal or a struct',
  ClassExpression: 'classes are not supported. Use an object literal or a struct',
  DebuggerStatement: 'a kernel cannot be stopped in the debugger. Print with k.print(...)',
  ForInStatement: 'for...in is not supported. Use for...of or a counting loop',
  ImportExpression: 'a kernel cannot import. Pass what it needs through `use`',
  MetaProperty: 'import.meta and new.target are not supported',
  Super: '`super` is not supported',
  TaggedTemplateExpression: 'tagged templates are not supported',
  ThisExpression: 'a kernel has no `this`. Pass the value as an argument or through `use`',
  ThrowStatement: 'a kernel cannot throw. Write a flag to an output array and return',
  TryStatement: 'a kernel has no exceptions to catch. Remove the try',
  WithStatement: '`with` is not supported',
};

const UNSUPPORTED_OPERATORS = new Set(['typeof', 'delete', 'in', 'instanceof']);
const BLOCKS = new Set(['BlockStatement', 'ForStatement', 'ForOfStatement', 'SwitchStatement']);
const LOOPS = new Set(['ForStatement', 'ForOfStatement', 'WhileStatement', 'DoWhileStatement']);

function isNode(value: unknown): value is AnyNode {
  return typeof (value as Node | null)?.type === 'string';
}

function isFunction(node: AnyNode): node is Extract<AnyNode, FunctionNode> {
  return ['ArrowFunctionExpression', 'FunctionExpression', 'FunctionDeclaration'].includes(node.type);
}

/** Leaves out the identifiers that are not variables. */
function childrenOf(node: AnyNode): AnyNode[] {
  const computed = 'computed' in node && node.computed;
  const skipped = computed ? [] : ['label', 'key', 'property'];
  const children: AnyNode[] = [];
  for (const [key, field] of Object.entries(node)) {
    if (typeof field !== 'object' || skipped.includes(key)) continue;
    for (const child of Array.isArray(field) ? field : [field]) if (isNode(child)) children.push(child);
  }
  return children;
}

/** Goes level by level, so it takes no stack itself. */
function checkNesting(source: Source): void {
  let level = [source.root as AnyNode];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > SOURCE_LIMITS.nesting) throw source.error(level[0], NESTED_TOO_DEEPLY);
    level = level.flatMap(childrenOf);
  }
}

function namesIn(pattern: Pattern | null): Identifier[] {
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

function assignedBy(node: AnyNode): Identifier[] {
  if (node.type === 'AssignmentExpression') return namesIn(node.left);
  if (node.type === 'UpdateExpression' && node.argument.type === 'Identifier') return [node.argument];
  if (node.type === 'VariableDeclarator' && node.init) return namesIn(node.id);
  return [];
}

interface Scope {
  node: AnyNode;
  names: Map<string, Binding>;
  outer: Scope | undefined;
  /** The function that it is in. */
  owner: Node;
}

/** What each name in a function refers to. */
export class Scopes {
  /** Absent for the globals that a kernel may name. */
  readonly bindings = new Map<Identifier, Binding>();
  /** What each function, block, loop or switch declares. */
  readonly declared = new Map<Node, Binding[]>();
  /** Coverage counters and name helpers, each with the expression that it stands for, if any. */
  readonly artefacts = new Map<Node, AnyNode | undefined>();
  /** The names that are assigned within each loop. */
  readonly assignedIn = new Map<Node, Identifier[]>();
  readonly #source: Source;
  readonly #assigned: Identifier[] = [];
  #scope: Scope | undefined;

  constructor(source: Source) {
    this.#source = source;
    checkNesting(source);
    this.#visit(source.root as AnyNode);
  }

  #visit(node: AnyNode): void {
    if (this.#isCoverageCounter(node)) {
      this.artefacts.set(node, undefined);
    } else if (node.type === 'CallExpression' && this.#isNameHelper(node)) {
      this.artefacts.set(node, node.arguments[0]);
      this.#visit(node.arguments[0]);
    } else if (node.type === 'Identifier') {
      this.#resolve(node);
    } else {
      this.#checkSupport(node);
      const before = this.#assigned.length;
      this.#visitChildren(node);
      for (const name of assignedBy(node)) this.#noteAssignment(name);
      if (LOOPS.has(node.type)) this.assignedIn.set(node, this.#assigned.slice(before));
    }
  }

  #noteAssignment(name: Identifier): void {
    const binding = this.bindings.get(name);
    if (binding) binding.assigned = true;
    this.#assigned.push(name);
  }

  #visitChildren(node: AnyNode): void {
    const outer = this.#scope;
    if (isFunction(node)) this.#enterFunction(node);
    else if (BLOCKS.has(node.type)) this.#enterBlock(node);
    for (const child of childrenOf(node)) {
      if (node.type !== 'FunctionExpression' || child !== node.id) this.#visit(child);
    }
    this.#scope = outer;
  }

  #checkSupport(node: AnyNode): void {
    let message = UNSUPPORTED[node.type];
    if ('operator' in node && UNSUPPORTED_OPERATORS.has(node.operator))
      message = `\`${node.operator}\` is not supported`;
    if (isFunction(node) && (node.async || node.generator))
      message = 'async functions and generators are not supported';
    if (node.type === 'Property' && node.kind !== 'init') message = 'getters and setters are not supported';
    if (node.type === 'Literal' && node.regex) message = 'regular expressions are not supported';
    if (node.type === 'Literal' && node.raw === 'null') message = 'a kernel has no null. Use NaN, -1 or a boolean';
    if (node.type === 'VariableDeclaration' && node.kind.endsWith('using')) message = '`using` is not supported';
    if (message) throw this.#source.error(node, message);
  }

  #enter(node: AnyNode, owner: Node): void {
    this.#scope = { node, names: new Map(), outer: this.#scope, owner };
    this.declared.set(node, []);
  }

  #enterFunction(node: Extract<AnyNode, FunctionNode>): void {
    this.#enter(node, node);
    for (const name of node.params.flatMap(namesIn)) this.#declare(name, 'var');
    const hoist = (inner: AnyNode): void => {
      if (inner.type === 'VariableDeclaration' && inner.kind === 'var') this.#declareAll(inner);
      if (!isFunction(inner)) childrenOf(inner).forEach(hoist);
    };
    hoist(node.body);
  }

  #enterBlock(node: AnyNode): void {
    this.#enter(node, this.#scope!.owner);
    const statements = node.type === 'SwitchStatement' ? node.cases.flatMap(childrenOf) : childrenOf(node);
    for (const statement of statements) {
      if (statement.type === 'VariableDeclaration' && statement.kind !== 'var') this.#declareAll(statement);
      if (statement.type === 'FunctionDeclaration') this.#declare(statement.id!, 'let');
    }
  }

  #declareAll({ declarations, kind }: Extract<AnyNode, { type: 'VariableDeclaration' }>): void {
    for (const name of declarations.flatMap(({ id }) => namesIn(id))) this.#declare(name, kind);
  }

  #declare({ name }: Identifier, kind: string): void {
    const { names, node, owner } = this.#scope!;
    if (names.has(name)) return;
    const binding = { constant: kind === 'const', hoisted: kind === 'var', captured: false, assigned: false, owner };
    names.set(name, binding);
    this.declared.get(node)!.push(binding);
  }

  #lookUp(name: string): Binding | undefined {
    let scope = this.#scope;
    while (scope && !scope.names.has(name)) scope = scope.outer;
    return scope?.names.get(name);
  }

  #resolve(node: Identifier): void {
    const { name } = node;
    const binding = this.#lookUp(name);
    if (binding) {
      this.bindings.set(node, binding);
      binding.captured ||= binding.owner !== this.#scope!.owner;
    } else if (!isGlobal(name)) {
      const remedy = REMEDIES.get(name) ?? remedyFor(name);
      throw this.#source.error(node, `\`${name}\` is from outside the function, which is compiled alone. ${remedy}`);
    }
  }

  #isFreeName(node: AnyNode): boolean {
    return node.type === 'Identifier' && !this.#lookUp(node.name) && !isGlobal(node.name);
  }

  /** istanbul's `cov().s[8]++` and `cov().b[2][0]++`. */
  #isCoverageCounter(node: AnyNode): boolean {
    if (node.type !== 'UpdateExpression') return false;
    let counters: AnyNode = node.argument;
    while (counters.type === 'MemberExpression' && counters.computed) counters = counters.object;
    if (counters.type !== 'MemberExpression' || counters === node.argument) return false;
    const { object, property } = counters;
    if (property.type !== 'Identifier' || !['s', 'f', 'b'].includes(property.name)) return false;
    return object.type === 'CallExpression' && object.arguments.length === 0 && this.#isFreeName(object.callee);
  }

  /** esbuild's `__name(() => {}, "twice")`, and `__name(twice, "twice")` after a declaration. */
  #isNameHelper({ callee, arguments: args }: CallExpression): boolean {
    if (args.length !== 2 || !this.#isFreeName(callee)) return false;
    const [named, name] = args;
    if (name.type !== 'Literal' || typeof name.value !== 'string') return false;
    if (named.type !== 'Identifier') return isFunction(named);
    const block = this.#scope!.node;
    const statements = block.type === 'SwitchStatement' ? block.cases.flatMap(childrenOf) : childrenOf(block);
    return statements.some((other) => other.type === 'FunctionDeclaration' && other.id?.name === named.name);
  }
}
