/** Formulas over the values of a built-in call. Each method performs its instruction at once. */
import type { BuiltinCall } from '../built-in-calls/call.js';
import { performOpencl } from '../built-in-calls/numeric.js';
import type { Conversion } from '../counterparts.js';
import { Op } from '../generated/enums.js';
import { elementOf, INT32, numberType, pointerType, type SpirvType, vectorType } from '../types.js';

/** A number is a constant of the other operand's type. */
export type Operand = Term | number;

export const [F32, F64] = [32, 64].map((bits) => numberType('float', bits));

export class Term {
  readonly call: BuiltinCall;
  readonly id: number;
  readonly type: SpirvType;

  constructor(call: BuiltinCall, id: number) {
    this.call = call;
    this.id = id;
    this.type = call.typeOf(id);
  }

  get isReal(): boolean {
    return elementOf(this.type).kind === 'float';
  }

  like(value: Operand): Term {
    return typeof value === 'number' ? new Term(this.call, this.call.splat(this.type, value)) : value;
  }

  /** A type with as many lanes as this one has. */
  shaped(kind: 'int' | 'float', bits: number): SpirvType {
    const element = numberType(kind, bits);
    return this.type.kind === 'vector' ? vectorType(element, this.type.count) : element;
  }

  op(opcode: number, operands: Operand[] = [], type = this.type): Term {
    return new Term(this.call, this.call.perform(opcode, type, this.id, ...this.#ids(operands)));
  }

  /** An instruction of OpenCL.std. */
  std(name: string, ...operands: Operand[]): Term {
    return this.stdAs(this.type, name, ...operands);
  }

  stdAs(type: SpirvType, name: string, ...operands: Operand[]): Term {
    return new Term(this.call, performOpencl(this.call, name, [this.id, ...this.#ids(operands)], type)!);
  }

  test(opcode: number, ...operands: Operand[]): Term {
    return this.op(opcode, operands, this.call.boolsLike(this.type));
  }

  add = (other: Operand) => this.op(this.isReal ? Op.FAdd : Op.IAdd, [other]);
  sub = (other: Operand) => this.op(this.isReal ? Op.FSub : Op.ISub, [other]);
  mul = (other: Operand) => this.op(this.isReal ? Op.FMul : Op.IMul, [other]);
  div = (other: Operand) => this.op(Op.FDiv, [other]);
  neg = () => this.op(this.isReal ? Op.FNegate : Op.SNegate);
  abs = () => this.std('fabs');
  inverse = () => this.like(1).div(this);
  withSignOf = (other: Term) => this.std('copysign', other);
  eq = (other: Operand) => this.test(this.isReal ? Op.FOrdEqual : Op.IEqual, other);
  lt = (other: Operand) => this.test(Op.FOrdLessThan, other);
  gt = (other: Operand) => this.test(Op.FOrdGreaterThan, other);
  isNan = () => this.test(Op.IsNan);
  isInf = () => this.test(Op.IsInf);
  isFinite = () => this.test(Op.IsFinite);
  not = () => this.op(Op.LogicalNot);
  and = (other: Operand) => this.op(elementOf(this.type).kind === 'bool' ? Op.LogicalAnd : Op.BitwiseAnd, [other]);
  or = (other: Operand) => this.op(elementOf(this.type).kind === 'bool' ? Op.LogicalOr : Op.BitwiseOr, [other]);
  shl = (count: Operand) => this.op(Op.ShiftLeftLogical, [count]);
  shr = (count: Operand) => this.op(Op.ShiftRightLogical, [count]);
  bitcast = (type: SpirvType) => this.op(Op.Bitcast, [], type);

  /** This value, or another where a condition holds. */
  unless(condition: Term, other: Operand): Term {
    return condition.op(Op.Select, [this.like(other), this], this.type);
  }

  convert(type: SpirvType, conversion: Partial<Conversion> = {}): Term {
    return new Term(this.call, this.call.convert(this.id, type, { fromSigned: false, toSigned: false, ...conversion }));
  }

  /** Of a pointer, whatever it is declared to point to: the element at an index in a row of values of a type. */
  load(type: SpirvType, index = 0): Term {
    return this.#element(type, index).op(Op.Load, [], type);
  }

  /** Gives the id of no value, as a function without a result does. */
  store(value: Term, index = 0): number {
    return this.call.performVoid(Op.Store, this.#element(value.type, index).id, value.id);
  }

  #element(type: SpirvType, index: number): Term {
    if (this.type.kind !== 'pointer') throw this.call.misuse();
    const first = this.bitcast(pointerType(this.type.storage, type));
    return index ? first.op(Op.InBoundsPtrAccessChain, [new Term(this.call, this.call.splat(INT32, index))]) : first;
  }

  #ids(operands: Operand[]): number[] {
    return operands.map((operand) => this.like(operand).id);
  }
}

export function termsOf(call: BuiltinCall): Term[] {
  return call.args.map((id) => new Term(call, id));
}

/** Applies a formula, which must take just so many operands. */
export function apply<Result>(call: BuiltinCall, formula: (...terms: Term[]) => Result, terms: Term[]): Result {
  if (terms.length !== formula.length) throw call.misuse();
  return formula(...terms);
}
