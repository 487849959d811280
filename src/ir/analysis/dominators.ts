/** Dominance among numbered blocks, by Lengauer and Tarjan's method, which stays near linear for any graph. */

const NONE = -1;

export class Dominators {
  /** Each block's place in a depth-first walk from block 0. Everything below is indexed by those places. */
  private readonly places: Int32Array;
  private readonly blocks: number[] = [];
  private readonly dominators: Int32Array;
  /** Each block's span in a walk of the dominator tree. */
  private readonly first: Int32Array;
  private readonly count: Int32Array;

  constructor(successors: readonly (readonly number[])[]) {
    this.places = new Int32Array(successors.length).fill(NONE);
    const parents: number[] = [];
    const stack = [[0, NONE]];
    for (let top = stack.pop(); top; top = stack.pop()) {
      const [block, parent] = top;
      if (this.reaches(block)) continue;
      this.places[block] = parents.push(parent) - 1;
      this.blocks.push(block);
      for (const next of successors[block]) stack.push([next, this.places[block]]);
    }
    const predecessors = parents.map((): number[] => []);
    for (const [block, targets] of successors.entries()) {
      if (this.reaches(block)) for (const target of targets) predecessors[this.places[target]].push(this.places[block]);
    }

    const dominators = immediateDominators(parents, predecessors);
    this.dominators = dominators;
    this.first = new Int32Array(parents.length);
    this.count = new Int32Array(parents.length).fill(1);
    for (let place = parents.length - 1; place > 0; place--) this.count[dominators[place]] += this.count[place];
    const taken = new Int32Array(parents.length).fill(1);
    for (let place = 1; place < parents.length; place++) {
      const above = dominators[place];
      this.first[place] = this.first[above] + taken[above];
      taken[above] += this.count[place];
    }
  }

  reaches(block: number): boolean {
    return this.places[block] !== NONE;
  }

  /** The nearest other block that dominates one which is reached. Block 0 has none. */
  immediate(block: number): number | undefined {
    return block === 0 ? undefined : this.blocks[this.dominators[this.places[block]]];
  }

  /** The place of a block in an order in which each is followed at once by all those that it dominates. */
  rank(block: number): number {
    return this.first[this.places[block]];
  }

  /** A block dominates itself, and any block dominates one that is never reached. */
  dominates(above: number, below: number): boolean {
    if (!this.reaches(below)) return true;
    if (!this.reaches(above)) return false;
    const distance = this.first[this.places[below]] - this.first[this.places[above]];
    return distance >= 0 && distance < this.count[this.places[above]];
  }
}

function immediateDominators(parents: readonly number[], predecessors: readonly number[][]): Int32Array {
  const semi = Int32Array.from(parents.keys());
  const best = semi.slice();
  const ancestors = new Int32Array(parents.length).fill(NONE);
  const dominators = new Int32Array(parents.length);
  const waiting = parents.map((): number[] => []);

  /** The node with the least semidominator on the linked path above `start`. It shortens that path. */
  const least = (start: number): number => {
    const path: number[] = [];
    for (let node = start; ancestors[node] !== NONE && ancestors[ancestors[node]] !== NONE; node = ancestors[node]) {
      path.push(node);
    }
    for (const node of path.reverse()) {
      const above = ancestors[node];
      if (semi[best[above]] < semi[best[node]]) best[node] = best[above];
      ancestors[node] = ancestors[above];
    }
    return best[start];
  };

  for (let node = parents.length - 1; node > 0; node--) {
    const parent = parents[node];
    for (const before of predecessors[node]) semi[node] = Math.min(semi[node], semi[least(before)]);
    waiting[semi[node]].push(node);
    ancestors[node] = parent;
    for (const each of waiting[parent].splice(0)) {
      const rival = least(each);
      dominators[each] = semi[rival] < semi[each] ? rival : parent;
    }
  }
  for (let node = 1; node < parents.length; node++) {
    if (dominators[node] !== semi[node]) dominators[node] = dominators[dominators[node]];
  }
  return dominators;
}
