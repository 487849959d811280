/** What a module declares before its functions: extensions, imports, entry points and constants. */
import { spirvVersion } from '../encode.js';
import { Op, StorageClass } from '../generated/enums.js';
import { endOfString, readString } from '../read.js';
import { reflect } from '../reflect.js';
import { markDerivedComposites } from '../repair.js';
import { type Instruction, type Rewrite, refusal } from './rewrite.js';

/** By vendor, the extensions for kernels that a driver is told of. */
const EXTENSIONS: Readonly<Record<string, string | undefined>> = {
  EXT: `arithmetic_fence float8 optnone relaxed_printf_string_address_space shader_atomic_float16_add
    shader_atomic_float_add shader_atomic_float_min_max`,
  KHR: `bfloat16 bit_instructions cooperative_matrix expect_assume float_controls fma integer_dot_product linkonce_odr
    no_integer_wrap_decoration non_semantic_info shader_clock subgroup_rotate uniform_group_instructions untyped_pointers`,
  INTEL: `2d_block_io arbitrary_precision_integers arithmetic_fence bfloat16_conversion bindless_images cache_controls
    debug_module fp_fast_math_mode fp_max_error function_pointers global_variable_decorations global_variable_host_access
    hw_thread_queries inline_assembly joint_matrix kernel_attributes long_composites masked_gather_scatter
    maximum_registers media_block_io memory_access_aliasing optnone split_barrier subgroup_buffer_prefetch
    subgroup_matrix_multiply_accumulate subgroups unstructured_loop_controls usm_storage_classes variable_length_array
    vector_compute`,
};

function isUnknownExtension({ opcode, operands }: Instruction): boolean {
  if (opcode !== Op.Extension) return false;
  const [, vendor = '', name] = /^SPV_([A-Z]+)_(\w+)$/.exec(readString(operands, 0)) ?? [];
  return !EXTENSIONS[vendor]?.split(/\s+/).includes(name);
}

/**
 * Release 26.27 of Intel's driver ends the process on an `OpExtension` that it does not know. Only the name goes: a driver
 * judges by the capabilities and instructions whether it can build the module.
 */
export const dropUnknownExtensions: Rewrite = ({ instructions }) =>
  instructions.filter((each) => !isUnknownExtension(each));

/** LLVM's translator puts constant expressions in plain constant composites, which a driver is free to refuse. */
export const markComposites: Rewrite = ({ instructions }) => markDerivedComposites(instructions);

const NAME_OPERAND = 2;

/**
 * From SPIR-V 1.4 an entry point must list every module variable that it uses. LLVM's translator leaves some out, which
 * a driver is free to refuse. A list may hold more than is used, so each gets them all.
 */
export const listVariables: Rewrite = ({ version, instructions }) => {
  const variables = instructions
    .filter(({ opcode, operands }) => opcode === Op.Variable && operands[0] !== StorageClass.Function)
    .map(({ result }) => result);
  const entryPoints = instructions.filter(({ opcode }) => opcode === Op.EntryPoint);
  const listed = new Set(entryPoints.flatMap(({ operands }) => operands.slice(endOfString(operands, NAME_OPERAND))));
  if (version < spirvVersion(1, 4) || variables.every((variable) => listed.has(variable))) return instructions;
  return instructions.map((instruction) => {
    const { opcode, operands } = instruction;
    if (opcode !== Op.EntryPoint) return instruction;
    return { ...instruction, operands: [...operands.slice(0, endOfString(operands, NAME_OPERAND)), ...variables] };
  });
};

const BEYOND_DRIVERS =
  /^_Z\d+(atomic_compare_exchange_[a-z_]+|atomic_flag_[a-z_]+|async_work_group_[a-z_]+|wait_group_events)/;

/**
 * A driver resolves most of the built-in functions that a producer leaves as mangled imports. Release 26.27 of Intel's
 * ends the process on the atomics that return a bool, and no release has the functions that take an event.
 */
export function checkImports(spirv: Uint8Array): void {
  for (const symbol of reflect(spirv).imports) {
    const name = BEYOND_DRIVERS.exec(symbol)?.[1];
    if (!name) continue;
    const problem = `the image leaves ${name} as an import (${symbol}), which Intel's drivers cannot resolve`;
    throw refusal(problem, 'Compile it with clang 22 or llvm-spirv, which turn it into an instruction');
  }
}
