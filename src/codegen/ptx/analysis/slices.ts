import { type Block, Instruction, type Value } from '../../../ir/ir.js';

/**
 * The pure instructions that compute a value from inputs, operands first, so that it can be computed early. Undefined if
 * it needs anything else.
 */
export function pureSlice(value: Value, isInput: (value: Value) => boolean): Instruction[] | undefined {
  const slice = new Set<Instruction>();
  const pending = [value];
  while (pending.length > 0) {
    const top = pending[pending.length - 1];
    if (!isInput(top)) {
      if (!(top instanceof Instruction) || top.effect !== 'pure') return undefined;
      const missing = top.operands.filter((operand) => !isInput(operand) && !slice.has(operand as Instruction));
      pending.push(...missing);
      if (missing.length > 0) continue;
      slice.add(top);
    }
    pending.pop();
  }
  return [...slice];
}

/** Those of `blocks` by whose end memory may have been written, counting from `start`. */
export function blocksAfterWrites(start: Block, blocks: ReadonlySet<Block>): Set<Block> {
  const writes = (block: Block) => block.instructions.some(({ effect }) => effect === 'write');
  const after = new Set([...blocks].filter(writes));
  for (const block of after) {
    for (const next of block.successors) if (next !== start && blocks.has(next)) after.add(next);
  }
  return after;
}
