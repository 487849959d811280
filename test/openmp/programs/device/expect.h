#include <omp.h>
#include <stdio.h>

static int failures;

/* Host code only. */
#define EXPECT(actual, expected)                                                                       \
  do {                                                                                                 \
    double a_ = (actual), e_ = (expected);                                                             \
    if (a_ != e_ && failures++ < 20) printf("line %d: %s is %.17g, not %.17g\n", __LINE__, #actual, a_, e_); \
  } while (0)

static int finish(void) { return failures != 0; }
