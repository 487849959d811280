typedef struct { char tag; float3 position; short counts[3]; long id; } Particle;
typedef struct __attribute__((packed)) { char tag; int value; short last; } Packed;
typedef union { struct { char low; int high; } parts; uchar bytes[8]; } Overlay;
typedef struct { int items[200]; } Large;
typedef struct Node { global struct Node *next; long value; } Node;

kernel void byValue(global float *out, char c, Particle p, ushort s, float4 v, Packed q, Overlay o, Large large) {
  int i = get_global_id(0);
  p.counts[i] += 100;
  global float *row = out + 12 * i;
  row[0] = c;
  row[1] = p.tag;
  row[2] = p.position.z;
  row[3] = p.counts[0] + p.counts[1] + p.counts[2];
  row[4] = p.id >> 32;
  row[5] = s;
  row[6] = v[i];
  row[7] = q.value;
  row[8] = q.last;
  row[9] = o.bytes[1 + i];
  row[10] = large.items[199 - i];
  row[11] = sizeof(Particle);
}

__attribute__((noinline)) Particle moved(Particle p, float by) {
  p.position += by;
  p.counts[1]++;
  return p;
}

__attribute__((noinline)) int spoil(Large large, int index) {
  large.items[index] = -1;
  return large.items[0] + large.items[1];
}

kernel void calleesGetCopies(global int *out, global const Large *in) {
  int i = get_global_id(0);
  Particle p = {1, (float3)(1, 2, 3), {4, 5, 6}, 7};
  Particle q = moved(p, i);
  Large large = *in;
  out[4 * i] = p.position.y + p.counts[1];
  out[4 * i + 1] = q.position.y + q.counts[1];
  out[4 * i + 2] = spoil(large, i);
  out[4 * i + 3] = large.items[i];
}

kernel void privateArrays(global int *out) {
  int i = get_global_id(0);
  int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
  int zeros[300] = {0};
  char word[5] = "lane";
  primes[i % 8] *= 10;
  zeros[7 * i] = i;
  word[i % 4]++;
  int sum = 0;
  for (int k = 0; k < 300; k++) sum += zeros[k] + primes[k % 8] + word[k % 5];
  out[i] = sum;
}

kernel void packedInMemory(global Packed *records) {
  int i = get_global_id(0);
  Packed record = records[i];
  record.value += record.tag;
  record.last = -record.last;
  records[i] = record;
}

kernel void reinterpret(global uint *out, global const uint4 *in) {
  int i = get_global_id(0);
  uchar16 bytes = as_uchar16(in[0]);
  bytes[i] = 0xee;
  vstore4(as_uint4(as_ulong2(bytes.sfedcba9876543210) >> 8), i, out);
}

kernel void link(global Node *nodes, int count) {
  int i = get_global_id(0);
  nodes[i].next = i + 2 < count ? &nodes[i + 2] : 0;
  nodes[i].value = i * i;
}

kernel void chase(global long *sums, global Node *nodes) {
  long sum = 0;
  for (global Node *node = &nodes[get_global_id(0)]; node; node = node->next) sum += node->value;
  sums[get_global_id(0)] = sum;
}
