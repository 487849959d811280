/** Operations among whichever lanes of a subgroup are active, built from ballots and shuffles. */

import type { Builder } from '../../ir/builder.js';
import { identityOf } from '../../ir/evaluate.js';
import { Constant, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { bytesOf, type IntegerType, type Type } from '../../ir/types.js';
import { forCombiners } from '../counterparts.js';
import { GroupOperation, Op } from '../generated/enums.js';
import { opcodeName } from '../names.js';
import { elementOf, lanesOf } from '../types.js';
import { executionScope } from './atomics.js';
import { existingLanes, lanesBefore, maskToWords } from './builtins.js';
import type { Context, Handler, Handlers } from './context.js';
import { asInteger, combineLanes, unknownGroupOperation } from './groups.js';
import { laneType, needsLevelZero, times } from './scalars.js';

const ownLane = (builder: Builder): Value => builder.builtin('subgroupLocalId');
const activeLanes = (builder: Builder): Value => builder.op('ballot', new Constant('bool', true));
const toLane = (builder: Builder, value: Value): Value => builder.resize(value, 'i32', false);
const firstLane = (builder: Builder, mask: Value): Value => toLane(builder, builder.op('ctz', mask));

function shuffle(context: Context, id: number, lane: Value): Value[] {
  const { builder } = context;
  return context.values(id).map((value) => asInteger(builder, value, (bits) => builder.op('shuffle', bits, lane)));
}

/** Checks the instruction's scope, and gives the handler the operands after it. */
function scoped(handler: Handler): Handler {
  return (context, instruction) => {
    const [scope, ...operands] = instruction.operands;
    if (executionScope(context, scope) === 'group') {
      throw needsLevelZero(`${opcodeName(instruction.opcode)} across a work-group`);
    }
    return handler(context, { ...instruction, operands });
  };
}

/** Takes the value from the lane that is `own op operand`, or from lane `operand`. */
function shuffleBy(op?: Operation): Handler {
  return (context, { operands: [id, operandId] }) => {
    const { builder } = context;
    const operand = toLane(builder, context.scalar(operandId));
    return shuffle(context, id, op ? builder.op(op, ownLane(builder), operand) : operand);
  };
}

/** Intel's shuffles slide over two values laid end to end. Going down starts in the first, and going up in the second. */
function slide(op: 'add' | 'sub'): Handler {
  return (context, { operands: [first, second, delta] }) => {
    const { builder } = context;
    const size = builder.builtin('subgroupMaxSize');
    const start = op === 'add' ? ownLane(builder) : builder.op('add', ownLane(builder), size);
    const position = builder.op(op, start, toLane(builder, context.scalar(delta)));
    const inFirst = builder.op('ult', position, size);
    const [low, high] = [first, second].map((id) => shuffle(context, id, builder.op('urem', position, size)));
    return low.map((value, lane) => builder.op('select', inFirst, value, high[lane]));
  };
}

const rotate: Handler = (context, { operands: [id, delta, cluster] }) => {
  const { builder } = context;
  const size = cluster ? toLane(builder, context.scalar(cluster)) : builder.builtin('subgroupMaxSize');
  const own = ownLane(builder);
  const moved = builder.op('add', own, toLane(builder, context.scalar(delta)));
  const changedBits = builder.op('and', builder.op('xor', own, moved), builder.op('sub', size, 1));
  return shuffle(context, id, builder.op('xor', own, changedBits));
};

const broadcastFirst: Handler = (context, { operands }) => {
  return shuffle(context, operands[0], firstLane(context.builder, activeLanes(context.builder)));
};

const noLaneHas = (builder: Builder, condition: Value): Value => builder.op('eq', builder.op('ballot', condition), 0);

const allEqual: Handler = (context, instruction) => {
  const { builder } = context;
  const [id] = instruction.operands;
  const first = context.temporary(context.typeOf(id), broadcastFirst(context, instruction));
  const { kind } = elementOf(context.typeOf(id));
  const opcode = kind === 'float' ? Op.FUnordNotEqual : kind === 'int' ? Op.INotEqual : Op.LogicalNotEqual;
  const comparison = { ...instruction, opcode, resultType: context.typeOf(id), operands: [id, first] };
  const differs = context.perform(comparison).reduce((a, b) => builder.op('or', a, b));
  return [noLaneHas(builder, differs)];
};

/** Every active lane steps through all the active lanes, and combines those that count for it. */
function reduceOrScan(combine: Operation): Handler {
  return (context, { operands: [operation, id, cluster] }) => {
    const { builder } = context;
    const own = ownLane(builder);
    const counts = (lane: Value): Value => {
      if (operation === GroupOperation.Reduce) return new Constant('bool', true);
      if (operation === GroupOperation.InclusiveScan) return builder.op('ule', lane, own);
      if (operation === GroupOperation.ExclusiveScan) return builder.op('ult', lane, own);
      if (operation !== GroupOperation.ClusteredReduce || !cluster) throw unknownGroupOperation(operation);
      return builder.op('ult', builder.op('xor', lane, own), toLane(builder, context.scalar(cluster)));
    };
    return combineLanes(context, id, (value) => {
      const [, total] = builder.loop(
        [activeLanes(builder), identityOf(combine, value.type)],
        ([left]) => builder.op('ne', left, 0),
        ([left, sofar]) => {
          const lane = firstLane(builder, left);
          const combined = builder.op(combine, sofar, builder.op('shuffle', value, lane));
          const rest = builder.op('and', left, builder.op('sub', left, 1));
          return [rest, builder.op('select', counts(lane), combined, sofar)];
        },
      );
      return total;
    });
  };
}

/** The bits of a ballot that stand for lanes of this subgroup. */
function maskOf(context: Context, id: number): Value {
  const { builder } = context;
  const [low, high] = context.values(id).map((word) => builder.resize(word, 'i64', false));
  return builder.op('and', builder.op('or', low, builder.op('shl', high, 32)), existingLanes(builder));
}

const testBit: Handler = (context, { operands: [id, index] }) => {
  const { builder } = context;
  const lane = builder.resize(index ? context.scalar(index) : ownLane(builder), 'i64', false);
  return [builder.op('ne', builder.op('and', builder.op('lshr', maskOf(context, id), lane), 1), 0)];
};

/** A handler whose result is an integer of any width. */
function counting(count: (context: Context, operands: number[]) => Value): Handler {
  return (context, { resultType, operands }) => {
    return [context.builder.resize(count(context, operands), laneType(resultType) as IntegerType, false)];
  };
}

const countBits = counting((context, [operation, id]) => {
  const { builder } = context;
  if (operation === GroupOperation.Reduce) return builder.op('popcount', maskOf(context, id));
  const counted = lanesBefore(builder, ownLane(builder), operation === GroupOperation.InclusiveScan);
  return builder.op('popcount', builder.op('and', maskOf(context, id), counted));
});

/** In a block, each component of the value is a run of elements, one for each lane. */
function blockAddress(context: Context, pointer: number, component: number, type: Type): Value {
  const { builder } = context;
  const index = builder.op('add', builder.op('mul', builder.builtin('subgroupMaxSize'), component), ownLane(builder));
  return builder.op(
    'offset',
    context.scalar(pointer),
    builder.op('mul', builder.resize(index, 'i64', false), bytesOf(type)),
  );
}

const SCOPED: Readonly<Record<number, Handler>> = {
  [Op.GroupNonUniformElect]: ({ builder }) => [
    builder.op('eq', ownLane(builder), firstLane(builder, activeLanes(builder))),
  ],
  [Op.GroupNonUniformAll]: (context, { operands }) => [
    noLaneHas(context.builder, context.builder.op('not', context.scalar(operands[0]))),
  ],
  [Op.GroupNonUniformAny]: (context, { operands }) => [
    context.builder.op('not', noLaneHas(context.builder, context.scalar(operands[0]))),
  ],
  [Op.GroupNonUniformAllEqual]: allEqual,
  [Op.GroupNonUniformBroadcast]: shuffleBy(),
  [Op.GroupNonUniformBroadcastFirst]: broadcastFirst,
  [Op.GroupNonUniformShuffle]: shuffleBy(),
  [Op.GroupNonUniformShuffleXor]: shuffleBy('xor'),
  [Op.GroupNonUniformShuffleUp]: shuffleBy('sub'),
  [Op.GroupNonUniformShuffleDown]: shuffleBy('add'),
  [Op.GroupNonUniformRotateKHR]: rotate,
  [Op.GroupNonUniformBallot]: (context, { operands }) => {
    return maskToWords(context.builder, context.builder.op('ballot', context.scalar(operands[0])));
  },
  [Op.GroupNonUniformInverseBallot]: testBit,
  [Op.GroupNonUniformBallotBitExtract]: testBit,
  [Op.GroupNonUniformBallotBitCount]: countBits,
  [Op.GroupNonUniformBallotFindLSB]: counting((context, [id]) => context.builder.op('ctz', maskOf(context, id))),
  [Op.GroupNonUniformBallotFindMSB]: counting((context, [id]) => {
    return context.builder.op('sub', 63, context.builder.op('clz', maskOf(context, id)));
  }),
  ...forCombiners('nonUniform', ({ op }) => reduceOrScan(op)),
};

export const SUBGROUPS: Handlers = {
  ...Object.fromEntries(Object.entries(SCOPED).map(([opcode, handler]) => [opcode, scoped(handler)])),
  [Op.SubgroupShuffleINTEL]: shuffleBy(),
  [Op.SubgroupShuffleXorINTEL]: shuffleBy('xor'),
  [Op.SubgroupShuffleDownINTEL]: slide('add'),
  [Op.SubgroupShuffleUpINTEL]: slide('sub'),
  [Op.SubgroupBlockReadINTEL]: (context, { resultType, operands: [pointer] }) => {
    const type = laneType(resultType);
    return times(lanesOf(resultType), (index) =>
      context.builder.load(type, blockAddress(context, pointer, index, type)),
    );
  },
  [Op.SubgroupBlockWriteINTEL]: (context, { operands: [pointer, id] }) => {
    for (const [index, value] of context.values(id).entries()) {
      context.builder.store(blockAddress(context, pointer, index, value.type), value);
    }
    return [];
  },
};
