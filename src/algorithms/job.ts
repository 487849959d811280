import type { ElementType } from '../core/types.js';
import type { Kernel } from '../language/kernel.js';
import type { MemoryKind } from '../plugins/contract.js';
import { type Context, type Home, stateOfContext } from '../runtime/context.js';
import type { Device } from '../runtime/device.js';
import { stateOfDevice } from '../runtime/device-state.js';
import type { Range } from '../runtime/launch/range.js';
import { DeviceArray, followWaitingRuns } from '../runtime/memory/array.js';
import type { Block } from '../runtime/memory/block.js';
import type { DeviceMemory } from '../runtime/memory/device-memory.js';
import { prepareKernel } from '../runtime/program/resolve.js';
import type { Claim } from '../runtime/queue/faults.js';
import { openSlice } from '../runtime/queue/operands.js';
import { type Queue, stateOfQueue } from '../runtime/queue/queue.js';
import { memoise } from './memoise.js';

const GPU_GROUP_SIZE = 256;

/** A GPU goes through a large array in this time, and a turn of the event loop would add much to it. */
const GPU_SPIN_MS = 0.25;

const privateQueue = memoise((context: Context, device: Device) => context.createQueue({ device }));

/**
 * One call of an algorithm: its commands and its scratch memory. Commands are noted first, so that `run` can build
 * their kernels without blocking and then enqueue them all at once, with no other caller's between them.
 */
export class Job {
  readonly device: Device;
  /** A CPU does best with groups of one work-item, each of which takes a long stretch of the array in order. */
  readonly isSerial: boolean;
  /** For work-items that share a stretch of the array. A power of two. */
  readonly groupSize: number;
  readonly #operation: string;
  readonly #home: Home;
  readonly #memory: DeviceMemory;
  readonly #operands: Block[];
  readonly #owned = new Set<DeviceArray>();
  readonly #kernels = new Set<Kernel>();
  readonly #commands: ((queue: Queue) => void)[] = [];

  /** Gives what `work` does, and frees every array of the job but that. */
  static async over<T>(operation: string, arrays: readonly DeviceArray[], work: (job: Job) => Promise<T>): Promise<T> {
    followWaitingRuns(arrays);
    const job = new Job(operation, arrays);
    try {
      const result = await work(job);
      job.#owned.delete(result as DeviceArray);
      return result;
    } finally {
      for (const array of job.#owned) array.dispose();
    }
  }

  private constructor(operation: string, arrays: readonly DeviceArray[]) {
    const [{ context, device }] = arrays;
    this.device = device;
    this.isSerial = device.info.type === 'cpu';
    this.groupSize = this.isSerial ? 1 : Math.min(GPU_GROUP_SIZE, 2 ** Math.floor(Math.log2(device.info.maxGroupSize)));
    this.#operation = operation;
    this.#home = { context, device };
    this.#memory = stateOfContext(context).memoryOf(stateOfDevice(device));
    this.#operands = arrays.map((array) => openSlice(operation, 'an array', array).block);
  }

  /** An array that may hold anything. */
  alloc<T extends ElementType>(type: T, length: number, kind: MemoryKind = 'device'): DeviceArray<T> {
    const block = this.#memory.allocateBlock(this.#operation, kind, length * type.size);
    return this.own(new DeviceArray(this.#home, { block }, type, length));
  }

  own<T extends DeviceArray>(array: T): T {
    this.#owned.add(array);
    return array;
  }

  /** The same memory, as elements of another type. */
  reinterpret<T extends ElementType>(
    array: DeviceArray,
    type: T,
    length = array.byteLength / type.size,
  ): DeviceArray<T> {
    const { offset } = openSlice(this.#operation, 'an array', array);
    return new DeviceArray(this.#home, { whole: array, offset }, type, length);
  }

  launch(kernel: Kernel, range: Range, args: readonly unknown[]): void {
    this.#kernels.add(kernel);
    this.enqueue((queue) => stateOfQueue(queue, this.#operation).launch(this.#operation, kernel, range, args));
  }

  launchGroups(kernel: Kernel, groups: number, groupSize: number, args: readonly unknown[]): void {
    this.launch(kernel, { global: groups * groupSize, local: groupSize }, args);
  }

  enqueue(command: (queue: Queue) => void): void {
    this.#commands.push(command);
  }

  /**
   * Runs the commands so far, after the operands' last use on any queue. As `read` does, it rejects if that use faulted
   * and nobody has heard of it.
   */
  async run(): Promise<void> {
    const { context, device } = this.#home;
    const queue = context === device.context ? device.queue : privateQueue(context, device);
    const { timeline } = stateOfQueue(queue, this.#operation);
    const spoilsOperand: Claim = ({ blocks }) => this.#operands.some((block) => blocks?.includes(block));
    const builds = [...this.#kernels].map((kernel) => prepareKernel(this.#operation, this.#memory, kernel));
    const uses = this.#operands.flatMap((block) => block.uses()).filter((use) => use.timeline !== timeline);
    const waits = uses.map((use) => use.timeline.wait(use.ticket, { claims: spoilsOperand }));
    if (waits.length > 0 || builds.some(Boolean)) await Promise.all([...builds, ...waits]);

    const before = timeline.submitted;
    for (const command of this.#commands.splice(0)) command(queue);
    const claims: Claim = (fault) => fault.ticket > before || spoilsOperand(fault);
    await timeline.wait(timeline.submitted, { claims, spinMs: this.isSerial ? undefined : GPU_SPIN_MS });
  }
}
