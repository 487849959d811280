/** Loads and stores of vectors and of halves. */
import type { Builder } from '../../ir/builder.js';
import type { Value } from '../../ir/ir.js';
import { bytesOf } from '../../ir/types.js';
import { convertRounded } from './convert.js';
import { advance, type Element, type Expansion, type Lanes, storageOf } from './elements.js';

/** How many elements lie between one vector and the next. */
type Stride = (count: number) => number;

const packed: Stride = (count) => count;
const aligned: Stride = (count) => (count === 3 ? 4 : count);

function vectorAddress(builder: Builder, pointer: Lanes, index: Lanes, bytes: number): Value {
  return advance(builder, pointer.lanes[0], builder.op('mul', builder.resize(index.lanes[0], 'i64', false), bytes));
}

export function storeLanes(builder: Builder, address: Value, lanes: Value[]): void {
  lanes.forEach((value, lane) => {
    builder.store(advance(builder, address, lane * bytesOf(value.type)), value);
  });
}

function convertReal(builder: Builder, value: Value, from: Element, to: Element, rounding?: number): Value {
  if (from === to) return value;
  return convertRounded(builder, value, { element: from, signed: true }, { element: to, signed: true }, { rounding });
}

/** `stored` is the element in memory, where that differs from the one in registers. */
function load(stride: Stride, stored?: Element): Expansion {
  return ({ builder, operands: [index, pointer], result: { element, count } }) => {
    const type = storageOf(stored ?? element);
    const address = vectorAddress(builder, pointer, index, stride(count) * bytesOf(type));
    return Array.from({ length: count }, (_, lane) => {
      const value = builder.load(type, advance(builder, address, lane * bytesOf(type)));
      return convertReal(builder, value, stored ?? element, element);
    });
  };
}

function store(stride: Stride, stored?: Element): Expansion {
  return ({ builder, operands: [{ lanes, element }, index, pointer], literals: [rounding] }) => {
    const values = lanes.map((value) => convertReal(builder, value, element, stored ?? element, rounding));
    const address = vectorAddress(builder, pointer, index, stride(lanes.length) * bytesOf(values[0].type));
    storeLanes(builder, address, values);
    return [];
  };
}

export const MEMORY_INSTRUCTIONS: Record<string, Expansion> = {
  vloadn: load(packed),
  vload_half: load(packed, 'f16'),
  vload_halfn: load(packed, 'f16'),
  vloada_halfn: load(aligned, 'f16'),
  vstoren: store(packed),
  vstore_half: store(packed, 'f16'),
  vstore_half_r: store(packed, 'f16'),
  vstore_halfn: store(packed, 'f16'),
  vstore_halfn_r: store(packed, 'f16'),
  vstorea_halfn: store(aligned, 'f16'),
  vstorea_halfn_r: store(aligned, 'f16'),
  // A hint, which changes no result.
  prefetch: () => [],
};
