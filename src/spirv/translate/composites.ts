/** Builds values and takes them apart. For all but large aggregates that takes no instruction. */
import type { Builder } from '../../ir/builder.js';
import { Constant, type Value } from '../../ir/ir.js';
import { Op } from '../generated/enums.js';
import { type CompositeType, memberAt, memberOf } from '../types.js';
import { allocate, loadValue, placeAt, placeOfLarge, storeValue } from './access.js';
import { each, type Handler, type Handlers } from './context.js';
import { carrierTypes, isLarge, laneType } from './scalars.js';

const construct: Handler = (context, { resultType, operands }) => {
  if (!isLarge(resultType)) return operands.flatMap((id) => context.values(id));
  const { builder } = context;
  const whole = allocate(builder, resultType);
  for (const [index, id] of operands.entries()) {
    const { type, offset } = memberOf(resultType as CompositeType, index);
    storeValue(builder, type, placeAt(builder, whole, offset), context.values(id));
  }
  return [whole.pointer];
};

const extract: Handler = (context, { operands: [id, ...path] }) => {
  const whole = context.typeOf(id);
  const values = context.values(id);
  const { type, offset, first } = memberAt(whole, path)!;
  if (!isLarge(whole)) return values.slice(first, first + type.scalars);
  return loadValue(context.builder, type, placeAt(context.builder, placeOfLarge(whole, values), offset));
};

const insert: Handler = (context, { resultType, operands: [part, whole, ...path] }) => {
  const { builder } = context;
  const { type, offset, first } = memberAt(resultType, path)!;
  if (!isLarge(resultType)) return context.values(whole).toSpliced(first, type.scalars, ...context.values(part));
  const copy = loadValue(builder, resultType, placeOfLarge(resultType, context.values(whole)));
  storeValue(builder, type, placeAt(builder, placeOfLarge(resultType, copy), offset), context.values(part));
  return copy;
};

/** The lane with an index that is known only at run time; `otherwise` if there is none. */
export function chooseLane(builder: Builder, lanes: readonly Value[], index: Value, otherwise: Value): Value {
  if (index instanceof Constant) return lanes[Number(index.value)] ?? otherwise;
  return lanes.reduce(
    (chosen, value, lane) => builder.op('select', builder.op('eq', index, lane), value, chosen),
    otherwise,
  );
}

const shuffle: Handler = (context, { resultType, operands: [first, second, ...picks] }) => {
  const lanes = [...context.values(first), ...context.values(second)];
  return picks.map((pick) => lanes[pick] ?? new Constant(laneType(resultType), 0));
};

const select: Handler = (context, { operands }) => {
  const [conditions, whenTrue, whenFalse] = operands.map((id) => context.carriers(id));
  return whenTrue.map((value, lane) => {
    return context.builder.op('select', conditions[lane] ?? conditions[0], value, whenFalse[lane]);
  });
};

const anyValue: Handler = ({ builder }, { resultType }) => {
  if (isLarge(resultType)) return [allocate(builder, resultType).pointer];
  return carrierTypes(resultType).map((type) => new Constant(type, 0));
};

const COPIES = [Op.CopyObject, Op.CopyLogical, Op.ExpectKHR, Op.ArithmeticFenceEXT, Op.FreezeKHR];

export const COMPOSITES: Handlers = {
  ...each(COPIES, (context, { operands }) => context.values(operands[0])),
  ...each([Op.Undef, Op.PoisonKHR], anyValue),
  [Op.CompositeConstruct]: construct,
  [Op.CompositeExtract]: extract,
  [Op.CompositeInsert]: insert,
  [Op.VectorShuffle]: shuffle,
  [Op.Select]: select,
  [Op.VectorExtractDynamic]: (context, { operands: [vector, index] }) => {
    const lanes = context.values(vector);
    return [chooseLane(context.builder, lanes.slice(0, -1), context.scalar(index), lanes.at(-1)!)];
  },
  [Op.VectorInsertDynamic]: (context, { operands: [vector, component, index] }) => {
    const { builder } = context;
    const [value, position] = [context.scalar(component), context.scalar(index)];
    return context
      .values(vector)
      .map((old, lane) => builder.op('select', builder.op('eq', position, lane), value, old));
  },
};
