/** A queue's copies of the inputs that a launch would overwrite while it reads them. */
import type { Launcher } from '../launch/launcher.js';
import { regionOf } from '../launch/overlaps.js';
import type { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { sending } from '../schedule/send.js';
import type { QueueState } from './queue-state.js';
import { copyOfArgument } from './transfer-steps.js';

interface Scratch {
  readonly region: Region;
  /** The pending launches that read it. */
  readers: number;
}

export function allocateCopy(operation: string, memory: DeviceMemory, launcher: Launcher, input: number): Region {
  const { name, layout } = launcher.kernel;
  const subject = `${operation} of ${name}: the copy of ${layout.bindings[input].label}, which overlaps a written array`;
  return memory.allocate(subject, 'device', regionOf(launcher, input).bytes);
}

export class InputCopies {
  readonly #queue: QueueState;
  /** By argument. Pending launches take turns with the same memory, so a long run of them needs no more than one does. */
  readonly #latest: (Scratch | undefined)[] = [];

  constructor(queue: QueueState) {
    this.#queue = queue;
  }

  /** Submits a copy of each of `inputs`, and then the launch, which reads those. */
  launch(operation: string, launcher: Launcher, inputs: readonly number[]): void {
    const queue = this.#queue;
    const { stream } = queue;
    const taken: Scratch[] = [];
    try {
      for (const input of inputs) taken.push(this.#take(operation, launcher, input));
      for (const [at, input] of inputs.entries()) {
        const from = regionOf(launcher, input);
        const to = taken[at].region.part(0, from.bytes);
        const { accesses, parts } = copyOfArgument(to, from);
        queue.submit({ accesses, send: sending(parts), isCall: false });
        launcher.place(input, to);
      }
      queue.launches.submit(launcher, queue.batch);
    } finally {
      stream.after(stream.submitted, () => {
        for (const [at, scratch] of taken.entries()) this.#giveBack(scratch, inputs[at]);
      });
    }
  }

  #take(operation: string, launcher: Launcher, input: number): Scratch {
    let scratch = this.#latest[input];
    if (!scratch || scratch.region.bytes < regionOf(launcher, input).bytes) {
      scratch = { region: allocateCopy(operation, this.#queue.memory, launcher, input), readers: 0 };
      this.#latest[input] = scratch;
    }
    scratch.readers++;
    return scratch;
  }

  #giveBack(scratch: Scratch, input: number): void {
    if (--scratch.readers > 0) return;
    if (this.#latest[input] === scratch) this.#latest[input] = undefined;
    scratch.region.block.release();
  }
}
