/** The element types of SPIR-V numbers, and how the IR holds them. */
import type { Builder, Operand } from '../../ir/builder.js';
import { Constant, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { bitsOf, type FloatType, type IntegerType, integerOfBits, isFloat, isPointer } from '../../ir/types.js';

export type Element = IntegerType | FloatType | 'f16';

/** A scalar or a vector, with a value for each lane. A pointer has one lane, and the element type of its pointee. */
export interface Lanes {
  lanes: Value[];
  element: Element;
}

export interface Shape {
  element: Element;
  count: number;
}

/** One use of an instruction. Its literals are apart from its other operands. */
export interface Call {
  builder: Builder;
  operands: Lanes[];
  literals: number[];
  result: Shape;
}

/** Gives the lanes of the result. */
export type Expansion = (call: Call) => Value[];

/** Expands one lane of an instruction whose lanes are independent. */
export type LaneRule = (builder: Builder, ...operands: Value[]) => Value;

export const FRACTION_BITS = { f16: 10, f32: 23, f64: 52 } as const;

export function isReal(element: Element): element is FloatType | 'f16' {
  return Object.hasOwn(FRACTION_BITS, element);
}

export function storageOf(element: Element): IntegerType | FloatType {
  return element === 'f16' ? 'i16' : element;
}

/** Takes a half to the f32 on which it is computed, and leaves other elements alone. */
export function widen(builder: Builder, value: Value, element: Element): Value {
  return element === 'f16' ? builder.math('halfToFloat', 'f32', [value]) : value;
}

/** Rounds an f32 or f64 to a half, if that is the element. */
export function narrow(builder: Builder, value: Value, element: Element): Value {
  return element === 'f16' ? builder.math('floatToHalf', 'i16', [value]) : value;
}

/** The bits of a number or a pointer, as an integer. */
export function toBits(builder: Builder, value: Value): Value {
  return isFloat(value.type) || isPointer(value.type)
    ? builder.reinterpret(value, integerOfBits(bitsOf(value.type)))
    : value;
}

export function fromBits(builder: Builder, bits: Value, element: Element): Value {
  return builder.reinterpret(bits, storageOf(element));
}

export function advance(builder: Builder, pointer: Value, bytes: Operand): Value {
  return bytes === 0 || bytes === 0n ? pointer : builder.op('offset', pointer, bytes);
}

/** The rule that is one operation of the IR. */
export function plain(op: Operation): LaneRule {
  return (builder, ...operands) => builder.op(op, ...operands);
}

/** A constant of the same type as another value. */
export function like(other: Value, value: number | bigint): Value {
  return new Constant(other.type, value);
}

/** Gives `expand` each lane's operands as they are stored. A scalar beside vectors serves every lane. */
export function mapLanes({ operands, result }: Call, expand: (values: Value[]) => Value): Value[] {
  return Array.from({ length: result.count }, (_, lane) =>
    expand(operands.map(({ lanes }) => lanes[lane] ?? lanes[0])),
  );
}

/** Applies a rule to each lane, with halves as f32. */
export function lanewise(rule: LaneRule): Expansion {
  return (call) => {
    const { builder, operands, result } = call;
    return mapLanes(call, (values) => {
      const widened = values.map((value, index) => widen(builder, value, operands[index].element));
      return narrow(builder, rule(builder, ...widened), result.element);
    });
  };
}

export function lanewiseTable(rules: Record<string, LaneRule>): Record<string, Expansion> {
  return Object.fromEntries(Object.entries(rules).map(([name, rule]) => [name, lanewise(rule)]));
}
