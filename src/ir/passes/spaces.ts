import { type Retyping, retypeParameters } from '../edit.js';
import { FlowGraph } from '../flow-graph.js';
import { type Func, Instruction, integerOf, type Parameter, type Value } from '../ir.js';
import type { Type } from '../types.js';

const isGeneric = ({ type }: Value) => type === 'generic*';

/** The generic pointers from which this one may come; undefined where nothing is known of it. */
function originsOf(value: Instruction | Parameter, graph: FlowGraph): Value[] | undefined {
  if (value instanceof Instruction)
    return value.op === 'offset' || value.op === 'select' ? value.operands.filter(isGeneric) : undefined;
  const incoming = graph.incoming(value.block);
  const index = value.block.parameters.indexOf(value);
  return incoming.length > 0 ? incoming.map(({ edge }) => edge.args[index]) : undefined;
}

/**
 * Gives a specific space to each generic block parameter that only ever points into one. `simplify` does the same for
 * everything else.
 */
export function inferSpaces(func: Func): boolean {
  if (!func.blocks.some((block) => block !== func.entry && block.parameters.some(isGeneric))) return false;
  const graph = new FlowGraph(func);
  const types = new Map<Value, Type>();
  const derived = new Map<Value, Value[]>();
  const pending: Value[] = [];
  const meet = (value: Value, type: Type) => {
    const old = types.get(value);
    if (old === type || old === 'generic*') return;
    types.set(value, old ? 'generic*' : type);
    pending.push(value);
  };

  const pointers = graph.order.flatMap((block) => [...block.parameters, ...block.instructions].filter(isGeneric));
  for (const pointer of pointers) {
    const origins = originsOf(pointer, graph);
    if (!origins)
      meet(
        pointer,
        pointer instanceof Instruction && pointer.op === 'spaceCast' ? pointer.operands[0].type : 'generic*',
      );
    for (const origin of origins ?? []) {
      if (!('block' in origin) && integerOf(origin) !== 0n) meet(pointer, 'generic*');
      if (!derived.has(origin)) derived.set(origin, []);
      derived.get(origin)!.push(pointer);
    }
  }
  for (let value = pending.pop(); value; value = pending.pop()) {
    for (const user of derived.get(value) ?? []) meet(user, types.get(value)!);
  }

  const retypings = new Map<Parameter, Retyping>();
  for (const pointer of pointers) {
    const type = types.get(pointer) ?? 'generic*';
    if (pointer instanceof Instruction || type === 'generic*') continue;
    retypings.set(pointer, {
      type,
      pack: (builder, argument) => builder.convert('spaceCast', argument, type),
      unpack: (builder, parameter) => builder.convert('spaceCast', parameter, 'generic*'),
    });
  }
  retypeParameters(func, graph, retypings);
  return retypings.size > 0;
}
