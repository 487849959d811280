import { loadKoffi } from '../../core/koffi.js';
import type { Command, DriverGraph, LaunchCommand } from '../contract.js';
import type { Call, CudaKernel } from './call.js';
import type { CudaDevice } from './device.js';
import { CU_STREAM_CAPTURE_MODE_RELAXED, type Handle, KernelNodeParameters, Status } from './generated/api.js';
import { addressOf, cu, Slot, secondSlot, slot } from './library.js';
import type { PrimaryContext } from './primary-context.js';
import { CudaQueue } from './queue.js';

function nodeParameters({ function: handle, grid, block, localBytes, parameters }: Call): Buffer {
  const node = Buffer.alloc(KernelNodeParameters.bytes);
  node.writeBigUInt64LE(BigInt(handle), KernelNodeParameters.func);
  for (const [axis, name] of (['X', 'Y', 'Z'] as const).entries()) {
    node.writeUInt32LE(grid[axis], KernelNodeParameters[`gridDim${name}`]);
    node.writeUInt32LE(block[axis], KernelNodeParameters[`blockDim${name}`]);
  }
  node.writeUInt32LE(localBytes, KernelNodeParameters.sharedMemBytes);
  node.writeBigUInt64LE(addressOf(parameters), KernelNodeParameters.kernelParams);
  return node;
}

/** Fills in the kernel's call, building what it needs, and says whether that one call is the whole launch. */
function fitsOneCall({ kernel, launch }: LaunchCommand): boolean {
  const cudaKernel = kernel as CudaKernel;
  cudaKernel.begin(launch, false, true);
  return !cudaKernel.advance();
}

/** A native graph. It is captured from a stream of its own, so its commands are exactly those that a queue would issue. */
export class CudaGraph implements DriverGraph {
  /** Of the executable graph. */
  readonly handle: Handle;
  private readonly context: PrimaryContext;
  /** The executable graph's nodes are named by those of the graph that it was made from. */
  private readonly template: Handle;
  /** By command, for a launch that is one node. */
  private readonly nodes = new Map<number, Handle>();

  constructor(device: CudaDevice, commands: readonly Command[]) {
    this.context = device.context;
    const single = commands.map((command) => command.kind === 'launch' && fitsOneCall(command));
    const queue = new CudaQueue(device, false);
    try {
      this.template = this.context.within(() => this.capture(queue, commands, single));
    } finally {
      queue.destroy();
    }
    const status = this.context.within(() => cu.cuGraphInstantiateWithFlags(slot.words, this.template, 0));
    this.handle = slot.number;
    if (status !== Status.SUCCESS) this.context.within(() => cu.cuGraphDestroy(this.template));
    this.context.check(status, 'prepare a graph');
  }

  update(index: number, command: LaunchCommand): boolean {
    const node = this.nodes.get(index);
    if (node === undefined || !fitsOneCall(command)) return false;
    const parameters = nodeParameters((command.kernel as CudaKernel).call);
    return (
      this.context.within(() => cu.cuGraphExecKernelNodeSetParams(this.handle, node, parameters)) === Status.SUCCESS
    );
  }

  destroy(): void {
    this.context.within(() => {
      cu.cuGraphExecDestroy(this.handle);
      cu.cuGraphDestroy(this.template);
    });
  }

  private capture(queue: CudaQueue, commands: readonly Command[], single: readonly boolean[]): Handle {
    this.context.check(cu.cuStreamBeginCapture(queue.handle, CU_STREAM_CAPTURE_MODE_RELAXED), 'start a graph');
    queue.isCapturing = true;
    try {
      for (const [index, command] of commands.entries()) {
        if (command.kind === 'launch') queue.launch(command.kernel, command.launch);
        else if (command.kind === 'copy') queue.copy(command.to, command.from, command.bytes);
        else if (command.kind === 'fill') queue.fill(command.to, command.pattern, command.bytes);
        if (single[index]) this.nodes.set(index, this.lastNode(queue));
      }
    } catch (error) {
      if (cu.cuStreamEndCapture(queue.handle, slot.words) === Status.SUCCESS) cu.cuGraphDestroy(slot.number);
      throw error;
    }
    this.context.check(cu.cuStreamEndCapture(queue.handle, slot.words), 'record a graph');
    return slot.number;
  }

  private lastNode({ handle }: CudaQueue): Handle {
    const status = cu.cuStreamGetCaptureInfo(handle, new Slot().words, null, null, slot.words, secondSlot.words);
    this.context.check(status, 'record a graph');
    return Number(loadKoffi().decode.uint64(slot.address));
  }
}
