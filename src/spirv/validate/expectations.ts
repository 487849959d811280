/** The vocabulary in which the rules of instructions are written. */
import type { TypedInstruction, Typing } from '../declarations.js';
import { Op, Scope, StorageClass } from '../generated/enums.js';
import { invalidInstruction } from '../read.js';
import { elementOf, isData, isScalar, lanesOf, type SpirvType, sameType, typeName, VOID, widthOf } from '../types.js';

/** The instruction under test. */
export class Subject {
  readonly instruction: TypedInstruction;
  readonly result: SpirvType;
  readonly operands: readonly number[];
  readonly typing: Typing;

  constructor(instruction: TypedInstruction, typing: Typing, operands: readonly number[] = instruction.operands) {
    this.instruction = instruction;
    this.result = instruction.resultType;
    this.operands = operands;
    this.typing = typing;
  }

  /** Void where the operand is not a value. */
  type(index: number): SpirvType {
    return this.typing.typeOf(this.operands[index]);
  }

  pointee(index: number): SpirvType {
    const type = this.type(index);
    return type.kind === 'pointer' ? type.pointee : VOID;
  }

  integer(index: number): bigint | undefined {
    return this.typing.integer(this.operands[index]);
  }

  require(holds: boolean, problem: string): asserts holds {
    if (!holds) throw invalidInstruction(this.instruction, problem);
  }

  expect(index: number, { what, holds }: Expectation): void {
    const type = this.type(index);
    if (holds(type, this, index)) return;
    this.require(
      false,
      `%${this.operands[index]} must be ${what}, but is ${type === VOID ? 'no value' : typeName(type)}`,
    );
  }
}

export interface Expectation {
  what: string;
  /** `index` is the operand's, and -1 for the result. */
  holds(type: SpirvType, subject: Subject, index: number): boolean;
}

export type Rule = (subject: Subject) => void;
export type Rules = Readonly<Record<number, Rule | undefined>>;

/** Operands that are absent, or that follow those listed, are left to the grammar and to `further`. */
export function rule(result: Expectation, operands: readonly (Expectation | 'literal')[], further?: Rule): Rule {
  return (subject: Subject) => {
    if (!result.holds(subject.result, subject, -1)) {
      subject.require(false, `its result must be ${result.what}, but is ${typeName(subject.result)}`);
    }
    for (const [index, expectation] of operands.entries()) {
      if (expectation !== 'literal' && index < subject.operands.length) subject.expect(index, expectation);
    }
    further?.(subject);
  };
}

/** One rule for several instructions, whose names stand apart by white space. */
export function rulesFor(
  numbers: Readonly<Record<string, number>>,
  rows: readonly [names: string, rule: Rule][],
): Rules {
  const rules: Record<number, Rule> = {};
  for (const [names, each] of rows) {
    for (const name of names.trim().split(/\s+/)) {
      if (!(name in numbers)) throw new Error(`there is a rule for ${name}, which is no instruction`);
      rules[numbers[name]] = each;
    }
  }
  return rules;
}

export function expectation(what: string, holds: Expectation['holds']): Expectation {
  return { what, holds };
}

export function both(first: Expectation, second: Expectation): Expectation {
  return expectation(`${first.what} ${second.what}`, (...args) => first.holds(...args) && second.holds(...args));
}

export function either(first: Expectation, second: Expectation): Expectation {
  return expectation(`${first.what} or ${second.what}`, (...args) => first.holds(...args) || second.holds(...args));
}

export function exactly(wanted: SpirvType): Expectation {
  return expectation(typeName(wanted), (type) => sameType(type, wanted));
}

export function ofBits(...widths: number[]): Expectation {
  return expectation(`of ${widths.join(' or ')} bits`, (type) => widths.includes(widthOf(type)));
}

export function ofLanes(...counts: number[]): Expectation {
  return expectation(`with ${counts.join(' or ')} components`, (type) => counts.includes(lanesOf(type)));
}

export function like(index: number): Expectation {
  return expectation(`of the type of operand ${index + 1}`, (type, subject) => sameType(type, subject.type(index)));
}

export function pointerTo(pointee: Expectation): Expectation {
  return expectation(`a pointer to a value that is ${pointee.what}`, (type, subject, index) => {
    return type.kind === 'pointer' && pointee.holds(type.pointee, subject, index);
  });
}

export function handle(opcode: number, what: string): Expectation {
  return expectation(what, (type) => type.kind === 'handle' && type.opcode === opcode);
}

export const nothing = expectation('void', (type) => type === VOID);
export const data = expectation('a value', isData);
export const int = expectation('an integer', (type) => type.kind === 'int');
export const float = expectation('a float', (type) => type.kind === 'float');
export const bool = expectation('a bool', (type) => type.kind === 'bool');
export const ints = expectation('an integer scalar or vector', (type) => elementOf(type).kind === 'int');
export const floats = expectation('a float scalar or vector', (type) => elementOf(type).kind === 'float');
export const bools = expectation('a bool scalar or vector', (type) => elementOf(type).kind === 'bool');
export const numbers = either(ints, floats);
export const lanes = expectation('a scalar or a vector', (type) => isScalar(elementOf(type)));
export const vector = expectation('a vector', (type) => type.kind === 'vector');
export const pointer = expectation('a pointer', (type) => type.kind === 'pointer');
export const event = handle(Op.TypeEvent, 'an event');
export const int32 = both(int, ofBits(32));

export const same = expectation("of the result's type", (type, { result }) => sameType(type, result));
export const component = expectation("of the result's component type", (type, { result }) => {
  return sameType(type, elementOf(result));
});
export const asMany = expectation('with as many components as the result', (type, { result }) => {
  return lanesOf(type) === lanesOf(result);
});
export const asWide = expectation("with components as wide as the result's", (type, { result }) => {
  return widthOf(type) === widthOf(result);
});
export const writable = expectation('in memory that can be written', (type) => {
  return (
    type.kind === 'pointer' && type.storage !== StorageClass.UniformConstant && type.storage !== StorageClass.Input
  );
});

export const scope = expectation('a 32-bit integer that names a scope', (type, subject, index) => {
  return int32.holds(type, subject, index) && (subject.integer(index) ?? 0) <= Scope.Invocation;
});

const ORDERING_BITS = 0x1en;

export const semantics = expectation('a 32-bit integer with at most one memory order', (type, subject, index) => {
  const order = (subject.integer(index) ?? 0n) & ORDERING_BITS;
  return int32.holds(type, subject, index) && (order & (order - 1n)) === 0n;
});
