#include "other-file.h"

#pragma omp declare target
static int own = 20;
static int helper(int x) { return x + own; }
int table[3] = {5, 6, 7};
Counter::Counter(int start) : count(start) {}
void Counter::add(Pair pair) { count += pair.first[2] + pair.second; }
int next(int x) { return helper(x); }
float product(float a, float b) { return a * b; }
#pragma omp end declare target
