import { ELEMENT_BYTES, type Element, laneOf, type Operand, type Variable } from '../lanes/code.js';
import type { InstructionSet } from './instruction-sets.js';
import { SCALAR_TYPES, scalarLiteral } from './scalars.js';
import { type Expression, Lanes } from './vectors.js';

/** In an expression, it is the `Lanes` that say how a condition is laid out. */
export function plainElement({ element }: Operand): Element {
  return element === 'bool64' ? 'bool' : element;
}

/** Names a function's variables. A vector is one C variable for each register that it fills. */
export class Registers {
  readonly width: number;
  readonly narrow: Lanes;
  readonly wide: Lanes;
  /** Of a whole vector of bytes. */
  readonly bytesType: string;
  private readonly names = new Map<Variable, string>();

  constructor(set: InstructionSet, width: number, frame: Variable) {
    this.width = width;
    this.narrow = new Lanes(set, false);
    this.wide = new Lanes(set, true);
    this.bytesType = `bytes${width}`;
    this.names.set(frame, 'frame');
  }

  /** The lanes of one of an operand's registers. */
  lanesOf({ element }: Operand): Lanes {
    return ELEMENT_BYTES[element] === 8 ? this.wide : this.narrow;
  }

  /** The first lane of each of a vector's registers. */
  firstLanes(operand: Operand): number[] {
    const { count } = this.lanesOf(operand);
    return Array.from({ length: this.width / count }, (_, index) => index * count);
  }

  declare(variable: Variable, zeroed: boolean): string {
    const element = plainElement(variable);
    if (element === 'i8') return `${this.bytesType} ${this.name(variable)}${zeroed ? ' = { 0 }' : ''};`;
    const type = variable.vector ? this.lanesOf(variable).typeOf(element) : SCALAR_TYPES[element];
    const names = variable.vector
      ? this.firstLanes(variable).map((lane) => this.name(variable, lane))
      : [this.name(variable)];
    return `${type} ${names.map((name) => (zeroed ? `${name} = { 0 }` : name)).join(', ')};`;
  }

  /** Of a scalar, or of the register that holds a lane. */
  name(variable: Variable, lane = 0): string {
    if (!this.names.has(variable)) this.names.set(variable, `x${this.names.size}`);
    const name = this.names.get(variable)!;
    return variable.vector ? `${name}_${Math.floor(lane / this.lanesOf(variable).count)}` : name;
  }

  scalar(operand: Operand): string {
    return operand.kind === 'literal' ? scalarLiteral(operand) : this.name(operand);
  }

  /** One lane of a vector that does not hold bools. */
  lane(operand: Operand, lane: number): string {
    if (operand.kind === 'literal') return scalarLiteral(laneOf(operand, lane));
    return `${this.name(operand, lane)}[${lane % this.lanesOf(operand).count}]`;
  }

  /** As many lanes of an operand as `lanes` has, from `first` on. */
  slice(operand: Operand, first: number, lanes: Lanes): Expression {
    const { vector } = operand;
    const element = plainElement(operand);
    if (!vector) return { text: this.scalar(operand), element, vector };
    if (operand.kind === 'literal') {
      if (element === 'bool') return this.spread(scalarLiteral(operand), lanes);
      if (operand.step === 0n) return lanes.splat(element, scalarLiteral(operand));
      return lanes.list(element, (lane) => this.lane(operand, first + lane));
    }
    const name = this.name(operand, first);
    if (this.lanesOf(operand) === lanes) return { text: name, element, vector };
    const half = first % this.narrow.count === 0 ? 'LOW' : 'HIGH';
    const text = element === 'bool' ? `${half}_MASK(${name})` : `${half}(${lanes.typeOf(element)}, ${name})`;
    return { text, element, vector };
  }

  /** A scalar bool in every lane. */
  spread(condition: string, lanes: Lanes): Expression {
    return lanes.set.maskRegisters ? lanes.as('bool', `-${condition}`) : lanes.splat('bool', `-(i32)${condition}`);
  }

  /** The bits of one register's conditions. */
  bits({ text }: Expression): string {
    const { set, count } = this.narrow;
    if (set.maskRegisters) return `(u32)${text}`;
    const code = set.assembly['bits bool'];
    if (code) return `({ u32 bits; __asm__("${code}" : "=r"(bits) : "x"(${text})); bits; })`;
    const lanes = Array.from({ length: count }, (_, lane) => `(flags[${lane}] & ${2 ** lane})`);
    return `({ m32 flags = ${text}; (u32)(${lanes.join(' | ')}); })`;
  }
}
