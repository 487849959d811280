/**
 * Unrolls inner loops, which the driver does not: those that load, so that several loads are in flight and neighbouring
 * ones can be made wide, and short ones, so that they test less often.
 *
 * The unrolled loop goes in front of the original, which runs the iterations that are left. Unless its `ending` is
 * `exit`, it leaves only for the original's header, so no value after the loop changes. A loop may get several such
 * forms, one after another: a wide one for aligned rows, a deep one, and the usual one.
 */

import { faultBlocks } from '../../../ir/analysis/checks.js';
import { innermostLoops, onlyExitOf } from '../../../ir/analysis/loop-shape.js';
import { Builder } from '../../../ir/builder.js';
import { splitEdge } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, type Value } from '../../../ir/ir.js';
import { addBlockLike, closeLoops, copyIteration, enterAt } from '../../../ir/loop-form.js';
import { type Loop, LoopForest } from '../../../ir/loops.js';
import { copyWithoutTests, onTo, willStay } from './iterations.js';
import { enterIfAligned, loadAhead, type RowForm, rowOf } from './sparse-rows.js';
import {
  GREAT_DEPTH,
  planUnroll,
  splitMixedExits,
  type UnrollPlan,
  USUAL_DEPTH,
  walksSparseRow,
} from './unroll-plan.js';

/** The most in a wide form. With more, short rows would not reach it. */
const WIDE_COPIES = 8;

/**
 * At most `copies` iterations are left. The original runs the last of them, and no longer loops. Each of the others
 * gets a copy behind a test of its own. Gives the first block.
 */
function straightenTail(func: Func, plan: UnrollPlan): Block {
  const { header } = plan.loop;
  let next = header;
  for (let copy = 1; copy < plan.copies; copy++) {
    const guard = addBlockLike(func, header);
    const builder = new Builder(func, guard);
    const body = copyWithoutTests(func, plan, next);
    builder.branch(willStay(builder, plan, 1), onTo(body, guard), onTo(next, guard));
    next = guard;
  }
  const [{ block, staying }] = plan.exits;
  const { target, args } = block.terminator.edges[1 - staying];
  new Builder(func, block).jump(target, args);
  return next;
}

/** Gives the first block of the unrolled loop, which nothing enters yet. */
function unroll(func: Func, plan: UnrollPlan, form: RowForm): Block {
  const { loop, copies, speculates, ending } = plan;
  const takesExit = ending === 'exit';
  const { header } = loop;
  const [test, end] = [addBlockLike(func, header), addBlockLike(func, header)];

  const foreseen = takesExit ? copies - 1 : copies;
  const deferred: Value[] = [];
  const starts = takesExit ? [copyIteration(func, loop, end).get(header)!] : [];
  while (starts.length < copies)
    starts.unshift(copyWithoutTests(func, plan, starts[0] ?? end, speculates ? deferred : undefined));
  const first = form.row.length > 0 ? loadAhead(func, plan, form, starts) : starts[0];
  const builder = new Builder(func, test);
  const allStay = willStay(builder, plan, foreseen);
  const rest = ending === 'straight' ? straightenTail(func, plan) : header;
  builder.branch(allStay, onTo(first, test), onTo(rest, test));
  builder.block = end;
  const stayed = deferred.reduceRight((a, b) => builder.op('and', a, b), new Constant('bool', true));
  builder.branch(stayed, onTo(test, end), onTo(rest, test));
  return test;
}

/**
 * Makes the only exit of each loop that has one pass on every value that is used after the loop, to a new block. A copy
 * of the loop can then leave for that block too. Gives the new graph.
 */
function passResultsOut(func: Func, loops: readonly Loop[]): FlowGraph {
  const simple = loops.filter(onlyExitOf);
  for (const loop of simple) splitEdge(func, onlyExitOf(loop)!);
  const graph = new FlowGraph(func);
  closeLoops(func, graph, simple);
  return graph;
}

/** Gives each loop over a row a form with wide loads, for the warps whose rows are aligned. */
function addWideForms(func: Func): void {
  const before = new FlowGraph(func);
  const loops = innermostLoops(new LoopForest(before)).filter((loop) => rowOf(before, loop).length > 0);
  if (loops.length === 0) return;
  const graph = passResultsOut(func, loops);
  const faulting = faultBlocks(graph);
  for (const loop of loops) {
    const narrow = planUnroll(graph, faulting, loop, GREAT_DEPTH) ?? planUnroll(graph, faulting, loop, USUAL_DEPTH);
    if (!narrow) continue;
    // A loop with a row has the one exit that this ending needs, and `passResultsOut` has kept the loops apart.
    const plan: UnrollPlan = { ...narrow, copies: Math.min(narrow.copies, WIDE_COPIES), ending: 'exit' };
    const row = rowOf(graph, loop);
    enterAt(loop, graph, enterIfAligned(func, plan, row, unroll(func, plan, { row, isAligned: true })));
  }
}

/** Gives the headers of the original loops, which now run only a few times. */
export function unrollLoops(func: Func, deeply: boolean): Set<Block> {
  const original = new FlowGraph(func);
  const loops = innermostLoops(new LoopForest(original));
  for (const loop of loops) splitMixedExits(func, original, loop);
  const headers = new Set(loops.map(({ header }) => header));
  addWideForms(func);
  const rolled = new Set<Block>();
  for (const depth of [GREAT_DEPTH, USUAL_DEPTH]) {
    const before = new FlowGraph(func);
    const isWanted = (loop: Loop) =>
      headers.has(loop.header) && (depth === USUAL_DEPTH || deeply || walksSparseRow(before, loop));
    const candidates = innermostLoops(new LoopForest(before)).filter(isWanted);
    // Unrolling one loop now adds no edge into another, so one snapshot serves all.
    const graph = passResultsOut(func, candidates);
    const faulting = faultBlocks(graph);
    for (const loop of candidates) {
      const plan = planUnroll(graph, faulting, loop, depth);
      if (!plan) continue;
      // Even with no branch in their way, the driver orders a row's loads better if they come first.
      enterAt(loop, graph, unroll(func, plan, { row: rowOf(graph, loop), isAligned: false }));
      if (plan.ending === 'straight') rolled.delete(loop.header);
      else rolled.add(loop.header);
    }
  }
  return rolled;
}
