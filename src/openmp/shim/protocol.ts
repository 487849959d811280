/**
 * What a program and Offlane say to each other. Each of the program's threads that has a request takes a mailbox, which is
 * memory that both processes map, with a socket beside it. The socket only wakes a side that has stopped polling, and
 * tells each side of the other's end.
 */

/** Holds Offlane's process id, a colon, and the folder in which its socket and the mailboxes are made. */
export const SERVER_VARIABLE = 'OFFLANE_OPENMP_SERVER';
export const SOCKET_NAME = 'socket';
/** The first bytes on a socket are the name of its mailbox: this, and six letters or digits. */
export const MAILBOX_PREFIX = 'mailbox-';

/** Indexes of the 32-bit fields with which a mailbox starts. */
export const Field = {
  state: 0,
  isWatched: 1,
  request: 2,
  answer: 3,
  length: 4,
  pid: 5,
  birth: 6,
  askerCore: 7,
  serverCore: 8,
  spinMicroseconds: 9,
} as const;
/** The arguments and results of a request are 64-bit words. Whatever has no fixed size is the payload. */
export const WORDS_AT = 64;
export const WORD_COUNT = 24;
export const PAYLOAD_AT = WORDS_AT + 8 * WORD_COUNT;
export const MAILBOX_BYTES = 65536;

/**
 * How long each side polls before it sleeps. A small region ends, and a loop asks for the next, sooner than a thread could
 * fall asleep and wake. Neither polls on the core where the other last ran, since that would only keep the other waiting.
 * The server may ask a thread to poll for longer.
 */
export const SPIN_MICROSECONDS = 100;

/** `asleep` is `asked`, by a thread that now waits on its socket. */
export const State = { answered: 0, asked: 1, asleep: 2 } as const;

export const Request = {
  resume: 0,
  start: 1,
  register: 2,
  unregister: 3,
  fork: 4,
  enter: 5,
  exit: 6,
  update: 7,
  region: 8,
  allocate: 9,
  free: 10,
  mappedPointer: 11,
  associate: 12,
  disassociate: 13,
  copy: 14,
  copyBox: 15,
  fill: 16,
  interop: 17,
  setInfo: 18,
  dumpTables: 19,
  describe: 20,
  sharedMemory: 21,
  nextCall: 22,
} as const;

/** After `stdout` or `stderr`, the thread prints the payload there and asks to `resume`. `fatal` ends the program. */
export const Answer = { done: 0, stdout: 1, stderr: 2, fatal: 3 } as const;

/** The words of a construct's request. Its items are the payload, or lie at `items` if they are too many for it. */
export const ConstructWord = {
  location: 0,
  device: 1,
  count: 2,
  items: 3,
  bases: 4,
  region: 5,
  version: 6,
  teams: 7,
  threadLimit: 8,
  tripCount: 9,
} as const;

/** The words of one item. `index` is its place in the compiler's arrays, which the parts from its mapper share. */
export const ItemWord = { base: 0, begin: 1, size: 2, type: 3, name: 4, index: 5, role: 6 } as const;
export const ITEM_WORDS = 7;
export const Role = { plain: 0, hasMapper: 1, part: 2 } as const;

/** How many arguments of a library's function go in registers of each kind, and how many more may go on the stack. */
export const CallSlots = { integers: process.arch === 'arm64' ? 8 : 6, reals: 8, stack: 32 } as const;

/** A table's entries as C constants: `Request.copyBox` becomes `REQUEST_copyBox`. */
export function cConstants(tables: Record<string, Record<string, number>>): string {
  const constants = Object.entries(tables).flatMap(([prefix, table]) =>
    Object.entries(table).map(([name, value]) => `${prefix}_${name} = ${value}`),
  );
  return `enum { ${constants.join(', ')} };`;
}
