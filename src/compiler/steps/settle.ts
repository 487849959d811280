/**
 * Most bounds checks depend only on ids, sizes and scalar arguments, so a launch can decide them once. This step drops
 * those checks, computes their indices in 32 bits, and gives the precondition under which both are right.
 */
import { I32, intersect, isWithin } from '../../ir/analysis/intervals.js';
import { boundsCheckAt, dropCheck } from '../../ir/analysis/loop-shape.js';
import { Ranges } from '../../ir/analysis/ranges.js';
import { instructionsOf } from '../../ir/edit.js';
import { type Func, Instruction, isResultOf, Parameter, type Range, type Value } from '../../ir/ir.js';
import type { Operation } from '../../ir/operations.js';
import { narrowByRange } from '../../ir/passes/narrow.js';
import { reduce } from '../../ir/passes/optimise.js';
import { operandOf, withConstant } from '../../ir/rules/rule.js';
import type { Precondition } from '../precondition.js';
import { Bounds } from './bounds.js';
import { Assumptions, isClosed, Terms } from './terms.js';

/** Every launch evaluates the terms, so nothing more is settled once there are this many. */
const ENOUGH_TERMS = 400;

const INDEX_ARITHMETIC: ReadonlySet<Operation> = new Set(['add', 'sub', 'mul', 'shl', 'select', 'smin', 'smax']);

/** Rounding a quotient takes much code for divisors that are zero or negative, which an argument hardly ever is. */
function findDivisorArguments(func: Func): Set<Parameter> {
  const divisions = instructionsOf(func.blocks).filter(({ op }) => op === 'sdiv' || op === 'srem');
  const divisors = divisions.map(
    ({ operands: [, divisor] }) => operandOf(divisor, 'sext') ?? operandOf(divisor, 'zext') ?? divisor,
  );
  return new Set(
    func.parameters
      .filter((parameter) => parameter.type !== 'i64' || parameter.range)
      .filter((parameter) => divisors.includes(parameter)),
  );
}

/** The indices of all accesses, the loop counters, and what those are computed from. */
function findIndexValues(func: Func, { graph }: Ranges): Set<Value> {
  const values = new Set<Value>(
    graph.order.filter((block) => graph.closesCycle(block)).flatMap(({ parameters }) => parameters),
  );
  for (const instruction of instructionsOf(func.blocks).filter((candidate) => isResultOf(candidate, 'offset'))) {
    const [, distance] = instruction.operands;
    values.add((withConstant(distance, 'shl') ?? withConstant(distance, 'mul'))?.variable ?? distance);
  }
  for (const value of values) {
    if (value.type !== 'i64') continue;
    if (value instanceof Instruction && INDEX_ARITHMETIC.has(value.op))
      for (const operand of value.operands) values.add(operand);
    if (!(value instanceof Parameter)) continue;
    for (const { edge } of graph.incoming(value.block)) values.add(edge.args[value.block.parameters.indexOf(value)]);
  }
  return values;
}

export function settleAtLaunch(func: Func): Precondition | undefined {
  const divisors = findDivisorArguments(func);
  for (const divisor of divisors) divisor.range = intersect(divisor.range ?? I32, [1n, I32[1]]);
  reduce(func);

  const ranges = new Ranges(func);
  const terms = new Terms();
  const bounds = new Bounds(func, ranges, terms);
  const assumptions = new Assumptions();
  for (const divisor of divisors) assumptions.add([terms.order(terms.number(0), bounds.at(divisor, func.entry))]);

  const settled = ranges.graph.order.filter((block) => {
    const check = boundsCheckAt(block);
    if (!check || assumptions.size > ENOUGH_TERMS) return false;
    const [index, length] = [bounds.at(check.index, block), bounds.at(check.length, block)];
    if (!isClosed(index) || !length.isFixed || !(index.term.dependsOnLaunch || length.term.dependsOnLaunch))
      return false;
    assumptions.add([terms.order(terms.number(-1), index), terms.order(index, length)]);
    return true;
  });

  const narrow = new Map<Value, Range>();
  for (const value of findIndexValues(func, ranges)) {
    if (
      value.type !== 'i64' ||
      !('block' in value) ||
      isWithin(ranges.of(value), I32) ||
      assumptions.size > ENOUGH_TERMS
    )
      continue;
    const bound = bounds.at(value, value.block);
    if (!isClosed(bound)) continue;
    assumptions.add(terms.fits(bound, 32));
    narrow.set(value, I32);
  }

  // The checks still say much about the ranges, so the narrowing is planned before they go.
  narrowByRange(func, new Ranges(func, ranges.graph, narrow));
  settled.forEach(dropCheck);
  return assumptions.size > 0 ? assumptions.toPrecondition() : undefined;
}
