/**
 * The headers that stand in for the CUDA toolkit. They are text in the package, so that they survive an application's
 * bundler. They reach the device through clang's own built-ins, and through calls with the names of SPIR-V's instructions.
 */
import { HALVES } from './halves.js';
import { MATHS } from './maths.js';
import { THREADS } from './threads.js';

/** It is included before the source, as nvcc does. */
export const PRELUDE = 'cuda_runtime.h';

const VECTOR_ELEMENTS = {
  char: 'signed char',
  uchar: 'unsigned char',
  short: 'short',
  ushort: 'unsigned short',
  int: 'int',
  uint: 'unsigned',
  long: 'long',
  ulong: 'unsigned long',
  longlong: 'long long',
  ulonglong: 'unsigned long long',
  float: 'float',
  double: 'double',
};

/** One of two or four elements is aligned to its size, up to 16 bytes. */
function vector(name: string, element: string, count: number): string {
  const fields = [...'xyzw'.slice(0, count)];
  const alignment = `sizeof(${element}) * ${count === 3 ? 1 : count}`;
  return `struct alignas(${alignment} < 16 ? ${alignment} : 16) ${name} { ${element} ${fields}; };
__OFFLANE ${name} make_${name}(${fields.map((field) => `${element} ${field}`)}) { return {${fields}}; }`;
}

const VECTORS = Object.entries(VECTOR_ELEMENTS).flatMap(([name, element]) =>
  [1, 2, 3, 4].map((count) => vector(name + count, element, count)),
);

const BASICS = `#pragma once
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#define __CUDACC__ 1
${['host', 'device', 'global', 'shared', 'constant'].map((name) => `#define __${name}__ __attribute__((${name}))`).join('\n')}
#define __managed__ __device__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#if __clang_major__ < 16
#define __noinline__ __attribute__((noinline))
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define __OFFLANE_MEMBER __host__ __device__ __forceinline__
#define __OFFLANE static __OFFLANE_MEMBER
#define __OFFLANE_PURE __host__ __device__ __attribute__((const))
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
${VECTORS.join('\n')}
struct dim3 {
  unsigned x, y, z;
  __OFFLANE_MEMBER constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  __OFFLANE_MEMBER constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __OFFLANE_MEMBER constexpr operator uint3() const { return {x, y, z}; }
};
extern "C" __host__ __device__ int printf(const char *, ...) __asm__("__spirv_ocl_printf") __attribute__((format(printf, 1, 2)));
__OFFLANE void *memcpy(void *to, const void *from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
__OFFLANE void *memset(void *to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }
${['ldg', 'ldca', 'ldcg', 'ldcs'].map((name) => `template <class T> __OFFLANE T __${name}(const T *from) { return *from; }`).join('\n')}
// Loading the image gives the calls their meaning. The function is weak so that clang assumes nothing of them.
extern "C" __host__ __device__ __attribute__((weak)) void __assert_fail(const char *, const char *, unsigned, const char *) {}
#define __trap() __assert_fail("!__trap()", __FILE__, __LINE__, __func__)
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __func__))
#endif
namespace std {
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t, ::memcpy, ::memset, ::printf;
using ${[8, 16, 32, 64].map((bits) => `::int${bits}_t, ::uint${bits}_t`)};
}`;

/** All that these would give is in the prelude. */
const EMPTY = `cuda.h cuda_runtime_api.h device_launch_parameters.h device_functions.h vector_types.h vector_functions.h
  math_constants.h math.h stdio.h stdlib.h string.h assert.h cmath cstdio cstdlib cstring cassert cstdint cstddef cfloat
  climits`;

/** The text of each, by its name. */
export function cudaHeaders(): Record<string, string> {
  const empty = Object.fromEntries(EMPTY.split(/\s+/).map((name) => [name, '']));
  return { ...empty, [PRELUDE]: [BASICS, MATHS, THREADS, ''].join('\n'), 'cuda_fp16.h': HALVES };
}
