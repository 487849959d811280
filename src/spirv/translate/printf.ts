/** Turns OpenCL's printf into the IR's, whose format is fixed text with its strings filled in. */
import { OffloadError } from '../../core/error.js';
import type { Value } from '../../ir/ir.js';
import { isPointer } from '../../ir/types.js';
import type { Address } from '../constants.js';
import { Decoration } from '../generated/enums.js';
import { advance, toBits, widen } from '../opencl-std/elements.js';
import { textAt, traceAddresses } from '../strings.js';
import { elementOf, lanesOf } from '../types.js';
import type { Context } from './context.js';
import { i32, numberElement } from './scalars.js';

const CONVERSION = /%([-+ #0]*)(\*|\d+)?(?:\.(\*|\d*))?(?:v(\d+))?(?:hh|hl|h|ll|l|z|j|t)?([diouxXfFeEgGaAcsp%])/g;

const MOST_PADDING = 4096;
const SPACE = 32;

/** Builds `use` for the string that a pointer holds. If that is known only at run time, it builds it for each candidate. */
function withString(context: Context, id: number, use: (text: string, isCertain: boolean) => void): void {
  const { builder, module } = context;
  const traced = traceAddresses(context.declarations, id);
  const addresses = traced ?? module.variables.map(({ result }) => ({ variable: result, offset: 0n }));
  context.linker.charge(addresses.length);
  const strings = addresses.flatMap((address) => {
    const text = textAt(context.declarations, address);
    if (text !== undefined) context.linker.charge(Math.min(context.pointeeOf(address.variable).size, 2 ** 16) >> 4);
    return text === undefined ? [] : [{ ...address, text }];
  });
  if (strings.length === 0 || (traced && strings.length < traced.length)) {
    throw new OffloadError(
      'UNSUPPORTED',
      'The SPIR-V module gives printf a format or a %s that is not a string literal.',
    );
  }
  if (traced?.length === 1) {
    use(strings[0].text, true);
    return;
  }
  const actual = toBits(builder, context.scalar(id));
  for (const { variable, offset, text } of strings) {
    const candidate = toBits(builder, advance(builder, context.pointer(variable), offset));
    builder.when(builder.op('eq', actual, candidate), () => use(text, false));
  }
}

/** A conversion of the format, with the arguments that it takes. */
interface Field {
  match: RegExpExecArray;
  args: number[];
}

function suits(context: Context, id: number, letter: string, lanes: number): boolean {
  const type = context.typeOf(id);
  if (letter === 's' || letter === 'p') return type.kind === 'pointer' || (letter === 'p' && type.kind === 'int');
  return lanesOf(type) === lanes && elementOf(type).kind === ('fFeEgGaA'.includes(letter) ? 'float' : 'int');
}

/** Undefined if the arguments do not suit the format. */
function fieldsOf(context: Context, format: string, args: readonly number[]): Field[] | undefined {
  const fields: Field[] = [];
  let next = 0;
  for (const match of format.matchAll(CONVERSION)) {
    const [, , width, precision, lanes = '1', letter] = match;
    if (letter === '%') continue;
    const stars = [width, precision].filter((each) => each === '*').length;
    const taken = args.slice(next, next + stars + 1);
    next += stars + 1;
    const starsSuit = taken.slice(0, stars).every((id) => suits(context, id, 'd', 1));
    if (next > args.length || !starsSuit || !suits(context, taken[stars], letter, Number(lanes))) return undefined;
    fields.push({ match, args: taken });
  }
  return fields;
}

function padded(context: Context, text: string, { match: [, flags, ...sizes], args }: Field): string {
  const stars = args.slice(0, -1).map((id) => Number(BigInt.asIntN(32, context.integer(id) ?? 0n)));
  const [width = 0, precision = -1] = sizes
    .slice(0, 2)
    .map((size) => (size === '*' ? stars.shift() : size && Number(size)));
  const shown = Number(precision) < 0 ? text : text.slice(0, Number(precision));
  const length = Math.min(Math.abs(Number(width)), MOST_PADDING);
  return flags.includes('-') || Number(width) < 0 ? shown.padEnd(length) : shown.padStart(length);
}

function valuesOf(context: Context, id: number): Value[] {
  const { builder } = context;
  const element = numberElement(context.typeOf(id));
  return context
    .values(id)
    .map((value) => (isPointer(value.type) ? toBits(builder, value) : widen(builder, value, element)));
}

/** OpenCL C prints only literals. In C, a generic pointer may lead to any text. */
function isMadeAtRunTime(context: Context, { match, args }: Field): boolean {
  const pointer = args.at(-1)!;
  if (match[5] !== 's' || context.scalar(pointer).type !== 'generic*') return false;
  const isLiteral = (address: Address) =>
    context.module.decoration(address.variable, Decoration.Constant) &&
    textAt(context.declarations, address) !== undefined;
  return !traceAddresses(context.declarations, pointer)?.every(isLiteral);
}

/** Prints such a text a byte at a time, with the field's width and precision. */
function printBytes(context: Context, { match: [, flags, ...sizes], args }: Field): void {
  const { builder } = context;
  const stars = args.map((id) => context.scalar(id));
  const pointer = stars.pop()!;
  const [width, precision] = sizes
    .slice(0, 2)
    .map((size, at) => (size === '*' ? builder.resize(stars.shift()!, 'i32', true) : i32(Number(size ?? -at))));
  const byteAt = (at: Value) =>
    builder.resize(builder.load('i8', builder.op('offset', pointer, builder.resize(at, 'i64', false))), 'i32', false);
  const count = (test: (at: Value) => Value, letterAt?: (at: Value) => Value) =>
    builder.loop(
      [i32(0)],
      ([at]) => test(at),
      ([at]) => {
        if (letterAt) builder.emit('printf', 'void', [letterAt(at)], { format: '%c' });
        return [builder.op('add', at, 1)];
      },
    )[0];
  const length = count((at) =>
    builder.op(
      'ne',
      builder.choose(
        builder.op('ult', at, precision),
        () => byteAt(at),
        () => i32(0),
      ),
      0,
    ),
  );
  const pad = (to: Value) =>
    count(
      (at) => builder.op('slt', at, builder.op('sub', to, length)),
      () => i32(SPACE),
    );
  const opposite = builder.op('sub', 0, width);
  if (!flags.includes('-')) pad(width);
  count((at) => builder.op('ult', at, length), byteAt);
  pad(flags.includes('-') ? builder.op('smax', width, opposite) : opposite);
}

function print(context: Context, format: string, fields: readonly Field[]): void {
  const cut = fields.findIndex((field) => isMadeAtRunTime(context, field));
  if (cut >= 0) {
    const { index, 0: conversion } = fields[cut].match;
    const rest = format.slice(index + conversion.length);
    print(context, format.slice(0, index), fields.slice(0, cut));
    printBytes(context, fields[cut]);
    print(
      context,
      rest,
      fieldsOf(
        context,
        rest,
        fields.slice(cut + 1).flatMap(({ args }) => args),
      )!,
    );
    return;
  }
  const strings = fields.filter(({ match }) => match[5] === 's');
  const operands = fields.flatMap(({ match, args }) =>
    match[5] === 's' ? [] : args.flatMap((id) => valuesOf(context, id)),
  );
  // Strings are filled in from the last, so that the earlier ones stay where they were found.
  const fillIn = (text: string, count: number): void => {
    if (count === 0) {
      context.builder.emit('printf', 'void', [...operands], { format: text });
      return;
    }
    const field = strings[count - 1];
    const { index, 0: conversion } = field.match;
    withString(context, field.args.at(-1)!, (string) => {
      const literal = padded(context, string, field).replaceAll('%', '%%');
      fillIn(text.slice(0, index) + literal + text.slice(index + conversion.length), count - 1);
    });
  };
  fillIn(format, strings.length);
}

export function translatePrintf(context: Context, [formatId, ...args]: readonly number[]): Value[] {
  withString(context, formatId, (format, isCertain) => {
    const fields = fieldsOf(context, format, args);
    if (fields) print(context, format, fields);
    else if (isCertain) {
      throw new OffloadError(
        'BUILD_FAILED',
        `The arguments of printf do not suit its format ${JSON.stringify(format)}.`,
      );
    }
  });
  return [i32(0)];
}
