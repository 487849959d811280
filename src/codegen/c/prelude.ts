import { F32, F64 } from '../../maths/format.js';
import { Status } from '../lanes/frame.js';
import { FAR_PRELUDE } from './far.js';
import type { InstructionSet } from './instruction-sets.js';
import { scalarLiteral } from './scalars.js';

/**
 * Integers are held unsigned, so that they wrap. `v` types fill a register, `h` types are the halves that pair with 64-bit
 * lanes, and `m32` and `m64` hold the conditions of one register's lanes. `full` types cut a register into units of any size.
 */
const TYPES = `
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;
#define VECTORS(T) \\
  typedef T v##T __attribute__((vector_size(BYTES))); \\
  typedef T h##T __attribute__((vector_size(BYTES / 2)));
VECTORS(u32) VECTORS(i32) VECTORS(f32) VECTORS(u64) VECTORS(i64) VECTORS(f64)
typedef u8 vu8 __attribute__((vector_size(BYTES / 4)));
typedef u16 vu16 __attribute__((vector_size(BYTES / 2)));
typedef u8 bytes16 __attribute__((vector_size(16)));
typedef u8 bytes32 __attribute__((vector_size(32)));
#define FULL(bits) typedef u##bits full##bits __attribute__((vector_size(BYTES)));
FULL(8) FULL(16) FULL(32) FULL(64)
`;

const MEMORY = `
#define RARELY(x) __builtin_expect(!!(x), 0)
#define AT(T, address, offset) (((struct __attribute__((packed, may_alias)) { T it; } *)(memory + (address) + (offset)))->it)
#define CHECK(address) if (RARELY((address) > limit)) return ${Status.wildAccess}
#define WHOLE_MEMORY (*(const u8 (*)[0x100000000])memory)
#define CAST(T, x) (((union { __typeof__(x) from; T to; }){ x }).to)
`;

/** They move the lanes that are `active`, and say whether one lies past the limit. */
const SCATTERED = `
#define EACH_LANE(move) for (; active; active &= active - 1) { \\
  int lane = __builtin_ctz(active); if (at[lane] > limit) return 1; move; } return 0
#define SCATTERED(bytes, T, Lane, Addresses) \\
  static __attribute__((noinline)) int gather##bytes(u8 *memory, u32 limit, Addresses at, u32 active, u8 *to) { \\
    EACH_LANE(((Lane *)to)[lane] = AT(T, at[lane], 0)); } \\
  static __attribute__((noinline)) int scatter##bytes(u8 *memory, u32 limit, Addresses at, u32 active, v##Lane from) { \\
    EACH_LANE(AT(T, at[lane], 0) = from[lane]); }
SCATTERED(1, u8, u32, vu32) SCATTERED(2, u16, u32, vu32) SCATTERED(4, u32, u32, vu32) SCATTERED(8, u64, u64, hu32)
`;

const SHUFFLE = `
#ifdef __clang__
#define SHUFFLE(V, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(V, a, b, ...) __builtin_shuffle(a, b, (V){ __VA_ARGS__ })
#endif
`;

const SHUFFLED_HALVES = `
#define LOW(H, v) __builtin_shufflevector(v, v, LOW_LANES)
#define HIGH(H, v) __builtin_shufflevector(v, v, HIGH_LANES)
#define JOIN(V, low, high) __builtin_shufflevector(low, high, LOW_LANES, HIGH_LANES)
`;

/** For gcc before 12. */
const PUNNED_HALVES = `
#define LOW(H, v) (((union { __typeof__(v) whole; H half[2]; }){ v }).half[0])
#define HIGH(H, v) (((union { __typeof__(v) whole; H half[2]; }){ v }).half[1])
#define JOIN(V, low, high) (((union { __typeof__(low) half[2]; V whole; }){ { low, high } }).whole)
`;

const MASK_REGISTERS = `
typedef u16 m32;
typedef u8 m64;
#define LOW_MASK(m) ((m64)(m))
#define HIGH_MASK(m) ((m64)((m) >> 8))
#define JOIN_MASKS(low, high) ((m32)((low) | (high) << 8))
`;

const MASK_VECTORS = `
typedef vi32 m32;
typedef vi64 m64;
#define LOW_MASK(m) __builtin_convertvector(LOW(hi32, m), m64)
#define HIGH_MASK(m) __builtin_convertvector(HIGH(hi32, m), m64)
#define JOIN_MASKS(low, high) JOIN(m32, __builtin_convertvector(low, hi32), __builtin_convertvector(high, hi32))
`;

/**
 * Empty instructions that the compiler cannot see through. `OPAQUE` keeps a multiply from fusing with an add. `IN_REGISTER`
 * keeps a load, an add and a store from becoming one instruction, which on AMD's Zen 4 makes a histogram four times slower.
 */
const OPAQUE = `
#if defined(__x86_64__)
#define FLOAT_REGISTER "+v"
#elif defined(__aarch64__)
#define FLOAT_REGISTER "+w"
#else
#define FLOAT_REGISTER "+m"
#endif
#define OPAQUE(x) ({ __auto_type held = (x); __asm__("" : FLOAT_REGISTER(held)); held; })
#define IN_REGISTER(x) ({ __auto_type held = (x); __asm__("" : "+r"(held)); held; })
`;

/** A built-in, unlike assembly, lets the compiler fold negations in and choose which operand to overwrite. */
const FUSED = `
#ifndef __has_builtin
#define __has_builtin(name) 0
#endif
#if __has_builtin(__builtin_elementwise_fma)
#define FUSED(suffix, a, b, c) __builtin_elementwise_fma(a, b, c)
#elif BYTES == 64
#define FUSED(suffix, a, b, c) __builtin_ia32_vfmadd##suffix##512_mask(a, b, c, -1, 4)
#else
#define FUSED(suffix, a, b, c) __builtin_ia32_vfmadd##suffix##256(a, b, c)
#endif
`;

/** Those of the maths library. Each fills two registers. */
function declareTables(): string[] {
  return [F32, F64].flatMap(({ type: { name: element }, tables }) => {
    return Object.entries(tables).map(([table, entries]) => {
      const values = entries.map((value) => scalarLiteral({ element, value })).join(', ');
      const forms = `${element} entries[${entries.length}]; v${element} halves[2];`;
      return `static const union { ${forms} } ${table}_${element} = { { ${values} } };`;
    });
  });
}

export function prelude({ vectorBytes, maskRegisters, fuses, assembly }: InstructionSet): string {
  const half = Array.from({ length: vectorBytes / 8 }, (_, lane) => lane);
  return [
    `#define BYTES ${vectorBytes}`,
    `#define LOW_LANES ${half.join(', ')}`,
    `#define HIGH_LANES ${half.map((lane) => lane + half.length).join(', ')}`,
    TYPES,
    MEMORY,
    FAR_PRELUDE,
    SCATTERED,
    SHUFFLE,
    '#if defined(__clang__) || __GNUC__ >= 12',
    SHUFFLED_HALVES,
    '#else',
    PUNNED_HALVES,
    '#endif',
    maskRegisters ? MASK_REGISTERS : MASK_VECTORS,
    OPAQUE,
    ...(fuses ? [FUSED] : []),
    ...(assembly['permute 4'] ? declareTables() : []),
  ].join('\n');
}
