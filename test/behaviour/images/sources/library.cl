typedef struct { int low, high; } Span;

global int calls = 0;
constant int steps[3] = {1, 10, 100};

Span around(int centre, int radius) {
  atomic_add(&calls, 1);
  return (Span){centre - radius, centre + radius};
}
