import { Builder } from '../builder.js';
import { mapUses } from '../edit.js';
import { type Block, type Func, Instruction, isDefinition, type Value } from '../ir.js';
import { bytesOf } from '../types.js';
import { promoteAllocas } from './promote.js';

/** Has each value that leaves its part pass through an alloca. */
function spillEscapingValues(func: Func, parts: readonly Iterable<Block>[]): void {
  const partOf = new Map(parts.flatMap((part) => [...part].map((block) => [block, part] as const)));
  const slots = new Map<Value, Instruction>();
  const slotOf = (value: Value) => {
    const size = Math.max(bytesOf(value.type), 1);
    if (!slots.has(value))
      slots.set(value, new Instruction('alloca', 'private*', [], { size, alignment: size }, func.entry));
    return slots.get(value)!;
  };

  for (const block of func.blocks) {
    const loads: Instruction[] = [];
    mapUses(block, (value) => {
      const home = isDefinition(value) ? partOf.get(value.block) : undefined;
      if (!home || home === partOf.get(block)) return value;
      loads.push(new Instruction('load', value.type, [slotOf(value)], {}, block));
      return loads.at(-1)!;
    });
    if (loads.length > 0) block.instructions = loads.concat(block.instructions);
  }
  for (const block of partOf.keys()) {
    const builder = new Builder(func, block);
    for (const value of [...block.parameters, ...block.instructions]) {
      if (slots.has(value)) builder.store(slots.get(value)!, value);
    }
  }
  func.entry.instructions = [...slots.values(), ...func.entry.instructions];
}

/**
 * Lets `copy` duplicate some parts of a function, which must not overlap, and lead edges to the copies. Afterwards,
 * each use outside a part sees the value from whichever copy ran last.
 */
export function copyBlocks(func: Func, parts: readonly Iterable<Block>[], copy: () => void): boolean {
  if (parts.length === 0) return false;
  spillEscapingValues(func, parts);
  copy();
  promoteAllocas(func);
  return true;
}
