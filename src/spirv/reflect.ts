/** What a module offers and what it needs, without building it. */

import type { KernelParameter } from '../core/parameters.js';
import { CONTINUATION_PREFIX, SIGNATURE_PREFIX, type Signature, UPDATE_FUNCTION } from '../core/signature.js';
import type { Declarations } from './declarations.js';
import { copiedPointee, readEntryPoints, type SpirvEntryPoint } from './entry-points.js';
import { fieldsOf } from './fields.js';
import { Capability, Decoration, Op, OpenclStd, StorageClass } from './generated/enums.js';
import { findMemoryUses, type MemoryUse } from './memory-use.js';
import type { SpirvModule } from './module.js';
import { nameOf, opcodeName } from './names.js';
import { type KernelNotes, readNotes } from './notes.js';
import { instructionSetOf, OPENCL_SET } from './operands.js';
import { invalidInstruction, invalidModule, readString, type SpirvInstruction } from './read.js';
import { checkSignature, parseSignature } from './read-signature.js';
import { elementOf, isComposite, isScalar, type PointerType, type SpirvType } from './types.js';
import { validate } from './validate/index.js';
import { versionText } from './validate/support.js';

export interface ReflectedKernel extends Omit<SpirvEntryPoint, 'func' | 'contracts'> {
  /** Only a kernel that was written in TypeScript has one. */
  signature?: Signature;
  /** The first call works it out for every kernel of the module. */
  memoryUse(): MemoryUse;
  /** The parameters that a launch supplies, with the fields of structs and vectors, which may be many. */
  launchParameters(): KernelParameter[];
  /** What Offlane noted as it adapted the image. */
  notes: KernelNotes;
}

export interface SpecConstant {
  type: 'bool' | 'int' | 'float';
  /** A bool takes one byte. */
  size: number;
  name?: string;
}

export interface Needs {
  /** Arithmetic on halves. Loading and storing them as floats needs nothing. */
  f16: boolean;
  f64: boolean;
  atomics64: boolean;
  images: boolean;
  printf: boolean;
}

/** Shared between callers: nobody changes it. Sizes are those under the default specialization constants. */
export interface Reflection {
  version: string;
  entryPoints: ReflectedKernel[];
  specConstants: Map<number, SpecConstant>;
  needs: Needs;
  capabilities: string[];
  extensions: string[];
  /** Linkage names, without the built-in variables. Imports include built-in functions that are called by name. */
  imports: string[];
  exports: string[];
  /** The exported variables in global and constant memory. */
  variables: { name: string; bytes: number }[];
}

/** It keeps the bytes and not the parsed module, which is many times their size. */
function memoryUsesOf(bytes: Uint8Array): (name: string) => () => MemoryUse {
  let uses: Map<string, MemoryUse> | undefined;
  return (name) => () => {
    uses ??= findMemoryUses(validate(bytes));
    return uses.get(name)!;
  };
}

function signatureTexts({ module }: Declarations): string[] {
  const texts: string[][] = [];
  for (const { operands } of module.inPreamble(Op.String)) {
    const text = readString(operands, 0);
    if (text.startsWith(SIGNATURE_PREFIX)) texts.push([text.slice(SIGNATURE_PREFIX.length)]);
    else if (text.startsWith(CONTINUATION_PREFIX)) texts.at(-1)?.push(text.slice(CONTINUATION_PREFIX.length));
  }
  return texts.map((parts) => parts.join(''));
}

function withFields(parameters: KernelParameter[], types: SpirvType[]): () => KernelParameter[] {
  const hasFields = (index: number) => parameters[index].kind === 'value' && isComposite(types[index]);
  return () => parameters.map((each, index) => (hasFields(index) ? { ...each, fields: fieldsOf(types[index]) } : each));
}

function reflectKernels(bytes: Uint8Array, declarations: Declarations): ReflectedKernel[] {
  const memoryUseOf = memoryUsesOf(bytes);
  const kernels = new Map<string, ReflectedKernel>();
  const notesOf = readNotes(declarations.module);
  for (const { func, contracts, ...kernel } of readEntryPoints(declarations)) {
    const notes = notesOf(kernel);
    const types = declarations.module.functions
      .get(func)!
      .parameters.map(({ result }) => copiedPointee(declarations, result) ?? declarations.typeOf(result));
    const launchParameters = withFields(notes.assertions ? kernel.parameters.slice(0, -1) : kernel.parameters, types);
    kernels.set(kernel.name, { ...kernel, notes, launchParameters, memoryUse: memoryUseOf(kernel.name) });
  }
  for (const signature of signatureTexts(declarations).map(parseSignature)) {
    const kernel = kernels.get(signature.name);
    if (!kernel) throw invalidModule(`it has a signature for "${signature.name}", but no such kernel`);
    if (kernel.signature) throw invalidModule(`it has two signatures for "${signature.name}"`);
    checkSignature(signature, kernel.parameters);
    kernel.signature = signature;
  }
  return [...kernels.values()];
}

function reflectSpecConstants(declarations: Declarations): Map<number, SpecConstant> {
  const { module } = declarations;
  const constants = new Map<number, SpecConstant>();
  for (const instruction of module.declarations) {
    const [specId] = module.decoration(instruction.result, Decoration.SpecId) ?? [];
    const type = declarations.type(instruction.type);
    if (specId === undefined || !isScalar(type)) continue;
    if ((constants.get(specId)?.size ?? type.size) !== type.size) {
      throw invalidInstruction(instruction, `another constant with SpecId ${specId} has a different size`);
    }
    const name = module.name(instruction.result);
    constants.set(specId, { type: type.kind, size: type.size, ...(name && { name }) });
  }
  return constants;
}

function reflectNeeds(declarations: Declarations): Needs {
  const { module } = declarations;
  const types = [...declarations.types.values()];
  const uses = (test: (instruction: SpirvInstruction) => boolean) => module.binary.instructions.some(test);
  const hasFloat = (bits: number) =>
    uses(({ type }) => {
      const element = elementOf(declarations.type(type));
      return element.kind === 'float' && element.bits === bits;
    });
  // Most updates are lowered to plain stores, so what they need is known only of a variant.
  let isInUpdate = false;
  const isWideAtomic = ({ opcode, result, operands }: SpirvInstruction) => {
    if (opcode === Op.Function) isInUpdate = module.linkage(result)?.name.startsWith(UPDATE_FUNCTION) ?? false;
    if (isInUpdate || !opcodeName(opcode).startsWith('OpAtomic')) return false;
    const pointer = declarations.typeOf(operands[0]);
    return pointer.kind === 'pointer' && pointer.pointee.size === 8;
  };
  const isPrintf = (instruction: SpirvInstruction) =>
    instruction.opcode === Op.ExtInst &&
    instruction.operands[1] === OpenclStd.printf &&
    instructionSetOf(instruction, module.definitions) === OPENCL_SET;
  return {
    f16: hasFloat(16),
    f64: hasFloat(64),
    atomics64: uses(isWideAtomic),
    images: types.some((type) => type.kind === 'handle' && type.opcode !== Op.TypeEvent),
    printf: uses(isPrintf),
  };
}

function linkageNames(module: SpirvModule, imported: boolean): string[] {
  const ids = [...module.variables.map(({ result }) => result), ...module.functions.keys()];
  return ids.flatMap((id) => {
    const linkage = module.decoration(id, Decoration.BuiltIn) ? undefined : module.linkage(id);
    return linkage && (linkage.kind === 'import') === imported ? [linkage.name] : [];
  });
}

/** The name by which the host may reach a variable, if it may. */
export function exportedName(
  module: SpirvModule,
  { result, operands: [storage] }: SpirvInstruction,
): string | undefined {
  const linkage = module.linkage(result);
  const reachable = storage === StorageClass.CrossWorkgroup || storage === StorageClass.UniformConstant;
  return reachable && linkage?.kind !== 'import' ? linkage?.name : undefined;
}

function reflectVariables(declarations: Declarations): Reflection['variables'] {
  return declarations.module.variables.flatMap((variable) => {
    const name = exportedName(declarations.module, variable);
    const { pointee } = declarations.type(variable.type) as PointerType;
    return name === undefined ? [] : [{ name, bytes: pointee.size }];
  });
}

const reflections = new WeakMap<Uint8Array, Reflection>();

/** Validates the module too. The bytes must never change afterwards. */
export function reflect(bytes: Uint8Array): Reflection {
  const known = reflections.get(bytes);
  if (known) return known;
  const declarations = validate(bytes);
  const { module } = declarations;
  const reflection: Reflection = {
    version: versionText(module.binary.version),
    entryPoints: reflectKernels(bytes, declarations),
    specConstants: reflectSpecConstants(declarations),
    needs: reflectNeeds(declarations),
    capabilities: module.inPreamble(Op.Capability).map(({ operands }) => nameOf(Capability, operands[0])),
    extensions: module.inPreamble(Op.Extension).map(({ operands }) => readString(operands, 0)),
    imports: linkageNames(module, true),
    exports: linkageNames(module, false),
    variables: reflectVariables(declarations),
  };
  reflections.set(bytes, reflection);
  return reflection;
}
