/** Members, calls, `new` and `super`, and the chains of them that `?.` can cut short. */

import type { AnyNode, ArrayExpression, CallExpression, Identifier, MemberExpression, NewExpression } from 'acorn';
import { methodOf } from '../arrays/methods.js';
import { arrayOfParts, type Part, spreadInto } from '../arrays/spreads.js';
import { dispatch, dispatchBy, ifPresent, orElse, present } from '../choices.js';
import { functionMethod } from '../function-methods.js';
import { callValue, getMember, getMemberIfAny } from '../objects.js';
import { isNameHelper } from '../outside/names.js';
import { getProperty } from '../prototypes.js';
import { refuse } from '../syntax/source.js';
import type { Choice } from '../values.js';
import { describe, UNDEFINED, type Val } from '../values.js';
import type { Frame } from './frame.js';
import type { Evaluate } from './patterns.js';
import { keyOf, nameOf } from './patterns.js';

/** A value, and the object that it was read from, which a call takes as `this`. */
type Reading = [value: Val, receiver?: Val];

const evaluate: Evaluate = (frame, node) => frame.flow.walker.evaluate(frame, node);

export function evaluateAll(frame: Frame, nodes: readonly (AnyNode | null)[], callee: Val = UNDEFINED): Val[] {
  const { flow } = frame;
  const valuesOf = (node: AnyNode | null): Val[] => {
    if (node?.type !== 'SpreadElement') return [node ? evaluate(frame, node) : UNDEFINED];
    return frame.at(node, () => spreadInto(flow, callee, evaluate(frame, node.argument)));
  };
  return flow.releaseAll(nodes.flatMap((node) => valuesOf(node).map((value) => flow.hold(value))));
}

export function arrayLiteral(frame: Frame, node: ArrayExpression): Val {
  const { flow } = frame;
  const parts = node.elements.map(
    (element): Part =>
      () => {
        if (element?.type !== 'SpreadElement') return { item: element ? evaluate(frame, element) : UNDEFINED };
        return { spread: evaluate(frame, element.argument) };
      },
  );
  return arrayOfParts(flow, parts, (work) => flow.assignments.within(node, work));
}

function readSuper(frame: Frame, node: MemberExpression): Reading {
  const { home } = frame.method ?? {};
  if (!home) refuse('`super` can only be followed in a method that is called on its class or on an instance');
  const [receiver, name] = [evaluate(frame, node.object), nameOf(frame, node, evaluate)];
  return [home.prototype ? getProperty(frame.flow, home.prototype, name, receiver) : UNDEFINED, receiver];
}

/** With `mayLack`, an index that is out of range gives undefined, and not a fault. */
function readMember(frame: Frame, node: MemberExpression, from: Val, mayLack: boolean): Reading {
  const { flow } = frame;
  const held = flow.hold(from);
  const key = keyOf(frame, node, evaluate);
  const object = frame.at(node.object, () => present(flow, flow.release(held)));
  return [
    methodOf(flow, object, key) ??
      functionMethod(flow, object, key) ??
      (mayLack ? getMemberIfAny : getMember)(flow, object, key),
    object,
  ];
}

export function member(frame: Frame, node: MemberExpression, mayLack = false): Reading {
  if (node.object.type === 'Super') return readSuper(frame, node);
  return readMember(frame, node, evaluate(frame, node.object), mayLack);
}

function isParallel(a: Choice, b: Choice): boolean {
  return a.selector === b.selector && a.options.length === b.options.length;
}

function finishCall(frame: Frame, node: CallExpression, reading: Reading): Val {
  const { flow } = frame;
  const held = reading.map((value) => flow.hold(value ?? UNDEFINED));
  const args = evaluateAll(frame, node.arguments, reading[0]);
  const [callee, receiver] = flow.releaseAll(held);
  return frame.calling(node, () => {
    if (callee.kind !== 'choice' || receiver?.kind !== 'choice' || !isParallel(callee, receiver))
      return callValue(flow, callee, args, { receiver });
    // Each method is compiled once, for just those of the objects that have it.
    return dispatchBy(flow, receiver, callee.options, (some, method) =>
      callValue(flow, method, args, { receiver: some }),
    );
  });
}

export function call(frame: Frame, node: CallExpression): Val {
  const { callee } = node;
  const { flow, program } = frame;
  if (program.scopes.namingCalls.has(node) && isNameHelper(flow, program, callee as Identifier))
    return evaluate(frame, node.arguments[0]);
  if (callee.type === 'Super') {
    const args = evaluateAll(frame, node.arguments);
    return frame.calling(node, () => frame.method!.start!(args));
  }
  const isMethod = callee.type === 'MemberExpression';
  return finishCall(frame, node, isMethod ? frame.at(callee, () => member(frame, callee)) : [evaluate(frame, callee)]);
}

export function construct(frame: Frame, node: NewExpression): Val {
  const { flow } = frame;
  const [callee, ...args] = evaluateAll(frame, [node.callee, ...node.arguments]);
  const make = (maker: Val): Val => {
    if (maker.kind === 'choice') return dispatch(flow, maker, make);
    if (maker.kind === 'static' && maker.construct) return maker.construct(flow, args);
    return refuse(`${maker.kind === 'static' ? maker.name : describe(maker)} is not a constructor`);
  };
  return frame.calling(node, () => make(callee));
}

/** Evaluates a link of a chain, and hands it to the rest. A `?.` that finds nothing skips all of the rest. */
function link(frame: Frame, node: AnyNode, mayLack: boolean, rest: (reading: Reading) => Val): Val {
  if (node.type !== 'MemberExpression' && node.type !== 'CallExpression') return rest([evaluate(frame, node)]);
  const base = node.type === 'MemberExpression' ? node.object : node.callee;
  if (base.type === 'Super')
    return rest(
      node.type === 'MemberExpression' ? frame.at(node, () => readSuper(frame, node)) : [evaluate(frame, node)],
    );
  const onwards = (reading: Reading): Val => {
    const step = (): Reading =>
      node.type === 'MemberExpression'
        ? readMember(frame, node, reading[0], mayLack)
        : [finishCall(frame, node, reading)];
    return rest(frame.at(node, step));
  };
  return link(frame, base, node.optional, ([value, receiver]) => {
    if (!node.optional) return onwards([value, receiver]);
    return ifPresent(
      frame.flow,
      value,
      (there) => onwards([there, receiver]),
      () => UNDEFINED,
    );
  });
}

export function chain(frame: Frame, node: AnyNode, mayLack = false): Val {
  return link(frame, node, mayLack, ([value]) => value);
}

/** Evaluates an operand that is about to be tested for undefined, which is what an index out of range then gives. */
export function evaluateIfAny(frame: Frame, node: AnyNode): Val {
  if (node.type === 'ChainExpression') return frame.at(node, () => chain(frame, node.expression, true));
  // Coverage tools put a counter before each operand.
  if (node.type === 'SequenceExpression') {
    evaluateAll(frame, node.expressions.slice(0, -1));
    return evaluateIfAny(frame, node.expressions.at(-1)!);
  }
  // In `a[i] ?? b[i] ?? 0`, the first `??` is such an operand, and so is its right side.
  if (node.type === 'LogicalExpression' && node.operator === '??')
    return frame.at(node, () =>
      orElse(frame.flow, evaluateIfAny(frame, node.left), () => evaluateIfAny(frame, node.right)),
    );
  return node.type === 'MemberExpression' ? frame.at(node, () => member(frame, node, true)[0]) : evaluate(frame, node);
}
