/** Declarations that change nothing in what a module means, but on which a driver ends the process. */
import type { Declarations } from '../../../../spirv/declarations.js';
import { encodeString } from '../../../../spirv/encode.js';
import { BuiltIn, Decoration, Op } from '../../../../spirv/generated/enums.js';
import { nameOf } from '../../../../spirv/names.js';
import { readString, type SpirvBinary, type SpirvInstruction } from '../../../../spirv/read.js';
import type { Rewritten } from './rewritten.js';

/** By vendor, the extensions for kernels that drivers know. Release 26.27 of Intel's ends the process on any that it does not. */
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

function withoutRepeatedCapabilities(instructions: readonly SpirvInstruction[]): SpirvInstruction[] {
  const seen = new Set<number>();
  return instructions.filter(({ opcode, operands: [capability] }) => {
    return opcode !== Op.Capability || (!seen.has(capability) && seen.add(capability));
  });
}

export function repeatsCapabilities({ instructions }: SpirvBinary): boolean {
  return withoutRepeatedCapabilities(instructions).length < instructions.length;
}

export function dropRepeatedCapabilities({ module: { binary } }: Declarations): Rewritten {
  return { instructions: withoutRepeatedCapabilities(binary.instructions), bound: binary.bound };
}

function decorationsOf(instructions: readonly SpirvInstruction[], decoration: number): Map<number, number> {
  const uses = instructions.filter(({ opcode, operands }) => opcode === Op.Decorate && operands[1] === decoration);
  return new Map(uses.toReversed().map(({ operands }) => [operands[0], operands[2]]));
}

/** Drivers tell a built-in variable by the name that it is imported under, where the specification goes by its decoration. */
function withBuiltInNames(instructions: readonly SpirvInstruction[]): SpirvInstruction[] {
  const builtIns = decorationsOf(instructions, Decoration.BuiltIn);
  return instructions.map((instruction) => {
    const [target, decoration] = instruction.operands;
    const isLinkage = instruction.opcode === Op.Decorate && decoration === Decoration.LinkageAttributes;
    if (!isLinkage || !builtIns.has(target)) return instruction;
    const name = `__spirv_BuiltIn${nameOf(BuiltIn, builtIns.get(target)!)}`;
    if (readString(instruction.operands, 2) === name) return instruction;
    return { ...instruction, operands: [target, decoration, ...encodeString(name), instruction.operands.at(-1)!] };
  });
}

export function misnamesBuiltIns({ instructions }: SpirvBinary): boolean {
  return withBuiltInNames(instructions).some((instruction, index) => instruction !== instructions[index]);
}

export function nameBuiltIns({ module: { binary } }: Declarations): Rewritten {
  return { instructions: withBuiltInNames(binary.instructions), bound: binary.bound };
}
