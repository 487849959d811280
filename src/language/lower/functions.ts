import type { Function as FunctionNode } from 'acorn';
import type { Flow } from '../flow.js';
import { refuse } from '../syntax/source.js';
import { UNDEFINED, type Val } from '../values.js';
import { evaluate } from './expressions.js';
import { Frame, type Program, type Variables } from './frame.js';
import { Binder } from './patterns.js';
import { execute } from './statements.js';

/** Catches recursion that makes a new function at each level. */
const MAX_CALL_DEPTH = 100;

function closeOver({ flow, program, variables }: Frame, node: FunctionNode): Val {
  let isRunning = false;
  const call = (_: Flow, args: Val[]): Val => {
    if (isRunning || flow.pending.length > MAX_CALL_DEPTH) refuse('a function cannot call itself. Write a loop');
    isRunning = true;
    const result = inline(flow, program, args, node, variables);
    isRunning = false;
    return result;
  };
  return { kind: 'static', name: 'a function', call, ...flow.newIdentity() };
}

/** Compiles one call of a function in place, and gives its result. */
export function inline(
  flow: Flow,
  program: Program,
  args: readonly Val[],
  node: FunctionNode = program.source.root,
  variables: Variables = { cells: new Map() },
): Val {
  const frame = new Frame(flow, program, variables, closeOver);
  return frame.inScope(node, () => {
    new Binder(frame, evaluate, 'initialise').bindEach(node.params, args);
    if (node.body.type !== 'BlockStatement') return evaluate(frame, node.body);
    frame.collecting([frame.returns], () => execute(frame, node.body));
    return flow.join(frame.returns, UNDEFINED);
  });
}
