#pragma once
#include "object.h"
#include "protocol.h"

namespace driver {

struct Sampler : Object {
  static constexpr char noun[] = "sampler";
  protocol::SamplerArgument asArgument;
};

}  // namespace driver
