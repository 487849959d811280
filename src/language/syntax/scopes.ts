/**
 * Resolves every name in a function, or in a whole script. It also marks what build tools add, by shape alone, since no
 * name survives a minifier.
 */
import type { AnyNode, CallExpression, Identifier, Node } from 'acorn';
import { childrenOf, declaredBy, isClass, isFunction, namesIn } from './tree.js';

export interface Binding {
  constant: boolean;
  /** A `var` or a parameter, which exists from the start of its function. */
  hoisted: boolean;
  /** An inner function names it, so it may outlive its scope. */
  captured: boolean;
  /** It has an initialiser or an assignment. */
  assigned: boolean;
  /** How many places give it a value. One that can run again for the same variable counts twice. */
  writes: number;
  owner: Node;
}

/** What a function or a class has without declaring it: `this`, `arguments`, and the name by which it knows itself. */
export type Implicit = Partial<Record<'this' | 'arguments' | 'self', Binding>>;

const LOOPS = new Set(['ForStatement', 'ForOfStatement', 'ForInStatement', 'WhileStatement', 'DoWhileStatement']);
const BLOCKS = new Set([...LOOPS, 'BlockStatement', 'SwitchStatement', 'CatchClause']);
/** These run as functions do. */
const BODIES = new Set(['Program', 'PropertyDefinition', 'StaticBlock']);

function assignedBy(node: AnyNode): Identifier[] {
  if (node.type === 'AssignmentExpression') return namesIn(node.left);
  if (node.type === 'UpdateExpression' && node.argument.type === 'Identifier') return [node.argument];
  if (node.type === 'VariableDeclarator' && node.init) return namesIn(node.id);
  if (node.type !== 'ForOfStatement' && node.type !== 'ForInStatement') return [];
  if (node.left.type !== 'VariableDeclaration') return namesIn(node.left);
  return node.left.kind === 'var' ? declaredBy(node.left) : [];
}

function statementsOf(node: AnyNode): AnyNode[] {
  const statements = node.type === 'SwitchStatement' ? node.cases.flatMap(childrenOf) : childrenOf(node);
  return statements.map((each) => ('declaration' in each && each.declaration) || each);
}

interface Scope {
  node: AnyNode;
  names: Map<string, Binding>;
  outer: Scope | undefined;
  /** The function that it is in. */
  owner: Node;
  /** It is within a loop of that function. */
  repeats: boolean;
}

/** What each name refers to. */
export class Scopes {
  /** Of identifiers, `this` and `super`. Absent for what comes from outside. */
  readonly bindings = new Map<Node, Binding>();
  /** The identifiers that have no binding. */
  readonly free: Identifier[] = [];
  /** What each function, class, block, loop or switch declares. */
  readonly declared = new Map<Node, Binding[]>();
  readonly implicit = new Map<Node, Implicit>();
  /** The inner functions that use something of a function around them. */
  readonly closures = new Set<Node>();
  /** Coverage counters and name helpers, each with the expression that it stands for, if any. */
  readonly artefacts = new Map<Node, AnyNode | undefined>();
  /** Calls that are a name helper's if a minifier has renamed it, and otherwise the user's own. */
  readonly namingCalls = new Set<Node>();
  /** The names that are assigned within each loop. */
  readonly assignedIn = new Map<Node, Identifier[]>();
  readonly assigned: Identifier[] = [];
  #scope: Scope | undefined;

  constructor(root: Node) {
    this.#visit(root as AnyNode);
  }

  #visit(node: AnyNode): void {
    if (node.type === 'CallExpression' && this.#looksLikeNaming(node)) this.namingCalls.add(node);
    if (this.#isCoverageCounter(node)) {
      this.artefacts.set(node, undefined);
    } else if (this.namingCalls.has(node) && /^__name\d*$/.test(((node as CallExpression).callee as Identifier).name)) {
      const [named] = (node as CallExpression).arguments;
      this.artefacts.set(node, named);
      this.#visit(named);
    } else if (node.type === 'Identifier') {
      this.#resolve(node, this.#lookUp(node.name) ?? (node.name === 'arguments' ? this.#own('arguments') : undefined));
    } else if (node.type === 'MetaProperty' || node.type === 'ThisExpression' || node.type === 'Super') {
      this.#resolve(node, this.#own('this'));
    } else {
      const before = this.assigned.length;
      this.#visitChildren(node);
      for (const name of assignedBy(node)) this.#noteAssignment(name, node);
      if (LOOPS.has(node.type)) this.assignedIn.set(node, this.assigned.slice(before));
    }
  }

  #noteAssignment(name: Identifier, { type }: AnyNode): void {
    const binding = this.bindings.get(name);
    this.assigned.push(name);
    if (!binding) return;
    binding.assigned = true;
    binding.writes += type === 'VariableDeclarator' && !(binding.hoisted && this.#scope!.repeats) ? 1 : 2;
  }

  #visitChildren(node: AnyNode): void {
    const outer = this.#scope;
    const id = isFunction(node) || isClass(node) ? node.id : undefined;
    if (id && node.type.endsWith('Declaration')) this.#visit(id);
    if (isFunction(node) || BODIES.has(node.type)) this.#enterFunction(node);
    else if (BLOCKS.has(node.type) || isClass(node)) this.#enter(node, outer!.owner);
    if (BLOCKS.has(node.type) || BODIES.has(node.type)) this.#declareWithin(node);
    if (id && node.type !== 'FunctionDeclaration' && !this.#scope!.names.has(id.name))
      this.implicit.get(node)!.self = this.#declare(id.name, 'const');
    for (const child of childrenOf(node)) if (child !== id) this.#visit(child);
    this.#scope = outer;
  }

  #enter(node: AnyNode, owner: Node): void {
    const outer = this.#scope;
    const repeats = owner !== node && (outer!.repeats || LOOPS.has(node.type));
    this.#scope = { node, names: new Map(), outer, owner, repeats };
    this.declared.set(node, []);
    if (owner === node || isClass(node)) this.implicit.set(node, {});
  }

  #enterFunction(node: AnyNode): void {
    this.#enter(node, node);
    for (const { name } of isFunction(node) ? node.params.flatMap(namesIn) : []) this.#declare(name, 'var').writes++;
    const hoist = (inner: AnyNode): void => {
      if (inner.type === 'VariableDeclaration' && inner.kind === 'var')
        for (const { name } of declaredBy(inner)) this.#declare(name, 'var');
      if (!isFunction(inner) && !isClass(inner)) childrenOf(inner).forEach(hoist);
    };
    childrenOf(node).forEach(hoist);
  }

  #declareWithin(node: AnyNode): void {
    if (node.type === 'CatchClause') for (const { name } of namesIn(node.param)) this.#declare(name, 'let');
    for (const statement of statementsOf(node)) {
      const kind = statement.type === 'VariableDeclaration' ? statement.kind : undefined;
      if (kind === 'var') continue;
      for (const { name } of declaredBy(statement)) this.#declare(name, kind ?? 'let').writes += kind ? 0 : 1;
    }
  }

  #declare(name: string, kind: string, { names, node, owner }: Scope = this.#scope!): Binding {
    if (!names.has(name)) {
      const [constant, hoisted] = [kind === 'const', kind === 'var'];
      names.set(name, { constant, hoisted, captured: false, assigned: false, writes: 0, owner });
      this.declared.get(node)!.push(names.get(name)!);
    }
    return names.get(name)!;
  }

  #lookUp(name: string): Binding | undefined {
    let scope = this.#scope;
    while (scope && !scope.names.has(name)) scope = scope.outer;
    return scope?.names.get(name);
  }

  /** It is declared when it is first named, under a name that no variable can have. */
  #own(name: 'this' | 'arguments'): Binding | undefined {
    let scope = this.#scope;
    while (scope && (scope.owner !== scope.node || scope.node.type === 'ArrowFunctionExpression')) scope = scope.outer;
    if (!scope) return undefined;
    const implicit = this.implicit.get(scope.node)!;
    implicit[name] = this.#declare(` ${name}`, 'const', scope);
    return implicit[name];
  }

  #resolve(node: AnyNode, binding: Binding | undefined): void {
    if (binding) {
      this.bindings.set(node, binding);
      binding.captured ||= binding.owner !== this.#scope!.owner;
      for (let scope = this.#scope!; scope.owner !== binding.owner; scope = scope.outer!)
        this.closures.add(scope.owner);
    } else if (node.type === 'Identifier') {
      this.free.push(node);
    }
  }

  #isFreeName(node: AnyNode): boolean {
    return node.type === 'Identifier' && !this.#lookUp(node.name);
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

  /** esbuild's `__name(() => {}, "twice")`, `__name(twice, "twice")` after a declaration, and `__name(this, "Point")`. */
  #looksLikeNaming({ callee, arguments: args }: CallExpression): boolean {
    if (args.length !== 2 || !this.#isFreeName(callee)) return false;
    const [named, name] = args;
    if (name.type !== 'Literal' || typeof name.value !== 'string') return false;
    return isFunction(named) || isClass(named) || named.type === 'Identifier' || named.type === 'ThisExpression';
  }
}
