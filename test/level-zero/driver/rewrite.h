// The changes that a module needs before PoCL can run it with Level Zero's meaning.
#pragma once
#include <ze_api.h>

#include "spirv.h"

namespace driver {

/// Makes the given values the defaults of their specialization constants.
void specialize(Spirv& spirv, const ze_module_constants_t& constants);

constexpr char initializerKernel[] = "__initialize_variables";

/// PoCL keeps a program's variables to itself, so each becomes a constant pointer to the given address, where the host
/// and other modules can reach it. If any has a non-zero initial value, this adds a kernel to store them and gives
/// true.
bool relocateVariables(Spirv& spirv, const std::map<uint32_t, uint64_t>& addresses);

/// After linking, each part still has its own variable for a built-in, and PoCL recognises only the first.
void mergeBuiltIns(Spirv& spirv);

/// PoCL lets all work-items write to one copy of a struct that was passed by value, so each function makes its own.
void copyByValueParameters(Spirv& spirv);

/// Leaves a library, whose kernels cannot clash with those of the module that it is linked into.
void removeEntryPoints(Spirv& spirv);

}  // namespace driver
