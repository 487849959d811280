#include "rewrite.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "failure.h"

namespace driver {
namespace {

template <typename Enumeration>
constexpr uint32_t word(Enumeration value) {
  return static_cast<uint32_t>(value);
}

auto firstWith(Spirv& spirv, Op op) {
  return std::ranges::find(spirv.instructions, op, &Instruction::op);
}

Instruction& definitionOf(Spirv& spirv, uint32_t id) {
  return *std::ranges::find_if(spirv.instructions, [&](const Instruction& each) {
    const bool isConstant = each.op >= Op::OpConstantTrue && each.op <= Op::OpSpecConstantOp;
    return (each.declaresType() && each.has(0, id)) ||
           ((isConstant || each.op == Op::OpVariable || each.op == Op::OpUndef) && each.has(1, id));
  });
}

void setDefault(Spirv& spirv, Instruction& constant, const void* value) {
  if (constant.op != Op::OpSpecConstant) {
    constant.op = *static_cast<const uint8_t*>(value) ? Op::OpSpecConstantTrue : Op::OpSpecConstantFalse;
    return;
  }
  constant.operands[2] = 0;
  memcpy(&constant.operands[2], value, definitionOf(spirv, constant.operands[0]).operands[1] / 8);
}

/// The id of a type, which is added after the others if it is new.
uint32_t declareType(Spirv& spirv, Op op, Words operands) {
  for (const auto& each : spirv.instructions) {
    if (each.op == op && Words(each.operands.begin() + 1, each.operands.end()) == operands) return each.operands[0];
  }
  operands.insert(operands.begin(), spirv.bound);
  spirv.instructions.insert(firstWith(spirv, Op::OpFunction), {op, operands});
  return spirv.bound++;
}

/// The 64-bit integer type, moved before every other type.
uint32_t hoistAddressType(Spirv& spirv) {
  auto& all = spirv.instructions;
  if (!spirv.hasCapability(spv::Capability::Int64))
    all.insert(all.begin(), {Op::OpCapability, {word(spv::Capability::Int64)}});
  const uint32_t id = declareType(spirv, Op::OpTypeInt, {64, 0});
  const auto type = all.begin() + (&definitionOf(spirv, id) - all.data());
  std::rotate(std::ranges::find_if(all, &Instruction::declaresType), type, type + 1);
  return id;
}

/// Removes the names, decorations and entry-point listings of a variable that is one no more.
void forgetVariable(Spirv& spirv, uint32_t id) {
  std::erase_if(spirv.instructions,
                [&](auto& each) { return (each.op == Op::OpName || each.op == Op::OpDecorate) && each.has(0, id); });
  for (auto& each : spirv.instructions) {
    if (each.op != Op::OpEntryPoint && each.op != Op::OpGroupDecorate) continue;
    const size_t firstId = each.op == Op::OpEntryPoint ? 2 + wordsIn(each.stringAt(2)) : 1;
    each.operands.erase(std::remove(each.operands.begin() + firstId, each.operands.end(), id), each.operands.end());
  }
}

void addInitializerKernel(Spirv& spirv, const std::vector<Instruction>& stores) {
  const uint32_t voidType = declareType(spirv, Op::OpTypeVoid, {});
  const uint32_t functionType = declareType(spirv, Op::OpTypeFunction, {voidType});
  const uint32_t function = spirv.bound++;
  Words entryPoint{word(spv::ExecutionModel::Kernel), function};
  entryPoint.resize(2 + wordsIn(initializerKernel));
  memcpy(&entryPoint[2], initializerKernel, sizeof initializerKernel);

  auto& all = spirv.instructions;
  all.insert(firstWith(spirv, Op::OpMemoryModel) + 1, {Op::OpEntryPoint, entryPoint});
  all.push_back({Op::OpFunction, {voidType, function, word(spv::FunctionControlMask::MaskNone), functionType}});
  all.push_back({Op::OpLabel, {spirv.bound++}});
  all.insert(all.end(), stores.begin(), stores.end());
  all.push_back({Op::OpReturn, {}});
  all.push_back({Op::OpFunctionEnd, {}});
}

}  // namespace

void specialize(Spirv& spirv, const ze_module_constants_t& constants) {
  for (uint32_t i = 0; i < constants.numConstants; i++) {
    const uint32_t specId = (&required(constants.pConstantIds))[i];
    const void* value = (&required(constants.pConstantValues))[i];
    expect(value, ZE_RESULT_ERROR_INVALID_NULL_POINTER, "specialization constant ", specId, " has no value");
    bool found = false;
    for (const auto& each : spirv.instructions) {
      if (each.op != Op::OpDecorate || !each.has(1, spv::Decoration::SpecId) || !each.has(2, specId)) continue;
      setDefault(spirv, definitionOf(spirv, each.operands[0]), value);
      found = true;
    }
    // Intel's driver fails the build for this.
    expect(found, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, "the module has no specialization constant ", specId);
  }
}

bool relocateVariables(Spirv& spirv, const std::map<uint32_t, uint64_t>& addresses) {
  if (addresses.empty()) return false;
  const uint32_t addressType = hoistAddressType(spirv);
  std::vector<Instruction> stores;
  for (const auto& [id, address] : addresses) {
    forgetVariable(spirv, id);
    Instruction& variable = definitionOf(spirv, id);
    const Words operands = variable.operands;
    if (operands.size() > 3 && definitionOf(spirv, operands[3]).op != Op::OpConstantNull) {
      stores.push_back({Op::OpStore, {id, operands[3]}});
    }
    const uint32_t constant = spirv.bound++;
    variable = {Op::OpSpecConstantOp, {operands[0], id, word(Op::OpConvertUToPtr), constant}};
    const auto position = spirv.instructions.begin() + (&variable - spirv.instructions.data());
    spirv.instructions.insert(position, {Op::OpConstant, {addressType, constant, word(address), word(address >> 32)}});
  }
  if (!stores.empty()) addInitializerKernel(spirv, stores);
  return !stores.empty();
}

void mergeBuiltIns(Spirv& spirv) {
  std::map<uint32_t, uint32_t> firstOfKind, replacements;
  for (const auto& each : spirv.instructions) {
    if (each.op != Op::OpDecorate || !each.has(1, spv::Decoration::BuiltIn)) continue;
    const auto [first, isNew] = firstOfKind.try_emplace(each.operands[2], each.operands[0]);
    if (!isNew) replacements[each.operands[0]] = first->second;
  }
  constexpr Op pointerUsers[] = {Op::OpLoad,           Op::OpBitcast,
                                 Op::OpCopyObject,     Op::OpPtrCastToGeneric,
                                 Op::OpAccessChain,    Op::OpInBoundsAccessChain,
                                 Op::OpPtrAccessChain, Op::OpInBoundsPtrAccessChain};
  for (const auto& [duplicate, original] : replacements) {
    forgetVariable(spirv, duplicate);
    std::erase_if(spirv.instructions, [&](auto& each) { return each.op == Op::OpVariable && each.has(1, duplicate); });
    for (auto& each : spirv.instructions) {
      if (std::ranges::count(pointerUsers, each.op) && each.has(2, duplicate)) each.operands[2] = original;
    }
  }
}

void copyByValueParameters(Spirv& spirv) {
  std::map<uint32_t, uint32_t> renamed;  // The copy takes the parameter's id, and so all of its uses.
  for (const auto& each : spirv.instructions) {
    if (each.op == Op::OpDecorate && each.has(1, spv::Decoration::FuncParamAttr) &&
        each.has(2, spv::FunctionParameterAttribute::ByVal))
      renamed.emplace(each.operands[0], spirv.bound++);
  }
  std::vector<Instruction> rewritten, variables, copies;
  for (auto each : spirv.instructions) {
    auto& operands = each.operands;
    if (each.op == Op::OpDecorate && renamed.contains(operands[0])) operands[0] = renamed[operands[0]];
    if (each.op == Op::OpFunctionParameter && renamed.contains(operands[1])) {
      variables.push_back({Op::OpVariable, {operands[0], operands[1], word(spv::StorageClass::Function)}});
      copies.push_back({Op::OpCopyMemory, {operands[1], renamed[operands[1]]}});
      operands[1] = renamed[operands[1]];
    } else if (each.op == Op::OpFunctionEnd) {
      variables = copies = {};
    } else if (variables.empty() && each.op != Op::OpVariable) {
      std::ranges::move(std::exchange(copies, {}), std::back_inserter(rewritten));
    }
    rewritten.push_back(each);
    if (each.op == Op::OpLabel) std::ranges::move(std::exchange(variables, {}), std::back_inserter(rewritten));
  }
  spirv.instructions = rewritten;
}

void removeEntryPoints(Spirv& spirv) {
  std::erase_if(spirv.instructions, [](const Instruction& each) {
    return each.op == Op::OpEntryPoint || each.op == Op::OpExecutionMode || each.op == Op::OpExecutionModeId;
  });
}

}  // namespace driver
