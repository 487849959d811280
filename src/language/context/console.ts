/** `console.log`. The signature describes each value, and the runtime makes it again, for its own `console` to show. */

import { CONSOLE_METHODS, type Logged } from '../../core/signature.js';
import type { Value } from '../../ir/ir.js';
import { writePrintRecord } from '../../ir/reports.js';
import { count, within } from '../arrays/counts.js';
import { allocate, clear } from '../arrays/scratch.js';
import { countUpTo, type Sequence } from '../arrays/sequences.js';
import { addressAt } from '../axes.js';
import { isSigned, toExactBig } from '../bigints/form.js';
import { type Flow, intern } from '../flow.js';
import { isMixed, TAGS, withoutTag } from '../mixed.js';
import { exactOf, i64, toCondition, toDoubleBits, toReal } from '../numbers/convert.js';
import { elementsOf, getMember, keysOf, setMember } from '../objects.js';
import { findProperty } from '../prototypes.js';
import { readOut } from '../references.js';
import { refuse } from '../syntax/source.js';
import type { Known } from '../values.js';
import { boolean, categoryOf, known, type Num, type Static, typedClassOf, UNDEFINED, type Val } from '../values.js';
import { builtin, namespace } from './statics.js';

/** `console.log` shows no more of an array than this. */
const MOST_SHOWN = 100;

/** Describes values, and collects the words that the kernel must record of them. */
export class Recorder {
  readonly words: Value[] = [];
  readonly #flow: Flow;

  constructor(flow: Flow) {
    this.#flow = flow;
  }

  describe(value: Val): Logged {
    const flow = this.#flow;
    flow.spend();
    if (isMixed(value)) return this.#mixed(value, value.tag);
    switch (value.kind) {
      case 'known':
        return {
          type: categoryOf(value) as 'number',
          constant: Object.is(value.value, -0) ? '-0' : String(value.value),
        };
      case 'choice': {
        const copy = readOut(flow, value);
        return copy.kind === 'choice' ? this.#oneOf(copy.selector, copy.options) : this.describe(copy);
      }
      case 'text':
        return { parts: value.parts.map((part) => this.describe(part)), format: value.format };
      case 'boolean':
        return this.#with([flow.op('select', value.value, i64(1), 0)], { value: 'bool' });
      case 'integer':
        return this.#with([value.value], { value: 'i32' });
      case 'bigint': {
        const { range, words } = toExactBig(flow, value);
        return this.#with(words, {
          value: isSigned(range) ? 'i64' : 'u64',
          ...(words.length > 1 && { words: words.length }),
        });
      }
      case 'static': {
        const axes = ['x', 'y', 'z'].flatMap((key): [string, Val][] =>
          value.member?.(flow, key) ? [[key, value.member(flow, key)!]] : [],
        );
        if (axes.length > 0) return { fields: axes.map(([key, axis]) => [key, this.describe(axis)]) };
        return refuse(`${value.name} cannot be printed`);
      }
    }
    const category = categoryOf(value);
    if (category === 'number')
      return this.#with([toDoubleBits(flow, toReal(flow, value as Num))], { value: flow.real });
    if (category === 'array') return this.#array(value);
    const fields = keysOf(value).map((key): [string, Logged] => [
      key,
      this.describe(getMember(flow, value, known(key))),
    ]);
    const maker = value.kind === 'object' ? findProperty(flow, value.prototype, 'constructor') : undefined;
    const name =
      maker?.kind === 'static'
        ? /(?:^|\.)([\w$]+)$/.exec(maker.name.replace(/\.prototype\.constructor$/, ''))?.[1]
        : undefined;
    return { fields, class: name };
  }

  /** Has the kernel write its record, for a line of this format. */
  print(format: Flow['prints'][number]): Val {
    const flow = this.#flow;
    writePrintRecord(flow, flow.parameter({ role: 'print' }, 'global*'), [
      i64(intern(flow.prints, format) + 1),
      ...this.words,
    ]);
    return UNDEFINED;
  }

  #with(words: readonly Value[], logged: Logged): Logged {
    this.words.push(...words);
    return logged;
  }

  #oneOf(selector: Value, options: readonly Val[]): Logged {
    this.words.push(this.#flow.resize(selector, 'i64', false));
    return { options: options.map((option) => this.describe(option)) };
  }

  #mixed(value: Val, tag: Value): Logged {
    const held = withoutTag(value);
    const others: Partial<Record<string, Val>> = { undefined: UNDEFINED, null: known(null) };
    if (held.kind !== 'bigint') others.boolean = boolean(toCondition(this.#flow, held));
    return this.#oneOf(
      tag,
      TAGS.map((category) => others[category] ?? (category === categoryOf(held) ? held : UNDEFINED)),
    );
  }

  /** Reads any of the first elements of an array whose length varies. Where it can, it does so with no branch for each. */
  #readerOf(array: Val, { length, at }: Sequence): (index: Known<number>) => Val {
    const flow = this.#flow;
    if (array.kind === 'array' && array.slots) {
      const last = count(flow, 'smax', count(flow, 'sub', length, known(1)), known(0));
      return (index) =>
        array.slots!.load(flow, array, addressAt(flow, array, exactOf(count(flow, 'smin', index, last))));
    }
    if (array.kind !== 'array' || !typedClassOf(array)) return (index) => within(flow, index, length, at, UNDEFINED);
    const copy = clear(flow, allocate(flow, 'array to print', array.element, known(MOST_SHOWN)));
    const shown = { length: count(flow, 'smin', length, known(MOST_SHOWN)), isUnrolled: false };
    countUpTo(flow, shown, (index) => setMember(flow, copy, index, at(index)));
    return (index) => getMember(flow, copy, index);
  }

  #array(array: Val): Logged {
    const flow = this.#flow;
    const { length, at } = elementsOf(flow, { fixed: array });
    const name = typedClassOf(array);
    const shown = Math.min(length.kind === 'known' ? length.value : Infinity, MOST_SHOWN);
    this.words.push(exactOf(length));
    const item = length.kind === 'known' ? at : this.#readerOf(array, { length, at, isUnrolled: false });
    const items = Array.from({ length: shown }, (_, index) => this.describe(item(known(index))));
    return { items, ...(name && { class: name }) };
  }
}

export function makeConsole(): Static {
  const methods = CONSOLE_METHODS.map((method) => {
    const log = (flow: Flow, ...args: Val[]): Val => {
      const recorder = new Recorder(flow);
      const print = () => recorder.print({ method, values: args.map((value) => recorder.describe(value)) });
      return method === 'assert' ? flow.fork(toCondition(flow, args[0] ?? UNDEFINED), () => UNDEFINED, print) : print();
    };
    return [method, builtin(`console.${method}`, log, 0, Infinity)];
  });
  return namespace('console', Object.fromEntries(methods));
}
