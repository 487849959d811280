/** Release 26.27 of Intel's driver ends the process on an `OpExtension` that it does not know. */
import type { Declarations } from '../../../../spirv/declarations.js';
import { Op } from '../../../../spirv/generated/enums.js';
import { readString, type SpirvBinary, type SpirvInstruction } from '../../../../spirv/read.js';
import type { Rewritten } from './rewritten.js';

/** By vendor, the extensions for kernels that it is told of. */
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

function isUnknownExtension({ opcode, operands }: SpirvInstruction): boolean {
  if (opcode !== Op.Extension) return false;
  const [, vendor = '', name] = /^SPV_([A-Z]+)_(\w+)$/.exec(readString(operands, 0)) ?? [];
  return !EXTENSIONS[vendor]?.split(/\s+/).includes(name);
}

export function hasUnknownExtensions({ instructions }: SpirvBinary): boolean {
  return instructions.some(isUnknownExtension);
}

/** Only the name goes. A driver judges by the capabilities and instructions whether it can build the module. */
export function dropUnknownExtensions({ module: { binary } }: Declarations): Rewritten {
  return { instructions: binary.instructions.filter((each) => !isUnknownExtension(each)), bound: binary.bound };
}
