#include "interface.h"

#include <algorithm>
#include <bit>
#include <span>

namespace driver {
namespace {

using spv::StorageClass;

struct Layout {
  uint64_t size, alignment;
};

uint64_t alignTo(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

bool isBuiltIn(const std::string& name) {
  return name.starts_with("__spirv_") || name.starts_with("_Z") || name.starts_with("llvm.") || name == "printf";
}

/// A module's types, constants, variables and functions by their ids.
class Index {
 public:
  explicit Index(const Spirv& spirv) : spirv(spirv) {
    const Instruction* function = nullptr;
    for (const auto& each : spirv.instructions) {
      if (each.declaresType()) definitions[each.operands[0]] = &each;
      if (each.op == Op::OpConstant || each.op == Op::OpSpecConstant) definitions[each.operands[1]] = &each;
      if (each.op == Op::OpName) names[each.operands[0]] = each.stringAt(1);
      if (each.op == Op::OpVariable && !function) variables.push_back(&each);
      if (each.op == Op::OpFunction) function = &each;
      if (each.op == Op::OpFunctionEnd) functions[function->operands[1]] = {function, &each};
    }
  }

  /// OpenCL C's layout.
  Layout layoutOf(uint32_t id) const {
    const auto& [op, operands] = *definitions.at(id);
    switch (op) {
      case Op::OpTypeBool:
        return {1, 1};
      case Op::OpTypeInt:
      case Op::OpTypeFloat:
        return {operands[1] / 8, operands[1] / 8};
      case Op::OpTypeVector: {
        const uint64_t size = layoutOf(operands[1]).size * std::bit_ceil(operands[2]);
        return {size, size};
      }
      case Op::OpTypeArray: {
        const Layout element = layoutOf(operands[1]);
        const auto length = definitions.find(operands[2]);  // A computed length is unknown here.
        return {length == definitions.end() ? 0 : element.size * length->second->operands[2], element.alignment};
      }
      case Op::OpTypeStruct:
        return layoutOfStruct(operands);
      default:
        return {sizeof(void*), sizeof(void*)};
    }
  }

  Layout layoutOfPointee(uint32_t pointerType) const { return layoutOf(definitions.at(pointerType)->operands[2]); }

  Parameter parameterOf(uint32_t typeId) const {
    const Instruction& type = *definitions.at(typeId);
    const uint64_t size = layoutOf(typeId).size;
    if (type.op == Op::OpTypeImage) return {ArgumentKind::image, size};
    if (type.op == Op::OpTypeSampler) return {ArgumentKind::sampler, size};
    if (type.op != Op::OpTypePointer) return {ArgumentKind::value, size};
    if (type.has(1, StorageClass::Function)) return {ArgumentKind::value, layoutOfPointee(typeId).size};
    return {type.has(1, StorageClass::Workgroup) ? ArgumentKind::local : ArgumentKind::pointer, size};
  }

  /// Adds the operands of a function and of all that it calls. Literals come too, and can pass for ids.
  void collectOperands(uint32_t function, std::set<uint32_t>& words, std::set<uint32_t>& visited) const {
    if (!visited.insert(function).second) return;
    for (const auto& each : functions.at(function)) {
      if (each.op == Op::OpFunctionCall) collectOperands(each.operands[2], words, visited);
      words.insert(each.operands.begin(), each.operands.end());
    }
  }

  uint64_t localMemoryOf(uint32_t function) const {
    std::set<uint32_t> used, visited;
    uint64_t size = 0;
    for (const auto* variable : variables) {
      if (!variable->has(2, StorageClass::Workgroup)) continue;
      collectOperands(function, used, visited);
      if (used.contains(variable->operands[1])) size += layoutOfPointee(variable->operands[0]).size;
    }
    return size;
  }

  const Spirv& spirv;
  std::map<uint32_t, const Instruction*> definitions;
  std::map<uint32_t, std::span<const Instruction>> functions;
  std::map<uint32_t, std::string> names;
  std::vector<const Instruction*> variables;

 private:
  Layout layoutOfStruct(const Words& operands) const {
    const bool packed = spirv.decoration(operands[0], spv::Decoration::CPacked);
    Layout whole{0, 1};
    for (const uint32_t member : std::span(operands).subspan(1)) {
      const Layout layout = layoutOf(member);
      const uint64_t alignment = packed ? 1 : layout.alignment;
      whole = {alignTo(whole.size, alignment) + layout.size, std::max(whole.alignment, alignment)};
    }
    return {alignTo(whole.size, whole.alignment), whole.alignment};
  }
};

KernelInterface describeKernel(const Index& index, const Instruction& entryPoint) {
  const uint32_t function = entryPoint.operands[1];
  KernelInterface kernel{.name = entryPoint.stringAt(2), .localMemory = index.localMemoryOf(function)};
  for (const auto& each : index.functions.at(function)) {
    if (each.op == Op::OpFunctionParameter) kernel.parameters.push_back(index.parameterOf(each.operands[0]));
  }
  for (const auto& mode : index.spirv.instructions) {
    if (mode.declaresType()) break;
    if (mode.op != Op::OpExecutionMode || !mode.has(0, function)) continue;
    const Words& operands = mode.operands;
    if (mode.has(1, spv::ExecutionMode::LocalSize)) kernel.requiredGroupSize = {operands[2], operands[3], operands[4]};
    if (mode.has(1, spv::ExecutionMode::SubgroupSize)) kernel.requiredSubgroupSize = operands[2];
  }
  return kernel;
}

bool isImport(const Instruction& linkage) {
  return linkage.has(linkage.operands.size() - 1, spv::LinkageType::Import);
}

std::optional<Variable> describeVariable(const Index& index, const Instruction& variable) {
  const uint32_t id = variable.operands[1];
  const auto* linkage = index.spirv.decoration(id, spv::Decoration::LinkageAttributes);
  const bool reachable =
      variable.has(2, StorageClass::CrossWorkgroup) || (variable.has(2, StorageClass::UniformConstant) && linkage);
  if (!reachable || index.spirv.decoration(id, spv::Decoration::BuiltIn)) return {};
  const std::string name = linkage ? linkage->stringAt(2) : index.names.contains(id) ? index.names.at(id) : "";
  if (name.starts_with("__spirv_")) return {};
  const auto [size, alignment] = index.layoutOfPointee(variable.operands[0]);
  return Variable{id, name, size, alignment, linkage && isImport(*linkage)};
}

}  // namespace

Interface::Interface(const Spirv& spirv) {
  const Index index(spirv);
  for (const auto& each : spirv.instructions) {
    if (each.op == Op::OpEntryPoint) kernels.push_back(describeKernel(index, each));
    if (each.op != Op::OpDecorate || !each.has(1, spv::Decoration::LinkageAttributes)) continue;
    const std::string name = each.stringAt(2);
    if (!isImport(each)) {
      exports.insert(name);
    } else if (!isBuiltIn(name) && !spirv.decoration(each.operands[0], spv::Decoration::BuiltIn)) {
      imports.insert(name);
    }
  }
  for (const auto* each : index.variables) {
    const auto variable = describeVariable(index, *each);
    if (!variable) continue;
    variables.push_back(*variable);
    if (variable->imported) imports.insert(variable->name);
  }
}

}  // namespace driver
