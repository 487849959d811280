/* Every schedule gives each iteration to one thread, and the right one where the specification says which. */
#include "expect.h"

enum { N = 1003 };
static int seen[N], owner[N];

static void expect_once(int line, int n) {
  for (int i = 0; i < N; i++) {
    if (seen[i] != (i < n) && failures++ < 20) printf("line %d: iteration %d of %d ran %d times\n", line, i, n, seen[i]);
    seen[i] = 0;
  }
}

#define PRAGMA(text) _Pragma(#text)
#define SHARE(type, construct)                                          \
  for (int k = 0; k < 4; k++) {                                         \
    type n = (int[]){0, 1, 37, N}[k], last = 7;                         \
    PRAGMA(omp target construct map(seen, last) lastprivate(last))      \
    for (type i = 0; i < n; i++) seen[i]++, last = 3 * i;               \
    expect_once(__LINE__, n);                                           \
    if (n) EXPECT(last, 3 * (n - 1));                                   \
  }

int main(void) {
  SHARE(int, teams distribute)
  SHARE(unsigned, teams distribute dist_schedule(static, 5) num_teams(3))
  SHARE(int, teams distribute parallel for)
  SHARE(unsigned long, teams distribute parallel for simd dist_schedule(static, 100) schedule(static, 3))
  SHARE(long, teams distribute parallel for schedule(dynamic, 4) num_teams(2) thread_limit(7))
  SHARE(unsigned, parallel for schedule(static))
  SHARE(int, parallel for schedule(guided))
  SHARE(int, parallel for schedule(runtime) num_threads(5))

  int threads = 0;
#pragma omp target parallel for schedule(static, 4) num_threads(6) map(owner, threads)
  for (int i = 0; i < N; i++) owner[i] = omp_get_thread_num(), threads = omp_get_num_threads();
  EXPECT(threads, 6);
  for (int i = 0; i < N; i++) EXPECT(owner[i], i / 4 % 6);

#pragma omp target teams distribute dist_schedule(static, 10) num_teams(3) map(owner)
  for (int i = 0; i < N; i++) owner[i] = omp_get_team_num();
  for (int i = 0; i < N; i++) EXPECT(owner[i], i / 10 % 3);

#pragma omp target teams distribute parallel for collapse(2) map(seen)
  for (int row = 16; row >= 0; row--)
    for (int column = 0; column < 118; column += 2) seen[row * 59 + column / 2]++;
  expect_once(__LINE__, N);

  int next = 0;
#pragma omp target parallel for ordered schedule(dynamic) map(owner, next)
  for (int i = 0; i < N; i++) {
#pragma omp ordered
    owner[next++] = i;
  }
  for (int i = 0; i < N; i++) EXPECT(owner[i], i);

#pragma omp target parallel for ordered(1) map(owner)
  for (int i = 1; i < N; i++) {
#pragma omp ordered depend(sink : i - 1)
    owner[i] += owner[i - 1];
#pragma omp ordered depend(source)
  }
  EXPECT(owner[N - 1], N * (N - 1) / 2);

#pragma omp target map(seen)
#pragma omp parallel sections
  {
    seen[0]++;
#pragma omp section
    seen[1]++;
#pragma omp section
    seen[2]++;
  }
  expect_once(__LINE__, 3);
  return finish();
}
