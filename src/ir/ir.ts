/**
 * The IR: what one work-item does, in SSA form.
 *
 * - It is scalar. Front ends take vectors and structs apart, and address memory by byte offsets.
 * - A block takes parameters where other IRs have phis, and each edge carries the arguments for them.
 * - Values keep no list of their uses. A pass collects its replacements and applies them in one sweep.
 * - Nothing has undefined behaviour except a memory access, so pure operations can run anywhere their operands exist.
 */
import { type KernelParameter, layOutParameters } from '../core/parameters.js';
import { type AtomicOperation, type Effect, OPERATIONS, type Operation, type Scope } from './operations.js';
import { bitsOf, isFloat, type PointerType, type Space, type Type } from './types.js';

export type Value = Constant | Definition | Global;
export type Definition = Parameter | Instruction;

/** Constants are not unique objects: compare them with `sameValue`. */
export class Constant {
  readonly type: Type;
  /** A number for a float. A bigint otherwise: 0 or 1 for a bool, and signed for an integer or a pointer. */
  readonly value: bigint | number;

  /** Wraps or rounds the value to the type. */
  constructor(type: Type, value: bigint | number | boolean) {
    this.type = type;
    if (type === 'bool') this.value = value ? 1n : 0n;
    else if (isFloat(type)) this.value = type === 'f32' ? Math.fround(Number(value)) : Number(value);
    else this.value = BigInt.asIntN(bitsOf(type), BigInt(value));
  }
}

/** The least and the greatest that an integer can be, as signed values. */
export type Range = readonly [least: bigint, greatest: bigint];

/** A parameter of a block. Those of the entry block are the function's. */
export class Parameter {
  type: Type;
  block: Block;
  /** What the launch guarantees of a kernel's parameter. */
  range?: Range;

  constructor(type: Type, block: Block) {
    this.type = type;
    this.block = block;
  }
}

export interface Attributes {
  /** Of a `builtin` or a `math` function. */
  name?: string;
  axis?: number;
  /** What the launch guarantees a `builtin` to be less than. */
  below?: number;
  size?: number;
  /** What an access or an `alloca` is known to be aligned to. An access without it is naturally aligned. */
  alignment?: number;
  volatile?: boolean;
  /** A mask of the kernel's arguments that an access may reach, in a launch whose arguments are disjoint. */
  origins?: number;
  /** A load from an argument that nothing writes during such a launch. */
  readOnly?: boolean;
  /** A store to private memory in which the same word of every lane lies together, and no other thread comes. */
  interleaved?: boolean;
  /** A `ballot` that the kernel did not ask for. It counts whichever lanes are there, as the others may be spinning on this one. */
  neverWaits?: boolean;
  /** What `inSpace` tests for. On a `barrier`, the only memory that it need order. */
  space?: Space;
  scope?: Scope;
  atomic?: AtomicOperation;
  /** An atomic that orders the accesses around it. Without this it is relaxed. */
  ordered?: boolean;
  collective?: 'reduce' | 'inclusiveScan' | 'exclusiveScan' | 'broadcast';
  combine?: Operation;
  /** A `collective` that the kernel did not ask for, and so does not rely on to order its accesses. */
  optional?: boolean;
  /** A `barrier` that is part of a collective. The kernel's own accesses were not written with it in mind. */
  internal?: boolean;
  /**
   * Without this a float operation is correctly rounded, but a multiply and an add may fuse. `strict` forbids that, and
   * `fast` allows an approximation.
   */
  precision?: 'strict' | 'fast';
  /** The producer promises that signed `add`, `sub`, `mul` or `shl` does not overflow where its result matters. */
  noSignedWrap?: boolean;
  picture?: 'read' | 'sample' | 'write';
  callee?: Func;
  format?: string;
  site?: number;
  /** Where an access stands in the source, ready for a message, if the kernel was compiled to be debugged. */
  line?: string;
  slot?: number;
}

export const NO_ATTRIBUTES: Readonly<Attributes> = Object.freeze({});

export class Instruction {
  op: Operation;
  type: Type;
  operands: Value[];
  /** Shared between copies: replace it, never change it. */
  attributes: Readonly<Attributes>;
  block: Block;

  constructor(op: Operation, type: Type, operands: Value[], attributes: Readonly<Attributes>, block: Block) {
    this.op = op;
    this.type = type;
    this.operands = operands;
    this.attributes = attributes;
    this.block = block;
  }

  get effect(): Effect {
    if (this.attributes.optional) return 'convergent';
    return this.attributes.volatile ? 'write' : OPERATIONS[this.op].effect;
  }
}

export interface Edge {
  target: Block;
  args: Value[];
}

/**
 * - `jump` has one edge.
 * - `branch` has a bool operand, and edges for true and for false.
 * - `return` has an operand if the function has a result.
 * - `exit` ends the work-item, however deep in calls it is.
 */
export interface Terminator {
  kind: 'jump' | 'branch' | 'return' | 'exit';
  operands: Value[];
  edges: Edge[];
}

export class Block {
  parameters: Parameter[] = [];
  instructions: Instruction[] = [];
  terminator: Terminator = { kind: 'exit', operands: [], edges: [] };
  /** Seldom run, and so not worth making larger. */
  cold = false;

  addParameter(type: Type): Parameter {
    const parameter = new Parameter(type, this);
    this.parameters.push(parameter);
    return parameter;
  }

  get successors(): Block[] {
    return this.terminator.edges.map((edge) => edge.target);
  }
}

/** How a kernel is launched. */
export interface EntryPoint {
  parameters: KernelParameter[];
  /** For each parameter of the function, the launch's parameter that it comes from and its byte offset within that. */
  sources: { parameter: number; offset: number }[];
  requiredGroupSize?: [number, number, number];
  requiredSubgroupSize?: number;
}

export class Func {
  name: string;
  /** One scalar at most. Front ends return anything larger through a private pointer. */
  result: Type;
  /** The first is the entry, which no edge leads to. A function that is only declared has none. */
  blocks: Block[] = [];
  entryPoint?: EntryPoint;
  /** It belongs to one kernel, whose lowering may change it, and calls of it stay calls. */
  isSubroutine = false;

  constructor(name: string, result: Type = 'void') {
    this.name = name;
    this.result = result;
  }

  get entry(): Block {
    return this.blocks[0];
  }

  get parameters(): Parameter[] {
    return this.entry.parameters;
  }

  addBlock(): Block {
    const block = new Block();
    this.blocks.push(block);
    return block;
  }
}

/** The address of a variable outside any function: one for the module, or one for each group in the local space. */
export class Global {
  readonly name: string;
  readonly type: PointerType;
  readonly size: number;
  readonly alignment: number;
  /** Without it, local memory holds anything and other memory holds zeros. */
  initialiser?: Uint8Array;
  /** Places in the initialiser that hold the address of `target` plus `addend`. */
  relocations: { offset: number; target: Global; addend: number }[] = [];
  /** Whether `program.global(name)` may reach it, and so write to it. */
  exported = false;

  constructor(name: string, type: PointerType, size: number, alignment: number) {
    this.name = name;
    this.type = type;
    this.size = size;
    this.alignment = alignment;
  }
}

export interface Module {
  functions: Func[];
  globals: Global[];
}

export function sameValue(a: Value, b: Value): boolean {
  if (a === b) return true;
  return a instanceof Constant && b instanceof Constant && a.type === b.type && Object.is(a.value, b.value);
}

/** Whether a value is the result of an operation. */
export function isResultOf<Op extends Operation>(value: Value, op: Op): value is Instruction & { op: Op } {
  return value instanceof Instruction && value.op === op;
}

/** The value of an integer, bool or pointer constant; undefined for anything else. */
export function integerOf(value: Value): bigint | undefined {
  return value instanceof Constant && typeof value.value === 'bigint' ? value.value : undefined;
}

/** Whether a value belongs to a block, as constants and globals do not. */
export function isDefinition(value: Value): value is Definition {
  return value instanceof Instruction || value instanceof Parameter;
}

/** The launch's parameter that holds a kernel's parameter, its index, and the latter's place in the argument block. */
export function sourceOf({ entryPoint }: Func, part: Parameter): KernelParameter & { index: number; offset: number } {
  const { parameters, sources } = entryPoint!;
  const { parameter: index, offset } = sources[part.block.parameters.indexOf(part)];
  return { ...parameters[index], index, offset: layOutParameters(parameters).offsets[index] + offset };
}
