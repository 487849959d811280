/** From the SPIR-V of TypeScript kernels to that of one variant of them, for a driver that compiles SPIR-V. */

import type { Generator } from '../../compiler/build.js';
import { lowerIr, translateSource } from '../../compiler/lower.js';
import type { KernelDescription, LowerOptions, ProgramSource, Target } from '../../compiler/lowered.js';
import { boundBuiltins } from '../../compiler/steps/builtins.js';
import { entryUrl } from '../../core/location.js';
import { Origins } from '../../ir/analysis/origins.js';
import { loadsAfterWrites } from '../../ir/analysis/slices.js';
import { compareExchangeLoop } from '../../ir/atomics.js';
import { expandInstructions, instructionsOf } from '../../ir/edit.js';
import type { Func } from '../../ir/ir.js';
import { optimiseFunc } from '../../ir/passes/optimise.js';
import { writesMath } from '../../spirv/write/arithmetic.js';
import { writeKernels } from '../../spirv/write/module.js';
import { forgoExits, legaliseExits } from './exits.js';
import { confineBarriers } from './fences.js';
import { checkImages, checkWritable, gatherParameters } from './foreign.js';

/** What the code depends on, of the device. */
export interface TargetOptions {
  maxGroupSize: number;
  softF64: boolean;
  /** The sums of floats that it can make atomically, such as "f32 in local*". */
  atomicSums: readonly string[];
}

export interface SpirvOptions extends LowerOptions, TargetOptions {
  /** The driver must compile the code for subgroups of this size. Otherwise it chooses. */
  subgroupSize?: number | undefined;
  /** With `small`, these two tune the code for launches of which they are true. They leave its preconditions as they are. */
  groupSize?: [number, number, number] | undefined;
  disjoint?: boolean;
}

/** A `subgroupSize` here says only that the kernel observes subgroups. */
export interface SpirvKernel extends KernelDescription {
  /** The parameters on which the code may use atomics, as in `Origins`. */
  atomicMask: number;
  /** Which of those options would change its code. */
  gainsFrom: { groupSize: boolean; disjoint: boolean };
}

export interface GeneratedSpirv {
  spirv: Uint8Array;
  descriptions: SpirvKernel[];
}

function targetOf({ maxGroupSize, softF64 }: TargetOptions): Target {
  return {
    subgroupSize: maxGroupSize,
    maxGroupSize,
    hasMath: writesMath,
    isCompiledAgain: true,
    backsOff: true,
    softF64,
  };
}

function findGains(func: Func): SpirvKernel['gainsFrom'] {
  const instructions = instructionsOf(func.blocks);
  return {
    groupSize: instructions.some(({ op, attributes }) => op === 'builtin' && attributes.name === 'localSize'),
    disjoint: loadsAfterWrites(func) || instructions.some(({ op }) => op === 'barrier'),
  };
}

/** The driver's compiler cannot know that an id is small. If only its low half is used, only that half is computed. */
function narrowBuiltins(func: Func): void {
  expandInstructions(func, (instruction, builder) => {
    const { op, type, attributes } = instruction;
    if (op !== 'builtin' || type !== 'i64' || (attributes.below ?? Infinity) > 2 ** 31) return undefined;
    return builder.convert('zext', builder.convert('trunc', builder.emitLike(instruction, []), 'i32'), type);
  });
}

/** Asked to round division correctly, Intel's compiler does so even where the SPIR-V allows it not to. */
function approximateDivisions(func: Func): void {
  expandInstructions(func, ({ op, type, operands, attributes }, builder) => {
    const isFast = op === 'fdiv' && type === 'f32' && attributes.precision === 'fast';
    return isFast ? builder.math('native_divide', type, operands) : undefined;
  });
}

function loopMissingSums(func: Func, options: TargetOptions): void {
  expandInstructions(func, (instruction, builder) => {
    const { type, operands, attributes } = instruction;
    const isMissing = attributes.atomic === 'fadd' && !options.atomicSums.includes(`${type} in ${operands[0].type}`);
    return isMissing ? compareExchangeLoop(builder, instruction, targetOf(options).backsOff) : undefined;
  });
}

/** Gives false where `legaliseExits` does. */
function finish(func: Func, options: SpirvOptions): boolean {
  const { subgroupSize, groupSize, disjoint = false } = options;
  checkWritable(func);
  loopMissingSums(func, options);
  if (subgroupSize) func.entryPoint = { ...func.entryPoint!, requiredSubgroupSize: subgroupSize };
  if (groupSize) {
    func.entryPoint = { ...func.entryPoint!, requiredGroupSize: groupSize };
    boundBuiltins(func, targetOf(options), options.small);
    optimiseFunc(func);
  }
  confineBarriers(func, disjoint);
  if (!legaliseExits(func)) return false;
  narrowBuiltins(func);
  approximateDivisions(func);
  gatherParameters(func);
  return true;
}

/** It is the general variant, since any other would have preconditions of its own. */
function lowerWithoutExits(source: ProgramSource, options: SpirvOptions, only: string): Func {
  const translated = translateSource(source, true);
  translated.module.functions.forEach(forgoExits);
  const [{ func }] = lowerIr(translated, targetOf(options), { small: false, only }).kernels;
  finish(func, options);
  return func;
}

function generate(source: ProgramSource, options: SpirvOptions): GeneratedSpirv {
  checkImages(source);
  const translated = translateSource(source, true);
  const { kernels } = lowerIr(translated, targetOf(options), options);
  const descriptions = kernels.map(({ func, description }) => ({
    ...description,
    gainsFrom: findGains(func),
    atomicMask: new Origins(func).atomic,
  }));
  const written = kernels.map(({ func, description: { name, accessedMask, writtenMask } }) => ({
    func: finish(func, options) ? func : lowerWithoutExits(source, options, name),
    signature: translated.signatures!.get(name),
    isSpecialised: options.small || options.exclusive,
    unchangedMask: options.disjoint ? accessedMask & ~writtenMask : 0,
  }));
  return { spirv: writeKernels(written), descriptions };
}

export const generator: Generator<SpirvOptions, GeneratedSpirv> = {
  url: entryUrl('codegen/spirv/generate.js').href,
  generate,
};
