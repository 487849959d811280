// Texels as halves.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void blend(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
  write_imageh(to, (int2)0, read_imageh(from, sampler, (float2)(1, 0.5f)).wzyx);
}
