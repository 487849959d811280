int __attribute__((overloadable, convergent)) intel_sub_group_shuffle_down(int current, int next, uint delta);
int __attribute__((overloadable, convergent)) intel_sub_group_shuffle_up(int previous, int current, uint delta);

kernel void divergent(global int *out, global const int *in) {
  int i = get_global_id(0), x = in[i];
  global int *row = out + 12 * i;
  row[0] = get_max_sub_group_size();
  if (x % 3 == 0) return;
  uint4 positive = sub_group_ballot(x > 0);
  row[1] = positive.x;
  row[2] = sub_group_ballot_exclusive_scan(positive);
  row[3] = sub_group_elect() != 0;
  row[4] = sub_group_broadcast_first(x);
  row[5] = sub_group_non_uniform_reduce_add(x);
  row[6] = sub_group_non_uniform_scan_exclusive_max(x);
  row[7] = sub_group_clustered_reduce_xor(x, 2);
  row[8] = sub_group_non_uniform_all_equal(x > 0) != 0;
  row[9] = sub_group_non_uniform_reduce_min((float)x);
  row[10] = sub_group_inverse_ballot(positive) != 0;
  row[11] = get_sub_group_le_mask().x;
}

kernel void shuffles(global int *out, global const int *in) {
  int i = get_global_id(0), x = in[i], lane = get_sub_group_local_id(), size = get_max_sub_group_size();
  global int *row = out + 6 * i;
  row[0] = size;
  row[1] = sub_group_shuffle(x, size - 1 - lane);
  row[2] = sub_group_shuffle_xor((long)x << 32, 1) >> 32;
  int above = sub_group_shuffle_up((char)x, 1);
  row[3] = lane > 0 ? above : 0;
  row[4] = intel_sub_group_shuffle_down(x, x + 100, 3);
  row[5] = intel_sub_group_shuffle_up(x + 100, x, 3);
}
