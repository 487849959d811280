/**
 * What C's vector types cannot say, as inline assembly for each instruction set. Intrinsics would do too, but their header
 * takes longer to compile than a whole kernel, and the built-ins behind them differ between gcc and clang.
 */
import type { MemoryFeatures } from '../vector/accesses.js';

export type InstructionSetName = 'avx512' | 'avx2' | 'portable';

export interface InstructionSet {
  vectorBytes: number;
  /** Conditions are bits in mask registers, rather than lanes of ones and zeros. */
  maskRegisters: boolean;
  /** The prelude defines `FUSED`. */
  fuses: boolean;
  /** By operation and the element of its first operand. `%0` is the result and the operands follow. */
  assembly: Readonly<Record<string, string>>;
}

const ROUNDINGS = { rint: 8, floor: 9, ceil: 10, ftrunc: 11 };
const FLOAT_COMPARES = { feq: 'eq_oq', fne: 'neq_uq', flt: 'lt_oq', fle: 'le_oq' };
const INTEGER_COMPARES = { eq: 'eq', ne: 'neq', slt: 'lt', sle: 'le', ult: 'ltu', ule: 'leu' };
const EXTREMES = { smin: 'mins', smax: 'maxs', umin: 'minu', umax: 'maxu' };

/** A table's entries for each element, whose instructions end in the suffix given. */
function forElements<Part>(
  suffixes: Record<string, string>,
  parts: Record<string, Part>,
  write: (part: Part, suffix: string) => string,
): Record<string, string> {
  const entries = Object.entries(suffixes).flatMap(([element, suffix]) => {
    return Object.entries(parts).map(([op, part]) => [`${op} ${element}`, write(part, suffix)]);
  });
  return Object.fromEntries(entries);
}

const FLOATS = { f32: 'ps', f64: 'pd' };
const INTEGERS = { i32: 'd', i64: 'q' };

function avx2Assembly(): Record<string, string> {
  return {
    ...forElements(FLOATS, ROUNDINGS, (mode, suffix) => `vround${suffix} $${mode},%1,%0`),
    ...forElements({ i32: 'd' }, EXTREMES, (name, suffix) => `vp${name}${suffix} %2,%1,%0`),
    ...forElements(FLOATS, { lesser: 'vmin', greater: 'vmax' }, (name, suffix) => `${name}${suffix} %2,%1,%0`),
    'sqrt f32': 'vsqrtps %1,%0',
    'sqrt f64': 'vsqrtpd %1,%0',
    'bits bool': 'vmovmskps %1,%0',
    'sext i32': 'vpmovsxdq %1,%0',
    'zext i32': 'vpmovzxdq %1,%0',
    'fext f32': 'vcvtps2pd %1,%0',
    'fround f64': 'vcvtpd2ps %1,%0',
    // These are named by both elements. Out of range they give a fixed value, where a cast in C is undefined.
    'signed i32 f64': 'vcvtdq2pd %1,%0',
    'signed f32 i32': 'vcvttps2dq %1,%0',
    'signed f64 i32': 'vcvttpd2dq %1,%0',
    // The 64-bit products of the even 32-bit lanes.
    's_mul_hi i32': 'vpmuldq %2,%1,%0',
    'u_mul_hi i32': 'vpmuludq %2,%1,%0',
    'load 1': 'vpmovzxbd %1,%0',
    'load 2': 'vpmovzxwd %1,%0',
    // The operands are a mask, a base and the lanes' distances from it.
    'gather 4': 'vpgatherdd %1,(%2,%3),%0',
    'gather 8': 'vpgatherdq %1,(%2,%3),%0',
  };
}

function avx512Assembly(): Record<string, string> {
  return {
    ...avx2Assembly(),
    ...forElements(FLOATS, ROUNDINGS, (mode, suffix) => `vrndscale${suffix} $${mode},%1,%0`),
    ...forElements(FLOATS, FLOAT_COMPARES, (name, suffix) => `vcmp${name}${suffix} %2,%1,%0`),
    ...forElements({ ...INTEGERS, i8: 'b' }, INTEGER_COMPARES, (name, suffix) => `vpcmp${name}${suffix} %2,%1,%0`),
    ...forElements({ ...INTEGERS, i8: 'b' }, EXTREMES, (name, suffix) => `vp${name}${suffix} %2,%1,%0`),
    ...forElements(INTEGERS, { clz: 'vplzcnt' }, (name, suffix) => `${name}${suffix} %1,%0`),
    'select 1': 'vpblendmb %2,%3,%0%{%1%}',
    'select 4': 'vpblendmd %2,%3,%0%{%1%}',
    'select 8': 'vpblendmq %2,%3,%0%{%1%}',
    ...forElements(FLOATS, { estimate: 'vrsqrt14' }, (name, suffix) => `${name}${suffix} %1,%0`),
    ...forElements(FLOATS, { scale: 'vscalef' }, (name, suffix) => `${name}${suffix} %2,%1,%0`),
    ...forElements(FLOATS, { binade: 'vgetexp' }, (name, suffix) => `${name}${suffix} %1,%0`),
    ...forElements(FLOATS, { significand: 'vgetmant' }, (name, suffix) => `${name}${suffix} $15,%1,%0`),
    'permute 4': 'vmovdqa32 %1,%0; vpermi2d %3,%2,%0',
    'permute 8': 'vmovdqa64 %1,%0; vpermi2q %3,%2,%0',
    'gather 4': 'vpgatherdd (%2,%3),%0%{%1%}',
    'gather 8': 'vpgatherdq (%2,%3),%0%{%1%}',
    // From memory, into the lanes of a mask.
    'insert 4': 'vpbroadcastd %1,%0%{%2%}',
    'insert 8': 'vpbroadcastq %1,%0%{%2%}',
    'unsigned i32 f32': 'vcvtudq2ps %1,%0',
    'unsigned i32 f64': 'vcvtudq2pd %1,%0',
    'unsigned f32 i32': 'vcvttps2udq %1,%0',
    'unsigned f64 i32': 'vcvttpd2udq %1,%0',
    'signed f64 i64': 'vcvttpd2qq %1,%0',
    'unsigned f64 i64': 'vcvttpd2uqq %1,%0',
    // To memory, under a mask.
    'store 1': 'vpmovdb %1,%0%{%2%}',
    'store 2': 'vpmovdw %1,%0%{%2%}',
    'store 4': 'vmovdqu32 %1,%0%{%2%}',
    'store bytes': 'vmovdqu8 %1,%0%{%2%}',
    'store 8': 'vmovdqu64 %1,%0%{%2%}',
  };
}

export function instructionSet(name: InstructionSetName): InstructionSet {
  if (name === 'avx512') return { vectorBytes: 64, maskRegisters: true, fuses: true, assembly: avx512Assembly() };
  if (name === 'avx2') return { vectorBytes: 32, maskRegisters: false, fuses: true, assembly: avx2Assembly() };
  return { vectorBytes: 16, maskRegisters: false, fuses: false, assembly: {} };
}

/** Past this many, permuting a table's registers takes longer than a gather. */
const MOST_TABLE_REGISTERS = 16;

export function memoryFeatures({ maskRegisters, vectorBytes, assembly }: InstructionSet): MemoryFeatures {
  return {
    maskedStores: maskRegisters,
    byteLanes: maskRegisters,
    mostTableBytes: assembly['permute 4'] ? MOST_TABLE_REGISTERS * vectorBytes : 0,
  };
}
