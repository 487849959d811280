/** Says what bytes are when they are no image, and how to make one from them. */
import { LLVM_BACKEND, LLVM_TRANSLATOR } from '../spirv/editor.js';
import { COMPILE_COMMAND } from '../spirv/validate/support.js';
import { startsWith } from './byte-reader.js';
import { isElf, isZebin, readElf } from './elf.js';

const BYTES_TO_SNIFF = 2 ** 16;
const OTHER_DEVICE = 'which this device cannot run. Load it on the device that it was built for, or load its SPIR-V.';
const FROM_LLVM = 'Translate it with `llvm-spirv kernel.bc -o kernel.spv`';

const MAGICS: readonly [magic: number[], description: string][] = [
  [[0x42, 0x43, 0xc0, 0xde], `LLVM bitcode. ${FROM_LLVM}, or compile its source with \`${COMPILE_COMMAND}\`.`],
  [[0xde, 0xc0, 0x17, 0x0b], `LLVM bitcode. ${FROM_LLVM}, or compile its source with \`${COMPILE_COMMAND}\`.`],
  [[0x50, 0xed, 0x55, 0xba], `a CUDA fat binary, ${OTHER_DEVICE}`],
  [[0x28, 0xb5, 0x2f, 0xfd], 'compressed with zstd. Decompress it, or link its program without --offload-compress.'],
  [[0x1f, 0x8b], 'compressed with gzip. Decompress it first.'],
];

const TEXTS: readonly [pattern: RegExp, description: string][] = [
  [
    /^; SPIR-V|^[ \t]*Op(Capability|MemoryModel) /m,
    'SPIR-V assembly. Assemble it with `spirv-as kernel.spvasm -o kernel.spv`.',
  ],
  [/^[ \t]*\.target[ \t]+sm_/m, `PTX for an NVIDIA GPU, ${OTHER_DEVICE}`],
  [/^target triple = |^define .{0,200}@/m, `LLVM assembly. Assemble it with \`llvm-as\`. ${FROM_LLVM}.`],
  [
    /^#version \d|@compute\b|\[numthreads\(/m,
    `a shader's source. Write it in OpenCL C and run \`${COMPILE_COMMAND}\`.`,
  ],
  [
    /\b__global__\b/,
    "CUDA source. Give its text to compileProgram with the language 'cuda', or a .cu file to the command line.",
  ],
  [
    /\b(__kernel|kernel\s+(void|__attribute__)|get_global_id)\b/,
    'OpenCL C source. Give its text to compileProgram, or a .cl file to the command line.',
  ],
];

const ELF_MACHINES: Readonly<Record<number, string | undefined>> = {
  190: 'an NVIDIA GPU',
  205: 'an Intel GPU',
  224: 'an AMD GPU',
};

function describeElf(bytes: Uint8Array): string {
  const elf = readElf(bytes);
  const device = isZebin(elf) ? 'an Intel GPU (zebin)' : ELF_MACHINES[elf.machine];
  if (device) return `native code for ${device}, ${OTHER_DEVICE}`;
  return `an ELF file for machine ${elf.machine} that holds no offload image.`;
}

/** One sentence or more, to follow "The image is". */
export function describeUnusable(bytes: Uint8Array): string {
  if (bytes.length === 0) return 'empty.';
  if (isElf(bytes)) return describeElf(bytes);
  const start = Buffer.from(bytes.subarray(0, BYTES_TO_SNIFF));
  const text = start.toString('latin1');
  const known = MAGICS.find(([magic]) => startsWith(bytes, magic)) ?? TEXTS.find(([pattern]) => pattern.test(text));
  if (known) return known[1];
  const first = start.toString('hex', 0, 8).replace(/(..)(?=.)/g, '$1 ');
  return `not SPIR-V, a container or native code for this device: its ${bytes.length} bytes start with ${first}.`;
}

const PRODUCERS: Readonly<Record<number, string | undefined>> = {
  [LLVM_BACKEND]: "clang's SPIR-V back end",
  [LLVM_TRANSLATOR]: 'llvm-spirv',
};

/** For SPIR-V in little-endian order that is not valid. */
export function remedyForInvalid(spirv: Uint8Array): string {
  const producer = PRODUCERS[spirv[10] | (spirv[11] << 8)];
  if (!producer) return 'Make the image again, and check it with spirv-val.';
  return `Unless the file is damaged, this is a fault of ${producer}. Give the source to compileProgram or to \`offlane compile\`, which do without it.`;
}
