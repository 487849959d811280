import type { Signature } from '../core/signature.js';
import { Origins } from '../ir/analysis/origins.js';
import { withCallees } from '../ir/calls.js';
import { cloneFunc, instructionsOf } from '../ir/edit.js';
import type { Attributes, Func, Instruction } from '../ir/ir.js';
import { findIntegers } from '../ir/passes/find-integers.js';
import { fuseProductsOfTests } from '../ir/passes/fuse.js';
import { inlineOrKeepCalls } from '../ir/passes/keep-calls.js';
import { cleanUp, optimiseAfterInlining, optimiseFunc, runStage } from '../ir/passes/optimise.js';
import { routeSmallCopies, widenSmallIntegers } from '../ir/passes/widen.js';
import type { KernelDescription, LoweredKernel, LowerOptions, Target } from './lowered.js';
import {
  assumeNoClamping,
  assumeUnitStrides,
  boundBuiltins,
  boundParameters,
  lowerSubgroupBuiltins,
} from './steps/builtins.js';
import { lowerCollectives } from './steps/collectives.js';
import { hasHeavyDoubles } from './steps/heavy-doubles.js';
import { checkPrivateMemory, globalsUsedBy, isLocal, type Layout, layOut, placeGlobals } from './steps/layout.js';
import { linkMaths } from './steps/maths.js';
import { observeAccesses } from './steps/observe.js';
import { applyPrecision } from './steps/precision.js';
import { proveChecks } from './steps/prove-checks.js';
import { proveIntegers } from './steps/prove-integers.js';
import { exitAfterFaults, lowerPrintf } from './steps/reports.js';
import { softenDoubles } from './steps/soft-doubles.js';
import { Assumptions, Terms } from './steps/terms.js';
import { lowerUpdates } from './updates/lower.js';

/** What the kernels of one module share. */
export interface ModuleContext {
  target: Target;
  options: LowerOptions;
  data: Layout;
  precision: Attributes['precision'];
}

function observesSubgroups({ op, attributes }: Instruction): boolean {
  if (op === 'builtin') return attributes.name!.startsWith('subgroup');
  return op === 'shuffle' || op === 'ballot' || op === 'collective' || attributes.scope === 'subgroup';
}

/** The steps that are the same for every variant, so that all have one description and one layout. */
function lowerRuntimeServices(
  func: Func,
  signature: Signature | undefined,
  { target, options, precision }: ModuleContext,
): { description: KernelDescription; local: Layout } {
  const { parameters, requiredGroupSize, requiredSubgroupSize } = func.entryPoint!;
  // The proofs about a TypeScript kernel need all of it in view, and so does following a pointer to its object.
  inlineOrKeepCalls(func, signature || options.observes ? {} : target);
  for (const each of withCallees(func)) {
    exitAfterFaults(each);
    cleanUp(each);
  }
  const functions = withCallees(func);
  for (const each of functions) applyPrecision(each, precision);
  const { written: writtenMask, accessed: accessedMask } = new Origins(func);
  const description: KernelDescription = {
    name: func.name,
    parameters,
    writtenMask,
    accessedMask,
    localMemoryBytes: 0,
  };
  if (requiredGroupSize) description.requiredGroupSize = requiredGroupSize;
  if (options.observes) description.observations = observeAccesses(func, signature);
  const instructions = functions.flatMap(({ blocks }) => instructionsOf(blocks));
  if (instructions.some(observesSubgroups)) {
    description.subgroupSize = requiredSubgroupSize ?? target.subgroupSize;
    if (!target.isCompiledAgain) {
      lowerCollectives(func, description.subgroupSize, target.maxGroupSize);
      lowerSubgroupBuiltins(func, description.subgroupSize);
    }
  }
  if (instructions.some(({ op }) => op === 'printf')) description.printFormats = lowerPrintf(functions);
  const local = layOut([...new Set(functions.flatMap(globalsUsedBy))].filter(isLocal));
  description.localMemoryBytes = local.bytes;
  return { description, local };
}

/** The proved variant starts as the small one does, so that its description can have the preconditions of both. */
function specialise(func: Func, signature: Signature, options: LowerOptions, description: KernelDescription): void {
  const terms = new Terms();
  const assumptions = new Assumptions();
  proveIntegers(func, signature, 'indices', terms, assumptions);
  if (assumptions.size > 0) description.smallPrecondition = assumptions.toPrecondition();
  if (!options.proveChecks) return;
  proveChecks(func, signature, terms, assumptions);
  if (assumptions.size > 0) description.precondition = assumptions.toPrecondition();
}

/** Leaves `kernel` as it is, since other kernels may call it. */
export function lowerKernel(kernel: Func, signature: Signature | undefined, context: ModuleContext): LoweredKernel {
  const { target, options, data } = context;
  const func = cloneFunc(kernel);
  const { description, local } = lowerRuntimeServices(func, signature, context);
  const forAll = (step: (each: Func) => void) => withCallees(func).forEach((each) => void step(each));
  if (target.hasMath('fma', 'f32')) forAll(fuseProductsOfTests);
  lowerUpdates(func, signature, target, options, description);

  boundBuiltins(func, { ...target, subgroupSize: description.subgroupSize ?? target.subgroupSize }, options.small);
  if (signature) boundParameters(func, signature, options.small);
  forAll(widenSmallIntegers);
  if (signature && options.small) specialise(func, signature, options, description);
  else if (signature) runStage(func, [findIntegers]);
  // Only now, so that the variants which may clamp have the same preconditions as those that do not.
  if (signature && options.small && !options.mayClamp) assumeNoClamping(func, signature);
  if (signature && options.small && options.unitAxes !== undefined)
    assumeUnitStrides(func, signature, options.unitAxes);
  forAll(optimiseFunc);
  if (signature?.defaultReal) description.hasHeavyDoubles = hasHeavyDoubles(func);

  // The library comes in late, when each `math` operation has been merged and hoisted as a whole.
  const linked = linkMaths(func, target);
  forAll((each) => (widenSmallIntegers(each) || linked) && optimiseAfterInlining(each));
  if (target.softF64) softenDoubles(func, target);
  if (!target.isCompiledAgain) forAll((each) => placeGlobals(each, data, local) && cleanUp(each));
  forAll(routeSmallCopies);
  checkPrivateMemory(func);
  return { description, func };
}
