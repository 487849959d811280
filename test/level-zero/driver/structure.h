// The API's conventions: typed structures, their extension chains, and two-call enumerations.
#pragma once
#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "failure.h"

namespace driver {

inline const ze_base_desc_t* nextOf(const auto& structure) {
  return static_cast<const ze_base_desc_t*>(structure.pNext);
}

/// Checks a structure's type, and that only the given types are chained to it.
template <typename T>
T& checked(T* pointer, uint32_t type, std::initializer_list<uint32_t> extensions = {}) {
  T& structure = required(pointer);
  expect(static_cast<uint32_t>(structure.stype) == type, invalid, "stype is 0x", std::hex, structure.stype, ", not 0x",
         type);
  for (auto* link = nextOf(structure); link; link = nextOf(*link)) {
    expect(std::ranges::count(extensions, link->stype), invalid, "stype 0x", std::hex, link->stype,
           " cannot be chained to 0x", type);
  }
  return structure;
}

/// The structure of this type in a chain, or null.
template <typename T>
T* chained(const auto& head, uint32_t type) {
  auto* link = nextOf(head);
  while (link && link->stype != type) link = nextOf(*link);
  return reinterpret_cast<T*>(const_cast<ze_base_desc_t*>(link));
}

/// Checks an output structure, and zeroes all of it but its type and chain.
template <typename T>
T& cleared(T* pointer, uint32_t type, std::initializer_list<uint32_t> extensions = {}) {
  T& structure = checked(pointer, type, extensions);
  memset(reinterpret_cast<char*>(pointer) + sizeof(ze_base_properties_t), 0, sizeof(T) - sizeof(ze_base_properties_t));
  return structure;
}

inline void expectFlags(uint32_t flags, uint32_t known) {
  expect(!(flags & ~known), ZE_RESULT_ERROR_INVALID_ENUMERATION, "unknown flags 0x", std::hex, flags & ~known);
}

/// Gives the number of items when the count is 0 or there is no array; otherwise calls `fill(item, element)`.
template <typename T>
ze_result_t enumerate(const auto& items, uint32_t* count, T* array, const auto& fill) {
  const bool fills = required(count) > 0 && array;
  if (!fills || *count > items.size()) *count = items.size();
  auto item = items.begin();
  for (uint32_t i = 0; fills && i < *count; i++) fill(*item++, array[i]);
  return ZE_RESULT_SUCCESS;
}

/// Gives the size of some bytes when there is no buffer or no size; otherwise copies them.
inline ze_result_t copyOut(std::string_view bytes, size_t* size, void* buffer) {
  if (required(size) > 0 && buffer) {
    expect(*size >= bytes.size(), ZE_RESULT_ERROR_INVALID_SIZE, "the buffer has ", *size, " bytes of ", bytes.size());
    memcpy(buffer, bytes.data(), bytes.size());
  }
  *size = bytes.size();
  return ZE_RESULT_SUCCESS;
}

inline std::string_view withTerminator(const std::string& string) {
  return {string.c_str(), string.size() + 1};
}

template <size_t size>
void setName(char (&field)[size], const std::string& name) {
  field[name.copy(field, size - 1)] = 0;
}

}  // namespace driver
