/** `k.print`. The text stays in the signature, and only the values go through the `PrintBuffer`. */

import type { ScalarName, Signature } from '../../core/signature.js';
import type { Value } from '../../ir/ir.js';
import { writePrintRecord } from '../../ir/reports.js';
import { isSigned, toExactBig } from '../bigints/form.js';
import { dispatchAll } from '../choices.js';
import { type Flow, intern } from '../flow.js';
import { i64, toDoubleBits, toReal } from '../numbers/convert.js';
import { binary } from '../numbers/operators.js';
import { getMember, itemsOf, keysOf } from '../objects.js';
import { refuse } from '../syntax/source.js';
import { categoryOf, known, type Num, type Static, UNDEFINED, type Val } from '../values.js';
import { builtin, namespace } from './statics.js';

type Piece = string | { type: ScalarName; bits: readonly Value[] };

function separated<Item>(items: Item[], separator: string, show: (item: Item) => Piece[]): Piece[] {
  return items.flatMap((item, at) => (at === 0 ? show(item) : [separator, ...show(item)]));
}

/** JavaScript prints -0 with its sign, but makes a string of it without. */
function inText(flow: Flow, part: Val): Val {
  if (categoryOf(part) !== 'number' || part.kind === 'integer' || part.kind === 'choice') return part;
  return binary(flow, '+', part, known(0));
}

function piecesOf(flow: Flow, value: Val): Piece[] {
  flow.spend();
  switch (value.kind) {
    case 'known':
      return [Object.is(value.value, -0) ? '-0' : String(value.value)];
    case 'text':
      if (value.code)
        refuse('a character that is chosen as the kernel runs cannot be printed. Print its charCodeAt(0)');
      return value.parts.flatMap((part) => piecesOf(flow, inText(flow, part)));
    case 'boolean':
      return [{ type: 'bool', bits: [flow.op('select', value.value, i64(1), 0)] }];
    case 'integer':
      return [{ type: 'i64', bits: [value.value] }];
    case 'bigint': {
      const { range, words } = toExactBig(flow, value);
      return [{ type: isSigned(range) ? 'i64' : 'u64', bits: words }];
    }
  }
  const category = categoryOf(value);
  if (category === 'number') return [{ type: flow.real, bits: [toDoubleBits(flow, toReal(flow, value as Num))] }];
  if (category === 'array') {
    if (value.kind === 'array' && value.length.kind !== 'known')
      refuse('an array argument can only be printed element by element');
    return ['[', ...separated(itemsOf(flow, value), ', ', (item) => piecesOf(flow, item)), ']'];
  }
  const field = (key: string) => [`${key}: `, ...piecesOf(flow, getMember(flow, value, known(key)))];
  return ['{ ', ...separated(keysOf(value), ', ', field), ' }'];
}

function formatOf(pieces: readonly Piece[]): Signature['prints'][number] {
  const format: Signature['prints'][number] = [];
  for (const piece of pieces) {
    if (typeof piece !== 'string')
      format.push({ value: piece.type, ...(piece.bits.length > 1 && { words: piece.bits.length }) });
    else format.push(typeof format.at(-1) === 'string' ? format.pop() + piece : piece);
  }
  return format;
}

export function print(flow: Flow, ...args: Val[]): Val {
  const undecided = args.findIndex(({ kind }) => kind === 'choice');
  const choice = args[undecided];
  if (choice?.kind === 'choice')
    return dispatchAll(flow, choice, (option) => print(flow, ...args.with(undecided, option)));
  const pieces = separated(args, ' ', (value) => piecesOf(flow, value));
  const values = pieces.flatMap((piece) => (typeof piece === 'string' ? [] : piece.bits));
  writePrintRecord(flow, flow.parameter({ role: 'print' }, 'global*'), [
    i64(intern(flow.prints, formatOf(pieces)) + 1),
    ...values,
  ]);
  return UNDEFINED;
}

export function makeConsole(): Static {
  return namespace('console', { log: builtin('console.log', print, 0, Infinity) });
}
