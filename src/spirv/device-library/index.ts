/** The functions that icpx leaves for SYCL's run-time library to supply. */
import type { Family } from '../built-in-calls/call.js';
import { Op } from '../generated/enums.js';
import { numberType } from '../types.js';
import { bfloat16Conversions } from './bfloat16.js';
import { complexFunctions } from './complex.js';
import { mathsFunctions } from './imf.js';
import { apply, type Term, termsOf } from './term.js';

export const SPEC_CONSTANT_READER = /__sycl_get(Scalar|Composite)2020SpecConstantValue/;

/** In an image that was not linked, a kernel asks for a specialization constant with a variable that has its value. */
const specConstants: Family = (call) => {
  if (!SPEC_CONSTANT_READER.test(call.name)) return undefined;
  const { resultType } = call;
  const read = (_name: Term, value: Term, _buffer: Term) =>
    resultType.kind === 'bool' ? value.load(numberType('int', 8)).test(Op.INotEqual, 0).id : value.load(resultType).id;
  const copy = (result: Term, _name: Term, value: Term, _buffer: Term) => {
    if (result.type.kind !== 'pointer') throw call.misuse();
    return result.store(value.load(result.type.pointee));
  };
  return apply(call, resultType.kind === 'void' ? copy : read, termsOf(call));
};

export const DEVICE_LIBRARY: readonly Family[] = [specConstants, bfloat16Conversions, complexFunctions, mathsFunctions];
