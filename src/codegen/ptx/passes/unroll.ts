/**
 * Unrolls inner loops, which the driver does not: those that load, so that several loads are in flight and neighbouring
 * ones can be made wide, and short ones, so that they test less often.
 *
 * The unrolled loop goes in front of the original, which runs the iterations that are left. Unless its `ending` is `exit`,
 * it leaves only for the original's header, so no value after the loop changes.
 */
import { Builder } from '../../../ir/builder.js';
import { cloneBlocks } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Edge, type Func, type Instruction, type Value } from '../../../ir/ir.js';
import { type Loop, LoopForest } from '../../../ir/loops.js';
import { faultBlocks } from '../analysis/faults.js';
import { passResultsOut } from './loop-results.js';
import {
  type Exit,
  GREAT_DEPTH,
  planUnroll,
  splitMixedExits,
  type UnrollPlan,
  USUAL_DEPTH,
  walksSparseRow,
} from './unroll-plan.js';

function staysAt(builder: Builder, { staying }: Exit, condition: Value): Value {
  return staying === 0 ? condition : builder.op('not', condition);
}

/** Whether the next `count` iterations take none of the exits that the counters settle. */
function willStay(builder: Builder, { loop, exits, steps }: UnrollPlan, count: number): Value {
  const state = builder.block.parameters;
  let values = new Map<Value, Value>(loop.header.parameters.map((parameter, index) => [parameter, state[index]]));
  const current = (value: Value) => values.get(value) ?? value;
  const compute = ({ op, type, operands, attributes }: Instruction) => {
    return builder.emit(op, type, operands.map(current), attributes);
  };
  const tests: Value[] = [];
  for (let iteration = 0; iteration < count; iteration++) {
    for (const exit of exits) {
      const { block, slice, approach } = exit;
      if (!slice || (approach && iteration > 0)) continue;
      for (const instruction of slice) values.set(instruction, compute(instruction));
      tests.push(staysAt(builder, exit, current(block.terminator.operands[0])));
      if (!approach || count === 1) continue;
      const room = builder.op('sub', current(approach.upper), current(approach.lower));
      tests.push(builder.op('ult', approach.step * BigInt(count - 1), room));
    }
    values = new Map([...steps].map(([counter, step]) => [counter, compute(step)]));
  }
  return tests.reduce((a, b) => builder.op('and', a, b));
}

/** Copies the loop's blocks, with a back edge that goes to `next`. */
function copyLoop(func: Func, { header, latches, blocks }: Loop, next: Block): Map<Block, Block> {
  const copies = cloneBlocks(func, [...blocks], new Map());
  for (const edge of copies.get(latches[0])!.terminator.edges)
    if (edge.target === copies.get(header)) edge.target = next;
  return copies;
}

/**
 * Copies one iteration without the exits that were foreseen, and gives its first block. With `deferred`, the copy takes no
 * exit, and adds to that list the conditions under which it should have stayed.
 */
function copyIteration(func: Func, { loop, exits }: UnrollPlan, next: Block, deferred?: Value[]): Block {
  const copies = copyLoop(func, loop, next);
  const start = copies.get(loop.header)!;
  for (const exit of exits) {
    const builder = new Builder(func, copies.get(exit.block)!);
    const { operands, edges } = builder.block.terminator;
    if (!exit.slice) deferred?.push(staysAt(builder, exit, operands[0]));
    if (exit.slice || deferred) builder.jump(edges[exit.staying].target, edges[exit.staying].args);
    else edges[1 - exit.staying] = { target: loop.header, args: [...start.parameters] };
  }
  return start;
}

function addBlockLike(func: Func, header: Block): Block {
  const block = func.addBlock();
  for (const { type } of header.parameters) block.addParameter(type);
  return block;
}

/** An edge that passes on the parameters of `source`. */
const onTo = (target: Block, source: Block): Edge => ({ target, args: [...source.parameters] });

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
    const body = copyIteration(func, plan, next);
    builder.branch(willStay(builder, plan, 1), onTo(body, guard), onTo(next, guard));
    next = guard;
  }
  const [{ block, staying }] = plan.exits;
  const { target, args } = block.terminator.edges[1 - staying];
  new Builder(func, block).jump(target, args);
  return next;
}

function unroll(func: Func, graph: FlowGraph, plan: UnrollPlan): void {
  const { loop, copies, speculates, ending } = plan;
  const takesExit = ending === 'exit';
  const { header, blocks } = loop;
  const [test, end] = [addBlockLike(func, header), addBlockLike(func, header)];
  for (const { source, edge } of graph.incoming(header)) if (!blocks.has(source)) edge.target = test;

  const foreseen = takesExit ? copies - 1 : copies;
  const deferred: Value[] = [];
  let first = takesExit ? copyLoop(func, loop, end).get(header)! : end;
  for (let copy = 0; copy < foreseen; copy++)
    first = copyIteration(func, plan, first, speculates ? deferred : undefined);
  const builder = new Builder(func, test);
  const allStay = willStay(builder, plan, foreseen);
  const rest = ending === 'straight' ? straightenTail(func, plan) : header;
  builder.branch(allStay, onTo(first, test), onTo(rest, test));
  builder.block = end;
  const stayed = deferred.reduceRight((a, b) => builder.op('and', a, b), new Constant('bool', true));
  builder.branch(stayed, onTo(test, end), onTo(rest, test));
}

function innermostLoops(graph: FlowGraph): Loop[] {
  const { loops } = new LoopForest(graph);
  const outer = new Set(loops.map(({ parent }) => parent));
  return loops.filter((loop) => !outer.has(loop));
}

/** Gives the headers of the original loops, which now run only a few times. */
export function unrollLoops(func: Func, deeply: boolean): Set<Block> {
  const original = new FlowGraph(func);
  const loops = innermostLoops(original);
  for (const loop of loops) splitMixedExits(func, original, loop);
  const headers = new Set(loops.map(({ header }) => header));
  const rolled = new Set<Block>();
  for (const depth of [GREAT_DEPTH, USUAL_DEPTH]) {
    const before = new FlowGraph(func);
    const isWanted = (loop: Loop) =>
      headers.has(loop.header) && (depth === USUAL_DEPTH || deeply || walksSparseRow(before, loop));
    const candidates = innermostLoops(before).filter(isWanted);
    passResultsOut(func, candidates);
    // Unrolling one loop now adds no edge into another, so one snapshot serves all.
    const graph = new FlowGraph(func);
    const faulting = faultBlocks(graph);
    for (const loop of candidates) {
      const plan = planUnroll(graph, faulting, loop, depth);
      if (!plan) continue;
      unroll(func, graph, plan);
      if (plan.ending === 'straight') rolled.delete(loop.header);
      else rolled.add(loop.header);
    }
  }
  return rolled;
}
