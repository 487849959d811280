/**
 * How the pool and its threads talk. All of it lies outside the memory that kernels can reach.
 *
 * The commands of a _channel_ run one at a time, in the order of their sequence numbers. Each is cut into chunks. When one command is done, a
 * thread opens the next, and then any thread may claim one of its chunks and run it. The numbers of the chunks run on from
 * command to command. A thread may read a command only while it has claimed a chunk of it, since the command cannot complete
 * until then. Counters wrap, so compare them by their difference.
 */
import type { MessagePort } from 'node:worker_threads';
import type { ErrorCode } from '../../core/error.js';
import type { Observations } from '../../core/observations.js';
import type { HeapShare } from './heap.js';

/** More busy queues than this share channels. */
export const MOST_CHANNELS = 64;

/** Indices of the control block's i32 words. Those that different threads write at once have cache lines of their own. */
export const Control = {
  /** How many channels are in use. */
  channels: 0,
  /** Counts the threads that are ready for work. */
  started: 1,
  /** The pool waits on this word. A thread adds to it when a channel has reached what the pool `wanted`. */
  news: 16,

  /** Idle threads wait on this word, and whoever wakes them adds to it first. */
  wakeUps: 32,
  sleeping: 33,
  /** Counts the reports that threads have posted. */
  reports: 34,

  /**
   * A cache line for each thread. The pool clears the first word to stop a launch. Native code polls that word, where
   * WebAssembly polls `Frame.running`, and keeps a counter in the second.
   */
  running: 48,
  /** A spare thread waits on this word of its line. It is the number of the channel that it serves, plus one. */
  calledTo: 2,
  wordsPerThread: 16,
} as const;

export function lineOf(thread: number): number {
  return Control.running + thread * Control.wordsPerThread;
}

/** The same for the words of each channel. */
export const ChannelWord = {
  /** The last command that the pool has written. */
  submitted: 0,
  /** The command that the pool waits for. */
  wanted: 1,
  /** Another channel may wait for any command up to this one. */
  followedUpTo: 2,

  /** The last command that a thread has opened, and where it lies. */
  opened: 16,
  page: 17,
  offset: 18,
  firstChunk: 19,
  /** If that command is a wait: the number of the channel that it follows plus one, and the command there. */
  awaitedChannel: 20,
  awaitedSequence: 21,
  /** Chunks before this one may be claimed. It is raised last, when the words above are ready. */
  endChunk: 22,
  claimed: 23,
  finished: 24,

  completed: 32,

  /** A word for each seat. It is set once the seat's private copies hold something, and whoever merges them clears it. */
  hasCopies: 48,
} as const;

/** A thread's place in a channel, which picks its scratch memory. One spare serves a channel at most, and has the last place. */
export interface Seat {
  channel: number;
  words: Int32Array;
  place: number;
}

export function canOpen(words: Int32Array): boolean {
  const opened = Atomics.load(words, ChannelWord.opened);
  return opened === Atomics.load(words, ChannelWord.completed) && opened !== Atomics.load(words, ChannelWord.submitted);
}

export function canClaim(words: Int32Array, channels: readonly Int32Array[]): boolean {
  if (Atomics.load(words, ChannelWord.claimed) === Atomics.load(words, ChannelWord.endChunk)) return false;
  const awaited = words[ChannelWord.awaitedChannel];
  if (awaited === 0) return true;
  return ((Atomics.load(channels[awaited - 1], ChannelWord.completed) - words[ChannelWord.awaitedSequence]) | 0) >= 0;
}

export function hasWork(words: Int32Array, channels: readonly Int32Array[]): boolean {
  return canClaim(words, channels) || canOpen(words);
}

export const Kind = { launch: 1, copy: 2, fill: 3, timestamp: 4, nextPage: 5, wait: 6 } as const;

/** Indices of a command's i32 words. A command starts at an even word, so that some pairs can be read as an f64. */
export const Word = {
  kind: 0,
  /** The command's length in words; for `nextPage`, that page's number. */
  length: 1,
  sequence: 2,
  chunks: 3,
  /** Chunks of a cancelled command are skipped. */
  cancelled: 4,
  queue: 5,
  /** f64: groups or bytes. */
  total: 6,
  /** f64: the same, for one chunk. */
  perChunk: 8,

  // Copies, fills and timestamps. For a fill, `from` is the pattern's address, or the byte if `patternBytes` is 0.
  /** Both are f64. */
  to: 10,
  from: 12,
  patternBytes: 14,
  transferEnd: 16,

  /** For a wait: the channel that it follows, and in the next word the command there. */
  awaited: 10,

  /** f64. */
  launchId: 10,
  code: 12,
  /** The first thread's scratch memory, and the distance to the next thread's. */
  scratch: 13,
  scratchBytes: 14,
  // Offsets in the scratch memory, which starts with a byte for each region.
  localOffset: 15,
  contextOffset: 16,
  privateOffset: 17,
  contextBytes: 18,
  /** The highest address that native code may use. */
  limit: 19,
  /** Where the private copies start in the scratch memory, and how many of their fields end the command. */
  copiesOffset: 20,
  copiedFields: 21,
  /** Where an observed launch has its `extentsTable`, and the size of its subgroups. */
  extents: 22,
  subgroupSize: 23,
  /** The part of the frame from `Frame.launch` on. */
  launch: 24,
} as const;

/** The words that describe one `AccumulatedField`, and the `Accumulator` that it belongs to. */
export const FieldWord = {
  /** The accumulator's number, its address, and the offset of its copy among a thread's copies. */
  slot: 0,
  array: 1,
  copy: 2,
  /** In elements. */
  length: 3,
  elementBytes: 4,
  offset: 5,
  scale: 6,
  // Indices of the lists below.
  op: 7,
  type: 8,
  partial: 9,
  end: 10,
} as const;

export const COMBINERS = ['add', 'fadd', 'and', 'or', 'xor', 'smin', 'smax', 'umin', 'umax'] as const;
export const STORAGE_TYPES = ['i8', 'i16', 'i32', 'i64', 'f32', 'f64'] as const;

export const PAGE_WORDS = 65536;

/** The value of `running` while a command runs. It is never zero. */
export function runningMark(channel: number, sequence: number): number {
  return ((sequence * MOST_CHANNELS + channel) & 0x3fffffff) + 1;
}

/** Compiled code, in the form in which it crosses to a thread. `callerBytes` is the addon that calls native code. */
export type Executable =
  | { kind: 'wasm'; module: WebAssembly.Module; observations?: Observations }
  | { kind: 'native'; address: bigint; callerBytes: Uint8Array };

/** Each is posted before the first command that needs it. */
export type Message =
  | { kind: 'page'; id: number; buffer: SharedArrayBuffer }
  | { kind: 'load'; id: number; executable: Executable }
  | { kind: 'unload'; id: number };

export type Report =
  | { kind: 'fault'; queue: number; launchId: number; code: number; cause: string; finding?: ErrorCode }
  | { kind: 'crash'; cause: string };

/** All that a thread needs to run commands. */
export interface ThreadSetup extends HeapShare {
  index: number;
  isSpare: boolean;
  /** That of its `Seat` in every channel. */
  place: number;
  control: Int32Array;
  channels: readonly Int32Array[];
  frame: number;
  bulk: WebAssembly.Module;
}

export interface ThreadData {
  setup: ThreadSetup;
  port: MessagePort;
}

/** A page of commands, seen in the three ways that commands need. */
export interface Page {
  id: number;
  words: Int32Array;
  numbers: Float64Array;
  bytes: Uint8Array;
}

export function pageOver(id: number, buffer: SharedArrayBuffer): Page {
  return { id, words: new Int32Array(buffer), numbers: new Float64Array(buffer), bytes: new Uint8Array(buffer) };
}
