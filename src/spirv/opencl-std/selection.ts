/** The instructions that choose bits or lanes, whatever their type. */
import type { Builder } from '../../ir/builder.js';
import { Constant, type Value } from '../../ir/ir.js';
import { type Expansion, fromBits, mapLanes, toBits } from './elements.js';

/** The choice that the low bits of `index` name. There are a power of two of them. */
function choose(builder: Builder, choices: Value[], index: Value): Value {
  if (index instanceof Constant) return choices[Number(BigInt(index.value) & BigInt(choices.length - 1))];
  let remaining = choices;
  while (remaining.length > 1) {
    const half = remaining.length >> 1;
    const upper = remaining.slice(half);
    const isUpper = builder.op('ne', builder.op('and', index, half), 0);
    remaining = remaining.slice(0, half).map((lower, lane) => builder.op('select', isUpper, upper[lane], lower));
  }
  return remaining[0];
}

const shuffle: Expansion = ({ builder, operands }) => {
  const choices = operands.slice(0, -1).flatMap(({ lanes }) => lanes);
  return operands[operands.length - 1].lanes.map((index) => choose(builder, choices, index));
};

export const SELECTION_INSTRUCTIONS: Record<string, Expansion> = {
  shuffle,
  shuffle2: shuffle,
  // A scalar condition is true when it is not zero, and a vector's lane when its top bit is set.
  select: (call) => {
    const { builder, result } = call;
    const test = result.count === 1 ? 'ne' : 'slt';
    return mapLanes(call, ([x, y, condition]) => builder.op('select', builder.op(test, condition, 0), y, x));
  },
  bitselect: (call) => {
    const { builder, result } = call;
    return mapLanes(call, (values) => {
      const [x, y, mask] = values.map((value) => toBits(builder, value));
      const changes = builder.op('and', builder.op('xor', x, y), mask);
      return fromBits(builder, builder.op('xor', x, changes), result.element);
    });
  },
};
