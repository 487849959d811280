#pragma once
#include "kernel.h"

namespace driver {

/// A kernel with its state as it was when the launch was appended.
struct Launch {
  Ref<Kernel> kernel;
  KernelState state;
  std::optional<Size3> groupCount;

  /// Checks that all is set, and within the device's limits.
  void check(const Device& device) const;

  std::vector<Ref<Object>> objects() const;
  void run() const;
};

inline Size3 asSize3(const ze_group_count_t* count) {
  return {required(count).groupCountX, count->groupCountY, count->groupCountZ};
}

}  // namespace driver
