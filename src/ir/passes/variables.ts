/** Builds SSA form for mutable variables, by Cytron's method. */
import type { FlowGraph } from '../flow-graph.js';
import { type Block, Constant, type Value } from '../ir.js';
import type { Type } from '../types.js';

export class Variable {
  readonly type: Type;
  /** The blocks that write it. */
  readonly writers = new Set<Block>();
  /** Whether some block reads it before writing it. If none does, it needs no block parameters. */
  crossesBlocks = false;
  /** The writes so far that may still dominate a later block, oldest first. */
  readonly writes: { block: Block; value: Value }[] = [];

  constructor(type: Type) {
    this.type = type;
  }
}

function dominanceFrontiers(graph: FlowGraph): Map<Block, Block[]> {
  const frontiers = new Map<Block, Block[]>(graph.order.map((block) => [block, []]));
  for (const block of graph.order) {
    const top = graph.immediateDominator(block);
    for (const { source } of graph.incoming(block)) {
      for (let runner = source; runner !== top; runner = graph.immediateDominator(runner)!) {
        const frontier = frontiers.get(runner)!;
        if (frontier.at(-1) === block) break;
        frontier.push(block);
      }
    }
  }
  return frontiers;
}

/** Visit the blocks in the graph's `dominatorOrder`: `enter` each, `read` and `write` in it, then `leave` it. */
export class Renamer {
  private readonly merged = new Map<Block, Variable[]>();
  private readonly graph: FlowGraph;

  constructor(graph: FlowGraph, variables: readonly Variable[]) {
    this.graph = graph;
    const frontiers = dominanceFrontiers(graph);
    for (const variable of variables.filter(({ crossesBlocks }) => crossesBlocks)) {
      const changing = new Set(variable.writers);
      for (const writer of changing) {
        for (const join of frontiers.get(writer)!) {
          if (!this.merged.has(join)) this.merged.set(join, []);
          const merged = this.merged.get(join)!;
          if (merged.at(-1) !== variable) merged.push(variable);
          changing.add(join);
        }
      }
    }
  }

  enter(block: Block): void {
    for (const variable of this.merged.get(block) ?? []) this.write(variable, block, block.addParameter(variable.type));
  }

  leave(block: Block): void {
    for (const edge of block.terminator.edges) {
      const merged = this.merged.get(edge.target);
      if (merged) edge.args = edge.args.concat(merged.map((variable) => this.read(variable, block)));
    }
  }

  /** A variable that was never written holds zero. */
  read({ type, writes }: Variable, block: Block): Value {
    while (writes.length > 0 && !this.graph.dominates(writes[writes.length - 1].block, block)) writes.pop();
    return writes.at(-1)?.value ?? new Constant(type, 0);
  }

  write({ writes }: Variable, block: Block, value: Value): void {
    writes.push({ block, value });
  }
}
