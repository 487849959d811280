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

interface Node {
  position: number;
  incoming: IncomingEdge[];
  dominator: Block | undefined;
  dominated: Block[];
  /** The node's span in a pre-order walk of the dominator tree. */
  first: number;
  count: number;
  /** The last search for a dominator that passed through it. */
  search: number;
}

/** Predecessors and dominators of a function's reachable blocks. It is a snapshot: make another after changing edges. */
export class FlowGraph {
  /** Reverse post-order. */
  readonly order: Block[];
  private readonly nodes = new Map<Block, Node>();
  private searches = 0;

  constructor(func: Func) {
    this.order = reversePostOrder(func.entry);
    for (const [position, block] of this.order.entries()) {
      this.nodes.set(block, {
        position,
        incoming: [],
        dominator: undefined,
        dominated: [],
        first: 0,
        count: 1,
        search: 0,
      });
    }
    for (const source of this.order) {
      for (const edge of source.terminator.edges) this.node(edge.target).incoming.push({ source, edge });
    }
    this.findDominators();
    this.numberDominatorTree();
  }

  reaches(block: Block): boolean {
    return this.nodes.has(block);
  }

  position(block: Block): number {
    return this.node(block).position;
  }

  incoming(block: Block): readonly IncomingEdge[] {
    return this.node(block).incoming;
  }

  /** What each incoming edge passes to a parameter. */
  argumentsOf(parameter: Parameter): Value[] {
    const index = parameter.block.parameters.indexOf(parameter);
    return this.incoming(parameter.block).map(({ edge }) => edge.args[index]);
  }

  immediateDominator(block: Block): Block | undefined {
    return this.node(block).dominator;
  }

  /** The block's children in the dominator tree, in reverse post-order. */
  dominatedBy(block: Block): readonly Block[] {
    return this.node(block).dominated;
  }

  /** A block dominates itself. */
  dominates(above: Block, below: Block): boolean {
    const { first, count } = this.node(above);
    const place = this.node(below).first;
    return place >= first && place < first + count;
  }

  /** Each block is followed at once by all those that it dominates. */
  dominatorOrder(): Block[] {
    const order = [...this.order];
    for (const block of this.order) order[this.node(block).first] = block;
    return order;
  }

  /** The blocks to which an edge leads from themselves or from later in the order, as one does to a loop's header. */
  headers(): Block[] {
    return this.order.filter((block, position) => {
      const last = this.incoming(block).at(-1);
      return last !== undefined && this.position(last.source) >= position;
    });
  }

  commonDominator(a: Block, b: Block): Block {
    let left = a;
    let right = b;
    while (left !== right) {
      if (this.position(left) > this.position(right)) left = this.node(left).dominator!;
      else right = this.node(right).dominator!;
    }
    return left;
  }

  private node(block: Block): Node {
    return this.nodes.get(block)!;
  }

  /** Cooper, Harvey and Kennedy's iteration. */
  private findDominators(): void {
    const rest = this.order.slice(1);
    for (let changed = true; changed; ) {
      changed = false;
      for (const block of rest) {
        const node = this.node(block);
        const dominator = this.dominatorOfSources(node);
        changed ||= dominator !== node.dominator;
        node.dominator = dominator;
      }
    }
  }

  /** No block is climbed twice, which keeps the time linear where very many lead to one. */
  private dominatorOfSources({ incoming }: Node): Block {
    if (incoming.length === 1) return incoming[0].source;
    const search = ++this.searches;
    // The first source comes earlier in the order, so it has a dominator even in the first round.
    let common = incoming[0].source;
    for (const { source } of incoming) {
      let block = source;
      let node = this.node(block);
      if (node.position > 0 && !node.dominator) continue;
      while (block !== common && node.search !== search) {
        if (node.position > this.position(common)) {
          node.search = search;
          block = node.dominator!;
          node = this.node(block);
        } else {
          this.node(common).search = search;
          common = this.node(common).dominator!;
        }
      }
    }
    return common;
  }

  private numberDominatorTree(): void {
    const below = this.order.slice(1);
    for (const block of below) this.node(this.node(block).dominator!).dominated.push(block);
    for (const block of below.toReversed()) this.node(this.node(block).dominator!).count += this.node(block).count;
    for (const block of this.order) {
      let next = this.node(block).first + 1;
      for (const child of this.node(block).dominated) {
        this.node(child).first = next;
        next += this.node(child).count;
      }
    }
  }
}
