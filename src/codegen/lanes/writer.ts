import { OPERATIONS, type OperationRule } from '../../ir/operations.js';
import {
  type Element,
  type Label,
  type LaneOperation,
  type Literal,
  type Load,
  type Loop,
  laneOf,
  literal,
  type Operand,
  type Place,
  type Sequence,
  type Statement,
  type Variable,
  variable,
} from './code.js';

/** A plain number stands for a literal like the operation's last operand that is not one. */
type Input = Operand | number | bigint;

function givesBool(op: LaneOperation): boolean {
  return (OPERATIONS as Record<string, OperationRule>)[op]?.result === 'bool';
}

/** Appends lane code to a list of statements. */
export class Writer {
  readonly width: number;
  /** The mask of all lanes. */
  readonly allLanes: Literal;
  private statements: Statement[] = [];

  constructor(width: number) {
    this.width = width;
    this.allLanes = literal('i32', 2 ** width - 1);
  }

  add(statement: Statement): void {
    this.statements.push(statement);
  }

  /** Gives what `write` writes, instead of appending it. */
  collect(write: () => void): Statement[] {
    const sequence: Sequence = { kind: 'sequence', body: [] };
    this.into(sequence, write);
    return sequence.body;
  }

  /** Keeps the current place, so that `into` can add to it later. */
  reserve(): Sequence {
    const sequence: Sequence = { kind: 'sequence', body: [] };
    this.add(sequence);
    return sequence;
  }

  into<Result>(place: Sequence | Loop, write: () => Result): Result {
    const outer = this.statements;
    this.statements = place.body;
    const result = write();
    this.statements = outer;
    return result;
  }

  /** An operation whose result has the type of its operands, or is a bool. */
  op(op: LaneOperation, ...inputs: Input[]): Variable {
    const model = inputs.findLast((input) => typeof input === 'object') as Operand;
    const operands = inputs.map((input) => {
      return typeof input === 'object' ? input : literal(model.element, input, model.vector);
    });
    const vector = operands.some((operand) => operand.vector);
    return this.compute(op, variable(givesBool(op) ? 'bool' : model.element, vector), operands);
  }

  convert(op: LaneOperation, element: Element, operand: Operand): Variable {
    return this.compute(op, variable(element, operand.vector), [operand]);
  }

  compute(op: LaneOperation, target: Variable, operands: Operand[]): Variable {
    this.add({ kind: 'compute', target, op, operands });
    return target;
  }

  assign(target: Variable, value: Operand): Variable {
    return this.compute('copy', target, [value]);
  }

  /** A new variable that starts with this value. */
  copy(value: Operand): Variable {
    return this.assign(variable(value.element, value.vector), value);
  }

  splat(scalar: Operand): Operand {
    if (scalar.kind === 'literal') return { ...scalar, vector: true };
    return this.compute('splat', variable(scalar.element, true), [scalar]);
  }

  extract(vector: Operand, lane: number): Operand {
    if (vector.kind === 'literal') return laneOf(vector, lane);
    return this.compute('extract', variable(vector.element, false), [vector, literal('i32', lane)]);
  }

  /** A vector from a scalar for each lane. */
  assemble(lanes: readonly Operand[]): Operand {
    let vector: Operand = literal(lanes[0].element, 0, true);
    for (const [lane, scalar] of lanes.entries()) {
      vector = this.compute('insert', variable(scalar.element, true), [vector, literal('i32', lane), scalar]);
    }
    return vector;
  }

  bits(conditions: Operand): Operand {
    return this.compute('bits', variable('i32', false), [conditions]);
  }

  expand(mask: Operand): Operand {
    return this.compute('expand', variable('bool', true), [mask]);
  }

  /** The conjunction of scalar conditions. */
  all(conditions: readonly Operand[]): Operand {
    if (conditions.length === 0) return literal('bool', 1);
    return conditions.reduce((both, condition) => this.op('and', both, condition));
  }

  load(target: Variable, place: Place, details?: Pick<Load, 'volatile' | 'mask' | 'table'>): Variable {
    this.add({ kind: 'load', target, ...place, ...details });
    return target;
  }

  store(place: Place, value: Operand, mask?: Operand): void {
    this.add({ kind: 'store', value, mask, ...place });
  }

  goto(target: Label | Loop): void {
    this.add({ kind: 'goto', target });
  }

  when(condition: Operand, write: () => void, expected?: boolean): void {
    this.add({ kind: 'if', conditions: [condition], whenAll: this.collect(write), otherwise: [], expected });
  }

  /** Writes a fast path for when the conditions hold, and a slow one. With no conditions there is no slow path. */
  usually(conditions: readonly Operand[], fast: () => void, slow: () => void): void {
    if (conditions.length === 0) {
      fast();
      return;
    }
    const whenAll = this.collect(fast);
    this.add({ kind: 'if', conditions: [...conditions], whenAll, otherwise: this.collect(slow), expected: true });
  }

  /** Runs the body, and again for as long as the condition that it gives holds. */
  repeat(body: (leave: Label) => Operand): void {
    const loop: Loop = { kind: 'loop', body: [] };
    const leave: Label = { kind: 'label' };
    this.add(loop);
    this.into(loop, () => this.when(body(leave), () => this.goto(loop)));
    this.add(leave);
  }
}
