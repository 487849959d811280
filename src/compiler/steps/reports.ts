/** What a kernel tells the host: its printing and its faults. */

import type { Builder } from '../../ir/builder.js';
import { expandInstructions } from '../../ir/edit.js';
import { Constant, type Func, type Instruction, type Value } from '../../ir/ir.js';
import { writePrintRecord } from '../../ir/reports.js';
import { isInteger, isPointer } from '../../ir/types.js';

function asEightBytes(builder: Builder, value: Value): Value {
  if (value.type === 'bool') return builder.op('select', value, new Constant('i64', 1), 0);
  if (value.type === 'f32') return builder.op('fext', value);
  if (isPointer(value.type)) return builder.op('pointerToInt', value);
  return isInteger(value.type) ? builder.resize(value, 'i64', true) : value;
}

/** Makes each `printf` write a record to the `PrintBuffer`, and gives the formats that the records name. */
export function lowerPrintf(functions: readonly Func[]): string[] {
  const formats = new Map<string, number>();
  const lower = ({ op, operands, attributes }: Instruction, builder: Builder) => {
    if (op !== 'printf') return undefined;
    if (!formats.has(attributes.format!)) formats.set(attributes.format!, formats.size + 1);
    const format = new Constant('i64', formats.get(attributes.format!)!);
    writePrintRecord(builder, builder.builtin('printBuffer'), [
      format,
      ...operands.map((operand) => asEightBytes(builder, operand)),
    ]);
    return null;
  };
  for (const func of functions) expandInstructions(func, lower);
  return [...formats.keys()];
}

/** Ends the work-item at each `fault`. What followed is cut off, and the next clean-up drops it. */
export function exitAfterFaults(func: Func): void {
  for (const block of func.blocks) {
    const cut = block.instructions.findIndex(({ op }) => op === 'fault') + 1;
    if (cut === 0) continue;
    block.instructions.length = cut;
    block.terminator = { kind: 'exit', operands: [], edges: [] };
    block.cold = true;
  }
}
