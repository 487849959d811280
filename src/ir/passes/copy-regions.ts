import { Builder } from '../builder.js';
import { forEachUseList } from '../edit.js';
import { type Block, type Func, Instruction, isDefinition, type Value } from '../ir.js';
import { bytesOf } from '../types.js';
import { promoteAllocas } from './promote.js';

/** Has each value that leaves its region pass through an alloca. */
function spillEscapingValues(func: Func, regions: readonly Iterable<Block>[]): void {
  const regionOf = new Map(regions.flatMap((region) => [...region].map((block) => [block, region] as const)));
  const slots = new Map<Value, Instruction>();
  const slotOf = (value: Value) => {
    const size = Math.max(bytesOf(value.type), 1);
    if (!slots.has(value))
      slots.set(value, new Instruction('alloca', 'private*', [], { size, alignment: size }, func.entry));
    return slots.get(value)!;
  };

  for (const block of func.blocks) {
    const loads: Instruction[] = [];
    forEachUseList(block, (values) => {
      for (const [index, value] of values.entries()) {
        const home = isDefinition(value) ? regionOf.get(value.block) : undefined;
        if (!home || home === regionOf.get(block)) continue;
        loads.push(new Instruction('load', value.type, [slotOf(value)], {}, block));
        values[index] = loads.at(-1)!;
      }
    });
    if (loads.length > 0) block.instructions = loads.concat(block.instructions);
  }
  for (const block of regionOf.keys()) {
    const builder = new Builder(func, block);
    for (const value of [...block.parameters, ...block.instructions]) {
      if (slots.has(value)) builder.store(slots.get(value)!, value);
    }
  }
  func.entry.instructions = [...slots.values(), ...func.entry.instructions];
}

/**
 * Lets `copy` duplicate the blocks of some regions, which must not overlap, and lead edges to the copies. Afterwards,
 * each use outside a region sees the value from whichever copy ran last.
 */
export function copyRegions(func: Func, regions: readonly Iterable<Block>[], copy: () => void): boolean {
  if (regions.length === 0) return false;
  spillEscapingValues(func, regions);
  copy();
  promoteAllocas(func);
  return true;
}
