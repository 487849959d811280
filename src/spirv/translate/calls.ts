import { FAULT_FUNCTION, LEAVE_FUNCTION } from '../../core/signature.js';
import { Constant, type Value } from '../../ir/ir.js';
import type { TypedInstruction } from '../declarations.js';
import { Op } from '../generated/enums.js';
import { invalidInstruction } from '../read.js';
import { allocate, loadValue } from './access.js';
import type { Context, Handler, Handlers } from './context.js';
import { callBuiltin } from './imports/index.js';
import { returnsThroughMemory, unresolved } from './link.js';
import { isLarge } from './scalars.js';

function fault(context: Context, instruction: TypedInstruction): Value[] {
  const [, ...args] = instruction.operands;
  const values = args.flatMap((id) => context.values(id));
  const site = values.map(({ type }) => type).join() === 'global*,i32,i64' && context.integer(args[1]);
  if (!site || instruction.resultType.kind !== 'void') {
    throw invalidInstruction(instruction, `${FAULT_FUNCTION} takes a record, a positive constant and a detail`);
  }
  context.builder.emit('fault', 'void', [values[0], values[2]], { site: Number(site) - 1 });
  return [];
}

/** Ends the work-item. What follows stays reachable until the branch is folded, since later code may use its values. */
function leave({ builder }: Context): Value[] {
  const [end, rest] = [builder.func.addBlock(), builder.func.addBlock()];
  builder.branch(new Constant('bool', true), end, rest);
  builder.block = end;
  builder.exit();
  builder.block = rest;
  return [];
}

const call: Handler = (context, instruction) => {
  const { builder, linker, module } = context;
  const { resultType, operands } = instruction;
  const [callee, ...args] = operands;
  const name = module.linkage(callee)?.name ?? '';
  if (name.startsWith(FAULT_FUNCTION)) return fault(context, instruction);
  if (name.startsWith(LEAVE_FUNCTION)) return leave(context);
  const definition = linker.resolve(context.declarations, callee);
  if (!definition) {
    const values = callBuiltin(context, name, { ...instruction, operands: args });
    if (!values) throw unresolved(name);
    return values;
  }

  const func = linker.func(definition, context.contracts);
  const values = args.flatMap((id) => context.carriers(id));
  linker.charge(values.length >> 2);
  if (!returnsThroughMemory(resultType)) return [builder.call(func, values)].slice(0, resultType.scalars);
  const result = allocate(builder, resultType);
  builder.call(func, [result.pointer, ...values]);
  return isLarge(resultType) ? [result.pointer] : loadValue(builder, resultType, result);
};

export const CALLS: Handlers = { [Op.FunctionCall]: call };
