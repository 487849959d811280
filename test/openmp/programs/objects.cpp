// What C++ adds to mapping: `this`, references, lambdas, and objects that map themselves.
#include "cases.h"

class Counts {
  int length, *values;

public:
  explicit Counts(int length) : length(length), values(new int[length]()) {
#pragma omp target enter data map(to : this[0 : 1], values[0 : length])
  }

  ~Counts() {
#pragma omp target exit data map(delete : values[0 : length], this[0 : 1])
    CHECK(!is_present(values) && !is_present(this));
    delete[] values;
  }

  void step() {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < length; i++) values[i] += i;
  }

  int stale(int at) const { return values[at]; }

  int fresh(int at) {
#pragma omp target update from(values[at : 1])
    return values[at];
  }
};

// Its destructor runs after main has returned.
static Counts lasting(10);

CASE(objects) {
  lasting.step(), lasting.step();
  CHECK(lasting.stale(9) == 0 && lasting.fresh(9) == 18);
}

template <typename Body> static void for_each(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) body(i);
}

CASE(lambdas) {
  int storage[4] = {0}, *values = storage, step = 3, &alias = step;
#pragma omp target data map(storage) map(to : alias)
  {
    step = 100;
    for_each(4, [values, &step](int i) { values[i] = i * step; });
    CHECK(storage[3] == 0);
  }
  CHECK(storage[3] == 9);
}
