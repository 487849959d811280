import { OffloadError } from '../core/error.js';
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

/** Each loop lists the blocks of all those within it, so the work grows with the square of the nesting. */
const MOST_NESTING = 255;

/** The natural loops of a function. A cycle with several entries is not one of them. */
export class LoopForest {
  /** Inner loops come before the loops around them. */
  readonly loops: Loop[] = [];
  private readonly innermost = new Map<Block, Loop>();
  /** The levels of loops in each, counting itself. */
  private readonly heights = new Map<Loop, number>();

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
    let height = 1;
    for (let block = pending.pop(); block; block = pending.pop()) {
      let owner = this.loopOf(block);
      while (owner?.parent) owner = owner.parent;
      if (owner === loop) continue;
      if (owner) owner.parent = loop;
      else this.innermost.set(block, loop);
      if (owner) height = Math.max(height, this.heights.get(owner)! + 1);
      for (const { source } of graph.incoming(owner?.header ?? block)) pending.push(source);
    }
    this.heights.set(loop, height);
    if (height <= MOST_NESTING) return;
    const problem = `its loops are nested over ${MOST_NESTING} deep, which is the limit`;
    throw new OffloadError('UNSUPPORTED', `Cannot build the kernel: ${problem}. Merge some of them into one.`);
  }
}
