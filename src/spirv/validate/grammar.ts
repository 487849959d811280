/** Checks each instruction alone: its operands fit the grammar, its ids exist, and its capabilities are declared. */
import { Capability, Op } from '../generated/enums.js';
import { INSTRUCTIONS } from '../generated/grammar.js';
import { nameOf } from '../names.js';
import { type Definitions, type OperandVisitor, walkOperands } from '../operands.js';
import { invalidInstruction, type SpirvBinary, type SpirvInstruction } from '../read.js';

export function collectDefinitions({ instructions }: SpirvBinary): Definitions {
  const definitions = new Map<number, SpirvInstruction>();
  for (const instruction of instructions) {
    if (!instruction.result) continue;
    if (definitions.has(instruction.result)) throw invalidInstruction(instruction, 'that id is already defined');
    definitions.set(instruction.result, instruction);
  }
  return definitions;
}

export function checkGrammar(binary: SpirvBinary, capabilities: ReadonlySet<number>, definitions: Definitions): void {
  let instruction: SpirvInstruction;
  const need = (oneOf: readonly number[], subject: string): void => {
    if (oneOf.length === 0 || oneOf.some((capability) => capabilities.has(capability))) return;
    const names = oneOf.map((capability) => nameOf(Capability, capability)).join(' or ');
    throw invalidInstruction(instruction, `${subject} needs the capability ${names}`);
  };
  const visitor: OperandVisitor = {
    id(id) {
      if (!definitions.has(id)) throw invalidInstruction(instruction, `%${id} is not defined`);
    },
    enumerant(kind, value, oneOf) {
      if (instruction.opcode !== Op.Capability) need(oneOf, `its ${kind} ${value}`);
    },
  };
  const allowedOpcodes = new Set<number>();
  for (instruction of binary.instructions) {
    if (instruction.type) visitor.id(instruction.type, -1);
    walkOperands(instruction, definitions, visitor);
    if (allowedOpcodes.has(instruction.opcode)) continue;
    const [, ...oneOf] = INSTRUCTIONS[instruction.opcode]!;
    need(oneOf, 'it');
    allowedOpcodes.add(instruction.opcode);
  }
}
