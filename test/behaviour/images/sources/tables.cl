constant char *constant words[3] = {"ab", "cde", "fghi"};
constant struct { constant char *name; int value; } entries[3] = {{"x", 1}, {"yz", 2}, {"three", 3}};

kernel void letters(global int *out) {
  int i = get_global_id(0);
  out[i] = words[i][i + 1];
  out[3 + i] = entries[i].name[entries[i].value - 1];
}

kernel void rows(global int *out, global int *a, global int *b, int count) {
  global int *rows[4] = {a, b, a + 2, b + 2};
  int sums[4] = {0};
  for (int k = 0; k < count; k++) sums[k % 4] += rows[k % 4][k / 4];
  for (int k = 0; k < count; k++) out[k] = sums[k % 4] + *rows[k % 4];
}
