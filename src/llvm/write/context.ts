/** The state of writing one function, as the rules for its instructions see it. */
import { StorageClass } from '../../spirv/generated/enums.js';
import { sameType } from '../../spirv/types.js';
import { expect, malformed, unsupported } from '../errors.js';
import type { Func, Instruction, Module, Operand } from '../module.js';
import { elementOf, lanesOf, type Type } from '../types.js';
import { Code } from './code.js';
import { type Int, Integers } from './integers.js';
import type { Output } from './output.js';
import { type Parts, times } from './parts.js';
import { addressOf, alignmentOf, isDynamic, type Variables } from './variables.js';

/** Gives the parts of the instruction's result. */
export type Rule = (context: Context, instruction: Instruction) => number[];
export type Rules = Readonly<Record<string, Rule>>;

/** What the functions of a module share. */
export interface Program {
  readonly module: Module;
  readonly output: Output;
  readonly parts: Parts;
  readonly variables: Variables;
  readonly rules: ReadonlyMap<string, Rule>;
  /** Whether every function that is no kernel has a last parameter for dynamic shared memory. */
  readonly hasDynamicMemory: boolean;
  /** The id of the variable for each built-in that is read. */
  readonly builtins: Map<number, number>;
  /** Whether some multiplication or addition must be rounded on its own. */
  isStrict: boolean;
  /** Describes a `location`, if lines are to be kept. */
  readonly lineOf?: (location: string) => string | undefined;
  /** The id of a function, which is written later. */
  callee(func: Func): number;
}

export class Context {
  readonly program: Program;
  readonly output: Output;
  readonly parts: Parts;
  readonly code: Code;
  readonly integers: Integers;
  /** A pointer to the bytes of dynamic shared memory. */
  dynamicMemory = 0;
  readonly #locals = new Map<string, number[]>();
  readonly #globals = new Map<string, number>();

  constructor(program: Program) {
    this.program = program;
    this.output = program.output;
    this.parts = program.parts;
    this.code = new Code(program.output);
    this.integers = new Integers(this.code);
  }

  define(name: string, value: number[]): void {
    this.output.charge(value.length >> 3);
    this.#locals.set(name, value);
  }

  perform(instruction: Instruction): number[] {
    const rule = this.program.rules.get(instruction.op);
    if (!rule) throw malformed(`${instruction.op} is out of place`);
    return rule(this, instruction);
  }

  /** Its parts. They are sure to suit the type that the text gives it. */
  value(operand: Operand | undefined): number[] {
    expect(operand, 'an instruction has too few operands');
    const value = this.#find(operand);
    const types = this.parts.of(operand.type);
    this.output.charge(value.length >> 3);
    const suits = value.length === types.length && value.every((id, at) => sameType(this.output.typeOf(id), types[at]));
    expect(suits, `${'name' in operand ? operand.name : 'a constant'} is used as another type than its own`);
    return value;
  }

  pointer(operand: Operand | undefined): number {
    expect(operand?.type.kind === 'pointer', 'an operand is not a pointer');
    return this.value(operand)[0];
  }

  /** The parts of each lane. A scalar has one lane. */
  lanes(operand: Operand | undefined): number[][] {
    const value = this.value(operand);
    const count = lanesOf(operand!.type);
    const size = value.length / count;
    return times(count, (lane) => value.slice(lane * size, (lane + 1) * size));
  }

  ints(operand: Operand | undefined): Int[] {
    const element = operand && elementOf(operand.type);
    expect(element?.kind === 'int', 'an operand is not an integer');
    return this.lanes(operand).map((lane) => this.integers.fromParts(lane, element.bits));
  }

  /** Applies a rule to each lane of integers that all have one type. */
  mapInts<Result>(operands: readonly Operand[], rule: (...lanes: Int[]) => Result): Result[] {
    const all = this.#alike(operands).map((operand) => this.ints(operand));
    return all[0].map((_, lane) => rule(...all.map((ints) => ints[lane])));
  }

  /** The same for floats. */
  mapFloats<Result>(operands: readonly Operand[], rule: (...lanes: number[]) => Result): Result[] {
    const all = this.#alike(operands).map((operand) => this.value(operand));
    expect(elementOf(operands[0].type).kind === 'float', 'an operand is not a float');
    return all[0].map((_, lane) => rule(...all.map((floats) => floats[lane])));
  }

  partsOf(ints: readonly Int[]): number[] {
    return ints.flatMap((each) => this.integers.toParts(each));
  }

  zero(type: Type): number[] {
    return this.parts.of(type).map((part) => this.output.constant(part, 0));
  }

  #alike(operands: readonly Operand[]): readonly Operand[] {
    expect(
      operands.length > 0 && operands.every((each) => each?.type === operands[0]?.type),
      'operands differ in type',
    );
    return operands;
  }

  #find(operand: Operand): number[] {
    const { type } = operand;
    switch (operand.kind) {
      case 'local':
        expect(this.#locals.has(operand.name), `%${operand.name} is used before it is defined`);
        return this.#locals.get(operand.name)!;
      case 'global':
        if (!this.#globals.has(operand.name))
          this.#globals.set(
            operand.name,
            this.code.first(() => this.#variable(operand.name)),
          );
        return [this.#globals.get(operand.name)!];
      case 'number':
        return this.parts.of(type).map((part, at) => this.output.constant(part, operand.bits >> BigInt(64 * at)));
      case 'zero':
        return this.zero(type);
      case 'composite':
        return operand.members.flatMap((member) => this.value(member));
      case 'string':
        return this.parts.of(type).map((part, at) => this.output.constant(part, operand.bytes[at] ?? 0));
      case 'expression': {
        // Null is null in every address space.
        const address = addressOf(operand);
        if (address?.offset === 0n && address.name === undefined) return this.zero(type);
        return this.code.first(() => this.perform(operand.instruction));
      }
    }
  }

  #variable(name: string): number {
    const { code, program } = this;
    const variable = program.variables.find(name);
    if (isDynamic(variable)) {
      if (!this.dynamicMemory) throw unsupported(`the undefined variable ${name}`);
      return this.dynamicMemory;
    }
    const storage = this.parts.storageOf(variable.space);
    if (storage !== StorageClass.Function)
      return code.moveTo(code.toBytes(program.variables.declare(variable)), storage);
    // LLVM leaves private tables outside functions, where SPIR-V has no place for them.
    const table = program.variables.initialValue(variable);
    return code.variable(code.typeOf(table), alignmentOf(variable), [table]);
  }
}
