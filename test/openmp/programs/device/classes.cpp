#include "expect.h"
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

struct Vector {
  double x, y, z;
  Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vector operator*(double by) const { return {x * by, y * by, z * by}; }
  double length() const { return std::sqrt(x * x + y * y + z * z); }
};

template <typename Body> void forall(int n, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) body(i);
}

struct Field {
  std::array<float, 100> values{};
  float scale = 3;
  void fill() {
#pragma omp target teams distribute parallel for map(this[:1])
    for (int i = 0; i < 100; i++) values[i] = scale * std::min(i, 50);
  }
};

int main() {
  double length = 0, real = 0;
#pragma omp target teams distribute parallel for reduction(+ : length, real)
  for (int i = 0; i < 1000; i++) {
    length += (Vector{1, 1, 1} + Vector{1, 2, 5} * i + Vector{1, 2, 5} * (1 - i)).length();
    real += (std::complex<double>(1, i) * std::complex<double>(0, 1)).real();
  }
  EXPECT(length, 7000);
  EXPECT(real, -499500);

  Field field;
  field.fill();
  for (int i = 0; i < 100; i++) EXPECT(field.values[i], 3 * std::min(i, 50));

  int *out = new int[64];
#pragma omp target data map(from : out[:64])
  forall(64, [=](int i) {
    int *own = new int[i + 1];
    std::fill(own, own + i + 1, 2);
    out[i] = std::count(own, own + i + 1, 2);
    delete[] own;
  });
  for (int i = 0; i < 64; i++) EXPECT(out[i], i + 1);
  return finish();
}
