/** The elements of an array literal, which are variables. */
import type { Value } from '../ir/ir.js';
import { beforeStoring, moveToMemory, requireOneLength } from './arrays/growth.js';
import { SHORT } from './arrays/sequences.js';
import { MIN_TABLE, pick } from './choices.js';
import type { Flow } from './flow.js';
import { checkIndex, loadElement, makeTable, tableTypeOf } from './memory.js';
import { i64, toInt32 } from './numbers/convert.js';
import { defineProperty, heldIn, usable } from './prototypes.js';
import { isOption } from './selectors.js';
import { refuse } from './syntax/source.js';
import { type Cell, integer, isThing, known, type Literal, type Num, UNDEFINED, type Val } from './values.js';

/** A run-time index into a literal costs a select for each element. */
const MAX_INDEXED_LITERAL = 64;

function itemsIn(flow: Flow, { cells }: Literal): Val[] {
  return [...cells.values()].map((cell) => usable(heldIn(flow, cell)));
}

/** A long list of data from outside is gone through by a loop, whose body is compiled once. */
export function isLongTable(flow: Flow, list: Literal): boolean {
  if (list.name === undefined || list.cells.size <= SHORT) return false;
  const isNumbers = (value: Val): boolean =>
    value.kind === 'list'
      ? itemsIn(flow, value).every((item) => item.kind === 'known' && typeof item.value === 'number')
      : value.kind === 'array';
  const items = itemsIn(flow, list);
  return isNumbers(list) || items.every(isNumbers) || items.every(({ kind }) => kind === 'object');
}

/** For each element of a list, whether a run-time index picks it. */
function picks(flow: Flow, list: Literal, index: Num): Value[] {
  const length = list.cells.size;
  if (length === 0)
    refuse('this array is empty, and can grow only at an index that is a constant. Make it at its full length');
  if (length > MAX_INDEXED_LITERAL) {
    moveToMemory(flow, list, 'isIndexed');
    refuse(
      `a literal of ${length} elements is too long to index at run time (the limit is ${MAX_INDEXED_LITERAL}). Keep its numbers in typed arrays`,
    );
  }
  const exact = checkIndex(flow, index, i64(length), { array: list.name ?? 'an array literal', length });
  return Array.from({ length }, (_, at) => flow.op('eq', exact, at));
}

function fixedCell(list: Literal, index: Num): Cell | undefined {
  return index.kind === 'known' ? list.cells.get(String(index.value)) : undefined;
}

export function getItem(flow: Flow, list: Literal, index: Num): Val {
  const cell = fixedCell(list, index);
  if (cell) return usable(heldIn(flow, cell));
  const items = itemsIn(flow, list);
  const site = { array: list.name ?? 'an array literal', length: items.length };
  if (items.length === 0) {
    checkIndex(flow, index, i64(0), site);
    flow.stop();
    return UNDEFINED;
  }
  const isLong = items.length > MAX_INDEXED_LITERAL;
  const isConstant = (item: Val): boolean => item.kind === 'known' && typeof item.value !== 'bigint';
  if (items.every(isOption) ? isLong || items.some(isThing) : isLong && items.every(isConstant))
    return pick(flow, toInt32(flow, integer(checkIndex(flow, index, i64(items.length), site))), items);
  const constants = items.flatMap((item) =>
    item.kind === 'known' && typeof item.value === 'number' ? [item.value] : [],
  );
  if (constants.length === items.length && items.length >= MIN_TABLE) {
    return loadElement(flow, makeTable(flow, site.array, tableTypeOf(flow, constants), constants), index);
  }
  return picks(flow, list, index).reduce((rest, picked, at) => flow.select(picked, items[at], rest), items[0]);
}

export function setItem(flow: Flow, list: Literal, index: Num, value: Val): void {
  requireOneLength(flow, list);
  beforeStoring(flow, list, index, value);
  if (index.kind === 'known' && (fixedCell(list, index) || index.value === list.cells.size)) {
    defineProperty(flow, list, String(index.value), value);
    return;
  }
  for (const [at, picked] of picks(flow, list, index).entries()) {
    defineProperty(flow, list, String(at), flow.select(picked, value, getItem(flow, list, known(at))));
  }
}
