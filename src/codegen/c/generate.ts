import type { Generator } from '../../compiler/build.js';
import type { ProgramSource } from '../../compiler/lowered.js';
import { entryUrl } from '../../core/location.js';
import type { Type } from '../../ir/types.js';
import { type CompiledModule, type VariantOptions, vectoriseModule } from '../vector/module.js';
import type { KernelProfile } from '../vector/profile.js';
import { emitC, symbolOf } from './emit.js';
import { type InstructionSetName, instructionSet } from './instruction-sets.js';
import { prelude } from './prelude.js';
import { compileC, type Toolchain } from './toolchain.js';
import { Lanes } from './vectors.js';

export interface NativeOptions extends VariantOptions {
  toolchain: Toolchain;
  callsBack: boolean;
}

/** Each kernel's code is its symbol in the library. */
export interface NativeModule extends CompiledModule<string> {
  library: Uint8Array;
}

/**
 * A second register hides the latency of long chains of arithmetic. It is no help to a kernel that waits for memory, and a
 * kernel with barriers often has rows too short to fill it.
 */
function registersFor({
  instructions,
  floatInstructions,
  f64Instructions,
  hasLoops,
  hasBarriers,
}: KernelProfile): number {
  const isLatencyBound = hasLoops || floatInstructions > 32;
  return isLatencyBound && !hasBarriers && instructions < 1000 && f64Instructions === 0 ? 2 : 1;
}

export function generateC(
  source: ProgramSource,
  options: VariantOptions,
  setName: InstructionSetName,
  callsBack = false,
): CompiledModule<string> & { text: string; setName: InstructionSetName } {
  const set = instructionSet(setName);
  const lanes = set.vectorBytes / 4;
  const hasMath = (name: string, result: Type): boolean => {
    return Object.hasOwn(set.assembly, `${name === 'rsqrt' ? 'estimate' : name} ${result}`);
  };
  const machine = {
    chooseWidth: (kernel: KernelProfile) => lanes * registersFor(kernel),
    maskedStores: set.maskRegisters,
    hasMath,
  };
  const { kernels, data } = vectoriseModule(source, options, machine);
  const programs = kernels.map(({ code }) => code);
  // A kernel may require subgroups that would not fill this set's registers.
  if (programs.some(({ width }) => width < lanes)) {
    return generateC(source, options, setName === 'avx512' ? 'avx2' : 'portable', callsBack);
  }
  const text = emitC(programs, { set, callsBack });
  return { kernels: kernels.map((kernel, index) => ({ ...kernel, code: symbolOf(index) })), data, text, setName };
}

/** Gives one shared library for all of a program's kernels. */
export const generator: Generator<NativeOptions, NativeModule> = {
  url: entryUrl('codegen/c/generate.js').href,
  generate(source, options) {
    const { toolchain, callsBack } = options;
    const { kernels, data, text, setName } = generateC(source, options, toolchain.instructionSet, callsBack);
    return { kernels, data, library: compileC({ ...toolchain, instructionSet: setName }, text) };
  },
};

/** A small program that uses the extensions that kernels do, to tell whether a compiler will serve. */
export function probeText(setName: InstructionSetName): string {
  const set = instructionSet(setName);
  const lanes = new Lanes(set, true);
  const value = lanes.as('f32', 'LOW(hf32, *place)');
  const wide = lanes.apply('fext', 'f64', value);
  const half = lanes.apply('fround', 'f32', lanes.apply('fmin', 'f64', wide, lanes.apply('sqrt', 'f64', wide)));
  return `${prelude(set)}\nvoid probe(vf32 *place) { hf32 half = ${half.text}; *place = JOIN(vf32, half, half); }\n`;
}
