/**
 * NVIDIA's programmatic dependent launch: a kernel may start early, since its first instruction waits for the kernel
 * before it. The driver then has less to do for each launch, and the device less between two kernels.
 */
import type { Call } from './call.js';
import { CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, type Handle, LaunchConfig } from './generated/api.js';
import { addressOf, cu } from './library.js';

/** A `CUlaunchAttribute` is an id, padded to 8 bytes, and a union of 64. */
const ATTRIBUTE = { id: 0, value: 8, bytes: 72 };

const GRID = LaunchConfig.gridDimX / 4;
const BLOCK = LaunchConfig.blockDimX / 4;
const LOCAL_BYTES = LaunchConfig.sharedMemBytes / 4;

export class EarlyStart {
  /** A `CUlaunchConfig`, and then its one attribute. */
  private readonly config = new Int32Array(new ArrayBuffer(LaunchConfig.bytes + ATTRIBUTE.bytes));
  private readonly configAddress = Number(addressOf(this.config));

  constructor(stream: Handle) {
    const view = new DataView(this.config.buffer);
    view.setBigUint64(LaunchConfig.hStream, BigInt(stream), true);
    view.setBigUint64(LaunchConfig.attrs, BigInt(this.configAddress + LaunchConfig.bytes), true);
    view.setUint32(LaunchConfig.numAttrs, 1, true);
    view.setUint32(LaunchConfig.bytes + ATTRIBUTE.id, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, true);
    view.setUint32(LaunchConfig.bytes + ATTRIBUTE.value, 1, true);
  }

  /** Gives the driver's status. */
  issue({ function: handle, grid, block, localBytes, parametersAddress }: Call): number {
    const { config } = this;
    for (let axis = 0; axis < 3; axis++) {
      config[GRID + axis] = grid[axis];
      config[BLOCK + axis] = block[axis];
    }
    config[LOCAL_BYTES] = localBytes;
    return cu.cuLaunchKernelEx(this.configAddress, handle, parametersAddress, 0);
  }
}
