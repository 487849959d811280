/**
 * Lane code: what the vectoriser gives an emitter. It is one thread's program over scalars and vectors of `width` lanes,
 * with assignable variables, structured control flow and no hidden mask. An i32 address lies in near memory. An
 * i64 one, which only wide code has, may lie in far memory too.
 *
 * A variable that is mentioned only inside a loop carries nothing from one iteration to the next.
 */
import type { AtomicOperation, Operation } from '../../ir/operations.js';

/**
 * `bool64` is a condition laid out to match 64-bit lanes. Only vector variables have it, and `copy` makes a bool of one.
 *
 * `i8` is only for vectors too, and only for a machine with `byteLanes`. A compare of those gives the bits of
 * its lanes as an i32, and a select takes such bits or a scalar bool.
 */
export type Element = 'bool' | 'bool64' | 'i8' | 'i32' | 'i64' | 'f32' | 'f64';

export const ELEMENT_BYTES: Readonly<Record<Element, number>> = {
  bool: 4,
  bool64: 8,
  i8: 1,
  i32: 4,
  i64: 8,
  f32: 4,
  f64: 8,
};

export interface Variable {
  readonly kind: 'variable';
  readonly element: Element;
  readonly vector: boolean;
}

/** Lane `k` of an integer vector holds `value + k * step`. Integers and bools are bigints. */
export interface Literal {
  readonly kind: 'literal';
  readonly element: Element;
  readonly vector: boolean;
  readonly value: bigint | number;
  readonly step: bigint;
}

export type Operand = Variable | Literal;

/**
 * The IR's pure operations act on each lane. Their operands are all scalars or all vectors, except that the count of a
 * shift and the condition of a select may stay scalar. To those, lane code adds:
 * - `copy`, and `splat` from a scalar;
 * - `extract(vector, lane)` and `insert(vector, lane, scalar)`, for a literal lane and any element but bool;
 * - `bits` from a bool vector to an i32 with a bit for each lane, and `expand` back;
 * - `lesser(a, b)` and `greater(a, b)` of float vectors, which give `a` if it is that, and otherwise `b`.
 */
export type LaneOperation =
  Operation | 'copy' | 'splat' | 'extract' | 'insert' | 'bits' | 'expand' | 'lesser' | 'greater';

export interface Compute {
  kind: 'compute';
  target: Variable;
  op: LaneOperation;
  operands: Operand[];
  /** The IR's attributes of the same names. */
  precision?: 'strict' | 'fast';
  name?: string;
}

/** Where an access goes. A scalar address with a vector value puts lane `k` at `address + k * stride`. */
export interface Place {
  address: Operand;
  /** Added to the address, without wrapping. */
  offset: number;
  stride: number;
  /** Of one lane. An i32 may take 1 or 2, and is then zero-extended or truncated. */
  bytes: number;
}

export interface Load extends Place {
  kind: 'load';
  target: Variable;
  /** Another thread may change the memory, so the load is made each time. */
  volatile?: boolean;
  /**
   * The bits of the lanes that are wanted, where addresses are a vector. The others are safe to load too,
   * except on a machine that `callsToScatter`.
   */
  mask?: Operand;
  /** Each lane lies at its index past the scalar address, within so many bytes. Only up to a machine's `mostTableBytes`. */
  table?: { indices: Operand; bytes: number };
}

export interface Store extends Place {
  kind: 'store';
  value: Operand;
  /** The bits of the lanes to store. For consecutive lanes it needs `maskedStores`, and for others `callsToScatter`. */
  mask?: Operand;
}

export type NativeAtomic = Extract<AtomicOperation, 'load' | 'add' | 'sub' | 'and' | 'or' | 'xor' | 'exchange'>;

/** On one integer, sequentially consistent. */
export interface Atomic {
  kind: 'atomic';
  target: Variable;
  op: NativeAtomic | 'compareExchange';
  address: Operand;
  operands: Operand[];
}

/** Runs `whenAll` if every condition holds. */
export interface If {
  kind: 'if';
  conditions: Operand[];
  whenAll: Statement[];
  otherwise: Statement[];
  /** The outcome that is by far the more common, if one is. */
  expected?: boolean;
}

/** A place to go to: from earlier in the same list or deeper; or, as a loop, back to its start from inside. */
export interface Label {
  kind: 'label';
}

/** Control that reaches the end of the body leaves the loop. */
export interface Loop {
  kind: 'loop';
  body: Statement[];
}

/** Statements in line. The vectoriser keeps one after each definition, to add to when a later use wants another form. */
export interface Sequence {
  kind: 'sequence';
  body: Statement[];
}

export type Statement =
  | Compute
  | Load
  | Store
  | Atomic
  | If
  | Label
  | Loop
  | Sequence
  | { kind: 'goto'; target: Label | Loop }
  | { kind: 'call'; target: Variable; callee: number }
  | { kind: 'return'; value: Operand }
  | { kind: 'fence' }
  /** Calls the host's `Observer`. Only WebAssembly can. */
  | { kind: 'observe'; operands: Operand[] }
  /** Returns `Status.stopped` if the thread has been told to stop. */
  | { kind: 'poll' };

/** Takes the address of the thread's frame, passes it on in calls, and returns a `Status`. */
export interface LaneFunction {
  frame: Variable;
  body: Statement[];
}

/** The last function is the entry. A `callee` is the index of an earlier one. */
export interface LaneProgram {
  width: number;
  functions: LaneFunction[];
}

export function variable(element: Element, vector: boolean): Variable {
  return { kind: 'variable', element, vector };
}

export function literal(element: Element, value: bigint | number, vector = false, step = 0n): Literal {
  if (element === 'f32' || element === 'f64') return { kind: 'literal', element, vector, value: Number(value), step };
  return { kind: 'literal', element, vector, value: BigInt.asIntN(ELEMENT_BYTES[element] * 8, BigInt(value)), step };
}

/** Consecutive lanes of `element` at a scalar address. */
export function placeAt(address: Operand, offset: number, element: Element): Place {
  return { address, offset, stride: ELEMENT_BYTES[element], bytes: ELEMENT_BYTES[element] };
}

export function laneOf(source: Literal, lane: number): Literal {
  const { element, value, step } = source;
  return literal(element, typeof value === 'bigint' ? value + BigInt(lane) * step : value);
}
