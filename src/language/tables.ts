/** JavaScript's arrays of numbers, as constant tables. */
import { types } from 'node:util';
import { SCALAR_TYPES, type ScalarType } from '../core/types.js';
import type { Flow } from './flow.js';
import { makeTable, tableTypeOf } from './memory.js';
import type { ArrayValue } from './values.js';

type MakeTable = (flow: Flow, name: string) => ArrayValue;

function tableMaker(values: readonly (number | bigint)[], type?: ScalarType, isPlain = true): MakeTable {
  return (flow, name) => {
    const own = type?.name === 'f64' && !flow.mixesReals ? SCALAR_TYPES[flow.real] : type;
    return makeTable(flow, name, own ?? tableTypeOf(flow, values as number[]), values, isPlain);
  };
}

function typedTable(array: ArrayBufferView): MakeTable | undefined {
  const className = (array as Uint8Array)[Symbol.toStringTag]?.replace('Clamped', '');
  const candidates = Object.values(SCALAR_TYPES).filter((type) => type.name !== 'bool' && type.name !== 'f16');
  const type = candidates.find(({ arrayClass }) => arrayClass.name === className);
  // A detached array has no length, and cannot be iterated.
  const make =
    type && tableMaker(array.byteLength > 0 ? Array.from<number | bigint>(array as Uint8Array) : [], type, false);
  return make && types.isUint8ClampedArray(array) ? (flow, name) => ({ ...make(flow, name), clamping: true }) : make;
}

/** Unlike `every`, this stops at a hole. */
export function isTableOf<Item>(type: 'number' | 'bigint', items: readonly unknown[]): items is Item[] {
  return items.length > 0 && items.findIndex((item) => typeof item !== type) < 0;
}

/** Copies the elements at once. Undefined if they are not all of one type that memory can hold. */
export function tableOf(items: ArrayBufferView | readonly unknown[]): MakeTable | undefined {
  if (ArrayBuffer.isView(items)) return typedTable(items);
  if (isTableOf<number>('number', items)) return tableMaker([...items]);
  if (!isTableOf<bigint>('bigint', items)) return undefined;
  if (items.every((item) => item === BigInt.asIntN(64, item))) return tableMaker([...items], SCALAR_TYPES.i64);
  if (items.every((item) => item === BigInt.asUintN(64, item))) return tableMaker([...items], SCALAR_TYPES.u64);
  return undefined;
}
