// A native binary is a relocatable ELF file shaped like Intel's. In place of machine code it holds the module's
// SPIR-V, specialized and statically linked, and its build flags.
#pragma once
#include "interface.h"

namespace driver {

struct ModuleSource {
  std::string spirv, flags;
};

std::string writeNativeBinary(const ModuleSource& source, const Interface& interface);

/// Fails with INVALID_NATIVE_BINARY for what this driver did not write, or what has changed since.
ModuleSource readNativeBinary(std::string_view bytes);

}  // namespace driver
