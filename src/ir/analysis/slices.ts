import type { FlowGraph } from '../flow-graph.js';
import { type Block, type Definition, type Func, Instruction, isDefinition, type Value } from '../ir.js';
import { loadsArray } from './accesses.js';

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

/** Adds to a set all that its values are computed from, looking only through the values that `passes` picks. */
export function addSources(values: Set<Value>, graph: FlowGraph, passes: (value: Definition) => boolean): Set<Value> {
  for (const value of values) {
    if (!isDefinition(value) || !passes(value)) continue;
    for (const source of value instanceof Instruction ? value.operands : graph.argumentsOf(value)) values.add(source);
  }
  return values;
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

/** Whether a work-item may load from an array once it has written any memory, or passed a barrier. */
export function loadsAfterWrites(func: Func): boolean {
  const written = blocksAfterWrites(func.entry, new Set(func.blocks));
  const followers = new Set([...written].flatMap((block) => block.successors));
  return [...written].some((block) => {
    const from = followers.has(block) ? 0 : block.instructions.findIndex(({ effect }) => effect === 'write');
    return block.instructions.slice(from).some(loadsArray);
  });
}
