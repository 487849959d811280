/** Operations in which every work-item of a work-group or a subgroup takes part. */
import type { Builder } from '../../ir/builder.js';
import { groupSize } from '../../ir/ids.js';
import type { Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { byNumber, forCombiners, GROUP_OPERATIONS } from '../counterparts.js';
import { GroupOperation, Op } from '../generated/enums.js';
import { nameOf } from '../names.js';
import { narrow, toBits, widen } from '../opencl-std/elements.js';
import { copyBytes } from './access.js';
import { executionScope } from './atomics.js';
import { linearise, localLinearId } from './builtins.js';
import type { Context, Handler, Handlers } from './context.js';
import { i32, i64, needsLevelZero, numberElement } from './scalars.js';

const COLLECTIVES = byNumber(GROUP_OPERATIONS, (name) => name);

/** Sends a scalar between work-items as an integer. */
export function asInteger(builder: Builder, value: Value, send: (bits: Value) => Value): Value {
  if (value.type === 'bool') return builder.op('ne', send(builder.op('select', value, i32(1), 0)), 0);
  return builder.reinterpret(send(toBits(builder, value)), value.type);
}

/** Applies `combine` to each lane of a value, with a bool as an integer and a half as an f32. */
export function combineLanes(context: Context, id: number, combine: (value: Value) => Value): Value[] {
  const { builder } = context;
  const element = numberElement(context.typeOf(id));
  return context.values(id).map((value) => {
    if (value.type === 'bool') return asInteger(builder, value, combine);
    return narrow(builder, combine(widen(builder, value, element)), element);
  });
}

export function unknownGroupOperation(operation: number): Error {
  return needsLevelZero(`the group operation ${nameOf(GroupOperation, operation)} in that place`);
}

function collective(combine: Operation): Handler {
  return (context, { operands: [scopeId, operation, id] }) => {
    const collective = COLLECTIVES[operation];
    if (!collective) throw unknownGroupOperation(operation);
    const attributes = { scope: executionScope(context, scopeId), collective, combine };
    return combineLanes(context, id, (value) => context.builder.emit('collective', value.type, [value], attributes));
  };
}

function vote(combine: Operation): Handler {
  return (context, instruction) => {
    const [scope, predicate] = instruction.operands;
    return collective(combine)(context, { ...instruction, operands: [scope, GroupOperation.Reduce, predicate] });
  };
}

const broadcast: Handler = (context, { operands: [scopeId, id, localId] }) => {
  const { builder } = context;
  const scope = executionScope(context, scopeId);
  const point = context.values(localId).map((coordinate) => builder.resize(coordinate, 'i64', false));
  const index = builder.resize(linearise(builder, point, 'localSize'), 'i32', false);
  const send = (bits: Value) =>
    builder.emit('collective', bits.type, [bits, index], { scope, collective: 'broadcast' });
  return context.values(id).map((value) => asInteger(builder, value, send));
};

/** The work-items share the elements and copy them at once, so waiting is only a barrier. */
const asyncCopy: Handler = (context, { operands: [scopeId, target, source, ...sizes] }) => {
  const { builder } = context;
  const type = context.pointeeOf(target);
  const wide = (value: Value) => builder.resize(value, 'i64', false);
  const [count, stride] = sizes.slice(0, 2).map((id) => wide(context.scalar(id)));
  const inGroup = executionScope(context, scopeId) === 'group';
  const first = inGroup ? localLinearId(builder) : wide(builder.builtin('subgroupLocalId'));
  const step = inGroup ? groupSize(builder, 'i64') : wide(builder.builtin('subgroupSize'));
  const elementAt = (id: number, index: Value) => {
    const base = context.scalar(id);
    const position = base.type === 'local*' ? index : builder.op('mul', index, stride);
    return { pointer: builder.op('offset', base, builder.op('mul', position, type.size)), alignment: type.alignment };
  };
  builder.loop(
    [first],
    ([index]) => builder.op('ult', index, count),
    ([index]) => {
      copyBytes(builder, elementAt(target, index), elementAt(source, index), type.size, type);
      return [builder.op('add', index, step)];
    },
  );
  return [i64(0)];
};

export const GROUPS: Handlers = {
  ...forCombiners('uniform', ({ op }) => collective(op)),
  [Op.GroupAll]: vote('and'),
  [Op.GroupAny]: vote('or'),
  [Op.GroupBroadcast]: broadcast,
  [Op.GroupAsyncCopy]: asyncCopy,
  [Op.GroupWaitEvents]: (context, { operands }) => {
    context.builder.opWith('barrier', { scope: executionScope(context, operands[0]) });
    return [];
  },
};
