/** A bfloat16 is the upper half of a float, and travels as a 16-bit integer. */
import type { Family } from '../built-in-calls/call.js';
import { FPRoundingMode, Op } from '../generated/enums.js';
import { numberType } from '../types.js';
import { apply, F32, type Term, termsOf } from './term.js';

const { RTE, RTZ, RTP, RTN } = FPRoundingMode;
const QUIET_BIT = 0x40;

export function fromBfloat16(bits: Term): Term {
  return bits.convert(bits.shaped('int', 32)).shl(16).bitcast(bits.shaped('float', 32));
}

/** A float whose last bit is set if it is not exact. Rounding that again gives what rounding the number would. */
function toOddFloat(number: Term, fromSigned: boolean): Term {
  const [truncated, up, down] = [RTZ, RTP, RTN].map((rounding) => number.convert(F32, { fromSigned, rounding }));
  const bits = truncated.bitcast(truncated.shaped('int', 32));
  return bits.or(1).unless(up.eq(down), bits).bitcast(F32);
}

export function toBfloat16(number: Term, rounding: number = RTE, isSigned = true): Term {
  const isFloat = number.isReal && number.type.size === number.shaped('float', 32).size;
  const x = isFloat ? number : toOddFloat(number, isSigned);
  const bits = x.bitcast(x.shaped('int', 32));
  const upper = bits.shr(16);
  const awayFromZero = rounding === RTP ? x.gt(0) : rounding === RTN ? x.lt(0) : undefined;
  const directed = awayFromZero ? bits.like(0).unless(awayFromZero, 0xffff) : 0;
  const rounded = bits.add(rounding === RTE ? upper.and(1).add(0x7fff) : directed).shr(16);
  return rounded.unless(x.isNan(), upper.or(QUIET_BIT)).convert(x.shaped('int', 16));
}

/** The two instructions take values. The library's functions take a pointer, and those for vectors write through another. */
export const bfloat16Conversions: Family = (call) => {
  const [, prefix, direction, lanes] =
    /^__(devicelib|spirv)_Convert(FToBF16|BF16ToF)INTEL(?:Vec(1|2|3|4|8|16))?$/.exec(call.name) ?? [];
  if (!direction) return undefined;
  const narrows = direction === 'FToBF16';
  const convert = (value: Term) => (narrows ? toBfloat16(value) : fromBfloat16(value));
  const source = narrows ? F32 : numberType('int', 16);
  if (prefix === 'spirv') return apply(call, convert, termsOf(call)).id;
  if (!lanes) return apply(call, (from) => convert(from.load(source)), termsOf(call)).id;
  const convertAll = (from: Term, to: Term) => {
    for (let lane = 0; lane < Number(lanes); lane++) to.store(convert(from.load(source, lane)), lane);
    return call.performVoid(Op.Nop);
  };
  return apply(call, convertAll, termsOf(call));
};
