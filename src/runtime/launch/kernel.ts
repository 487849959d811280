/** A kernel on one device, with all that its launches need to know. */

import type { KernelParameter } from '../../core/parameters.js';
import type { Signature } from '../../core/signature.js';
import { readableName } from '../../image/demangle.js';
import type { DriverKernel, PendingBuild } from '../../plugins/contract.js';
import type { MemoryUse } from '../../spirv/memory-use.js';
import type { KernelNotes } from '../../spirv/notes.js';
import type { ReflectedKernel } from '../../spirv/reflect.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import type { Reach } from '../schedule/command.js';
import type { Limits } from './geometry.js';
import { Launcher } from './launcher.js';
import type { Layout } from './layout.js';
import { layOutArguments } from './layout.js';
import type { Module } from './module.js';

export interface KernelFacts {
  name: string;
  parameters: readonly KernelParameter[];
  signature?: Signature | undefined;
  /** Of an image. Native code has none, and may do anything. */
  memoryUse?: MemoryUse | undefined;
  notes?: KernelNotes | undefined;
}

/** A kernel has one signature, on whichever device and in whichever context it is built. */
const warnedOf = new WeakSet<Signature>();

export class LoadedKernel {
  readonly memory: DeviceMemory;
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly signature: Signature | undefined;
  readonly notes: KernelNotes;
  readonly layout: Layout;
  readonly reach: Reach;
  /** Serves every launch on a queue, and remembers the geometry of the last. */
  readonly launcher: Launcher;
  /** These two are absent until a TypeScript kernel is built. */
  module: Module | undefined = undefined;
  native: DriverKernel | undefined = undefined;
  limits: Limits;
  /** Whether it needs a print buffer. */
  prints: boolean;
  /** Whether it prints, into such a buffer or through its driver. */
  writesOutput: boolean;
  /** Whether the process must wait for a launch, which may print or fault. */
  keepsAlive: boolean;

  constructor(memory: DeviceMemory, facts: KernelFacts, localMemoryBytes = 0) {
    const { name, parameters, signature, memoryUse, notes = {} } = facts;
    const { info, tuning } = memory.device.native;
    const { maxGroupSize } = info;
    const typedSource = signature?.padded ? 'padded' : 'exact';
    this.memory = memory;
    this.name = name;
    this.parameters = parameters;
    this.signature = signature;
    this.notes = notes;
    this.layout = layOutArguments(facts);
    this.reach = signature ? 'arguments' : !memoryUse ? 'unknown' : memoryUse.isIndirect ? 'indirect' : 'addresses';
    this.limits = {
      device: info,
      kernel: { simdWidth: 1, width: 1, maxGroupSize, preferredGroupSize: maxGroupSize, localMemoryBytes },
      isProvisional: true,
      halfThreads: tuning?.halfThreads ?? false,
      source: signature ? typedSource : 'image',
    };
    this.prints = this.layout.print !== undefined;
    this.writesOutput = this.prints || memoryUse?.prints === true;
    this.keepsAlive = this.writesOutput || this.layout.fault !== undefined;
    if (this.reach === 'unknown' || (!signature && memoryUse?.storesPointers)) memory.context.mayHoldPointers = true;
    this.launcher = new Launcher(this);
  }

  /** A kernel of a module that is built. */
  static of(module: Module, name: string, reflected: ReflectedKernel | undefined): LoadedKernel {
    const native = module.native.kernel(name);
    const signature = reflected?.signature;
    const image = !signature && reflected?.parameters.length === native.parameters.length ? reflected : undefined;
    const parameters = image?.launchParameters() ?? native.parameters;
    const facts = {
      name: image ? readableName(name) : name,
      parameters,
      signature,
      memoryUse: image?.memoryUse(),
      notes: image?.notes,
    };
    return new LoadedKernel(module.memory, facts).adopt(module, native);
  }

  /** For a kernel that is not built yet: builds it on this thread or, if it may be put off, gives the build. */
  build(_mayDefer: boolean): PendingBuild | undefined {
    return undefined;
  }

  protected adopt(module: Module, native: DriverKernel): this {
    this.module = module;
    this.native = native;
    this.limits = { ...this.limits, kernel: native.properties, isProvisional: false };
    this.prints ||= (native.printFormats?.length ?? 0) > 0;
    this.writesOutput ||= this.prints;
    this.keepsAlive ||= this.prints;
    if (native.hasHeavyDoubles) this.#warnOfSlowDoubles();
    return this;
  }

  #warnOfSlowDoubles(): void {
    const { id, native } = this.memory.device;
    if ((native.info.f64 && !native.tuning?.slowF64) || warnedOf.has(this.signature!)) return;
    warnedOf.add(this.signature!);
    const reason = native.info.f64 ? 'is many times slower at that than at f32' : 'must do that in software';
    process.emitWarning(
      `Kernel "${this.name}" does much of its arithmetic in double precision, as JavaScript does, and ${id} ${reason}. ` +
        'Give it real: f32 if single precision is enough, or real: f64 to keep doubles without this warning.',
      'OfflaneWarning',
    );
  }
}
