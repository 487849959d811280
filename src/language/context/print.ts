/** `k.print`. The text stays in the signature, and only the values go through the `PrintBuffer`. */
import { PrintBuffer, type ScalarName, type Signature } from '../../core/signature.js';
import { Constant, type Value } from '../../ir/ir.js';
import { type Flow, intern } from '../flow.js';
import { i64, toDoubleBits, toReal } from '../numbers/convert.js';
import { dispatch, getMember, itemsOf, keysOf } from '../objects.js';
import { refuse } from '../syntax/source.js';
import { categoryOf, isUnsigned, known, type Num, UNDEFINED, type Val } from '../values.js';

type Piece = string | { type: ScalarName; bits: Value };

const WORD = 8;
/** Past this the count of bytes stops rising, so that it cannot wrap round into the buffer. */
const MAX_USED = 2 ** 30;

function separated(groups: Piece[][], separator: string): Piece[] {
  return groups.flatMap((group, at) => (at === 0 ? group : [separator, ...group]));
}

function piecesOf(flow: Flow, value: Val): Piece[] {
  flow.spend();
  switch (value.kind) {
    case 'known':
      return [String(value.value)];
    case 'text':
      return value.parts.flatMap((part) => piecesOf(flow, part));
    case 'boolean':
      return [{ type: 'bool', bits: flow.op('select', value.value, i64(1), 0) }];
    case 'integer':
      return [{ type: 'i64', bits: value.value }];
    case 'bigint':
      return [{ type: isUnsigned(value) ? 'u64' : 'i64', bits: value.value }];
  }
  const category = categoryOf(value);
  if (category === 'number') return [{ type: flow.real, bits: toDoubleBits(flow, toReal(flow, value as Num)) }];
  if (category === 'array') {
    if (value.kind === 'array' && value.length.kind !== 'known')
      refuse('an array argument can only be printed element by element');
    return [
      '[',
      ...separated(
        itemsOf(flow, value).map((item) => piecesOf(flow, item)),
        ', ',
      ),
      ']',
    ];
  }
  const fields = keysOf(value).map((key) => [`${key}: `, ...piecesOf(flow, getMember(flow, value, known(key)))]);
  return ['{ ', ...separated(fields, ', '), ' }'];
}

function formatOf(pieces: readonly Piece[]): Signature['prints'][number] {
  const format: Signature['prints'][number] = [];
  for (const piece of pieces) {
    if (typeof piece !== 'string') format.push({ value: piece.type });
    else format.push(typeof format.at(-1) === 'string' ? format.pop() + piece : piece);
  }
  return format;
}

function writeRecord(flow: Flow, words: readonly Value[]): void {
  const buffer = flow.parameter({ role: 'print' }, 'global*');
  const field = (offset: number | Value): Value => flow.op('offset', buffer, offset);
  const bytes = new Constant('i32', words.length * WORD);
  const onUsed = (atomic: 'load' | 'add'): Value => {
    return flow.emit('atomic', 'i32', [field(PrintBuffer.used), bytes], { atomic, scope: 'device' });
  };
  flow.when(flow.op('ult', onUsed('load'), MAX_USED), () => {
    const start = onUsed('add');
    flow.when(flow.op('ule', flow.op('add', start, bytes), flow.load('i32', field(PrintBuffer.capacity))), () => {
      const record = field(flow.op('add', flow.resize(start, 'i64', false), PrintBuffer.records));
      for (const [at, word] of words.entries()) flow.store(flow.op('offset', record, at * WORD), word);
    });
  });
}

export function print(flow: Flow, ...args: Val[]): Val {
  const undecided = args.findIndex(({ kind }) => kind === 'choice');
  const choice = args[undecided];
  if (choice?.kind === 'choice')
    return dispatch(flow, choice, (option) => print(flow, ...args.with(undecided, option)));
  const pieces = separated(
    args.map((value) => piecesOf(flow, value)),
    ' ',
  );
  const values = pieces.flatMap((piece) => (typeof piece === 'string' ? [] : [piece.bits]));
  writeRecord(flow, [i64(intern(flow.prints, formatOf(pieces)) + 1), ...values]);
  return UNDEFINED;
}
