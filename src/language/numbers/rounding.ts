import { exactLog2 } from '../../ir/bigints.js';
import { Constant, type Value } from '../../ir/ir.js';
import type { Flow } from '../flow.js';
import { integer, known, type Num, type Quotient, type Whole } from '../values.js';
import { commonOrigin, isFiniteReal, toWhole } from './convert.js';

export type Rounding = 'floor' | 'ceil' | 'trunc' | 'round';

function roundReal(flow: Flow, mode: Rounding, value: Value): Value {
  if (mode !== 'round') return flow.op(mode === 'trunc' ? 'ftrunc' : mode, value);
  // Adding a half would round twice, and lose the sign of a zero.
  const above = flow.op('ceil', value);
  const tooFar = flow.op('flt', value, flow.float('fsub', above, 0.5));
  return flow.op('select', tooFar, flow.float('fsub', above, 1), above);
}

export function absolute(flow: Flow, value: Value): Value {
  return flow.op('smax', value, flow.op('sub', 0, value));
}

function divideRounding(flow: Flow, mode: Rounding, a: Value, b: Value): Value {
  const exponent = b instanceof Constant ? exactLog2(BigInt(b.value)) : undefined;
  if (mode === 'floor' && exponent !== undefined) return flow.op('ashr', a, exponent);
  const truncated = flow.op('sdiv', a, b);
  if (mode === 'trunc') return truncated;
  // The remainder with the sign of the fraction that truncation dropped.
  const remainder = flow.op('srem', a, b);
  const dropped = flow.op('select', flow.op('slt', b, 0), flow.op('sub', 0, remainder), remainder);
  const stepIf = (condition: Value, step: number, from: Value): Value => {
    return flow.op('select', condition, flow.op('add', truncated, step), from);
  };
  if (mode === 'floor') return stepIf(flow.op('slt', dropped, 0), -1, truncated);
  if (mode === 'ceil') return stepIf(flow.op('slt', 0, dropped), 1, truncated);
  const [twice, size] = [flow.op('add', dropped, dropped), absolute(flow, b)];
  const down = stepIf(flow.op('slt', twice, flow.op('sub', 0, size)), -1, truncated);
  return stepIf(flow.op('sle', size, twice), 1, down);
}

function roundQuotient(flow: Flow, mode: Rounding, { dividend, divisor }: Quotient): Num {
  const [a, b] = [toWhole(flow, dividend), toWhole(flow, divisor)];
  const exact = divideRounding(flow, mode, a.exact, b.exact);
  const ofIntegers = dividend.kind === 'integer' && divisor.kind === 'integer';
  if (ofIntegers && b.exact instanceof Constant && b.exact.value !== 0n) return integer(exact);
  const valid = flow.op('and', flow.op('and', a.valid, b.valid), flow.op('ne', b.exact, 0));
  const origin = commonOrigin(a.origin, b.origin);
  const approximate = roundReal(flow, mode, flow.float('fdiv', a.shadow, b.shadow));
  const converted = flow.convert('signedToFloat', exact, 'f32');
  const shadow = origin === 'real' ? approximate : flow.op('select', valid, converted, approximate);
  const whole: Whole = { kind: 'whole', origin, exact, valid, shadow };
  if (origin !== 'quotient' || divisor.kind === 'integer') return whole;
  // A number over an infinity is zero.
  return { ...whole, exact: flow.op('select', valid, exact, 0), valid: isFiniteReal(flow, shadow) };
}

export function round(flow: Flow, mode: Rounding, number: Num): Num {
  switch (number.kind) {
    case 'known':
      return known(Math[mode](number.value));
    case 'integer':
      return number;
    case 'whole':
      return number.origin === 'quotient' ? number : { ...number, shadow: roundReal(flow, mode, number.shadow) };
    case 'quotient':
      return roundQuotient(flow, mode, number);
    case 'real':
      return { kind: 'real', value: roundReal(flow, mode, number.value), rounded: flow.tracksWholes };
  }
}
