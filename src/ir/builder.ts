import { isAccess } from './analysis/accesses.js';
import {
  type Attributes,
  type Block,
  Constant,
  type Edge,
  type Func,
  Instruction,
  NO_ATTRIBUTES,
  type Value,
} from './ir.js';
import { BUILTINS, type BuiltinName, OPERATIONS, type Operation, type OperationRule } from './operations.js';
import { bitsOf, type IntegerType, integerOfBits, isFloat, isInteger, isPointer, isType, type Type } from './types.js';

/** A plain number stands for a constant of the type of the operation's other operands. */
export type Operand = Value | number | bigint;

function isValue(operand: Operand): operand is Value {
  return typeof operand === 'object';
}

/** Appends instructions to a block. It folds nothing: that is the passes' work. */
export class Builder {
  readonly func: Func;
  block: Block;
  /** Gives the `line` of an access that is made now. */
  currentLine: (() => string | undefined) | undefined;

  constructor(func: Func, block: Block = func.entry ?? func.addBlock()) {
    this.func = func;
    this.block = block;
  }

  emit(op: Operation, type: Type, operands: Value[], attributes: Readonly<Attributes> = NO_ATTRIBUTES): Value {
    const instruction = new Instruction(op, type, operands, attributes, this.block);
    if (this.currentLine && isAccess(instruction)) instruction.attributes = { ...attributes, line: this.currentLine() };
    this.block.instructions.push(instruction);
    return instruction;
  }

  /** Emits what an instruction does, on other operands. */
  emitLike({ op, type, attributes }: Instruction, operands: Value[]): Value {
    return this.emit(op, type, operands, attributes);
  }

  /** Emits an operation whose result type follows from its operands, such as `op('add', x, 1)`. */
  op(op: Operation, ...operands: Operand[]): Value {
    return this.opWith(op, NO_ATTRIBUTES, ...operands);
  }

  opWith(op: Operation, attributes: Readonly<Attributes>, ...operands: Operand[]): Value {
    const { operands: letters = [], result }: OperationRule = OPERATIONS[op];
    const typeOf = (letter: string): Type => {
      if (isType(letter)) return letter;
      const known = operands.find((operand, index) => letters[index] === letter && isValue(operand));
      if (known === undefined) throw new Error(`the operands of ${op} do not determine its types`);
      return (known as Value).type;
    };
    const values = operands.map((operand, index) => {
      return isValue(operand) ? operand : new Constant(typeOf(letters[index]), operand);
    });
    return this.emit(op, typeOf(result), values, attributes);
  }

  convert(op: Operation, value: Value, type: Type): Value {
    return this.emit(op, type, [value]);
  }

  /** Truncates or extends an integer, if its type differs. */
  resize(value: Value, type: IntegerType, signed: boolean): Value {
    if (value.type === type) return value;
    if (bitsOf(type) < bitsOf(value.type)) return this.convert('trunc', value, type);
    return this.convert(signed ? 'sext' : 'zext', value, type);
  }

  /** The same bits as another type of the same size. */
  reinterpret(value: Value, type: Type): Value {
    if (value.type === type) return value;
    let bits = value;
    if (isPointer(value.type)) bits = this.convert('pointerToInt', value, 'i64');
    else if (isFloat(value.type)) bits = this.convert('bitcast', value, integerOfBits(bitsOf(type)));
    return isInteger(type) ? bits : this.convert(isPointer(type) ? 'intToPointer' : 'bitcast', bits, type);
  }

  builtin(name: BuiltinName, axis?: number): Value {
    return this.emit('builtin', BUILTINS[name], [], axis === undefined ? { name } : { name, axis });
  }

  math(name: string, type: Type, operands: Value[]): Value {
    return this.emit('math', type, operands, { name });
  }

  call(callee: Func, args: Value[]): Value {
    return this.emit('call', callee.result, args, { callee });
  }

  /** Goes to the entry block, wherever the builder is. */
  alloca(size: number, alignment: number): Value {
    const { entry } = this.func;
    const instruction = new Instruction('alloca', 'private*', [], { size, alignment }, entry);
    entry.instructions.unshift(instruction);
    return instruction;
  }

  load(type: Type, pointer: Value, attributes?: Attributes): Value {
    return this.emit('load', type, [pointer], attributes);
  }

  store(pointer: Value, value: Value, attributes?: Attributes): void {
    this.emit('store', 'void', [pointer, value], attributes);
  }

  jump(target: Block, args: Value[] = []): void {
    this.block.terminator = { kind: 'jump', operands: [], edges: [{ target, args }] };
  }

  branch(condition: Value, whenTrue: Block | Edge, whenFalse: Block | Edge): void {
    const edges = [whenTrue, whenFalse].map((to) => ('target' in to ? to : { target: to, args: [] }));
    this.block.terminator = { kind: 'branch', operands: [condition], edges };
  }

  return(value?: Value): void {
    this.block.terminator = { kind: 'return', operands: value ? [value] : [], edges: [] };
  }

  exit(): void {
    this.block.terminator = { kind: 'exit', operands: [], edges: [] };
  }

  /** Builds `if (condition) body()`, and goes on after it. */
  when(condition: Value, body: () => void): void {
    const inside = this.func.addBlock();
    const after = this.func.addBlock();
    this.branch(condition, inside, after);
    this.block = inside;
    body();
    this.jump(after);
    this.block = after;
  }

  /** Builds `condition ? whenTrue() : whenFalse()`, of which only one side runs, and goes on after it. */
  choose(condition: Value, whenTrue: () => Value, whenFalse: () => Value): Value {
    const [yes, no, after] = [0, 1, 2].map(() => this.func.addBlock());
    this.branch(condition, yes, no);
    this.block = yes;
    const result = whenTrue();
    this.jump(after, [result]);
    this.block = no;
    this.jump(after, [whenFalse()]);
    this.block = after;
    return after.addParameter(result.type);
  }

  /** Builds `while (test(state)) state = step(state)`, and gives the last state. */
  loop(initial: Value[], test: (state: Value[]) => Value, step: (state: Value[]) => Value[]): Value[] {
    const header = this.func.addBlock();
    const body = this.func.addBlock();
    const after = this.func.addBlock();
    const state = initial.map((value) => header.addParameter(value.type));
    this.jump(header, [...initial]);
    this.block = header;
    this.branch(test(state), body, after);
    this.block = body;
    this.jump(header, step(state));
    this.block = after;
    return state;
  }
}
