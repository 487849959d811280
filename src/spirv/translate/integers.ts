/** Arithmetic on integers and their bits. */

import type { Builder } from '../../ir/builder.js';
import { Constant, NO_ATTRIBUTES, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { NO_SIGNED_WRAP } from '../../ir/rules/rule.js';
import { bitsOf, type IntegerType } from '../../ir/types.js';
import { Decoration, Op } from '../generated/enums.js';
import type { LaneRule } from '../opencl-std/elements.js';
import { OPENCL_EXPANSIONS } from '../opencl-std/index.js';
import { applyToLanes, lanewise } from './arithmetic.js';
import type { Handler, Handlers } from './context.js';
import { laneType, times } from './scalars.js';

/** Shift counts and bit positions may have any width. */
function asWideAs(builder: Builder, value: Value, other: Value): Value {
  return builder.resize(value, other.type as IntegerType, false);
}

function binary(op: Operation): Handler {
  return lanewise((builder, a, b) => builder.op(op, a, asWideAs(builder, b, a)));
}

function wrapping(op: Operation): Handler {
  return (context, instruction) => {
    const promised = context.module.decoration(instruction.result, Decoration.NoSignedWrap);
    const attributes = promised ? NO_SIGNED_WRAP : NO_ATTRIBUTES;
    return applyToLanes(context, instruction, (builder, a, b) =>
      builder.opWith(op, attributes, a, asWideAs(builder, b, a)),
    );
  };
}

/** The remainder with the sign of the divisor. */
const signedModulo: LaneRule = (builder, a, b) => {
  const rest = builder.op('srem', a, b);
  const signsDiffer = builder.op('slt', builder.op('xor', rest, b), 0);
  const hasWrongSign = builder.op('and', signsDiffer, builder.op('ne', rest, 0));
  return builder.op('select', hasWrongSign, builder.op('add', rest, b), rest);
};

/** Swaps neighbouring runs of 1, 2, 4 and more bits. */
const reverseBits: LaneRule = (builder, value) => {
  const bits = BigInt(bitsOf(value.type));
  let reversed = value;
  for (let run = 1n; run < bits; run *= 2n) {
    const lowRuns = ((1n << bits) - 1n) / ((1n << run) + 1n);
    const raised = builder.op('shl', builder.op('and', reversed, lowRuns), run);
    reversed = builder.op('or', raised, builder.op('and', builder.op('lshr', reversed, run), lowRuns));
  }
  return reversed;
};

/** The IR takes shift counts modulo the width, so an empty field is a case of its own. */
function extractField(shiftDown: 'lshr' | 'ashr'): LaneRule {
  return (builder, base, ...field) => {
    const [offset, count] = field.map((value) => asWideAs(builder, value, base));
    const unused = builder.op('sub', bitsOf(base.type), count);
    const atTop = builder.op('shl', base, builder.op('sub', unused, offset));
    return builder.op('select', builder.op('eq', count, 0), count, builder.op(shiftDown, atTop, unused));
  };
}

const insertField: LaneRule = (builder, base, insert, offset, count) => {
  const shift = asWideAs(builder, offset, base);
  const ones = extractField('lshr')(builder, new Constant(base.type, -1), new Constant(base.type, 0), count);
  const differences = builder.op('xor', base, builder.op('shl', insert, shift));
  return builder.op('xor', base, builder.op('and', differences, builder.op('shl', ones, shift)));
};

function openclScalar(builder: Builder, name: string, ...values: Value[]): Value {
  const element = values[0].type as IntegerType;
  const operands = values.map((value) => ({ lanes: [value], element }));
  return OPENCL_EXPANSIONS[name]({ builder, operands, literals: [], result: { element, count: 1 } })[0];
}

/** The result is a struct: the lanes of the low part, then those of the high part. */
function twoPart(low: Operation, high: LaneRule): Handler {
  return (context, { operands }) => {
    const { builder } = context;
    const [left, right] = operands.map((id) => context.values(id));
    const lows = left.map((a, lane) => builder.op(low, a, right[lane]));
    return [...lows, ...left.map((a, lane) => high(builder, a, right[lane], lows[lane]))];
  };
}

const isBelow: LaneRule = (builder, a, b) => builder.op('select', builder.op('ult', a, b), new Constant(a.type, 1), 0);

function integerDot(signs: readonly [left: boolean, right: boolean], accumulates: boolean): Handler {
  return (context, { resultType, operands }) => {
    const { builder } = context;
    const [left, right] = signs.map((signed, index) => {
      const lanes = context.values(operands[index]);
      const byteAt = (byte: number) => builder.resize(builder.op('lshr', lanes[0], 8 * byte), 'i8', false);
      const unpacked = lanes.length > 1 ? lanes : times(4, byteAt);
      return unpacked.map((lane) => builder.resize(lane, laneType(resultType) as IntegerType, signed));
    });
    const sum = left.map((a, lane) => builder.op('mul', a, right[lane])).reduce((a, b) => builder.op('add', a, b));
    if (!accumulates) return [sum];
    return [openclScalar(builder, signs[0] ? 's_add_sat' : 'u_add_sat', sum, context.scalar(operands[2]))];
  };
}

export const INTEGERS: Handlers = {
  [Op.IAdd]: wrapping('add'),
  [Op.ISub]: wrapping('sub'),
  [Op.IMul]: wrapping('mul'),
  [Op.ShiftLeftLogical]: wrapping('shl'),
  [Op.ShiftRightLogical]: binary('lshr'),
  [Op.ShiftRightArithmetic]: binary('ashr'),
  [Op.SDiv]: binary('sdiv'),
  [Op.UDiv]: binary('udiv'),
  [Op.SRem]: binary('srem'),
  [Op.UMod]: binary('urem'),
  [Op.SMod]: lanewise(signedModulo),
  [Op.SNegate]: lanewise((builder, value) => builder.op('sub', 0, value)),
  [Op.BitwiseAnd]: binary('and'),
  [Op.BitwiseOr]: binary('or'),
  [Op.BitwiseXor]: binary('xor'),
  [Op.Not]: lanewise((builder, value) => builder.op('xor', value, -1)),
  [Op.BitReverse]: lanewise(reverseBits),
  [Op.BitFieldInsert]: lanewise(insertField),
  [Op.BitFieldSExtract]: lanewise(extractField('ashr')),
  [Op.BitFieldUExtract]: lanewise(extractField('lshr')),
  [Op.BitCount]: (context, instruction) => {
    const type = laneType(instruction.resultType) as IntegerType;
    return applyToLanes(context, instruction, (builder, x) => builder.resize(builder.op('popcount', x), type, false));
  },

  [Op.IAddCarry]: twoPart('add', (builder, a, _, sum) => isBelow(builder, sum, a)),
  [Op.ISubBorrow]: twoPart('sub', isBelow),
  [Op.UMulExtended]: twoPart('mul', (builder, a, b) => openclScalar(builder, 'u_mul_hi', a, b)),
  [Op.SMulExtended]: twoPart('mul', (builder, a, b) => openclScalar(builder, 's_mul_hi', a, b)),

  [Op.SDot]: integerDot([true, true], false),
  [Op.UDot]: integerDot([false, false], false),
  [Op.SUDot]: integerDot([true, false], false),
  [Op.SDotAccSat]: integerDot([true, true], true),
  [Op.UDotAccSat]: integerDot([false, false], true),
  [Op.SUDotAccSat]: integerDot([true, false], true),
};
