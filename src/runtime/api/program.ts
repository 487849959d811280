import { OffloadError } from '../../core/error.js';
import type { KernelParameter } from '../../core/parameters.js';
import { type ElementType, isElementType } from '../../core/types.js';
import type { BufferOffset, KernelProperties } from '../../plugins/contract.js';
import type { ReflectedKernel } from '../../spirv/reflect.js';
import { disposed, invalid, show } from '../checks.js';
import { LoadedKernel } from '../launch/kernel.js';
import type { Module, ReflectedModule } from '../launch/module.js';
import { findSymbol, isWrapper, listNames, variableName, visibleVariables } from '../launch/names.js';
import { KernelOwner } from '../launch/resolve.js';
import { Handle } from '../lifetime.js';
import { Block, Region } from '../memory/block.js';
import { chunkOf } from '../memory/pool.js';
import { sliceOf } from '../memory/slice.js';
import { noteNativeWork } from '../schedule/submit.js';
import { DeviceArray } from './array.js';
import type { Context, Home } from './context.js';
import type { Device } from './device.js';

/** A kernel of a program. It can be launched for as long as the program lasts. */
export class ProgramKernel extends KernelOwner {
  readonly name: string;
  /** The parameters of its entry point. A saved TypeScript kernel is launched with its own `args` instead. */
  readonly parameters: readonly Readonly<KernelParameter>[];
  readonly properties: Readonly<KernelProperties>;
  readonly #program: Program;

  constructor(program: Program, handle: Handle, loaded: LoadedKernel) {
    super(handle, loaded);
    this.name = loaded.native!.name;
    this.parameters = structuredClone(loaded.parameters);
    this.properties = structuredClone(loaded.limits.kernel);
    this.#program = program;
  }

  get program(): Program {
    return this.#program;
  }
}

/** A global variable's block retains the module that the variable lies in. */
function blockOfGlobal(module: Module, variable: BufferOffset & { bytes: number }): Block {
  const block = new Block(
    module.retain().memory,
    'device',
    chunkOf(variable, variable.bytes, () => module.release()),
  );
  block.expose();
  return block;
}

interface ProgramInsides {
  module: Module;
  reflected: ReadonlyMap<string, ReflectedKernel>;
  /** Disposed of with the program, and before it. */
  dependants: Set<Handle>;
}

export let insidesOfProgram: (operation: string, program: Program) => ProgramInsides;

/** Images that are built for one device. */
export class Program {
  readonly kernelNames: readonly string[];
  readonly #module: Module;
  readonly #reflected: ReflectedModule;
  readonly #handle: Handle;
  readonly #home: Home;
  readonly #kernels = new Map<string, ProgramKernel>();
  /** One block for each variable, so that all arrays over it share one order of reads and writes. */
  readonly #globals = new Map<string, { block: Block; handle: Handle }>();
  readonly #dependants = new Set<Handle>();

  static {
    insidesOfProgram = (operation, program) => {
      return {
        module: program.#open(operation),
        reflected: program.#reflected.kernels,
        dependants: program.#dependants,
      };
    };
  }

  constructor(module: Module, reflected: ReflectedModule, home: Home) {
    this.kernelNames = Object.freeze([...module.native.kernelNames]);
    this.#module = module;
    this.#reflected = reflected;
    this.#handle = new Handle(this, module, module.context);
    this.#home = home;
  }

  get device(): Device {
    return this.#home.device;
  }

  get context(): Context {
    return this.#home.context;
  }

  /** By one of `kernelNames`, or by as much of the end of its C++ name as tells it from the others. */
  kernel(name: string): ProgramKernel {
    const module = this.#open('kernel');
    const known = this.#kernels.get(name);
    if (known) return known;
    const { refusals = new Map<string, string>() } = this.#reflected;
    const symbol = findSymbol('kernel', [...new Set([...this.kernelNames, ...refusals.keys()])], name);
    if (symbol !== undefined && !this.kernelNames.includes(symbol)) {
      throw new OffloadError('UNSUPPORTED', `kernel: ${this.device.id} cannot run ${name}. ${refusals.get(symbol)}`);
    }
    if (symbol === undefined) {
      const names = listNames(this.kernelNames.filter((each) => !isWrapper(each)));
      throw invalid(`kernel: the program has no kernel ${show(name)}; it has ${names || 'none'}`);
    }
    const kernel =
      this.#kernels.get(symbol) ??
      new ProgramKernel(this, this.#handle, LoadedKernel.of(module, symbol, this.#reflected.kernels.get(symbol)));
    this.#kernels.set(symbol, kernel).set(name, kernel);
    return kernel;
  }

  /** A global variable as an array, whose length follows from the variable's size. It outlives the program. */
  global<T extends ElementType>(name: string, type: T): DeviceArray<T> {
    const module = this.#open('global');
    if (!isElementType(type)) throw invalid(`global: ${show(type)} is not a type such as f32 or a struct`);
    const symbol = findSymbol('global', visibleVariables(this.#reflected.variables), name, variableName) ?? name;
    const block = this.#globals.get(symbol)?.block ?? this.#findGlobal(module, symbol);
    const { bytes } = block.chunk;
    if (bytes % type.size !== 0) {
      throw invalid(`global: ${name} has ${bytes} bytes, which is not a multiple of the ${type.size} of ${type.name}`);
    }
    const array = new DeviceArray(this.#home, new Region(block.retain()), type, bytes / type.size);
    // The owner of a kept module may destroy it, and its variables, once the program is disposed of.
    if (module.loan) this.#dependants.add(sliceOf(array)!.handle);
    return array;
  }

  /** The device's own code, which `loadProgram` takes on the same kind of device. */
  nativeBinary(): Uint8Array {
    return this.#open('nativeBinary').native.nativeBinary();
  }

  /** Launches in flight still finish. */
  dispose(): void {
    if (this.#handle.closed) return;
    noteNativeWork(this.#module.context.sharedStreams);
    for (const handle of this.#dependants) handle.dispose();
    for (const { handle } of this.#globals.values()) handle.close();
    this.#handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #open(operation: string): Module {
    if (this.#handle.closed) throw disposed(operation, 'the program');
    return this.#module;
  }

  #findGlobal(module: Module, name: string): Block {
    const variable = typeof name === 'string' && !name.includes('\0') ? module.native.global(name) : undefined;
    if (!variable) throw invalid(`global: the program has no variable ${show(name)}`);
    const block = blockOfGlobal(module, variable);
    this.#globals.set(name, { block, handle: new Handle(this, block, module.context) });
    return block;
  }
}
