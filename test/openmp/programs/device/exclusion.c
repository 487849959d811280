/* Atomics, critical sections, locks, and the constructs that pick one thread. */
#include "expect.h"

enum { N = 3000 };

int main(void) {
  int whole = 0, guarded = 0, named = 0, tickets[N] = {0}, ticket = 0;
  double real = 0;
  float single = 0;
  long most = 0;
  unsigned char small[4] = {0};
#pragma omp target teams distribute parallel for map(whole, guarded, named, tickets, ticket, real, single, most, small)
  for (int i = 0; i < N; i++) {
    int mine;
#pragma omp atomic
    whole += 2;
#pragma omp atomic
    real += 0.5;
#pragma omp atomic seq_cst
    single -= 1;
#pragma omp atomic
    small[i % 4]++;
#pragma omp atomic compare
    if (most < i) { most = i; }
#pragma omp atomic capture
    mine = ticket++;
    tickets[mine]++;
    if (i % 3) {
#pragma omp critical
      guarded++;
    }
#pragma omp critical(other)
    named += 3;
  }
  EXPECT(whole, 2 * N);
  EXPECT(real, N / 2);
  EXPECT(single, -N);
  EXPECT(small[3], N / 4 % 256);
  EXPECT(most, N - 1);
  EXPECT(guarded, 2 * N / 3);
  EXPECT(named, 3 * N);
  for (int i = 0; i < N; i++) EXPECT(tickets[i], 1);

  int locked = 0, tested = 0, nested = 0, late[40];
#pragma omp target map(locked, tested, nested) map(from : late)
  {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(40)
    {
      for (int i = 0; i < omp_get_thread_num() % 3 + 1; i++) {
        omp_set_lock(&lock);
        locked++;
        omp_unset_lock(&lock);
      }
#pragma omp barrier
      late[omp_get_thread_num()] = locked;
      while (!omp_test_lock(&lock)) continue;
      tested++;
      omp_set_nest_lock(&nest);
      nested += omp_test_nest_lock(&nest);
      omp_unset_nest_lock(&nest);
      omp_unset_nest_lock(&nest);
      omp_unset_lock(&lock);
    }
  }
  for (int i = 0; i < 40; i++) EXPECT(late[i], 79);
  EXPECT(tested, 40);
  EXPECT(nested, 80);

  /* The first thread waits for the last, by a flag of its own. */
  int flag = 0, message = 0, received = 0;
#pragma omp target parallel num_threads(20) map(flag, message, received)
  if (omp_get_thread_num() == 0) {
    for (int seen = 0; !seen;) {
#pragma omp atomic read acquire
      seen = flag;
    }
    received = message;
  } else if (omp_get_thread_num() == omp_get_num_threads() - 1) {
    message = 42;
#pragma omp atomic write release
    flag = 1;
  }
  EXPECT(received, 42);

  int once = 0, masked = -1;
  double copies[9];
#pragma omp target parallel num_threads(9) map(once, masked) map(from : copies)
  {
    double values[40];
    char letter;
#pragma omp single copyprivate(values, letter)
    {
      for (int i = 0; i < 40; i++) values[i] = i / 2.0;
      letter = 'a', once++;
    }
    copies[omp_get_thread_num()] = values[omp_get_thread_num() + 30] + letter;
#pragma omp masked filter(4)
    masked = omp_get_thread_num();
  }
  EXPECT(once, 1);
  EXPECT(masked, 4);
  for (int i = 0; i < 9; i++) EXPECT(copies[i], 'a' + 15 + i / 2.0);
  return finish();
}
