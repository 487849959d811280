// Just enough SPIR-V to read a module's interface and to rewrite its constants and variables.
#pragma once
#include <map>
#include <optional>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <vector>

namespace driver {

using Words = std::vector<uint32_t>;
using spv::Op;

struct Instruction {
  Op op;
  Words operands;  // With the result's type and id, where it has them.

  template <typename Enumeration>
  bool has(size_t index, Enumeration value) const {
    return index < operands.size() && operands[index] == static_cast<uint32_t>(value);
  }

  std::string stringAt(size_t index) const { return reinterpret_cast<const char*>(&operands[index]); }
  bool declaresType() const { return op >= Op::OpTypeVoid && op <= Op::OpTypePipe; }
};

/// How many words a string takes, with its terminator.
inline size_t wordsIn(const std::string& string) {
  return string.size() / 4 + 1;
}

struct Spirv {
  /// The bytes must be a valid module.
  explicit Spirv(std::string_view bytes);
  std::string encode() const;

  uint32_t version, bound;
  std::vector<Instruction> instructions;

  bool hasCapability(spv::Capability capability) const;

  /// The instruction that gives `id` this decoration, or null.
  const Instruction* decoration(uint32_t id, spv::Decoration decoration) const;
};

}  // namespace driver
