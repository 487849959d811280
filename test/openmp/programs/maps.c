/* The device's data environment. Each case tells the device's copy from the host's, so none passes by falling back. */
#include "cases.h"
#include <stdint.h>

#pragma omp declare target
int declared[3] = {1, 2, 3};
#pragma omp end declare target
int linked[2] = {10, 20};
#pragma omp declare target link(linked)

static void add(int *values, int count, int amount) {
#pragma omp target teams distribute parallel for map(values[0 : count])
  for (int i = 0; i < count; i++) values[i] += amount;
}

/* What the device holds, whatever is mapped. */
static int on_device(const int *mapped) {
  int value, device = omp_get_default_device();
  CHECK(!omp_target_memcpy(&value, omp_get_mapped_ptr(mapped, device), sizeof value, 0, 0, omp_get_initial_device(), device));
  return value;
}

CASE(map_types) {
  int to = 1, from = 2, both = 3, neither = 4, own[2] = {5, 6};
  double scalar = 0.5;
#pragma omp target map(to : to) map(from : from) map(tofrom : both) map(alloc : neither) firstprivate(own)
  {
    from = to + own[1] + (int)(4 * scalar);
    both++, to = neither = own[0] = -1;
  }
  CHECK(to == 1 && from == 9 && both == 4 && neither == 4 && own[0] == 5 && !is_present(&both));
}

CASE(reference_counts) {
  int a[4] = {0};
#pragma omp target enter data map(to : a)
  a[0] = 7;
#pragma omp target enter data map(to : a[0 : 2])
  add(a, 4, 1);
#pragma omp target exit data map(from : a)
  CHECK(a[0] == 7 && on_device(a) == 1);
#pragma omp target data map(always, tofrom : a[0 : 1])
  add(a, 4, 1);
  CHECK(a[0] == 8 && a[1] == 0);
#pragma omp target exit data map(from : a[1 : 1])
  CHECK(a[1] == 2 && a[2] == 0 && !is_present(a));
  for (int round = 0; round < 3; round++) {
#pragma omp target enter data map(alloc : a)
  }
#pragma omp target exit data map(delete : a)
  CHECK(!is_present(a));
#pragma omp target data map(ompx_hold, to : a)
  {
#pragma omp target exit data map(delete : a)
    CHECK(is_present(a));
  }
  CHECK(!is_present(a));
}

CASE(order_of_clauses) {
  int x = 1;
#pragma omp target data map(alloc : x) map(from : x) map(to : x)
  add(&x, 1, 1);
  CHECK(x == 2 && !is_present(&x));
}

CASE(sections) {
  int a[100] = {0}, *p = a, *unmapped = (int *)0x7654320;
  uintptr_t seen;
#pragma omp target data map(p[40 : 10])
  {
    CHECK(!is_present(a + 39) && is_present(a + 49) && !is_present(a + 50));
#pragma omp target map(from : seen)
    p[45] = 1, a[46] = 2, seen = (uintptr_t)unmapped;
  }
  CHECK(a[45] == 1 && a[46] == 2 && seen == (uintptr_t)unmapped);
}

CASE(updates) {
  int a[12] = {0}, grid[4][6] = {0}, absent = 3;
#pragma omp target data map(to : a, grid)
  {
    add(a, 12, 1), add(grid[0], 24, 1);
#pragma omp target update from(a[3 : 3 : 2], absent)
    for (int i = 0; i < 12; i++) CHECK(a[i] == (i == 3 || i == 5 || i == 7));
#pragma omp target update from(grid[0 : 2 : 2][1 : 2 : 3])
    for (int i = 0; i < 24; i++) CHECK(grid[i / 6][i % 6] == (i == 1 || i == 4 || i == 13 || i == 16));
    for (volatile int count = 0; count < 3; count++) {
#pragma omp target update from(a[0 : count : 4], grid[1 : 1][0 : count : 5])
      CHECK(a[0] + a[4] + a[8] == count && grid[1][0] + grid[1][5] == count);
    }
    a[10] = a[11] = 5;
#pragma omp target update to(a[11 : 1])
    CHECK(on_device(a + 10) == 1 && on_device(a + 11) == 5 && absent == 3);
  }
}

CASE(members_and_pointers) {
  int data[4] = {1, 2, 3, 4};
  struct { char unmapped[5], tag; double wide; int *data; } s = {"", 'a', 1.5, data};
#pragma omp target data map(s.tag, s.wide, s.data) map(s.data[1 : 3])
  {
    s.wide = 2.5;
#pragma omp target update to(s.wide, s.data)
#pragma omp target map(alloc : s.tag, s.wide, s.data)
    s.tag += (uintptr_t)&s.wide % 8 + 1, s.data[3] += 2 * s.wide;
#pragma omp target update from(s.data)
    CHECK(s.data == data && data[3] == 4);
  }
  CHECK(s.tag == 'b' && s.data == data && data[3] == 9 && !is_present(&s.tag) && !is_present(data + 1));
}

typedef struct { int length, *values; } row;
#pragma omp declare mapper(row r) map(r, r.values[0 : r.length])

/* Their parts are too many for a mailbox. */
CASE(mappers) {
  enum { ROWS = 600 };
  static int values[ROWS][2];
  static row rows[ROWS];
  for (int i = 0; i < ROWS; i++) rows[i] = (row){2, values[i]};
#pragma omp target teams distribute parallel for map(rows[0 : ROWS])
  for (int i = 0; i < ROWS; i++) rows[i].values[1] = i + rows[i].length;
  for (int i = 0; i < ROWS; i++) CHECK(rows[i].values == values[i] && values[i][1] == i + 2 && !is_present(values[i]));
  row one = rows[5];
#pragma omp target enter data map(to : one)
#pragma omp target enter data map(to : one)
  CHECK(on_device(values[5] + 1) == 7);
#pragma omp target exit data map(delete : one)
  CHECK(!is_present(rows) && !is_present(&one) && !is_present(values[5]));
}

CASE(declared_variables) {
  CHECK(is_present(declared) && !is_present(linked));
  declared[0] = declared[1] = 100;
#pragma omp target update to(declared[1 : 1])
#pragma omp target map(linked)
  linked[1] += declared[2] = declared[0] + declared[1];
#pragma omp target exit data map(delete : declared)
  CHECK(declared[2] == 3 && linked[1] == 121);
#pragma omp target update from(declared)
  CHECK(declared[0] == 1 && declared[2] == 101);
}

CASE(device_pointers) {
  int device = omp_get_default_device(), host = omp_get_initial_device(), a[4] = {1, 2, 3, 4}, b[4] = {0}, *p = a;
  int *own = omp_target_alloc(sizeof a, device);
  CHECK(omp_target_memset(own, 0, sizeof a, device) == own && !omp_target_alloc((size_t)1 << 60, device));
#pragma omp target data map(to : a) use_device_ptr(p)
  {
    CHECK(p == omp_get_mapped_ptr(a, device));
    CHECK(!omp_target_memcpy(own, p, 2 * sizeof(int), sizeof(int), 2 * sizeof(int), device, device));
  }
#pragma omp target is_device_ptr(own)
  own[0] = own[1] + own[2];
  CHECK(!omp_target_associate_ptr(b, own, sizeof b, 0, device));
#pragma omp target update from(b)
  CHECK(b[0] == 7 && b[1] == 3 && b[2] == 4 && b[3] == 0);
  CHECK(!omp_target_disassociate_ptr(b, device) && !is_present(b));
  CHECK(!omp_target_memcpy(b, a, sizeof a, 0, 0, host, host) && b[3] == 4);
  omp_target_free(own, device);
}

CASE(boxes) {
  int device = omp_get_default_device(), host = omp_get_initial_device(), whole[3][4][5], part[2][2][3];
  size_t zeros[] = {0, 0, 0}, corner[] = {1, 2, 1}, whole_sides[] = {3, 4, 5}, sides[] = {2, 2, 3};
  for (int i = 0; i < 60; i++) ((int *)whole)[i] = i;
  void *own = omp_target_alloc(sizeof part, device);
  CHECK(omp_target_memcpy_rect(0, 0, 0, 0, 0, 0, 0, 0, 0, device, host) >= 3);
  CHECK(!omp_target_memcpy_rect(own, whole, sizeof(int), 3, sides, zeros, corner, sides, whole_sides, device, host));
  CHECK(!omp_target_memcpy_async(part, own, sizeof part, 0, 0, host, device, 0, 0));
#pragma omp taskwait
  for (int i = 0; i < 12; i++) CHECK(part[i / 6][i / 3 % 2][i % 3] == whole[1 + i / 6][2 + i / 3 % 2][1 + i % 3]);
  omp_target_free(own, device);
}

/* More than both halves of a GPU's staging, and not a multiple of anything. */
CASE(large_arrays) {
  int count = 9 * 1000 * 1003, *values = malloc(count * sizeof(int));
  for (int i = 0; i < count; i++) values[i] = i;
#pragma omp target data map(values[0 : count])
  {
    memset(values, 0, count * sizeof(int));
    add(values + count - 2, 2, 1);
  }
  for (int i = 0; i < count; i++) CHECK(values[i] == i + (i >= count - 2));
  free(values);
}

CASE(nowait_and_depend) {
  int a[8] = {0}, seen = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp target enter data map(to : a) nowait depend(out : a)
    for (int round = 1; round <= 5; round++) {
#pragma omp target nowait depend(inout : a) map(a)
      a[3] = 10 * a[3] + round;
    }
#pragma omp task depend(inout : a) shared(a, seen)
    seen = a[3];
#pragma omp target exit data map(from : a) nowait depend(inout : a)
  }
  CHECK(seen == 0 && a[3] == 12345);
}

CASE(many_threads) {
  int shared = 0;
#pragma omp parallel num_threads(6)
  {
    int own[5] = {0};
    for (int round = 0; round < 20; round++) {
#pragma omp target data map(to : shared)
      add(own, 5, omp_get_thread_num());
    }
    CHECK(own[4] == 20 * omp_get_thread_num());
  }
  CHECK(!is_present(&shared));
}

CASE(interop) {
  omp_interop_t object = omp_interop_none;
  int code, ready = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp target nowait depend(out : ready) map(ready)
    ready = 1;
#pragma omp interop init(targetsync : object) depend(in : ready)
    CHECK(ready == 1 && object != omp_interop_none);
  }
  CHECK(omp_get_interop_int(object, omp_ipr_device_num, &code) == omp_get_default_device() && code == omp_irc_success);
  CHECK(omp_get_interop_str(object, omp_ipr_vendor_name, &code) && code == omp_irc_success);
  CHECK(!omp_get_interop_ptr(object, omp_ipr_vendor, &code) && code == omp_irc_type_int);
  CHECK(!omp_get_interop_ptr(object, omp_ipr_targetsync, &code) && code == omp_irc_no_value);
#pragma omp interop use(object)
#pragma omp interop destroy(object)
  CHECK(object == omp_interop_none);
}

CASE(two_devices) {
  int value = 1, initial = omp_get_initial_device();
  CHECK(omp_get_num_devices() == 2 && initial == 2);
#pragma omp target enter data map(to : value) device(0)
  CHECK(omp_target_is_present(&value, 0) && !omp_target_is_present(&value, 1));
#pragma omp target enter data map(alloc : value) device(1)
  CHECK(!omp_target_memcpy(omp_get_mapped_ptr(&value, 1), omp_get_mapped_ptr(&value, 0), sizeof value, 0, 0, 1, 0));
  for (int device = 0; device <= initial; device++) {
#pragma omp target map(value) device(device)
    value += omp_is_initial_device() ? 100 : 10 + omp_get_device_num();
  }
  CHECK(value == 101 && on_device(&value) == 11);
  omp_set_default_device(1);
  CHECK(on_device(&value) == 12);
}
