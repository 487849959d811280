#pragma once
#include "module.h"

namespace driver {

using protocol::bytesOf;
using protocol::fromBytes;

struct Argument {
  std::string bytes;   // As the executor takes them.
  Ref<Object> object;  // The allocation, image or sampler that they stand for.
};

/// All that is set on a kernel and captured by a launch.
struct KernelState {
  std::vector<std::optional<Argument>> arguments = {};
  std::optional<Size3> groupSize = {};
  Size3 offset = {};
  ze_kernel_indirect_access_flags_t indirectAccess = 0;
};

struct Kernel : Object {
  static constexpr char noun[] = "kernel";

  Ref<Module> module;
  const KernelInterface* interface;
  KernelState state;

  const Card& card() const { return module->device->card; }

  /// The state of a kernel on which nothing is set.
  KernelState initialState() const;

  /// Both check what they are given against this kernel.
  void setArgument(KernelState& on, uint32_t index, size_t size, const void* value) const;
  void setGroupSize(KernelState& on, Size3 size) const;
};

}  // namespace driver
