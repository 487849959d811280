import type { FlowGraph } from '../flow-graph.js';
import type { Block, Instruction, Parameter, Value } from '../ir.js';
import { isDefinition } from '../ir.js';

export interface Lattice<Fact> {
  /** What is known so far of any value. */
  of(value: Value): Fact;
  /** Of a parameter of the function. */
  ofParameter(parameter: Parameter): Fact;
  ofInstruction(instruction: Instruction): Fact;
  /** What holds of both. */
  join(a: Fact, b: Fact): Fact;
  same(a: Fact, b: Fact): boolean;
}

/** Fills in a fact for each value. It assumes the best of back edges, and then weakens facts until they all hold. */
export function solve<Fact>(graph: FlowGraph, facts: Map<Value, Fact>, lattice: Lattice<Fact>): void {
  const [entry] = graph.order;
  for (const parameter of entry.parameters) facts.set(parameter, lattice.ofParameter(parameter));

  let changed = true;
  const weaken = (value: Value, fact: Fact) => {
    const before = facts.get(value);
    const after = before === undefined ? fact : lattice.join(before, fact);
    changed ||= before === undefined || !lattice.same(before, after);
    facts.set(value, after);
  };
  const visit = (block: Block) => {
    for (const { edge } of graph.incoming(block)) {
      for (const [index, arg] of edge.args.entries()) {
        if (!isDefinition(arg) || facts.has(arg)) weaken(block.parameters[index], lattice.of(arg));
      }
    }
    for (const instruction of block.instructions) weaken(instruction, lattice.ofInstruction(instruction));
  };
  while (changed) {
    changed = false;
    for (const block of graph.order) visit(block);
  }
}
