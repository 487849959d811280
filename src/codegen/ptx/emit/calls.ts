/** PTX for calls. Arguments and results pass through `.param` variables, which the driver keeps in registers. */
import type { Func, Value } from '../../../ir/ir.js';
import type { Rule } from './context.js';
import { FIRST_WAITING_ARCHITECTURE } from './threads.js';
import { classOf, type Writer } from './writer.js';

const RESULT = 'result';

const declare = ({ type }: Pick<Value, 'type'>, name: string) => `.param .${classOf(type)} ${name}`;

/**
 * The driver takes lanes that call together to return together, and then drops its own test before a barrier or an
 * exchange. But a loop in the callee may let some return early. So they wait for one another after the call.
 */
export const call: Rule = (instruction, { out, subroutines, architecture }) => {
  const { type, operands, attributes } = instruction;
  const names = operands.map((_, index) => `argument${index}`);
  const registers = operands.map((operand) => out.inRegister(operand));
  const lanes = architecture >= FIRST_WAITING_ARCHITECTURE && out.compute('b32', 'activemask.b32');
  out.scope(() => {
    for (const [index, operand] of operands.entries()) {
      out.write(declare(operand, names[index]));
      out.write(`st.param.${classOf(operand.type)}`, `[${names[index]}]`, registers[index]);
    }
    if (type !== 'void') out.write(declare(instruction, 'given'));
    const given = type === 'void' ? [] : ['(given)'];
    out.write('call', ...given, subroutines.get(attributes.callee!)!, `(${names.join(', ')})`);
    if (type !== 'void') out.write(`ld.param.${classOf(type)}`, out.of(instruction), '[given]');
  });
  if (lanes) out.write('bar.warp.sync', lanes);
};

/** Loads a subroutine's parameters, and gives the head of its definition. */
export function receiveArguments(out: Writer, { parameters, result }: Func, name: string): string {
  const declared = parameters.map((parameter, index) => {
    out.write(`ld.param.${classOf(parameter.type)}`, out.of(parameter), `[parameter${index}]`);
    return declare(parameter, `parameter${index}`);
  });
  return `.func ${result === 'void' ? '' : `(${declare({ type: result }, RESULT)}) `}${name}(${declared.join(', ')})`;
}

export function giveResult(out: Writer, value: Value): void {
  out.write(`st.param.${classOf(value.type)}`, `[${RESULT}]`, out.inRegister(value));
}
