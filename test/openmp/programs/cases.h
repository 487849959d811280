/* A program of named cases. It runs those that its arguments name, and a failed CHECK ends it with the line. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), exit(9)))

static struct { const char *name; void (*run)(void); } cases[64];
static int case_count;

#define CASE(title)                                                   \
  static void title(void);                                            \
  __attribute__((constructor)) static void add_##title(void) {        \
    cases[case_count].name = #title, cases[case_count++].run = title; \
  }                                                                   \
  static void title(void)

static int is_present(const void *pointer) { return omp_target_is_present(pointer, omp_get_default_device()); }

int main(int count, char **names) {
  for (int at = 1; at < count; at++) {
    int found = 0;
    while (found < case_count && strcmp(cases[found].name, names[at])) found++;
    CHECK(found < case_count);
    cases[found].run();
  }
}
