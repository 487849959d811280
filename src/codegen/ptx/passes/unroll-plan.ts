/** Decides whether a loop is unrolled, and how each of its exits is dealt with. */

import { loadsArray } from '../../../ir/analysis/accesses.js';
import { blocksAfterWrites, pureSlice } from '../../../ir/analysis/slices.js';
import { instructionsOf } from '../../../ir/edit.js';
import type { FlowGraph } from '../../../ir/flow-graph.js';
import {
  type Block,
  Constant,
  type Func,
  Global,
  Instruction,
  integerOf,
  isResultOf,
  type Value,
} from '../../../ir/ir.js';
import type { Loop } from '../../../ir/loops.js';
import { onlyExitOf } from './loop-results.js';

export interface Depth {
  mostCopies: number;
  leastCopies: number;
  /** In instructions, for all copies. */
  largest: number;
}

export const USUAL_DEPTH: Depth = { mostCopies: 4, leastCopies: 2, largest: 400 };
/** For a kernel with registers to spare, or a loop that `walksSparseRow`. The original loop is then unrolled again, to the usual depth. */
export const GREAT_DEPTH: Depth = { mostCopies: 16, leastCopies: 8, largest: 160 };
const SPECULATIVE_DEPTH: Depth = { mostCopies: 8, leastCopies: 2, largest: 128 };

/** In a longer body, the loop's own tests cost too little to matter. */
const LARGEST_TIGHT_BODY = 48;
/** The driver predicates a body of about this size, where it would branch around a longer one. */
const LARGEST_GUARDED_BODY = 24;
const LARGEST_STEP = 2n ** 16n;
/** A loop that counts to a constant below this would hardly use its unrolled form. */
const SHORTEST_LOOP = 8n;

/** The loop goes on until `lower` meets `upper`. One of them is fixed, and the other moves `step` towards it each time. */
interface Approach {
  lower: Value;
  upper: Value;
  step: bigint;
}

export interface Exit {
  block: Block;
  /** The edge that stays in the loop. */
  staying: number;
  /** What computes the condition from the counters, if they settle it. */
  slice: Instruction[] | undefined;
  approach: Approach | undefined;
}

export interface CountedLoop {
  loop: Loop;
  exits: Exit[];
  /** For each parameter of the header that is a counter, the instruction that steps it. */
  steps: Map<Value, Instruction>;
}

export interface UnrollPlan extends CountedLoop {
  copies: number;
  /** The body only computes, so all copies can run before their exits are tested. */
  speculates: boolean;
  /**
   * What spares a loop that loads from running its last iterations one at a time. Both need one exit, at the latch.
   * - `straight`: they run without a loop, so that their loads are in flight together. The body has no branch.
   * - `exit`: the last copy may leave, so that a count which divides evenly has no rest.
   */
  ending: 'straight' | 'exit' | undefined;
}

export function isInvariant({ blocks }: Loop, value: Value): boolean {
  return value instanceof Constant || value instanceof Global || !blocks.has(value.block);
}

function findSteps(loop: Loop, nextValues: readonly Value[]): Map<Value, Instruction> {
  const steps = new Map<Value, Instruction>();
  for (const [index, next] of nextValues.entries()) {
    const counter = loop.header.parameters[index];
    if (!(next instanceof Instruction) || !['add', 'sub', 'offset'].includes(next.op)) continue;
    if (next.operands.every((operand) => operand === counter || isInvariant(loop, operand))) steps.set(counter, next);
  }
  return steps;
}

/** The constant that each iteration adds to a counter, in bytes for a pointer. One that is set afresh each time has none. */
export function strideOf(steps: ReadonlyMap<Value, Instruction>, counter: Value): bigint | undefined {
  const step = steps.get(counter);
  return step?.operands[0] === counter && step.op !== 'sub' ? integerOf(step.operands[1]) : undefined;
}

/** What a value changes by in each iteration, if it is fixed, a counter, or a counter plus a constant. */
function growthOf(loop: Loop, steps: ReadonlyMap<Value, Instruction>, value: Value): bigint | undefined {
  if (isInvariant(loop, value)) return 0n;
  const isShifted = isResultOf(value, 'add') && value.operands[1] instanceof Constant;
  return strideOf(steps, isShifted ? value.operands[0] : value);
}

function findApproach(
  loop: Loop,
  steps: ReadonlyMap<Value, Instruction>,
  condition: Value,
  staying: number,
): Approach | undefined {
  if (!(condition instanceof Instruction)) return undefined;
  const { op, operands } = condition;
  const isOrdered = (staying === 0 ? ['slt', 'ult'] : ['sle', 'ule']).includes(op);
  if (!isOrdered && op !== (staying === 0 ? 'ne' : 'eq')) return undefined;
  const [first, second] = operands.map((operand) => growthOf(loop, steps, operand));
  if (first === undefined || second === undefined || first * second !== 0n) return undefined;
  const isReversed = isOrdered ? staying === 1 : first < second;
  const [lower, upper] = isReversed ? operands.toReversed() : operands;
  const step = isReversed ? second - first : first - second;
  return step > 0n && step <= LARGEST_STEP ? { lower, upper, step } : undefined;
}

/** Undefined unless the counters settle the condition. */
function foresee(loop: Loop, steps: ReadonlyMap<Value, Instruction>, condition: Value): Instruction[] | undefined {
  return pureSlice(condition, (value) => isInvariant(loop, value) || steps.has(value));
}

function findExits(loop: Loop, steps: ReadonlyMap<Value, Instruction>): Exit[] {
  const { blocks } = loop;
  const leaving = [...blocks].filter((block) => block.successors.some((next) => !blocks.has(next)));
  return leaving.map((block) => {
    const [condition] = block.terminator.operands;
    const staying = block.successors.findIndex((next) => blocks.has(next));
    const slice = foresee(loop, steps, condition);
    return { block, staying, slice, approach: findApproach(loop, steps, condition, staying) };
  });
}

function isShort({ approach }: Exit): boolean {
  const limit = approach?.upper;
  return limit instanceof Constant && limit.value > 0n && limit.value < SHORTEST_LOOP;
}

function backEdgesOf(graph: FlowGraph, { header, latches }: Loop) {
  return graph.incoming(header).filter(({ source }) => latches.includes(source));
}

/** Undefined for a loop with several back edges. */
export function findCounters(graph: FlowGraph, loop: Loop): CountedLoop | undefined {
  const backEdges = backEdgesOf(graph, loop);
  if (backEdges.length !== 1) return undefined;
  const steps = findSteps(loop, backEdges[0].edge.args);
  return { loop, steps, exits: findExits(loop, steps) };
}

/** Gives the counter's test in `i < n && goOn` an exit of its own, which can then be foreseen. */
export function splitMixedExits(func: Func, graph: FlowGraph, loop: Loop): void {
  const counters = findCounters(graph, loop);
  if (!counters) return;
  const { steps, exits } = counters;
  for (const { block, staying, slice } of exits) {
    const { operands, edges } = block.terminator;
    const [condition] = operands;
    if (slice || !isResultOf(condition, staying === 0 ? 'and' : 'or')) continue;
    const counted = condition.operands.findIndex((operand) => foresee(loop, steps, operand));
    if (counted < 0) continue;
    const rest = func.addBlock();
    const copiedEdges = edges.map(({ target, args }) => ({ target, args: [...args] }));
    rest.terminator = { kind: 'branch', operands: [condition.operands[1 - counted]], edges: copiedEdges };
    operands[0] = condition.operands[counted];
    edges[staying] = { target: rest, args: [] };
  }
}

export function planUnroll(
  graph: FlowGraph,
  faulting: ReadonlySet<Block>,
  loop: Loop,
  depth: Depth,
): UnrollPlan | undefined {
  const { header, latches, blocks } = loop;
  const counters = findCounters(graph, loop);
  const instructions = instructionsOf(blocks);
  const synchronises = instructions.some(({ op, effect }) => op === 'barrier' || effect === 'convergent');
  if (!counters || synchronises) return undefined;

  const { steps, exits } = counters;
  const unforeseen = exits.filter(({ slice }) => !slice);
  // The original repeats an iteration that leaves unforeseen, so that iteration must not have written yet.
  const afterWrites = blocksAfterWrites(header, blocks);
  if (unforeseen.length === exits.length || unforeseen.some(({ block }) => afterWrites.has(block))) return undefined;

  const loads = instructions.some(({ effect, operands }) => effect === 'read' && operands[0].type !== 'private*');
  const speculates =
    unforeseen.length > 0 &&
    unforeseen.every(({ block }) => graph.dominates(block, latches[0])) &&
    instructions.length <= LARGEST_TIGHT_BODY &&
    instructions.every(({ effect }) => effect === 'pure');
  const isTight = unforeseen.length === 0 && instructions.length <= LARGEST_TIGHT_BODY;
  // No load can start ahead of a `break`, and the iteration that takes it would load twice. A failed check is rare.
  const breaks = unforeseen.some(({ block, staying }) => !faulting.has(block.successors[1 - staying]));
  if (!((loads && !breaks) || speculates || isTight) || exits.some(isShort)) return undefined;

  const { mostCopies, leastCopies, largest } = speculates && depth === USUAL_DEPTH ? SPECULATIVE_DEPTH : depth;
  let copies = mostCopies;
  while (copies * instructions.length > largest) copies /= 2;
  if (copies < leastCopies || (!loads && depth !== USUAL_DEPTH)) return undefined;

  const isGuardable = blocks.size === 1 && instructions.length <= LARGEST_GUARDED_BODY;
  const ending = loads && depth === USUAL_DEPTH && onlyExitOf(loop) ? (isGuardable ? 'straight' : 'exit') : undefined;
  // A straight tail must know that the loop ends, and a longer step could wrap past its limit.
  if (ending === 'straight' && exits[0].approach?.step !== 1n) exits[0].approach = undefined;
  return { loop, copies, exits, steps, speculates, ending };
}

/** Whether a load's address comes from another load of the same iteration, which doubles the wait for memory. */
function loadsIndirectly({ blocks }: Loop): boolean {
  const loaded = new Set<Value>();
  for (const instruction of instructionsOf(blocks)) {
    const usesLoaded = instruction.operands.some((operand) => loaded.has(operand));
    if (usesLoaded && loadsArray(instruction)) return true;
    if (usesLoaded || loadsArray(instruction)) loaded.add(instruction);
  }
  return false;
}

/** Whether a work-item goes through a list of indices by itself. One that shares a list with others has few iterations. */
export function walksSparseRow(graph: FlowGraph, loop: Loop): boolean {
  if (!loadsIndirectly(loop)) return false;
  const exits = findCounters(graph, loop)?.exits ?? [];
  return exits.some(({ approach }) => approach?.step === 1n);
}
