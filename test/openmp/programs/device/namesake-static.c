#pragma omp declare target
static int level = 50;
int raise_other(void) { return level++; }
#pragma omp end declare target
