typedef struct { int low, high; } Span;

extern constant int steps[3];
Span around(int centre, int radius);

kernel void spans(global int *out) {
  int i = get_global_id(0);
  Span span = around(i, steps[i % 3]);
  out[i] = span.low * span.high;
}
