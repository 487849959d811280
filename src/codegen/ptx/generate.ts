/** From a program's SPIR-V to PTX text. */

import { lowerModule } from '../../compiler/lower.js';
import type { DataSegment, LoweredKernel, LowerOptions, ProgramSource, Target } from '../../compiler/lowered.js';
import { OffloadError } from '../../core/error.js';
import { alignUp } from '../../core/numbers.js';
import { layOutParameters } from '../../core/parameters.js';
import { isReadOnly } from '../../ir/analysis/aliasing.js';
import { instructionsOf } from '../../ir/edit.js';
import { LOCAL_MEMORY } from './emit/context.js';
import { type EntryOptions, writeEntry } from './emit/kernel.js';
import { hasMath } from './emit/maths.js';
import { RealPool } from './emit/real-pool.js';
import {
  type LaunchFacts,
  LaunchHeader,
  MAX_THREADS,
  type PtxKernel,
  SUBGROUP_SIZES,
  USUAL_BLOCK,
  WARP_SIZE,
} from './launch.js';
import { tune } from './tune.js';

export interface PtxOptions extends LowerOptions {
  /** The device's, such as 90 for 9.0. */
  computeCapability: number;
  /** The driver's, such as 12040 for CUDA 12.4. */
  cudaVersion: number;
  /** The code must be able to run blocks of the device's largest size, even if it then spills registers. */
  anyGroupSize?: boolean;
  /** With `small` and `only`: tunes the kernel for these launches. */
  facts?: LaunchFacts;
  /** As in `Context`. */
  noSystemAtomics?: boolean;
  /** As in `Target`. */
  softF64?: boolean;
}

export interface PtxModule {
  text: string;
  kernels: PtxKernel[];
  data: DataSegment;
}

export const PTX_TARGET: Target = {
  subgroupSize: WARP_SIZE,
  maxGroupSize: MAX_THREADS,
  inlineLimit: 8000,
  rejoinsAfterCalls: true,
  backsOff: true,
  hasMath,
};

/** The targets that bring an instruction or a guarantee that the generator uses. Later devices run the last. */
const ARCHITECTURES = [60, 70, 80];
/** Brings `griddepcontrol`, which a graph can capture only from CUDA 12.3 on. */
const EARLY_START = { architecture: 90, cudaVersion: 12030 };

/** On a multiprocessor of any device. */
const MOST_RESIDENT_BLOCKS = 16;

type Bounds = Pick<EntryOptions, 'maxThreads' | 'residentBlocks'>;

interface Dialect {
  version: string;
  architecture: number;
  parameterBytes: number;
}

function dialectFor({ computeCapability, cudaVersion }: PtxOptions): Dialect {
  const known = cudaVersion >= EARLY_START.cudaVersion ? [...ARCHITECTURES, EARLY_START.architecture] : ARCHITECTURES;
  const architecture = known.findLast((each) => each <= computeCapability) ?? known[0];
  if (cudaVersion < 12010) return { version: '7.0', architecture, parameterBytes: 4096 };
  return { version: '8.1', architecture, parameterBytes: architecture >= 70 ? 32760 : 4096 };
}

function checkSupported({ description }: LoweredKernel, dialect: Dialect): void {
  const { name, parameters, subgroupSize = WARP_SIZE } = description;
  const { bytes } = layOutParameters(parameters);
  const limit = dialect.parameterBytes - LaunchHeader.bytes;
  if (bytes > limit) {
    const remedy = 'Pass large values in an array.';
    throw new OffloadError(
      'UNSUPPORTED',
      `The arguments of kernel "${name}" take ${bytes} bytes, and CUDA allows ${limit}. ${remedy}`,
    );
  }
  if (!SUBGROUP_SIZES.includes(subgroupSize)) {
    const sizes = SUBGROUP_SIZES.join(', ');
    throw new OffloadError(
      'UNSUPPORTED',
      `Kernel "${name}" requires subgroups of ${subgroupSize}, and CUDA has ${sizes}. Require one of those.`,
    );
  }
}

/** Profilers show this name. Only letters, digits and underscores of the image's own name reach the text. */
function entryName(name: string, index: number): string {
  return `k${index}_${name.replace(/\W/g, '_').slice(0, 120)}`;
}

function boundsOf({ description }: LoweredKernel, options: PtxOptions, itemsPerThread: number): Bounds {
  const { facts, anyGroupSize, computeCapability } = options;
  const size = facts?.groupSize ?? description.requiredGroupSize;
  const known = size && Math.min((size[0] * size[1] * size[2]) / itemsPerThread, MAX_THREADS);
  const resident = (facts?.crowding ?? Infinity) / itemsPerThread;
  if (resident > MAX_THREADS) return { maxThreads: known ?? (anyGroupSize ? MAX_THREADS : undefined) };
  const maxThreads = known ?? USUAL_BLOCK;
  // Turing's multiprocessor holds no more threads than the largest block.
  const fitting = computeCapability === 75 ? Math.floor(MAX_THREADS / alignUp(maxThreads, WARP_SIZE)) : Infinity;
  return { maxThreads, residentBlocks: Math.min(Math.ceil(resident / maxThreads), fitting, MOST_RESIDENT_BLOCKS) };
}

/** The kernels' functions are used up. */
export function writeModule(lowered: readonly LoweredKernel[], options: PtxOptions): Omit<PtxModule, 'data'> {
  const dialect = dialectFor(options);
  const { version, architecture } = dialect;
  const head = [
    `.version ${version}\n.target sm_${architecture}\n.address_size 64\n`,
    `.extern .shared .align 128 .b8 ${LOCAL_MEMORY}[];\n`,
  ];
  const reals = new RealPool();
  const entries: string[] = [];
  const kernels = lowered.map((kernel, index): PtxKernel => {
    checkSupported(kernel, dialect);
    const { description, func } = kernel;
    const { rolled, loadsLate, ...tuned } = tune(kernel, options.small, options.facts);
    const name = entryName(description.name, index);
    const bounds = boundsOf(kernel, options, tuned.itemsPerThread);
    const subgroupSize = description.subgroupSize ?? WARP_SIZE;
    // A kernel that starts early waits for the kernel before it, but the device may move a read-only load above that
    // wait. So a kernel cannot have both. Read-only loads win only where they help, which is where a load follows a
    // write.
    const needsReadOnly = loadsLate && instructionsOf(func.blocks).some(isReadOnly);
    const mayStartEarly = architecture >= EARLY_START.architecture && !needsReadOnly;
    const { noSystemAtomics = false } = options;
    entries.push(
      writeEntry(func, { name, architecture, noSystemAtomics, subgroupSize, rolled, mayStartEarly, reals, ...bounds }),
    );
    return { description, entry: name, mayStartEarly, ...tuned };
  });
  return { text: [...head, ...reals.declare(), ...entries].join('\n'), kernels };
}

export function generatePtx(source: ProgramSource, options: PtxOptions): PtxModule {
  const { kernels, data } = lowerModule(source, { ...PTX_TARGET, softF64: options.softF64 }, options);
  return { ...writeModule(kernels, options), data };
}
