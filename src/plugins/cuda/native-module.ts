/** A program that came as PTX, a cubin or a fatbin. Its kernels take their parameters as CUDA C++ declares them. */

import { WARP_SIZE } from '../../codegen/ptx/launch.js';
import { OffloadError } from '../../core/error.js';
import { alignUp } from '../../core/numbers.js';
import type { KernelParameter } from '../../core/parameters.js';
import { variableAt } from '../common.js';
import type { DriverModule, KernelProperties, Launch, ModuleSource } from '../contract.js';
import { Call, type CudaKernel, GRID_LIMITS } from './call.js';
import type { CudaDevice } from './device.js';
import { bestBlockSize, functionAttribute } from './function.js';
import { type Handle, Status } from './generated/api.js';
import { bufferOver, nativeFormatOf, withoutComments } from './images.js';
import { findFunction, loadModule, unloadModule } from './jit.js';
import { cu, secondSlot, slot } from './library.js';

/** For each entry in PTX text, the type of each parameter, such as `f32`, unless it is an aggregate. */
function declaredTypes(ptx: string): [string, (string | undefined)[]][] {
  const entries = withoutComments(ptx).matchAll(/\.entry\s+([\w$]+)\s*\(([^)]*)\)/g);
  const typeOf = (declaration: string) =>
    declaration.includes('[') ? undefined : declaration.match(/\.([usfb]\d+)\b/)?.[1];
  return [...entries].map(([, name, list]) => [name, list.split(',').map(typeOf)]);
}

/** The driver tells only where a parameter lies. A 64-bit one may be a pointer, unless PTX says that it is a float. */
function describeParameter(
  offset: number,
  size: number,
  previousEnd: number,
  type: string | undefined,
): KernelParameter {
  let alignment = 1;
  while (alignUp(previousEnd, alignment) < offset) alignment *= 2;
  if (type?.startsWith('f')) return { kind: 'value', size, alignment, scalar: 'float' };
  if (size === 8 && offset % 8 === 0)
    return { kind: 'pointer', size, alignment: Math.max(alignment, 8), orValue: true };
  return /^[us]/.test(type ?? '')
    ? { kind: 'value', size, alignment, scalar: 'int' }
    : { kind: 'value', size, alignment };
}

/** The context must be current. `types` are those that PTX declares, where there is any. */
export function readParameters(
  { context }: CudaDevice,
  handle: Handle,
  name: string,
  types: readonly (string | undefined)[] = [],
): KernelParameter[] {
  const parameters: KernelParameter[] = [];
  for (let end = 0; ; end = slot.number + secondSlot.number) {
    const index = parameters.length;
    const status = cu.cuFuncGetParamInfo(handle, index, slot.words, secondSlot.words);
    if (status === Status.INVALID_VALUE) return parameters;
    context.check(status, `read the parameters of kernel "${name}"`);
    parameters.push(describeParameter(slot.number, secondSlot.number, end, types[index]));
  }
}

/** The context must be current. */
export function listKernels({ context }: CudaDevice, module: Handle): string[] {
  const check = (status: number) => context.check(status, "list the program's kernels");
  check(cu.cuModuleGetFunctionCount(slot.words, module));
  const functions = new BigUint64Array(slot.int);
  if (functions.length > 0) check(cu.cuModuleEnumerateFunctions(functions, functions.length, module));
  const names = Array.from(functions, (handle) => {
    check(cu.cuFuncGetName(slot.words, Number(handle)));
    return slot.string;
  });
  return names.sort();
}

export function findGlobal({ context }: CudaDevice, module: Handle, name: string): ReturnType<DriverModule['global']> {
  const status = context.within(() => cu.cuModuleGetGlobal(slot.words, secondSlot.words, module, name));
  if (status === Status.NOT_FOUND || status === Status.INVALID_VALUE) return undefined;
  context.check(status, `find variable "${name}"`);
  return variableAt(slot.address, secondSlot.number);
}

export class NativeKernel implements CudaKernel {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly properties: KernelProperties;
  readonly call: Call;

  /** The context must be current. */
  constructor(device: CudaDevice, handle: Handle, name: string, parameters: readonly KernelParameter[]) {
    this.name = name;
    this.parameters = parameters;
    const maxGroupSize = functionAttribute(device, handle, 'MAX_THREADS_PER_BLOCK');
    this.properties = {
      simdWidth: WARP_SIZE,
      width: WARP_SIZE,
      maxGroupSize,
      preferredGroupSize: Math.min(bestBlockSize(device, handle, 0), maxGroupSize),
      localMemoryBytes: functionAttribute(device, handle, 'SHARED_SIZE_BYTES'),
    };
    this.call = new Call(this);
    this.call.function = handle;
  }

  begin({ args, groupCount, groupSize, globalOffset }: Readonly<Launch>): undefined {
    for (let axis = 0; axis < 3; axis++) {
      if (globalOffset[axis] !== 0) throw this.cannotRun(`a global offset of ${globalOffset[axis]}`);
      if (groupCount[axis] > GRID_LIMITS[axis]) {
        throw this.cannotRun(`${groupCount[axis]} groups in ${'xyz'[axis]}, where CUDA allows ${GRID_LIMITS[axis]}`);
      }
      this.call.grid[axis] = groupCount[axis];
      this.call.block[axis] = groupSize[axis];
    }
    this.call.copyArguments(args);
  }

  advance(): boolean {
    return false;
  }

  private cannotRun(what: string): OffloadError {
    const remedy = 'Change the range, or load the kernel as SPIR-V.';
    return new OffloadError(
      'UNSUPPORTED',
      `Kernel "${this.name}" is native code, which cannot run with ${what}. ${remedy}`,
    );
  }
}

export class NativeModule implements DriverModule {
  readonly handle: Handle;
  readonly kernelNames: string[];
  readonly device: CudaDevice;
  /** What to save: PTX keeps its parameters' types, which its cubin has lost. */
  private readonly binary: Uint8Array;
  private readonly types: ReadonlyMap<string, (string | undefined)[]>;

  /** `code` is the one image as it is, or the cubin that the images were built into. */
  constructor(device: CudaDevice, source: ModuleSource, code: Uint8Array) {
    const images = source.images.map(({ bytes }) => bytes);
    const { context } = device;
    this.device = device;
    this.binary = images.length === 1 ? images[0] : code;
    const texts = images.filter((image) => nativeFormatOf(image) === 'PTX');
    this.types = new Map(texts.flatMap((text) => declaredTypes(bufferOver(text).toString('latin1'))));
    this.handle = context.within(() => loadModule(context, code));
    try {
      this.kernelNames = context.within(() => listKernels(device, this.handle));
    } catch (error) {
      this.destroy();
      throw error;
    }
  }

  kernel(name: string): NativeKernel {
    const { device } = this;
    return device.context.within(() => {
      const handle = findFunction(device.context, this.handle, name);
      return new NativeKernel(device, handle, name, readParameters(device, handle, name, this.types.get(name)));
    });
  }

  global(name: string): ReturnType<DriverModule['global']> {
    return findGlobal(this.device, this.handle, name);
  }

  nativeBinary(): Uint8Array {
    return Uint8Array.from(this.binary);
  }

  destroy(): void {
    this.device.context.freeWhenIdle(() => unloadModule(this.handle));
  }
}
