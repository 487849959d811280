import { dropParameters } from '../edit.js';
import { type Block, type Definition, type Edge, type Func, Instruction, isDefinition, type Value } from '../ir.js';

/** Removes instructions and block parameters on which no effect depends, cycles of them included. */
export function removeDeadCode(func: Func): boolean {
  const live = new Set<Definition>();
  const need = (value: Value) => isDefinition(value) && live.add(value);

  const incoming = new Map<Block, Edge[]>();
  const positions = new Map<Value, number>();
  for (const block of func.blocks) {
    for (const instruction of block.instructions) {
      if (instruction.effect === 'write') need(instruction);
    }
    block.terminator.operands.forEach(need);
    for (const edge of block.terminator.edges) {
      if (edge.args.length === 0) continue;
      if (!incoming.has(edge.target)) incoming.set(edge.target, []);
      incoming.get(edge.target)!.push(edge);
    }
    for (let index = 0; index < block.parameters.length; index++) positions.set(block.parameters[index], index);
  }

  // A set's iteration takes in what is added on the way.
  for (const value of live) {
    if (value instanceof Instruction) value.operands.forEach(need);
    else for (const edge of incoming.get(value.block) ?? []) need(edge.args[positions.get(value)!]);
  }

  let changed = dropParameters(func, (parameter) => !live.has(parameter));
  for (const block of func.blocks) {
    const kept = block.instructions.filter((instruction) => live.has(instruction));
    changed ||= kept.length < block.instructions.length;
    block.instructions = kept;
  }
  return changed;
}
