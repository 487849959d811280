/** `k.local` and `k.array`. Both start as zeros, as a typed array does. */

import { alignUp } from '../../core/numbers.js';
import { type ElementType, scalarsOf } from '../../core/types.js';
import type { Builder } from '../../ir/builder.js';
import { groupSize, linearLocalId } from '../../ir/ids.js';
import { Constant, Global, type Value } from '../../ir/ir.js';
import { storageOf } from '../elements.js';
import type { Flow } from '../flow.js';
import { i64 } from '../numbers/convert.js';
import { type ArrayValue, known, type Val } from '../values.js';
import { barrier } from './collectives.js';
import { constantArgument, typeArgument } from './statics.js';

const MAX_PRIVATE_BYTES = 256 * 1024;
/** Above any device's limit, which is checked at launch. */
const MAX_LOCAL_BYTES = 16 * 1024 * 1024;
/** A shorter array is cleared without a loop, so that it can end up in registers. */
const MAX_UNROLLED_LENGTH = 32;
const CLEARED_WORD = 4;

function allocate(
  flow: Flow,
  kind: string,
  args: Val[],
  limit: number,
  place: (bytes: number, alignment: number) => Value,
): ArrayValue {
  const element = typeArgument(args[0]);
  const most = Math.floor(limit / element.size);
  const length = constantArgument(args[1], `the length of a ${kind} of ${element.name}`, 1, most);
  const pointer = place(length * element.size, element.alignment);
  const site = { array: kind, length };
  return {
    kind: 'array',
    ...flow.newIdentity(),
    element,
    access: 'inout',
    pointer,
    length: known(length),
    site,
    unnamed: true,
  };
}

function countUp(builder: Builder, from: Value, to: number, step: Value, body: (index: Value) => void): void {
  builder.loop(
    [from],
    ([index]) => builder.op('slt', index, to),
    ([index]) => {
      body(index);
      return [builder.op('add', index, step)];
    },
  );
}

function clearElement(flow: Flow, array: Value, element: ElementType, index: Value): void {
  for (const { type, offset } of scalarsOf(element)) {
    const place = flow.op('offset', array, flow.op('add', flow.op('mul', index, element.size), offset));
    flow.store(place, new Constant(storageOf(type), 0));
  }
}

export function privateArray(flow: Flow, type: Val, length: Val): Val {
  const array = allocate(flow, 'private array', [type, length], MAX_PRIVATE_BYTES, (bytes, alignment) =>
    flow.alloca(bytes, alignment),
  );
  const count = array.site.length as number;
  const clear = (index: Value): void => clearElement(flow, array.pointer, array.element, index);
  if (count > MAX_UNROLLED_LENGTH) countUp(flow, i64(0), count, i64(1), clear);
  else for (let index = 0; index < count; index++) clear(i64(index));
  return array;
}

export function localArray(flow: Flow, type: Val, length: Val): Val {
  return allocate(flow, 'local array', [type, length], MAX_LOCAL_BYTES, (bytes, alignment) => {
    const name = `local${flow.nextId()}`;
    const memory = new Global(name, 'local*', alignUp(bytes, CLEARED_WORD), Math.max(alignment, CLEARED_WORD));
    flow.locals.add(memory);
    return memory;
  });
}

/** The work-items of a group share the work, and wait for each other. */
export function clearLocalArrays(builder: Builder, arrays: readonly Global[]): void {
  if (arrays.length === 0) return;
  for (const array of arrays) {
    countUp(builder, linearLocalId(builder, 'i64'), array.size / CLEARED_WORD, groupSize(builder, 'i64'), (index) => {
      builder.store(builder.op('offset', array, builder.op('mul', index, CLEARED_WORD)), new Constant('i32', 0));
    });
  }
  barrier(builder);
}
