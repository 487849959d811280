import { LOOK_UPS } from '../../maths/format.js';
import { ELEMENT_BYTES, type Element } from '../lanes/code.js';
import type { InstructionSet } from './instruction-sets.js';
import {
  COMPARES,
  OPERATORS,
  SCALAR_TYPES,
  saturationOf,
  scalarExpression,
  scalarLiteral,
  signedTypeOf,
} from './scalars.js';

/** A C expression with what it holds. */
export interface Expression {
  text: string;
  element: Element;
  /** Unset for a shift's count or a select's condition that stayed scalar. */
  vector: boolean;
}

type Recipe = (lanes: Lanes, operands: Expression[], result: Element) => Expression | undefined;

/**
 * Builds C expressions over as many lanes as fill a register with the widest element of an operation. Where that is of 64
 * bits, 32-bit elements take half a register.
 */
export class Lanes {
  readonly count: number;
  readonly set: InstructionSet;
  readonly wide: boolean;

  constructor(set: InstructionSet, wide: boolean) {
    this.set = set;
    this.wide = wide;
    this.count = set.vectorBytes / (wide ? 8 : 4);
  }

  typeOf(element: Element, signed = false): string {
    if (element === 'bool') return this.wide ? 'm64' : 'm32';
    const size = this.wide && ELEMENT_BYTES[element] === 4 ? 'h' : 'v';
    return size + (signed ? signedTypeOf(element) : SCALAR_TYPES[element]);
  }

  /** Reinterprets C text, or another expression's bits, as lanes of an element. */
  as(element: Element, source: string | Expression): Expression {
    const text = typeof source === 'string' ? source : source.text;
    return { text: `((${this.typeOf(element)})(${text}))`, element, vector: true };
  }

  list(element: Element, laneAt: (lane: number) => string): Expression {
    const lanes = Array.from({ length: this.count }, (_, lane) => laneAt(lane));
    return { text: `((${this.typeOf(element)}){ ${lanes.join(', ')} })`, element, vector: true };
  }

  /** Taking zero from a scalar leaves it as it is, and is far shorter to write than a list. */
  splat(element: Element, scalar: string): Expression {
    return this.as(element, `${scalar} - (${this.typeOf(element)}){ 0 }`);
  }

  constant(element: Element, value: number | bigint): Expression {
    return this.splat(element, scalarLiteral({ element, value }));
  }

  /** `op` is an operation, or the name of a `math` function. */
  apply(op: string, result: Element, ...operands: Expression[]): Expression {
    const [a, b] = operands;
    if (OPERATORS[op]) return this.as(result, `${a.text} ${OPERATORS[op]} ${b.text}`);
    const made = RECIPES[op]
      ? RECIPES[op](this, operands, result)
      : this.assemble(`${op} ${a.element}`, result, operands);
    if (made) return made;
    if (COMPARES[op]) {
      const cast = op === 'slt' || op === 'sle' ? `(${this.typeOf(a.element, true)})` : '';
      return this.as('bool', `${cast}${a.text} ${COMPARES[op]} ${cast}${b.text}`);
    }
    return this.laneByLane(op, result, operands);
  }

  select(condition: Expression, whenTrue: Expression, whenFalse: Expression): Expression {
    return this.apply('select', whenTrue.element, condition, whenTrue, whenFalse);
  }

  /** Undefined where the instruction set has no such entry. */
  assemble(key: string, result: Element, operands: readonly Expression[]): Expression | undefined {
    const code = this.set.assembly[key];
    if (!code) return undefined;
    const register = (element: Element, mask: string) => (element === 'bool' && this.set.maskRegisters ? mask : 'v');
    const inputs = operands.map(({ element, text }) => `"${register(element, 'Yk')}"(${text})`);
    // Where there are two instructions, the first writes the result before the second has read its operands.
    const output = `"=${code.includes(';') ? '&' : ''}${register(result, 'k')}"(made)`;
    const text = `({ ${this.typeOf(result)} made; __asm__("${code}" : ${output} : ${inputs.join(', ')}); made; })`;
    return { text, element: result, vector: true };
  }

  private laneByLane(op: string, result: Element, operands: readonly Expression[]): Expression {
    const declarations = operands.map(({ text }, index) => `__auto_type in${index} = ${text};`);
    const scalars = operands.map(({ vector }, index) => (vector ? `in${index}[lane]` : `in${index}`));
    const each = `out[lane] = ${scalarExpression(op, operands[0].element, result, scalars)};`;
    const loop = `for (int lane = 0; lane < ${this.count}; lane++) ${each}`;
    return {
      text: `({ ${declarations.join(' ')} ${this.typeOf(result)} out; ${loop} out; })`,
      element: result,
      vector: true,
    };
  }
}

/** Applies a bitwise operator to floats. */
function onBits(lanes: Lanes, op: string, a: Expression, b: Expression): Expression {
  const integer = signedTypeOf(a.element);
  return lanes.as(a.element, lanes.apply(op, integer, lanes.as(integer, a), lanes.as(integer, b)));
}

const ALL_BUT_SIGN: Partial<Record<Element, string>> = { f32: '0x7fffffffu', f64: '0x7fffffffffffffffull' };

function signOf(lanes: Lanes, value: Expression): Expression {
  return onBits(lanes, 'and', value, lanes.constant(value.element, -0));
}

const select: Recipe = (lanes, [condition, a, b], result) => {
  if (!condition.vector) return lanes.as(result, `${condition.text} ? ${a.text} : ${b.text}`);
  const blend = result !== 'bool' && lanes.assemble(`select ${ELEMENT_BYTES[result]}`, result, [condition, a, b]);
  if (blend) return blend;
  const [whenTrue, whenFalse] = [a, b].map((value) => lanes.as('bool', value).text);
  return lanes.as(result, `(${condition.text} & ${whenTrue}) | (~${condition.text} & ${whenFalse})`);
};

function shift(operator: string, signed: boolean): Recipe {
  return (lanes, [value, count], result) => {
    const within = `(${count.text} & ${8 * ELEMENT_BYTES[result] - 1})`;
    const countType = count.vector ? lanes.typeOf(result, signed) : 'int';
    return lanes.as(result, `(${lanes.typeOf(result, signed)})${value.text} ${operator} (${countType})${within}`);
  };
}

function extreme(op: string, less: string, keeps: 'least' | 'greatest'): Recipe {
  return (lanes, [a, b], result) => {
    const firstWins = keeps === 'least' ? lanes.apply(less, 'bool', a, b) : lanes.apply(less, 'bool', b, a);
    return lanes.assemble(`${op} ${result}`, result, [a, b]) ?? lanes.select(firstWins, a, b);
  };
}

/** A compare with a NaN is false, so a plain choice gives the second operand then. */
function floatExtreme(keeps: 'least' | 'greatest', nan: 'dropped' | 'passed'): Recipe {
  return (lanes, [a, b], result) => {
    const plain = lanes.apply(keeps === 'least' ? 'lesser' : 'greater', result, a, b);
    if (nan === 'dropped') return lanes.select(lanes.apply('fne', 'bool', b, b), a, plain);
    const ofZeros = onBits(lanes, keeps === 'least' ? 'or' : 'and', a, b);
    const ordered = lanes.select(lanes.apply('feq', 'bool', a, b), ofZeros, plain);
    return lanes.select(lanes.apply('fne', 'bool', a, a), a, ordered);
  };
}

function convert(key: string, signed: boolean): Recipe {
  return (lanes, [value], result) => {
    const source = signed ? `(${lanes.typeOf(value.element, true)})${value.text}` : value.text;
    const instruction = key.replace('FROM', value.element).replace('TO', result);
    const converted = `__builtin_convertvector(${source}, ${lanes.typeOf(result)})`;
    return lanes.assemble(instruction, result, [value]) ?? lanes.as(result, converted);
  };
}

/** An unsigned conversion gives its greatest value for whatever is out of range, so only the low end needs a clamp. */
const saturateUnsigned: Recipe = (lanes, [value], result) => {
  const raised = lanes.apply('greater', value.element, value, lanes.constant(value.element, 0));
  return lanes.assemble(`unsigned ${value.element} ${result}`, result, [raised]);
};

/**
 * A signed conversion gives its least value for whatever is out of range. Conditions apply to whole registers only, so a
 * narrower result is clamped while it is still a float.
 */
const saturateSigned: Recipe = (lanes, [value], result) => {
  const { element } = value;
  const key = `signed ${element} ${result}`;
  if (!lanes.set.assembly[key]) return undefined;
  const { high, most } = saturationOf(result, true);
  const float = (number: number): Expression => lanes.constant(element, number);
  const number = lanes.select(lanes.apply('feq', 'bool', value, value), value, float(0));
  if (ELEMENT_BYTES[result] < ELEMENT_BYTES[element]) {
    return lanes.assemble(key, result, [lanes.apply('lesser', element, number, float(high - 1))]);
  }
  const tooHigh = lanes.apply('fle', 'bool', float(high), value);
  return lanes.select(tooHigh, lanes.constant(result, most), lanes.assemble(key, result, [number])!);
};

/** A quotient of 32-bit integers is exact enough in f64. */
function divide(sign: 'signed' | 'unsigned', gives: 'quotient' | 'remainder'): Recipe {
  return (lanes, [a, b], result) => {
    if (result !== 'i32' || !lanes.set.assembly[`${sign} f64 i32`]) return undefined;
    const [dividend, divisor] = [a, b].map((value) => lanes.assemble(`${sign} i32 f64`, 'f64', [value])!);
    const quotient = lanes.assemble(`${sign} f64 i32`, result, [lanes.apply('fdiv', 'f64', dividend, divisor)])!;
    return gives === 'quotient' ? quotient : lanes.apply('sub', result, a, lanes.apply('mul', result, quotient, b));
  };
}

function multiplyHigh(name: string): Recipe {
  return (lanes, operands, result) => {
    const even = lanes.assemble(`${name} i32`, result, operands);
    const shifted = operands.map((operand) => lanes.as(result, `(vu64)${operand.text} >> 32`));
    const odd = lanes.assemble(`${name} i32`, result, shifted);
    return even && odd && lanes.as(result, `(vu64)${even.text} >> 32 | ((vu64)${odd.text} & ~0xffffffffull)`);
  };
}

/**
 * A step of Newton's takes the 14-bit estimate to about an ulp of f32, and one of the fourth order to that of f64. At zero
 * and infinity they give NaN, and the estimate is right.
 */
const reciprocalRoot: Recipe = (lanes, [value], result) => {
  const estimate = lanes.assemble(`estimate ${result}`, result, [value]);
  if (!estimate) return undefined;
  const [first, better] = ['first', 'better'].map((name) => lanes.as(result, name));
  const miss = lanes.as(result, 'miss');
  const number = (real: number) => lanes.constant(result, real);
  const fma = (...operands: Expression[]) => lanes.apply('fma', result, ...operands);
  const series = result === 'f32' ? number(0.5) : fma(miss, fma(miss, number(0.3125), number(0.375)), number(0.5));
  const steps = [
    `first = ${estimate.text}`,
    `miss = ${fma(lanes.as(result, `-${value.text} * first`), first, number(1)).text}`,
    `better = ${fma(lanes.apply('fmul', result, first, series), miss, first).text}`,
  ].join(', ');
  const chosen = lanes.select(lanes.apply('feq', 'bool', better, better), better, first);
  return lanes.as(result, `({ ${lanes.typeOf(result)} ${steps}; ${chosen.text}; })`);
};

/** Adds neighbouring counts of 1, 2 and 4 bits. A multiply then sums the bytes into the top one. */
const countOnes: Recipe = (lanes, [value], result) => {
  const bytes = ELEMENT_BYTES[result];
  const each = (byte: string): string => scalarLiteral({ element: result, value: BigInt(`0x${byte.repeat(bytes)}`) });
  const steps = [
    `${lanes.typeOf(result)} ones = ${value.text}`,
    `ones -= ones >> 1 & ${each('55')}`,
    `ones = (ones & ${each('33')}) + (ones >> 2 & ${each('33')})`,
    `((ones + (ones >> 4)) & ${each('0f')}) * ${each('01')} >> ${8 * (bytes - 1)}`,
  ];
  return lanes.as(result, `({ ${steps.join('; ')}; })`);
};

const fuse: Recipe = (lanes, operands, result) => {
  const texts = operands.map(({ text }) => text);
  return lanes.as(result, `FUSED(${result === 'f32' ? 'ps' : 'pd'}, ${texts.join(', ')})`);
};

function lookUpIn(table: string): Recipe {
  return (lanes, [index], result) => {
    const halves = [0, 1].map((half) => lanes.as(result, `${table}_${result}.halves[${half}]`));
    return lanes.assemble(`permute ${ELEMENT_BYTES[result]}`, result, [index, ...halves]);
  };
}

/** Where an operation has no recipe and no assembly, or its recipe gives undefined, its lanes are done one by one. */
const RECIPES: Readonly<Record<string, Recipe>> = {
  copy: (_, [value]) => value,
  bitcast: (lanes, [value], result) => lanes.as(result, value),
  not: (lanes, [value]) => lanes.as('bool', `~${value.text}`),
  select,
  mad: (lanes, [a, b, c], result) => lanes.as(result, `${a.text} * ${b.text} + ${c.text}`),
  fneg: (lanes, [value], result) => lanes.as(result, `-${value.text}`),
  fabs: (lanes, [value], result) =>
    lanes.as(result, `${lanes.as(signedTypeOf(result), value).text} & ${ALL_BUT_SIGN[result]}`),
  copysign: (lanes, [size, sign], result) =>
    onBits(lanes, 'or', lanes.apply('fabs', result, size), signOf(lanes, sign)),
  shl: shift('<<', false),
  lshr: shift('>>', false),
  ashr: shift('>>', true),
  smin: extreme('smin', 'slt', 'least'),
  smax: extreme('smax', 'slt', 'greatest'),
  umin: extreme('umin', 'ult', 'least'),
  umax: extreme('umax', 'ult', 'greatest'),
  lesser: extreme('lesser', 'flt', 'least'),
  greater: extreme('greater', 'flt', 'greatest'),
  fmin: floatExtreme('least', 'dropped'),
  fmax: floatExtreme('greatest', 'dropped'),
  fminimum: floatExtreme('least', 'passed'),
  fmaximum: floatExtreme('greatest', 'passed'),
  sdiv: divide('signed', 'quotient'),
  udiv: divide('unsigned', 'quotient'),
  srem: divide('signed', 'remainder'),
  urem: divide('unsigned', 'remainder'),
  zext: convert('zext FROM', false),
  sext: convert('sext FROM', true),
  fext: convert('fext FROM', false),
  fround: convert('fround FROM', false),
  signedToFloat: convert('signed FROM TO', true),
  unsignedToFloat: convert('unsigned FROM TO', false),
  floatToSigned: saturateSigned,
  floatToUnsigned: saturateUnsigned,
  s_mul_hi: multiplyHigh('s_mul_hi'),
  u_mul_hi: multiplyHigh('u_mul_hi'),
  rsqrt: reciprocalRoot,
  popcount: countOnes,
  fma: fuse,
  ...Object.fromEntries(Object.entries(LOOK_UPS).map(([table, name]) => [name, lookUpIn(table)])),
  product_error: (lanes, [a, b], result) =>
    lanes.apply('fma', result, a, b, lanes.as(result, `-OPAQUE(${a.text} * ${b.text})`)),
};

/** Operations on 32-bit lanes that go through 64-bit ones. */
export const NEEDS_WIDE_LANES: ReadonlySet<string> = new Set(['sdiv', 'udiv', 'srem', 'urem']);
