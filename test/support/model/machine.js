// The model: a sequential machine in which each call takes effect at once.
//
// It plays a game's history afterwards. It then knows which calls an abort, a cancel or a failing driver could have hit,
// and holds every other call to one outcome.
import { describe, overlap } from './history.js';
import {
  DeviceMemory,
  Fault,
  faultsOf,
  firstDifference,
  hasSure,
  keysOf,
  mapRuns,
  NO_MARKS,
  PlainMemory,
  union,
  weaken,
} from './memory.js';
import { OPERATIONS } from './operations.js';
import { mayHaveLostWriteBack, stopsOf } from './races.js';
import { Reports } from './reports.js';

const isSamePart = (a, b) => a.cell === b.cell && a.from === b.from && a.length === b.length;

function combinations(lists) {
  return lists.reduce((all, list) => all.flatMap((start) => list.map((item) => [...start, item])), [[]]);
}

export class Machine {
  /** What the runtime did wrong. */
  problems = [];
  /** How many results were compared with known values, and how many calls rightly rejected for spoiled memory. */
  totals = { comparisons: 0, spoiled: 0 };
  /** Some problem is not one of a report that may still come. */
  isPastMending;
  #history;
  #memories = new Map();
  /** For each call that rejects, the marks that it saw, those that it found in each part, and whether it was stopped itself. */
  #rejections = new Map();
  /** Each time that a call has carried marks into a part. */
  #arrivals = [];
  #identities = new Map();
  #reports;

  constructor(history) {
    this.#history = history;
    this.#reports = new Reports(history, (entry, problem) => this.#complain(entry, problem));
    for (const entry of history.entries) this.#play(entry);
    this.isPastMending = this.problems.length > 0;
    for (const { call, keys } of this.#reports.unheard) this.#complain(call, `nobody heard of ${keys}`);
  }

  #complain(entry, problem) {
    this.problems.push(`${problem}, at ${describe(entry)}`);
  }

  #play(entry) {
    const { kind, part, values } = entry;
    if (kind === 'call') this.#call(entry);
    if (kind === 'settle' && entry.call.error) this.#reject(entry.call);
    if (kind === 'finish' && entry.errors) this.#reports.finish(entry);
    if (kind === 'told') this.#reports.told(entry);
    if (kind === 'refusal' && !this.#reports.isDriversFault(entry.error, entry.at))
      this.#complain(entry, entry.error.text);
    if (kind === 'set') this.#memoryOf(part).set(part, values);
    if (kind === 'look') this.#compare(entry, this.#memoryOf(part).look(part, values));
    for (const error of entry.errors ?? (entry.error ? [entry.error] : [])) this.#checkIdentity(entry, error);
  }

  #memoryOf({ cell }) {
    if (!this.#memories.has(cell))
      this.#memories.set(cell, new (cell.isPlain ? PlainMemory : DeviceMemory)(cell.length));
    return this.#memories.get(cell);
  }

  #compare(entry, difference) {
    this.totals.comparisons++;
    if (difference) this.#complain(entry, difference);
  }

  #checkIdentity(entry, { key, identity }) {
    if (!this.#identities.has(key)) this.#identities.set(key, identity);
    const isCopy = /^(index|signal)/.test(key) && this.#identities.get(key) !== identity;
    if (isCopy) this.#complain(entry, `the error for ${key} is not the original object`);
  }

  #call(call) {
    const stops = stopsOf(this.#history, call);
    const seen = new Set(stops.map(({ possible }) => possible));
    // A launch that cannot start drops those that follow it in its call.
    const unbuilt = [];
    const found = call.steps.flatMap((step) => {
      const fault = this.#step(call, step, [...stops, ...unbuilt], seen);
      if (step.op === 'unbuilt') unbuilt.push(fault);
      return call.error
        ? [...step.reads, ...step.writes].map((part) => [part, this.#memoryOf(part).marksIn(part)])
        : [];
    });
    this.#reports.stopped(call, stops);
    const { error } = call;
    if (!error) {
      if (call.isAwaited && hasSure(seen)) this.#complain(call, `it ended well despite ${keysOf(seen)}`);
      return;
    }
    const causes = call.isAwaited ? keysOf(seen) : stops.flatMap(({ key }) => (key === 'driver' ? key : []));
    if (!causes.includes(error.key)) this.#complain(call, `it failed without cause: ${error.text}`);
    const isStopped = stops.some(({ key }) => key === error.key);
    if (!isStopped && !call.steps.some(({ fault }) => fault === error.key)) this.totals.spoiled++;
    this.#rejections.set(call, { seen, found, isStopped });
  }

  /** Gives the step's own fault, if it has one. */
  #step(call, step, stops, seen) {
    const { op, reads, writes } = step;
    const replaces = op === 'fill' || op === 'copy';
    const marksIn = (parts) => union(...parts.map((part) => this.#memoryOf(part).marksIn(part)));
    const used = replaces ? reads : [...reads, ...writes];
    for (const mark of marksIn(used)) seen.add(mark);
    // A step that fails overwrites nothing, so its call may tell of an older fault there in place of its own.
    const spared = writes.filter(({ cell }) => stops.length > 0 || (cell.isPlain && seen.size > 0));
    for (const mark of weaken(marksIn(spared))) seen.add(mark);
    // A call that ends well has shown that its device arrays were not spoiled.
    const cleared = call.isAwaited && !call.error ? used.filter(({ cell }) => !cell.isPlain) : [];
    for (const part of cleared) this.#memoryOf(part).unmark(part);

    // A call that throws, or whose signal had aborted already, does nothing. A driver may do any part of one that it fails.
    const isSkipped = call.error !== undefined && (!call.isAwaited || call.isAbortedEarly);
    const isUnsure = isSkipped || (call.error?.key === 'driver' && stops.length > 0);
    const fault = step.fault && new Fault(step.fault);
    const own = new Set([...stops.map(({ possible }) => possible), ...(fault ? [fault.sure] : [])]);
    if (fault) seen.add(fault.sure);
    if (fault) this.#reports.fault(call, step, fault, stops.length === 0);
    const inherited = marksIn(reads);
    const copied = op === 'copy' && !reads[0].cell.isPlain && this.#memoryOf(reads[0]).marksAt(reads[0]);
    const inputs = combinations(reads.map((part) => this.#memoryOf(part).candidates(part)));
    const outputs = inputs.map((each) => OPERATIONS[op](step, ...each));

    for (const [index, part] of writes.entries()) {
      const memory = this.#memoryOf(part);
      const before = memory.marksAt(part);
      const spoil = (old, ofSource) => {
        // A copy that is stopped spoils all of its destination, and may name any fault of its source for that.
        const added = union(own, copied ? ofSource : inherited, stops.length > 0 ? weaken(inherited) : NO_MARKS);
        const kept = !replaces ? old : stops.length > 0 || isUnsure ? weaken(old) : NO_MARKS;
        return union(kept, isUnsure ? weaken(added) : added);
      };
      const marks = mapRuns(spoil, before, copied || before);
      const carried = marksIn(reads.filter((read) => !isSamePart(read, part) || memory.isPatchy(part)));
      if (carried.size > 0) this.#arrivals.push({ at: call.at, part, marks: carried });
      const candidates = outputs.map((each) => each[index]);
      if (part.cell.isPlain) this.#writeBack(call, step, part, { candidates, marks, stops, isSkipped });
      else {
        memory.setMarks(part, marks);
        if (!isSkipped) memory.store(part, isUnsure ? [...candidates, ...memory.candidates(part)] : candidates);
      }
    }
    const expected = outputs[0][writes.length];
    const isKnown = expected && (expected.length === 0 || !expected.every(Number.isNaN));
    if (call.result && isKnown) this.#compare(call, firstDifference(call.result, expected));
    return fault;
  }

  #writeBack(call, step, part, { candidates, marks, stops, isSkipped }) {
    const all = union(...new Set(marks));
    const mayBeLost = stops.length > 0 || (all.size > 0 && mayHaveLostWriteBack(this.#history, call, keysOf(all)));
    const isSafe = !isSkipped && !hasSure(all) && !mayBeLost;
    // A run may also reject for its other output, which does not spoil this one.
    const isTheCause = step.writes.length === 1 || stops.some(({ key }) => key === call.error?.key);
    const isLost = isSkipped || (call.isAwaited && call.error?.key !== 'driver' && isTheCause);
    const fates = marks.map((each) => (isSafe ? 'kept' : isLost || hasSure(each) ? 'lost' : 'doubtful'));
    const memory = this.#memoryOf(part);
    memory.writeBack(part, candidates, fates, { stretch: call.stretch, mayShow: stops.length > 0 && !isSkipped });
    // The marks are on the device copy, which goes when the runtime sees that the command is over.
    memory.setMarks(part, Array(part.length).fill(isSafe ? NO_MARKS : weaken(union(all, memory.marksIn(part)))));
    if (!isSafe && !call.isAwaited)
      this.#reports.loss(call, keysOf(all), hasSure(all) && !step.fault && stops.length === 0);
  }

  #reject(call) {
    const { seen, found, isStopped } = this.#rejections.get(call);
    this.#reports.rejected(
      call,
      faultsOf(seen),
      found.map(([part]) => part),
    );
    if (isStopped && call.error.key === call.signal) return;
    for (const [part, marks] of found) {
      // The error of a cancel or of the driver may be the call's own, which clears nothing, or that of an array.
      const doubted = isStopped ? faultsOf(marks) : this.#perhapsUnseen(call, part, marks);
      this.#memoryOf(part).clear(part, marks, doubted);
    }
  }

  /**
   * A call sees only the first fault of each byte, and an abort is a fault of each command that it stops. So unless the
   * call surely found just one, what later calls have carried into the part may be a fault that it did not see.
   */
  #perhapsUnseen(call, part, found) {
    if (found.size === 1 && hasSure(found)) return new Set();
    const since = this.#arrivals.filter((arrival) => arrival.at > call.at && overlap(arrival.part, part));
    return faultsOf(union(...since.map(({ marks }) => marks)));
  }
}
