/** Scalar tests of the conditions under which a value keeps its stride. Where one fails, its users take a slow path. */

import { fullRange } from '../../ir/analysis/intervals.js';
import { type Condition, type Pattern, patternOf } from '../../ir/analysis/stride-rules.js';
import { type Instruction, isResultOf } from '../../ir/ir.js';
import { doesNotWrap, type LaneTest, spanOf, testLanes, testOrder } from './lane-tests.js';
import { elementOf, type Shapes } from './shape.js';

export interface StridePlan extends Pick<Pattern, 'stride' | 'follows'> {
  /** Holds when the pattern does, given that it holds for the operands. */
  guard?: LaneTest;
}

/** Undefined where there is no test, or none that could pass. */
function guardOf(condition: Condition, shapes: Shapes): LaneTest | undefined {
  const { value } = condition;
  if (condition.kind === 'truth') return testLanes(shapes, value, condition.truth);
  if (condition.kind === 'atMost') return testOrder(shapes, value, condition.limit, { ...condition, strict: false });
  const span = spanOf(shapes, value);
  if (span === undefined) return undefined;
  if (condition.kind === 'noWrap') return (forms) => doesNotWrap(forms, value, span, condition.signed);
  if (condition.kind === 'oneRun') {
    const { length } = condition;
    if (span < 0n || span >= length) return undefined;
    return (forms) => [forms.writer.op('ult', forms.writer.op('and', forms.base(value), length - 1n), length - span)];
  }
  if (span <= 0n) return undefined;
  return (forms) => {
    const { writer } = forms;
    const [base, by] = [forms.base(value), forms.base(condition.divisor)];
    const room = writer.op('sub', by, writer.op(condition.signed ? 'srem' : 'urem', base, by));
    const [, greatest] = fullRange(value.type);
    return [writer.op('ule', base, greatest - span), writer.op('slt', 0, by), writer.op('slt', span, room)];
  };
}

/** The pattern of an instruction's lanes, if they have one that is sure or can be guarded. */
export function planStride(instruction: Instruction, shapes: Shapes): StridePlan | undefined {
  const pattern = patternOf(instruction, (operand) => shapes.shapeOf(operand).stride);
  if (!pattern) return undefined;
  const { condition, follows } = pattern;
  const stride = BigInt.asIntN(elementOf(instruction.type, shapes) === 'i64' ? 64 : 32, pattern.stride);
  // The only built-in that is left is the lane's number, which cannot wrap.
  if (!condition || (condition.kind === 'noWrap' && isResultOf(condition.value, 'builtin'))) return { stride };
  const guard = guardOf(condition, shapes);
  return guard && { stride, guard, follows };
}
