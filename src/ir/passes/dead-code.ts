import { dropParameters } from '../edit.js';
import { type Block, type Edge, type Func, Instruction, isDefinition, type Parameter, type Value } from '../ir.js';

/** Removes instructions and block parameters on which no effect depends, cycles of them included. */
export function removeDeadCode(func: Func): boolean {
  const live = new Set<Value>();
  const pending: Value[] = [];
  const need = (value: Value) => {
    if (!isDefinition(value) || live.has(value)) return;
    live.add(value);
    pending.push(value);
  };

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

  for (let value = pending.pop(); value; value = pending.pop()) {
    if (value instanceof Instruction) value.operands.forEach(need);
    else for (const edge of incoming.get((value as Parameter).block) ?? []) need(edge.args[positions.get(value)!]);
  }

  let changed = dropParameters(func, (parameter) => !live.has(parameter));
  for (const block of func.blocks) {
    const kept = block.instructions.filter((instruction) => live.has(instruction));
    changed ||= kept.length < block.instructions.length;
    block.instructions = kept;
  }
  return changed;
}
