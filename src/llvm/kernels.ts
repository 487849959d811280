/** Finds a module's kernels, and what its metadata says of them. */
import { DebugInfo, FLOAT_BITS } from './debug-info.js';
import { expect } from './errors.js';
import type { Func, Module } from './module.js';
import { nameOf } from './read/scanner.js';

export interface Kernel {
  /** As the source spells it. */
  name: string;
  func: Func;
  /** By parameter: the bits of the floats that it is declared to point to, if it is. */
  floatBits: (number | undefined)[];
  groupSize?: number[];
  subgroupSize?: number;
  /** Every function and variable that it can reach. */
  reach: Set<string>;
}

function reachOf({ functions }: Module, func: Func): Set<string> {
  const reach = new Set(func.uses);
  for (const name of reach) for (const used of functions.get(name)?.uses ?? []) reach.add(used);
  return reach;
}

function openclKernel({ metadata }: Module, func: Func): Omit<Kernel, 'reach'> {
  const find = (kind: string, pattern: RegExp) => {
    const node = metadata.get(func.attachments.get(kind) ?? '');
    return node === undefined ? undefined : Array.from(node.matchAll(pattern), ([, item]) => item);
  };
  const numbers = (kind: string) => find(kind, /i32 (\d{1,9})\b/g)?.map(Number);
  const floatsOf = (type: string) => /^(float|double)(\d*| __attribute__[^*]*)\*$/.exec(type)?.[1] ?? '';
  const floatBits = (find('kernel_arg_base_type', /"([^"]*)"/g) ?? []).map((type) => FLOAT_BITS.get(floatsOf(type)));
  const [groupSize, subgroupSize] = [numbers('reqd_work_group_size'), numbers('intel_reqd_sub_group_size')?.[0]];
  return { name: func.name, func, floatBits, groupSize, subgroupSize };
}

const WARP_LANES = 32;
/** What our header calls for the sake of warps. */
const WARP_OPERATION = /^__spirv_(GroupNonUniform|Subgroup|ControlBarrier)/;

/** CUDA's symbols are mangled or bare, so names and types come from the debugging information. */
function cudaKernels(module: Module): Kernel[] {
  const debug = new DebugInfo(module);
  // Before clang 20, a kernel is marked by a node of its own.
  const marks = [...module.metadata.values()].flatMap((node) => /(@[^ ]+), !"kernel"/.exec(node)?.[1] ?? []);
  const marked = new Set(marks.map(nameOf));
  const funcs = [...module.functions.values()].filter((func) => func.hasKernelConvention || marked.has(func.name));
  const names = funcs.map((func) => debug.sourceName(func.attachments.get('dbg')) || func.name);
  return funcs.map((func, index) => {
    const isOverloaded = names.indexOf(names[index]) !== names.lastIndexOf(names[index]);
    const floatBits = debug.parameterTypes(func.attachments.get('dbg')).map((type) => debug.floatBits(type));
    const reach = reachOf(module, func);
    const subgroupSize = [...reach].some((name) => WARP_OPERATION.test(name)) ? WARP_LANES : undefined;
    return { name: isOverloaded ? func.name : names[index], func, floatBits, subgroupSize, reach };
  });
}

export function isCuda({ triple }: Module): boolean {
  expect(/^(spir|nvptx)64\b/.test(triple), 'its target is neither spir64 nor nvptx64');
  return triple.startsWith('nvptx');
}

export function findKernels(module: Module): Kernel[] {
  if (isCuda(module)) return cudaKernels(module);
  const funcs = [...module.functions.values()].filter((func) => func.hasKernelConvention);
  return funcs.map((func) => ({ ...openclKernel(module, func), reach: reachOf(module, func) }));
}
