/**
 * Unrolls inner loops, which the driver does not: those that load, so that several loads are in flight and neighbouring
 * ones can be made wide, and short ones, so that they test less often.
 *
 * The unrolled loop goes in front of the original, and leaves only for the original's header. So the original runs the
 * last iterations and takes every exit, and no value after the loop changes.
 */
import { Builder } from '../../../ir/builder.js';
import { cloneBlocks } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, type Instruction, type Value } from '../../../ir/ir.js';
import { type Loop, LoopForest } from '../../../ir/loops.js';
import { type Exit, GREAT_DEPTH, planUnroll, splitMixedExits, type UnrollPlan, USUAL_DEPTH } from './unroll-plan.js';

function staysAt(builder: Builder, { staying }: Exit, condition: Value): Value {
  return staying === 0 ? condition : builder.op('not', condition);
}

/** Whether the next `copies` iterations take none of the exits that the counters settle. */
function willStay(builder: Builder, { loop, copies, exits, steps }: UnrollPlan): Value {
  const state = builder.block.parameters;
  let values = new Map<Value, Value>(loop.header.parameters.map((parameter, index) => [parameter, state[index]]));
  const current = (value: Value) => values.get(value) ?? value;
  const compute = ({ op, type, operands, attributes }: Instruction) => {
    return builder.emit(op, type, operands.map(current), attributes);
  };
  const tests: Value[] = [];
  for (let iteration = 0; iteration < copies; iteration++) {
    for (const exit of exits) {
      const { block, slice, approach } = exit;
      if (!slice || (approach && iteration > 0)) continue;
      for (const instruction of slice) values.set(instruction, compute(instruction));
      tests.push(staysAt(builder, exit, current(block.terminator.operands[0])));
      if (!approach) continue;
      const room = builder.op('sub', current(approach.upper), current(approach.lower));
      tests.push(builder.op('ult', approach.step * BigInt(copies - 1), room));
    }
    values = new Map([...steps].map(([counter, step]) => [counter, compute(step)]));
  }
  return tests.reduce((a, b) => builder.op('and', a, b));
}

/**
 * Copies one iteration, whose back edge goes to `next`, and gives its first block. With `deferred`, the copy takes no
 * exit, and adds to that list the conditions under which it should have stayed.
 */
function copyIteration(func: Func, { loop, exits }: UnrollPlan, next: Block, deferred: Value[] | undefined): Block {
  const copies = cloneBlocks(func, [...loop.blocks], new Map());
  const start = copies.get(loop.header)!;
  for (const edge of copies.get(loop.latches[0])!.terminator.edges) if (edge.target === start) edge.target = next;
  for (const exit of exits) {
    const builder = new Builder(func, copies.get(exit.block)!);
    const { operands, edges } = builder.block.terminator;
    if (!exit.slice) deferred?.push(staysAt(builder, exit, operands[0]));
    if (exit.slice || deferred) builder.jump(edges[exit.staying].target, edges[exit.staying].args);
    else edges[1 - exit.staying] = { target: loop.header, args: [...start.parameters] };
  }
  return start;
}

function unroll(func: Func, graph: FlowGraph, plan: UnrollPlan): void {
  const { header, blocks } = plan.loop;
  const [test, end] = [func.addBlock(), func.addBlock()];
  const [before, after] = [test, end].map((block) => header.parameters.map(({ type }) => block.addParameter(type)));
  for (const { source, edge } of graph.incoming(header)) if (!blocks.has(source)) edge.target = test;

  const deferred: Value[] = [];
  let first = end;
  for (let copy = 0; copy < plan.copies; copy++) {
    first = copyIteration(func, plan, first, plan.speculates ? deferred : undefined);
  }
  const builder = new Builder(func, test);
  builder.branch(willStay(builder, plan), { target: first, args: [...before] }, { target: header, args: [...before] });
  builder.block = end;
  const stayed = deferred.reduceRight((a, b) => builder.op('and', a, b), new Constant('bool', true));
  builder.branch(stayed, { target: test, args: [...after] }, { target: header, args: [...before] });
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
  for (const depth of deeply ? [GREAT_DEPTH, USUAL_DEPTH] : [USUAL_DEPTH]) {
    // Unrolling one loop adds no edge into another, so one snapshot serves all.
    const graph = new FlowGraph(func);
    for (const loop of innermostLoops(graph).filter(({ header }) => headers.has(header))) {
      const plan = planUnroll(graph, loop, depth);
      if (!plan) continue;
      unroll(func, graph, plan);
      rolled.add(loop.header);
    }
  }
  return rolled;
}
