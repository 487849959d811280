/** Makes programs and kernels of native handles, for any back end. */

import type { KernelParameter } from '../../core/parameters.js';
import { type ElementType, isElementType } from '../../core/types.js';
import type { DriverKernel, DriverModule } from '../../plugins/contract.js';
import type { InteropPlugin } from '../../plugins/interop.js';
import type { Context } from '../api/context.js';
import type { Device } from '../api/device.js';
import { insidesOfProgram, Program, ProgramKernel } from '../api/program.js';
import { checkOptions, invalid, isCount, show } from '../checks.js';
import { LoadedKernel } from '../launch/kernel.js';
import { Module, reflectModule } from '../launch/module.js';
import { Handle, Loan } from '../lifetime.js';
import { blockUntil } from '../schedule/waits.js';
import { checkBackend, siteOf } from './adopt.js';
import { adopting, checkHandle, type Owned } from './ownership.js';

/** A pointer to an array, a pointer to local memory, or a value: of a type, or of so many bytes. */
export type DeclaredParameter = 'pointer' | 'local' | ElementType | { bytes: number };

export interface MakeProgramOptions extends Owned {
  context: Context;
  device: Device;
  handle: bigint;
  /** By kernel: its parameters, where the driver cannot tell them or tells too little. */
  parameters?: Readonly<Record<string, readonly DeclaredParameter[]>>;
}

export interface MakeKernelOptions extends Owned {
  /** The program whose module the kernel was made from. */
  program: Program;
  handle: bigint;
  /** Its parameters, where the driver cannot tell them or tells too little. */
  parameters?: readonly DeclaredParameter[];
}

function describeParameter(subject: string, declared: DeclaredParameter): KernelParameter {
  if (declared === 'pointer' || declared === 'local') return { kind: declared, size: 8, alignment: 8 };
  if (isElementType(declared)) {
    const value = { kind: 'value', size: declared.size, alignment: declared.alignment } as const;
    return declared.kind === 'scalar' ? { ...value, scalar: declared.name.startsWith('f') ? 'float' : 'int' } : value;
  }
  if (isCount(declared?.bytes) && declared.bytes > 0) return { kind: 'value', size: declared.bytes, alignment: 8 };
  throw invalid(`${subject} is ${show(declared)}, not 'pointer', 'local', a type such as f32, or { bytes }`);
}

function describeParameters(subject: string, declared: readonly DeclaredParameter[]): KernelParameter[] {
  if (!Array.isArray(declared)) throw invalid(`${subject} is ${show(declared)}, not a list`);
  return Array.from(declared, (parameter, index) => describeParameter(`${subject}[${index}]`, parameter));
}

/** A graph may still hold the module, but is never replayed again. */
function lendUntilDisposal(module: Module): void {
  module.loan = new Loan(module.context, () => {
    blockUntil(...module.context.allPendingWork());
    module.destroyNative();
  });
}

export function adoptProgram(plugin: InteropPlugin, options: MakeProgramOptions): Program {
  checkOptions('makeProgram', options, ['context', 'device', 'handle', 'parameters', 'ownership']);
  const { home, context, device, place } = siteOf(plugin, 'makeProgram', options.context, options.device);
  const { handle, parameters = {}, ownership } = options;
  checkHandle('makeProgram: handle', handle);
  if (typeof parameters !== 'object' || parameters === null || Array.isArray(parameters)) {
    throw invalid(`makeProgram: parameters is ${show(parameters)}, not an object with a list for each kernel`);
  }
  const declarations = new Map(
    Object.entries(parameters).map(([name, list]) => [
      name,
      describeParameters(`makeProgram: parameters.${name}`, list),
    ]),
  );
  return adopting('makeProgram', handle, ownership, (foreign) => {
    const native = plugin.adoptModule(place, foreign, declarations);
    const stranger = [...declarations.keys()].find((name) => !native.kernelNames.includes(name));
    if (stranger !== undefined) {
      native.destroy();
      throw invalid(`makeProgram: the module has no kernel ${show(stranger)}; it has ${native.kernelNames.join(', ')}`);
    }
    const module = new Module(context.memoryOf(device), native);
    if (foreign.isKept) lendUntilDisposal(module);
    return new Program(module, reflectModule(module, []), home);
  });
}

/** A kernel that native code made. It lasts until it or its program is disposed of. */
export class AdoptedKernel extends ProgramKernel {
  /** The handle is open for as long as this can be reached. */
  readonly #anchor: { handle: Handle };

  constructor(program: Program, anchor: { handle: Handle }, loaded: LoadedKernel) {
    super(program, anchor.handle, loaded);
    this.#anchor = anchor;
  }

  /** Launches in flight still finish. If the handle is kept, this waits for them. */
  dispose(): void {
    this.#anchor.handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** As a module of its own, the kernel is retained by the graphs that launch it, and retains the module that it came from. */
function moduleOfOne(parent: Module, kernel: DriverKernel, release: () => void): Module {
  parent.retain();
  const native: DriverModule = {
    kernelNames: [kernel.name],
    kernel: () => kernel,
    global: (name) => parent.native.global(name),
    nativeBinary: () => parent.native.nativeBinary(),
    destroy() {
      release();
      parent.release();
    },
  };
  return new Module(parent.memory, native);
}

function anchored(module: Module): { handle: Handle } {
  const anchor = {};
  return Object.assign(anchor, { handle: new Handle(anchor, module, module.context) });
}

export function adoptKernel(plugin: InteropPlugin, options: MakeKernelOptions): AdoptedKernel {
  checkOptions('makeKernel', options, ['program', 'handle', 'parameters', 'ownership']);
  const { program, handle, parameters, ownership } = options;
  if (!(program instanceof Program)) throw invalid(`makeKernel: program is ${show(program)}, not a program`);
  const { module: parent, reflected, dependants } = insidesOfProgram('makeKernel', program);
  checkBackend(plugin, 'makeKernel', program.device);
  checkHandle('makeKernel: handle', handle);
  const declared = parameters === undefined ? undefined : describeParameters('makeKernel: parameters', parameters);
  return adopting('makeKernel', handle, ownership, (foreign) => {
    const { kernel, release } = plugin.adoptKernel(parent.native, foreign, declared);
    const module = moduleOfOne(parent, kernel, release);
    const anchor = anchored(module);
    try {
      const loaded = LoadedKernel.of(module, kernel.name, declared ? undefined : reflected.get(kernel.name));
      // No kernel may outlast a module that is kept, whoever owns the kernel.
      if (foreign.isKept || parent.loan) lendUntilDisposal(module);
      for (const other of dependants) if (other.closed) dependants.delete(other);
      dependants.add(anchor.handle);
      return new AdoptedKernel(program, anchor, loaded);
    } catch (error) {
      anchor.handle.close();
      throw error;
    }
  });
}
