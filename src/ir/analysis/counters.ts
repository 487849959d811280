/** How values change from one iteration of a loop to the next. */

import type { FlowGraph } from '../flow-graph.js';
import { Instruction, integerOf, Parameter, type Value } from '../ir.js';
import type { Loop } from '../loops.js';
import { bitsOf } from '../types.js';
import { backEdgesOf, isInvariant } from './loop-shape.js';
import { patternOf } from './stride-rules.js';

/** A value that lies deeper than this is taken to have no step, which bounds the time of a query. */
const MAX_DEPTH = 6;

/** An instruction that gives a counter its next value, and what it adds or subtracts. */
export interface Update {
  instruction: Instruction;
  amount: Value;
}

function asUpdate(next: Value, counter: Parameter): Update | undefined {
  if (!(next instanceof Instruction)) return undefined;
  const { op, operands } = next;
  const side = operands.indexOf(counter);
  const isUpdate = op === 'add' ? side >= 0 : (op === 'sub' || op === 'offset') && side === 0;
  return isUpdate ? { instruction: next, amount: operands[1 - side] } : undefined;
}

/** A counter is a parameter of the loop's header that every way round the loop adds to or subtracts from. */
export class Counters {
  /** For each counter, an update for each way round. */
  readonly updates = new Map<Value, Update[]>();
  private readonly loop: Loop;

  constructor(loop: Loop, graph: FlowGraph) {
    this.loop = loop;
    const { header } = loop;
    for (const [index, parameter] of header.parameters.entries()) {
      // A latch may only pass on what its own parameters were given.
      const nexts = backEdgesOf(loop, graph).flatMap(({ source, edge: { args } }) => {
        const next = args[index];
        return next instanceof Parameter && next.block === source && source !== header ? graph.argumentsOf(next) : next;
      });
      const updates = nexts.map((next) => asUpdate(next, parameter));
      if (updates.every((update) => update !== undefined)) this.updates.set(parameter, updates);
    }
  }

  /** The constant that each iteration adds to a value, in bytes for a pointer. The sum may wrap. */
  stepOf(value: Value, depth = 0): bigint | undefined {
    if (isInvariant(value, this.loop)) return 0n;
    if (value instanceof Instruction) {
      const pattern = depth < MAX_DEPTH ? patternOf(value, (operand) => this.stepOf(operand, depth + 1)) : undefined;
      return pattern && !pattern.condition ? BigInt.asIntN(bitsOf(value.type), pattern.stride) : undefined;
    }
    const [step, ...others] = (this.updates.get(value) ?? []).map(({ instruction, amount }) => {
      return instruction.op === 'sub' ? undefined : integerOf(amount);
    });
    return others.every((other) => other === step) ? step : undefined;
  }
}
