/** Gives each variable its place: in the module's data, or in the group's local memory. */
import { OffloadError } from '../../core/error.js';
import { alignUp, floorToPowerOfTwo } from '../../core/numbers.js';
import { countUses } from '../../ir/analysis/liveness.js';
import { callsIn, summarise, withCallees } from '../../ir/calls.js';
import { prepend, replaceUses } from '../../ir/edit.js';
import { type Func, Global, type Value } from '../../ir/ir.js';
import type { DataSegment } from '../lowered.js';

/** What one work-item may keep in memory, after all that fits in registers has gone there. NVIDIA GPUs allow no more. */
export const MAX_PRIVATE_BYTES = 512 * 1024;

const WIDEST_ACCESS = 16;

export interface Layout {
  offsets: Map<Global, number>;
  bytes: number;
}

/**
 * clang writes a memset as a copy from an array of bytes, and states the alignment of the target for both. So a constant
 * is aligned for the widest access that fits in it.
 */
function alignmentOf({ type, size, alignment }: Global): number {
  if (type !== 'constant*' || size === 0) return alignment;
  return Math.max(alignment, Math.min(floorToPowerOfTwo(size), WIDEST_ACCESS));
}

export function layOut(globals: readonly Global[]): Layout {
  const offsets = new Map<Global, number>();
  let bytes = 0;
  for (const global of globals) {
    const offset = alignUp(bytes, alignmentOf(global));
    offsets.set(global, offset);
    bytes = offset + global.size;
  }
  return { offsets, bytes };
}

export function globalsUsedBy(func: Func): Global[] {
  return [...countUses(func).keys()].filter((value) => value instanceof Global);
}

export const isLocal = ({ type }: Global) => type === 'local*';

/** Variables with a value of their own come first, so that the initialiser is short. */
export function layOutData(globals: readonly Global[]): { layout: Layout; segment: DataSegment } {
  const variables = globals.filter((global) => !isLocal(global));
  const valued = variables.filter(
    ({ initialiser, relocations }) => relocations.length > 0 || initialiser?.some(Boolean),
  );
  const layout = layOut([...new Set([...valued, ...variables])]);
  const offsetOf = (global: Global) => layout.offsets.get(global)!;
  const initialiser = new Uint8Array(layOut(valued).bytes);
  const view = new DataView(initialiser.buffer);
  const relocations: number[] = [];
  for (const global of valued) {
    initialiser.set(global.initialiser ?? [], offsetOf(global));
    for (const { offset, target, addend } of global.relocations) {
      if (isLocal(target)) {
        const problem = `${global.name} starts as the address of ${target.name}, which differs between groups`;
        throw new OffloadError('UNSUPPORTED', `Cannot build the program: ${problem}. Take the address in the kernel.`);
      }
      view.setBigInt64(offsetOf(global) + offset, BigInt(offsetOf(target) + addend), true);
      relocations.push(offsetOf(global) + offset);
    }
  }
  const exported = variables.filter((global) => global.exported);
  const symbols = new Map(exported.map((global) => [global.name, { offset: offsetOf(global), bytes: global.size }]));
  return { layout, segment: { bytes: layout.bytes, initialiser, relocations, symbols } };
}

/** Replaces each `Global` with an offset from its base, and says whether there were any. */
export function placeGlobals(func: Func, data: Layout, local: Layout): boolean {
  const globals = globalsUsedBy(func);
  if (globals.length === 0) return false;
  const addresses = new Map<Value, Value>();
  prepend(func, (builder) => {
    for (const global of globals) {
      const base = builder.reinterpret(builder.builtin(isLocal(global) ? 'localBase' : 'dataBase'), global.type);
      addresses.set(global, builder.op('offset', base, (isLocal(global) ? local : data).offsets.get(global)!));
    }
  });
  replaceUses(func, addresses);
  return true;
}

export function checkPrivateMemory(func: Func): void {
  const bytes = summarise<number>(withCallees(func), (each, ofCallee) => {
    const allocas = each.entry.instructions.filter(({ op }) => op === 'alloca');
    const deepest = callsIn(each).reduce((most, call) => Math.max(most, ofCallee(call)), 0);
    return allocas.reduce((sum, { attributes }) => alignUp(sum, attributes.alignment!) + attributes.size!, deepest);
  }).get(func)!;
  if (bytes <= MAX_PRIVATE_BYTES) return;
  throw new OffloadError(
    'UNSUPPORTED',
    `Cannot build ${func.name}: each work-item needs ${bytes} bytes of private memory, and the limit is ` +
      `${MAX_PRIVATE_BYTES}. Keep its large arrays in global memory.`,
  );
}
