// The kernels of kernels.ts in OpenCL C. An array's length, where a kernel needs it, follows the other arguments.
// To make kernels.spv again:
//   clang-15 -c --target=spir64 -emit-llvm -cl-std=CL1.2 -O2 kernels.cl -o kernels.bc
//   llvm-spirv-15 --spirv-max-version=1.2 kernels.bc -o kernels.spv
#define GROUP 256
#define TILE 16

__kernel void triad(__global float *sums, __global const float *offsets, __global const float *terms, float scale) {
  size_t i = get_global_id(0);
  sums[i] = offsets[i] + scale * terms[i];
}

__kernel void dotProduct(__global double *groupSums, __global const double *left, __global const double *right,
                         int length) {
  __local double partial[GROUP];
  int mine = get_local_id(0);
  double total = 0;
  for (int i = get_global_id(0); i < length; i += get_global_size(0)) total += left[i] * right[i];
  partial[mine] = total;
  for (int reach = GROUP / 2; reach > 0; reach >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (mine < reach) partial[mine] += partial[mine + reach];
  }
  if (mine == 0) groupSums[get_group_id(0)] = partial[0];
}

__kernel void stencil(__global float *after, __global const float *before, int side) {
  int x = get_global_id(0), y = get_global_id(1);
  int at = y * side + x;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1) after[at] = before[at];
  else after[at] = (before[at] + before[at - 1] + before[at + 1] + before[at - side] + before[at + side]) * 0.2f;
}

__kernel void matmul(__global float *product, __global const float *left, __global const float *right, int side) {
  __local float leftTile[TILE][TILE];
  __local float rightTile[TILE][TILE];
  int x = get_global_id(0), y = get_global_id(1);
  int column = get_local_id(0), row = get_local_id(1);
  float total = 0;
  for (int start = 0; start < side; start += TILE) {
    leftTile[row][column] = left[y * side + start + column];
    rightTile[row][column] = right[(start + row) * side + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < TILE; i++) total += leftTile[row][i] * rightTile[i][column];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  product[y * side + x] = total;
}

__kernel void nbody(__global float *forces, __global const float *xs, __global const float *ys,
                    __global const float *zs, int length) {
  int body = get_global_id(0);
  float x = xs[body], y = ys[body], z = zs[body];
  float forceX = 0, forceY = 0, forceZ = 0;
  for (int other = 0; other < length; other++) {
    float dx = xs[other] - x, dy = ys[other] - y, dz = zs[other] - z;
    float nearness = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    float weight = nearness * nearness * nearness;
    forceX += dx * weight;
    forceY += dy * weight;
    forceZ += dz * weight;
  }
  forces[body] = sqrt(forceX * forceX + forceY * forceY + forceZ * forceZ);
}

__kernel void mandelbrot(__global int *escapes, int side, int most) {
  int x = get_global_id(0), y = get_global_id(1);
  float startRe = x * (3.0f / side) - 2.0f, startIm = y * (3.0f / side) - 1.5f;
  float re = 0, im = 0;
  int count = 0;
  for (; count < most && re * re + im * im <= 4.0f; count++) {
    float nextRe = re * re - im * im + startRe;
    im = 2.0f * re * im + startIm;
    re = nextRe;
  }
  escapes[y * side + x] = count;
}

#define NORMAL_BELOW(x) (0.5f * (1.0f + erf((x) * 0.70710678f)))

__kernel void blackScholes(__global float *prices, __global const float *spots, __global const float *strikes,
                           __global const float *terms) {
  size_t i = get_global_id(0);
  const float rate = 0.02f, volatility = 0.3f;
  float deviation = volatility * sqrt(terms[i]);
  float upper = (log(spots[i] / strikes[i]) + (rate + volatility * volatility / 2) * terms[i]) / deviation;
  float discounted = strikes[i] * exp(-rate * terms[i]);
  prices[i] = spots[i] * NORMAL_BELOW(upper) - discounted * NORMAL_BELOW(upper - deviation);
}

__kernel void histogram(__global int *totals, __global const unsigned char *bytes, int length) {
  __local int tallies[GROUP];
  int mine = get_local_id(0);
  tallies[mine] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < length; i += get_global_size(0)) atomic_add(&tallies[bytes[i]], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&totals[mine], tallies[mine]);
}

// For the cost of a launch.
__kernel void empty(__global int *unused) {}
