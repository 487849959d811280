import type { Function as FunctionNode, Node } from 'acorn';
import { entryOf } from '../assignments.js';
import type { Flow } from '../flow.js';
import { SOURCE_LIMITS } from '../limits.js';
import { makeList, makeLiteral } from '../literals.js';
import { findProperty } from '../prototypes.js';
import { refuse } from '../syntax/source.js';
import { whyUnsupported } from '../syntax/support.js';
import { type Identity, isObject, type Static, UNDEFINED, type Val } from '../values.js';
import { Frame, type Program, type Variables } from './frame.js';
import { Binder } from './patterns.js';

/** A function's syntax, with the variables that it sees. */
export interface Closure {
  program: Program;
  node: FunctionNode;
  variables: Variables;
}

/** What a call passes beside its arguments. */
export interface Implied {
  this?: Val;
  self?: Val;
}

/** Runs `work` in a new frame, within the scope of a function, a field's initialiser or a static block. */
export function inFrame<T>(
  flow: Flow,
  { program, node, variables }: Omit<Closure, 'node'> & { node: Node },
  implied: Implied,
  work: (frame: Frame) => T,
): T {
  if (
    (flow.calls.length > SOURCE_LIMITS.recursion || flow.depth > SOURCE_LIMITS.nesting * 0.7) &&
    flow.calls.includes(node)
  ) {
    refuse(
      `recursion must end at a depth that is a constant, and within ${SOURCE_LIMITS.recursion} calls. Count the depth in a parameter that starts as a constant, or write a loop`,
    );
  }
  const frame = new Frame(flow, program, variables);
  flow.calls.push(node);
  const result = frame.inScope(node, () => {
    frame.imply(node, 'this', () => implied.this ?? UNDEFINED);
    if (implied.self) frame.imply(node, 'self', () => implied.self!);
    return work(frame);
  });
  flow.calls.pop();
  return result;
}

/** Compiles one call of a function in place, and gives its result. */
export function inline(flow: Flow, closure: Closure, args: readonly Val[], implied: Implied = {}): Val {
  const { node } = closure;
  const { evaluate, executeAll } = flow.walker;
  const reason = whyUnsupported(node as never);
  if (reason) refuse(reason);
  return inFrame(flow, closure, implied, (frame) => {
    frame.imply(node, 'arguments', () => ({ ...makeList(flow, args), frozen: '`arguments` cannot be changed' }));
    new Binder(frame, evaluate, 'initialise').bindEach(node.params, args);
    if (node.body.type !== 'BlockStatement') return evaluate(frame, node.body);
    frame.collecting([frame.returns], () => executeAll(frame, [node.body]));
    return flow.join(frame.returns, UNDEFINED);
  });
}

/** `new`, for a function or a class that has `initialise`. */
export function instantiate(flow: Flow, maker: Static, args: Val[]): Val {
  const prototype = findProperty(flow, maker.properties?.(), 'prototype');
  const made = { ...makeLiteral(flow, 'object', []), prototype: prototype?.kind === 'object' ? prototype : undefined };
  const held = flow.hold(made);
  const result = maker.initialise!(flow, made, args, maker);
  const instance = flow.release(held);
  if (result.kind === 'choice' && result.options.some((option) => !isObject(option)))
    refuse('a constructor must return an object on every path or on none');
  return isObject(result) ? result : instance;
}

/** The closure is asked for at each call, so a function that is never called is never parsed. */
export function functionValue(identity: Identity & Partial<Static>, closureOf: () => Closure): Static {
  const self: Static = {
    kind: 'static',
    name: 'a function',
    ...identity,
    call: (flow, args, receiver) => inline(flow, closureOf(), args, { this: receiver, self }),
    construct: (flow, args) => instantiate(flow, self, args),
    initialise(flow, instance, args, target) {
      const closure = closureOf();
      if (closure.node.type === 'ArrowFunctionExpression') refuse('an arrow function is not a constructor');
      const variables = { cells: new Map(), outer: closure.variables, method: { target } };
      return inline(flow, { ...closure, variables }, args, { this: instance, self });
    },
  };
  return self;
}

const standalone = new WeakMap<Flow, Map<Program, Map<Node, Static>>>();

/**
 * Makes an inner function, which sees the variables that are in scope now. One that uses none of them is made only once,
 * and so can outlast the branch or the loop that it stands in.
 */
export function closeOver(frame: Frame, node: FunctionNode, method?: Variables['method']): Static {
  const { flow, program, variables: outer } = frame;
  const variables = node.type === 'ArrowFunctionExpression' ? outer : { cells: new Map(), outer, method: method ?? {} };
  const make = (identity: Identity): Static => functionValue(identity, () => ({ program, node, variables }));
  if (method || program.scopes.closures.has(node)) return make(flow.newIdentity());
  const byProgram = entryOf(standalone, flow, () => new Map());
  return entryOf(
    entryOf(byProgram, program, () => new Map<Node, Static>()),
    node,
    () => make({ id: flow.nextId() }),
  );
}
