/* namesake-static.c has another variable of this name. */
#pragma omp declare target
int level = 1;
int raise_other(void);
#pragma omp end declare target

int main(void) {
  int sum = 0;
  level = 9;
#pragma omp target update to(level)
#pragma omp target map(sum)
  sum = level + 100 * raise_other();
  return sum != 5009;
}
