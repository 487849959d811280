// As much of OpenCL C as kernels.cl uses, in CUDA's terms. Ids have 32 bits, as they do in CUDA code.
#define __kernel extern "C" __global__
#define __global
#define __local __shared__
#define barrier(flags) __syncthreads()
#define atomic_add atomicAdd

#define ALONG(sizes, axis) ((axis) ? sizes.y : sizes.x)
#define get_local_id(axis) ALONG(threadIdx, axis)
#define get_group_id(axis) ALONG(blockIdx, axis)
#define get_global_size(axis) (ALONG(gridDim, axis) * ALONG(blockDim, axis))
#define get_global_id(axis) (get_group_id(axis) * ALONG(blockDim, axis) + get_local_id(axis))
