/**
 * Which of a kernel's arguments each pointer comes from, as a mask with a bit for each parameter of the launch.
 * In a subroutine the bits stand for its own parameters.
 */

import { callsIn } from '../calls.js';
import { instructionsOf } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { type Func, type Instruction, Parameter, sourceOf, type Value } from '../ir.js';
import { isPointer } from '../types.js';
import { isAccess } from './accesses.js';
import { faultBlocks } from './checks.js';
import { Dataflow } from './dataflow.js';

/** Only this many parameters have a bit, which keeps a mask a small integer. A later one counts as unknown. */
export const MASKED_PARAMETERS = 30;
/** The origins of a pointer about which nothing is known. */
export const ANY_ARGUMENT = -1;

export class Origins extends Dataflow<number> {
  /** The parameters that the kernel may write through. The fault record, which is no array, is left out. */
  readonly written: number = 0;
  /** The parameters that it may read or write through. */
  readonly accessed: number = 0;
  /** The parameters on which it may use atomics. */
  readonly atomic: number = 0;
  private readonly func: Func;

  /** `known` holds those of the subroutines that have been looked at. */
  constructor(func: Func, known = new Map<Func, Origins>()) {
    super();
    this.func = func;
    const graph = new FlowGraph(func);
    this.solve(graph);
    const faulting = faultBlocks(graph);
    for (const access of instructionsOf(graph.order).filter(isAccess)) {
      this.accessed |= this.of(access.operands[0]);
      if (access.op === 'atomic' || access.op === 'compareExchange') this.atomic |= this.of(access.operands[0]);
      if (access.op !== 'load' && !faulting.has(access.block)) this.written |= this.of(access.operands[0]);
    }
    for (const { operands, attributes } of callsIn(func)) {
      const callee = known.get(attributes.callee!) ?? new Origins(attributes.callee!, known);
      const passed = (mask: number): number => {
        if (mask === ANY_ARGUMENT) return mask;
        const reached = operands.filter((_, at) => at < MASKED_PARAMETERS && mask & (1 << at));
        return reached.reduce((all, pointer) => all | this.of(pointer), 0);
      };
      this.accessed |= passed(callee.accessed);
      this.atomic |= passed(callee.atomic);
      this.written |= passed(callee.written);
    }
    known.set(func, this);
  }

  override of(pointer: Value): number {
    return pointer.type === 'local*' || pointer.type === 'private*' ? 0 : super.of(pointer);
  }

  protected ofInput(value: Value): number {
    const isInput = value instanceof Parameter && value.block === this.func.entry && isPointer(value.type);
    if (!isInput) return ANY_ARGUMENT;
    const { func } = this;
    const source = func.entryPoint ? sourceOf(func, value) : { kind: 'pointer', index: func.parameters.indexOf(value) };
    return source.kind === 'pointer' && source.index < MASKED_PARAMETERS ? 1 << source.index : ANY_ARGUMENT;
  }

  protected ofInstruction({ op, operands }: Instruction): number {
    if (op === 'offset' || op === 'spaceCast') return this.of(operands[0]);
    return op === 'select' ? this.of(operands[1]) | this.of(operands[2]) : ANY_ARGUMENT;
  }

  protected join(old: number, other: number): number {
    return old | other;
  }
}
