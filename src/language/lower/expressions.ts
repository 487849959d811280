import type {
  AnyNode,
  AssignmentExpression,
  BinaryExpression,
  Identifier,
  LogicalOperator,
  Super,
  TemplateLiteral,
  ThisExpression,
  UpdateExpression,
} from 'acorn';
import type { Value } from '../../ir/ir.js';
import { narrow, orElse } from '../choices.js';
import { readCell } from '../literals.js';
import { isMixed } from '../mixed.js';
import { toCondition, toNumber } from '../numbers/convert.js';
import { binary, unary } from '../numbers/operators.js';
import { getMember, setMember } from '../objects.js';
import { outsideValue } from '../outside/names.js';
import { usable } from '../prototypes.js';
import { refuse } from '../syntax/source.js';
import { whyUnsupported } from '../syntax/support.js';
import { categoryOf, known, type Option, type Primitive, UNDEFINED, type Val } from '../values.js';
import { defineClass } from './classes.js';
import type { Frame } from './frame.js';
import { closeOver } from './functions.js';
import { arrayLiteral, call, chain, construct, evaluateAll, evaluateIfAny, member } from './members.js';
import { objectLiteral } from './object-literals.js';
import { Binder, keyOf } from './patterns.js';

/** What an assignment's left side names. Its object and key are evaluated once, before the right side. */
interface Place {
  read(): Val;
  /** At most once. */
  write(value: Val): void;
}

function placeOf(frame: Frame, node: AnyNode): Place {
  if (node.type === 'Identifier') {
    return { read: () => evaluate(frame, node), write: (value) => frame.at(node, () => frame.assign(node, value)) };
  }
  if (node.type !== 'MemberExpression') {
    return { read: () => UNDEFINED, write: (value) => new Binder(frame, evaluate, 'assign').bind(node, value) };
  }
  if (node.object.type === 'Super') refuse('a property of `super` cannot be assigned. Assign it on `this`');
  const { flow } = frame;
  const object = flow.hold(evaluate(frame, node.object));
  const key = keyOf(frame, node, evaluate);
  return {
    read: () => frame.at(node, () => getMember(flow, readCell(flow, object), key)),
    write: (value) => frame.at(node, () => setMember(flow, flow.release(object), key, value)),
  };
}

function logical(frame: Frame, operator: LogicalOperator, left: Val, right: () => Val): Val {
  const { flow } = frame;
  if (operator === '??') return orElse(flow, left, right);
  const isAnd = operator === '&&';
  const isKept = (option: Option): boolean => (option.kind !== 'known' || Boolean(option.value)) !== isAnd;
  const kept = (): Val => (left.kind === 'boolean' && !isMixed(left) ? known(!isAnd) : narrow(flow, left, isKept));
  return flow.fork(toCondition(flow, left), isAnd ? right : kept, isAnd ? kept : right);
}

function assignment(frame: Frame, { left, operator, right }: AssignmentExpression): Val {
  const place = placeOf(frame, left);
  const assign = (value: Val): Val => {
    const held = frame.flow.hold(value);
    place.write(value);
    return frame.flow.release(held);
  };
  const base = operator.slice(0, -1);
  if (base === '') return assign(evaluate(frame, right));
  if (base === '&&' || base === '||' || base === '??') {
    return logical(frame, base, place.read(), () => assign(evaluate(frame, right)));
  }
  return assign(binary(frame.flow, base, place.read(), evaluate(frame, right)));
}

function update(frame: Frame, { argument, operator, prefix }: UpdateExpression): Val {
  const place = placeOf(frame, argument);
  const held = place.read();
  const isBig = categoryOf(held) === 'bigint';
  const before = isBig ? held : toNumber(frame.flow, held);
  const after = binary(frame.flow, operator[0], before, known(isBig ? 1n : 1));
  place.write(after);
  return prefix ? after : before;
}

function variable(frame: Frame, node: Identifier | ThisExpression | Super, mayBeAbsent = false): Val {
  const { flow, program } = frame;
  const cell = frame.cellOf(node);
  if (cell) return readCell(flow, cell);
  // The variable of a `for...of` has no cell while its array is evaluated.
  if (program.scopes.bindings.has(node)) refuse('this variable is used before it is declared');
  if (node.type !== 'Identifier')
    refuse(
      'an arrow function takes `this` from outside, where a kernel cannot see it. Make the function a method, or write `const self = this` before it and use self',
    );
  const own = frame.innermost(({ self }) => (self?.name === node.name ? self.value : undefined));
  return own ?? usable(outsideValue(flow, program, node, mayBeAbsent));
}

/** `x[i] === undefined` asks whether the index is in range. Minifiers write `void 0`, and may put it first. */
function testsPresence({ operator }: BinaryExpression, other: AnyNode): boolean {
  if (!/^[!=]=/.test(operator)) return false;
  if (other.type === 'Identifier') return other.name === 'undefined';
  return other.type === 'UnaryExpression'
    ? other.operator === 'void'
    : other.type === 'Literal' && other.raw === 'null';
}

function template(frame: Frame, { quasis, expressions }: TemplateLiteral): Val {
  const [first, ...rest] = quasis.map(({ value }) => known(value.cooked ?? ''));
  const pieces = rest.flatMap((text, at) => [evaluate(frame, expressions[at]), text]);
  return pieces.reduce((text, piece) => binary(frame.flow, '+', text, piece), first);
}

function evaluateNode(frame: Frame, node: AnyNode): Val {
  const { flow } = frame;
  switch (node.type) {
    case 'Literal':
      return node.regex ? refuse(whyUnsupported(node)!) : known(node.value as Primitive);
    case 'Identifier':
    case 'ThisExpression':
    case 'Super':
      return variable(frame, node);
    case 'MetaProperty':
      return node.meta.name === 'new' ? (frame.method?.target ?? UNDEFINED) : refuse('a kernel has no import.meta');
    case 'MemberExpression':
      return member(frame, node)[0];
    case 'ChainExpression':
      return chain(frame, node.expression);
    case 'UnaryExpression': {
      const { operator, argument } = node;
      if (operator === 'delete') refuse(whyUnsupported(node)!);
      if (operator !== 'typeof') return unary(flow, operator, evaluate(frame, argument));
      return unary(
        flow,
        operator,
        argument.type === 'Identifier' ? variable(frame, argument, true) : evaluateIfAny(frame, argument),
      );
    }
    case 'BinaryExpression': {
      const left = flow.hold((testsPresence(node, node.right) ? evaluateIfAny : evaluate)(frame, node.left));
      const right = (testsPresence(node, node.left) ? evaluateIfAny : evaluate)(frame, node.right);
      return binary(flow, node.operator, flow.release(left), right);
    }
    case 'LogicalExpression': {
      // `x[i] || 0` is the older way to write `x[i] ?? 0`.
      const hasDefault =
        node.operator === '??' ||
        (node.operator === '||' && node.right.type === 'Literal' && typeof node.right.value === 'number');
      const left = (hasDefault ? evaluateIfAny : evaluate)(frame, node.left);
      return logical(frame, node.operator, left, () => evaluate(frame, node.right));
    }
    case 'ConditionalExpression':
      return flow.fork(
        evaluateCondition(frame, node.test),
        () => evaluate(frame, node.consequent),
        () => evaluate(frame, node.alternate),
      );
    case 'SequenceExpression':
      return node.expressions.map((expression) => evaluate(frame, expression)).at(-1)!;
    case 'AssignmentExpression':
      return assignment(frame, node);
    case 'UpdateExpression':
      return update(frame, node);
    case 'CallExpression':
      return call(frame, node);
    case 'NewExpression':
      return construct(frame, node);
    case 'ArrayExpression':
      return arrayLiteral(frame, node);
    case 'ObjectExpression':
      return objectLiteral(frame, node, evaluate);
    case 'TemplateLiteral':
      return template(frame, node);
    case 'ArrowFunctionExpression':
    case 'FunctionExpression':
      return closeOver(frame, node);
    case 'ClassExpression':
      return defineClass(frame, node);
    default:
      return refuse(whyUnsupported(node) ?? 'this kind of expression is not supported');
  }
}

export function evaluate(frame: Frame, node: AnyNode): Val {
  const { artefacts } = frame.program.scopes;
  if (!artefacts.has(node)) return frame.at(node, () => evaluateNode(frame, node));
  const inner = artefacts.get(node);
  return inner ? evaluate(frame, inner) : UNDEFINED;
}

/** Only the truth of each operand counts here, so `count && big` needs no type that holds both. */
function evaluateTruth(frame: Frame, node: AnyNode): Val {
  const truthOf = (operand: AnyNode) => (): Val => evaluateTruth(frame, operand);
  if (node.type === 'LogicalExpression' && node.operator !== '??') {
    return logical(frame, node.operator, evaluateTruth(frame, node.left), truthOf(node.right));
  }
  if (node.type === 'SequenceExpression') {
    evaluateAll(frame, node.expressions.slice(0, -1));
    return evaluateTruth(frame, node.expressions.at(-1)!);
  }
  const value = evaluate(frame, node);
  if (value.kind === 'known') return known(Boolean(value.value));
  return frame.at(node, () => ({ kind: 'boolean', value: toCondition(frame.flow, value) }));
}

export function evaluateCondition(frame: Frame, node: AnyNode): Value {
  return toCondition(frame.flow, evaluateTruth(frame, node));
}

/** Evaluates for the effects alone. Minifiers write whole `if` statements as expressions, with arms of any type. */
export function perform(frame: Frame, node: AnyNode): Val {
  const arm = (operand: AnyNode) => (): Val => perform(frame, operand);
  const nothing = (): Val => UNDEFINED;
  if (node.type === 'SequenceExpression') {
    for (const expression of node.expressions) perform(frame, expression);
  } else if (node.type === 'ConditionalExpression') {
    frame.flow.fork(evaluateCondition(frame, node.test), arm(node.consequent), arm(node.alternate));
  } else if (node.type === 'LogicalExpression' && node.operator !== '??') {
    const [whenTrue, whenFalse] = node.operator === '&&' ? [arm(node.right), nothing] : [nothing, arm(node.right)];
    frame.flow.fork(evaluateCondition(frame, node.left), whenTrue, whenFalse);
  } else {
    evaluate(frame, node);
  }
  return UNDEFINED;
}
