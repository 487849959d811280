/** Questions about the options of a choice. */
import { Constant, type Value } from '../ir/ir.js';
import type { Flow } from './flow.js';
import { type Choice, FALSE, isThing, type Known, type Option, type Thing, TRUE, type Val } from './values.js';

/** Up to this many options are tested for one by one. More are tested as the bits of a mask. */
const MOST_COMPARED = 4;
const MASK_BITS = 32;

/** Equal for options that are the same. */
export function identityOf(option: Val): unknown {
  if (option.kind !== 'known') return option;
  return Object.is(option.value, -0) ? '\0-0' : option.value;
}

export function optionsOf(value: Val): Val[] {
  return value.kind === 'choice' ? value.options : [value];
}

/** Whether it can stand beside objects or strings in a choice. Structs in memory do so only once they share a pointer. */
export function isOption(value: Val): value is Thing | Known {
  return isThing(value) || (value.kind === 'known' && !['number', 'bigint'].includes(typeof value.value));
}

/** The most common item, and the positions of all the others. */
export function exceptionsIn<Item>(items: readonly Item[], identify: (item: Item) => unknown): [Item, number[]] {
  const counts = new Map<unknown, number>();
  for (const item of items) counts.set(identify(item), (counts.get(identify(item)) ?? 0) + 1);
  const usual = items.reduce((best, item) => (counts.get(identify(item))! > counts.get(identify(best))! ? item : best));
  return [usual, items.flatMap((item, at) => (Object.is(identify(item), identify(usual)) ? [] : at))];
}

function isBitSet(flow: Flow, selector: Value, bits: boolean[]): Value {
  const words = Array.from({ length: Math.ceil(bits.length / MASK_BITS) }, (_, at): Value => {
    const own = bits.slice(at * MASK_BITS, (at + 1) * MASK_BITS);
    return new Constant(
      'i32',
      own.reduce((word, bit, place) => word | (Number(bit) << place), 0),
    );
  });
  const word = words.reduce((rest, each, at) =>
    flow.op('select', flow.op('ult', selector, at * MASK_BITS), rest, each),
  );
  return flow.op('ne', flow.op('and', flow.op('lshr', word, flow.op('and', selector, MASK_BITS - 1)), 1), 0);
}

/** Whether the option that is picked passes a test. */
export function holds(flow: Flow, { selector, options }: Choice, test: (option: Option, at: number) => boolean): Value {
  const truths = options.map(test);
  const [usual, others] = exceptionsIn(truths, (truth) => truth);
  if (others.length === 0) return usual ? TRUE : FALSE;
  if (others.length > MOST_COMPARED) return isBitSet(flow, selector, truths);
  const tests = others.map((at) => flow.op(usual ? 'ne' : 'eq', selector, at));
  return tests.reduce((a, b) => flow.op(usual ? 'and' : 'or', a, b));
}
