/** Edits that put loops in a regular form, or copy them. None changes what a function computes. */

import { findDistantUses, findLiveBlocks } from './analysis/liveness.js';
import { depthOf, entriesOf } from './analysis/loop-shape.js';
import { Builder } from './builder.js';
import { cloneBlocks, dropParameters, mapUses, replaceUses, resolve, splitEdge } from './edit.js';
import { FlowGraph, type IncomingEdge } from './flow-graph.js';
import type { Block, Definition, Func, Parameter, Value } from './ir.js';
import { type Loop, LoopForest } from './loops.js';

/** Adds a block that takes the same parameters as another. */
export function addBlockLike(func: Func, { parameters }: Block): Block {
  const block = func.addBlock();
  for (const { type } of parameters) block.addParameter(type);
  return block;
}

const isOneJump = (ways: readonly IncomingEdge[]) => ways.length === 1 && ways[0].source.terminator.kind === 'jump';

/** Leads edges to a header through one block that only jumps on, unless they already come from such a block. */
export function funnel(func: Func, header: Block, ways: readonly IncomingEdge[]): void {
  if (isOneJump(ways)) return;
  const block = addBlockLike(func, header);
  new Builder(func, block).jump(header, [...block.parameters]);
  for (const { edge } of ways) edge.target = block;
}

/** Gives each loop a single entry, from a block that leads nowhere else. */
export function addPreheaders(func: Func): { graph: FlowGraph; forest: LoopForest } {
  const graph = new FlowGraph(func);
  const forest = new LoopForest(graph);
  const blocksBefore = func.blocks.length;
  for (const loop of forest.loops) {
    const entries = entriesOf(loop, graph);
    // Splitting a lone edge leaves its arguments in sight, as the start of each counter.
    if (entries.length === 1 && !isOneJump(entries)) splitEdge(func, entries[0].edge);
    else funnel(func, loop.header, entries);
  }
  if (func.blocks.length === blocksBefore) return { graph, forest };
  const newGraph = new FlowGraph(func);
  return { graph: newGraph, forest: new LoopForest(newGraph) };
}

/** Sends whatever entered the loop to another block, which must take the header's parameters. */
export function enterAt(loop: Loop, graph: FlowGraph, entry: Block): void {
  for (const { edge } of entriesOf(loop, graph)) edge.target = entry;
}

/** Copies one iteration, which goes on to `next` where the loop would go round. Gives the copy of each block. */
export function copyIteration(func: Func, { header, latches, blocks }: Loop, next: Block): Map<Block, Block> {
  const copies = cloneBlocks(func, blocks);
  for (const edge of latches.flatMap((latch) => copies.get(latch)!.terminator.edges)) {
    if (edge.target === copies.get(header)) edge.target = next;
  }
  return copies;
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
    mapUses(user, (used) => (used === value ? replacement : used));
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
      const values = new Set(graph.argumentsOf(parameter).map((arg) => resolve(arg, replacements)));
      values.delete(parameter);
      if (values.size === 1) replacements.set(parameter, [...values][0]);
    }
  }
  if (replacements.size === 0) return;
  dropParameters(func, (parameter) => replacements.has(parameter));
  replaceUses(func, replacements);
}

/**
 * Makes each value that is used after one of these loops an argument of the edges that leave it. An edge's arguments
 * count as used in its source. The next clean-up undoes this.
 */
export function closeLoops(func: Func, graph: FlowGraph, loops: readonly Loop[]): void {
  for (const depth of new Set(loops.map(depthOf).sort((a, b) => b - a))) {
    const level = loops.filter((loop) => depthOf(loop) === depth);
    const owners = new Map(level.flatMap((loop) => [...loop.blocks].map((block) => [block, loop])));
    const inner: Parameter[] = [];
    for (const [value, users] of findDistantUses(graph.order)) {
      const loop = owners.get(value.block);
      const outside = loop ? [...users].filter((user) => !loop.blocks.has(user)) : [];
      if (outside.length > 0) inner.push(...passOutOfLoop(graph, loop!, value, outside));
    }
    dropTrivial(func, graph, inner);
  }
}
