import { floorToPowerOfTwo } from '../core/numbers.js';
import type { ElementType } from '../core/types.js';
import type { Kernel } from '../language/kernel.js';
import type { MemoryKind } from '../plugins/contract.js';
import type { Context, Home } from '../runtime/context.js';
import type { Device } from '../runtime/device.js';
import type { Range } from '../runtime/launch/range.js';
import { DeviceArray, followWaitingRuns } from '../runtime/memory/array.js';
import type { Block } from '../runtime/memory/block.js';
import type { DeviceMemory } from '../runtime/memory/device-memory.js';
import { prepareKernel } from '../runtime/program/resolve.js';
import type { Claim, Fault } from '../runtime/queue/faults.js';
import { openSlice } from '../runtime/queue/operands.js';
import { type Queue, stateOfQueue } from '../runtime/queue/queue.js';
import type { Timeline } from '../runtime/queue/timeline.js';
import { memoise } from './memoise.js';

const GPU_GROUP_SIZE = 256;

/** A GPU goes through a large array in this time, and a turn of the event loop would add much to it. */
const GPU_SPIN_MS = 0.25;

const privateQueue = memoise((context: Context, device: Device) => context.createQueue({ device }));

interface Launch {
  kernel: Kernel;
  range: Range;
  args: readonly unknown[];
}

type Command = Launch | ((queue: Queue) => void);

/**
 * One call of an algorithm: its commands and its scratch memory. Commands are noted first, so that `run` can build
 * their kernels without blocking and then enqueue them all at once, with no other caller's between them.
 *
 * The device idles until the first launch, and this code seldom runs often enough for the engine to optimise it. So
 * the way there keeps to indexed loops and makes few objects.
 */
export class Job {
  readonly device: Device;
  /** A CPU does best with groups of one work-item, each of which takes a long stretch of the array in order. */
  readonly isSerial: boolean;
  /** For work-items that share a stretch of the array. A power of two. */
  readonly groupSize: number;
  readonly #operation: string;
  readonly #context: Context;
  readonly #memory: DeviceMemory;
  readonly #operands: Block[] = [];
  readonly #owned: DeviceArray[] = [];
  #commands: Command[] = [];

  /** Gives what `work` does, and frees every array of the job but that. */
  static async over<T>(operation: string, arrays: readonly DeviceArray[], work: (job: Job) => Promise<T>): Promise<T> {
    followWaitingRuns(arrays);
    const job = new Job(operation, arrays);
    let result: T | undefined;
    try {
      result = await work(job);
      return result;
    } finally {
      for (let at = 0; at < job.#owned.length; at++) if (job.#owned[at] !== result) job.#owned[at].dispose();
    }
  }

  private constructor(operation: string, arrays: readonly DeviceArray[]) {
    const { context, device } = arrays[0];
    const { type, maxGroupSize } = device.info;
    this.device = device;
    this.isSerial = type === 'cpu';
    this.groupSize = this.isSerial ? 1 : Math.min(GPU_GROUP_SIZE, floorToPowerOfTwo(maxGroupSize));
    this.#operation = operation;
    this.#context = context;
    for (let at = 0; at < arrays.length; at++) this.#operands.push(openSlice(operation, 'an array', arrays[at]).block);
    this.#memory = this.#operands[0].memory;
  }

  get #home(): Home {
    return { context: this.#context, device: this.device };
  }

  /** An array that may hold anything. */
  alloc<T extends ElementType>(type: T, length: number, kind: MemoryKind = 'device'): DeviceArray<T> {
    const block = this.#memory.allocateBlock(this.#operation, kind, length * type.size);
    return this.own(new DeviceArray(this.#home, { block }, type, length));
  }

  own<T extends DeviceArray>(array: T): T {
    this.#owned.push(array);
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
    this.#commands.push({ kernel, range, args });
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
  run(): Promise<void> {
    const { device } = this;
    const queue = this.#context === device.context ? device.queue : privateQueue(this.#context, device);
    const obstacles = this.#obstacles(stateOfQueue(queue, this.#operation).timeline);
    return obstacles.length === 0 ? this.#submit(queue) : Promise.all(obstacles).then(() => this.#submit(queue));
  }

  /** The builds and the other queues' work that must end first. */
  #obstacles(timeline: Timeline): Promise<void>[] {
    const obstacles: Promise<void>[] = [];
    for (let at = 0; at < this.#commands.length; at++) {
      const command = this.#commands[at];
      const build = typeof command === 'object' && prepareKernel(this.#operation, this.#memory, command.kernel);
      if (build) obstacles.push(build);
    }
    for (let at = 0; at < this.#operands.length; at++) {
      if (this.#operands[at].isUsedOnlyOn(timeline)) continue;
      for (const use of this.#operands[at].uses().filter((each) => each.timeline !== timeline)) {
        obstacles.push(use.timeline.wait(use.ticket, { claims: (fault) => this.#spoilsOperand(fault) }));
      }
    }
    return obstacles;
  }

  #submit(queue: Queue): Promise<void> {
    const state = stateOfQueue(queue, this.#operation);
    const { timeline } = state;
    const before = timeline.submitted;
    const commands = this.#commands;
    this.#commands = [];
    for (let at = 0; at < commands.length; at++) {
      const command = commands[at];
      if (typeof command === 'function') command(queue);
      else state.launch(this.#operation, command.kernel, command.range, command.args);
    }
    const claims: Claim = (fault) => fault.ticket > before || this.#spoilsOperand(fault);
    return timeline.wait(timeline.submitted, { claims, spinMs: this.isSerial ? undefined : GPU_SPIN_MS });
  }

  #spoilsOperand({ blocks }: Fault): boolean {
    return this.#operands.some((block) => blocks?.includes(block));
  }
}
