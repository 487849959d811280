/** The WebAssembly instructions that we emit. Each row names instructions with consecutive opcodes; `-` skips one. */
const PLAIN: Record<number, string> = {
  2: 'block loop if else',
  11: 'end br br_if - return call',
  27: 'select',
  32: 'local.get local.set',
  40: 'i32.load i64.load f32.load f64.load - i32.load8_u - i32.load16_u',
  54: 'i32.store i64.store f32.store f64.store i32.store8 i32.store16',
  65: 'i32.const i64.const f32.const f64.const',
  69: 'i32.eqz i32.eq i32.ne i32.lt_s i32.lt_u i32.gt_s i32.gt_u i32.le_s i32.le_u',
  80: 'i64.eqz i64.eq i64.ne i64.lt_s i64.lt_u i64.gt_s i64.gt_u i64.le_s i64.le_u',
  91: 'f32.eq f32.ne f32.lt f32.gt f32.le - f64.eq f64.ne f64.lt f64.gt f64.le',
  103: 'i32.clz i32.ctz i32.popcnt i32.add i32.sub i32.mul i32.div_s i32.div_u i32.rem_s i32.rem_u',
  113: 'i32.and i32.or i32.xor i32.shl i32.shr_s i32.shr_u',
  121: 'i64.clz i64.ctz i64.popcnt i64.add i64.sub i64.mul i64.div_s i64.div_u i64.rem_s i64.rem_u',
  131: 'i64.and i64.or i64.xor i64.shl i64.shr_s i64.shr_u',
  139: 'f32.abs f32.neg f32.ceil f32.floor f32.trunc f32.nearest f32.sqrt',
  146: 'f32.add f32.sub f32.mul f32.div f32.min f32.max f32.copysign',
  153: 'f64.abs f64.neg f64.ceil f64.floor f64.trunc f64.nearest f64.sqrt',
  160: 'f64.add f64.sub f64.mul f64.div f64.min f64.max f64.copysign i32.wrap_i64',
  172: 'i64.extend_i32_s i64.extend_i32_u',
  178: 'f32.convert_i32_s f32.convert_i32_u f32.convert_i64_s f32.convert_i64_u f32.demote_f64',
  183: 'f64.convert_i32_s f64.convert_i32_u f64.convert_i64_s f64.convert_i64_u f64.promote_f32',
  188: 'i32.reinterpret_f32 i64.reinterpret_f64 f32.reinterpret_i32 f64.reinterpret_i64',
};

const MISCELLANEOUS: Record<number, string> = {
  0: 'i32.trunc_sat_f32_s i32.trunc_sat_f32_u i32.trunc_sat_f64_s i32.trunc_sat_f64_u',
  4: 'i64.trunc_sat_f32_s i64.trunc_sat_f32_u i64.trunc_sat_f64_s i64.trunc_sat_f64_u',
  10: 'memory.copy memory.fill',
};

const SIMD: Record<number, string> = {
  0: 'v128.load - - - v128.load16x4_u - - - - v128.load32_splat v128.load64_splat v128.store v128.const i8x16.shuffle',
  17: 'i32x4.splat i64x2.splat f32x4.splat f64x2.splat',
  27: 'i32x4.extract_lane i32x4.replace_lane i64x2.extract_lane i64x2.replace_lane',
  31: 'f32x4.extract_lane f32x4.replace_lane f64x2.extract_lane f64x2.replace_lane',
  55: 'i32x4.eq i32x4.ne i32x4.lt_s i32x4.lt_u - - i32x4.le_s i32x4.le_u',
  65: 'f32x4.eq f32x4.ne f32x4.lt - f32x4.le - f64x2.eq f64x2.ne f64x2.lt - f64x2.le',
  77: 'v128.not v128.and - v128.or v128.xor v128.bitselect',
  84: 'v128.load8_lane v128.load16_lane v128.load32_lane v128.load64_lane',
  88: 'v128.store8_lane v128.store16_lane v128.store32_lane v128.store64_lane v128.load32_zero v128.load64_zero',
  94: 'f32x4.demote_f64x2_zero f64x2.promote_low_f32x4 - - i8x16.popcnt - i8x16.bitmask i8x16.narrow_i16x8_s',
  103: 'f32x4.ceil f32x4.floor f32x4.trunc f32x4.nearest',
  116: 'f64x2.ceil f64x2.floor - - - - f64x2.trunc - - i16x8.extadd_pairwise_i8x16_u - i32x4.extadd_pairwise_i16x8_u',
  133: 'i16x8.narrow_i32x4_s - - - i16x8.extend_low_i8x16_u',
  148: 'f64x2.nearest',
  164: 'i32x4.bitmask - - - - i32x4.extend_low_i16x8_u - i32x4.shl i32x4.shr_s i32x4.shr_u i32x4.add - - i32x4.sub',
  181: 'i32x4.mul i32x4.min_s i32x4.min_u i32x4.max_s i32x4.max_u',
  199: 'i64x2.extend_low_i32x4_s - i64x2.extend_low_i32x4_u - i64x2.shl i64x2.shr_s i64x2.shr_u i64x2.add - - i64x2.sub',
  213: 'i64x2.mul i64x2.eq i64x2.ne i64x2.lt_s - i64x2.le_s - i64x2.extmul_low_i32x4_s - i64x2.extmul_low_i32x4_u',
  224: 'f32x4.abs f32x4.neg - f32x4.sqrt f32x4.add f32x4.sub f32x4.mul f32x4.div f32x4.min f32x4.max f32x4.pmin f32x4.pmax',
  236: 'f64x2.abs f64x2.neg - f64x2.sqrt f64x2.add f64x2.sub f64x2.mul f64x2.div f64x2.min f64x2.max f64x2.pmin f64x2.pmax',
  248: 'i32x4.trunc_sat_f32x4_s i32x4.trunc_sat_f32x4_u f32x4.convert_i32x4_s f32x4.convert_i32x4_u',
  252: 'i32x4.trunc_sat_f64x2_s_zero i32x4.trunc_sat_f64x2_u_zero f64x2.convert_low_i32x4_s f64x2.convert_low_i32x4_u',
  261: 'f32x4.relaxed_madd - f64x2.relaxed_madd',
};

const ATOMIC: Record<number, string> = {
  3: 'atomic.fence',
  16: 'i32.atomic.load i64.atomic.load',
  30: 'i32.atomic.rmw.add i64.atomic.rmw.add',
  37: 'i32.atomic.rmw.sub i64.atomic.rmw.sub',
  44: 'i32.atomic.rmw.and i64.atomic.rmw.and',
  51: 'i32.atomic.rmw.or i64.atomic.rmw.or',
  58: 'i32.atomic.rmw.xor i64.atomic.rmw.xor',
  65: 'i32.atomic.rmw.xchg i64.atomic.rmw.xchg',
  72: 'i32.atomic.rmw.cmpxchg i64.atomic.rmw.cmpxchg',
};

export interface Opcode {
  prefix: number | undefined;
  code: number;
}

let opcodes: Map<string, Opcode> | undefined;

function tabulate(): Map<string, Opcode> {
  const table = new Map<string, Opcode>();
  const families = [
    [undefined, PLAIN],
    [0xfc, MISCELLANEOUS],
    [0xfd, SIMD],
    [0xfe, ATOMIC],
  ] as const;
  for (const [prefix, rows] of families) {
    for (const [first, names] of Object.entries(rows)) {
      for (const [index, name] of names.split(' ').entries()) table.set(name, { prefix, code: Number(first) + index });
    }
  }
  return table;
}

export function opcodeOf(name: string): Opcode {
  opcodes ??= tabulate();
  const opcode = opcodes.get(name);
  if (!opcode) throw new Error(`no WebAssembly instruction is called ${name}`);
  return opcode;
}
