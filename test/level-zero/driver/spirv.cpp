#include "spirv.h"

#include <algorithm>
#include <cstring>

namespace driver {

Spirv::Spirv(std::string_view bytes) {
  constexpr size_t headerWords = 5;
  Words words(bytes.size() / 4);
  memcpy(words.data(), bytes.data(), words.size() * 4);
  version = words[1];
  bound = words[3];
  for (auto at = words.begin() + headerWords; at != words.end(); at += *at >> spv::WordCountShift) {
    instructions.push_back({static_cast<Op>(*at & spv::OpCodeMask), {at + 1, at + (*at >> spv::WordCountShift)}});
  }
}

std::string Spirv::encode() const {
  Words words{spv::MagicNumber, version, 0, bound, 0};
  for (const auto& [op, operands] : instructions) {
    words.push_back((operands.size() + 1) << spv::WordCountShift | static_cast<uint32_t>(op));
    words.insert(words.end(), operands.begin(), operands.end());
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * 4};
}

bool Spirv::hasCapability(spv::Capability capability) const {
  return std::ranges::any_of(instructions,
                             [&](auto& each) { return each.op == Op::OpCapability && each.has(0, capability); });
}

const Instruction* Spirv::decoration(uint32_t id, spv::Decoration wanted) const {
  for (const auto& each : instructions) {
    if (each.declaresType()) break;
    if (each.op == Op::OpDecorate && each.has(0, id) && each.has(1, wanted)) return &each;
  }
  return nullptr;
}

}  // namespace driver
