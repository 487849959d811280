/* The C library, and calls of the program's own functions. */
#include "expect.h"
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#pragma omp declare target
static const int primes[] = {2, 3, 5, 7};
int *kept;

typedef struct { int values[40]; } Row;
__attribute__((noinline)) static int spoil(Row row, int at) {
  row.values[at] += 100;
  return row.values[3];
}

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static void walk(int depth, int *total);
__attribute__((noinline)) static void visit(int depth, int *total) {
  int own = 0;
  walk(depth - 1, &own);
  if (depth % 2) visit(depth - 1, &own);
  *total += own + depth;
}
__attribute__((noinline)) static void walk(int depth, int *total) {
  for (int i = 0; i < 2 && depth > 0; i++) visit(depth, total);
}
static int walked(int depth) {
  int total = 0;
  walk(depth, &total);
  return total;
}

static void maths(double x, double *out) {
  int exponent;
  double whole;
  *out++ = sin(x) + cosf(x) + tanh(x) + atan2(x, 2) + asinhf(x);
  *out++ = exp(x) + logf(x) + pow(x, 1.5) + expm1(x) + log1pf(x) + cbrt(x);
  *out++ = erf(x) + erfcf(x) + tgamma(x) + hypotf(x, 3) + fmod(x, 0.3) + fdim(x, 1);
  *out++ = frexp(x, &exponent) + ldexp(x, 3) + modf(x, &whole) + scalbnf(x, 2) + ilogb(x);
  *out++ = exponent + whole + lround(x) + nearbyint(x) + isnan(x) + abs(-exponent);
  double complex z = __builtin_complex(x, 1.0);
  *out++ = cabs(z * z / __builtin_complex(2.0, x)) + creal(cexp(z));
}
#pragma omp end declare target

int main(void) {
  double x = 1.7, device[6], host[6];
#pragma omp target map(from : device)
  maths(x, device);
  maths(x, host);
  for (int i = 0; i < 6; i++) EXPECT(fabs(device[i] - host[i]) < 1e-5, 1);

  int results[200];
#pragma omp target teams distribute parallel for map(from : results)
  for (int i = 0; i < 200; i++) {
    Row row = {{0, 0, 0, 1}};
    results[i] = primes[i % 4] + spoil(row, i % 40) + row.values[i % 40] + fibonacci(i % 10) + walked(i % 5);
  }
  for (int i = 0; i < 200; i++)
    EXPECT(results[i], primes[i % 4] + 1 + 101 * (i % 40 == 3) + fibonacci(i % 10) + walked(i % 5));

  /* In all this takes more than the heap has, so blocks must be used again. */
#pragma omp target teams distribute parallel for map(from : results)
  for (int i = 0; i < 200; i++) {
    results[i] = 0;
    for (int round = 0; round < 20; round++) {
      volatile int *block = malloc(40000 + i);
      if (block) block[i] = i, results[i] += block[i];
      free((void *)block);
    }
  }
  for (int i = 0; i < 200; i++) EXPECT(results[i], 20 * i);

  /* An address of the host's comes back whole. */
  struct { int *from, *to, *also; } links = {&failures, 0, 0};
  int *unmapped = (int *)0x123456789ab0;
#pragma omp target map(links) is_device_ptr(unmapped)
  links.to = links.from, links.also = unmapped;
  EXPECT(links.to == &failures && links.also == unmapped, 1);

  char word[] = "offload";
  int refused, same, length;
#pragma omp target map(from : refused)
  {
    void *volatile huge = malloc(1ul << 40);
    refused = !huge;
    kept = calloc(9, sizeof(int));
    memcpy(kept, word, strlen(word));
  }
#pragma omp target map(from : same, length)
  same = !strcmp((char *)kept, word) && memcmp(kept, "offer", strlen(word) - 2) > 0, length = strlen((char *)kept);
  EXPECT(refused, 1);
  EXPECT(same, 1);
  EXPECT(length, 7);
  return finish();
}
