/** How a module's kernels are launched. */
import { type KernelParameter, layOutParameters } from '../core/parameters.js';
import { SPACES } from './counterparts.js';
import type { Declarations } from './declarations.js';
import { floatsIn } from './fields.js';
import { ExecutionMode, FunctionParameterAttribute, Op, StorageClass } from './generated/enums.js';
import { checkLimit } from './limits.js';
import { invalidInstruction, readString, type SpirvInstruction } from './read.js';
import { pictureDimensions, type SpirvType, typeName } from './types.js';

export interface SpirvEntryPoint {
  name: string;
  /** The id of its function. */
  func: number;
  parameters: KernelParameter[];
  requiredGroupSize?: [number, number, number];
  requiredSubgroupSize?: number;
  /** Whether a multiply and an add may fuse. */
  contracts: boolean;
}

const HANDLES: Readonly<Record<number, KernelParameter['handle']>> = {
  [Op.TypeImage]: 'image',
  [Op.TypeSampler]: 'sampler',
};

/** The type of the value that a parameter points to, where the callee gets a copy of its own. */
export function copiedPointee(declarations: Declarations, parameter: number): SpirvType | undefined {
  const type = declarations.typeOf(parameter);
  const byValue = declarations.module.hasAttribute(parameter, FunctionParameterAttribute.ByVal);
  return byValue && type.kind === 'pointer' ? type.pointee : undefined;
}

function describeParameter(declarations: Declarations, parameter: SpirvInstruction): KernelParameter {
  const declared = declarations.typeOf(parameter.result);
  const copied = copiedPointee(declarations, parameter.result);
  const type = copied ?? declared;
  const { size, alignment } = type;
  const name = declarations.module.name(parameter.result);
  const common = { size, alignment, ...(name && { name }) };
  const refuse = (): never => {
    throw invalidInstruction(parameter, `a kernel cannot take a parameter of type ${typeName(declared)}`);
  };
  if (copied && declared.kind === 'pointer' && declared.storage !== StorageClass.Function) refuse();
  if (type.kind === 'int' || type.kind === 'float') return { kind: 'value', ...common, scalar: type.kind };
  if (type.kind === 'bool') return { kind: 'value', ...common, scalar: 'int' };
  if (copied) return { kind: 'value', ...common };
  if (type.kind === 'pointer') {
    const space = SPACES[type.storage] ?? refuse();
    if (space === 'private') refuse();
    return space === 'local' ? { kind: 'local', ...common } : { kind: 'pointer', ...common, ...floatsIn(type.pointee) };
  }
  if (type.kind === 'handle') {
    const handle = HANDLES[type.opcode] ?? refuse();
    return { kind: 'value', ...common, handle, ...(handle === 'image' && { dimensions: pictureDimensions(type) }) };
  }
  return { kind: type.kind === 'foreign' ? 'pointer' : 'value', ...common };
}

function applyMode(entryPoint: SpirvEntryPoint, instruction: SpirvInstruction, declarations: Declarations): void {
  const [, mode, ...operands] = instruction.operands;
  if (mode === ExecutionMode.ContractionOff) entryPoint.contracts = false;
  if (mode !== ExecutionMode.LocalSize && mode !== ExecutionMode.LocalSizeId && mode !== ExecutionMode.SubgroupSize) {
    return;
  }
  const sizes = mode === ExecutionMode.LocalSizeId ? operands.map((id) => Number(declarations.integer(id))) : operands;
  if (!sizes.every((size) => size >= 1)) throw invalidInstruction(instruction, 'a size is not a positive constant');
  if (mode === ExecutionMode.SubgroupSize) entryPoint.requiredSubgroupSize = sizes[0];
  else entryPoint.requiredGroupSize = [sizes[0], sizes[1], sizes[2]];
}

/** Throws if an entry point or one of its modes is not valid. */
export function readEntryPoints(declarations: Declarations): SpirvEntryPoint[] {
  const { module } = declarations;
  const byFunction = new Map<number, SpirvEntryPoint>();
  const names = new Map<string, number>();
  for (const instruction of module.inPreamble(Op.EntryPoint)) {
    const id = instruction.operands[1];
    const name = readString(instruction.operands, 2);
    const func = module.functions.get(id);
    if (!func?.blocks.length) throw invalidInstruction(instruction, `%${id} is not a function with a body`);
    if (declarations.signatureOf(id).result.kind !== 'void')
      throw invalidInstruction(instruction, 'a kernel must return void');
    if (name === '') throw invalidInstruction(instruction, 'it has no name');
    if (names.has(name)) throw invalidInstruction(instruction, `there is already a kernel named "${name}"`);
    names.set(name, id);
    if (byFunction.has(id)) continue;
    const parameters = func.parameters.map((parameter) => describeParameter(declarations, parameter));
    checkLimit('argumentBytes', layOutParameters(parameters).bytes);
    byFunction.set(id, { name, func: id, parameters, contracts: true });
  }
  for (const instruction of module.inPreamble(Op.ExecutionMode, Op.ExecutionModeId)) {
    const [id] = instruction.operands;
    const entryPoint = byFunction.get(id);
    if (!entryPoint) throw invalidInstruction(instruction, `%${id} is not an entry point`);
    applyMode(entryPoint, instruction, declarations);
  }
  return Array.from(names, ([name, id]) => ({ ...byFunction.get(id)!, name }));
}
