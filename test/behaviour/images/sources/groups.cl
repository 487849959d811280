kernel void workGroup(global int *out, global float *reals, global const int *in) {
  int i = get_global_linear_id(), x = in[i];
  global int *row = out + 8 * i;
  row[0] = work_group_reduce_add(x);
  row[1] = work_group_scan_inclusive_max(x);
  row[2] = work_group_scan_exclusive_add(x);
  row[3] = work_group_reduce_min((uint)x);
  row[4] = work_group_broadcast(x, 2, 1);
  row[5] = work_group_any(x == 6) != 0;
  row[6] = work_group_all(x != 6) != 0;
  row[7] = work_group_reduce_add((long)x << 32) >> 32;
  reals[i] = work_group_scan_exclusive_min((float)x);
}

kernel void subgroup(global int *out, global const int *in) {
  int i = get_global_id(0), x = in[i];
  global int *row = out + 8 * i;
  row[0] = get_max_sub_group_size();
  row[1] = get_sub_group_id() * 1000 + get_sub_group_local_id();
  row[2] = get_num_sub_groups() * 1000 + get_sub_group_size();
  row[3] = sub_group_reduce_add(x);
  row[4] = sub_group_scan_inclusive_min(x);
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  row[5] = sub_group_scan_exclusive_add((float)x);
  row[6] = sub_group_broadcast(x, 1);
  row[7] = sub_group_any(x == 6) != 0;
}
