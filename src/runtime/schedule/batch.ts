/** The commands of one `run`, `batch`, `read` or `write`. They share a promise, which rejects only for their own data. */

import { aborted } from '../checks.js';
import type { Command, Fence } from './command.js';
import { afterAll } from './events.js';
import type { Fault } from './faults.js';
import { clock, earliestOf, hearAll, isLostWork, listeners, withLater } from './faults.js';
import { stop } from './lifecycle.js';
import type { Access } from './storage.js';
import type { Waiter } from './waits.js';
import { wait } from './waits.js';

export class Batch {
  /** When its rejection was delivered. That clears what it has seen, for the commands that are submitted later. */
  rejectedAt = Infinity;
  /** False once it has ended in any other way. */
  mayReject = true;
  readonly #commands: Command[] = [];
  #end: Fence | undefined;
  #firstSequence = Infinity;
  #lastSequence = 0;
  #faults: Set<Fault> | undefined;
  readonly #spoiled: Access[] = [];
  #waiter: Waiter | undefined;
  #abortedWith: Error | undefined;

  /** The command that is added last must retire last. */
  add(command: Command): void {
    this.#commands.push(command);
    this.#end = { stream: command.stream, position: command.position };
    this.#firstSequence = Math.min(this.#firstSequence, command.sequence);
    this.#lastSequence = command.sequence;
  }

  beginsAfter(sequence: number): boolean {
    return sequence < this.#firstSequence;
  }

  /** Notes a fault of its own, or one that it has met in memory that it uses. */
  note(fault: Fault, access?: Access): void {
    this.#faults ??= new Set();
    this.#faults.add(fault);
    if (access) this.#spoiled.push(access);
  }

  /** It has met a fault, and nothing is left that an abort could stop. */
  get mustReject(): boolean {
    const isOver = listeners.has(this) && this.#end!.stream.completed >= this.#end!.position;
    return this.rejectedAt < Infinity || (this.mayReject && isOver && this.#faults !== undefined);
  }

  expects(fault: Fault): boolean {
    return this.#isTelling(fault) || this.#pending.some(({ accesses }) => fault.touches(accesses));
  }

  /** Waits for its commands. It rejects in a later microtask at the soonest, so calls that follow at once reject too. */
  async finish<Result = void>(signal?: AbortSignal, spinMs?: number, result?: Result): Promise<Result> {
    const abort = signal && (() => this.abort(aborted(signal, 'the work')));
    if (abort) signal.addEventListener('abort', abort);
    if (signal?.aborted) abort!();
    listeners.add(this);
    try {
      if (this.#abortedWith) throw this.#abortedWith;
      await (this.#end && wait(this.#end, undefined, undefined, spinMs, (waiter) => (this.#waiter = waiter)));
    } catch (error) {
      this.mayReject = false;
      if (error !== this.#abortedWith) this.#tell();
      throw error;
    } finally {
      listeners.delete(this);
      // Spoiled memory refers to this object, and a command's steps may refer to the array that owns that memory.
      this.#commands.length = 0;
      this.#waiter = undefined;
      if (abort) signal.removeEventListener('abort', abort);
    }
    this.mayReject = this.#faults !== undefined;
    if (!this.#faults) return result as Result;
    this.rejectedAt = clock.now;
    const { error } = (earliestOf([...this.#faults].filter(isLostWork)) ?? earliestOf(this.#faults))!;
    const news = this.#tell();
    throw news.some((other) => other !== error) ? withLater(error, news) : error;
  }

  /** Stops its commands, unless only write-backs are left, and rejects once none is half done. */
  abort(error: Error): void {
    if (this.#abortedWith) return;
    this.#end?.stream.refresh();
    const pending = this.#pending;
    if (pending.every(({ work, joins }) => work.delivers || joins)) return;
    this.#abortedWith = error;
    this.mayReject = false;
    for (const command of pending.reverse()) stop(command, error)?.hear();
    // A fault that one of its commands has had already is dropped too.
    hearAll((fault) => this.#faults?.has(fault) === true && fault.sequence >= this.#firstSequence);
    const writingBack = pending.filter(({ work, hasBegunSteps }) => work.delivers && hasBegunSteps);
    afterAll(writingBack, () => this.#waiter?.end(error));
  }

  /** A command that has retired may already serve another batch. */
  get #pending(): Command[] {
    return this.#commands.filter((command) => command.batch === this);
  }

  #isTelling(fault: Fault): boolean {
    if (!this.#faults) return false;
    return this.#faults.has(fault) || (fault.sequence <= this.#lastSequence && fault.touches(this.#spoiled));
  }

  /** Gives the errors that the user had not heard of. */
  #tell(): Error[] {
    const news = hearAll((fault) => this.#isTelling(fault));
    for (const fault of this.#faults ?? []) fault.hear();
    return news.sort((a, b) => a.sequence - b.sequence).map(({ error }) => error);
  }
}
