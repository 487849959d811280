/** From the image that an OpenMP program registers to a kernel for each of its regions. */
import type { Generator } from '../../compiler/build.js';
import type { ProgramSource } from '../../compiler/lowered.js';
import { layOutData } from '../../compiler/steps/layout.js';
import { OffloadError } from '../../core/error.js';
import { entryUrl } from '../../core/location.js';
import { unpack } from '../../image/open.js';
import { copyAsLittleEndian, isSpirv } from '../../spirv/read.js';
import type { LinkedImage, LinkOptions } from './linked.js';
import { Library } from './runtime/library.js';
import { linkRegion, RUNTIME } from './runtime/region.js';
import { callTasks } from './runtime/tasks.js';

const MOST_NESTING = 4;

function findSpirv(bytes: Uint8Array, depth = 0): Uint8Array[] {
  if (isSpirv(bytes)) return [bytes];
  const payloads = depth < MOST_NESTING ? (unpack(bytes)?.payloads ?? []) : [];
  return payloads.flatMap(({ parts }) => parts.flatMap((part) => findSpirv(part, depth + 1)));
}

function generate({ images: [{ bytes }] }: ProgramSource, options: LinkOptions): LinkedImage {
  const [spirv] = findSpirv(bytes);
  if (!spirv) {
    const remedy = 'Build the program with -fopenmp-targets=spirv64-intel.';
    throw new OffloadError('INVALID_IMAGE', `The program's device code is not SPIR-V. ${remedy}`);
  }
  const library = new Library(copyAsLittleEndian(spirv), {
    provides: (name) => Object.hasOwn(RUNTIME, name),
    prepare: callTasks,
  });
  const { layout, segment } = layOutData(library.globals);
  const regions: LinkedImage['regions'] = new Map();
  for (const name of library.kernels.keys()) {
    try {
      regions.set(name, linkRegion(library, name, layout, options));
    } catch (error) {
      if (!(error instanceof OffloadError)) throw error;
      regions.set(name, { code: error.code, problem: error.message });
    }
  }
  return { regions, data: segment, ambiguousNames: library.ambiguousNames };
}

export const generator: Generator<LinkOptions, LinkedImage> = {
  url: entryUrl('openmp/device/generate.js').href,
  generate,
};
