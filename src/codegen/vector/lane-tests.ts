/** Scalar tests that a condition holds in every lane. They spare the hot path a vector compare at each bounds check. */

import { ORDERINGS, type Ordering } from '../../ir/analysis/facts.js';
import { fullRange } from '../../ir/analysis/intervals.js';
import { Instruction, type Value } from '../../ir/ir.js';
import { bitsOf, type Type } from '../../ir/types.js';
import { literal, type Operand } from '../lanes/code.js';
import type { Writer } from '../lanes/writer.js';
import { isUniform, type Shapes } from './shape.js';

/** What a test needs of the values around it. */
export interface ScalarForms {
  readonly writer: Writer;
  base(value: Value): Operand;
  guards(value: Value): readonly Operand[];
  /** Builds something from a uniform value once, where that value is defined. */
  derive(value: Value, key: string, build: () => Operand): Operand;
}

/** Writes scalar conditions. If all hold, so does what is tested. If one fails, that may still hold or not. */
export type LaneTest = (forms: ScalarForms) => Operand[];

const MOST_LEVELS_OF_LOGIC = 4;

/** The last lane less the first, for a value with a stride small enough to reason about. */
export function spanOf(shapes: Shapes, value: Value): bigint | undefined {
  const { stride } = shapes.shapeOf(value);
  if (stride === undefined) return undefined;
  const span = stride * BigInt(shapes.width - 1);
  const limit = 1n << BigInt(bitsOf(value.type) - 2);
  return -limit < span && span < limit ? span : undefined;
}

const leastOf = (type: Type, signed: boolean): bigint => (signed ? fullRange(type)[0] : 0n);

/** The lanes of a value do not pass the end of their type. */
export function doesNotWrap(forms: ScalarForms, value: Value, span: bigint, signed: boolean): Operand[] {
  if (span === 0n) return [];
  const least = leastOf(value.type, signed);
  const atMost = signed ? 'sle' : 'ule';
  const base = forms.base(value);
  return [span > 0n ? forms.writer.op(atMost, base, least - 1n - span) : forms.writer.op(atMost, least - span, base)];
}

export function testOrder(shapes: Shapes, low: Value, high: Value, { signed, strict }: Ordering): LaneTest | undefined {
  const lowSpan = spanOf(shapes, low);
  const highSpan = spanOf(shapes, high);
  if (lowSpan === undefined || highSpan === undefined) return undefined;
  const compare = `${signed ? 's' : 'u'}${strict ? 'lt' : 'le'}` as const;

  if (strict && lowSpan > 0n && isUniform(shapes.shapeOf(high))) {
    // The common case takes one compare, against a bound that is lowered by the span without wrapping.
    return (forms) => {
      const { writer } = forms;
      const bound = forms.derive(high, `${compare} ${lowSpan}`, () => {
        const raised = writer.op(signed ? 'smax' : 'umax', forms.base(high), leastOf(high.type, signed) + lowSpan);
        return writer.op('sub', raised, lowSpan);
      });
      return [...forms.guards(low), writer.op(compare, forms.base(low), bound)];
    };
  }
  return (forms) => {
    const atClosestLane = (value: Value, span: bigint): Operand => {
      return lowSpan > highSpan ? forms.writer.op('add', forms.base(value), span) : forms.base(value);
    };
    return [
      ...forms.guards(low),
      ...forms.guards(high),
      ...doesNotWrap(forms, low, lowSpan, signed),
      ...doesNotWrap(forms, high, highSpan, signed),
      forms.writer.op(compare, atClosestLane(low, lowSpan), atClosestLane(high, highSpan)),
    ];
  };
}

function testEquality(shapes: Shapes, a: Value, b: Value, equal: boolean): LaneTest | undefined {
  const aSpan = spanOf(shapes, a);
  const bSpan = spanOf(shapes, b);
  if (aSpan === undefined || bSpan === undefined || (equal && aSpan !== bSpan)) return undefined;
  const [faster, slower] = aSpan > bSpan ? [a, b] : [b, a];
  const catchesUp = aSpan > bSpan ? aSpan - bSpan : bSpan - aSpan;
  return (forms) => {
    const gap = forms.writer.op('sub', forms.base(slower), forms.base(faster));
    const test = equal ? forms.writer.op('eq', gap, 0) : forms.writer.op('ult', catchesUp, gap);
    return [...forms.guards(a), ...forms.guards(b), test];
  };
}

function testLogic(tests: (LaneTest | undefined)[], needsBoth: boolean): LaneTest | undefined {
  const [first, second] = tests;
  if (!first || !second) return needsBoth ? undefined : (first ?? second);
  if (needsBoth) return (forms) => [...first(forms), ...second(forms)];
  return (forms) => [forms.writer.op('or', forms.writer.all(first(forms)), forms.writer.all(second(forms)))];
}

/** A test that a bool is `truth` in all lanes, if there is a scalar one. */
export function testLanes(shapes: Shapes, condition: Value, truth: boolean, level = 0): LaneTest | undefined {
  if (isUniform(shapes.shapeOf(condition))) {
    return (forms) => [truth ? forms.base(condition) : forms.writer.op('not', forms.base(condition))];
  }
  if (!(condition instanceof Instruction) || level > MOST_LEVELS_OF_LOGIC) return undefined;
  const { op, operands } = condition;
  const [a, b] = operands;
  const ordering = ORDERINGS[op];
  if (ordering) {
    return truth
      ? testOrder(shapes, a, b, ordering)
      : testOrder(shapes, b, a, { ...ordering, strict: !ordering.strict });
  }
  if (op === 'eq' || op === 'ne') return testEquality(shapes, a, b, truth === (op === 'eq'));
  if (op === 'not') return testLanes(shapes, a, !truth, level + 1);
  if (op === 'laneIn') {
    return (forms) => [forms.writer.op('eq', forms.base(a), truth ? forms.writer.allLanes : literal('i32', 0))];
  }
  if (op !== 'and' && op !== 'or') return undefined;
  const needsBoth = truth === (op === 'and');
  // Where one operand is enough, a uniform one is left out: alone, it is a poor guess at what usually holds.
  const useful = needsBoth ? operands : operands.filter((operand) => !isUniform(shapes.shapeOf(operand)));
  const tests = useful.map((operand) => testLanes(shapes, operand, truth, level + 1));
  return testLogic(tests, needsBoth);
}
