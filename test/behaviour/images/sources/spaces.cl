global int counter = 40;
global int table[4] = {10, 20, 30, 40};
global int *global middle = &table[2];
constant float weights[3] = {0.5f, 0.25f, 0.125f};

__attribute__((noinline)) void add(int *target, int value) { *target += value; }

kernel void genericPointers(global int *out, local int *scratch) {
  int i = get_global_id(0), own = 100;
  scratch[i] = 200;
  out[2 * i] = 300;
  int *choices[3] = {&own, &scratch[i], &out[2 * i]};
  add(choices[i % 3], i);
  int sum = own + scratch[i] + out[2 * i];
  out[2 * i] = sum;
  out[2 * i + 1] = *choices[i % 3];
}

kernel void whichSpace(global int *out, local int *scratch) {
  int i = get_global_id(0), own = 0;
  int *pointer = i % 3 == 0 ? (int *)&own : i % 3 == 1 ? (int *)scratch : (int *)out;
  out[i] = (to_private(pointer) != NULL) + 2 * (to_local(pointer) != NULL) + 4 * (to_global(pointer) != NULL);
}

kernel void variables(global float *out) {
  counter++;
  *middle += 1;
  out[0] = counter;
  out[1] = table[2] + middle[1];
  out[2] = weights[counter % 3];
}

kernel void asyncCopies(global int2 *out, global const int2 *in) {
  local int2 tile[11];
  int group = get_group_id(0);
  event_t arrival = async_work_group_strided_copy(tile, in + group, 11, 2, 0);
  wait_group_events(1, &arrival);
  for (int k = get_local_id(0); k < 11; k += get_local_size(0)) tile[k] = tile[k].yx;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t departure = async_work_group_copy(out + 11 * group, tile, 11, 0);
  wait_group_events(1, &departure);
}
