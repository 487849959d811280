import type { FlowGraph } from '../flow-graph.js';
import { type Instruction, isDefinition, type Value } from '../ir.js';

/** An analysis that finds a fact for each value from the facts of its operands. It is a snapshot of the function. */
export abstract class Dataflow<Fact> {
  private readonly facts = new Map<Value, Fact>();

  of(value: Value): Fact {
    return this.facts.get(value) ?? this.ofInput(value);
  }

  /** The fact of a constant, a global or a parameter of the function. */
  protected abstract ofInput(value: Value): Fact;

  protected abstract ofInstruction(instruction: Instruction): Fact;

  /** What holds of a value that may be either. It must give `old` itself where that already says so. */
  protected abstract join(old: Fact, other: Fact): Fact;

  /** Ignores back edges at first, then weakens facts until they all hold. A subclass's constructor calls it last. */
  protected solve(graph: FlowGraph): void {
    const { facts } = this;
    for (const parameter of graph.order[0].parameters) facts.set(parameter, this.ofInput(parameter));
    let changed = true;
    const weaken = (value: Value, fact: Fact) => {
      const old = facts.get(value);
      facts.set(value, old === undefined ? fact : this.join(old, fact));
      changed ||= facts.get(value) !== old;
    };
    while (changed) {
      changed = false;
      for (const block of graph.order) {
        for (const { edge } of graph.incoming(block)) {
          for (const [index, arg] of edge.args.entries()) {
            if (!isDefinition(arg) || facts.has(arg)) weaken(block.parameters[index], this.of(arg));
          }
        }
        for (const instruction of block.instructions) weaken(instruction, this.ofInstruction(instruction));
      }
    }
  }
}
