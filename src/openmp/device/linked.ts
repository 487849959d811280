/** What linking the runtime into an image gives. It is plain data, so that it can cross threads and be cached. */
import type { DataSegment } from '../../compiler/lowered.js';
import type { ErrorCode } from '../../core/error.js';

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
  /** Teams and threads together share out one loop, and each thread takes `rounds` iterations at a time. */
  sharesLoop: boolean;
  scratchBytesPerTeam: number;
  usesHeader: boolean;
  usesHeap: boolean;
  usesExchange: boolean;
  mayFail: boolean;
}

/**
 * One kernel. It takes the image's variables, the scratch memory, the heap and `rounds`. Then come the exchange area, if it
 * uses that, and the region's own arguments as 64-bit numbers.
 */
export interface LinkedRegion extends RegionFacts {
  spirv: Uint8Array;
  argumentCount: number;
}

export interface Refusal {
  code: ErrorCode;
  problem: string;
}

export interface LinkedImage {
  regions: Map<string, LinkedRegion | Refusal>;
  data: DataSegment;
}
