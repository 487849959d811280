/** Puts loops in the form that masked execution relies on. No pass may run after this, since it would undo the form. */

import { findDistantUses, findLiveBlocks } from '../../ir/analysis/liveness.js';
import { forEachUseList, replaceUses, resolve } from '../../ir/edit.js';
import { FlowGraph, type IncomingEdge } from '../../ir/flow-graph.js';
import type { Block, Definition, Func, Parameter, Value } from '../../ir/ir.js';
import { type Loop, LoopForest } from '../../ir/loops.js';

/** Leads edges to a header through one block that only jumps on, unless they already come from such a block. */
function funnel(func: Func, header: Block, incoming: readonly IncomingEdge[]): void {
  if (incoming.length === 1 && incoming[0].source.terminator.kind === 'jump') return;
  const block = func.addBlock();
  const args = header.parameters.map(({ type }) => block.addParameter(type));
  block.terminator = { kind: 'jump', operands: [], edges: [{ target: header, args }] };
  for (const { edge } of incoming) edge.target = block;
}

/** Gives each loop one way in and one way back, each an unconditional jump. Lanes gather there for the next iteration. */
export function addPreheadersAndLatches(func: Func): void {
  const graph = new FlowGraph(func);
  const forest = new LoopForest(graph);
  for (const { header, blocks } of forest.loops) {
    const incoming = graph.incoming(header);
    const entering = incoming.filter(({ source }) => !blocks.has(source));
    const returning = incoming.filter(({ source }) => blocks.has(source));
    funnel(func, header, entering);
    funnel(func, header, returning);
  }
}

/** Makes the users outside a loop take one of its values through parameters of the blocks that leave it. */
function passOutOfLoop(graph: FlowGraph, loop: Loop, value: Definition, users: readonly Block[]): Parameter[] {
  const live = [...findLiveBlocks(graph, users, (block) => loop.blocks.has(block))];
  const isExit = (block: Block): boolean => graph.incoming(block).some(({ source }) => loop.blocks.has(source));
  const exits = live.filter(isExit);
  const takers = exits.length === 1 ? exits : live.filter((block) => isExit(block) || graph.incoming(block).length > 1);
  const parameters = new Map(takers.map((block) => [block, block.addParameter(value.type)]));

  const valueIn = (block: Block): Value => {
    if (loop.blocks.has(block)) return value;
    let above = exits.length === 1 ? exits[0] : block;
    while (!parameters.has(above)) above = graph.immediateDominator(above)!;
    return parameters.get(above)!;
  };
  for (const user of users) {
    const replacement = valueIn(user);
    forEachUseList(user, (values) => {
      for (let index = values.indexOf(value); index >= 0; index = values.indexOf(value)) values[index] = replacement;
    });
  }
  for (const block of takers) {
    for (const { source, edge } of graph.incoming(block)) edge.args.push(valueIn(source));
  }
  return [...parameters.values()].filter(({ block }) => !isExit(block));
}

/** Removes those of the parameters that always receive one value. A join would otherwise make it varying. */
function dropTrivial(func: Func, graph: FlowGraph, parameters: readonly Parameter[]): void {
  const replacements = new Map<Value, Value>();
  for (let before = -1; before < replacements.size; ) {
    before = replacements.size;
    for (const parameter of parameters.filter((each) => !replacements.has(each))) {
      const index = parameter.block.parameters.indexOf(parameter);
      const incoming = graph.incoming(parameter.block);
      const values = new Set(incoming.map(({ edge }) => resolve(edge.args[index], replacements)));
      values.delete(parameter);
      if (values.size !== 1) continue;
      replacements.set(parameter, [...values][0]);
      parameter.block.parameters.splice(index, 1);
      for (const { edge } of incoming) edge.args.splice(index, 1);
    }
  }
  replaceUses(func, replacements);
}

/**
 * Lanes leave a loop at different times, and each must keep the values of its own last iteration. With every such value
 * an argument of the edge that leaves, that is the same as any other join. An edge's arguments count as used in its source.
 */
export function closeLoops(func: Func, graph: FlowGraph, forest: LoopForest): void {
  const depthOf = (loop: Loop | undefined): number => (loop ? 1 + depthOf(loop.parent) : 0);
  const deepest = Math.max(0, ...forest.loops.map(depthOf));
  for (let depth = deepest; depth > 0; depth--) {
    const inner: Parameter[] = [];
    for (const [value, users] of findDistantUses(graph.order)) {
      const loop = forest.loopOf(value.block);
      if (!loop || depthOf(loop) !== depth) continue;
      const outside = [...users].filter((user) => !loop.blocks.has(user));
      if (outside.length > 0) inner.push(...passOutOfLoop(graph, loop, value, outside));
    }
    dropTrivial(func, graph, inner);
  }
}
