// What a module offers and needs: kernels, variables and symbols.
#pragma once
#include <set>

#include "protocol.h"
#include "spirv.h"

namespace driver {

using protocol::ArgumentKind;
using Size3 = std::array<uint32_t, 3>;

struct Parameter {
  ArgumentKind kind;
  uint64_t size;  // Of what the application passes.
};

struct KernelInterface {
  std::string name;
  std::vector<Parameter> parameters = {};
  std::optional<Size3> requiredGroupSize = {};
  uint32_t requiredSubgroupSize = 0;
  uint64_t localMemory = 0;
};

/// A variable that the host or another module can reach.
struct Variable {
  uint32_t id;
  std::string name;
  uint64_t size, alignment;
  bool imported;
};

struct Interface {
  explicit Interface(const Spirv& spirv);

  std::vector<KernelInterface> kernels;
  std::vector<Variable> variables;
  std::set<std::string> exports;
  std::set<std::string> imports;  // Without built-ins, which the compiler provides.
};

}  // namespace driver
