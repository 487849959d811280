import { reportsFault } from '../../ir/analysis/checks.js';
import { backEdgesOf, entriesOf } from '../../ir/analysis/loop-shape.js';
import { FlowGraph } from '../../ir/flow-graph.js';
import type { Block, Edge, Func, Instruction } from '../../ir/ir.js';
import { closeLoops, funnel } from '../../ir/loop-form.js';
import { LoopForest } from '../../ir/loops.js';

/** Gives each loop one way in and one way back, each a plain jump. Lanes gather there for the next iteration. */
function addPreheadersAndLatches(func: Func, graph: FlowGraph): void {
  for (const loop of new LoopForest(graph).loops) {
    for (const ways of [entriesOf(loop, graph), backEdgesOf(loop, graph)]) funnel(func, loop.header, ways);
  }
}

/**
 * The one order in which a vector passes over a function's blocks. Edges go forwards, but for the jump from the last block
 * of each loop to its first. A loop's blocks lie together, and so do the blocks that one block dominates, as far as loops
 * allow: that keeps uniform branches clear of the lanes that other branches have set aside. No pass may run on the
 * function afterwards, since it would undo the form of its loops.
 */
export class Schedule {
  readonly order: Block[] = [];
  readonly graph: FlowGraph;
  readonly loops: LoopForest;
  /**
   * The instructions that report a failed check, by the edge that such lanes take. They are listed in the edge's source
   * too. Running them at the branch spares the hot path from keeping their operands for later.
   */
  readonly faultReports = new Map<Edge, Instruction[]>();
  private readonly positions = new Map<Block, number>();

  constructor(func: Func) {
    this.moveFaultReports(new FlowGraph(func));
    addPreheadersAndLatches(func, new FlowGraph(func));
    const graph = new FlowGraph(func);
    this.graph = graph;
    this.loops = new LoopForest(graph);
    // Lanes leave a loop at different times, and each must keep the values of its own last iteration. With those passed
    // along the edge that leaves, that is the same as any other join.
    closeLoops(func, graph, this.loops.loops);
    this.orderBlocks(graph);
  }

  position(block: Block): number {
    return this.positions.get(block)!;
  }

  isBackEdge(source: Block, { target }: Edge): boolean {
    return this.position(target) <= this.position(source);
  }

  /** The edges of a branch. If lanes part, those on `far` are set aside while those on `near` go on. */
  sidesOf(block: Block): { near: Edge; far: Edge; nearIsTrue: boolean } {
    const [whenTrue, whenFalse] = block.terminator.edges;
    const distance = (edge: Edge): number => (this.faultReports.has(edge) ? Infinity : this.position(edge.target));
    const nearIsTrue = distance(whenTrue) <= distance(whenFalse);
    return { near: nearIsTrue ? whenTrue : whenFalse, far: nearIsTrue ? whenFalse : whenTrue, nearIsTrue };
  }

  private moveFaultReports(graph: FlowGraph): void {
    const isFailedCheck = (block: Block): boolean => {
      const simple = block.terminator.kind === 'jump' && block.parameters.length === 0;
      return (
        simple &&
        reportsFault(block) &&
        graph.incoming(block).length === 1 &&
        graph.incoming(block.successors[0]).length > 1
      );
    };
    for (const source of graph.order) {
      const edge = source.terminator.edges.find(({ target }) => isFailedCheck(target));
      if (!edge || source.terminator.kind !== 'branch') continue;
      const { instructions, terminator } = edge.target;
      for (const instruction of instructions) instruction.block = source;
      source.instructions.push(...instructions);
      this.faultReports.set(Object.assign(edge, terminator.edges[0]), instructions);
    }
  }

  /** A pre-order walk of the dominator tree, in which the blocks after a loop hang from its header, behind its body. */
  private orderBlocks(graph: FlowGraph): void {
    const children = new Map(graph.order.map((block) => [block, { inside: [] as Block[], after: [] as Block[] }]));
    for (const block of graph.order.slice(1)) {
      const dominator = graph.immediateDominator(block)!;
      let left: Block | undefined;
      for (let loop = this.loops.loopOf(dominator); loop && !loop.blocks.has(block); loop = loop.parent) {
        left = loop.header;
      }
      if (left) children.get(left)!.after.push(block);
      else children.get(dominator)!.inside.push(block);
    }
    const stack = [graph.order[0]];
    for (let block = stack.pop(); block; block = stack.pop()) {
      this.positions.set(block, this.order.length);
      this.order.push(block);
      const { inside, after } = children.get(block)!;
      stack.push(...after.toReversed(), ...inside.toReversed());
    }
  }
}
