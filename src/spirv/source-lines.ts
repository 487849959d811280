/** Finds the source line of each instruction, in a module that was compiled to be debugged. */
import { SOURCE_LINE_PREFIX } from '../core/signature.js';
import { Op } from './generated/enums.js';
import type { SpirvModule } from './module.js';
import { readString, type SpirvInstruction } from './read.js';

const known = new WeakMap<SpirvModule, Map<SpirvInstruction, string>>();

/** Each line is ready for a message. An `OpLine` lasts until the next one, or the end of its block. */
export function sourceLinesOf(module: SpirvModule): Map<SpirvInstruction, string> {
  if (known.has(module)) return known.get(module)!;
  const lines = new Map<SpirvInstruction, string>();
  known.set(module, lines);
  const files = new Map(module.inPreamble(Op.String).map(({ result, operands }) => [result, readString(operands, 0)]));
  let current: string | undefined;
  for (const instruction of module.binary.instructions) {
    const { opcode, operands } = instruction;
    if (opcode === Op.Line) {
      const file = files.get(operands[0]) ?? '';
      const isOwn = file.startsWith(SOURCE_LINE_PREFIX);
      current = isOwn ? file.slice(SOURCE_LINE_PREFIX.length) : `  at ${file}:${operands[1]}:${operands[2]}`;
    } else if (opcode === Op.NoLine || opcode === Op.Label) current = undefined;
    else if (current) lines.set(instruction, current);
  }
  return lines;
}
