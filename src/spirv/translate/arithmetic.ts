/** Arithmetic on floats, comparisons and logic: each lane on its own. */
import { type Attributes, Constant, NO_ATTRIBUTES, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { isFloat } from '../../ir/types.js';
import type { TypedInstruction } from '../declarations.js';
import { Decoration, FPFastMathMode, Op } from '../generated/enums.js';
import { type LaneRule, narrow, plain, toBits, widen } from '../opencl-std/elements.js';
import { lanesOf } from '../types.js';
import type { Context, Handler, Handlers } from './context.js';
import { expandOpencl } from './extended.js';
import { numberElement, times } from './scalars.js';

/** Applies a rule to each lane as it is stored. A scalar beside vectors serves every lane. */
export function applyToLanes(context: Context, { resultType, operands }: TypedInstruction, rule: LaneRule): Value[] {
  const lists = operands.map((id) => context.values(id));
  return times(lanesOf(resultType), (lane) => rule(context.builder, ...lists.map((list) => list[lane] ?? list[0])));
}

export function lanewise(rule: LaneRule): Handler {
  return (context, instruction) => applyToLanes(context, instruction, rule);
}

/** Computes on halves as f32. For one operation that rounds correctly, since f32 has over twice their precision. */
function onReals(rule: LaneRule): Handler {
  return (context, instruction) => {
    const element = numberElement(context.typeOf(instruction.operands[0]));
    const widened: LaneRule = (builder, ...values) => {
      const result = rule(builder, ...values.map((value) => widen(builder, value, element)));
      return isFloat(result.type) ? narrow(builder, result, element) : result;
    };
    return applyToLanes(context, instruction, widened);
  };
}

const STRICT: Attributes = { precision: 'strict' };
const FAST: Attributes = { precision: 'fast' };

function precisionOf(context: Context, id: number, op: Operation): Attributes {
  const [mode = 0] = context.module.decoration(id, Decoration.FPFastMathMode) ?? [];
  if (mode & FPFastMathMode.Fast) return FAST;
  if (op === 'fdiv') return mode & FPFastMathMode.AllowRecip ? FAST : NO_ATTRIBUTES;
  return context.contracts || mode & FPFastMathMode.AllowContract ? NO_ATTRIBUTES : STRICT;
}

function rounded(op: Operation): Handler {
  return (context, instruction) => {
    const attributes = precisionOf(context, instruction.result, op);
    return onReals((builder, a, b) => builder.opWith(op, attributes, a, b))(context, instruction);
  };
}

const remainder: Handler = (context, { resultType, operands }) => expandOpencl(context, 'fmod', resultType, operands);

/** The remainder with the sign of the divisor. */
const modulo: Handler = (context, instruction) => {
  const rest = context.temporary(instruction.resultType, remainder(context, instruction));
  const moved = onReals((builder, value, divisor) => {
    const signed = builder.op('copysign', value, divisor);
    return builder.op('select', builder.op('feq', signed, value), signed, builder.op('fadd', value, divisor));
  });
  return moved(context, { ...instruction, operands: [rest, instruction.operands[1]] });
};

const dot: Handler = (context, { result, resultType, operands }) => {
  const { builder } = context;
  const element = numberElement(resultType);
  const precision = precisionOf(context, result, 'fmul');
  const [left, right] = operands.map((id) => context.values(id).map((value) => widen(builder, value, element)));
  const products = left.map((value, lane) => builder.opWith('fmul', precision, value, right[lane]));
  const sum = products.reduce((total, product) => builder.opWith('fadd', precision, total, product));
  return [narrow(builder, sum, element)];
};

const not =
  (rule: LaneRule): LaneRule =>
  (builder, ...values) =>
    builder.op('not', rule(builder, ...values));
const swapped =
  (op: Operation): LaneRule =>
  (builder, a, b) =>
    builder.op(op, b, a);

const isNaNRule: LaneRule = (builder, x) => builder.op('fne', x, x);
const isFiniteRule: LaneRule = (builder, x) => builder.op('flt', builder.op('fabs', x), Infinity);
const unordered: LaneRule = (builder, a, b) => builder.op('or', isNaNRule(builder, a), isNaNRule(builder, b));
const lessOrGreater: LaneRule = (builder, a, b) => builder.op('or', builder.op('flt', a, b), builder.op('flt', b, a));

const LEAST_NORMAL: Readonly<Record<string, number>> = { f16: 2 ** -14, f32: 2 ** -126, f64: 2 ** -1022 };

const isNormal: Handler = (context, instruction) => {
  const least = LEAST_NORMAL[numberElement(context.typeOf(instruction.operands[0]))];
  const rule: LaneRule = (builder, x) => {
    return builder.op('and', builder.op('fle', least, builder.op('fabs', x)), isFiniteRule(builder, x));
  };
  return onReals(rule)(context, instruction);
};

const HALF_SIGN = new Constant('i16', 0x8000);

function acrossLanes(op: Operation): Handler {
  return (context, { operands }) => [context.values(operands[0]).reduce((a, b) => context.builder.op(op, a, b))];
}

export const ARITHMETIC: Handlers = {
  [Op.FAdd]: rounded('fadd'),
  [Op.FSub]: rounded('fsub'),
  [Op.FMul]: rounded('fmul'),
  [Op.VectorTimesScalar]: rounded('fmul'),
  [Op.FDiv]: rounded('fdiv'),
  [Op.FRem]: remainder,
  [Op.FMod]: modulo,
  [Op.FmaKHR]: (context, { resultType, operands }) => expandOpencl(context, 'fma', resultType, operands),
  [Op.FNegate]: lanewise((builder, x) => (isFloat(x.type) ? builder.op('fneg', x) : builder.op('xor', x, HALF_SIGN))),
  [Op.Dot]: dot,

  [Op.IsNan]: onReals(isNaNRule),
  [Op.IsInf]: onReals((builder, x) => builder.op('feq', builder.op('fabs', x), Infinity)),
  [Op.IsFinite]: onReals(isFiniteRule),
  [Op.IsNormal]: isNormal,
  [Op.SignBitSet]: lanewise((builder, x) => builder.op('slt', toBits(builder, x), 0)),
  [Op.Ordered]: onReals(not(unordered)),
  [Op.Unordered]: onReals(unordered),
  [Op.LessOrGreater]: onReals(lessOrGreater),
  [Op.FOrdEqual]: onReals(plain('feq')),
  [Op.FOrdNotEqual]: onReals(lessOrGreater),
  [Op.FOrdLessThan]: onReals(plain('flt')),
  [Op.FOrdLessThanEqual]: onReals(plain('fle')),
  [Op.FOrdGreaterThan]: onReals(swapped('flt')),
  [Op.FOrdGreaterThanEqual]: onReals(swapped('fle')),
  [Op.FUnordEqual]: onReals(not(lessOrGreater)),
  [Op.FUnordNotEqual]: onReals(plain('fne')),
  [Op.FUnordLessThan]: onReals(not(swapped('fle'))),
  [Op.FUnordLessThanEqual]: onReals(not(swapped('flt'))),
  [Op.FUnordGreaterThan]: onReals(not(plain('fle'))),
  [Op.FUnordGreaterThanEqual]: onReals(not(plain('flt'))),

  [Op.IEqual]: lanewise(plain('eq')),
  [Op.INotEqual]: lanewise(plain('ne')),
  [Op.SLessThan]: lanewise(plain('slt')),
  [Op.SLessThanEqual]: lanewise(plain('sle')),
  [Op.SGreaterThan]: lanewise(swapped('slt')),
  [Op.SGreaterThanEqual]: lanewise(swapped('sle')),
  [Op.ULessThan]: lanewise(plain('ult')),
  [Op.ULessThanEqual]: lanewise(plain('ule')),
  [Op.UGreaterThan]: lanewise(swapped('ult')),
  [Op.UGreaterThanEqual]: lanewise(swapped('ule')),

  [Op.LogicalAnd]: lanewise(plain('and')),
  [Op.LogicalOr]: lanewise(plain('or')),
  [Op.LogicalNot]: lanewise(plain('not')),
  [Op.LogicalEqual]: lanewise(not(plain('xor'))),
  [Op.LogicalNotEqual]: lanewise(plain('xor')),
  [Op.Any]: acrossLanes('or'),
  [Op.All]: acrossLanes('and'),
};
