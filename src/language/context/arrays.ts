/** `k.local` and `k.array`. Both start as zeros, as a typed array does. */

import { alignUp } from '../../core/numbers.js';
import type { Builder } from '../../ir/builder.js';
import { groupSize, linearLocalId } from '../../ir/ids.js';
import { Constant, Global } from '../../ir/ir.js';
import { allocate, clear, countUp, newLength } from '../arrays/scratch.js';
import type { Flow } from '../flow.js';
import { i64 } from '../numbers/convert.js';
import { known, type Val } from '../values.js';
import { barrier } from './collectives.js';
import { constantArgument, typeArgument } from './statics.js';

/** Above any device's limit, which is checked at launch. */
const MAX_LOCAL_BYTES = 16 * 1024 * 1024;
const CLEARED_WORD = 4;

export function privateArray(flow: Flow, type: Val, length: Val): Val {
  return clear(flow, allocate(flow, 'private array', typeArgument(type), newLength(flow, length)));
}

export function localArray(flow: Flow, type: Val, given: Val): Val {
  const element = typeArgument(type);
  const most = Math.floor(MAX_LOCAL_BYTES / element.size);
  const length = constantArgument(given, `the length of a local array of ${element.name}`, 1, most);
  const bytes = alignUp(length * element.size, CLEARED_WORD);
  const pointer = new Global(`local${flow.nextId()}`, 'local*', bytes, Math.max(element.alignment, CLEARED_WORD));
  flow.locals.add(pointer);
  const site = { array: 'local array', length };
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

/** The work-items of a group share the work, and wait for each other. */
export function clearLocalArrays(builder: Builder, arrays: readonly Global[]): void {
  if (arrays.length === 0) return;
  for (const array of arrays) {
    countUp(
      builder,
      linearLocalId(builder, 'i64'),
      i64(array.size / CLEARED_WORD),
      groupSize(builder, 'i64'),
      (index) => {
        builder.store(builder.op('offset', array, builder.op('mul', index, CLEARED_WORD)), new Constant('i32', 0));
      },
    );
  }
  barrier(builder);
}
