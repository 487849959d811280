#pragma omp declare target
struct Pair { long first[3]; int second; };
struct Counter {
  int count;
  Counter(int start);
  void add(Pair pair);
};
struct Guard {
  int *ends;
  ~Guard() { ++*ends; }
};
extern int table[3];
int next(int x);
extern "C" float product(float a, float b);
#pragma omp end declare target
