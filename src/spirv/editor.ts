/** Changes a module that may not be valid, so every look-up allows for anything. */
import { type Encodable, encodeInstruction, encodeModule, reencode } from './encode.js';
import { Capability, Decoration, Op } from './generated/enums.js';
import { LIMITS } from './limits.js';
import type { SpirvBinary, SpirvInstruction } from './read.js';

export type Instruction = Omit<SpirvInstruction, 'position'>;

/** Their numbers in Khronos's register of generators. */
export const LLVM_TRANSLATOR = 6;
export const LLVM_BACKEND = 43;

const MISSING: Instruction = { opcode: Op.Nop, type: 0, result: 0, operands: [] };

/** One that has no result. */
export function instructionOf(opcode: number, ...operands: Encodable[]): Instruction {
  return { ...MISSING, opcode, operands: encodeInstruction(opcode, ...operands).slice(1) };
}

/** By an instruction that may be added to the preamble: those that must come before it. */
const HEAD = [Op.Capability, Op.Extension];
const MODES = [...HEAD, Op.ExtInstImport, Op.MemoryModel, Op.EntryPoint, Op.ExecutionMode, Op.ExecutionModeId];
const SOURCES = [...MODES, Op.String, Op.SourceExtension, Op.Source, Op.SourceContinued];
const PREDECESSORS = new Map<number, readonly number[]>([
  [Op.ExtInstImport, HEAD],
  [Op.String, MODES],
  [Op.Name, SOURCES],
  [Op.Decorate, [...SOURCES, Op.Name, Op.MemberName, Op.ModuleProcessed]],
]);
const ANNOTATIONS: readonly number[] = [Op.Name, Op.Decorate, Op.DecorateId, Op.DecorateString];

export class Editor {
  bound: number;
  readonly capabilities = new Set<number>();
  /** They go after the module's own. */
  readonly declarations: Instruction[] = [];
  /** They go before the instruction that is being mended. */
  readonly preparation: Instruction[] = [];
  /** Each goes at the start of its section. */
  readonly preamble: Instruction[] = [];
  /** The ids that lose their linkage, their name, or every annotation that the module gave them. */
  private readonly unlinked = new Set<number>();
  private readonly renamed = new Set<number>();
  private readonly forgotten = new Set<number>();
  /** Types that go before all the module's own. */
  private readonly leading = new Map<number, Instruction>();
  private readonly binary: SpirvBinary;
  private readonly definitions = new Map<number, Instruction>();
  private readonly declared = new Map<string, number>();

  constructor(binary: SpirvBinary) {
    this.binary = binary;
    this.bound = binary.bound;
    for (const instruction of binary.instructions) {
      const { opcode, type, result, operands } = instruction;
      if (result) this.definitions.set(result, instruction);
      if (opcode >= Op.TypeVoid && opcode <= Op.TypeFunction)
        this.declared.set([opcode, type, operands].join(), result);
    }
  }

  definition(id: number): Instruction {
    return this.definitions.get(id) ?? MISSING;
  }

  typeOf(value: number): Instruction {
    return this.definition(this.definition(value).type);
  }

  /** The id of a vector type's component type. Any other type is its own. */
  componentOf(type: Instruction): number {
    return type.opcode === Op.TypeVector ? type.operands[0] : type.result;
  }

  /** The id of the type that an array holds, through any arrays within it; undefined for another type. */
  innermostElement(type: number): number | undefined {
    let element = type;
    for (let depth = 0; depth < LIMITS.nesting.most && this.definition(element).opcode === Op.TypeArray; depth++) {
      [element] = this.definition(element).operands;
    }
    return element === type ? undefined : element;
  }

  declare(opcode: number, type: number, ...operands: number[]): number {
    const key = [opcode, type, operands].join();
    if (!this.declared.has(key)) this.declared.set(key, this.add(this.declarations, opcode, type, operands));
    return this.declared.get(key)!;
  }

  /** As `declare`, for a scalar type that the module's own declarations are to use. */
  declareFirst(opcode: number, ...operands: number[]): number {
    const result = this.declare(opcode, 0, ...operands);
    this.leading.set(result, { opcode, type: 0, result, operands });
    return result;
  }

  /** Adds an instruction to the preamble, and gives its result, which is 0 where it has none. */
  announce(opcode: number, result: number, ...operands: Encodable[]): number {
    this.preamble.push({ ...instructionOf(opcode, ...operands), result });
    return result;
  }

  decorate(id: number, decoration: number, ...operands: Encodable[]): void {
    this.announce(Op.Decorate, 0, id, decoration, ...operands);
  }

  link(id: number, symbol: string, linkage: number): void {
    this.capabilities.add(Capability.Linkage);
    this.decorate(id, Decoration.LinkageAttributes, symbol, linkage);
  }

  unlink(id: number): void {
    this.unlinked.add(id);
  }

  rename(id: number, name: string): void {
    this.renamed.add(id);
    this.announce(Op.Name, 0, id, name);
  }

  /** For an id whose instruction is left out. */
  forget(id: number): void {
    this.forgotten.add(id);
  }

  label(): Instruction {
    return { ...MISSING, opcode: Op.Label, result: this.bound++ };
  }

  prepare(opcode: number, type: number, ...operands: (number | number[])[]): number {
    return this.add(this.preparation, opcode, type, operands.flat());
  }

  /** The module with these instructions, and all that was declared for them. */
  encode(instructions: readonly Instruction[]): Uint8Array {
    const own = instructions.flatMap(({ opcode, operands }) => (opcode === Op.Capability ? operands : []));
    const capabilities = [...this.capabilities]
      .filter((each) => !own.includes(each))
      .map((each) => ({
        ...MISSING,
        opcode: Op.Capability,
        operands: [each],
      }));
    const insert = (list: Instruction[], added: Instruction[], goesAfter: (opcode: number) => boolean) => {
      const at = added.length > 0 ? list.findIndex(({ opcode }) => goesAfter(opcode)) : -1;
      return at < 0 ? list.concat(added) : list.slice(0, at).concat(added, list.slice(at));
    };
    let all = [...capabilities, ...instructions.filter((each) => !this.isDropped(each))];
    for (const [kind, predecessors] of PREDECESSORS) {
      const added = this.preamble.filter(({ opcode }) => opcode === kind);
      all = insert(all, added, (opcode) => !predecessors.includes(opcode));
    }
    all = insert(all, this.declarations, (opcode) => opcode === Op.Function);
    all = all.filter(({ result }) => !this.leading.has(result));
    all = insert(all, [...this.leading.values()], (opcode) => opcode >= Op.TypeVoid && opcode <= Op.TypeForwardPointer);
    return encodeModule({ ...this.binary, bound: this.bound }, all.map(reencode));
  }

  private isDropped({ opcode, operands: [id, decoration] }: Instruction): boolean {
    if (!ANNOTATIONS.includes(opcode)) return false;
    if (opcode === Op.Name) return this.renamed.has(id) || this.forgotten.has(id);
    return this.forgotten.has(id) || (decoration === Decoration.LinkageAttributes && this.unlinked.has(id));
  }

  private add(list: Instruction[], opcode: number, type: number, operands: number[]): number {
    list.push({ opcode, type, result: this.bound, operands });
    return this.bound++;
  }
}
