/** Division by a constant, as multiplication by its reciprocal, after Granlund and Montgomery. */

import { asUnsigned } from '../analysis/intervals.js';
import { Ranges } from '../analysis/ranges.js';
import { bitLength, exactLog2 } from '../bigints.js';
import type { Builder } from '../builder.js';
import { instructionsOf } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { type Func, type Instruction, integerOf, type Value } from '../ir.js';
import { DIVISIONS } from '../operations.js';
import { lowMask } from '../rules/rule.js';
import { bitsOf } from '../types.js';
import { planRewrites, type Rewrite } from './planned.js';

/** The upper half of an unsigned product. */
function multiplyHigh(builder: Builder, value: Value, factor: bigint): Value {
  const upper = (wide: Value) => builder.op('lshr', wide, 32);
  const lower = (wide: Value) => builder.op('and', wide, lowMask(32));
  if (value.type === 'i32')
    return builder.resize(upper(builder.op('mul', builder.resize(value, 'i64', false), factor)), 'i32', false);
  const [factorHigh, factorLow] = [factor >> 32n, factor & lowMask(32)];
  const first = builder.op(
    'add',
    builder.op('mul', upper(value), factorLow),
    upper(builder.op('mul', lower(value), factorLow)),
  );
  const second = builder.op('add', builder.op('mul', lower(value), factorHigh), lower(first));
  return builder.op('add', builder.op('add', builder.op('mul', upper(value), factorHigh), upper(first)), upper(second));
}

/** All three are unsigned, and `value` is at most `greatest`. */
function quotient(builder: Builder, value: Value, divisor: bigint, greatest: bigint): Value {
  const exponent = exactLog2(divisor);
  if (exponent !== undefined) return builder.op('lshr', value, exponent);
  const bits = bitsOf(value.type);
  const reciprocal = (shift: number) => (1n << BigInt(bits + shift)) / divisor + 1n;
  const length = bitLength(divisor);
  for (let shift = 0; shift < length; shift++) {
    const scale = 1n << BigInt(bits + shift);
    const isExact = (reciprocal(shift) * divisor - scale) * greatest < scale;
    if (isExact) return builder.op('lshr', multiplyHigh(builder, value, reciprocal(shift)), shift);
  }
  // This reciprocal is one bit too long. Its top bit adds the value itself, in a way that cannot overflow.
  const high = multiplyHigh(builder, value, reciprocal(length) & lowMask(bits));
  const half = builder.op('lshr', builder.op('sub', value, high), 1);
  return builder.op('lshr', builder.op('add', half, high), length - 1);
}

function signedQuotient(builder: Builder, value: Value, divisor: bigint): Value {
  const bits = bitsOf(value.type);
  const size = divisor < 0n ? -divisor : divisor;
  const sign = builder.op('ashr', value, bits - 1);
  const withSign = (magnitude: Value) => builder.op('sub', builder.op('xor', magnitude, sign), sign);
  const exponent = exactLog2(size);
  const result =
    exponent === undefined
      ? withSign(quotient(builder, withSign(value), size, 1n << BigInt(bits - 1)))
      : builder.op('ashr', builder.op('add', value, builder.op('and', sign, size - 1n)), exponent);
  return divisor < 0n ? builder.op('sub', 0, result) : result;
}

function isByConstant({ op, type, operands }: Instruction): boolean {
  return DIVISIONS.has(op) && bitsOf(type) >= 32 && (integerOf(operands[1]) ?? 0n) !== 0n;
}

function plan({ op, type, operands, block }: Instruction, ranges: Ranges): Rewrite {
  const bits = bitsOf(type);
  const divisor = integerOf(operands[1])!;
  const [, greatest] = asUnsigned(ranges.at(operands[0], block), bits);
  return (builder, [value]) => {
    const isSigned = op === 'sdiv' || op === 'srem';
    const result = isSigned
      ? signedQuotient(builder, value, divisor)
      : quotient(builder, value, BigInt.asUintN(bits, divisor), greatest);
    return op === 'sdiv' || op === 'udiv' ? result : builder.op('sub', value, builder.op('mul', result, divisor));
  };
}

export function expandDivisions(func: Func): boolean {
  if (!instructionsOf(func.blocks).some(isByConstant)) return false;
  const ranges = new Ranges(new FlowGraph(func));
  return planRewrites(func, ranges.graph, (each) => (isByConstant(each) ? plan(each, ranges) : undefined))();
}
