/** Decides whether a loop is unrolled, and how each of its exits is dealt with. */

import { loadsArray } from '../../../ir/analysis/accesses.js';
import { Counters } from '../../../ir/analysis/counters.js';
import {
  backEdgesOf,
  exitingBlocks,
  holdsConvergence,
  isInvariant,
  onlyExitOf,
} from '../../../ir/analysis/loop-shape.js';
import { blocksAfterWrites, pureSlice } from '../../../ir/analysis/slices.js';
import { instructionsOf } from '../../../ir/edit.js';
import type { FlowGraph } from '../../../ir/flow-graph.js';
import { type Block, Constant, type Func, Instruction, isResultOf, type Value } from '../../../ir/ir.js';
import type { Loop } from '../../../ir/loops.js';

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
  /** What computes the condition from the counters, if nothing else decides it. */
  slice: Instruction[] | undefined;
  approach: Approach | undefined;
}

export interface CountedLoop {
  loop: Loop;
  exits: Exit[];
  counters: Counters;
  /** The counters that can be followed ahead of time, each with the instruction that steps it. */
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

function findApproach(counters: Counters, condition: Value, staying: number): Approach | undefined {
  if (!(condition instanceof Instruction)) return undefined;
  const { op, operands } = condition;
  const isOrdered = (staying === 0 ? ['slt', 'ult'] : ['sle', 'ule']).includes(op);
  if (!isOrdered && op !== (staying === 0 ? 'ne' : 'eq')) return undefined;
  const [first, second] = operands.map((operand) => counters.stepOf(operand));
  if (first === undefined || second === undefined || first * second !== 0n) return undefined;
  const isReversed = isOrdered ? staying === 1 : first < second;
  const [lower, upper] = isReversed ? operands.toReversed() : operands;
  const step = isReversed ? second - first : first - second;
  return step > 0n && step <= LARGEST_STEP ? { lower, upper, step } : undefined;
}

/** The instructions that compute a value from the counters. Undefined if it needs anything else that changes. */
export function foresee({ loop, steps }: Pick<CountedLoop, 'loop' | 'steps'>, value: Value): Instruction[] | undefined {
  return pureSlice(value, (input) => isInvariant(input, loop) || steps.has(input));
}

function isShort({ approach }: Exit): boolean {
  const limit = approach?.upper;
  return limit instanceof Constant && limit.value > 0n && limit.value < SHORTEST_LOOP;
}

/** Undefined for a loop with several back edges. */
export function asCounted(graph: FlowGraph, loop: Loop): CountedLoop | undefined {
  if (backEdgesOf(loop, graph).length !== 1) return undefined;
  const counters = new Counters(loop, graph);
  const steps = new Map<Value, Instruction>();
  for (const [counter, [{ instruction, amount }, ...others]] of counters.updates) {
    if (others.length === 0 && isInvariant(amount, loop)) steps.set(counter, instruction);
  }
  const exits = exitingBlocks(loop).map((block) => {
    const [condition] = block.terminator.operands;
    const staying = block.successors.findIndex((next) => loop.blocks.has(next));
    const slice = foresee({ loop, steps }, condition);
    return { block, staying, slice, approach: findApproach(counters, condition, staying) };
  });
  return { loop, counters, steps, exits };
}

/** Gives the counter's test in `i < n && goOn` an exit of its own, whose outcome can then be computed ahead of time. */
export function splitMixedExits(func: Func, graph: FlowGraph, loop: Loop): void {
  const counted = asCounted(graph, loop);
  for (const { block, staying, slice } of counted?.exits ?? []) {
    const { operands, edges } = block.terminator;
    const [condition] = operands;
    if (slice || !isResultOf(condition, staying === 0 ? 'and' : 'or')) continue;
    const side = condition.operands.findIndex((operand) => foresee(counted!, operand));
    if (side < 0) continue;
    const rest = func.addBlock();
    const copiedEdges = edges.map(({ target, args }) => ({ target, args: [...args] }));
    rest.terminator = { kind: 'branch', operands: [condition.operands[1 - side]], edges: copiedEdges };
    operands[0] = condition.operands[side];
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
  const counted = asCounted(graph, loop);
  if (!counted || holdsConvergence(blocks)) return undefined;

  const { exits } = counted;
  const instructions = instructionsOf(blocks);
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
  // Unrolling a loop with a `break` gains nothing: no later load can start early, and the iteration that breaks runs
  // twice. A failed check does not count as a break, since it is rare.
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
  return { ...counted, copies, speculates, ending };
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
  const exits = asCounted(graph, loop)?.exits ?? [];
  return exits.some(({ approach }) => approach?.step === 1n);
}
