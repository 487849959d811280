// What happened in a game, in order. It is plain data, so that it keeps no array, queue or error alive.
//
// kind      what happened
// call      A call was made. It has `steps`, and a `lane` unless it is on no queue. If it gave a promise, it `isAwaited`.
// settle    The promise of a `call` settled. The call then has a `result` or an `error`.
// finish    A wait for a `lane` began. Once it has ended it has `errors`, or it `isAborted`.
// finished  That wait ended.
// cancel    A `lane` was cancelled.
// told      An `error` went to the onError of a `lane`, or of a context, or became an unhandled rejection.
// refusal   A call that has no steps failed with an `error`.
// look, set The game saw or stored `values` in a `part` of a plain typed array or a view.
// note      Something that changes no result.

const DRIVER_CODES = ['DRIVER_ERROR', 'OUT_OF_MEMORY', 'DEVICE_LOST', 'BUILD_FAILED'];

/** Past the end of every array. No two faults of a process share a number, so that an error shows where it came from. */
let nextNumber = 100_000_000;
const identities = new WeakMap();

export const newNumber = () => nextNumber++;

/** The key of an error names its cause: a bad index, a kernel that cannot be built, a signal, a cancel or the driver. */
function keyOf({ code, message, cause }) {
  const [, number] = /(?:index |broken_)(\d{9})/.exec(message) ?? [];
  if (code === 'OUT_OF_BOUNDS' && number) return `index ${number}`;
  if (code === 'BUILD_FAILED' && number) return `build ${number}`;
  if (code === 'ABORTED') return cause?.key ?? 'cancel';
  return DRIVER_CODES.includes(code) ? 'driver' : 'unexpected';
}

export function factsOf(given) {
  // A finish throws a copy of an error that another finish has given a list of later faults.
  const error = given.later && given.code && given.cause?.code === given.code ? given.cause : given;
  if (!identities.has(error)) identities.set(error, newNumber());
  const key = keyOf(error);
  return {
    key,
    identity: identities.get(error),
    text: key === 'unexpected' ? error.stack : `${error.code}: ${error.message}`,
  };
}

export const overlap = (a, b) => a.cell === b.cell && a.from < b.from + b.length && b.from < a.from + a.length;
export const describePart = ({ cell, from, length }) => `${cell.name}[${from}..${from + length}]`;

function describeStep({ op, reads, writes, fault }) {
  return `${op}(${writes.map(describePart)} <- ${reads.map(describePart)})${fault ? ` ${fault}` : ''}`;
}

export function describe({ at, kind, name, lane, steps = [], signal, part, call, finish, ...rest }) {
  const { error, errors = [], isAborted } = call ?? finish ?? rest;
  const outcome = [error, ...errors].flatMap((each) => each?.key ?? []).join(', ') || (isAborted && 'aborted');
  const words = [
    kind,
    (call ?? finish)?.at,
    name,
    lane?.name,
    signal,
    ...steps.map(describeStep),
    part && describePart(part),
  ];
  return `${at}: ${[...words, outcome && `=> ${outcome}`].filter((word) => word || word === 0).join(' ')}`;
}

export class History {
  entries = [];
  /** The first number of this game. An error with a lower one is late news of an earlier game. */
  firstNumber = newNumber();
  /** The places between which the driver failed on purpose, and whether the device `isLost` from then on. */
  failure;

  add(kind, details) {
    const entry = { kind, at: this.entries.length, ...details };
    this.entries.push(entry);
    return entry;
  }
}
