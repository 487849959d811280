// Makes a game's calls and writes each down, with its outcome at the moment when the caller learns of it.
// It also looks at each plain typed array as soon as the rules say that it has been written back.
import { factsOf, newNumber } from './history.js';

export const idOfPart = ({ cell, from, length }) => ({ cell: cell.id, from, length });
export const wholeOf = (cell) => idOfPart({ cell, from: 0, length: cell.id.length });

export class Scribe {
  /** The entry of each call and wait that has not settled. */
  unsettled = new Set();
  /** The plain cells that calls may still write, each with those calls. */
  writers = new Map();
  /** Signals that some caller may abort later. */
  armed = [];
  #history;
  #random;
  /** Counts the stretches of code between which the runtime's microtasks have run. */
  #stretch = 0;

  constructor(history, random) {
    this.#history = history;
    this.#random = random;
  }

  values(length) {
    const first = this.#random.bits();
    return new Int32Array(length).map((_, index) => Math.imul(first + index, 0x9e3779b1));
  }

  /** A caller waits for this after every `await`, so that each promise that has settled is written down before it goes on. */
  pause() {
    return new Promise((resolve) => {
      process.nextTick(() => resolve(this.#stretch++));
    });
  }

  refill(cell) {
    const values = this.values(cell.id.length);
    cell.array.set(values);
    this.#history.add('set', { part: wholeOf(cell), values });
  }

  look(cell) {
    this.#history.add('look', { part: wholeOf(cell), values: cell.array.slice() });
  }

  /** Makes a call that gives no promise. */
  give(name, lane, steps, act) {
    const stretch = lane && `${lane.id.name} ${lane.id.waits} ${this.#stretch}`;
    const call = this.#begin({ name, stretch }, lane, steps);
    try {
      act();
    } catch (error) {
      Object.assign(call, { error: factsOf(error), end: this.#history.entries.length, isOver: true });
    }
    this.#scribble(steps);
  }

  /**
   * Makes a call that gives a promise, and gives one that never rejects. `act` takes the options, which may have a signal
   * if it `takesSignal`. `resultOf` turns what it resolves to into the list to compare.
   */
  await(name, lane, steps, act, { takesSignal = false, resultOf = () => undefined } = {}) {
    const controller = takesSignal && this.#random.chance(0.3) && this.#newController();
    const isAbortedEarly = controller && this.#random.chance(0.05);
    if (isAbortedEarly) controller.abort();
    else if (lane) lane.id.waits++;
    const call = this.#begin({ name, isAwaited: true, signal: controller.key, isAbortedEarly }, lane, steps);
    const settle = (outcome) => {
      Object.assign(call, outcome, { end: this.#history.add('settle', { call }).at, isOver: true });
      this.#lookAtIdle();
    };
    const succeed = async (value) => {
      settle({});
      call.result = await resultOf(value);
    };
    const promise = act(controller ? { signal: controller.signal } : {});
    this.#scribble(steps);
    if (controller) this.#arm(controller);
    return this.#track(
      call,
      promise.then(succeed, (error) => settle({ error: factsOf(error) })),
    );
  }

  /** Waits for all of a lane's work. `wait` takes the options, and gives a promise unless it blocks. */
  finish(name, lane, wait, takesSignal = false) {
    const { id } = lane;
    id.waits++;
    const controller = takesSignal && this.#random.chance(0.25) && this.#newController();
    const finish = this.#history.add('finish', {
      name,
      lane: id,
      signal: controller.key,
      isOfEvent: name === 'event.finish',
    });
    const end = (error) => {
      finish.end = this.#history.add('finished', { finish }).at;
      if (controller && error?.cause?.key === controller.key) return Object.assign(finish, { isAborted: true });
      finish.errors = error
        ? [error, ...(error.later ?? [new Error('the error has no list `later`')])].map(factsOf)
        : [];
      for (const call of this.#history.entries.slice(0, finish.at)) {
        if (call.kind !== 'call') continue;
        // The default queue's finish also covers the reads of its context.
        if (
          call.name === 'read' &&
          name !== 'event.finish' &&
          lane.isDefault &&
          call.steps[0].reads[0].cell.context === id.context
        )
          call.isOver = true;
        if (call.lane !== id) continue;
        call.isOver = true;
        if (!call.isAwaited) call.end = Math.min(call.end ?? Infinity, finish.end);
      }
      this.#lookAtIdle();
    };
    try {
      const promise = wait(controller ? { signal: controller.signal } : {});
      if (!promise) return void end();
      if (controller) this.#arm(controller);
      return this.#track(
        finish,
        promise.then(() => end(), end),
      );
    } catch (error) {
      return void end(error);
    }
  }

  /** Lets a promise run beside the game. It may fail only if the driver does. */
  aside(name, promise) {
    return this.#track(this.#history.add('note', { name }), promise);
  }

  refused(error) {
    this.#history.add('refusal', { error: factsOf(error) });
  }

  #track(entry, promise) {
    this.unsettled.add(entry);
    return promise.catch((error) => this.refused(error)).finally(() => this.unsettled.delete(entry));
  }

  #begin(details, lane, steps) {
    const written = steps.map(({ reads = [], writes = [], ...rest }) => ({
      ...rest,
      reads: reads.map(idOfPart),
      writes: writes.map(idOfPart),
    }));
    const call = this.#history.add('call', { ...details, lane: lane?.id, steps: written });
    for (const { reads = [], writes = [] } of steps) {
      for (const { cell } of [...reads, ...writes]) cell.uses++;
      for (const { cell } of writes)
        if (cell.id.isPlain) this.writers.set(cell, [...(this.writers.get(cell) ?? []), call]);
    }
    return call;
  }

  /** A plain typed array that no pending call writes may be changed as soon as a call has taken it. */
  #scribble(steps) {
    for (const { cell } of steps.flatMap(({ reads = [] }) => reads)) {
      if (cell.id.isPlain && !this.writers.has(cell) && this.#random.chance(0.5)) this.refill(cell);
    }
  }

  #lookAtIdle() {
    for (const [cell, calls] of this.writers) {
      if (!calls.every(({ isOver }) => isOver)) continue;
      this.writers.delete(cell);
      this.look(cell);
      if (this.#random.chance(0.5)) this.refill(cell);
    }
  }

  #newController() {
    const [controller, key, history] = [new AbortController(), `signal ${newNumber()}`, this.#history];
    const abort = () => {
      history.add('note', { name: `abort ${key}` });
      controller.abort({ key });
    };
    return { key, signal: controller.signal, abort };
  }

  #arm({ abort }) {
    this.#random.choose([
      [2, abort],
      [1, () => setImmediate(abort)],
      [1, () => setTimeout(abort, 1)],
      [3, () => this.armed.push(abort)],
    ]);
  }
}
