#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

kernel void legacy(global int *cells, global uint *unsignedCells) {
  int i = get_global_id(0);
  local int total;
  if (get_local_id(0) == 0) total = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&total);
  atomic_sub(&cells[0], i);
  atomic_dec(&cells[1]);
  atomic_min(&cells[2], 5 - i);
  atomic_max(&cells[3], 5 - i);
  atomic_or(&cells[4], 1 << (i % 20));
  atomic_and(&cells[5], ~(1 << (i % 20)));
  atomic_xor(&cells[6], i * i);
  atomic_add(&cells[7], atomic_xchg(&cells[8], 1));
  if (atomic_cmpxchg(&cells[9], 0, 7) == 0) atomic_inc(&cells[10]);
  atomic_min(&unsignedCells[0], 5 - i);
  atomic_max(&unsignedCells[1], 5 - i);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) atomic_add(&cells[11], total);
}

kernel void wide(global long *cells) {
  long i = get_global_id(0);
  atom_add(&cells[0], i << 33);
  atom_min(&cells[1], -i << 33);
  atom_max((global ulong *)&cells[2], -i << 33);
  atom_inc(&cells[3]);
  atom_cmpxchg(&cells[4], 0, 1L << 40);
}

kernel void standard(global atomic_int *cells, global atomic_uint *greatest, global atomic_float *real) {
  int i = get_global_id(0);
  atomic_fetch_add(&cells[0], i);
  atomic_fetch_min_explicit(&cells[1], -i, memory_order_relaxed, memory_scope_device);
  atomic_fetch_max_explicit(greatest, -i, memory_order_acq_rel);
  int seen = atomic_load_explicit(&cells[2], memory_order_acquire);
  while (!atomic_compare_exchange_strong(&cells[2], &seen, seen + 2)) {}
  if (!atomic_flag_test_and_set((global atomic_flag *)&cells[3])) atomic_fetch_add(&cells[4], 1);
  atomic_store(&cells[5], 9);
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
  if (atomic_exchange(real, 2.5f) == 1.5f) atomic_fetch_add(&cells[6], 1);
}
