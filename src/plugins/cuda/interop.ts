/** CUDA's objects, lent to native code and adopted from it. */
import { OffloadError } from '../../core/error.js';
import type { InteropPlugin, Place } from '../interop.js';
import type { CudaContext } from './context.js';
import type { CudaDevice } from './device.js';
import { CudaEvent } from './event.js';
import { ForeignContext } from './foreign-context.js';
import { adoptKernel, ForeignModule } from './foreign-module.js';
import type { CudaGraph } from './graph.js';
import { cu, slot } from './library.js';
import { bufferAt, findMemory } from './memory.js';
import type { NativeKernel, NativeModule } from './native-module.js';
import { CudaQueue } from './queue.js';
import { SpirvKernel } from './spirv-kernel.js';
import { SpirvModule } from './spirv-module.js';

function deviceAt({ context, device }: Place): CudaDevice {
  return (context as CudaContext).deviceFor(device);
}

export const cudaInterop: InteropPlugin = {
  backend: 'cuda',
  queueKinds: ['stream'],
  // The null stream, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
  defaultQueues: [0n, 1n, 2n],

  platformHandle: () => undefined,
  deviceHandle: (device) => BigInt((device as CudaDevice).handle),
  contextHandle: (place) => BigInt(deviceAt(place).context.handle),
  eventHandle: (event) => BigInt((event as CudaEvent).handle),
  graphHandle: (graph) => BigInt((graph as CudaGraph).handle),
  moduleHandles: (module) => [
    BigInt(module instanceof SpirvModule ? module.modules[0] : (module as NativeModule).handle),
  ],
  lendQueue: (queue) => ({ kind: 'stream', handle: BigInt((queue as CudaQueue).handle) }),
  lendKernel: (kernel) =>
    BigInt(kernel instanceof SpirvKernel ? kernel.first.function : (kernel as NativeKernel).call.function),
  createSyncQueue: (place) => new CudaQueue(deviceAt(place), false),

  adoptContext: (devices, foreign) => new ForeignContext(devices as CudaDevice[], foreign),

  adoptQueue(place, foreign, _, { profiling }) {
    const device = deviceAt(place);
    device.context.call("find a stream's context", () => cu.cuStreamGetCtx(Number(foreign.handle), slot.words));
    if (slot.number !== device.context.handle) {
      const remedy = 'give makeContext that context, and make the queue in it';
      throw new OffloadError(
        'INVALID_ARGUMENT',
        `makeQueue: the stream is of context 0x${slot.address.toString(16)}; ${remedy}`,
      );
    }
    return new CudaQueue(device, profiling, foreign);
  },

  adoptEvent: (place, foreign) => new CudaEvent(deviceAt(place).context, Number(foreign.handle), foreign),
  adoptModule: (place, foreign, declarations) => new ForeignModule(deviceAt(place), foreign, declarations),

  adoptKernel(module, foreign, declared) {
    if (module instanceof SpirvModule) {
      const problem = 'the functions of a program that was built from SPIR-V take parameters of their own';
      throw new OffloadError('UNSUPPORTED', `makeKernel: ${problem}; use program.kernel(name)`);
    }
    return adoptKernel(module as NativeModule | ForeignModule, foreign, declared);
  },

  findMemory: (place, address) => findMemory(deviceAt(place), address),
  adoptMemory: (place, foreign, kind, bytes) => bufferAt(deviceAt(place).context, foreign.handle, kind, bytes, foreign),
};
