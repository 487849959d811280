// kernels.spv is this file, committed so that the tests need no SYCL compiler. It was built with icpx 2025.3:
// icpx -std=c++20 -O2 -fsycl -fsycl-device-only -fsycl-device-obj=spirv kernels.cpp -o kernels.spv
#include "shared.hpp"
#include <cassert>
#include <complex>

struct Line { int slope; float intercept; };
struct Span { float *data; int length; };
struct Padded { Padded() {} int *out; int scale; };
struct Aligned { int bias; float4 terms; };

constexpr specialization_id<int> Factor{7};
constexpr specialization_id<Line> Fit{Line{2, 0.5f}};
static device_global<int> launches;
device_global<int, decltype(properties(device_image_scope))> base{100};

namespace blas { template <class T, int Step> class Axpy; }

template <int Step> void axpy(queue &q, float a, const float *x, float *y) {
  q.parallel_for<blas::Axpy<float, Step>>(16, [=](id<1> i) { y[Step * i] += a * x[i]; });
}

[[gnu::noinline]] int halved(int value) {
  assert(value % 2 == 0);
  return value / 2;
}

void submit(queue &q, float *x, float *y, int *n, Span from, Span to, Padded padded, Aligned aligned) {
  const nd_range<1> groups(32, 16);
  axpy<1>(q, 2, x, y);
  axpy<2>(q, 2, x, y);
  q.parallel_for<class Twice>(16, [=](id<1> i) { n[i] *= 2; });
  q.single_task<class Copy>([=] {
    const Span source = from, target = to;
    for (int i = 0; i < source.length && i < target.length; i++) target.data[i] = source.data[i];
    assert(source.length <= target.length);
  });
  q.single_task<class Gaps>([=] { *padded.out = padded.scale * aligned.terms[3] + aligned.bias; });
  q.submit([&](handler &h) {
    h.single_task<class Constants>([=](kernel_handler k) {
      const Line fit = k.get_specialization_constant<Fit>();
      *y = fit.slope * k.get_specialization_constant<Factor>() + fit.intercept;
    });
  });
  q.single_task<class Count>([=] { *n = base + ++launches.get() + tables::weights[1]; });
  q.parallel_for<class Checked>(groups, [=](nd_item<1> item) {
    const int i = item.get_global_id(0);
    assert(n[i] >= 0);
    assert(n[i] < 1000 && "100% too large");
    n[i] = halved(n[i]);
  });
  q.parallel_for<class Meeting>(groups, [=](nd_item<1> item) {
    const int i = item.get_global_id(0);
    assert(n[i] != 13);
    group_barrier(item.get_group());
    n[i]++;
  });
  q.single_task<class Libraries>([=] {
    const std::complex<float> root = std::sqrt(std::complex<float>(x[0], x[1]));
    const ext::oneapi::bfloat16 rounded = x[2];
    y[0] = root.real(), y[1] = root.imag(), y[2] = rounded;
  });
}
