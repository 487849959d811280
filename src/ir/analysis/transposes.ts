/** Finds the accesses of a transpose: far apart from one work-item to the next along x, and neighbours along y. */

import { instructionsOf } from '../edit.js';
import type { FlowGraph } from '../flow-graph.js';
import type { Instruction, Value } from '../ir.js';
import { isAccess } from './accesses.js';
import { Dataflow } from './dataflow.js';
import { patternOf } from './stride-rules.js';
import { isAlong } from './strides.js';

/** The stride that each value nearly always has along an axis, or `none`. It takes every rule's condition to hold. */
class LikelyStrides extends Dataflow<bigint | 'none'> {
  private readonly axis: number;

  constructor(graph: FlowGraph, axis: number) {
    super();
    this.axis = axis;
    this.solve(graph);
  }

  strideOf(value: Value): bigint | undefined {
    const stride = this.of(value);
    return stride === 'none' ? undefined : stride;
  }

  protected ofInput(): bigint {
    return 0n;
  }

  protected ofInstruction(instruction: Instruction): bigint | 'none' {
    if (isAlong(instruction, 'localId', this.axis) || isAlong(instruction, 'globalId', this.axis)) return 1n;
    if (instruction.operands.every((operand) => this.of(operand) === 0n)) return 0n;
    return patternOf(instruction, (operand) => this.strideOf(operand))?.stride ?? 'none';
  }

  protected join(old: bigint | 'none', other: bigint | 'none'): bigint | 'none' {
    return old === other ? old : 'none';
  }
}

/** The least distance in bytes along x that counts as far, and the greatest along y that counts as near. */
export interface Distances {
  far: number;
  near: number;
}

/** An access with no stride along x counts as far. This is an estimate, so only speed may depend on it. */
export function findTransposes(graph: FlowGraph, { far, near }: Distances): Instruction[] {
  const instructions = instructionsOf(graph.order);
  if (!instructions.some(({ attributes }) => attributes.axis === 1)) return [];
  const [alongX, alongY] = [0, 1].map((axis) => new LikelyStrides(graph, axis));
  return instructions.filter(isAccess).filter((access) => {
    const [x = Infinity, y = 0n] = [alongX, alongY].map((strides) => strides.strideOf(access.operands[0]));
    return Math.abs(Number(x)) >= far && y > 0n && y <= near;
  });
}
