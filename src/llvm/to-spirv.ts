/** Turns the LLVM IR that clang writes for OpenCL C or CUDA C into SPIR-V. */
import { OffloadError } from '../core/error.js';
import { Capability, ExecutionMode, ExecutionModel, Op, StorageClass } from '../spirv/generated/enums.js';
import { validate } from '../spirv/validate/index.js';
import { DebugInfo, type TextOf } from './debug-info.js';
import { malformed } from './errors.js';
import { findKernels, isCuda, type Kernel } from './kernels.js';
import type { Func, Module } from './module.js';
import { readModule } from './read/module.js';
import { ARITHMETIC } from './write/arithmetic.js';
import { ATOMICS } from './write/atomics.js';
import { call } from './write/calls.js';
import { COMPOSITES } from './write/composites.js';
import type { Program } from './write/context.js';
import { writeFunction } from './write/function.js';
import { INTRINSICS } from './write/intrinsics.js';
import { MEMORY } from './write/memory.js';
import { Output } from './write/output.js';
import { Parts } from './write/parts.js';
import { isDynamic, Variables } from './write/variables.js';

const RULES = new Map(Object.entries({ ...ARITHMETIC, ...COMPOSITES, ...MEMORY, ...ATOMICS, ...INTRINSICS, call }));

function declareKernel({ output, builtins, isStrict }: Program, id: number, kernel: Kernel): void {
  const { sections } = output;
  const mode = (...operands: number[]) => sections.add('executionModes', Op.ExecutionMode, id, operands);
  sections.add('entryPoints', Op.EntryPoint, ExecutionModel.Kernel, id, kernel.name, [...builtins.values()]);
  if (isStrict) mode(ExecutionMode.ContractionOff);
  if (kernel.groupSize) mode(ExecutionMode.LocalSize, ...kernel.groupSize);
  if (kernel.subgroupSize) {
    output.require(Capability.SubgroupDispatch);
    mode(ExecutionMode.SubgroupSize, kernel.subgroupSize);
  }
}

/** It holds the kernels, what they call, and the variables that a program may ask for by name. */
function writeModule(module: Module, textOf?: TextOf): Uint8Array {
  const debug = new DebugInfo(module);
  const output = new Output();
  const parts = new Parts(isCuda(module));
  const variables = new Variables(module, output, parts);
  const callees = new Map<Func, number>();
  const program: Program = {
    module,
    output,
    parts,
    variables,
    rules: RULES,
    hasDynamicMemory: [...module.variables.values()].some(isDynamic),
    builtins: new Map(),
    isStrict: false,
    lineOf: textOf && ((location) => debug.line(location, textOf)),
    callee(func) {
      if (!callees.has(func)) callees.set(func, output.sections.newId());
      return callees.get(func)!;
    },
  };
  const kernels = new Map(findKernels(module).map((kernel) => [output.sections.newId(), kernel]));
  for (const [id, kernel] of kernels) writeFunction(program, id, kernel.func, kernel);
  for (const [func, id] of callees) writeFunction(program, id, func);
  for (const [id, kernel] of kernels) declareKernel(program, id, kernel);
  for (const variable of module.variables.values()) {
    const isReachable = [StorageClass.CrossWorkgroup, StorageClass.UniformConstant].some(
      (each) => each === variables.storageOf(variable),
    );
    if (variable.isExported && variable.initialiser && isReachable) variables.declare(variable);
  }
  // A module with no kernel is valid only as a library.
  output.require(Capability.Linkage);
  return output.encode();
}

/** The result is valid. With `textOf`, each access keeps its line. */
export function llvmToSpirv(text: string, textOf?: TextOf): Uint8Array {
  const spirv = writeModule(readModule(text), textOf);
  try {
    validate(spirv);
    return spirv;
  } catch (error) {
    const isInvalid = error instanceof OffloadError && error.code === 'INVALID_IMAGE';
    throw isInvalid ? malformed(`what it stands for is not valid. ${error.message.slice(0, -1)}`) : error;
  }
}
