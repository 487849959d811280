// The model's memory. Each element has a value, which is NaN where the rules do not say, and a set of marks.
//
// A mark says that a fault has spoiled the element, surely or possibly. A mark is only possible where the rules allow
// two outcomes, as when an abort races with the work. The value is then the one that the element has if it is not spoiled.

export const NO_MARKS = new Set();
/** With more outcomes than this, an element of a plain typed array is taken as unknown. */
const MOST_CANDIDATES = 16;

export class Fault {
  sure = { fault: this, isSure: true };
  possible = { fault: this, isSure: false };

  constructor(key) {
    this.key = key;
  }
}

export function union(...sets) {
  const filled = sets.filter(({ size }) => size > 0);
  return filled.length > 1 ? new Set(filled.flatMap((set) => [...set])) : (filled[0] ?? NO_MARKS);
}

export const weaken = (marks) => union(new Set([...marks].map(({ fault }) => fault.possible)));
export const hasSure = (marks) => [...marks].some(({ isSure }) => isSure);
export const faultsOf = (marks) => new Set([...marks].map(({ fault }) => fault));
export const keysOf = (marks) => [...marks].map(({ fault }) => fault.key);

/** Neighbours share their sets of marks, so this calls `change` once for each run of elements. */
export function mapRuns(change, first, second = first) {
  const results = Array(first.length);
  for (let at = 0; at < first.length; at++) {
    const isSame = at > 0 && first[at] === first[at - 1] && second[at] === second[at - 1];
    results[at] = isSame ? results[at - 1] : change(first[at], second[at]);
  }
  return results;
}

export function firstDifference(actual, expected) {
  if (actual.length !== expected.length) return `the length is ${actual.length}, not ${expected.length}`;
  const index = expected.findIndex((value, at) => value !== actual[at] && !Number.isNaN(value));
  return index < 0 ? undefined : `element ${index} is ${actual[index]}, not ${expected[index]}`;
}

class Memory {
  constructor(length) {
    this.marks = Array(length).fill(NO_MARKS);
  }

  marksAt({ from, length }) {
    return this.marks.slice(from, from + length);
  }

  marksIn(part) {
    return union(...this.#runsIn(part));
  }

  isPatchy(part) {
    return this.#runsIn(part).length > 1;
  }

  #runsIn({ from, length }) {
    const runs = [this.marks[from]];
    for (let at = from + 1; at < from + length; at++)
      if (this.marks[at] !== this.marks[at - 1]) runs.push(this.marks[at]);
    return runs;
  }

  setMarks({ from }, marks) {
    for (let at = 0; at < marks.length; at++) this.marks[from + at] = marks[at];
  }

  unmark({ from, length }) {
    this.marks.fill(NO_MARKS, from, from + length);
  }

  /**
   * Clears the faults of the marks that a call found, and perhaps does for those that are `doubted`. What a command left that may
   * have been stopped is unknown from then on.
   */
  clear(part, found, doubted) {
    const [before, faults] = [this.marksAt(part), faultsOf(found)];
    const isGarbled = mapRuns((marks) => [...marks].some((mark) => faults.has(mark.fault) && !mark.isSure), before);
    for (let at = 0; at < part.length; at++) if (isGarbled[at]) this.forget(part.from + at);
    const rest = (mark) => {
      if (!faults.has(mark.fault)) return mark;
      return doubted.has(mark.fault) ? mark.fault.possible : [];
    };
    this.setMarks(
      part,
      mapRuns((marks) => union(new Set([...marks].flatMap(rest))), before),
    );
  }
}

export class DeviceMemory extends Memory {
  #values;

  constructor(length) {
    super(length);
    this.#values = new Float64Array(length).fill(Number.NaN);
  }

  candidates({ from, length }) {
    return [this.#values.slice(from, from + length)];
  }

  /** An element is known only where all the candidates agree. */
  store({ from }, [first, ...others]) {
    const agree = (value, at) => (others.every((other) => other[at] === value) ? value : Number.NaN);
    this.#values.set(others.length > 0 ? first.map(agree) : first, from);
  }

  set(part, values) {
    this.store(part, [values]);
  }

  forget(index) {
    this.#values[index] = Number.NaN;
  }

  /** A view shows spoiled memory as it is, so only the other elements are compared. */
  look(part, actual) {
    const [values] = this.candidates(part);
    return firstDifference(
      actual,
      values.map((value, at) => (this.marks[part.from + at].size > 0 ? Number.NaN : value)),
    );
  }
}

function merge(...lists) {
  const all = [...new Set(lists.flat())];
  return all.length > MOST_CANDIDATES || all.includes(Number.NaN) ? [Number.NaN] : all;
}

/**
 * A plain typed array. A call sees its device copy while a command that writes it is pending, and the array itself after
 * that. The two differ only once a write-back may have been lost, so each element has a list of candidates for both.
 */
export class PlainMemory extends Memory {
  /** What the array may hold once its write-backs are over. */
  #home = [];
  /** What the next call may see. */
  #seen = [];
  /** For each stretch of calls whose write-backs may be merged, all that the array would hold after any of them. */
  #merged = new Map();

  candidates({ from, length }) {
    const lists = this.#seen.slice(from, from + length);
    const most = lists.reduce((count, list) => Math.max(count, list.length), 1);
    return Array.from({ length: most }, (_, which) => Float64Array.from(lists, (list) => list[which] ?? list[0]));
  }

  /**
   * `fates` says for each element whether its write-back is 'kept', 'lost' or 'doubtful'. With `mayShow`, later calls
   * may see even a result that is lost. `stretch` names the calls that can lose their write-backs with this one.
   */
  writeBack({ from }, candidates, fates, { stretch, mayShow }) {
    const earlier = this.#merged.get(stretch) ?? [...this.#home];
    for (const [at, fate] of fates.entries()) {
      const [index, results] = [from + at, merge(candidates.map((values) => values[at]))];
      if (fate === 'kept') [this.#home[index], this.#seen[index]] = [results, results];
      if (fate === 'doubtful') this.#home[index] = merge(this.#home[index], results);
      if (fate === 'lost' && mayShow) this.#seen[index] = merge(this.#seen[index], results);
    }
    if (fates.some((fate) => fate !== 'kept')) {
      this.#home = this.#home.map((list, index) => merge(list, earlier[index]));
      this.#seen = this.#seen.map((list, index) => merge(list, this.#home[index]));
    }
    if (stretch)
      this.#merged.set(
        stretch,
        earlier.map((list, index) => merge(list, this.#home[index])),
      );
  }

  /** Nothing that writes the array is pending. */
  set(part, values) {
    for (const [at, value] of values.entries()) this.#home[part.from + at] = [value];
    this.#seen = [...this.#home];
    this.#merged.clear();
    this.unmark(part);
  }

  forget(index) {
    this.#seen[index] = [Number.NaN];
  }

  look(part, actual) {
    const index = actual.findIndex((value, at) => ![value, Number.NaN].some((each) => this.#home[at].includes(each)));
    const difference =
      index < 0 ? undefined : `element ${index} is ${actual[index]}, not ${this.#home[index].join(' or ')}`;
    this.set(part, actual);
    return difference;
  }
}
