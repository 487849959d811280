/** OpenCL C's maths, relational, conversion and vector load functions. */
import type { Conversion } from '../counterparts.js';
import { FPRoundingMode, Op, OpenclStd } from '../generated/enums.js';
import { OPENCL_INSTRUCTIONS } from '../generated/grammar.js';
import { operandSlots } from '../operands.js';
import { BOOL, elementOf, INT32, isScalar, lanesOf, numberType, vectorType } from '../types.js';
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
    const value = call.integer(id);
    if (value === undefined) throw call.misuse();
    return Number(value);
  });
}

export function performOpencl(
  call: BuiltinCall,
  name: string,
  args: readonly number[],
  resultType = call.resultType,
): number | undefined {
  const number = lookUp(OpenclStd, name);
  if (number === undefined) return undefined;
  const [grammar] = OPENCL_INSTRUCTIONS[number]!;
  const slots = operandSlots(grammar);
  const required = slots.filter(({ optional }) => !optional).length;
  if (args.length < required || (args.length > slots.length && !slots.at(-1)!.repeats)) throw call.misuse();
  return call.performOpencl(number, literalsOf(call, grammar, args), resultType);
}

export function convert(call: BuiltinCall, conversion: Conversion): number {
  const { resultType } = call;
  const types = [call.typeOf(call.arg(0)), resultType];
  const areNumbers = types.every((type) => ['int', 'float'].includes(elementOf(type).kind));
  if (!areNumbers || lanesOf(types[0]) !== lanesOf(resultType)) throw call.misuse();
  return call.convert(call.arg(0), resultType, conversion);
}

function spread(call: BuiltinCall, id: number): number {
  const { resultType } = call;
  const type = call.typeOf(id);
  if (resultType.kind !== 'vector' || !isScalar(type)) return id;
  return call.perform(Op.CompositeConstruct, vectorType(type, resultType.count), ...Array(resultType.count).fill(id));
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
  const { name, resultType } = call;
  const relation = lookUp(RELATIONS, name);
  if (relation !== undefined) return call.fromBool(call.perform(relation, call.boolsLike(resultType), ...call.args));
  if (name !== 'any' && name !== 'all') return undefined;
  const type = call.typeOf(call.arg(0));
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

/** The sign of each operand's bytes: as mangled, where the second may repeat the first, or as the name has them. */
function signsOfDot({ name, parameters }: BuiltinCall): boolean[] | undefined {
  const packed = /^dot(?:_acc_sat)?_4x8packed_([su])([su])_u?int$/.exec(name);
  if (packed) return [packed[1] === 's', packed[2] === 's'];
  const [, first, second = first] = /^Dv4_([ch])(?:S_|Dv4_([ch]))/.exec(parameters) ?? [];
  return first && /^dot(_acc_sat)?$/.test(name) ? [first === 'c', second === 'c'] : undefined;
}

/** As plain arithmetic, which every driver has. */
const integerDot: Family = (call) => {
  const signs = signsOfDot(call);
  if (!signs) return undefined;
  const [bytes, words] = [8, 32].map((bits) => vectorType(numberType('int', bits), 4));
  const widened = signs.map((signed, index) =>
    call.convert(call.perform(Op.Bitcast, bytes, call.arg(index)), words, { fromSigned: signed, toSigned: signed }),
  );
  const products = call.perform(Op.IMul, words, ...widened);
  const sum = [0, 1, 2, 3]
    .map((lane) => call.perform(Op.CompositeExtract, INT32, products, lane))
    .reduce((total, product) => call.perform(Op.IAdd, INT32, total, product));
  if (!call.name.includes('_acc_sat')) return sum;
  return performOpencl(call, signs.includes(true) ? 's_add_sat' : 'u_add_sat', [sum, call.arg(2)]);
};

const BIT_FIELDS: Readonly<Record<string, number>> = {
  bitfield_insert: Op.BitFieldInsert,
  bitfield_extract_signed: Op.BitFieldSExtract,
  bitfield_extract_unsigned: Op.BitFieldUExtract,
  bit_reverse: Op.BitReverse,
};

const bitFields: Family = (call) => {
  const opcode = lookUp(BIT_FIELDS, call.name);
  return opcode && call.perform(opcode, call.resultType, ...call.args);
};

const maths: Family = (call) => {
  const { name, resultType } = call;
  if (name === 'dot') {
    const isVector = call.typeOf(call.arg(0)).kind === 'vector';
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

export const NUMERIC_FAMILIES: readonly Family[] = [
  vectorAccess,
  relational,
  conversion,
  integerDot,
  bitFields,
  maths,
  cMaths,
];
