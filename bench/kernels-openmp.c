// The first three kernels of kernels.cl, as one writes them in OpenMP. `keep` puts an array on the device beforehand.
#include <stdlib.h>
#include <string.h>

static char *arrays[3];
static long sizes[3];

void keep(int number, const void *contents, long bytes) {
  char *array = arrays[number];
  if (array) {
#pragma omp target exit data map(delete : array[:sizes[number]])
    free(array);
  }
  array = arrays[number] = memcpy(malloc(bytes), contents, bytes);
  sizes[number] = bytes;
#pragma omp target enter data map(to : array[:bytes])
}

void fetch(void *into) {
  char *array = arrays[0];
#pragma omp target update from(array[:sizes[0]])
  memcpy(into, array, sizes[0]);
}

void triad(int times, int length, float scale) {
  float *sums = (float *)arrays[0];
  const float *offsets = (float *)arrays[1], *terms = (float *)arrays[2];
  while (times--) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < length; i++) sums[i] = offsets[i] + scale * terms[i];
  }
}

double dotProduct(int times, int length) {
  const double *left = (double *)arrays[1], *right = (double *)arrays[2];
  double total = 0;
  while (times--) {
    total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total)
    for (int i = 0; i < length; i++) total += left[i] * right[i];
  }
  return total;
}

void stencil(int times, int side) {
  float *after = (float *)arrays[0];
  const float *before = (float *)arrays[1];
  while (times--) {
#pragma omp target teams distribute parallel for collapse(2)
    for (int y = 0; y < side; y++) {
      for (int x = 0; x < side; x++) {
        int at = y * side + x;
        if (x == 0 || y == 0 || x == side - 1 || y == side - 1) after[at] = before[at];
        else after[at] = (before[at] + before[at - 1] + before[at + 1] + before[at - side] + before[at + side]) * 0.2f;
      }
    }
  }
}
