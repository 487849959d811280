#pragma once
#include "object.h"

namespace driver {

struct Driver : Object {
  static constexpr char noun[] = "driver";
};

/// The extension function of this name, or null. The list is in tables.cpp.
void* extensionFunction(const std::string& name);

}  // namespace driver
