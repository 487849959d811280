#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void halves(global half *out, global const half2 *in, half scale) {
  int i = get_global_id(0);
  half2 pair = in[i];
  out[4 * i] = pair.x + pair.y;
  out[4 * i + 1] = (-pair * scale).y;
  out[4 * i + 2] = pair.x < pair.y ? pair.x : pair.y;
  out[4 * i + 3] = (int)pair.x + 2049;
}
