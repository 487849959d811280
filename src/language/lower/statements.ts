import type {
  AnyNode,
  BreakStatement,
  ContinueStatement,
  DoWhileStatement,
  ForInStatement,
  ForOfStatement,
  ForStatement,
  Node,
  SwitchStatement,
  VariableDeclaration,
  WhileStatement,
} from 'acorn';
import { HOLES } from '../arrays/receiver.js';
import { countUpTo } from '../arrays/sequences.js';
import { dispatchAll } from '../choices.js';
import type { Flow, Path } from '../flow.js';
import { makeList, readCell } from '../literals.js';
import { toCondition } from '../numbers/convert.js';
import { binary } from '../numbers/operators.js';
import { hasNothingToCopy, itemsOf, keysOf, sequenceOf } from '../objects.js';
import { refuse } from '../syntax/source.js';
import { whyUnsupported } from '../syntax/support.js';
import { type Cell, categoryOf, describe, known, UNDEFINED, type Val } from '../values.js';
import { defineClass } from './classes.js';
import { evaluate, evaluateCondition, perform } from './expressions.js';
import type { Frame, Target } from './frame.js';
import { closeOver } from './functions.js';
import { Binder } from './patterns.js';
import { unroll } from './unrolling.js';

type Labels = readonly string[];

/** Runs `work` as a statement that `break` may leave, and goes on after it. */
function breakable(frame: Frame, labels: Labels, implicit: boolean, work: (target: Target) => void): void {
  const target: Target = { labels, implicit, breaks: [] };
  frame.targets.push(target);
  frame.collecting([target.breaks], () => work(target));
  frame.targets.pop();
  frame.flow.join(target.breaks);
}

/** Runs a loop's body once, up to where `continue` leads. */
function iterate(frame: Frame, target: Target, body: AnyNode): void {
  const continues: Path[] = [];
  target.continues = continues;
  frame.collecting([continues], () => execute(frame, body));
  frame.flow.join(continues);
}

/** The variables in scope that a loop's text assigns, from an offset on. */
function assignedIn(loop: Node, frame: Frame, from = loop.start): Cell[] {
  const names = frame.program.scopes.assignedIn.get(loop)!;
  return names.flatMap((name) => (name.start >= from && frame.cellOf(name)) || []);
}

function loop(frame: Frame, node: ForStatement | WhileStatement | DoWhileStatement, labels: Labels): void {
  const { flow } = frame;
  const { init, update } = node.type === 'ForStatement' ? node : { init: null, update: null };
  if (init?.type === 'VariableDeclaration') declare(frame, init);
  else if (init) perform(frame, init);
  if (!flow.reachable) return;
  breakable(frame, labels, true, (target) => {
    const test = (): void => {
      if (node.test && flow.reachable) flow.leaveIf(evaluateCondition(frame, node.test), false, target.breaks);
    };
    const site =
      node.type === 'ForStatement' && node.test
        ? flow.assignments.within(node, () => flow.assignments.site)
        : undefined;
    const round = (): void => {
      iterate(frame, target, node.body);
      if (site?.unrolls && flow.reachable) frame.renew(node);
      if (update && flow.reachable) perform(frame, update);
    };
    if (site?.unrolls) return unroll(flow, site, () => evaluateCondition(frame, node.test!), round);
    const body = (): void => {
      if (node.type !== 'DoWhileStatement') test();
      round();
      if (node.type === 'DoWhileStatement') test();
    };
    flow.repeat(assignedIn(node, frame, init?.end), body, site);
  });
}

/** What `for...in` goes through. */
function keysIn(flow: Flow, object: Val): Val {
  if (object.kind === 'choice') return dispatchAll(flow, object, (option) => keysIn(flow, option));
  if (hasNothingToCopy(object)) return makeList(flow, []);
  if (object.kind === 'array' && object.length.kind !== 'known')
    refuse('for...in gives indices as strings. Use for...of or a counting loop');
  if ('holesFrom' in object && object.holesFrom) refuse(HOLES);
  const keys = new Set<string>();
  for (let each: Val | undefined = object; each; each = each.kind === 'object' ? each.prototype : undefined) {
    const own = categoryOf(each) === 'array' ? itemsOf(flow, each).map((_, at) => String(at)) : keysOf(each);
    for (const key of own) keys.add(key);
  }
  return makeList(flow, [...keys].map(known));
}

function forOf(frame: Frame, node: ForOfStatement | ForInStatement, labels: Labels): void {
  const { flow } = frame;
  const { left, right } = node;
  const given = evaluate(frame, right);
  const array = node.type === 'ForOfStatement' ? given : frame.at(right, () => keysIn(flow, given));
  const held = flow.hold(array);
  const sequence = frame.at(
    right,
    () => sequenceOf(flow, held) ?? refuse(`for...of needs an array, not ${describe(array)}`),
  );
  const declares = left.type === 'VariableDeclaration';
  const binder = new Binder(frame, evaluate, declares ? 'initialise' : 'assign');
  breakable(frame, labels, true, (target) => {
    const visit = (index: Val): void => {
      frame.inScope(node, () => {
        binder.bind(
          declares ? left.declarations[0].id : left,
          frame.at(right, () => sequence.at(index)),
        );
        iterate(frame, target, node.body);
      });
    };
    countUpTo(flow, { ...sequence, assigned: assignedIn(node, frame) }, visit);
  });
  flow.release(held);
}

function switchOn(frame: Frame, { cases }: SwitchStatement, subject: Cell, labels: Labels): void {
  const { flow } = frame;
  hoistFunctions(
    frame,
    cases.flatMap(({ consequent }) => consequent),
  );
  breakable(frame, labels, true, ({ breaks }) => {
    const entries = cases.map((): Path[] => []);
    for (const [at, { test }] of cases.entries()) {
      if (!test || !flow.reachable) continue;
      const matches = frame.at(test, () => binary(flow, '===', evaluate(frame, test), readCell(flow, subject)));
      flow.leaveIf(toCondition(flow, matches), true, entries[at]);
    }
    flow.leave(entries[cases.findIndex(({ test }) => !test)] ?? breaks);
    for (const [at, { consequent }] of cases.entries()) {
      flow.join(entries[at]);
      for (const statement of consequent) execute(frame, statement);
    }
  });
}

function jump(frame: Frame, { type, label }: BreakStatement | ContinueStatement): void {
  const isBreak = type === 'BreakStatement';
  const target = frame.targets.findLast(({ labels, implicit, continues }) => {
    return label ? labels.includes(label.name) : isBreak ? implicit : continues;
  })!;
  frame.flow.leave(isBreak ? target.breaks : target.continues!);
}

function declare(frame: Frame, { kind, declarations }: VariableDeclaration): void {
  const binder = new Binder(frame, evaluate, 'initialise');
  for (const { id, init } of declarations) {
    if (init || kind !== 'var') binder.bind(id, init ? evaluate(frame, init) : UNDEFINED);
  }
}

function hoistFunctions(frame: Frame, statements: readonly AnyNode[]): void {
  for (const statement of statements) {
    if (statement.type === 'FunctionDeclaration') frame.initialise(statement.id!, closeOver(frame, statement));
  }
}

function executeNode(frame: Frame, node: AnyNode, labels: Labels): unknown {
  const { flow } = frame;
  const arm = (statement?: AnyNode | null) => (): Val => {
    if (statement) execute(frame, statement);
    return UNDEFINED;
  };
  switch (node.type) {
    case 'ExpressionStatement':
      return perform(frame, node.expression);
    case 'VariableDeclaration':
      return declare(frame, node);
    case 'BlockStatement':
      return frame.inScope(node, () => executeAll(frame, node.body));
    case 'ClassDeclaration':
      return frame.initialise(node.id!, defineClass(frame, node));
    case 'ThrowStatement':
      return flow.fail('it reached a throw');
    case 'IfStatement':
      return flow.fork(evaluateCondition(frame, node.test), arm(node.consequent), arm(node.alternate));
    case 'ForStatement':
    case 'WhileStatement':
    case 'DoWhileStatement':
      return frame.inScope(node, () => loop(frame, node, labels));
    case 'ForInStatement':
    case 'ForOfStatement':
      return forOf(frame, node, labels);
    case 'SwitchStatement': {
      const subject = flow.hold(evaluate(frame, node.discriminant));
      frame.inScope(node, () => switchOn(frame, node, subject, labels));
      return flow.release(subject);
    }
    case 'LabeledStatement': {
      // A loop takes its labels too, for `continue`.
      const all = [...labels, node.label.name];
      return breakable(frame, all, false, () => execute(frame, node.body, all));
    }
    case 'BreakStatement':
    case 'ContinueStatement':
      return jump(frame, node);
    case 'ReturnStatement': {
      const value = node.argument ? evaluate(frame, node.argument) : UNDEFINED;
      return flow.leave(frame.returns, value);
    }
    case 'EmptyStatement':
    case 'DebuggerStatement':
    case 'FunctionDeclaration':
      return undefined;
    default:
      return refuse(whyUnsupported(node) ?? 'this kind of statement is not supported');
  }
}

export function execute(frame: Frame, node: AnyNode, labels: Labels = []): void {
  if (frame.flow.reachable) frame.at(node, () => executeNode(frame, node, labels));
}

export function executeAll(frame: Frame, statements: readonly AnyNode[]): void {
  hoistFunctions(frame, statements);
  for (const statement of statements) execute(frame, statement);
}
