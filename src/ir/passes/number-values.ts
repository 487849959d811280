import { Builder } from '../builder.js';
import { dropParameters, replaceUses, rewriteInOrder } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { type Attributes, Constant, type Func, type Instruction, NO_ATTRIBUTES, type Value } from '../ir.js';
import { OPERATIONS, type OperationRule } from '../operations.js';

/**
 * `noSignedWrap` is part of the key. It may hold only under the conditions of one instruction's uses, and the
 * vectoriser needs it too much for it to be dropped.
 */
function attributeKey(attributes: Readonly<Attributes>): string {
  if (attributes === NO_ATTRIBUTES) return '';
  const { name, axis, space, slot, precision, noSignedWrap } = attributes;
  return [name, axis, space, slot, precision, noSignedWrap || undefined].filter((part) => part !== undefined).join();
}

/** Replaces each block parameter that gets the same arguments as an earlier one. */
function mergeTwinParameters(func: Func, graph: FlowGraph, numberOf: (value: Value) => string): boolean {
  const twins = new Map<Value, Value>();
  for (const block of graph.order.slice(1).filter(({ parameters }) => parameters.length > 1)) {
    const seen = new Map<string, Value>();
    for (const [index, parameter] of block.parameters.entries()) {
      const args = graph.incoming(block).map(({ edge }) => edge.args[index]);
      const key = args.map((arg) => (arg === parameter ? 'itself' : numberOf(arg))).join();
      if (seen.has(key)) twins.set(parameter, seen.get(key)!);
      else seen.set(key, parameter);
    }
  }
  if (twins.size === 0) return false;
  replaceUses(func, twins);
  return dropParameters(func, (parameter) => twins.has(parameter));
}

/** Replaces each pure instruction that repeats one which dominates it. */
export function numberValues(func: Func, graph = new FlowGraph(func)): boolean {
  const numbers = new Map<Value, string>();
  const numberOf = (value: Value): string => {
    if (value instanceof Constant) return `${value.type}:${Object.is(value.value, -0) ? '-0' : value.value}`;
    let number = numbers.get(value);
    if (number === undefined) {
      number = String(numbers.size);
      numbers.set(value, number);
    }
    return number;
  };

  const merged = mergeTwinParameters(func, graph, numberOf);
  // In this order, an instruction that fails to dominate one block dominates no later block, and can be forgotten.
  const latest = new Map<string, Instruction>();
  const numbered = rewriteInOrder(new Builder(func), graph.dominatorOrder(), (instruction) => {
    if (instruction.effect !== 'pure') return undefined;
    const { op, type, attributes, block } = instruction;
    const operands = instruction.operands.map(numberOf);
    if ((OPERATIONS[op] as OperationRule).commutative && operands[0] > operands[1]) operands.reverse();
    const key = `${op} ${type} ${operands.join()} ${attributeKey(attributes)}`;
    const earlier = latest.get(key);
    if (earlier && graph.dominates(earlier.block, block)) return earlier;
    latest.set(key, instruction);
    return undefined;
  });
  return merged || numbered;
}
