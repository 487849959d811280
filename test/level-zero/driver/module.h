#pragma once
#include "executor.h"
#include "memory.h"
#include "native_binary.h"

namespace driver {

struct Module : Object {
  static constexpr char noun[] = "module";

  Module(const Ref<Context>& context, const Ref<Device>& device, ModuleSource source);

  Ref<Device> device;
  ModuleSource source;
  Interface interface;
  std::map<uint32_t, Ref<Allocation>> storage;   // Of each variable that it defines, by id.
  std::map<std::string, Ref<Module>> providers;  // Of each import, once it is linked.
  Ref<Program> program;                          // Null until then.

  bool hasFlag(const std::string& flag) const {
    return (' ' + source.flags + ' ').find(' ' + flag + ' ') != std::string::npos;
  }

  /// The storage of a variable that it defines, or null.
  Ref<Allocation> findVariable(const std::string& name) const;
};

/// The module, and then all that it imports from, directly or not.
std::vector<Ref<Module>> withProviders(const Ref<Module>& module);

}  // namespace driver
