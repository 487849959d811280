// Kernels of the shapes that tuning must get right. The first argument of each is its result.

kernel void scale(global float *out, global const float *in, float factor, int n) {
  int i = get_global_id(0);
  if (i < n) out[i] = in[i] * factor;
}

kernel void transposeNaive(global float *out, global const float *in, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  out[x * n + y] = in[y * n + x];
}

kernel void transposeTiled(global float *out, global const float *in, int n) {
  local float tile[16][17];
  int tx = get_local_id(0), ty = get_local_id(1), bx = get_group_id(0) * 16, by = get_group_id(1) * 16;
  tile[ty][tx] = in[(by + ty) * n + bx + tx];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(bx + ty) * n + by + tx] = tile[tx][ty];
}

kernel void sparseRows(global float *out, global const int *starts, global const int *columns, global const float *values,
                       global const float *x) {
  int row = get_global_id(0);
  float sum = 0;
  for (int j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
  out[row] = sum;
}

kernel void offDiagonal(global int *out, global const int *starts, global const int *columns, global const long *values,
                        global const int *x) {
  int row = get_global_id(0), sum = 0, diagonal = 1, j = starts[row];
  for (; j < starts[row + 1]; j++) {
    long value = values[j];
    if (columns[j] == row) diagonal += value;
    else sum = 3 * sum + value * x[columns[j]];
  }
  out[row] = sum * diagonal + j;
}

kernel void remainders(global uint *out, global const uint *in) {
  uint i = get_global_id(0), bits = in[i], sum = i, flags = 0;
  for (int step = 0; step < 4; step++) {
    bits = (bits >> 1) ^ (0xedb88320u & -(bits & 1));
    sum = (bits & 4 ? 0 : step + 3) - sum - (bits & 2 ? i : 0);
    flags = flags << 3 | (bits & 16 ? 5 : 0);
  }
  out[i] = bits + sum * flags;
}

kernel void blur(global uchar *out, global const uchar *in, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) {
    out[y * width + x] = in[y * width + x];
    return;
  }
  int sum = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++) sum += in[(y + dy) * width + x + dx];
  out[y * width + x] = sum / 9;
}

kernel void grey(global uchar *out, global const uchar *rgb) {
  int i = get_global_id(0);
  out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

kernel void hash(global uint *out, global const uint *in, int rounds) {
  uint i = get_global_id(0), h = in[i];
  for (int round = 0; round < rounds; round++) {
    h = (h ^ (h >> 16)) * 0x85ebca6bu;
    h = (h ^ (h >> 13)) * 0xc2b2ae35u + round;
  }
  out[i] = h % 1000003u;
}

kernel void wave(global double *out, global const double *in) {
  size_t i = get_global_id(0);
  double x = in[i];
  out[i] = sin(x) * exp(-x) + log(1 + x) / sqrt(x + 2);
}

kernel void product(global float *c, global const float *a, global const float *b, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}

kernel void rowSums(global float *out, global const float *matrix, int n) {
  int row = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += matrix[row * n + k];
  out[row] = sum;
}

kernel void smooth(global float *out, global const float *in, global const float *taps, int count, int n) {
  int i = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < count; k++) sum += taps[k] * in[min(i + k, n - 1)];
  out[i] = sum;
}

kernel void search(global int *out, global const int *sorted, global const int *keys, int n) {
  int i = get_global_id(0), low = 0, high = n;
  while (low < high) {
    int middle = (low + high) >> 1;
    if (sorted[middle] < keys[i]) low = middle + 1;
    else high = middle;
  }
  out[i] = low;
}

kernel void unflatten(global int *out, global const int *in, uint width) {
  uint i = get_global_id(0), x = i % width, y = i / width;
  out[i] = in[y * width + (width - 1 - x)] + in[x] + y;
}

kernel void groupSums(global int *out, global const int *in, int n) {
  local int sums[64];
  int lane = get_local_id(0), sum = 0;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
  sums[lane] = sum;
  for (int reach = 32; reach > 0; reach >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < reach) sums[lane] += sums[lane + reach];
  }
  if (lane == 0) out[get_group_id(0)] = sums[0];
}

kernel void tally(global int *bins, global const uchar *data, int n) {
  local int counts[32];
  int lane = get_local_id(0);
  counts[lane] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&counts[data[i] & 31], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[lane], counts[lane]);
}

kernel void escape(global int *steps, int limit) {
  uint x = get_global_id(0) + 1;
  int count = 0;
  for (; count < limit && x != 1; count++) x = x & 1 ? 3 * x + 1 : x >> 1;
  steps[get_global_id(0)] = count;
}

kernel void detour(global int *out, global const int *in, global const int *table) {
  size_t i = get_global_id(0);
  int value = in[i];
  if (value > 20) value = value & 1 ? table[value] : table[table[value - 20]] / 3;
  out[i] = value;
}

kernel void swapPairs(global int *data) {
  global int *own = data + 4 * get_global_id(0);
  own[1] += own[0];
  own[0] = own[2];
  own[2] = own[1] + own[3];
  own[3] = own[0];
}

kernel void runningSums(global int *data, int n) {
  global int *row = data + n * get_global_id(0);
  for (int i = 1; i < n; i++) row[i] += row[i / 2] + row[i - 1];
}

kernel void twoSums(global int *out, global const int *in, int n) {
  int i = get_global_id(0), sum = 0, last = -1, j = i;
  for (; j < i + n; j++) sum += last = in[j];
  for (uint k = 1; k < 3u * n; k += 3) sum = sum * 3 + in[k + i];
  out[2 * i] = sum;
  out[2 * i + 1] = last * j;
}

kernel void window(global int *out, global const uchar *in, int width, int height, int reach) {
  int x = get_global_id(0), y = get_global_id(1), sum = 0;
  for (int row = y - reach % 3; row <= y + reach % 3; row++) {
    for (int column = x - reach / 2; column < x + (reach + 1) / 2; column++) {
      if (column >= 0 && row >= 0 && column < width && row < height) sum = 3 * sum + in[row * width + column];
      sum++;
    }
  }
  out[y * width + x] = sum;
}

kernel void firstAbove(global int *out, global const int *in, int n) {
  int i = get_global_id(0), j = 0;
  while (j < n && in[i + j] <= 30) j++;
  out[i] = j;
}
