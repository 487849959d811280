/** Object and array literals, whose properties are cells as variables are. */
import type { ElementType, StructType } from '../core/types.js';
import type { Flow } from './flow.js';
import { refuse } from './syntax/source.js';
import type { Cell, Literal, Val } from './values.js';

export function makeLiteral(flow: Flow, kind: Literal['kind'], entries: Iterable<readonly [string, Val]>): Literal {
  const cells = new Map([...entries].map(([key, value]) => [key, flow.newCell(value)]));
  return { kind, cells, ...flow.newIdentity() };
}

/** An object with a property for each field of a struct type, or a list for an array in one. */
export function makeStruct(
  flow: Flow,
  { fields, element }: StructType,
  fieldValue: (key: string, type: ElementType) => Val,
): Literal {
  const entries = Object.entries(fields).map(([key, type]) => [key, fieldValue(key, type)] as const);
  return makeLiteral(flow, element ? 'list' : 'object', entries);
}

export function makeList(flow: Flow, items: readonly Val[]): Literal {
  return makeLiteral(flow, 'list', Object.entries(items));
}

export function readCell(flow: Flow, cell: Cell): Val {
  const value = cell.fixed ?? flow.state.get(cell);
  if (!value) refuse('this variable is used before it is declared');
  return value.kind === 'conflict' ? refuse(value.reason) : value;
}
