/** A module's instructions, sorted into what they describe. Building it checks their order and nesting. */
import { Decoration, LinkageType, Op } from './generated/enums.js';
import { checkLimit } from './limits.js';
import { opcodeName } from './names.js';
import type { Definitions } from './operands.js';
import {
  invalidInstruction,
  invalidModule,
  leadingString,
  readString,
  type SpirvBinary,
  type SpirvInstruction,
} from './read.js';

export interface SpirvBlock {
  label: number;
  /** The last is the terminator. */
  instructions: SpirvInstruction[];
}

export interface SpirvFunction {
  definition: SpirvInstruction;
  parameters: SpirvInstruction[];
  /** An imported function has none. */
  blocks: SpirvBlock[];
}

export interface Linkage {
  name: string;
  /** Any number of modules may define a `shared` symbol, all alike. */
  kind: 'import' | 'export' | 'shared';
}

/** The sections before the first function, in order. */
const SECTIONS: readonly (readonly number[])[] = [
  [Op.Capability],
  [Op.Extension],
  [Op.ExtInstImport],
  [Op.MemoryModel],
  [Op.EntryPoint],
  [Op.ExecutionMode, Op.ExecutionModeId],
  [Op.String, Op.SourceExtension, Op.Source, Op.SourceContinued, Op.Name, Op.MemberName, Op.ModuleProcessed],
  [
    Op.Decorate,
    Op.DecorateId,
    Op.DecorateString,
    Op.MemberDecorate,
    Op.MemberDecorateString,
    Op.DecorationGroup,
    Op.GroupDecorate,
    Op.GroupMemberDecorate,
  ],
];
const SECTION_OF = new Map(SECTIONS.flatMap((opcodes, section) => opcodes.map((opcode) => [opcode, section])));
const DECLARATIONS = SECTIONS.length;
const FUNCTIONS = DECLARATIONS + 1;

const TERMINATORS = new Set<number>([
  Op.Branch,
  Op.BranchConditional,
  Op.Switch,
  Op.Return,
  Op.ReturnValue,
  Op.Unreachable,
]);

/** The specification leaves the opcodes from here on to extensions. */
const FIRST_EXTENSION_OPCODE = 4096;

export function isExtensionOpcode(opcode: number): boolean {
  return opcode >= FIRST_EXTENSION_OPCODE;
}

export function declaresType(opcode: number): boolean {
  return opcodeName(opcode).startsWith('OpType');
}

export function declaresConstant(opcode: number): boolean {
  return /^Op(Spec)?Constant/.test(opcodeName(opcode));
}

const NO_DECORATIONS: readonly number[][] = [];

export class SpirvModule {
  readonly binary: SpirvBinary;
  /** Those that it declares, and those that they imply. */
  readonly capabilities: ReadonlySet<number>;
  /** Everything before the declarations: modes, names and annotations. */
  readonly preamble: SpirvInstruction[] = [];
  /** Types, constants and variables, in order. */
  readonly declarations: SpirvInstruction[] = [];
  readonly functions = new Map<number, SpirvFunction>();
  readonly definitions: Definitions;
  private readonly names = new Map<number, number[]>();
  /** By target, then by decoration: the operands of each use. */
  private readonly decorations = new Map<number, Map<number, number[][]>>();
  /** Each stands for an instruction, and counts as one. */
  private groupedDecorations = 0;

  /** The operands of each instruction must already fit its grammar. */
  constructor(binary: SpirvBinary, capabilities: ReadonlySet<number>, definitions: Definitions) {
    this.binary = binary;
    this.capabilities = capabilities;
    this.definitions = definitions;
    this.sortInstructions();
    for (const instruction of this.preamble) this.annotate(instruction);
  }

  definition(id: number): SpirvInstruction {
    return this.definitions.get(id)!;
  }

  inPreamble(...opcodes: number[]): SpirvInstruction[] {
    return this.preamble.filter(({ opcode }) => opcodes.includes(opcode));
  }

  get variables(): SpirvInstruction[] {
    return this.declarations.filter(({ opcode }) => opcode === Op.Variable);
  }

  /** The operands of a decoration, if the id has it. */
  decoration(id: number, decoration: number): number[] | undefined {
    return this.everyDecoration(id, decoration)[0];
  }

  *allDecorations(): Generator<[target: number, decoration: number, operands: number[]]> {
    for (const [target, all] of this.decorations) {
      for (const [decoration, uses] of all) for (const operands of uses) yield [target, decoration, operands];
    }
  }

  hasAttribute(parameter: number, attribute: number): boolean {
    return this.everyDecoration(parameter, Decoration.FuncParamAttr).some(([each]) => each === attribute);
  }

  linkage(id: number): Linkage | undefined {
    const operands = this.decoration(id, Decoration.LinkageAttributes);
    if (!operands) return undefined;
    const type = operands.at(-1);
    const kind = type === LinkageType.Import ? 'import' : type === LinkageType.Export ? 'export' : 'shared';
    return { name: leadingString(operands), kind };
  }

  name(id: number): string | undefined {
    const operands = this.names.get(id);
    return this.linkage(id)?.name ?? (operands && readString(operands, 1));
  }

  /** The id's name, or else its number. */
  describe(id: number): string {
    return this.name(id) || `%${id}`;
  }

  private everyDecoration(id: number, decoration: number): readonly number[][] {
    return this.decorations.get(id)?.get(decoration) ?? NO_DECORATIONS;
  }

  private sortInstructions(): void {
    const rest = this.binary.instructions.filter(({ opcode }) => opcode !== Op.Line && opcode !== Op.NoLine).values();
    let reached = 0;
    for (const instruction of rest) {
      const { opcode } = instruction;
      const section = SECTION_OF.get(opcode) ?? (opcode === Op.Function ? FUNCTIONS : DECLARATIONS);
      // Producers put debugging records and the declarations of extensions in several places.
      const isExtension = isExtensionOpcode(opcode) && !declaresType(opcode) && !declaresConstant(opcode);
      const floats = section === DECLARATIONS && (opcode === Op.ExtInst || isExtension);
      if (!floats) {
        if (section < reached) throw invalidInstruction(instruction, 'it comes after the section where it belongs');
        reached = section;
      }
      if (section === FUNCTIONS) this.functions.set(instruction.result, readFunction(instruction, rest));
      else (section === DECLARATIONS ? this.declarations : this.preamble).push(instruction);
    }
  }

  private annotate(instruction: SpirvInstruction): void {
    const { opcode, operands } = instruction;
    if (opcode === Op.Name) {
      this.names.set(operands[0], operands);
    } else if (opcode === Op.Decorate || opcode === Op.DecorateId) {
      this.decorate(operands[0], operands[1], operands.slice(2));
    } else if (opcode === Op.GroupDecorate) {
      const group = [...(this.decorations.get(operands[0]) ?? [])];
      this.groupedDecorations += group.length * operands.length;
      checkLimit('instructions', this.groupedDecorations);
      for (const target of operands.slice(1)) {
        for (const [decoration, uses] of group) for (const use of uses) this.decorate(target, decoration, use);
      }
    }
  }

  /** Only parameter attributes add up. Producers repeat other decorations, and then the first counts. */
  private decorate(target: number, decoration: number, operands: number[]): void {
    const all = this.decorations.get(target) ?? new Map<number, number[][]>();
    this.decorations.set(target, all);
    const uses = all.get(decoration);
    if (!uses) all.set(decoration, [operands]);
    else if (decoration === Decoration.FuncParamAttr && !this.hasAttribute(target, operands[0])) uses.push(operands);
  }
}

/** Takes instructions up to the function's end. */
function readFunction(definition: SpirvInstruction, rest: Iterator<SpirvInstruction>): SpirvFunction {
  const func: SpirvFunction = { definition, parameters: [], blocks: [] };
  let open: SpirvBlock | undefined;
  for (let next = rest.next(); !next.done; next = rest.next()) {
    const instruction = next.value;
    const { opcode } = instruction;
    const isStructure = opcode === Op.Label || opcode === Op.FunctionEnd || opcode === Op.Function;
    if (open) {
      if (isStructure) throw invalidInstruction(instruction, `block %${open.label} before it has no terminator`);
      if (SECTION_OF.has(opcode)) throw invalidInstruction(instruction, 'it may not be inside a function');
      open.instructions.push(instruction);
      if (TERMINATORS.has(opcode)) open = undefined;
    } else if (opcode === Op.FunctionEnd) {
      return func;
    } else if (opcode === Op.Label) {
      open = { label: instruction.result, instructions: [] };
      func.blocks.push(open);
    } else if (opcode === Op.FunctionParameter && func.blocks.length === 0) {
      func.parameters.push(instruction);
    } else {
      throw invalidInstruction(instruction, 'it is in a function but outside any block');
    }
  }
  throw invalidModule(`function %${definition.result} has no end, so the file may have been cut short`);
}
