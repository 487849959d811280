import type { Generator } from '../../compiler/build.js';
import type { ProgramSource } from '../../compiler/lowered.js';
import { entryUrl } from '../../core/location.js';
import type { Type } from '../../ir/types.js';
import { LOOK_UPS } from '../../maths/format.js';
import {
  type CompiledKernel,
  type CompiledModule,
  estimateSizes,
  type VariantOptions,
  vectoriseModule,
} from '../vector/module.js';
import type { KernelProfile } from '../vector/profile.js';
import { type WasmOptions, generator as wasmGenerator } from '../wasm/generate.js';
import { CALLER_TEXT } from './caller.js';
import { emitKernel, symbolIn, translationUnit } from './emit.js';
import { type InstructionSet, type InstructionSetName, instructionSet, memoryFeatures } from './instruction-sets.js';
import { compileC, HASTY_FLAGS, type Toolchain } from './toolchain.js';
import { Lanes } from './vectors.js';

/** Each kernel's code is its C text. */
export interface WrittenModule extends CompiledModule<string> {
  setName: InstructionSetName;
}

export interface NativeOptions extends WasmOptions {
  toolchain: Toolchain;
  callsBack: boolean;
  /** Of C text. Kernels that do not fit in this are left for later. */
  mostBytesAtOnce: number;
  /** A kernel with more becomes WebAssembly. */
  mostBytesOfKernel: number;
  /** What an earlier build left for later, and this one need only compile. */
  written?: WrittenModule;
}

/** A symbol in the library, C text that is left to be compiled by itself, or a WebAssembly module. */
export type NativeCode = { symbol: string } | { text: string; setName: InstructionSetName } | Uint8Array;

export interface NativeModule extends CompiledModule<NativeCode> {
  library?: Uint8Array;
}

/** Few kernels have less C for each instruction, so this tells that one is too large without writing it. */
const LEAST_BYTES_OF_INSTRUCTION = 70;

/**
 * A second register hides the latency of long chains of arithmetic, and shares the scalar work of short kernels. But a kernel
 * that knows its groups often has rows too short to fill it, and f64 lanes take two registers as it is. More lanes of
 * a transpose would only evict each other's cache lines.
 */
function registersFor(kernel: KernelProfile): number {
  const { instructions, floatInstructions, f64Instructions } = kernel;
  if (kernel.isTranspose && !kernel.hasLoops) return 1;
  if (kernel.hasBarriers || instructions > (f64Instructions > 0 ? 260 : 600)) return 1;
  const isLatencyBound = f64Instructions === 0 && (kernel.hasLoops || floatInstructions > 32);
  return isLatencyBound || kernel.ignoresGroups ? 2 : 1;
}

/** The `math` functions that are made from an instruction of another name, or come along with one. */
const BUILT_ON: Readonly<Record<string, string>> = {
  rsqrt: 'estimate',
  ...Object.fromEntries(Object.values(LOOK_UPS).map((name) => [name, 'significand'])),
};

function hasMath(set: InstructionSet, name: string, result: Type): boolean {
  if (name === 'fma' || name === 'product_error') return set.fuses;
  return Object.hasOwn(set.assembly, `${BUILT_ON[name] ?? name} ${result}`);
}

export function generateC(
  source: ProgramSource,
  options: VariantOptions,
  setName: InstructionSetName,
  callsBack = false,
): WrittenModule {
  const set = instructionSet(setName);
  const lanes = set.vectorBytes / 4;
  const machine = {
    chooseWidth: (kernel: KernelProfile) => lanes * (kernel.isDraft ? 1 : registersFor(kernel)),
    ...memoryFeatures(set),
    fuses: set.fuses,
    forDrafts: { callsToScatter: true, byteLanes: false },
    hasMath: (name: string, result: Type) => hasMath(set, name, result),
  };
  const { kernels, data } = vectoriseModule(source, options, machine);
  // A kernel may require subgroups that would not fill this set's registers.
  if (kernels.some(({ code }) => code.width < lanes)) {
    return generateC(source, options, setName === 'avx512' ? 'avx2' : 'portable', callsBack);
  }
  const written = kernels.map((kernel, index) => ({
    ...kernel,
    code: emitKernel(kernel.code, index, { set, callsBack, callsToScatter: kernel.isDraft }),
  }));
  return { kernels: written, data, setName };
}

/** A whole translation unit that any processor can run. */
export function generatePortableC(source: ProgramSource, options: VariantOptions): string {
  const { kernels } = generateC(source, options, 'portable');
  return translationUnit(
    instructionSet('portable'),
    kernels.map(({ code }) => code),
  );
}

/** The smallest kernels, for as long as they fit, and at least one. Drafts are compiled apart from the others. */
function chooseFirst(kernels: readonly CompiledKernel<string>[], mostBytes: number): CompiledKernel<string>[] {
  const isDraft = kernels.every((kernel) => kernel.isDraft);
  const alike = kernels.filter((kernel) => kernel.isDraft === isDraft);
  let bytes = 0;
  return alike
    .toSorted((a, b) => a.code.length - b.code.length)
    .filter(({ code }, index) => {
      bytes += code.length;
      return index === 0 || bytes <= mostBytes;
    });
}

function compileSome({ kernels, data, setName }: WrittenModule, options: NativeOptions): NativeModule {
  const chosen = chooseFirst(kernels, options.mostBytesAtOnce);
  if (chosen.length === 0) return { kernels: [], data };
  const texts = chosen.map(({ code }) => code);
  const unit = translationUnit(instructionSet(setName), texts);
  const toolchain = { ...options.toolchain, instructionSet: setName };
  const library = compileC(toolchain, unit, chosen[0].isDraft ? HASTY_FLAGS : undefined);
  const codeOf = (kernel: CompiledKernel<string>): NativeCode =>
    chosen.includes(kernel) ? { symbol: symbolIn(kernel.code) } : { text: kernel.code, setName };
  return { kernels: kernels.map((kernel) => ({ ...kernel, code: codeOf(kernel) })), data, library };
}

export const generator: Generator<NativeOptions, NativeModule> = {
  url: entryUrl('codegen/c/generate.js').href,
  generate(source, options) {
    const { toolchain, callsBack, mostBytesOfKernel } = options;
    if (options.written) return compileSome(options.written, options);
    const sizes = estimateSizes(source, options);
    const names = [...sizes.keys()];
    const only = names.filter((name) => sizes.get(name)! * LEAST_BYTES_OF_INSTRUCTION <= mostBytesOfKernel);
    const written = generateC(source, { ...options, only }, toolchain.instructionSet, callsBack);
    const fitting = written.kernels.filter(({ code }) => code.length <= mostBytesOfKernel);
    const native = compileSome({ ...written, kernels: fitting }, options);

    const built = new Map(native.kernels.map((kernel) => [kernel.description.name, kernel]));
    const tooLarge = names.filter((name) => !built.has(name));
    const others = tooLarge.length > 0 ? wasmGenerator.generate(source, { ...options, only: tooLarge }).kernels : [];
    for (const kernel of others) built.set(kernel.description.name, kernel);
    return { ...native, kernels: names.map((name) => built.get(name)!) };
  },
};

/** The caller, with a function that uses the extensions that kernels do, to tell whether a compiler will serve. */
export function callerText(setName: InstructionSetName): string {
  const set = instructionSet(setName);
  const lanes = new Lanes(set, true);
  const value = lanes.as('f32', 'LOW(hf32, *place)');
  const wide = lanes.apply('fext', 'f64', value);
  const product = lanes.apply(set.fuses ? 'fma' : 'mad', 'f64', wide, wide, wide);
  const half = lanes.apply('fround', 'f32', lanes.apply('fmin', 'f64', product, lanes.apply('sqrt', 'f64', wide)));
  const probe = `void probe(vf32 *place) { hf32 half = ${half.text}; *place = JOIN(vf32, half, half); }`;
  return translationUnit(set, [CALLER_TEXT, probe]);
}
