/** Walks an instruction's operands by its grammar. */
import { MemoryAccess, Op } from './generated/enums.js';
import { INSTRUCTIONS, OPENCL_INSTRUCTIONS, OPERAND_KINDS } from './generated/grammar.js';
import { endOfString, invalidInstruction, leadingString, type SpirvInstruction } from './read.js';

export type Definitions = ReadonlyMap<number, SpirvInstruction>;

export interface OperandVisitor {
  id(id: number, index: number): void;
  /** An enumerant, with the capabilities of which it needs one. */
  enumerant?(kind: string, value: number, capabilities: readonly number[]): void;
}

export interface OperandSlot {
  /** Two for a pair. */
  kinds: string[];
  optional: boolean;
  repeats: boolean;
}

const parsedGrammars = new Map<string, OperandSlot[]>();

/** The operands that follow the result's type and id. */
export function operandSlots(grammar: string): readonly OperandSlot[] {
  let slots = parsedGrammars.get(grammar);
  if (!slots) {
    slots = grammar
      .split(' ')
      .filter((word) => word !== '' && word !== 'type' && word !== 'result')
      .map((word) => ({
        kinds: word.replace(/[?*]$/, '').split(','),
        optional: /[?*]$/.test(word),
        repeats: word.endsWith('*'),
      }));
    parsedGrammars.set(grammar, slots);
  }
  return slots;
}

export const OPENCL_SET = 'OpenCL.std';

/** The name of the set that an `OpExtInst` is from. */
export function instructionSetOf(instruction: SpirvInstruction, definitions: Definitions): string {
  const set = definitions.get(instruction.operands[0]);
  if (set?.opcode !== Op.ExtInstImport) throw invalidInstruction(instruction, 'it names no imported instruction set');
  return leadingString(set.operands);
}

/** Sets that describe the source and change no result. */
export function isDebugSet(name: string): boolean {
  return name.startsWith('NonSemantic.') || ['OpenCL.DebugInfo.100', 'DebugInfo', 'SPIRV.debug'].includes(name);
}

/** The words of a literal that has the type of a constant, or of the selector of a switch. */
export function literalWords({ opcode, type, operands }: SpirvInstruction, definitions: Definitions): number {
  const numeric = definitions.get(opcode === Op.Switch ? (definitions.get(operands[0])?.type ?? 0) : type);
  const hasWidth = numeric?.opcode === Op.TypeInt || numeric?.opcode === Op.TypeFloat;
  return hasWidth && numeric.operands[0] > 32 ? Math.ceil(numeric.operands[0] / 32) : 1;
}

/** Some instructions choose the grammar of their other operands. */
function grammarOf(instruction: SpirvInstruction, definitions: Definitions): string {
  const { opcode, operands } = instruction;
  const known = (row: readonly [string, ...number[]] | undefined, what: string): string => {
    if (!row) throw invalidInstruction(instruction, `${what} is unknown`);
    return row[0];
  };
  if (opcode === Op.SpecConstantOp) return `word ${known(INSTRUCTIONS[operands[0]], `opcode ${operands[0]}`)}`;
  if (opcode !== Op.ExtInst) return known(INSTRUCTIONS[opcode], 'the opcode');
  const set = instructionSetOf(instruction, definitions);
  if (set === OPENCL_SET) return `id word ${known(OPENCL_INSTRUCTIONS[operands[1]], `${set} number ${operands[1]}`)}`;
  return 'id word word*';
}

class OperandWalk {
  next = 0;
  private readonly instruction: SpirvInstruction;
  private readonly definitions: Definitions;
  private readonly visitor: OperandVisitor;

  constructor(instruction: SpirvInstruction, definitions: Definitions, visitor: OperandVisitor) {
    this.instruction = instruction;
    this.definitions = definitions;
    this.visitor = visitor;
  }

  follow(grammar: string): void {
    const { length } = this.instruction.operands;
    for (const { kinds, optional, repeats } of operandSlots(grammar)) {
      if (optional && this.next === length) return;
      do {
        for (const kind of kinds) this.take(kind);
      } while (repeats && this.next < length);
    }
  }

  private take(kind: string): void {
    const { instruction } = this;
    const start = this.next;
    if (kind === 'string') this.next = endOfString(instruction.operands, start);
    else this.next += kind === 'number' ? literalWords(instruction, this.definitions) : 1;
    if (this.next < 0) throw invalidInstruction(instruction, 'a string is missing or has no final NUL');
    if (this.next > instruction.operands.length) throw invalidInstruction(instruction, 'it has too few operands');

    const word = instruction.operands[start];
    if (kind === 'id') this.visitor.id(word, start);
    else if (OPERAND_KINDS[kind]?.mask) this.takeMask(kind, word);
    else if (OPERAND_KINDS[kind]) this.takeEnumerant(kind, word);
  }

  private takeMask(kind: string, mask: number): void {
    for (let rest = mask; rest !== 0; rest &= rest - 1) this.takeEnumerant(kind, (rest & -rest) >>> 0);
  }

  private takeEnumerant(kind: string, value: number): void {
    const row = OPERAND_KINDS[kind].rows[value];
    if (!row) throw invalidInstruction(this.instruction, `${value} is no ${kind}`);
    const [parameters, ...capabilities] = row;
    this.visitor.enumerant?.(kind, value, capabilities);
    this.follow(parameters);
  }
}

/** Throws if the operands do not fit the grammar. Those of a debugging instruction are not looked into. */
export function walkOperands(instruction: SpirvInstruction, definitions: Definitions, visitor: OperandVisitor): void {
  const walk = new OperandWalk(instruction, definitions, visitor);
  walk.follow(grammarOf(instruction, definitions));
  if (walk.next < instruction.operands.length) throw invalidInstruction(instruction, 'it has too many operands');
}

/** The cases of an `OpSwitch`, without its default. */
export function switchCases(instruction: SpirvInstruction, definitions: Definitions): [value: bigint, label: number][] {
  const { operands } = instruction;
  const words = literalWords(instruction, definitions);
  const cases: [bigint, number][] = [];
  for (let index = 2; index < operands.length; index += words + 1) {
    cases.push([literalValue(operands.slice(index, index + words)), operands[index + words]]);
  }
  return cases;
}

/** The low 64 bits of a literal. */
export function literalValue([low, high = 0]: readonly number[]): bigint {
  return (BigInt(high) << 32n) | BigInt(low);
}

export function successorsOf(terminator: SpirvInstruction, definitions: Definitions): number[] {
  const { opcode, operands } = terminator;
  if (opcode === Op.Branch) return operands;
  if (opcode === Op.BranchConditional) return operands.slice(1, 3);
  if (opcode === Op.Switch) return [operands[1], ...switchCases(terminator, definitions).map(([, label]) => label)];
  return [];
}

export interface MemoryOperands {
  mask: number;
  alignment?: number;
}

/** The memory operands from `start` on. A copy may have two: its target's, then its source's. */
export function readMemoryOperands(operands: readonly number[], start: number): MemoryOperands[] {
  if (start >= operands.length) return [];
  const mask = operands[start];
  let next = start + 1;
  for (let rest = mask; rest !== 0; rest &= rest - 1) {
    next += operandSlots(OPERAND_KINDS.MemoryAccess.rows[rest & -rest]![0]).length;
  }
  const alignment = mask & MemoryAccess.Aligned ? operands[start + 1] : undefined;
  return [{ mask, alignment }, ...readMemoryOperands(operands, next)];
}
