#include "expect.h"
#include <complex.h>

enum { N = 20011 };

int main(void) {
  long sum = 5;
  double product = 3;
  float most = -1;
  short fewest = 999;
  unsigned char bits = 0, all = 1;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(* : product) reduction(max : most) \
    reduction(min : fewest) reduction(| : bits) reduction(&& : all)
  for (int i = 0; i < N; i++) {
    sum += i;
    product *= i % 5000 ? 1 : 2;
    most = i % 777 > most ? i % 777 : most;
    fewest = 40 - i % 50 < fewest ? 40 - i % 50 : fewest;
    bits |= 1 << i % 6;
    all = all && i != N - 2;
  }
  EXPECT(sum, 5 + N * (N - 1) / 2);
  EXPECT(product, 3 * 32);
  EXPECT(most, 776);
  EXPECT(fewest, -9);
  EXPECT(bits, 63);
  EXPECT(all, 0);

  /* Teams and threads whose counts are no powers of two, and more teams than threads. */
  for (int threads = 1; threads < 100; threads += 33) {
    int count = 0, teams = 0;
#pragma omp target teams distribute parallel for num_teams(101) num_threads(threads) reduction(+ : count) map(teams)
    for (int i = 0; i < N; i++) count++, teams = omp_get_num_teams();
    EXPECT(count, N);
    EXPECT(teams, 101);
  }

  int bins[70] = {0};
#pragma omp target teams distribute parallel for reduction(+ : bins[:70]) map(bins)
  for (int i = 0; i < N; i++) bins[i % 70]++;
  for (int bin = 0; bin < 70; bin++) EXPECT(bins[bin], (N + 69 - bin) / 70);

  double complex wave = 0;
#pragma omp target teams distribute parallel for reduction(+ : wave)
  for (int i = 0; i < N; i++) wave += __builtin_complex(1.0, 2.0);
  EXPECT(creal(wave), N);
  EXPECT(cimag(wave), 2 * N);

  /* Generic mode, with fewer threads in the region than in the team. */
  long total = 0;
#pragma omp target teams distribute reduction(+ : total) thread_limit(40)
  for (int row = 0; row < 23; row++) {
    int part = row;
#pragma omp parallel for reduction(+ : part) num_threads(row + 1)
    for (int i = 0; i < 100; i++) part += i;
    total += part;
  }
  EXPECT(total, 23 * 4950 + 253);
  return finish();
}
