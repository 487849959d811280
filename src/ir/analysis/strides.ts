/** How each value differs between neighbouring work-items, called lanes, that take the same path. */

import { bitLength } from '../bigints.js';
import { type Instruction, isResultOf, type Value } from '../ir.js';
import type { BuiltinName } from '../operations.js';
import { MAY_WRAP } from '../rules/rule.js';
import { bitsOf } from '../types.js';
import { Dataflow } from './dataflow.js';
import { ORDERINGS } from './facts.js';
import type { Ranges } from './ranges.js';
import { factorOf, type KnownFactor, Residues } from './residues.js';
import { type Condition, patternOf } from './stride-rules.js';

export interface Shape {
  /** What each lane adds to the one before: zero if they are all the same, and undefined if there is no rule. */
  stride: bigint | undefined;
  /** The lanes do not wrap, as signed values. */
  exact: boolean;
}

const UNIFORM: Shape = { stride: 0n, exact: true };
const VARYING: Shape = { stride: undefined, exact: false };

export interface Neighbours {
  /** The first lane's local id along the axis is a multiple of this. */
  lanes: number;
  axis: number;
  /** Parameters of blocks that the lanes reach by different paths. */
  rejoined?: ReadonlySet<Value>;
}

export function isAlong(value: Value, name: BuiltinName, axis: number): boolean {
  return isResultOf(value, 'builtin') && value.attributes.name === name && value.attributes.axis === axis;
}

/** Only what is proved counts: a rule whose condition is in doubt gives no stride. */
export class Strides extends Dataflow<Shape> {
  /** Of the first lane. */
  readonly residues: Residues;
  private readonly neighbours: Neighbours;
  private readonly ranges: Ranges;

  constructor(ranges: Ranges, knownFactor: KnownFactor, neighbours: Neighbours) {
    super();
    const { lanes, axis } = neighbours;
    this.neighbours = neighbours;
    this.ranges = ranges;
    this.residues = new Residues(ranges.graph, (value) => {
      return isAlong(value, 'localId', axis) || isAlong(value, 'localSize', axis) ? lanes : knownFactor(value);
    });
    this.solve(ranges.graph);
  }

  override of(value: Value): Shape {
    return this.neighbours.rejoined?.has(value) ? VARYING : super.of(value);
  }

  isUniform(value: Value): boolean {
    return this.of(value).stride === 0n;
  }

  protected ofInput(): Shape {
    return UNIFORM;
  }

  protected join(old: Shape, other: Shape): Shape {
    if (old.stride !== other.stride) return VARYING;
    return old.exact && !other.exact ? other : old;
  }

  protected ofInstruction(instruction: Instruction): Shape {
    const { op, type, operands, effect } = instruction;
    if (isAlong(instruction, 'localId', this.neighbours.axis)) return { stride: 1n, exact: true };
    if (effect === 'write' && op !== 'barrier') return VARYING;
    if (operands.every((operand) => this.isUniform(operand))) return UNIFORM;
    const ordering = ORDERINGS[op];
    if (ordering) {
      const [a, b] = ordering.strict ? operands : operands.toReversed();
      return this.liesBetweenMultiples(a, b, 0) || this.liesBetweenMultiples(b, a, 1) ? UNIFORM : VARYING;
    }
    const pattern = patternOf(instruction, (operand) => this.of(operand).stride);
    if (!pattern || (pattern.condition && !this.proves(pattern.condition))) return VARYING;
    const stride = BigInt.asIntN(bitsOf(type), pattern.stride);
    if (stride === 0n) return UNIFORM;
    // Each condition that can be proved rules out wrapping.
    return {
      stride,
      exact: stride === pattern.stride && (pattern.condition !== undefined || this.staysExact(instruction)),
    };
  }

  private staysExact({ op, operands, attributes }: Instruction): boolean {
    if (op === 'trunc') return this.span(operands[0]) !== undefined;
    const mayWrap = op === 'offset' || (MAY_WRAP.has(op) && !attributes.noSignedWrap);
    return !mayWrap && operands.every((operand) => this.of(operand).exact);
  }

  private proves(condition: Condition): boolean {
    const { value } = condition;
    const span = this.span(value);
    switch (condition.kind) {
      case 'noWrap':
        return span !== undefined || (this.of(value).exact && (condition.signed || this.ranges.isNatural(value)));
      case 'oneRun':
        return span !== undefined && span <= condition.length;
      case 'oneQuotient':
        return (
          (!condition.signed || this.ranges.isNatural(value)) && this.liesBetweenMultiples(value, condition.divisor, 0)
        );
      default:
        return false;
    }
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

  /** Whether no multiple of `limit + addend` can fall between two lanes of `value`. */
  private liesBetweenMultiples(value: Value, limit: Value, addend: number): boolean {
    const span = this.span(value);
    if (span === undefined || !this.isUniform(limit)) return false;
    const { modulus, remainder } = this.residues.of(limit);
    return factorOf({ modulus, remainder: (remainder + addend) % modulus }) >= span;
  }
}
