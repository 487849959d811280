/** Conversions between numbers, between pointers, and between the two. */

import type { Builder } from '../../ir/builder.js';
import { Constant, type Value } from '../../ir/ir.js';
import { bitsOf, type IntegerType, integerOfBits, type Type } from '../../ir/types.js';
import { type Conversion, NUMERIC_CONVERSIONS } from '../counterparts.js';
import { Decoration, MemorySemantics, Op } from '../generated/enums.js';
import { convertRounded } from '../opencl-std/convert.js';
import { toBits } from '../opencl-std/elements.js';
import { lanesOf, type PointerType, type SpirvType } from '../types.js';
import { type Context, each, type Handler, type Handlers } from './context.js';
import { i32, laneType, numberElement, spaceOfStorage, times } from './scalars.js';

export function convertNumbers(context: Context, id: number, type: SpirvType, conversion: Conversion): Value[] {
  const { fromSigned, toSigned, ...options } = conversion;
  const from = { element: numberElement(context.typeOf(id)), signed: fromSigned };
  const to = { element: numberElement(type), signed: toSigned };
  return context.values(id).map((value) => convertRounded(context.builder, value, from, to, options));
}

const numeric: Handler = (context, { opcode, result, resultType, operands }) => {
  const saturate = context.module.decoration(result, Decoration.SaturatedConversion) !== undefined;
  const [rounding] = context.module.decoration(result, Decoration.FPRoundingMode) ?? [];
  return convertNumbers(context, operands[0], resultType, { saturate, rounding, ...NUMERIC_CONVERSIONS.get(opcode)! });
};

function castPointer(builder: Builder, pointer: Value, type: Type): Value {
  if (pointer.type === type) return pointer;
  if (pointer.type === 'generic*' || type === 'generic*') return builder.convert('spaceCast', pointer, type);
  return builder.reinterpret(toBits(builder, pointer), type);
}

/** Joins or splits integers to give lanes of another width. The first lane holds the lowest bits. */
function regroup(builder: Builder, lanes: Value[], count: number, type: IntegerType): Value[] {
  if (count > lanes.length) {
    const parts = count / lanes.length;
    const partOf = (whole: Value, part: number) => (part ? builder.op('lshr', whole, part * bitsOf(type)) : whole);
    return lanes.flatMap((whole) => times(parts, (part) => builder.resize(partOf(whole, part), type, false)));
  }
  const parts = lanes.length / count;
  return times(count, (lane) => {
    const widened = lanes.slice(lane * parts, (lane + 1) * parts).map((part) => builder.resize(part, type, false));
    const shift = bitsOf(lanes[0].type);
    return widened.reduce((low, high, part) => builder.op('or', low, builder.op('shl', high, part * shift)));
  });
}

const bitcast: Handler = (context, { resultType, operands: [id] }) => {
  const { builder } = context;
  const from = context.typeOf(id);
  const type = laneType(resultType);
  if (from.kind === 'pointer' && resultType.kind === 'pointer') {
    return [
      from.storage === resultType.storage ? context.pointer(id) : castPointer(builder, context.pointer(id), type),
    ];
  }
  if (laneType(from) === type) return context.values(id);
  const bits = context.values(id).map((value) => toBits(builder, value));
  const lanes = regroup(builder, bits, lanesOf(resultType), integerOfBits(bitsOf(type)));
  return lanes.map((lane) => builder.reinterpret(lane, type));
};

const castIfInSpace: Handler = (context, { resultType, operands }) => {
  const { builder } = context;
  const pointer = context.scalar(operands[0]);
  const type = laneType(resultType);
  const fits = builder.opWith('inSpace', { space: spaceOfStorage((resultType as PointerType).storage) }, pointer);
  return [builder.op('select', fits, castPointer(builder, pointer, type), new Constant(type, 0))];
};

const memorySemanticsOf: Handler = (context, { operands }) => {
  const { builder } = context;
  const isIn = (space: 'local' | 'global') => builder.opWith('inSpace', { space }, context.scalar(operands[0]));
  const ifNotLocal = builder.op('select', isIn('global'), i32(MemorySemantics.CrossWorkgroupMemory), 0);
  return [builder.op('select', isIn('local'), MemorySemantics.WorkgroupMemory, ifNotLocal)];
};

const POINTER_CASTS = [
  Op.PtrCastToGeneric,
  Op.GenericCastToPtr,
  Op.PtrCastToCrossWorkgroupALTERA,
  Op.CrossWorkgroupCastToPtrALTERA,
];

export const CONVERSIONS: Handlers = {
  ...each([...NUMERIC_CONVERSIONS.keys()], numeric),
  ...each(POINTER_CASTS, (context, { resultType, operands }) => [
    castPointer(context.builder, context.pointer(operands[0]), laneType(resultType)),
  ]),
  [Op.Bitcast]: bitcast,
  [Op.GenericCastToPtrExplicit]: castIfInSpace,
  [Op.GenericPtrMemSemantics]: memorySemanticsOf,
  [Op.ConvertPtrToU]: (context, { resultType, operands }) => {
    const address = toBits(context.builder, context.scalar(operands[0]));
    return [context.builder.resize(address, laneType(resultType) as IntegerType, false)];
  },
  [Op.ConvertUToPtr]: (context, { resultType, operands }) => {
    const address = context.builder.resize(context.scalar(operands[0]), 'i64', false);
    return [context.builder.reinterpret(address, laneType(resultType))];
  },
};
