/** What branches have shown about integers and bools. */
import type { FlowGraph, IncomingEdge } from '../flow-graph.js';
import { type Block, Constant, type Edge, Instruction, type Value } from '../ir.js';
import type { Operation } from '../operations.js';

/** Says that `value` lies below, above, at or away from `other`. */
export interface Fact {
  value: Value;
  other: Value;
  relation: 'below' | 'above' | 'equal' | 'unequal';
  /** For `below` and `above`: whether the two differ, and whether they are read as signed. */
  strict: boolean;
  signed: boolean;
}

export type Ordering = Pick<Fact, 'strict' | 'signed'>;

export const ORDERINGS: Partial<Record<Operation, Ordering>> = {
  slt: { strict: true, signed: true },
  sle: { strict: false, signed: true },
  ult: { strict: true, signed: false },
  ule: { strict: false, signed: false },
};

const MIRRORED = { below: 'above', above: 'below', equal: 'equal', unequal: 'unequal' } as const;
const TRUTHS = [new Constant('bool', false), new Constant('bool', true)];
const MAX_FACTS_OF_CONDITION = 32;
/** More facts than this about one value are not kept, so that a look-up takes constant time. */
const MAX_FACTS_OF_VALUE = 48;

/** What an integer comparison says of its first operand when it gives `truth`. */
export function factOfComparison({ op, operands: [value, other] }: Instruction, truth: boolean): Fact | undefined {
  if (op === 'eq' || op === 'ne') {
    return { value, other, relation: (op === 'eq') === truth ? 'equal' : 'unequal', strict: false, signed: true };
  }
  const ordering = ORDERINGS[op];
  if (!ordering) return undefined;
  return {
    value,
    other,
    relation: truth ? 'below' : 'above',
    strict: ordering.strict === truth,
    signed: ordering.signed,
  };
}

/** All that follows from a condition being `truth`. */
export function factsOf(condition: Value, truth: boolean): Fact[] {
  const facts: Fact[] = [];
  const pending: [Value, boolean][] = [[condition, truth]];
  for (const [value, holds] of pending) {
    if (facts.length >= MAX_FACTS_OF_CONDITION) break;
    facts.push({ value, other: TRUTHS[Number(holds)], relation: 'equal', strict: false, signed: true });
    if (!(value instanceof Instruction)) continue;
    if (value.op === 'not') pending.push([value.operands[0], !holds]);
    if (value.op === (holds ? 'and' : 'or')) pending.push([value.operands[0], holds], [value.operands[1], holds]);
    const fact = factOfComparison(value, holds);
    if (fact) facts.push(fact, { ...fact, value: fact.other, other: fact.value, relation: MIRRORED[fact.relation] });
  }
  return facts.filter(({ value }) => !(value instanceof Constant));
}

const NONE: readonly Fact[] = [];

export class Facts {
  private readonly byValue = new Map<Value, { block: Block; fact: Fact }[]>();
  private readonly byEdge = new Map<Edge, Fact[]>();
  private readonly graph: FlowGraph;

  /** Learns from the branch at the end of each block that `isTrusted`. */
  constructor(graph: FlowGraph, isTrusted: (block: Block) => boolean = () => true) {
    this.graph = graph;
    for (const source of graph.order) {
      const { kind, operands, edges } = source.terminator;
      if (kind !== 'branch' || !isTrusted(source)) continue;
      for (const [index, edge] of edges.entries()) {
        const facts = factsOf(operands[0], index === 0);
        this.byEdge.set(edge, facts);
        const addsNoWayIn = (other: IncomingEdge) => other.edge === edge || graph.dominates(edge.target, other.source);
        if (graph.incoming(edge.target).every(addsNoWayIn)) this.record(edge.target, facts);
      }
    }
  }

  /** Whether anything is known of the value anywhere. */
  concern(value: Value): boolean {
    return this.byValue.has(value);
  }

  /** What holds of the value throughout the block. */
  at(value: Value, block: Block): readonly Fact[] {
    const known = this.byValue.get(value);
    return known ? known.filter((entry) => this.graph.dominates(entry.block, block)).map(({ fact }) => fact) : NONE;
  }

  /** What holds of the value along the edge, beyond what holds at its source. */
  along(value: Value, { edge }: IncomingEdge): readonly Fact[] {
    return this.byEdge.get(edge)?.filter((fact) => fact.value === value) ?? NONE;
  }

  private record(block: Block, facts: readonly Fact[]): void {
    for (const fact of facts) {
      if (!this.byValue.has(fact.value)) this.byValue.set(fact.value, []);
      const known = this.byValue.get(fact.value)!;
      if (known.length < MAX_FACTS_OF_VALUE) known.push({ block, fact });
    }
  }
}
