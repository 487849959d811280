// The pull of all bodies on each. A body is a position, with its mass in w.
// gravity.spv is built from this by: clang -c --target=spirv64 -cl-std=CL2.0 -O2 gravity.cl -o gravity.spv
kernel void accelerate(global const float4 *bodies, global float4 *accelerations, float softening, local float4 *tile) {
  const size_t lane = get_local_id(0), width = get_local_size(0);
  const float3 here = bodies[get_global_id(0)].xyz;
  float3 sum = 0;
  // The group reads each body from global memory once, and shares it.
  for (size_t first = 0; first < get_global_size(0); first += width) {
    tile[lane] = bodies[first + lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t other = 0; other < width; other++) {
      const float3 towards = tile[other].xyz - here;
      const float nearness = rsqrt(dot(towards, towards) + softening * softening);
      sum += tile[other].w * nearness * nearness * nearness * towards;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  accelerations[get_global_id(0)] = (float4)(sum, 0);
}
