/** `k.print`. The text stays in the signature, and only the values go through the `PrintBuffer`. */
import type { Logged } from '../../core/signature.js';
import { dispatchAll } from '../choices.js';
import type { Flow } from '../flow.js';
import { getMember, itemsOf, keysOf } from '../objects.js';
import { refuse } from '../syntax/source.js';
import { categoryOf, isObject, known, type Val } from '../values.js';
import { Recorder } from './console.js';

type Piece = string | Logged;

function separated<Item>(items: Item[], separator: string, show: (item: Item) => Piece[]): Piece[] {
  return items.flatMap((item, at) => (at === 0 ? show(item) : [separator, ...show(item)]));
}

function piecesOf(flow: Flow, recorder: Recorder, value: Val, isInText = false): Piece[] {
  flow.spend();
  const show = (part: Val): Piece[] => piecesOf(flow, recorder, part);
  if (value.kind === 'text' && !value.format)
    return value.parts.flatMap((part) => piecesOf(flow, recorder, part, true));
  if (!isObject(value)) {
    // JavaScript prints -0 with its sign, but makes a string of it without.
    if (value.kind === 'known') return [Object.is(value.value, -0) && !isInText ? '-0' : String(value.value)];
    return [isInText ? { parts: [recorder.describe(value)] } : recorder.describe(value)];
  }
  if (categoryOf(value) === 'array') {
    if (value.kind === 'array' && value.length.kind !== 'known')
      refuse('k.print takes an array of fixed length. Use console.log');
    return ['[', ...separated(itemsOf(flow, value), ', ', show), ']'];
  }
  const field = (key: string) => [`${key}: `, ...show(getMember(flow, value, known(key)))];
  return ['{ ', ...separated(keysOf(value), ', ', field), ' }'];
}

export function print(flow: Flow, ...args: Val[]): Val {
  const undecided = args.findIndex(({ kind }) => kind === 'choice');
  const choice = args[undecided];
  if (choice?.kind === 'choice')
    return dispatchAll(flow, choice, (option) => print(flow, ...args.with(undecided, option)));
  const recorder = new Recorder(flow);
  const format: Piece[] = [];
  for (const piece of separated(args, ' ', (value) => piecesOf(flow, recorder, value))) {
    format.push(typeof piece === 'string' && typeof format.at(-1) === 'string' ? format.pop() + piece : piece);
  }
  return recorder.print(format);
}
