/** Lists of values, nested or flat, as the elements of an array. */
import { MAX_RANK } from '../core/axes.js';
import type { ElementType, TypedArray } from '../core/types.js';
import { bytesOf, isTypedArray, lengthAs } from './bytes.js';
import { invalid, show } from './checks.js';
import { encodeElements } from './values.js';

function isRow(value: unknown): value is unknown[] | TypedArray {
  return Array.isArray(value) || isTypedArray(value);
}

/** It follows the first entry of each list. */
function shapeOf(subject: string, type: ElementType, list: unknown[]): number[] {
  const shape: number[] = [];
  for (let row: unknown = list; isRow(row); row = row[0]) {
    if (shape.length === MAX_RANK) throw invalid(`${subject} has lists nested more than ${MAX_RANK} deep`);
    shape.push(Array.isArray(row) ? row.length : lengthAs(subject + '[0]'.repeat(shape.length), row, type));
  }
  return shape;
}

/** The innermost lists may be typed arrays. */
export function readLists(
  subject: string,
  type: ElementType,
  list: unknown[],
  clamps: boolean,
): { elements: TypedArray; shape: number[] } {
  const shape = shapeOf(subject, type, list);
  const rows: Uint8Array[] = [];
  const visit = (path: string, row: unknown, axis: number) => {
    const isLast = axis === shape.length - 1;
    const isTyped = isLast && isTypedArray(row);
    const length = isTyped ? lengthAs(path, row, type) : Array.isArray(row) ? row.length : undefined;
    if (length !== shape[axis]) {
      const found = length === undefined ? `is ${show(row)}` : `has length ${length}`;
      throw invalid(`${path} ${found}, but must be a list of length ${shape[axis]}, as the first at its depth is`);
    }
    if (isLast) rows.push(isTyped ? bytesOf(row) : encodeElements(path, type, row as unknown[], clamps));
    else for (let at = 0; at < length; at++) visit(`${path}[${at}]`, (row as unknown[])[at], axis + 1);
  };
  visit(subject, list, 0);
  if (shape.length === 1) return { elements: new type.arrayClass(rows[0].buffer), shape };
  const rowBytes = shape.at(-1)! * type.size;
  const bytes = new Uint8Array(rows.length * rowBytes);
  for (const [at, row] of rows.entries()) bytes.set(row, at * rowBytes);
  return { elements: new type.arrayClass(bytes.buffer), shape };
}
