import { Dominators } from './analysis/dominators.js';
import type { Block, Edge, Func, Parameter, Value } from './ir.js';

export interface IncomingEdge {
  source: Block;
  edge: Edge;
}

/** The blocks that `entry` reaches, each before its successors except along back edges. */
export function reversePostOrder(entry: Block): Block[] {
  const order: Block[] = [];
  const seen = new Set([entry]);
  // Edges are taken last to first, so that the true side of a branch comes first in the result.
  const stack = [{ block: entry, edgesLeft: entry.terminator.edges.length }];
  while (stack.length > 0) {
    const top = stack[stack.length - 1];
    if (top.edgesLeft === 0) {
      order.push(top.block);
      stack.pop();
      continue;
    }
    const { target } = top.block.terminator.edges[--top.edgesLeft];
    if (seen.has(target)) continue;
    seen.add(target);
    stack.push({ block: target, edgesLeft: target.terminator.edges.length });
  }
  return order.reverse();
}

/** Predecessors and dominators of a function's reachable blocks. It is a snapshot: make another after changing edges. */
export class FlowGraph {
  /** Reverse post-order. */
  readonly order: Block[];
  private readonly positions = new Map<Block, number>();
  /** By position. */
  private readonly edges: IncomingEdge[][];
  private found: Dominators | undefined;
  private readonly successors: number[][];

  constructor(func: Func) {
    this.order = reversePostOrder(func.entry);
    for (const block of this.order) this.positions.set(block, this.positions.size);
    this.edges = this.order.map(() => []);
    this.successors = this.order.map((source) => {
      return source.terminator.edges.map((edge) => {
        const target = this.position(edge.target);
        this.edges[target].push({ source, edge });
        return target;
      });
    });
  }

  reaches(block: Block): boolean {
    return this.positions.has(block);
  }

  position(block: Block): number {
    return this.positions.get(block)!;
  }

  /** In the order of their sources. */
  incoming(block: Block): readonly IncomingEdge[] {
    return this.edges[this.position(block)];
  }

  /** The incoming edges that come from the block itself, or from later in the order. */
  backEdges(block: Block): IncomingEdge[] {
    return this.incoming(block).filter(({ source }) => this.position(source) >= this.position(block));
  }

  /** What each incoming edge passes to a parameter. */
  argumentsOf(parameter: Parameter): Value[] {
    const index = parameter.block.parameters.indexOf(parameter);
    return this.incoming(parameter.block).map(({ edge }) => edge.args[index]);
  }

  immediateDominator(block: Block): Block | undefined {
    const position = this.dominators.immediate(this.position(block));
    return position === undefined ? undefined : this.order[position];
  }

  /** A block dominates itself. */
  dominates(above: Block, below: Block): boolean {
    return this.dominators.dominates(this.position(above), this.position(below));
  }

  /** Each block is followed at once by all those that it dominates. */
  dominatorOrder(): Block[] {
    const order = [...this.order];
    for (const [position, block] of this.order.entries()) order[this.dominators.rank(position)] = block;
    return order;
  }

  /** The blocks that have a back edge, as a loop's header does. */
  headers(): Block[] {
    return this.order.filter((block) => this.backEdges(block).length > 0);
  }

  commonDominator(a: Block, b: Block): Block {
    let common = a;
    while (!this.dominates(common, b)) common = this.immediateDominator(common)!;
    return common;
  }

  /** Found at the first question, since many passes ask none. */
  private get dominators(): Dominators {
    this.found ??= new Dominators(this.successors);
    return this.found;
  }
}
