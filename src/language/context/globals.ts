/** The global objects and functions of JavaScript that a kernel has. */

import { bool, f16, f32 } from '../../core/types.js';
import type { Value } from '../../ir/ir.js';
import { arrayClasses } from '../arrays/classes.js';
import { wrapBig } from '../bigints/arithmetic.js';
import { EXACT_BITS } from '../bigints/form.js';
import { bigToNumber, numberToBig } from '../bigints/numbers.js';
import { cast } from '../elements.js';
import type { Flow } from '../flow.js';
import { hasTag, isMixed } from '../mixed.js';
import { abs, extreme, sign } from '../numbers/arithmetic.js';
import { compare, isWholeNumber } from '../numbers/compare.js';
import {
  fromInt32,
  isFiniteReal,
  isNotANumber,
  realTypeOf,
  toCoarseReal,
  toInt32,
  toNumber,
  toReal,
} from '../numbers/convert.js';
import { binary } from '../numbers/operators.js';
import { log2, power } from '../numbers/power.js';
import { round } from '../numbers/rounding.js';
import { forEachConstant, parsed } from '../strings.js';
import { refuse } from '../syntax/source.js';
import { boolean, categoryOf, describe, known, type Num, real, type Static, UNDEFINED, type Val } from '../values.js';
import { makeConsole } from './console.js';
import { mathRandom } from './math-random.js';
import { makeObject } from './objects.js';
import { builtin, builtins, constantArgument, type Members, namespace } from './statics.js';

type NumberFunction = (flow: Flow, ...numbers: Num[]) => Val;

const FROM_LIBRARY = 'acos acosh asin asinh atan atanh cbrt cos cosh exp expm1 log log1p log10 sin sinh tan tanh';
const APPROXIMATED = new Set(['sin', 'cos', 'tan', 'exp', 'log', 'log2', 'log10', 'rsqrt']);

/** Calls a function of the maths library, which has OpenCL's names. */
export function libraryCall(flow: Flow, name: string, ...numbers: Num[]): Val {
  const type = realTypeOf(flow, ...numbers);
  const approximate = flow.precision === 'fast' && type === 'f32' && APPROXIMATED.has(name);
  const operands = numbers.map((number) => toReal(flow, number, type));
  return real(flow.math(approximate ? `native_${name}` : name, type, operands));
}

const ONE_OR_TWO: Readonly<Record<string, NumberFunction>> = {
  abs,
  sign,
  pow: power,
  floor: (flow, x) => round(flow, 'floor', x),
  ceil: (flow, x) => round(flow, 'ceil', x),
  trunc: (flow, x) => round(flow, 'trunc', x),
  round: (flow, x) => round(flow, 'round', x),
  sqrt: (flow, x) => real(flow.float('sqrt', toReal(flow, x))),
  log2: (flow, x) => (flow.precision === 'fast' ? libraryCall(flow, 'log2', x) : real(log2(flow, toReal(flow, x)))),
  atan2: (flow, y, x) => libraryCall(flow, 'atan2', y, x),
  fround: (flow, x) => cast(flow, f32, x),
  imul: (flow, a, b) => fromInt32(flow, flow.op('mul', toInt32(flow, a), toInt32(flow, b))),
  clz32: (flow, x) => fromInt32(flow, flow.op('clz', toInt32(flow, x))),
};

const ANY_NUMBER: Readonly<Record<string, NumberFunction>> = {
  min: (flow, ...numbers) => numbers.reduce((a, b) => extreme(flow, 'min', a, b)),
  max: (flow, ...numbers) => numbers.reduce((a, b) => extreme(flow, 'max', a, b)),
  hypot: (flow, first, ...rest) => rest.reduce((a, b) => libraryCall(flow, 'hypot', a, b) as Num, abs(flow, first)),
};

/** With constant arguments, JavaScript's own function gives the answer. */
function mathFunction(name: string, compile: NumberFunction, least: number, most: number): [string, Static] {
  const fold = Math[name as keyof Math] as (...numbers: number[]) => number;
  const call = (flow: Flow, ...args: Val[]): Val => {
    const numbers = args.map((value) => toNumber(flow, value));
    const constants = numbers.flatMap((number) => (number.kind === 'known' ? [number.value] : []));
    return constants.length === numbers.length ? known(fold(...constants)) : compile(flow, ...numbers);
  };
  return [name, { ...builtin(`Math.${name}`, call, least, most), combines: most === Infinity }];
}

function constantsOf(owner: object): Members {
  const properties = Object.entries(Object.getOwnPropertyDescriptors(owner));
  const constants = properties.filter(([key, { value }]) => typeof value === 'number' && key !== 'length');
  return Object.fromEntries(constants.map(([key, { value }]) => [key, known(value as number)]));
}

function makeMath(): Static {
  const functions = [
    ...FROM_LIBRARY.split(' ').map((name) => mathFunction(name, (flow, x) => libraryCall(flow, name, x), 1, 1)),
    ...Object.entries(ONE_OR_TWO).map(([name, each]) => mathFunction(name, each, each.length - 1, each.length - 1)),
    ...Object.entries(ANY_NUMBER).map(([name, each]) => mathFunction(name, each, 0, Infinity)),
  ];
  return namespace('Math', {
    ...constantsOf(Math),
    ...Object.fromEntries(functions),
    f16round: builtin('Math.f16round', (flow, x) => cast(flow, f16, toNumber(flow, x))),
    random: builtin('Math.random', mathRandom),
  });
}

const NUMBER_TESTS: Readonly<Record<string, (flow: Flow, number: Num) => Value>> = {
  isNaN: (flow, x) => isNotANumber(flow, toCoarseReal(flow, x)),
  isFinite: (flow, x) => isFiniteReal(flow, toCoarseReal(flow, x)),
  isInteger: isWholeNumber,
  isSafeInteger: (flow, x) =>
    flow.op('and', isWholeNumber(flow, x), compare(flow, 'less', abs(flow, x), known(2 ** 53))),
};

function makeNumber(): Static {
  const tests = Object.entries(NUMBER_TESTS).map(([name, test]) => {
    const call = (flow: Flow, value: Val): Val => {
      if (value.kind === 'known') return known(Number[name as 'isNaN'](value.value));
      if (categoryOf(value) !== 'number') return known(false);
      const passes = test(flow, toNumber(flow, value));
      return boolean(isMixed(value) ? flow.op('and', hasTag(flow, value, 'number'), passes) : passes);
    };
    return [name, call];
  });
  const convert = (flow: Flow, value: Val): Val => {
    return categoryOf(value) === 'bigint' ? bigToNumber(flow, value) : toNumber(flow, parsed(flow, value));
  };
  const members = { ...constantsOf(Number), ...builtins('Number', Object.fromEntries(tests)) };
  return { ...namespace('Number', members), ...builtin('Number', convert) };
}

function makeBigInt(): Static {
  const wrap = (unsigned: boolean) => (flow: Flow, bits: Val, value: Val) => {
    if (categoryOf(value) !== 'bigint') refuse(`a bigint is needed here, not ${describe(value)}`);
    return wrapBig(flow, constantArgument(bits, 'the number of bits', 0, EXACT_BITS), value, unsigned);
  };
  const convert = (flow: Flow, value: Val): Val => {
    if (value.kind === 'known' && typeof value.value === 'string') return known(parseBigInt(value.value));
    return categoryOf(value) === 'bigint' ? value : numberToBig(flow, toNumber(flow, value));
  };
  const members = builtins('BigInt', { asIntN: wrap(false), asUintN: wrap(true) });
  return { ...namespace('BigInt', members), ...builtin('BigInt', convert) };
}

/** Tools that target older JavaScript write `5n` as `BigInt("5")`. */
function parseBigInt(text: string): bigint {
  return /^(-?\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)$/i.test(text) ? BigInt(text) : refuse(`"${text}" is not a bigint`);
}

function parseReal(flow: Flow, value: Val): Val {
  if (value.kind === 'known') return known(Number.parseFloat(String(value.value)));
  if (categoryOf(value) !== 'number' || isMixed(value))
    refuse(`only a number or a constant can be parsed, not ${describe(value)}`);
  // The text of -0 has no sign.
  return binary(flow, '+', value, known(0));
}

/** Of a number, which JavaScript first writes as text. */
function parseWhole(flow: Flow, value: Val, radix: Val = UNDEFINED): Val {
  const folded =
    radix.kind === 'known' &&
    forEachConstant(flow, value, (text) => known(Number.parseInt(String(text), radix.value as number)));
  if (folded) return folded;
  if (radix.kind !== 'known' || (radix.value ?? 10) !== 10) refuse('parseInt of a number works in base 10 only');
  const number = parseReal(flow, value) as Num;
  const size = abs(flow, number);
  const isPlain = flow.op(
    'and',
    compare(flow, 'lessOrEqual', known(1e-6), size),
    compare(flow, 'less', size, known(1e21)),
  );
  const isZeroOrNaN = flow.op('not', compare(flow, 'less', known(0), size));
  flow.require(
    flow.op('or', isPlain, isZeroOrNaN),
    'parseInt was given a number that JavaScript writes with an exponent. Use Math.trunc',
  );
  return round(flow, 'trunc', number);
}

function makeGlobals(): Readonly<Record<string, Val>> {
  const test = (name: 'isNaN' | 'isFinite') =>
    builtin(name, (flow, value) => {
      const number = toNumber(flow, value);
      return number.kind === 'known' ? known(Number[name](number.value)) : boolean(NUMBER_TESTS[name](flow, number));
    });
  return {
    Math: makeMath(),
    Number: makeNumber(),
    BigInt: makeBigInt(),
    Boolean: builtin('Boolean', (flow, value) => cast(flow, bool, value)),
    String: {
      ...namespace(
        'String',
        builtins('String', {
          fromCharCode: (_, code) =>
            known(String.fromCharCode(constantArgument(code, 'the code of a character', 0, 0xffff))),
        }),
      ),
      ...builtin('String', (flow, value) =>
        categoryOf(value) === 'string' ? value : binary(flow, '+', known(''), value),
      ),
    },
    parseInt: builtin('parseInt', parseWhole, 1, 2),
    parseFloat: builtin('parseFloat', parseReal),
    isNaN: test('isNaN'),
    isFinite: test('isFinite'),
    NaN: known(NaN),
    Infinity: known(Infinity),
    Object: makeObject(),
    console: makeConsole(),
    ...arrayClasses(),
  };
}

let globals: Readonly<Record<string, Val>> | undefined;

export function isGlobal(name: string): boolean {
  globals ??= makeGlobals();
  return Object.hasOwn(globals, name);
}

export function globalValue(name: string): Val {
  globals ??= makeGlobals();
  return globals[name];
}

/** What a kernel has for one of JavaScript's own objects or functions, such as `Float32Array` or `Math.sin`. */
export function builtinFor(flow: Flow, value: unknown): Val | undefined {
  globals ??= makeGlobals();
  for (const [name, global] of Object.entries(globals)) {
    const own = (globalThis as Record<string, unknown>)[name];
    if (global.kind !== 'static' || own === undefined) continue;
    if (own === value) return global;
    const key =
      typeof value === 'function' &&
      Object.getOwnPropertyNames(own).find((each) => Object.getOwnPropertyDescriptor(own, each)!.value === value);
    if (key) return global.member?.(flow, key);
  }
  return undefined;
}
