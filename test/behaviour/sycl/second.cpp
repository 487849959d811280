// Another translation unit of the same program. second.spv is built as kernels.spv is.
#include "shared.hpp"

constexpr specialization_id<int> Weight{3};

void setWeight(queue &q, int at) {
  q.submit([&](handler &h) {
    h.single_task<class SetWeight>([=](kernel_handler k) { tables::weights[at] = k.get_specialization_constant<Weight>(); });
  });
}
