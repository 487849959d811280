import { Constant, Instruction, integerOf, isResultOf, type Parameter, sameValue, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { bitsOf } from '../../ir/types.js';
import { literal, type Operand, type Sequence, variable } from '../lanes/code.js';
import type { Writer } from '../lanes/writer.js';
import { planStride } from './guards.js';
import type { ScalarForms } from './lane-tests.js';
import { elementOf, isExact, isUniform, type Shape, type Shapes } from './shape.js';

/** The ways in which lane code holds one value of the IR. */
export interface Form {
  base?: Operand;
  guards?: readonly Operand[];
  vector?: Operand;
}

interface Entry extends Form {
  /** The place just after the definition, where code for another form of the value can be added. */
  home: Sequence;
  derived?: Map<string, Operand>;
  /** For a condition whose vector is made on demand: how many such conditions that would compute, itself included. */
  deferred?: number;
}

const MOST_DEFERRED_CONDITIONS = 8;

/** The operand of a vector operation that may stay a scalar. */
const SCALAR_OPERAND: Partial<Record<Operation, number>> = { select: 0, shl: 1, lshr: 1, ashr: 1 };

/** A select between the two floats that it compares is one instruction. */
function extremeOf({ op, operands: [condition, a, b] }: Instruction): 'lesser' | 'greater' | undefined {
  if (op !== 'select' || !isResultOf(condition, 'flt')) return undefined;
  const [low, high] = condition.operands;
  if (sameValue(a, low) && sameValue(b, high)) return 'lesser';
  return sameValue(a, high) && sameValue(b, low) ? 'greater' : undefined;
}

/** Low bits that were taken from an i64 and widened again are that i64 under a mask, which moves no lanes. */
function maskedSourceOf({ op, type, operands: [narrow] }: Instruction): [Value, bigint] | undefined {
  if (type !== 'i64' || (op !== 'zext' && op !== 'sext')) return undefined;
  const [low, mask] = isResultOf(narrow, 'and') ? [narrow.operands[0], integerOf(narrow.operands[1])] : [narrow, -1n];
  if (!isResultOf(low, 'trunc') || low.type !== 'i32' || mask === undefined) return undefined;
  return op === 'zext' || mask >= 0n ? [low.operands[0], BigInt.asUintN(32, mask)] : undefined;
}

/**
 * Lowers pure instructions, and hands out each value in the form that a user wants.
 *
 * A value with a stride is kept as a scalar, and so is a compare of such values. Its vector is made only on demand: at
 * its definition for a use on the hot path, or inside the slow path that wants it.
 */
export class Forms implements ScalarForms {
  readonly writer: Writer;
  readonly shapes: Shapes;
  private readonly entries = new Map<Value, Entry>();
  /** Set inside a slow path: the vectors that it has made for itself. */
  private slowVectors: Map<Value, Operand> | undefined;

  constructor(writer: Writer, shapes: Shapes) {
    this.writer = writer;
    this.shapes = shapes;
  }

  shapeOf(value: Value): Shape {
    return this.shapes.shapeOf(value);
  }

  /** Says that the value exists from the writer's current place on. */
  define(value: Instruction | Parameter, form: Form): void {
    this.entries.set(value, { ...form, home: this.writer.reserve() });
  }

  base(value: Value): Operand {
    if (value instanceof Constant) return literal(elementOf(value.type, this.shapes), value.value);
    return this.entries.get(value)!.base!;
  }

  guards(value: Value): readonly Operand[] {
    return this.entries.get(value)?.guards ?? [];
  }

  vector(value: Value): Operand {
    const entry = this.entries.get(value);
    if (!entry) return this.writer.splat(this.base(value));
    if (entry.vector) return entry.vector;
    if (!this.slowVectors) {
      entry.vector = this.writer.into(entry.home, () => this.makeVector(value));
      return entry.vector;
    }
    const vector = this.slowVectors.get(value) ?? this.makeVector(value);
    this.slowVectors.set(value, vector);
    return vector;
  }

  /** A bool as a bit for each lane. */
  bits(condition: Value): Operand {
    const { writer } = this;
    if (isUniform(this.shapeOf(condition))) return writer.op('select', this.base(condition), writer.allLanes, 0);
    return isResultOf(condition, 'laneIn') ? this.base(condition.operands[0]) : writer.bits(this.vector(condition));
  }

  /** One lane of a value that is not a bool. */
  lane(value: Value, lane: number): Operand {
    const shape = this.shapeOf(value);
    if (!isExact(shape)) return this.writer.extract(this.vector(value), lane);
    return shape.stride === 0n
      ? this.base(value)
      : this.writer.op('add', this.base(value), shape.stride! * BigInt(lane));
  }

  derive(value: Value, key: string, build: () => Operand): Operand {
    const entry = this.entries.get(value);
    if (!entry) return build();
    entry.derived ??= new Map();
    if (!entry.derived.has(key)) entry.derived.set(key, this.writer.into(entry.home, build));
    return entry.derived.get(key)!;
  }

  /** Wraps the writing of code that rarely runs, so that it computes for itself what the hot path does not need. */
  slowly(write: () => void): () => void {
    return () => {
      const outer = this.slowVectors;
      this.slowVectors = new Map(outer);
      write();
      this.slowVectors = outer;
    };
  }

  lowerPure(instruction: Instruction): void {
    const shape = this.shapeOf(instruction);
    if (instruction.op === 'builtin') {
      this.define(instruction, { base: literal('i32', 0) });
    } else if (isUniform(shape)) {
      this.define(instruction, { base: this.applyToBases(instruction) });
    } else if (shape.stride !== undefined) {
      const { guard, follows } = planStride(instruction, this.shapes)!;
      const inherited = (follows ? [follows] : instruction.operands).flatMap((operand) => this.guards(operand));
      const guards = [...new Set([...inherited, ...(guard?.(this) ?? [])])];
      this.define(instruction, { base: follows ? this.base(follows) : this.applyToBases(instruction), guards });
    } else {
      const deferred = this.countDeferred(instruction);
      this.define(instruction, deferred > MOST_DEFERRED_CONDITIONS ? { vector: this.makeVector(instruction) } : {});
      if (deferred <= MOST_DEFERRED_CONDITIONS) this.entries.get(instruction)!.deferred = deferred;
    }
  }

  private countDeferred({ type, operands }: Instruction): number {
    if (type !== 'bool') return Infinity;
    const countIn = (operand: Value): number => {
      return this.shapeOf(operand).stride === undefined ? (this.entries.get(operand)?.deferred ?? Infinity) : 0;
    };
    return operands.reduce((count, operand) => count + countIn(operand), 1);
  }

  private makeVector(value: Value): Operand {
    const { writer } = this;
    const shape = this.shapeOf(value);
    if (isExact(shape)) {
      const base = this.base(value);
      if (base.kind === 'literal') return literal(base.element, base.value, true, shape.stride);
      if (shape.stride === 0n) return writer.splat(base);
      return writer.op('add', writer.splat(base), literal(base.element, 0, true, shape.stride));
    }
    if (!(value instanceof Instruction)) throw new Error('a parameter that varies has no vector');
    if (value.op === 'laneIn') return writer.expand(this.base(value.operands[0]));
    const extreme = extremeOf(value);
    if (extreme) return writer.op(extreme, this.vector(value.operands[1]), this.vector(value.operands[2]));
    const masked = maskedSourceOf(value);
    if (masked) return writer.op('and', this.vector(masked[0]), masked[1]);
    const mayStayScalar = SCALAR_OPERAND[value.op];
    const operands = value.operands.map((operand, index) => {
      return index === mayStayScalar && isUniform(this.shapeOf(operand)) ? this.base(operand) : this.vector(operand);
    });
    return this.apply(value, operands, true);
  }

  private applyToBases(instruction: Instruction): Operand {
    const bases = instruction.operands.map((operand) => this.base(operand));
    return this.apply(instruction, bases, false);
  }

  private apply(instruction: Instruction, operands: Operand[], vector: boolean): Operand {
    const { op, type, attributes } = instruction;
    if (op === 'address') return operands[0];
    if (op === 'trunc' || op === 'zext' || op === 'sext') return this.resize(instruction, operands[0]);
    const target = variable(elementOf(type, this.shapes), vector);
    this.writer.add({ kind: 'compute', target, op, operands, precision: attributes.precision, name: attributes.name });
    return target;
  }

  private resize({ op, type, operands: [source] }: Instruction, operand: Operand): Operand {
    const { writer } = this;
    const spareBits = 32 - bitsOf(source.type);
    let value = operand;
    if (spareBits > 0 && op === 'sext') {
      const count = literal('i32', spareBits);
      value = writer.op('ashr', writer.op('shl', value, count), count);
    } else if (spareBits > 0 && op === 'zext' && !isResultOf(source, 'load')) {
      value = writer.op('and', value, 2 ** bitsOf(source.type) - 1);
    }
    const element = elementOf(type, this.shapes);
    if (value.element === element) return value;
    // Folding the lane's own number keeps it a literal when it is widened.
    const foldable = value.kind === 'literal' && value.value === 0n && value.step >= 0n && value.step <= 1n;
    return foldable ? { ...value, element } : writer.convert(op, element, value);
  }
}
