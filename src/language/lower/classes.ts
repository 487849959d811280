/** Classes. An instance is an object literal with a prototype, so it costs no memory, and each method is inlined. */
import type { AnyNode, Class, MethodDefinition, Property, PropertyDefinition, StaticBlock } from 'acorn';
import type { Flow } from '../flow.js';
import { makeLiteral } from '../literals.js';
import { accessor, defineProperty, findProperty, isAccessor, privateKey, usable } from '../prototypes.js';
import { refuse } from '../syntax/source.js';
import { describe, type Identity, isObject, type Literal, type Static, UNDEFINED, type Val } from '../values.js';
import { Frame, type Program, type Variables } from './frame.js';
import { closeOver, functionValue, inFrame, inline, instantiate } from './functions.js';
import { nameOf } from './patterns.js';

export interface ClassParts {
  program: Program;
  node: Class;
  /** What its members see. */
  variables: Variables;
  parent: Val | undefined;
  prototype: Literal;
  statics: Literal;
}

function privateNameOf(member: AnyNode): string[] {
  return 'key' in member && member.key.type === 'PrivateIdentifier' ? [`#${member.key.name}`] : [];
}

/** The key of each private name of a class and of those that it extends. */
export function privateKeysOf({ body }: Class, parent: Val | undefined): Map<string, string> {
  const inherited = (parent?.kind === 'static' && parent.privateKeys?.()) || new Map<string, string>();
  const own = body.body.flatMap(privateNameOf).map((name): [string, string] => {
    return [name, privateKey(name, (key) => key.length <= (inherited.get(name)?.length ?? 0))];
  });
  return new Map([...inherited, ...own]);
}

/** What a property holds once a method, a getter or a setter has been defined over what it held. */
export function withMethod(held: Val | undefined, kind: string, method: Val, identity: () => Identity): Val {
  if (kind !== 'get' && kind !== 'set') return method;
  const before = isAccessor(held) ? held.accessor : undefined;
  return accessor(identity(), kind === 'get' ? method : before?.get, kind === 'set' ? method : before?.set);
}

/** Defines a method, a getter or a setter of a class or of an object literal. */
export function defineMethod(frame: Frame, home: Literal, member: MethodDefinition | Property): void {
  const { flow } = frame;
  const name = nameOf(frame, member, flow.walker.evaluate);
  const held = home.cells.has(name) ? findProperty(flow, home, name) : undefined;
  const method = closeOver(frame, member.value as MethodDefinition['value'], { home });
  defineProperty(
    flow,
    home,
    name,
    withMethod(held, member.kind, method, () => flow.newIdentity()),
  );
}

/** For a class from outside, whose other methods are on its prototype already. */
export function definePrivateMethods(flow: Flow, { program, node, variables, prototype, statics }: ClassParts): void {
  const identity = (): Identity => ({ id: flow.nextId() });
  for (const member of node.body.body) {
    const [name] = privateNameOf(member);
    if (!name || member.type !== 'MethodDefinition') continue;
    const [home, key] = [member.static ? statics : prototype, variables.privateKeys!.get(name)!];
    const closure = {
      program,
      node: member.value,
      variables: { cells: new Map(), outer: variables, method: { home } },
    };
    const method = functionValue(identity(), () => closure);
    home.cells.set(key, { fixed: withMethod(home.cells.get(key)?.fixed, member.kind, method, identity) });
  }
}

/** Runs a field's initialiser or a static block. */
function runMember(
  flow: Flow,
  parts: ClassParts,
  node: PropertyDefinition | StaticBlock,
  on: Literal,
  self: Val,
): void {
  const home = on === parts.statics ? on : parts.prototype;
  const variables = { cells: new Map(), outer: parts.variables, method: { home } };
  inFrame(flow, { program: parts.program, node, variables }, { this: self }, (frame) => {
    if (node.type === 'StaticBlock') return flow.walker.executeAll(frame, node.body);
    return frame.at(node, () => {
      defineProperty(
        flow,
        on,
        nameOf(frame, node, flow.walker.evaluate),
        node.value ? flow.walker.evaluate(frame, node.value) : UNDEFINED,
      );
    });
  });
}

/** The instance is made before any constructor runs, and is handed down to the base class. */
export function classConstructor(self: Static, parts: ClassParts): Pick<Static, 'call' | 'construct' | 'initialise'> {
  const { program, node, parent, prototype } = parts;
  const members = node.body.body;
  const own = members.find((member) => member.type === 'MethodDefinition' && member.kind === 'constructor');
  const initialise = (flow: Flow, instance: Literal, args: Val[], target: Static): Val => {
    const start = (forParent: Val[]): Val => {
      if (parent) {
        if (usable(parent).kind !== 'static' || !(parent as Static).initialise)
          refuse(`a class in a kernel cannot extend ${parent.kind === 'static' ? parent.name : describe(parent)}`);
        const made = (parent as Static).initialise!(flow, instance, forParent, target);
        if (isObject(made) && made !== instance) refuse('the constructor of a base class cannot return another object');
      }
      for (const member of members)
        if (member.type === 'PropertyDefinition' && !member.static) runMember(flow, parts, member, instance, instance);
      return instance;
    };
    if (!own || !parent) start(args);
    if (!own) return UNDEFINED;
    const variables = { cells: new Map(), outer: parts.variables, method: { home: prototype, target, start } };
    return inline(flow, { program, node: (own as MethodDefinition).value, variables }, args, { this: instance });
  };
  return {
    initialise,
    construct: (flow, args) => instantiate(flow, self, args),
    call: () => refuse('a class cannot be called without `new`'),
  };
}

function inheriting(flow: Flow, prototype: Val | undefined): Literal {
  return { ...makeLiteral(flow, 'object', []), prototype: prototype?.kind === 'object' ? prototype : undefined };
}

/** A class that is declared within a kernel. */
export function defineClass(outer: Frame, node: Class): Val {
  const { flow, program } = outer;
  return outer.inScope(node, () => {
    const parent = node.superClass ? flow.walker.evaluate(outer, node.superClass) : undefined;
    const inherited = parent?.kind === 'static' ? parent.properties?.() : undefined;
    const [statics, prototype] = [inherited, findProperty(flow, inherited, 'prototype')].map((each) =>
      inheriting(flow, each),
    );
    const privateKeys = privateKeysOf(node, parent);
    const variables = { cells: new Map(), outer: outer.variables, privateKeys };
    const name = node.id?.name ?? 'a class';
    const self: Static = {
      kind: 'static',
      name,
      properties: () => statics,
      privateKeys: () => privateKeys,
      ...flow.newIdentity(),
    };
    const parts = { program, node, variables, parent, prototype, statics };
    Object.assign(self, classConstructor(self, parts));
    statics.cells.set('prototype', { fixed: prototype });
    prototype.cells.set('constructor', { fixed: self });
    outer.imply(node, 'self', () => self);
    const frame = new Frame(flow, program, variables);
    for (const member of node.body.body) {
      if (member.type === 'MethodDefinition' && member.kind !== 'constructor')
        frame.at(member, () => defineMethod(frame, member.static ? statics : prototype, member));
    }
    for (const member of node.body.body) {
      if (member.type === 'StaticBlock' || (member.type === 'PropertyDefinition' && member.static))
        runMember(flow, parts, member, statics, self);
    }
    return self;
  });
}
