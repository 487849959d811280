kernel void switches(global int *out, global const long *in) {
  int i = get_global_id(0), result = 0;
  switch (in[i]) {
    case -0x100000000L: result += 1;
    case -3: result += 2; break;
    case 0: case 1: case 2: result = 10 + i; break;
    case 5: return;
    case 7: result = 7;
    case 9: result += 9; break;
    case 0x100000001L: result = 64; break;
    default: result = -1;
  }
  switch ((uchar)in[i]) {
    case 253: result += 1000; break;
    case 1: result += 2000; break;
  }
  out[i] = result;
}

// The loop has two ways in, so it is not a natural loop.
kernel void irreducible(global int *out) {
  int i = get_global_id(0), left = i, sum = 0;
  if (i & 1) goto odd;
even:
  sum = sum * 3 + 1;
  if (--left < 0) goto done;
odd:
  sum ^= left;
  if (--left >= 0) goto even;
done:
  out[i] = sum;
}

kernel void workItems(global ulong *out) {
  global ulong *row = out + 26 * get_global_linear_id();
  for (uint axis = 0; axis < 3; axis++) {
    *row++ = get_global_id(axis);
    *row++ = get_local_id(axis);
    *row++ = get_group_id(axis);
    *row++ = get_global_size(axis);
    *row++ = get_local_size(axis);
    *row++ = get_enqueued_local_size(axis);
    *row++ = get_num_groups(axis);
    *row++ = get_global_offset(axis);
  }
  *row++ = get_work_dim();
  *row++ = get_local_linear_id();
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixedGroup(global int *out) {
  out[get_global_linear_id()] = get_local_size(0) * 10 + get_local_size(1);
}

kernel void inner(global int *out, int value) { out[get_global_id(0)] += value; }
kernel void callsKernel(global int *out) {
  inner(out, 3);
  inner(out, get_global_id(0));
}
