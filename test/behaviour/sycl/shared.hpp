#include <sycl/sycl.hpp>
using namespace sycl;
using ext::oneapi::experimental::device_global;
using ext::oneapi::experimental::device_image_scope;
using ext::oneapi::experimental::properties;

namespace tables { inline device_global<int[4]> weights; }
