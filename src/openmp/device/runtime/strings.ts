/** The functions of the C library that work on bytes and print, which clang's optimiser also makes from loops and `printf`. */
import type { Builder } from '../../../ir/builder.js';
import { Constant, type Value } from '../../../ir/ir.js';
import { type Expansions, each } from './expansion.js';
import { textOf, variableAt } from './faults.js';

const ENDLESS = new Constant('i64', -1);

const byteAt = (builder: Builder, pointer: Value, at: Value) => builder.load('i8', builder.op('offset', pointer, at));

/** Runs `body` on each index below `count` for as long as `holds`, and gives the index at which it stopped. */
function scan(builder: Builder, count: Value, holds: (at: Value) => Value, body?: (at: Value) => void): Value {
  const test = ([at]: Value[]) =>
    builder.choose(
      builder.op('ult', at, count),
      () => holds(at),
      () => new Constant('bool', false),
    );
  const [end] = builder.loop([new Constant('i64', 0)], test, ([at]) => {
    body?.(at);
    return [builder.op('add', at, 1)];
  });
  return end;
}

function forEach(builder: Builder, count: Value, body: (at: Value) => void): void {
  scan(builder, count, () => new Constant('bool', true), body);
}

function length(builder: Builder, text: Value): Value {
  return scan(builder, ENDLESS, (at) => builder.op('ne', byteAt(builder, text, at), 0));
}

function compare(builder: Builder, [a, b, count = ENDLESS]: readonly Value[], stopsAtNul: boolean): Value {
  const difference = (at: Value) =>
    builder.op('sub', ...[a, b].map((each) => builder.resize(byteAt(builder, each, at), 'i32', false)));
  const goesOn = (at: Value) => {
    const isSame = builder.op('eq', difference(at), 0);
    return stopsAtNul ? builder.op('and', isSame, builder.op('ne', byteAt(builder, a, at), 0)) : isSame;
  };
  const end = scan(builder, count, goesOn);
  return builder.choose(
    builder.op('ult', end, count),
    () => difference(end),
    () => new Constant('i32', 0),
  );
}

function move(builder: Builder, to: Value, from: Value, count: Value): Value {
  const isBackwards = builder.op('ult', builder.reinterpret(from, 'i64'), builder.reinterpret(to, 'i64'));
  forEach(builder, count, (step) => {
    const at = builder.op('select', isBackwards, builder.op('sub', builder.op('sub', count, 1), step), step);
    builder.store(builder.op('offset', to, at), byteAt(builder, from, at));
  });
  return to;
}

function print(builder: Builder, format: string, ...values: Value[]): void {
  builder.emit('printf', 'void', values, { format });
}

export const STRINGS: Expansions = {
  strlen: ({ builder, args }) => length(builder, args[0]),
  ...each('strcmp strncmp', ({ builder, args }) => compare(builder, args, true)),
  ...each('memcmp bcmp', ({ builder, args }) => compare(builder, args, false)),
  ...each('memcpy memmove', ({ builder, args: [to, from, count] }) => move(builder, to, from, count)),
  strcpy: ({ builder, args: [to, from] }) => move(builder, to, from, builder.op('add', length(builder, from), 1)),
  memset({ builder, args: [to, byte, count] }) {
    forEach(builder, count, (at) => builder.store(builder.op('offset', to, at), builder.resize(byte, 'i8', false)));
    return to;
  },
  putchar({ builder, args: [letter] }) {
    print(builder, '%c', letter);
    return letter;
  },
  puts({ builder, args: [pointer] }) {
    const variable = variableAt(pointer);
    const text = variable && textOf(variable);
    if (text !== undefined) print(builder, `${text.replaceAll('%', '%%')}\n`);
    else {
      forEach(builder, length(builder, pointer), (at) =>
        print(builder, '%c', builder.resize(byteAt(builder, pointer, at), 'i32', false)),
      );
      print(builder, '\n');
    }
  },
};
