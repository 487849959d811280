import { Dataflow } from '../analysis/dataflow.js';
import { retypeParameters } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { type Func, type Instruction, integerOf, type Value } from '../ir.js';
import type { Type } from '../types.js';

const isGeneric = ({ type }: Value) => type === 'generic*';

/** The type that each generic pointer could have. A null pointer could have any, which `void` stands for. */
class Spaces extends Dataflow<Type> {
  constructor(graph: FlowGraph) {
    super();
    this.solve(graph);
  }

  protected ofInput(value: Value): Type {
    return integerOf(value) === 0n ? 'void' : 'generic*';
  }

  protected ofInstruction({ op, operands }: Instruction): Type {
    if (op === 'select') return this.join(this.of(operands[1]), this.of(operands[2]));
    if (op === 'offset') return this.of(operands[0]);
    return op === 'spaceCast' ? operands[0].type : 'generic*';
  }

  protected join(old: Type, other: Type): Type {
    if (old === 'void') return other;
    return other === 'void' || other === old ? old : 'generic*';
  }
}

/**
 * Gives a specific space to each generic block parameter that only ever points into one. `simplify` does the same for
 * everything else.
 */
export function inferSpaces(func: Func): boolean {
  if (!func.blocks.some((block) => block !== func.entry && block.parameters.some(isGeneric))) return false;
  const graph = new FlowGraph(func);
  const spaces = new Spaces(graph);
  return retypeParameters(func, graph, (pointer) => {
    const type = spaces.of(pointer);
    if (!isGeneric(pointer) || type === 'generic*' || type === 'void') return undefined;
    return {
      type,
      pack: (builder, argument) => builder.convert('spaceCast', argument, type),
      unpack: (builder, parameter) => builder.convert('spaceCast', parameter, 'generic*'),
    };
  });
}
