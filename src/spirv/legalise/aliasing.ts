/** icpx's hints on aliasing are declared outside every section of a module, where `spirv-link` refuses them. */
import { Editor, type Instruction } from '../editor.js';
import { Capability, Decoration, MemoryAccess, Op } from '../generated/enums.js';
import { readBinary, readString } from '../read.js';
import { MEMORY_OPERANDS_AT } from '../repair.js';

const DECLARATIONS: readonly number[] = [Op.AliasDomainDeclINTEL, Op.AliasScopeDeclINTEL, Op.AliasScopeListDeclINTEL];
const DECORATIONS: readonly number[] = [Decoration.AliasScopeINTEL, Decoration.NoAliasINTEL];
const HINTS = [MemoryAccess.AliasScopeINTELMask, MemoryAccess.NoAliasINTELMask];
/** The bits before those that take an operand. */
const OTHERS = [MemoryAccess.Aligned, MemoryAccess.MakePointerAvailable, MemoryAccess.MakePointerVisible];

function isHint({ opcode, operands }: Instruction): boolean {
  if (opcode === Op.Capability) return operands[0] === Capability.MemoryAccessAliasingINTEL;
  if (opcode === Op.Extension) return readString(operands, 0) === 'SPV_INTEL_memory_access_aliasing';
  const decorates = opcode === Op.Decorate || opcode === Op.DecorateId;
  return decorates ? DECORATIONS.includes(operands[1]) : DECLARATIONS.includes(opcode);
}

function withoutHints(access: Instruction): Instruction {
  const operands = [...access.operands];
  for (let at = MEMORY_OPERANDS_AT[access.opcode] ?? Infinity; at < operands.length; ) {
    const mask = operands[at];
    const count = (bits: number[]) => bits.filter((bit) => mask & bit).length;
    operands[at] &= ~(HINTS[0] | HINTS[1]);
    at += 1 + count(OTHERS);
    operands.splice(at, count(HINTS));
  }
  return { ...access, operands };
}

/** For a valid module that a driver is to link with others. Gives the same bytes if it has no such hints. */
export function dropAliasingHints(bytes: Uint8Array): Uint8Array {
  const binary = readBinary(bytes);
  const kept = binary.instructions.filter((each) => !isHint(each));
  return kept.length === binary.instructions.length ? bytes : new Editor(binary).encode(kept.map(withoutHints));
}
