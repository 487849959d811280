/** Look-ups by an index that is not known until the kernel runs, in what is not a plain array of numbers. */
import { pick } from './choices.js';
import type { Flow } from './flow.js';
import { SOURCE_LIMITS } from './limits.js';
import { checkIndex } from './memory.js';
import { i64, toCondition, toInt32 } from './numbers/convert.js';
import { binary } from './numbers/operators.js';
import { getProperty, heldIn } from './prototypes.js';
import { refuse } from './syntax/source.js';
import { type Choice, integer, known, type Literal, type Num, type Option, UNDEFINED, type Val } from './values.js';

const MOST_NUMBERED_KEYS = 256;

function constantsIn(flow: Flow, row: Option): Val[] | undefined {
  if (row.kind === 'array') return row.table?.map(known);
  const items = row.kind === 'list' ? [...row.cells.values()].map((cell) => heldIn(flow, cell)) : undefined;
  return items?.every(({ kind }) => kind === 'known') ? items : undefined;
}

/** `rows[i][j]`, as one look-up. Undefined unless the rows hold constants, and all have one length. */
export function elementOfRows(flow: Flow, { selector, options }: Choice, index: Num): Val | undefined {
  const length = constantsIn(flow, options[0])?.length;
  if (!length || length * options.length > SOURCE_LIMITS.capturedElements) return undefined;
  const rows = options.map((row) => constantsIn(flow, row));
  if (!rows.every((row): row is Val[] => row?.length === length)) return undefined;
  const items = rows.flat();
  if (items.some((item) => item.kind === 'known' && typeof item.value === 'bigint')) return undefined;
  const column = toInt32(flow, integer(checkIndex(flow, index, i64(length), { array: 'a row of a table', length })));
  return pick(flow, flow.op('add', flow.op('mul', selector, length), column), items);
}

/** A property of an object such as `{ 2: 'two', 5: 'five' }`, or of one of TypeScript's enums. */
export function numberedProperty(flow: Flow, object: Literal, key: Val): Val {
  const numbers = [...object.cells.keys()].filter((name) => String(Number(name)) === name);
  if (numbers.length === 0) {
    const subject = object.name ? `\`${object.name}\`` : 'this object';
    refuse(`${subject} is not an array that a kernel can index. If it is a DeviceArray, pass it as an argument`);
  }
  if (numbers.length > MOST_NUMBERED_KEYS)
    refuse(`an object that is indexed as the kernel runs may have ${MOST_NUMBERED_KEYS} numbers as keys. Use an array`);
  const choose = (rest: Val, name: string): Val =>
    flow.fork(
      toCondition(flow, binary(flow, '===', key, known(Number(name)))),
      () => getProperty(flow, object, name),
      () => rest,
    );
  return numbers.reduce(choose, UNDEFINED);
}
