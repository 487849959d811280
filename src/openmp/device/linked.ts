/** What linking the runtime into an image gives. It is plain data, so that it can cross threads and be cached. */
import type { DataSegment } from '../../compiler/lowered.js';
import type { ErrorCode } from '../../core/error.js';
import type { Formula } from './formula.js';

/** What device code can ask of the program around it. */
export interface Surroundings {
  /** The answers of `omp_get_device_num` and `omp_get_num_devices`. */
  deviceNumber: number;
  deviceCount: number;
}

export interface LinkOptions extends Surroundings {
  /** What each thread has for recursive calls. */
  stackBytes: number;
}

/** The scratch memory starts with this much for counters and locks. What each team needs comes after it. */
export const SCRATCH_HEADER_BYTES = 1024;
/** Local memory through which threads pass values. */
export const EXCHANGE_BYTES_PER_THREAD = 16;
/** The heap starts with its size, as a u64, and is otherwise zeros. */
export const HEAP_SIZE_OFFSET = 0;

export interface RegionFacts {
  isParallel: boolean;
  /** Every thread runs the code outside the parallel regions, where otherwise only the first does. */
  isSpmd: boolean;
  /** The greatest constant `num_threads` of its parallel regions, or 0. */
  askedThreads: number;
  /** The code is right only for teams up to this size, and has no use for larger ones. */
  mostThreads: number;
  /** It asks for these numbers or counts, and so may rely on getting as many as it requested. */
  observesThreads: boolean;
  observesTeams: boolean;
  /** Teams and threads together share out one loop. */
  sharesLoop: boolean;
  /** A parallel region has more than one loop, so its iterations may differ much in cost. */
  isUneven: boolean;
  reducesTeams: boolean;
  scratchBytesPerTeam: number;
  usesData: boolean;
  usesHeader: boolean;
  usesHeap: boolean;
  usesExchange: boolean;
  mayFail: boolean;
}

/**
 * It takes the image's variables, the scratch memory, the heap, and its thread limit or, if it is thin, the length of its rows. Then come the exchange area, if it
 * uses that, and the region's own arguments as 64-bit numbers.
 */
export interface LinkedKernel extends RegionFacts {
  spirv: Uint8Array;
}

/** Each of its work-items is a team of one thread. */
export interface ThinKernel extends LinkedKernel {
  /**
   * Set if it needs a work-item for each iteration. The first is the number of those. Any others give the grid more axes: they
   * say how many iterations make one step along each, from the last to the second.
   */
  spans?: Formula[];
}

export interface LinkedRegion {
  /** It can run any launch, with a group for each team. */
  groups: LinkedKernel;
  /** For a long loop, from the best. */
  thin: ThinKernel[];
  argumentCount: number;
}

export interface Refusal {
  code: ErrorCode;
  problem: string;
}

export interface LinkedImage {
  /** Those that a variable shares with a `static` one of another file, from which it cannot be told. */
  ambiguousNames: Set<string>;
  regions: Map<string, LinkedRegion | Refusal>;
  data: DataSegment;
}
