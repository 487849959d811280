/* Serial code around parallel regions, the variables that they share, and where a thread thinks it is. */
#include "expect.h"

#pragma omp declare target
static int count_threads(void) {
  int count = 0;
#pragma omp parallel
#pragma omp atomic
  count++;
  return count;
}
#pragma omp end declare target

int main(void) {
  int reversed[3][32];
#pragma omp target teams num_teams(3) thread_limit(32) map(from : reversed)
  {
    int tile[32];
#pragma omp parallel
    {
      int thread = omp_get_thread_num(), team = omp_get_team_num();
      tile[thread] = 100 * team + thread;
#pragma omp barrier
      reversed[team][thread] = tile[31 - thread];
    }
  }
  for (int i = 0; i < 96; i++) EXPECT(reversed[i / 32][i % 32], 100 * (i / 32) + 31 - i % 32);

  /* The first array is too large for local memory. */
  long sums[5];
  int length = 50;
#pragma omp target teams distribute map(from : sums)
  for (int row = 0; row < 5; row++) {
    int large[20000], small[50];
    long sum = 0;
    for (int step = 0; step < 4; step++) {
      if (step % 2) {
#pragma omp parallel for
        for (int i = 0; i < 20000; i++) large[i] = row + step;
        sum += large[19999 - step];
      } else {
#pragma omp parallel for
        for (int i = 0; i < length; i++) small[i] = i * step;
        sum += small[length - 1];
      }
    }
    sums[row] = sum;
  }
  for (int row = 0; row < 5; row++) EXPECT(sums[row], 2 * row + 4 + 98);

  int got[16], zero = 0;
#pragma omp target teams num_teams(1) thread_limit(12) map(from : got)
  {
    got[0] = omp_get_num_threads(), got[1] = omp_in_parallel(), got[2] = omp_get_thread_limit(), got[3] = count_threads();
#pragma omp parallel num_threads(5)
    if (omp_get_thread_num() == 3) {
      got[4] = omp_get_num_threads(), got[5] = omp_in_parallel(), got[6] = count_threads();
#pragma omp parallel
      got[7] = omp_get_level(), got[8] = omp_get_active_level(), got[9] = omp_get_thread_num(),
      got[10] = omp_get_ancestor_thread_num(1), got[11] = omp_get_team_size(1), got[12] = omp_get_team_size(3);
    }
#pragma omp parallel if (zero)
    got[13] = omp_get_num_threads();
  }
#pragma omp target map(got)
  {
    omp_set_num_threads(3);
    got[14] = count_threads(), got[15] = omp_get_num_teams();
  }
  int limit = 0;
#pragma omp target teams num_teams(1) thread_limit(12) map(limit)
  limit = omp_get_thread_limit() + omp_get_max_threads();
  EXPECT(limit, 24);
  int expected[16] = {1, 0, 12, 12, 5, 1, 1, 2, 1, 0, 3, 5, -1, 1, 3, 1};
  for (int i = 0; i < 16; i++) EXPECT(got[i], expected[i]);

  /* These are private to the target region, and shared by its threads. */
  int scalar = 10, array[2] = {20, 0}, saw[8][2];
#pragma omp target firstprivate(array) map(from : saw)
#pragma omp parallel num_threads(8)
  {
#pragma omp atomic
    scalar++;
#pragma omp atomic
    array[0]++;
#pragma omp barrier
    saw[omp_get_thread_num()][0] = scalar, saw[omp_get_thread_num()][1] = array[0];
  }
  for (int i = 0; i < 16; i++) EXPECT(saw[i / 2][i % 2], i % 2 ? 28 : 18);
  return finish();
}
