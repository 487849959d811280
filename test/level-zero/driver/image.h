#pragma once
#include "interface.h"
#include "memory.h"

namespace driver {

struct Image : Object {
  static constexpr char noun[] = "image";

  Size3 size;
  uint32_t pixelSize;
  Ref<Allocation> pixels;  // Row after row, with no padding.
  protocol::ImageArgument asArgument;
};

}  // namespace driver
