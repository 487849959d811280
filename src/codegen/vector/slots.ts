import type { FlowGraph } from '../../ir/flow-graph.js';
import type { Block, Value } from '../../ir/ir.js';

interface Slot {
  values: Value[];
  /** The blocks after the barriers at which it is in use. */
  resumes: Set<Block>;
}

/**
 * Numbers the slots in which values are kept, given the barriers that each value crosses. A parameter shares its slot with
 * its arguments, unless some barrier needs both. So a value that goes round a loop stays where it is, and a region that
 * only passes it on need not save it again.
 */
export function assignSlots(graph: FlowGraph, saved: ReadonlyMap<Value, readonly Block[]>): Map<Value, number> {
  const slots = new Map<Value, Slot>();
  for (const [value, resumes] of saved) slots.set(value, { values: [value], resumes: new Set(resumes) });

  const merge = (a: Slot | undefined, b: Slot | undefined): void => {
    if (!a || !b || a === b) return;
    const [small, large] = a.values.length < b.values.length ? [a, b] : [b, a];
    if ([...small.resumes].some((resume) => large.resumes.has(resume))) return;
    for (const resume of small.resumes) large.resumes.add(resume);
    for (const value of small.values) {
      large.values.push(value);
      slots.set(value, large);
    }
  };
  for (const { target, args } of graph.order.flatMap((block) => block.terminator.edges)) {
    for (const [index, arg] of args.entries()) merge(slots.get(target.parameters[index]), slots.get(arg));
  }
  const distinct = [...new Set(slots.values())];
  return new Map(distinct.flatMap(({ values }, number) => values.map((value) => [value, number] as const)));
}
