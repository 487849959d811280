/** Gives a call its place among the uses of its arrays, as a task of the scheduler, and stages what MPI cannot reach. */
import { constants } from 'node:buffer';
import { OffloadError } from '../core/error.js';
import { copyBytes } from '../runtime/bytes.js';
import type { Region } from '../runtime/memory/block.js';
import type { DeviceMemory } from '../runtime/memory/device-memory.js';
import { Batch } from '../runtime/schedule/batch.js';
import { Command, type Steps } from '../runtime/schedule/command.js';
import { queueEndingIn } from '../runtime/schedule/events.js';
import { submit } from '../runtime/schedule/submit.js';
import { pollForUser } from '../runtime/schedule/waits.js';
import type { Job } from './job.js';
import type { Pointer } from './library.js';
import type { Data } from './messages.js';
import { type Exchange, Signal } from './progress.js';

/** An array of a call, and the memory that stands for it. */
export class Operand implements Data {
  readonly array: Region;
  readonly mode: 'read' | 'update' | 'replace';
  readonly bytes: number;
  /** The call writes some of the same memory, so this is read from a copy. */
  overlaps = false;
  readonly #takesDeviceMemory: boolean;
  #staging: Region | undefined;

  constructor(array: Region, mode: Operand['mode'], takesDeviceMemory: boolean) {
    this.array = array;
    this.mode = mode;
    this.bytes = array.bytes;
    this.#takesDeviceMemory = takesDeviceMemory && array.block.kind === 'device';
  }

  get isStaged(): boolean {
    return this.#staging !== undefined;
  }

  get needsStaging(): boolean {
    return this.overlaps || (!this.array.isTouchable && !this.#takesDeviceMemory);
  }

  at(offset: number): Pointer {
    const region = (this.#staging ?? this.array).part(offset, Math.min(this.bytes - offset, constants.MAX_LENGTH));
    return region.mapped ?? region.address!;
  }

  *stage(): Steps {
    const { array } = this;
    const { memory } = array.block;
    const staging = memory.allocateScratch('host', array.bytes);
    try {
      if (this.mode !== 'replace') yield* copy(staging, array);
      this.#staging = staging;
    } finally {
      if (!this.#staging) staging.block.release();
    }
  }

  *unstage(): Steps {
    if (this.#staging && this.mode !== 'read') yield* copy(this.array, this.#staging);
  }

  release(): void {
    this.#staging?.block.release();
    this.array.block.release();
  }
}

function* copy(to: Region, from: Region): Steps {
  const { transfers } = to.block.memory;
  if (to.bytes === 0) return;
  if (!to.isTouchable || !from.isTouchable) yield transfers.move([{ kind: 'copy', to, from, bytes: to.bytes }]);
  else yield* transfers.download(from, (piece, offset) => copyBytes(to.part(offset, piece.length).mapped!, piece));
}

export interface Call {
  name: string;
  operands: readonly Operand[];
  /** With an error, the call has failed here, and the exchange only tells the other ranks. */
  exchange(failure: Error | undefined, isAccepted: () => void): Exchange;
  /** It need not wait for its peer: after a while its data is copied aside, and the exchange goes on by itself. */
  mayLeave?: boolean;
}

/** A receiver that is this late may itself be waiting in a send. */
const PATIENCE_MS = 20;

class Task {
  readonly #job: Job;
  readonly #memory: DeviceMemory;
  readonly #call: Call;
  /** The task and its exchange each use the operands. */
  #users = 2;
  #hasStarted = false;
  #isAccepted = false;
  #hasLeft = false;
  #error: Error | undefined;
  readonly #ended: Signal;

  constructor(job: Job, call: Call) {
    this.#job = job;
    this.#memory = call.operands[0].array.block.memory;
    this.#call = call;
    this.#ended = new Signal(job.progress);
  }

  /** Each call has a stream of its own, since one that waits for a peer must not hold up another. */
  submit(): Promise<void> {
    const { operands } = this.#call;
    const [stream, batch] = [this.#memory.createTaskStream(), new Batch()];
    const help = () => pollForUser(stream);
    const exposed = operands.map(({ array }) => array.block).filter((block) => block.isExposed);
    for (const block of exposed) block.noteNativeUses();
    const command = new Command({
      accesses: operands.map(({ array, mode }) => array.access(mode)),
      after: exposed.flatMap(({ context }) => context.unnamedUses(true)),
      steps: this.#steps(),
      delivers: true,
      onRetire: ({ fault }) => {
        this.#job.progress.whileBlocked.delete(help);
        if (!this.#hasStarted) this.#start(fault!.error);
        this.#release();
      },
    });
    for (const { array } of operands) array.block.retain();
    this.#job.unstarted++;
    this.#job.progress.whileBlocked.add(help);
    submit(stream, command, batch);
    stream.close();
    return batch.finish();
  }

  *#steps(): Steps {
    const { operands, mayLeave, name } = this.#call;
    for (const operand of operands) if (operand.needsStaging) yield* operand.stage();
    this.#start(undefined);
    if (mayLeave) yield* this.#waitForPeer();
    if (!this.#hasLeft) yield* this.#until(this.#ended);
    const error = this.#error;
    if (error) throw error instanceof OffloadError ? new OffloadError(error.code, `${name}: ${error.message}`) : error;
    for (const operand of operands) yield* operand.unstage();
  }

  *#waitForPeer(): Steps {
    const { progress } = this.#job;
    const isAnswered = () => this.#isAccepted || this.#ended.isSet;
    const [moment, deadline] = [new Signal(progress), performance.now() + PATIENCE_MS];
    const wait = function* (): Exchange {
      yield () => isAnswered() || performance.now() > deadline;
    };
    progress.start(wait(), () => moment.set());
    yield* this.#until(moment);
    const [operand] = this.#call.operands;
    if (!isAnswered() && !operand.isStaged) yield* this.#copyAside(operand);
    this.#hasLeft = !isAnswered();
  }

  /** Without the memory for a copy, the call goes on waiting. */
  *#copyAside(operand: Operand): Steps {
    try {
      yield* operand.stage();
    } catch (error) {
      if ((error as OffloadError).code !== 'OUT_OF_MEMORY') throw error;
      this.#isAccepted = true;
    }
  }

  *#until(signal: Signal): Steps {
    if (signal.isSet) return;
    const stream = this.#memory.createTaskStream(queueEndingIn(signal));
    const command = submit(stream, new Command({}));
    stream.close();
    yield command;
  }

  #start(failure: Error | undefined): void {
    const [job, { name }] = [this.#job, this.#call];
    this.#hasStarted = true;
    job.unstarted--;
    const exchange = this.#call.exchange(failure, () => {
      this.#isAccepted = true;
    });
    job.progress.start(exchange, (error) => {
      this.#error = error;
      // A receiver that turned the message down has had the error itself.
      const isLost = error instanceof OffloadError && error.code === 'DRIVER_ERROR';
      if (isLost) job.fail(`${name}: ${error.message}`);
      this.#ended.set();
      this.#release();
    });
  }

  #release(): void {
    if (--this.#users === 0) for (const operand of this.#call.operands) operand.release();
  }
}

export function submitCall(job: Job, call: Call): Promise<void> {
  return new Task(job, call).submit();
}
