/* What a program does as a process, and the ways in which a construct can fail. */
#include "cases.h"
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static int doubled(int value) {
#pragma omp target map(value)
  value = omp_is_initial_device() ? -1 : 2 * value;
  return value;
}

CASE(doubling) { printf("%d of %d\n", doubled(21), omp_get_num_devices()); }

CASE(echo) {
  int value;
  CHECK(scanf("%d", &value) == 1);
  printf("before ");
#pragma omp target
  printf("device %d ", value);
  printf("after\n");
  fprintf(stderr, "error stream\n");
  exit(value);
}

CASE(sizes) {
  int teams = 0, threads = 0;
#pragma omp target teams map(teams, threads)
#pragma omp parallel
  if (omp_get_team_num() == 0 && omp_get_thread_num() == 0) teams = omp_get_num_teams(), threads = omp_get_num_threads();
  printf("%d teams of %d\n", teams, threads);
}

CASE(attachment) {
  int data[1], *on_device;
  struct { int *data; } holder = {0};
#pragma omp target enter data map(to : holder, data)
  holder.data = data;
#pragma omp target enter data map(to : holder.data[0 : 1])
  omp_target_memcpy(&on_device, omp_get_mapped_ptr(&holder, 0), sizeof on_device, 0, 0, omp_get_initial_device(), 0);
  puts(on_device == omp_get_mapped_ptr(data, 0) ? "attached" : "left alone");
}

CASE(crash) {
  CHECK(doubled(1) == 2);
  raise(SIGSEGV);
}

static void leave(int number) { exit(number); }

CASE(handle_signals) { signal(SIGINT, leave), signal(SIGUSR1, leave); }

CASE(run_for_ever) {
  CHECK(doubled(1) == 2);
  printf("%d\n", getpid()), fflush(stdout);
  for (;;) doubled(1);
}

static int status_of(pid_t child) {
  int status;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

CASE(forks) {
  int mapped = 5;
#pragma omp target data map(to : mapped)
  {
    pid_t child = fork();
    for (int round = 0; round < 50; round++) CHECK(doubled(round + !child) == 2 * (round + !child));
    if (!child) exit(7);
    CHECK(status_of(child) == 7);
    if (!(child = fork())) {
#pragma omp target update from(mapped)
      exit(0);
    }
    CHECK(status_of(child) == 1 && is_present(&mapped));
  }
}

CASE(not_present) {
  int absent[4];
#pragma omp target data map(present, to : absent) /* not_present */
  puts("reached");
}

CASE(extension) {
  int values[8];
#pragma omp target data map(values[0 : 4])
#pragma omp target data map(values[2 : 6]) /* extension */
  puts("reached");
}

CASE(wild_pointer) {
  int *wild = (int *)64;
#pragma omp target enter data map(to : wild[0 : 4]) /* wild_pointer */
  puts("reached");
}

CASE(too_large) {
  char *start = malloc(1);
#pragma omp target enter data map(alloc : start[0 : 1ll << 45]) /* too_large */
  puts("reached");
}

CASE(no_device) {
#pragma omp target device(5) /* no_device */
  {}
  puts("reached");
}

void only_on_the_host(void);
#ifndef __SPIRV__
void only_on_the_host(void) {}
#endif

CASE(missing_function) {
#pragma omp target /* missing_function */
  only_on_the_host();
  puts("reached");
}

CASE(bad_copy) {
  char bytes[32];
  void *own = omp_target_alloc(16, 0);
  CHECK(omp_target_memcpy(own, bytes, sizeof bytes, 0, 0, 0, omp_get_initial_device()) != 0);
}
