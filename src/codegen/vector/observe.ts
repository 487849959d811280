import type { Instruction } from '../../ir/ir.js';
import type { Operand } from '../lanes/code.js';
import type { Tools } from './effects.js';

/** Calls the monitor for each active lane, in order. */
export function observeLanes({ forms: { writer }, accesses }: Tools, { operands }: Instruction, mask: Operand): void {
  const left = writer.copy(mask);
  writer.repeat(() => {
    const lane = writer.op('ctz', left);
    writer.add({ kind: 'observe', operands: operands.map((value) => accesses.laneAt(value, lane)) });
    writer.assign(left, writer.op('xor', left, writer.op('shl', 1, lane)));
    return writer.op('ne', left, 0);
  });
}
