/* The argument chooses a region that prints, fails, or cannot be built. */
#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma omp declare target
__attribute__((noinline)) static int depth(int n) { return n ? depth(n - 1) % 1000 + 1 : 0; }
#pragma omp end declare target

int main(int argc, char **argv) {
  int result = 0, three = argc + 1;
  if (!strcmp(argv[1], "print")) {
    char word[] = "café";
#pragma omp target
    {
      printf("%s|%6s|%-*.2s|%d\n", word, word, three, word, 7);
      printf("%s %d %.2f %ld\n", "first", three, three / 2.0, 1L << 40);
#pragma omp parallel num_threads(4)
      if (omp_get_thread_num() == 2) puts("100% of one thread");
    }
  } else if (!strcmp(argv[1], "assert")) {
    /* Without the failure, the others would wait for the lock and at the barrier, and the loop would never end. */
#pragma omp target teams num_teams(3) map(result)
    while (three) {
#pragma omp parallel num_threads(8)
      {
#pragma omp critical
        assert(omp_get_thread_num() != three);
#pragma omp barrier
      }
    }
  } else if (!strcmp(argv[1], "recurse")) {
#pragma omp target map(result)
    result = depth(300 * three);
    printf("%d\n", result);
  } else if (!strcmp(argv[1], "missing")) {
#pragma omp target map(result)
    result = rand();
  } else if (!strcmp(argv[1], "task")) {
#pragma omp target map(result)
#pragma omp task shared(result)
    result = 1;
  } else {
#pragma omp declare reduction(larger : int : omp_out = omp_in > omp_out ? omp_in : omp_out)
#pragma omp target parallel for reduction(larger : result)
    for (int i = 0; i < 100; i++) result = i;
  }
  return 0;
}
