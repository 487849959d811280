/** Builds the ids and sizes that follow from those along each axis, in the integer type that the caller computes in. */

import type { Builder } from './builder.js';
import type { Value } from './ir.js';
import type { BuiltinName } from './operations.js';
import type { IntegerType } from './types.js';

export function groupSize(builder: Builder, type: IntegerType): Value {
  const sizes = [0, 1, 2].map((axis) => builder.resize(builder.builtin('localSize', axis), type, false));
  return sizes.reduce((a, b) => builder.op('mul', a, b));
}

export function linearLocalId(builder: Builder, type: IntegerType): Value {
  const along = (name: BuiltinName, axis: number) => builder.resize(builder.builtin(name, axis), type, false);
  let id = along('localId', 2);
  for (const axis of [1, 0])
    id = builder.op('add', builder.op('mul', id, along('localSize', axis)), along('localId', axis));
  return id;
}
