/* A library for `loadLibrary`. */
#include <omp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* Gives whether it ran on a device. */
bool saxpy(int n, float a, const float *x, float *y) {
  bool on_device = false;
#pragma omp target teams distribute parallel for map(to : x[0 : n]) map(y[0 : n], on_device)
  for (int i = 0; i < n; i++) {
    y[i] += a * x[i];
    if (i == 0) on_device = !omp_is_initial_device();
  }
  return on_device;
}

void keep(int n, const float *x) {
#pragma omp target enter data map(to : x[0 : n])
}

void take_back(int n, float *x) {
#pragma omp target exit data map(present, from : x[0 : n])
}

/* More of each kind than there are registers for. */
double weigh(int8_t a, double b, uint16_t c, float d, int e, double f, int64_t g, double h, int i, double j, int k, double l,
             int m, double n, int o, double p, int q, float r, int s, double t) {
  double values[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t}, sum = 0;
  for (int at = 0; at < 20; at++) sum += (at + 1) * values[at];
  return sum;
}

int64_t negate(int64_t value) { return -value; }
const char *skip(const char *text, int count) { return text ? text + count : 0; }
ptrdiff_t distance(const char *from, const char *to) { return to - from; }
int *make_counter(void) { return calloc(1, sizeof(int)); }
int count(int *counter) { return ++*counter; }
int process_id(void) { return getpid(); }
void crash(void) { raise(SIGSEGV); }

/* Returns only once the file exists. */
void await_file(const char *path, float *result) {
  while (access(path, F_OK)) usleep(1000);
  *result = 1;
}
