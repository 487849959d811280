/**
 * What memory each kernel of a module may touch. Where it cannot tell, it says that the kernel may.
 * It notes what each value is made from, and then works back from the values that are stored through or that escape.
 */
import type { Declarations } from './declarations.js';
import { readEntryPoints } from './entry-points.js';
import { Decoration, Op, OpenclStd, StorageClass } from './generated/enums.js';
import type { SpirvModule } from './module.js';
import { demangle, nameOf, opcodeName } from './names.js';
import { instructionSetOf, isDebugSet, OPENCL_SET, walkOperands } from './operands.js';
import type { SpirvInstruction } from './read.js';
import type { SpirvType } from './types.js';
import { WrittenFields } from './written-fields.js';

export interface MemoryUse {
  /** By parameter. It is false only if nothing can be stored into the memory or image that the parameter names. */
  written: boolean[];
  /** By parameter, the offsets of the pointers within it that may be stored through; undefined where any may be. */
  writtenFields: (number[] | undefined)[];
  /** The kernel may reach global memory that is not behind its own pointer parameters. */
  isIndirect: boolean;
  /** The kernel may leave the address of an argument in memory, where a later one can follow it. */
  storesPointers: boolean;
  /** The kernel may call printf. */
  prints: boolean;
}

// These match what `operationOf` gives. Any other operation counts as writing through each pointer that it takes.
const READS =
  /^(Op((Atomic)?Load|Image(Read|Sample|Query)|SubgroupBlockRead|Lifetime|Ptr(Not)?Equal)|vload|prefetch$|printf$|atomic_load|(read|get)_image)/;
const DERIVES =
  /^Op(\w*AccessChain|\w*Cast\w+|Bitcast|Convert\w+|Phi|Select|CopyObject|Composite\w+|PtrDiff|(Sampled)?Image|Variable)$/;
const WRITES_FIRST_POINTER = /^(OpCopyMemory|OpGroupAsyncCopy|async_work_group_)/;

/** The built-in functions that producers leave as imports, beside those of the OpenCL instruction set. */
const BUILT_INS = [
  /^(__(spirv|itt_offload|offlane|to)|atom(ic)?|(work|sub|intel_sub|async_work)_group|convert)_/,
  /^get_(work_dim|fence|num_(sub_)?groups|(global|local|group|enqueued|(max_)?sub_group|image)_)/,
  /^(v(load|store)|(read|write)_image|wait_group_events$|barrier$|(read_|write_)?mem_fence$)/,
  /^(dot|any|all|signbit|is(not|un|greater|less)?(equal|greater|less|finite|inf|nan|normal|ordered))$/,
];
const NOT_GLOBAL: readonly number[] = [StorageClass.Function, StorageClass.Workgroup, StorageClass.Input];

/** The name of an instruction or of a built-in function. It is undefined for code that the module does not show. */
function operationOf(module: SpirvModule, instruction: SpirvInstruction): string | undefined {
  const { opcode, operands } = instruction;
  if (opcode === Op.FunctionPointerCallINTEL || opcode === Op.AsmCallINTEL) return undefined;
  if (opcode === Op.ExtInst) {
    const set = instructionSetOf(instruction, module.definitions);
    return set === OPENCL_SET ? nameOf(OpenclStd, operands[1]) : isDebugSet(set) ? set : undefined;
  }
  if (opcode !== Op.FunctionCall || module.functions.get(operands[0])!.blocks.length > 0) return opcodeName(opcode);
  const symbol = module.linkage(operands[0])?.name ?? '';
  const name = demangle(symbol).name.replace(/^__spirv_ocl_/, '');
  const isStandard = Object.hasOwn(OpenclStd, name) || Object.hasOwn(OpenclStd, `s_${name}`);
  const isKnown = isStandard || BUILT_INS.some((pattern) => pattern.test(name));
  return isKnown && (symbol.startsWith('_') || symbol === 'printf') ? name : undefined;
}

function idsIn(module: SpirvModule, instruction: SpirvInstruction): number[] {
  const ids: number[] = [];
  walkOperands(instruction, module.definitions, { id: (id) => ids.push(id) });
  return ids;
}

/** Gives a test of whether a value is, or has a part that is, a pointer that may point to global memory. */
function globalPointerTest(declarations: Declarations): (id: number) => boolean {
  const holders = new Set<SpirvType>();
  for (const type of declarations.types.values()) {
    const isGlobal = type.kind === 'foreign' || (type.kind === 'pointer' && !NOT_GLOBAL.includes(type.storage));
    const hasMember = type.kind === 'struct' && type.members.some((member) => holders.has(member.type));
    if (isGlobal || hasMember || (type.kind === 'array' && holders.has(type.element))) holders.add(type);
  }
  return (id) => id !== 0 && holders.has(declarations.typeOf(id));
}

/** The program's writable variables, the pointers that are constant numbers, and the constants made from either. */
function outsideMemory(module: SpirvModule, isGlobal: (id: number) => boolean): Set<number> {
  const outside = new Set<number>();
  for (const instruction of module.declarations) {
    const { opcode, result, operands } = instruction;
    const isFixed = module.decoration(result, Decoration.Constant) ?? module.decoration(result, Decoration.BuiltIn);
    const isWritable = opcode === Op.Variable && operands[0] !== StorageClass.UniformConstant && !isFixed;
    const isNumber = opcode === Op.SpecConstantOp && operands[0] === Op.ConvertUToPtr;
    const isDerived = idsIn(module, instruction).some((id) => outside.has(id));
    if ((isWritable && isGlobal(result)) || isNumber || isDerived) outside.add(result);
  }
  return outside;
}

/**
 * A function's variables that are only loaded and stored whole, as most are without optimisation, by each id that names
 * one. clang reaches a variable that holds a pointer through a cast that changes only the type pointed to.
 */
function simpleVariables(declarations: Declarations, body: readonly SpirvInstruction[]): Map<number, number> {
  const heldStorage = (id: number) => {
    const type = declarations.typeOf(id);
    return type.kind === 'pointer' && type.pointee.kind === 'pointer' ? type.pointee.storage : Number.NaN;
  };
  const names = new Map<number, number>();
  for (const { opcode, result, operands } of body) {
    const variable = opcode === Op.Bitcast && names.get(operands[0]);
    if (opcode === Op.Variable) names.set(result, result);
    else if (variable && heldStorage(result) === heldStorage(variable)) names.set(result, variable);
  }
  const escaped = new Set<number | undefined>();
  for (const instruction of body) {
    const { opcode, result } = instruction;
    const isWhole = opcode === Op.Load || opcode === Op.Store || names.has(result);
    for (const id of idsIn(declarations.module, instruction).slice(isWhole ? 1 : 0)) escaped.add(names.get(id));
  }
  return new Map([...names].filter(([, variable]) => !escaped.has(variable)));
}

export class Edges extends Map<number, number[]> {
  add(from: number, to: number): void {
    if (!this.get(from)?.push(to)) this.set(from, [to]);
  }

  /** Adds to a set all that its members lead to. */
  spread(members: Set<number>): void {
    for (const member of members) for (const next of this.get(member) ?? []) members.add(next);
  }
}

/** By the name of the kernel. */
export function findMemoryUses(declarations: Declarations): Map<string, MemoryUse> {
  const { module } = declarations;
  const isGlobal = globalPointerTest(declarations);
  const namesMemory = (id: number) => isGlobal(id) || ['pointer', 'handle'].includes(declarations.typeOf(id).kind);
  const parametersOf = (func: number) => module.functions.get(func)!.parameters.map(({ result }) => result);
  const outside = outsideMemory(module, isGlobal);
  const [sources, callers] = [new Edges(), new Edges()];
  const [written, indirect, printing, writingAnywhere] = Array.from({ length: 4 }, () => new Set<number>());
  // What is stored in memory, turned from a pointer into a number, or given to code that the module does not show.
  const escaping = new Set<number>();
  // These pointers may point anywhere. Each is kept with its function.
  const strays = new Map<number, number>();

  for (const [func, { blocks }] of module.functions) {
    const body = blocks.flatMap(({ instructions }) => instructions);
    const variables = simpleVariables(declarations, body);
    for (const instruction of body) {
      const { opcode, result, type } = instruction;
      const [ids, name] = [idsIn(module, instruction), operationOf(module, instruction)];
      if (name === undefined) for (const set of [indirect, printing, writingAnywhere]) set.add(func);
      if (opcode === Op.Store && !variables.has(ids[0])) escaping.add(ids[1]);
      if (name === undefined || opcode === Op.ConvertPtrToU) for (const id of ids) escaping.add(id);
      if (name === 'printf') printing.add(func);
      if (ids.some((id) => outside.has(id))) indirect.add(func);
      if (name === 'OpFunctionCall') {
        callers.add(ids[0], func);
        sources.add(result, ids[0]);
        for (const [at, parameter] of parametersOf(ids[0]).entries()) sources.add(parameter, ids[at + 1]);
      } else if (opcode === Op.ReturnValue) sources.add(func, ids[0]);
      else if (opcode === Op.Store && variables.has(ids[0])) sources.add(variables.get(ids[0])!, ids[1]);
      else if (opcode === Op.Load && variables.has(ids[0])) sources.add(result, variables.get(ids[0])!);
      else if (name !== undefined && (DERIVES.test(name) || !ids.some(namesMemory))) {
        // A number that was made from a pointer is followed too, as far as a comparison.
        if (declarations.type(type).kind !== 'bool') for (const id of ids) sources.add(result, id);
        if (isGlobal(result) && opcode !== Op.Undef && !ids.some(namesMemory)) strays.set(result, func);
      } else {
        if (WRITES_FIRST_POINTER.test(name ?? '')) written.add(ids.find(namesMemory)!);
        else if (!READS.test(name ?? '')) for (const id of ids) written.add(id);
        if (isGlobal(result)) strays.set(result, func);
      }
    }
  }

  const kernels = readEntryPoints(declarations);
  for (const { func, parameters } of kernels) {
    for (const [at, id] of parametersOf(func).entries())
      if (parameters[at].kind === 'value' && isGlobal(id)) strays.set(id, func);
  }
  sources.spread(written);
  sources.spread(escaping);
  const fields = new WrittenFields(declarations, written);
  for (const func of writingAnywhere) fields.unknown.add(func);
  for (const [id, func] of strays) {
    indirect.add(func);
    if (!written.has(id)) continue;
    // An earlier launch may have stored the address of any argument.
    writingAnywhere.add(func);
    fields.add(func, id);
  }
  for (const set of [indirect, printing, writingAnywhere, fields.unknown]) callers.spread(set);
  const uses = new Map<string, MemoryUse>();
  for (const { name, func, parameters } of kernels) {
    const flags = parametersOf(func).map((id, at) => {
      const { kind, handle } = parameters[at];
      return (
        (kind === 'pointer' && writingAnywhere.has(func)) ||
        ((kind !== 'value' || handle === 'image') && written.has(id))
      );
    });
    const writtenFields = parametersOf(func).map((id) => (fields.unknown.has(func) ? undefined : fields.of(id)));
    const storesPointers = parametersOf(func).some((id) => isGlobal(id) && escaping.has(id));
    uses.set(name, {
      written: flags,
      writtenFields,
      storesPointers,
      isIndirect: indirect.has(func),
      prints: printing.has(func),
    });
  }
  return uses;
}
