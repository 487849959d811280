/* Long loops, which run with a work-item for each iteration where that is safe. */
#include "expect.h"

enum { ROWS = 67, COLUMNS = 101, LAYERS = 3, N = ROWS * COLUMNS * LAYERS };
static int cells[N + 300];

static void expect_numbered(int line, int count) {
  for (int i = 0; i < N + 300; i++) {
    if (cells[i] != (i < count ? i + 1 : 0) && failures++ < 20) printf("line %d: cell %d is %d\n", line, i, cells[i]);
    cells[i] = 0;
  }
}

static void fill(int rows, int columns) {
#pragma omp target teams distribute parallel for collapse(2) map(cells)
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++) cells[row * columns + column] += row * columns + column + 1;
  expect_numbered(__LINE__, rows > 0 ? rows * columns : 0);
}

#pragma omp declare target
int limit = 5000;
#pragma omp end declare target

int main(int argc, char **argv) {
  int rows = ROWS * argc, columns = COLUMNS * argc, layers = LAYERS * argc, n = N * argc, last = 0;
  fill(rows, columns);
  fill(N / 3, 3);
  fill(5, 7);
  fill(-rows, -columns);

#pragma omp target teams distribute parallel for collapse(3) map(cells)
  for (long layer = 0; layer < layers; layer++)
    for (int row = rows - 1; row >= 0; row--)
      for (unsigned column = 2; column < columns + 2; column++) {
        int at = (layer * rows + row) * columns + column - 2;
        cells[at] += at + 1;
      }
  expect_numbered(__LINE__, N);

  /* The divisor does not divide the loop's length. */
#pragma omp target teams distribute parallel for map(cells, last) lastprivate(last)
  for (int i = 0; i < n - 1; i++) cells[i] += last = i / columns * columns + i % columns + 1;
  expect_numbered(__LINE__, N - 1);
  EXPECT(last, N - 1);

#pragma omp target teams distribute simd map(cells)
  for (int i = 0; i < n; i++) cells[i] += i + 1;
  expect_numbered(__LINE__, N);

  /* The host's count of the iterations is not the device's. */
#pragma omp target
  limit = 9001;
#pragma omp target teams distribute parallel for map(cells)
  for (int i = 0; i < limit; i++) cells[i] += i + 1;
  expect_numbered(__LINE__, 9001);
#pragma omp target teams distribute map(cells)
  for (int i = 0; i < limit; i++) cells[i] += i + 1;
  expect_numbered(__LINE__, 9001);
  return finish();
}
