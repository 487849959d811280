// From the bytes that the application gives to a program that runs. Everything here may throw a BuildError.
#pragma once
#include "module.h"

namespace driver {

/// Validates, specializes and statically links the SPIR-V of a module descriptor.
ModuleSource compile(const ze_module_desc_t& descriptor);

/// Builds a module whose imports are all bound, and gives its variables their initial values.
void buildProgram(const Ref<Module>& module);

/// Binds the imports of all the modules and builds them, or changes none.
void linkDynamically(const std::vector<Ref<Module>>& modules);

}  // namespace driver
