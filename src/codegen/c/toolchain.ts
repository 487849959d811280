/** Finds the system's C compiler, and runs it. */
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { attempt } from '../../core/attempt.js';
import { OffloadError } from '../../core/error.js';
import { findProgram } from '../../core/programs.js';
import type { InstructionSetName } from './instruction-sets.js';
import { withLibraryPath } from './library-file.js';

export interface Toolchain {
  path: string;
  instructionSet: InstructionSetName;
  /** Changes when the compiler or the processor does, and so keeps their builds apart in the cache. */
  identity: string;
}

/**
 * The flags name an instruction set rather than this processor, so that a cached build is right wherever its set is found.
 * The features are those of /proc/cpuinfo.
 */
const INSTRUCTION_SETS: Record<InstructionSetName, { features: string[]; flags: string[] }> = {
  avx512: {
    features: ['avx512f', 'avx512cd', 'avx512dq', 'avx512bw', 'avx512vl', 'avx2', 'fma', 'bmi1', 'bmi2', 'abm'],
    flags: ['-march=skylake-avx512', '-mtune=generic', '-mprefer-vector-width=512', '-ffp-contract=off'],
  },
  avx2: {
    features: ['avx2', 'fma', 'bmi1', 'bmi2', 'abm', 'movbe', 'f16c'],
    flags: ['-march=haswell', '-mtune=generic', '-ffp-contract=off'],
  },
  portable: { features: [], flags: ['-ffp-contract=fast'] },
};

const FLAGS = [
  '-O2',
  '-std=gnu11',
  '-w',
  '-pipe',
  '-fPIC',
  '-fno-strict-aliasing',
  '-fno-math-errno',
  // The Node-API is found in the running process.
  ...(process.platform === 'darwin' ? ['-undefined', 'dynamic_lookup'] : []),
];

/** For drafts. The code has been optimised already, and gcc takes less than half the time. */
export const HASTY_FLAGS = ['-shared', '-Og'];

const COMPILER_NAMES = ['cc', 'gcc', 'clang'];
const MOST_BUILD_MS = 300_000;

function bestInstructionSet(): InstructionSetName {
  if (process.arch !== 'x64' || process.platform !== 'linux') return 'portable';
  const flags = attempt(() => readFileSync('/proc/cpuinfo', 'latin1'))?.match(/^flags.*/m)?.[0];
  const features = new Set(flags?.split(/\s+/));
  const names = Object.keys(INSTRUCTION_SETS) as InstructionSetName[];
  return names.find((name) => INSTRUCTION_SETS[name].features.every((feature) => features.has(feature)))!;
}

/** The compilers to try, best first: the one that is named, or the usual ones. */
export function findToolchains(named: string | undefined): Toolchain[] {
  const instructionSet = bestInstructionSet();
  return (named ? [named] : COMPILER_NAMES).flatMap((name) => {
    const program = findProgram(name);
    return program ? [{ ...program, instructionSet }] : [];
  });
}

/** Gives the bytes of a shared library, or of whatever else `linking` asks for. */
export function compileC({ path, instructionSet }: Toolchain, text: string, linking = ['-shared']): Uint8Array {
  return withLibraryPath((output) => {
    const args = [...FLAGS, ...INSTRUCTION_SETS[instructionSet].flags, '-x', 'c', '-', '-o', output, ...linking, '-lm'];
    const { status, stderr, error } = spawnSync(path, args, { input: text, encoding: 'utf8', timeout: MOST_BUILD_MS });
    if (status === 0) return new Uint8Array(readFileSync(output));
    throw new OffloadError(
      'BUILD_FAILED',
      `Cannot build native code: ${path} failed. Set OFFLANE_HOST_CODE=wasm to do without a C compiler.`,
      { log: stderr?.slice(0, 4000) || error?.message },
    );
  });
}
