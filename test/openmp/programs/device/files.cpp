/* A program of two files, with other-file.cpp. */
#include "expect.h"
#include "other-file.h"

#pragma omp declare target
static int own = 1;
static int helper(int x) { return x + own; }
int *middle = &table[1];
const char *names[] = {"ab", "cde"};
#pragma omp end declare target

const int primes[3000] = {2, 3, 5, 7};

int main(void) {
  int got[7];
#pragma omp target map(from : got)
  {
    Counter counter(5);
    counter.add(Pair{{1, 2, 3}, 4});
    got[0] = counter.count;
    got[1] = helper(10) + 100 * next(0);
    got[2] = next(own);
    got[3] = *middle + names[1][2];
    got[4] = product(2, 3);
    got[5] = primes[3];
  }
  EXPECT(got[0], 12);
  EXPECT(got[1], 2011);
  EXPECT(got[2], 21);
  EXPECT(got[3], 6 + 'e');
  EXPECT(got[4], 6);
  EXPECT(got[5], 7);

  got[6] = 0;
#pragma omp target map(got)
  {
    Guard guard{&got[6]};
#pragma omp task firstprivate(guard) final(own > 0)
    *guard.ends += 10;
  }
  EXPECT(got[6], 12);
  return finish();
}
