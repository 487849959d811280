import { Builder } from '../builder.js';
import { FlowGraph } from '../flow-graph.js';
import { type Block, Constant, type Edge, type Func } from '../ir.js';

function isReducible(graph: FlowGraph): boolean {
  return graph.order.every((block) => graph.backEdges(block).every(({ source }) => graph.dominates(block, source)));
}

/**
 * The strongly connected parts of a region that have more than one block. This is the second half of Kosaraju's
 * method, for which the graph's reverse post-order serves as the first.
 */
function cyclesIn(graph: FlowGraph, region: readonly Block[]): Block[][] {
  const unclaimed = new Set(region);
  const cycles: Block[][] = [];
  for (const root of region) {
    if (!unclaimed.delete(root)) continue;
    const cycle = [root];
    for (const block of cycle) {
      for (const { source } of graph.incoming(block)) {
        if (unclaimed.delete(source)) cycle.push(source);
      }
    }
    if (cycle.length > 1) cycles.push(cycle.sort((a, b) => graph.position(a) - graph.position(b)));
  }
  return cycles;
}

/** Leads every edge to one of `entries` through one new header, with a parameter that says which was meant. */
function addDispatcher(func: Func, graph: FlowGraph, entries: readonly Block[]): void {
  const header = func.addBlock();
  const choice = header.addParameter('i32');
  const carried = entries.map(({ parameters }) => parameters.map(({ type }) => header.addParameter(type)));
  for (const [index, entry] of entries.entries()) {
    for (const { edge } of graph.incoming(entry)) {
      const args = carried.flatMap((list, other) =>
        other === index ? edge.args : list.map(({ type }) => new Constant(type, 0)),
      );
      edge.target = header;
      edge.args = [new Constant('i32', index), ...args];
    }
  }
  const edgeTo = (index: number): Edge => ({ target: entries[index], args: [...carried[index]] });
  const builder = new Builder(func, header);
  for (let index = 0; index < entries.length - 1; index++) {
    const rest = index === entries.length - 2 ? edgeTo(index + 1) : { target: func.addBlock(), args: [] };
    builder.branch(builder.op('eq', choice, index), edgeTo(index), rest);
    builder.block = rest.target;
  }
}

/** Gives every cycle a single entry. It copies no code, so barriers keep their identity. */
export function makeReducible(func: Func): boolean {
  let changed = false;
  for (let graph = new FlowGraph(func); !isReducible(graph); graph = new FlowGraph(func)) {
    func.blocks = [...graph.order];
    const regions = [graph.order];
    for (const region of regions) {
      for (const cycle of cyclesIn(graph, region)) {
        const members = new Set(cycle);
        const entries = cycle.filter((block) => graph.incoming(block).some(({ source }) => !members.has(source)));
        if (entries.length > 1) addDispatcher(func, graph, entries);
        else regions.push(cycle.filter((block) => block !== entries[0]));
      }
    }
    changed = true;
  }
  return changed;
}
