/** Modules and functions that native code loaded. From CUDA 12.4 on the driver tells their parameters' sizes. */
import { OffloadError } from '../../core/error.js';
import type { KernelParameter } from '../../core/parameters.js';
import type { DriverModule } from '../contract.js';
import type { Declarations } from '../interop.js';
import type { Foreign } from '../ownership.js';
import type { CudaDevice } from './device.js';
import type { Handle } from './generated/api.js';
import { findFunction, unloadModule } from './jit.js';
import { cu, slot } from './library.js';
import { findGlobal, listKernels, NativeKernel, readParameters } from './native-module.js';

type Declared = readonly KernelParameter[] | undefined;

function canReflect({ cudaVersion }: CudaDevice): boolean {
  return cudaVersion >= 12040;
}

/** The driver reads as many bytes as the kernel wants, whatever was declared. The context must be current. */
function parametersOf(
  device: CudaDevice,
  handle: Handle,
  name: string,
  declared: Declared,
): readonly KernelParameter[] {
  if (declared?.some(({ kind }) => kind === 'local')) {
    throw new OffloadError(
      'INVALID_ARGUMENT',
      `Kernel "${name}" is declared with 'local', but CUDA has no such parameter.`,
    );
  }
  if (!canReflect(device)) {
    if (declared) return declared;
    const remedy = "Declare them with the parameters option of makeProgram or makeKernel, such as ['pointer', f32].";
    throw new OffloadError('UNSUPPORTED', `Before CUDA 12.4 the driver cannot tell a kernel's parameters. ${remedy}`);
  }
  const found = readParameters(device, handle, name);
  const [actual, stated] = [found, declared ?? found].map((list) => list.map(({ size }) => size).join(', '));
  if (actual === stated) return declared ?? found;
  const problem = `Kernel "${name}" has parameters of [${actual}] bytes, and those declared have [${stated}].`;
  throw new OffloadError('INVALID_ARGUMENT', problem);
}

export class ForeignModule implements DriverModule {
  readonly handle: Handle;
  readonly device: CudaDevice;
  readonly kernelNames: readonly string[];
  readonly declarations: Declarations;
  private readonly foreign: Foreign;

  constructor(device: CudaDevice, foreign: Foreign, declarations: Declarations) {
    this.handle = Number(foreign.handle);
    this.device = device;
    this.declarations = declarations;
    this.foreign = foreign;
    this.kernelNames = canReflect(device)
      ? device.context.within(() => listKernels(device, this.handle))
      : [...declarations.keys()];
  }

  kernel(name: string): NativeKernel {
    const { device } = this;
    return device.context.within(() => {
      const handle = findFunction(device.context, this.handle, name);
      return new NativeKernel(device, handle, name, parametersOf(device, handle, name, this.declarations.get(name)));
    });
  }

  global(name: string): ReturnType<DriverModule['global']> {
    return findGlobal(this.device, this.handle, name);
  }

  nativeBinary(): Uint8Array {
    throw new OffloadError('UNSUPPORTED', 'CUDA cannot give back the code of a module that native code loaded.');
  }

  destroy(): void {
    this.device.context.freeWhenIdle(() => this.foreign.release(() => unloadModule(this.handle)));
  }
}

function nameOf(module: DriverModule & { device: CudaDevice }, handle: Handle): string {
  const { device, kernelNames } = module;
  if (!canReflect(device)) return `function 0x${handle.toString(16)}`;
  device.context.check(cu.cuFuncGetName(slot.words, handle), "read a kernel's name");
  const name = slot.string;
  if (kernelNames.includes(name)) return name;
  const problem = `The kernel "${name}" is not of this program, which has ${kernelNames.join(', ') || 'none'}.`;
  throw new OffloadError('INVALID_ARGUMENT', problem);
}

/** A function goes with its module, so there is nothing to destroy. */
export function adoptKernel(module: DriverModule & { device: CudaDevice }, foreign: Foreign, declared: Declared) {
  const { device } = module;
  const handle = Number(foreign.handle);
  const kernel = device.context.within(() => {
    const name = nameOf(module, handle);
    const inherited = module instanceof ForeignModule ? module.declarations.get(name) : undefined;
    return new NativeKernel(device, handle, name, parametersOf(device, handle, name, declared ?? inherited));
  });
  return { kernel, release: () => foreign.release() };
}
