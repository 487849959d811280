/** Shortens chains of conditions, such as the test that a neighbour lies within a picture. */
import { depthOf } from '../../../ir/analysis/loop-shape.js';
import type { Builder } from '../../../ir/builder.js';
import { expandInstructions } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Func, Instruction, integerOf, isResultOf, type Value } from '../../../ir/ir.js';
import { LoopForest } from '../../../ir/loops.js';

/** Longer chains are left as they are, which keeps the pass linear. */
const MOST_TERMS = 12;

type Joint = 'and' | 'or';

/** `0 <= x && x < limit` is one unsigned comparison, and so is its negation. */
interface RangeForm {
  /** The x of a test of its sign. */
  signOf(term: Value): Value | undefined;
  limitOf(term: Value, x: Value): Value | undefined;
  join(builder: Builder, x: Value, limit: Value): Value;
}

const operandsOf = (term: Value, op: 'slt' | 'sle'): (Value | undefined)[] =>
  isResultOf(term, op) ? term.operands : [];
const isInteger = (value: Value | undefined, wanted: bigint) => value !== undefined && integerOf(value) === wanted;

const FORMS: Readonly<Record<Joint, RangeForm>> = {
  and: {
    signOf(term) {
      const [bound, x] = operandsOf(term, 'slt');
      return isInteger(bound, -1n) ? x : undefined;
    },
    limitOf(term, x) {
      const [lesser, limit] = operandsOf(term, 'slt');
      return lesser === x ? limit : undefined;
    },
    join: (builder, x, limit) => builder.op('ult', x, limit),
  },
  or: {
    signOf(term) {
      const [x, bound] = operandsOf(term, 'slt');
      return isInteger(bound, 0n) ? x : undefined;
    },
    limitOf(term, x) {
      const [limit, greater] = operandsOf(term, 'sle');
      return greater === x ? limit : undefined;
    },
    join: (builder, x, limit) => builder.op('ule', limit, x),
  },
};

function termsOf(root: Instruction): Value[] | undefined {
  const terms: Value[] = [];
  for (const pending: Value[] = [root]; pending.length > 0; ) {
    if (terms.length + pending.length > MOST_TERMS) return undefined;
    const value = pending.pop()!;
    if (isResultOf(value, root.op)) pending.push(...value.operands);
    else terms.push(value);
  }
  return terms;
}

/** Joins the two tests of each range. Terms from outer loops then come first, so that their part can be hoisted. */
export function joinRangeTests(func: Func): boolean {
  const forest = new LoopForest(new FlowGraph(func));
  const loopDepth = (term: Value) => (term instanceof Instruction ? depthOf(forest.loopOf(term.block)) : 0);
  let changed = false;
  expandInstructions(func, (root, builder) => {
    const { op, type } = root;
    if (type !== 'bool' || (op !== 'and' && op !== 'or')) return undefined;
    const { signOf, limitOf, join } = FORMS[op];
    const left = new Set(termsOf(root));
    const joined: { term: Value; depth: number }[] = [];
    for (const lower of left) {
      const x = signOf(lower);
      const upper = x && [...left].find((term) => limitOf(term, x));
      if (!x || !upper) continue;
      const term = join(builder, x, builder.op('smax', limitOf(upper, x)!, 0));
      joined.push({ term, depth: loopDepth(upper) });
      left.delete(lower);
      left.delete(upper);
    }
    if (joined.length === 0) return undefined;
    changed = true;
    const all = [...joined, ...[...left].map((term) => ({ term, depth: loopDepth(term) }))];
    const inOrder = all.sort((a, b) => a.depth - b.depth).map(({ term }) => term);
    return inOrder.reduce((a, b) => builder.op(op, a, b));
  });
  return changed;
}
