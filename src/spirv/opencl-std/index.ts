/** Expands the OpenCL.std extended instructions, all but `printf`, into scalar IR. */
import type { Expansion } from './elements.js';
import { GEOMETRIC_INSTRUCTIONS } from './geometric.js';
import { INTEGER_INSTRUCTIONS } from './integer.js';
import { MEMORY_INSTRUCTIONS } from './memory.js';
import { REAL_INSTRUCTIONS } from './real.js';
import { SELECTION_INSTRUCTIONS } from './selection.js';

/** By the instruction's name in the grammar. */
export const OPENCL_EXPANSIONS: Readonly<Record<string, Expansion>> = {
  ...REAL_INSTRUCTIONS,
  ...INTEGER_INSTRUCTIONS,
  ...GEOMETRIC_INSTRUCTIONS,
  ...SELECTION_INSTRUCTIONS,
  ...MEMORY_INSTRUCTIONS,
};
