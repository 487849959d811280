/** OpenCL C's maths, relational, conversion and vector load functions. */
import type { Conversion } from '../../counterparts.js';
import { FPRoundingMode, Op, OpenclStd } from '../../generated/enums.js';
import { OPENCL_INSTRUCTIONS } from '../../generated/grammar.js';
import { operandSlots } from '../../operands.js';
import { BOOL, elementOf, isScalar, lanesOf, vectorType } from '../../types.js';
import { checkOpenclTypes } from '../../validate/instructions.js';
import { convertNumbers } from '../conversions.js';
import { translateOpencl } from '../extended.js';
import { type BuiltinCall, type Family, lookUp } from './call.js';

const RELATIONS: Readonly<Record<string, number>> = {
  isequal: Op.FOrdEqual,
  isnotequal: Op.FUnordNotEqual,
  isgreater: Op.FOrdGreaterThan,
  isgreaterequal: Op.FOrdGreaterThanEqual,
  isless: Op.FOrdLessThan,
  islessequal: Op.FOrdLessThanEqual,
  islessgreater: Op.FOrdNotEqual,
  isordered: Op.Ordered,
  isunordered: Op.Unordered,
  isfinite: Op.IsFinite,
  isinf: Op.IsInf,
  isnan: Op.IsNan,
  isnormal: Op.IsNormal,
  signbit: Op.SignBitSet,
};

const ON_FLOATS: Readonly<Record<string, string>> = { min: 'fmin_common', max: 'fmax_common', clamp: 'fclamp' };
/** These take a scalar in the place of a vector. */
const SPREADING = /^(f?min|f?max|clamp|mix|step|smoothstep|ldexp)$/;

export function roundingIn(suffixes: string): number | undefined {
  return lookUp(FPRoundingMode, /_(rt[ezpn])/.exec(suffixes)?.[1].toUpperCase() ?? '');
}

/** The arguments that stand for literals must be constants. */
export function literalsOf(call: BuiltinCall, grammar: string, args: readonly number[]): number[] {
  const slots = operandSlots(grammar);
  return args.map((id, index) => {
    if ((slots[index] ?? slots.at(-1))?.kinds[0] === 'id') return id;
    const value = call.context.integer(id);
    if (value === undefined) throw call.misuse();
    return Number(value);
  });
}

export function performOpencl(call: BuiltinCall, name: string, args: readonly number[]): number | undefined {
  const { context, resultType } = call;
  const number = lookUp(OpenclStd, name);
  if (number === undefined) return undefined;
  const [grammar] = OPENCL_INSTRUCTIONS[number]!;
  const slots = operandSlots(grammar);
  const required = slots.filter(({ optional }) => !optional).length;
  if (args.length < required || (args.length > slots.length && !slots.at(-1)!.repeats)) throw call.misuse();
  const operands = [0, number, ...literalsOf(call, grammar, args)];
  const instruction = { ...call.spell(Op.Nop, resultType, []), opcode: Op.ExtInst, operands };
  checkOpenclTypes(instruction, context);
  return context.temporary(resultType, translateOpencl(context, instruction));
}

export function convert(call: BuiltinCall, conversion: Conversion): number {
  const { context, resultType } = call;
  const types = [context.typeOf(call.arg(0)), resultType];
  const areNumbers = types.every((type) => ['int', 'float'].includes(elementOf(type).kind));
  if (!areNumbers || lanesOf(types[0]) !== lanesOf(resultType)) throw call.misuse();
  return context.temporary(resultType, convertNumbers(context, call.arg(0), resultType, conversion));
}

function spread(call: BuiltinCall, id: number): number {
  const { context, resultType } = call;
  const type = context.typeOf(id);
  if (resultType.kind !== 'vector' || !isScalar(type)) return id;
  return context.temporary(vectorType(type, resultType.count), Array(resultType.count).fill(context.scalar(id)));
}

const vectorAccess: Family = (call) => {
  const [, direction, half = '', count, suffix] = /^v(load|store)(a?_half)?(\d*)(_rt[ezpn])?$/.exec(call.name) ?? [];
  if (!direction) return undefined;
  const rounding = roundingIn(suffix ?? '');
  const name = `v${direction}${count ? `${half}n` : '_half'}${suffix ? '_r' : ''}`;
  const literal = direction === 'load' && count ? Number(count) : rounding;
  return performOpencl(call, name, literal === undefined ? call.args : [...call.args, call.word(literal)]);
};

const relational: Family = (call) => {
  const { name, context, resultType } = call;
  const relation = lookUp(RELATIONS, name);
  if (relation !== undefined) return call.fromBool(call.perform(relation, call.boolsLike(resultType), ...call.args));
  if (name !== 'any' && name !== 'all') return undefined;
  const type = context.typeOf(call.arg(0));
  const signs = call.perform(Op.SLessThan, call.boolsLike(type), call.arg(0), call.splat(type, 0));
  return call.fromBool(type.kind === 'vector' ? call.perform(name === 'any' ? Op.Any : Op.All, BOOL, signs) : signs);
};

const conversion: Family = (call) => {
  const [, unsigned, suffixes] =
    /^convert_(u?)(?:char|short|int|long|half|float|double)\d*(\w*)$/.exec(call.name) ?? [];
  if (suffixes === undefined) return undefined;
  const options = { saturate: suffixes.includes('_sat'), rounding: roundingIn(suffixes) };
  return convert(call, { fromSigned: !call.unsigned, toSigned: !unsigned, ...options });
};

const maths: Family = (call) => {
  const { name, resultType } = call;
  if (name === 'dot') {
    const isVector = call.context.typeOf(call.arg(0)).kind === 'vector';
    return call.perform(isVector ? Op.Dot : Op.FMul, resultType, ...call.args);
  }
  const args = SPREADING.test(name) ? call.args.map((id) => spread(call, id)) : call.args;
  const signed = `${call.unsigned ? 'u' : 's'}_${name}`;
  const specific = elementOf(resultType).kind === 'float' ? lookUp(ON_FLOATS, name) : signed;
  return performOpencl(call, specific ?? name, args) ?? performOpencl(call, name, args);
};

/** C's names, such as `sinf`, which icpx leaves for SYCL's run-time library to supply. */
const cMaths: Family = (call) => {
  if (call.resultType.kind !== 'float') return undefined;
  const name = call.name.replace(/^__devicelib_/, '');
  return performOpencl(call, name, call.args) ?? performOpencl(call, name.replace(/f$/, ''), call.args);
};

export const NUMERIC_FAMILIES: readonly Family[] = [vectorAccess, relational, conversion, maths, cMaths];
