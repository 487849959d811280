/** What generated code and the plugin that launches it agree on. It is all plain data. */
import type { KernelDescription } from '../../compiler/lowered.js';

/**
 * A kernel takes one parameter: the launch's argument block, then this header. These are byte offsets of u64 fields, and
 * the first four have one for each axis. `firstGroup` is not zero where a grid is split over several launches.
 */
export const LaunchHeader = {
  globalSize: 0,
  groupCount: 24,
  firstGroup: 48,
  globalOffset: 72,
  dimensions: 96,
  dataBase: 104,
  printBuffer: 112,
  bytes: 120,
} as const;

export const WARP_SIZE = 32;
export const SUBGROUP_SIZES: readonly number[] = [1, 2, 4, 8, 16, WARP_SIZE];
/** In one block, on every device. */
export const MAX_THREADS = 1024;
/** The widest load or store, in bytes. Each local memory argument starts at a multiple of it. */
export const WIDEST_ACCESS = 16;
/** The most work-items that are merged into one thread. */
export const WIDEST_MERGE = 4;
/** The axis along which they are neighbours: x or y. */
export type MergeAxis = 0 | 1;
/** Larger blocks fill a multiprocessor no better, and leave more of it idle at a barrier or at their end. */
export const USUAL_BLOCK = 256;

/**
 * What is known of the launches that a tuned kernel will serve. They are `small`, have no global offset and fit the
 * device's grid. A mask has a bit for each of the first `MASKED_PARAMETERS` parameters.
 */
export interface LaunchFacts {
  dimensions: number;
  /** Set for a kernel that observes its groups. */
  groupSize?: [number, number, number];
  /** The global size in x is a multiple of `WIDEST_MERGE`. */
  roundWidth: boolean;
  /** The global size in y is large enough that few threads would be short of rows to merge. */
  tall: boolean;
  /** Pointers that are multiples of `WIDEST_ACCESS`, and integers that are multiples of `WIDEST_MERGE`. */
  roundMask: number;
  /** Integers from 0 to 2^31 - 1. */
  naturalMask: number;
  /** No array that the kernel writes overlaps another argument. */
  disjoint: boolean;
  /** The most work-items that one thread may take. */
  mergeLimit: number;
  /** Set where the launch cannot fill the device: about the most work-items that one multiprocessor gets. */
  crowding?: number;
}

export interface PtxKernel {
  description: KernelDescription;
  /** The name of its `.entry`. */
  entry: string;
  /** If it cannot observe its groups, it checks the grid's bounds itself and runs in blocks of any shape. */
  observesGroups: boolean;
  /** Each thread runs this many neighbours along `mergeAxis`. */
  itemsPerThread: number;
  mergeAxis: MergeAxis;
  /** The threads that a block in two or three dimensions should have along x. */
  rowLength: number;
  /** It waits for the kernel before it by itself, so the driver need not. */
  mayStartEarly: boolean;
  /** The parameters that reach an address or a branch: facts about the others would change nothing. */
  relevantMask: number;
  /** The integer parameters that it uses as addresses. The facts about them are those about pointers. */
  addressMask?: number;
}
