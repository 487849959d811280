import { alignUp } from '../../core/numbers.js';

/**
 * Each thread has a frame in the shared memory, through which it tells compiled code what to run and learns the outcome.
 * These are byte offsets in it. Fields are i32 unless marked, and addresses are those of near memory.
 */
export const Frame = {
  /** The sequence number of the running command. Zero tells the code to stop. */
  running: 0,
  /** Groups still to run, the current one included. */
  groupsLeft: 4,
  /** Three i64. The code advances it from group to group, x first. */
  groupId: 8,

  /** The site, plus one, of the group's first failed check; the rest of a `FaultNote` follows. */
  fault: 32,
  /** Takes the stores of later failed checks, and of lanes that are masked off. */
  sink: 64,

  // Scratch memory of this thread. Private memory comes last, and `scratchEnd` ends it.
  localBase: 96,
  contextBase: 100,
  privateBase: 104,
  scratchEnd: 108,
  /** The size of the context in which one vector of work-items keeps its values across barriers. */
  contextBytes: 112,
  /** A byte for each region of the kernel, set by work-items that wait to enter it. */
  waitingBase: 116,
  /** A table with the address of the thread's own copy of each accumulator. */
  copies: 120,

  /** Room for one vector of 32 64-bit lanes. */
  spill: 128,

  // From here on the frame is a copy of the launch.
  launch: 384,
  /** Three i64 each. */
  groupCount: 384,
  globalOffset: 408,
  /** Three i32. */
  groupSize: 432,
  dimensions: 444,
  dataBase: 448,
  /** i64: the range's size along x. The last group of a row may be cut short to end there. */
  rangeWidth: 456,
  /** i64. */
  printBuffer: 464,
  /** The argument block. A local argument holds its offset from `localBase`. */
  args: 480,
} as const;

export const MOST_ARGUMENT_BYTES = 32768;

/** After the arguments come the slots through which calls pass values. Each holds one vector of 32 64-bit lanes. */
export const CALL_SLOT_BYTES = 256;
export const CALL_AREA = alignUp(Frame.args + MOST_ARGUMENT_BYTES, CALL_SLOT_BYTES);
/** A subroutine's own parameters may be followed by one for each built-in. */
const CALL_SLOTS = 192;
/** One more slot takes what a routine of the emitter's has gathered. */
export const GATHERED = CALL_AREA + CALL_SLOTS * CALL_SLOT_BYTES;
export const FRAME_BYTES = GATHERED + CALL_SLOT_BYTES;

/** Of each part of the scratch memory: that of the largest OpenCL vector, which also keeps threads' cache lines apart. */
export const SCRATCH_ALIGNMENT = 128;

/** The name under which compiled code exports its kernel. */
export const ENTRY_NAME = 'run';

/** Offsets from `Frame.fault`: the linear local id of the work-item, the i64 detail, and the launch's `FaultRecord`. */
export const FaultNote = { site: 0, item: 8, detail: 16, record: 24 } as const;

/** What compiled code returns. */
export const Status = {
  done: 0,
  stopped: 1,
  /** The current group has run, and `Frame.fault` is set. */
  checkFailed: 2,
  /** Work-items of the current group reached different barriers. */
  barriersDiffer: 3,
  /** Native code would have reached outside the memory. WebAssembly traps instead. */
  wildAccess: 4,
} as const;

/**
 * Addresses below 2^32 are those of _near_ memory, which all code can reach. Those of _far_ memory start here, and only
 * _wide_ code reaches them. In native code, a far address is this plus the process's own address of the byte.
 */
export const FAR_START = 2 ** 50;

/**
 * This much memory is mapped, and never allocated, below the first allocation and above the last. So a vector may be
 * loaded whole although some of its lanes are masked off, and a small constant may move from an address to its offset.
 */
export const MARGIN_BYTES = 65536;

/** How far an offset, and how far the lanes of a vector, may reach from an address. Together they stay in the margin. */
export const REACH_BYTES = MARGIN_BYTES / 4;
