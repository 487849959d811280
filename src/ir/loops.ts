import type { FlowGraph } from './flow-graph.js';
import type { Block } from './ir.js';

export interface Loop {
  header: Block;
  /** Blocks with an edge back to the header. */
  latches: Block[];
  /** Those of inner loops too, in reverse post-order. */
  blocks: Set<Block>;
  parent: Loop | undefined;
}

/** The natural loops of a function. A cycle with several entries is not one of them. */
export class LoopForest {
  /** Inner loops come before the loops around them. */
  readonly loops: Loop[] = [];
  private readonly innermost = new Map<Block, Loop>();

  constructor(graph: FlowGraph) {
    for (const header of graph.order.toReversed()) {
      const sources = graph.incoming(header).map(({ source }) => source);
      const latches = sources.filter((source) => graph.dominates(header, source));
      if (latches.length > 0) this.addLoop(graph, header, latches);
    }
    for (const block of graph.order) {
      for (let loop = this.loopOf(block); loop; loop = loop.parent) loop.blocks.add(block);
    }
  }

  /** The innermost loop that holds the block. */
  loopOf(block: Block): Loop | undefined {
    return this.innermost.get(block);
  }

  private addLoop(graph: FlowGraph, header: Block, latches: Block[]): void {
    const loop: Loop = { header, latches, blocks: new Set(), parent: undefined };
    this.loops.push(loop);
    this.innermost.set(header, loop);
    const pending = [...latches];
    for (let block = pending.pop(); block; block = pending.pop()) {
      let owner = this.loopOf(block);
      while (owner?.parent) owner = owner.parent;
      if (owner === loop) continue;
      if (owner) owner.parent = loop;
      else this.innermost.set(block, loop);
      for (const { source } of graph.incoming(owner?.header ?? block)) pending.push(source);
    }
  }
}
