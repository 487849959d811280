/** The order of the passes. Each says whether it changed anything, and only then is it cleaned up after. */
import { FlowGraph } from '../flow-graph.js';
import type { Func } from '../ir.js';
import { applyRanges } from './apply-ranges.js';
import { simplifyControlFlow } from './control-flow.js';
import { removeDeadCode } from './dead-code.js';
import { expandDivisions } from './divide.js';
import { foldOffsets } from './fold-offsets.js';
import { forwardLoads } from './forward-loads.js';
import { hoistInvariants } from './hoist.js';
import { hoistChecks } from './hoist-checks.js';
import { convertBranches } from './if-convert.js';
import { narrowByRange, narrowByUse } from './narrow.js';
import { numberValues } from './number-values.js';
import { promoteAllocas } from './promote.js';
import { makeReducible } from './reducible.js';
import { rotateLoops } from './rotate.js';
import { simplify } from './simplify.js';
import { inferSpaces } from './spaces.js';
import { unrollInFull } from './unroll.js';

export type Pass = (func: Func) => boolean;

/** Each round leaves valid code, so stopping early costs only speed. It keeps build time linear. */
const MAX_ROUNDS = 10;

/** Says whether any of the passes changed something. */
function runAll(func: Func, passes: readonly Pass[]): boolean {
  return passes.filter((pass) => pass(func)).length > 0;
}

/** Runs the cheap passes until they find nothing more. They copy no code. */
export function cleanUp(func: Func): void {
  for (let round = 1; ; round++) {
    // One sweep of these leaves nothing for a second, so only the passes after them can call for another round.
    const graph = new FlowGraph(func);
    numberValues(func, graph);
    removeDeadCode(func);
    if (round === MAX_ROUNDS) return;
    const promoted = promoteAllocas(func, graph);
    if (promoted) removeDeadCode(func);
    const inferred = inferSpaces(func);
    if (!simplifyControlFlow(func, graph) && !promoted && !inferred) return;
  }
}

/** Runs the passes and cleans up, again while that changes something, up to `rounds` times. */
export function runStage(func: Func, passes: readonly Pass[], rounds = 1): void {
  for (let round = 0; round < rounds && runAll(func, passes); round++) cleanUp(func);
}

const hasLoop = (func: Func) => new FlowGraph(func).headers().length > 0;

/** The part of `optimiseFunc` that only removes work, and leaves the code in the shape that its author gave it. */
export function removeRedundancy(func: Func): void {
  cleanUp(func);
  runStage(func, [makeReducible, applyRanges, forwardLoads], 3);
}

export function optimiseFunc(func: Func): void {
  removeRedundancy(func);
  const loops = hasLoop(func);
  if (loops) {
    runStage(func, [hoistInvariants, hoistChecks]);
    runStage(func, [unrollInFull], 4);
  }
  if (foldOffsets(func) || loops) runStage(func, [simplify, applyRanges]);
  // Ranges come before rotation and selects, which hide the conditions that they are drawn from.
  runStage(func, [removeDeadCode, narrowByRange, simplify, expandDivisions]);
  runStage(func, [forwardLoads, narrowByUse]);
  runStage(func, [convertBranches], 4);
  if (loops) {
    runStage(func, [rotateLoops]);
    runStage(func, [hoistInvariants]);
    simplifyControlFlow(func);
  }
}

/** The little that is left to do once optimised functions have been inlined into an optimised one. */
export function optimiseAfterInlining(func: Func): void {
  cleanUp(func);
  runStage(func, [applyRanges, convertBranches]);
  if (hasLoop(func)) runStage(func, [hoistInvariants, simplifyControlFlow]);
}
