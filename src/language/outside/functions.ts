/** Plain functions and classes from outside a kernel. Each is compiled from its own text, at each call. */

import type { AnyNode, Class } from 'acorn';
import { attempt } from '../../core/attempt.js';
import { entryOf } from '../assignments.js';
import type { Flow } from '../flow.js';
import { bound } from '../function-methods.js';
import { classConstructor, definePrivateMethods, privateKeysOf } from '../lower/classes.js';
import type { Program, Variables } from '../lower/frame.js';
import { functionValue } from '../lower/functions.js';
import { parseProgram } from '../syntax/program.js';
import type { CallSite } from '../syntax/source.js';
import type { Literal, Static, Val } from '../values.js';
import type { Captures } from './captures.js';
import { inspector, internalOf, locationOf } from './inspector.js';
import { unusable } from './refusals.js';
import { frameAt } from './scripts.js';

export type AnyFunction = (...args: never[]) => unknown;

/** The objects that stand for something to call, such as a `func`. Each gives a value under a name, in a compilation. */
export const callables = new WeakMap<object, (name: string) => (flow: Flow) => Val>();

export function textOf(closure: object): string {
  return Function.prototype.toString.call(closure);
}

export function isNative(closure: object): boolean {
  return /\{\s*\[native code\]\s*\}$/.test(textOf(closure));
}

export function isClass(value: unknown): value is AnyFunction {
  return typeof value === 'function' && /^class\b(?!\s*\()/.test(textOf(value));
}

/** The function is looked for only if an error needs it. */
function siteOf(closure: object): CallSite {
  return {
    get stack() {
      const location = locationOf(closure);
      return location && frameAt(location);
    },
  };
}

const programs = new WeakMap<object, Program>();

export function programOf(closure: AnyFunction): Program {
  return entryOf(programs, closure, () => {
    const { name } = closure;
    const title = `${isClass(closure) ? 'class' : 'function'}${typeof name === 'string' && name ? ` ${name}` : ''}`;
    return { ...parseProgram(title, closure, siteOf(closure), false), closure };
  });
}

function forwards(node: AnyNode | null | undefined): boolean {
  if (node?.type === 'BlockStatement') return node.body.length === 1 && forwards(node.body[0]);
  if (node?.type === 'TryStatement') return forwards(node.block);
  if (node?.type === 'ReturnStatement') return forwards(node.argument);
  if (node?.type === 'MemberExpression') return forwards(node.object) && forwards(node.property);
  return node?.type === 'Identifier' || node?.type === 'Literal';
}

/** Whether a getter only hands on a variable, as those of a bundler's exports do. Calling it costs less than its scopes. */
export function isForwarder(getter: AnyFunction): boolean {
  return isNative(getter) || forwards(attempt(() => programOf(getter))?.source.root.body);
}

function lazily<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

/** What the text of a class has in scope: its own name, and its private names. */
interface ClassScope {
  node: Class;
  variables: Variables;
  self: Static;
}

const classScopes = new WeakMap<Val, () => ClassScope>();

function capturedClass(captures: Captures, maker: AnyFunction, self: Static): Static {
  const { flow } = captures;
  const base = Object.getPrototypeOf(maker);
  const scope = lazily((): ClassScope => {
    const program = programOf(maker);
    const node = program.source.root.body as unknown as Class;
    const parent = node.superClass ? captures.value(base, base.name) : undefined;
    const binding = program.scopes.implicit.get(node)!.self;
    const cells = new Map(binding ? [[binding, { fixed: self }]] : []);
    const variables = { cells, privateKeys: privateKeysOf(node, parent) };
    const prototype = captures.value(maker.prototype, `${maker.name}.prototype`) as Literal;
    const parts = { program, node, variables, parent, prototype, statics: self.properties!() };
    definePrivateMethods(flow, parts);
    Object.assign(self, classConstructor(self, parts));
    return { node, variables, self };
  });
  classScopes.set(self, scope);
  // The first use parses the class, which puts the real members in the place of these.
  self.construct = (...args) => scope().self.construct!(...args);
  self.initialise = (...args) => scope().self.initialise!(...args);
  self.privateKeys = () => scope().variables.privateKeys!;
  self.call = (...args) => scope().self.call!(...args);
  return self;
}

/** A method's text is cut out of its class, whose name, private names and parent it may use. */
function methodContext(captures: Captures, closure: AnyFunction, owner?: object): [Program, Variables] {
  const program = programOf(closure);
  const maker =
    typeof owner === 'function' ? owner : owner && Object.getOwnPropertyDescriptor(owner, 'constructor')?.value;
  const isMethod = isClass(maker) && textOf(maker).includes(textOf(closure));
  const value = isMethod ? captures.value(maker, maker.name) : undefined;
  const scope = value && classScopes.get(value)?.();
  if (!scope) return [program, { cells: new Map() }];
  const home = owner === maker ? scope.self.properties!() : (captures.value(owner, '') as Literal);
  const self = scope.node.id ? { name: scope.node.id.name, value: scope.self } : undefined;
  return [program, { ...scope.variables, method: { home }, self }];
}

function capturedBound(captures: Captures, closure: AnyFunction, name: string): Val | undefined {
  const target = closure.name.startsWith('bound ') && inspector() && internalOf(closure, '[[TargetFunction]]');
  if (!target) return undefined;
  const receiver = captures.value(internalOf(closure, '[[BoundThis]]'), `the \`this\` of ${name}`);
  const args = internalOf<unknown[]>(closure, '[[BoundArgs]]')!.map((each) => captures.value(each, name));
  return bound({ id: captures.flow.nextId() }, captures.value(target, name), receiver, args);
}

export function capturedFunction(captures: Captures, closure: AnyFunction, name: string, owner?: object): Val {
  if (isNative(closure)) return capturedBound(captures, closure, name) ?? unusable(name, 'a built-in function');
  const properties = lazily(() => captures.properties(closure, name));
  const identity = { id: captures.flow.nextId(), name, properties };
  if (isClass(closure)) return capturedClass(captures, closure, { kind: 'static', ...identity });
  const context = lazily(() => methodContext(captures, closure, owner));
  return functionValue(identity, () => {
    const [program, variables] = context();
    return { program, node: program.source.root, variables };
  });
}
