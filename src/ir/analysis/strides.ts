/** How each value differs between neighbouring work-items that take the same path. The first is at a round local id. */

import { bitLength } from '../bigints.js';
import type { FlowGraph } from '../flow-graph.js';
import { type Instruction, integerOf, isResultOf, type Value } from '../ir.js';
import { bitsOf } from '../types.js';
import { solve } from './dataflow.js';
import type { Ranges } from './ranges.js';
import { factorOf, type KnownFactor, Residues } from './residues.js';

export interface Shape {
  /** What each lane adds to the one before: zero if they are all the same, and undefined if there is no rule. */
  stride: bigint | undefined;
  /** The lanes do not wrap, as signed values. */
  exact: boolean;
}

const UNIFORM: Shape = { stride: 0n, exact: true };
const VARYING: Shape = { stride: undefined, exact: false };

export interface Neighbours {
  lanes: number;
  axis: number;
  /** Parameters of blocks that the lanes reach by different paths. */
  rejoined?: ReadonlySet<Value>;
}

export function isAlong(value: Value, name: 'localId' | 'localSize', axis: number): boolean {
  return isResultOf(value, 'builtin') && value.attributes.name === name && value.attributes.axis === axis;
}

function join(a: Shape, b: Shape): Shape {
  return a.stride === b.stride ? { stride: a.stride, exact: a.exact && b.exact } : VARYING;
}

export class Strides {
  /** Of the first lane. */
  readonly residues: Residues;
  private readonly shapes = new Map<Value, Shape>();
  private readonly neighbours: Neighbours;
  private readonly ranges: Ranges;

  constructor(graph: FlowGraph, ranges: Ranges, knownFactor: KnownFactor, neighbours: Neighbours) {
    const { lanes, axis } = neighbours;
    this.neighbours = neighbours;
    this.ranges = ranges;
    this.residues = new Residues(graph, (value) => {
      return isAlong(value, 'localId', axis) || isAlong(value, 'localSize', axis) ? lanes : knownFactor(value);
    });
    solve(graph, this.shapes, {
      of: (value) => this.of(value),
      ofParameter: () => UNIFORM,
      ofInstruction: (instruction) => this.compute(instruction),
      join,
      same: (a, b) => a.stride === b.stride && a.exact === b.exact,
    });
  }

  of(value: Value): Shape {
    return this.neighbours.rejoined?.has(value) ? VARYING : (this.shapes.get(value) ?? UNIFORM);
  }

  isUniform(value: Value): boolean {
    return this.of(value).stride === 0n;
  }

  /** The size of the smallest aligned run of numbers that is known to hold all the lanes. */
  private span(value: Value): number | undefined {
    const { stride } = this.of(value);
    if (stride === undefined || stride < 0n) return undefined;
    const { modulus, remainder } = this.residues.of(value);
    const last = BigInt(remainder) + stride * BigInt(this.neighbours.lanes - 1);
    const size = 2 ** bitLength(last ^ BigInt(remainder));
    return size <= modulus ? size : undefined;
  }

  private isNatural(value: Value): boolean {
    return this.ranges.of(value)[0] >= 0n;
  }

  private compute(instruction: Instruction): Shape {
    if (isAlong(instruction, 'localId', this.neighbours.axis)) return { stride: 1n, exact: true };
    if (instruction.effect === 'write' && instruction.op !== 'barrier') return VARYING;
    if (instruction.operands.every((operand) => this.isUniform(operand))) return UNIFORM;
    const { op, operands } = instruction;
    const [a, b, c] = operands;
    switch (op) {
      case 'add':
      case 'sub':
      case 'offset':
      case 'mul':
      case 'shl':
        return this.arithmetic(instruction);
      case 'trunc':
      case 'sext':
      case 'zext':
        return this.resized(instruction);
      case 'and':
      case 'or':
      case 'lshr':
      case 'ashr':
        return this.bitwise(instruction);
      case 'udiv':
      case 'urem':
      case 'sdiv':
      case 'srem':
        if ((op[0] === 's' && !this.isNatural(a)) || !this.liesBetweenMultiples(a, b, 0)) return VARYING;
        return op.endsWith('div') ? UNIFORM : { stride: this.of(a).stride, exact: true };
      case 'slt':
      case 'ult':
        return this.liesBetweenMultiples(a, b, 0) || this.liesBetweenMultiples(b, a, 1) ? UNIFORM : VARYING;
      case 'sle':
      case 'ule':
        return this.liesBetweenMultiples(b, a, 0) || this.liesBetweenMultiples(a, b, 1) ? UNIFORM : VARYING;
      case 'select':
        return this.isUniform(a) ? join(this.of(b), this.of(c)) : VARYING;
      default:
        return VARYING;
    }
  }

  /** Whether no multiple of `limit + addend` can fall between two lanes of `value`. */
  private liesBetweenMultiples(value: Value, limit: Value, addend: number): boolean {
    const span = this.span(value);
    if (span === undefined || !this.isUniform(limit)) return false;
    const { modulus, remainder } = this.residues.of(limit);
    return factorOf({ modulus, remainder: (remainder + addend) % modulus }) >= span;
  }

  private arithmetic({ op, type, operands: [a, b], attributes }: Instruction): Shape {
    const [left, right] = [this.of(a), this.of(b)];
    if (left.stride === undefined || right.stride === undefined) return VARYING;
    let stride: bigint;
    if (op === 'mul' || op === 'shl') {
      const constant = integerOf(b);
      if (constant === undefined) return VARYING;
      stride = op === 'mul' ? left.stride * constant : left.stride << (constant & BigInt(bitsOf(type) - 1));
    } else {
      stride = op === 'sub' ? left.stride - right.stride : left.stride + right.stride;
    }
    const wrapped = BigInt.asIntN(bitsOf(type), stride);
    if (wrapped === 0n) return UNIFORM;
    return {
      stride: wrapped,
      exact: attributes.noSignedWrap === true && left.exact && right.exact && wrapped === stride,
    };
  }

  private resized({ op, type, operands: [source] }: Instruction): Shape {
    const { stride, exact } = this.of(source);
    if (stride === undefined || bitsOf(type) < 32) return VARYING;
    if (this.span(source) !== undefined) return { stride, exact: true };
    if (op === 'trunc') return { stride: BigInt.asIntN(bitsOf(type), stride), exact: false };
    return exact && (op === 'sext' || this.isNatural(source)) ? { stride, exact } : VARYING;
  }

  private bitwise({ op, type, operands: [a, b] }: Instruction): Shape {
    const shape = this.of(a);
    const constant = integerOf(b);
    if (shape.stride === undefined || constant === undefined) return VARYING;
    // Bits below the stride's lowest are the same in every lane.
    if (op === 'or') return constant >= 0n && constant < (shape.stride & -shape.stride) ? shape : VARYING;
    const span = this.span(a);
    if (span === undefined) return VARYING;
    if (op !== 'and') return 2 ** Number(constant & BigInt(bitsOf(type) - 1)) >= span ? UNIFORM : VARYING;
    const kept = constant & BigInt(span - 1);
    if (kept === 0n) return UNIFORM;
    return kept === BigInt(span - 1) ? { stride: shape.stride, exact: true } : VARYING;
  }
}
