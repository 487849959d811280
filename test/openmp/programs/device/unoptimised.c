/* What clang 22 builds rightly only if it does not optimise the device's code. */
#include "expect.h"

typedef struct { float value; int index; } Least;
#pragma omp declare reduction(least : Least : omp_out = omp_in.value < omp_out.value ? omp_in : omp_out) initializer(omp_priv = {1e30f, -1})

#pragma omp declare target
static int twice(int x) { return 2 * x; }
static int square(int x) { return x * x; }

static int fibonacci(int n) {
  int a, b;
  if (n < 2) return n;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b) if (n > 5)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}
#pragma omp end declare target

int main(void) {
  int chain = 1, squares[20], parts = 0, sum = 0, inner = 0;
#pragma omp target parallel num_threads(4) map(chain, parts, sum, inner) map(from : squares)
#pragma omp single
  {
    for (int i = 1; i <= 3; i++) {
#pragma omp task depend(inout : chain) firstprivate(i)
      chain = 10 * chain + i;
    }
#pragma omp task untied
    {
      parts++;
#pragma omp task if (0)
      inner = 5;
#pragma omp taskyield
      parts += 10;
    }
#pragma omp taskwait
#pragma omp taskloop grainsize(3)
    for (int i = 0; i < 20; i++) squares[i] = i * i;
#pragma omp taskgroup task_reduction(+ : sum)
    for (int i = 0; i < 5; i++) {
#pragma omp task in_reduction(+ : sum)
      sum += i;
    }
  }
  EXPECT(chain, 1123);
  EXPECT(parts, 11);
  EXPECT(inner, 5);
  EXPECT(sum, 10);
  for (int i = 0; i < 20; i++) EXPECT(squares[i], i * i);

#pragma omp target parallel map(sum)
#pragma omp single
  sum = fibonacci(15);
  EXPECT(sum, 610);

  Least least = {1e30f, -1};
#pragma omp target teams distribute parallel for reduction(least : least)
  for (int i = 0; i < 5000; i++) {
    float value = (i - 1234.0f) * (i - 1234.0f);
    if (value < least.value) least = (Least){value, i};
  }
  EXPECT(least.index, 1234);

#pragma omp target parallel for map(from : squares)
  for (int i = 0; i < 20; i++) {
    int (*function)(int) = i % 2 ? twice : square;
    squares[i] = function(i);
  }
  for (int i = 0; i < 20; i++) EXPECT(squares[i], i % 2 ? 2 * i : i * i);
  return finish();
}
