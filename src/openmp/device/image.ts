/** The device code of an OpenMP program, built for one device. */
import { OffloadError } from '../../core/error.js';
import { u8 } from '../../core/types.js';
import type { DeviceArray } from '../../runtime/api/array.js';
import type { Program } from '../../runtime/api/program.js';
import type { Queue } from '../../runtime/api/queue.js';

/** What the host asks of one launch. A number that is 0 is left to the device. */
export interface RegionRequest {
  teams: number;
  threadLimit: number;
  tripCount: number;
}

/** What device code can ask of the program around it. */
export interface Surroundings {
  /** The answers of `omp_get_device_num` and `omp_get_num_devices`. */
  deviceNumber: number;
  deviceCount: number;
}

export class DeviceImage {
  readonly #program: Program;
  readonly #queue: Queue;

  private constructor(program: Program, queue: Queue) {
    this.#program = program;
    this.#queue = queue;
  }

  /** `bytes` is an image as the program registers it, in any container. Every region runs on `queue`, which is in order. */
  static async open(queue: Queue, bytes: Uint8Array, _surroundings: Surroundings): Promise<DeviceImage> {
    return new DeviceImage(await queue.context.loadProgram(bytes, { device: queue.device }), queue);
  }

  /**
   * Enqueues a region, and throws if it cannot run. Each argument is a device address or the bits of a scalar. The launch
   * environment, which is the kernel's first parameter, is not among them.
   */
  launch(name: string, args: readonly bigint[], { teams, threadLimit, tripCount }: RegionRequest): void {
    this.#queue.launch(this.#program.kernel(name), { teams, threadLimit, tripCount }, [0n, ...args]);
  }

  /** A `declare target` variable, or undefined if the image has none of that name. */
  global(name: string): DeviceArray<typeof u8> | undefined {
    try {
      return this.#program.global(name, u8);
    } catch (error) {
      if (error instanceof OffloadError && error.code === 'INVALID_ARGUMENT') return undefined;
      throw error;
    }
  }

  dispose(): void {
    this.#program.dispose();
  }
}
