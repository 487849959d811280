/**
 * Unrolls inner loops that load, so that several loads are in flight and neighbouring ones can be made wide.
 *
 * The unrolled loop goes in front of the original, and leaves only for the original's header. So the original runs the
 * last iterations and takes every exit, and no value after the loop changes.
 */
import { Builder } from '../../../ir/builder.js';
import { cloneBlocks } from '../../../ir/edit.js';
import { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, Global, Instruction, Parameter, type Value } from '../../../ir/ir.js';
import { type Loop, LoopForest } from '../../../ir/loops.js';
import { blocksAfterWrites, pureSlice } from '../analysis/slices.js';

const MOST_COPIES = 4;
const LARGEST_UNROLLED_LOOP = 400;
/** A loop that counts to a constant below this would hardly use its unrolled form. */
const SHORTEST_LOOP = 2n * BigInt(MOST_COPIES);

interface Exit {
  block: Block;
  /** The edge that stays in the loop. */
  staying: number;
  /** What computes the condition from the counters, if they settle it. */
  slice: Instruction[] | undefined;
}

interface UnrollPlan {
  loop: Loop;
  copies: number;
  exits: Exit[];
  /** For each parameter of the header that is a counter, the instruction that steps it. */
  steps: Map<Value, Instruction>;
}

function isShort({ block, slice }: Exit): boolean {
  const [condition] = block.terminator.operands;
  if (!slice || !(condition instanceof Instruction)) return false;
  const [counter, limit] = condition.operands;
  const rises = counter instanceof Instruction && counter.op === 'add' && slice.length === 2;
  return rises && limit instanceof Constant && limit.value > 0n && limit.value < SHORTEST_LOOP;
}

function planUnroll(graph: FlowGraph, loop: Loop): UnrollPlan | undefined {
  const { header, latches, blocks } = loop;
  const backEdges = graph.incoming(header).filter(({ source }) => latches.includes(source));
  const instructions = [...blocks].flatMap((block) => block.instructions);
  const synchronises = ({ op, effect }: Instruction) => op === 'barrier' || effect === 'convergent';
  const loads = instructions.some(
    ({ op, effect, operands }) => op === 'load' && effect === 'read' && operands[0].type !== 'private*',
  );
  if (backEdges.length !== 1 || !loads || instructions.some(synchronises)) return undefined;

  const isInvariant = (value: Value) =>
    value instanceof Constant || value instanceof Global || !blocks.has(value.block);
  const steps = new Map<Value, Instruction>();
  for (const [index, next] of backEdges[0].edge.args.entries()) {
    const counter = header.parameters[index];
    if (!(next instanceof Instruction) || !['add', 'sub', 'offset'].includes(next.op)) continue;
    if (next.operands.every((operand) => operand === counter || isInvariant(operand))) steps.set(counter, next);
  }

  const isInput = (value: Value) => isInvariant(value) || (value instanceof Parameter && steps.has(value));
  const exits = [...blocks]
    .filter((block) => block.successors.some((next) => !blocks.has(next)))
    .map((block) => ({
      block,
      staying: block.successors.findIndex((next) => blocks.has(next)),
      slice: pureSlice(block.terminator.operands[0], isInput),
    }));
  // The original repeats an iteration that leaves unforeseen, so that iteration must not have written yet.
  const afterWrites = blocksAfterWrites(graph, header, blocks);
  if (exits.some(({ block, slice }) => !slice && afterWrites.has(block))) return undefined;
  if (!exits.some(({ slice }) => slice) || exits.some(isShort)) return undefined;

  let copies = MOST_COPIES;
  while (copies * instructions.length > LARGEST_UNROLLED_LOOP) copies /= 2;
  return copies > 1 ? { loop, copies, exits, steps } : undefined;
}

/** Whether the next `copies` iterations take none of the exits that the counters settle. */
function willStay(builder: Builder, { loop, copies, exits, steps }: UnrollPlan): Value {
  let values = new Map<Value, Value>(
    loop.header.parameters.map((parameter, index) => [parameter, builder.block.parameters[index]]),
  );
  const current = (value: Value) => values.get(value) ?? value;
  const compute = ({ op, type, operands, attributes }: Instruction) =>
    builder.emit(op, type, operands.map(current), attributes);
  let stays: Value = new Constant('bool', true);
  for (let iteration = 0; iteration < copies; iteration++) {
    for (const { block, staying, slice } of exits) {
      if (!slice) continue;
      for (const instruction of slice) values.set(instruction, compute(instruction));
      const condition = current(block.terminator.operands[0]);
      stays = builder.op('and', stays, staying === 0 ? condition : builder.op('not', condition));
    }
    values = new Map([...steps].map(([counter, step]) => [counter, compute(step)]));
  }
  return stays;
}

/** Copies one iteration. Its back edge goes to `next`. Gives its first block. */
function copyIteration(func: Func, { loop, exits }: UnrollPlan, next: Block): Block {
  const copies = cloneBlocks(func, [...loop.blocks], new Map());
  const start = copies.get(loop.header)!;
  for (const edge of copies.get(loop.latches[0])!.terminator.edges) if (edge.target === start) edge.target = next;
  for (const { block, staying, slice } of exits) {
    const copy = copies.get(block)!;
    const { edges } = copy.terminator;
    if (slice) new Builder(func, copy).jump(edges[staying].target, edges[staying].args);
    else edges[1 - staying] = { target: loop.header, args: [...start.parameters] };
  }
  return start;
}

function unroll(func: Func, graph: FlowGraph, plan: UnrollPlan): void {
  const { header, blocks } = plan.loop;
  const test = func.addBlock();
  const state = header.parameters.map(({ type }) => test.addParameter(type));
  for (const { source, edge } of graph.incoming(header)) if (!blocks.has(source)) edge.target = test;
  let first = test;
  for (let copy = 0; copy < plan.copies; copy++) first = copyIteration(func, plan, first);
  const builder = new Builder(func, test);
  builder.branch(willStay(builder, plan), { target: first, args: [...state] }, { target: header, args: [...state] });
}

/** Gives the headers of the original loops, which now run only a few times. */
export function unrollLoops(func: Func): Set<Block> {
  const graph = new FlowGraph(func);
  const { loops } = new LoopForest(graph);
  const outer = new Set(loops.map(({ parent }) => parent));
  const plans = loops.filter((loop) => !outer.has(loop)).flatMap((loop) => planUnroll(graph, loop) ?? []);
  for (const plan of plans) unroll(func, graph, plan);
  return new Set(plans.map(({ loop }) => loop.header));
}
