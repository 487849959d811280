import assert from 'node:assert/strict';
import { test } from 'node:test';
import { devices } from 'offlane';
import { loadCallers } from './images/callers.js';
import { isTestDriver } from './images/fixtures.js';

const { PI, LN2, E, SQRT2, fround, cosh, sinh, cos, sin } = Math;
const INF = Infinity;
const ABOVE_ONE = 1 + 2 ** -23;

/** By symbol: its signature, and calls that each end with their result. */
const EXACT = {
  __devicelib_ConvertFToBF16INTEL: ['&f:s', [1, 0x3f80], [257, 0x4380], [259, 0x4382], [-3.4e38, 0xff80], [1e-40, 1]],
  __devicelib_ConvertBF16ToFINTEL: ['&s:f', [0xc020, -2.5], [0x7fc1, Number.NaN]],
  __imf_float2bfloat16_rd: ['f:s', [257.9, 0x4380], [-256.1, 0xc381], [3.4e38, 0x7f7f]],
  __imf_int2bfloat16_rn: ['i:s', [2 ** 30 + 2 ** 22, 0x4e80], [2 ** 30 + 2 ** 22 + 1, 0x4e81]],
  __imf_double2bfloat16: ['d:s', [257 + 2 ** -40, 0x4381]],
  __imf_bfloat162int_rz: ['s:i', [0xc020, -2]],
  __imf_floorbf16: ['s:s', [0xc020, 0xc040]],
  __imf_float2int_rd: ['f:i', [-2.5, -3], [1e20, 2 ** 31 - 1], [Number.NaN, 0]],
  __imf_float2uint_ru: ['f:i', [2.1, 3], [-5, 0]],
  __imf_uint2float_rz: ['i:f', [-1, 2 ** 32 - 256]],
  __imf_float2half_ru: ['f:h', [ABOVE_ONE, 0x3c01]],
  __imf_float_as_int: ['f:i', [1, 0x3f800000]],
  __imf_hiloint2double: ['ii:d', [0x3ff00000, 1, 1 + 2 ** -52]],
  __imf_fadd_ru: ['ff:f', [1, 1e-30, ABOVE_ONE], [1, 1, 2]],
  __imf_fsub_rd: ['ff:f', [1, 1, -0], [1, 1e-30, 1 - 2 ** -24]],
  __imf_fmul_rz: ['ff:f', [1e30, -1e30, -(2 ** 128 - 2 ** 104)], [INF, 2, INF]],
  __imf_dmul_ru: ['dd:d', [1e-200, 1e-200, Number.MIN_VALUE]],
  __imf_drcp_ru: ['d:d', [3, 1 / 3 + 2 ** -54]],
  __imf_sqrt_rd: ['d:d', [2, SQRT2 - 2 ** -52]],
  __imf_saturatef: ['f:f', [-1, 0], [0.5, 0.5], [7, 1], [Number.NaN, 0]],
  __imf_ceilf16: ['h:h', [0x3e00, 0x4000]],
  __imf_llroundf: ['f:l', [-2.5, -3n]],
  __imf_isnan: ['d:i', [Number.NaN, 1], [1, 0]],
  __imf_brev: ['i:i', [0x12345678, 0x1e6a2c48]],
  __imf_brevll: ['l:l', [6n, 3n << 61n]],
  __imf_ffsll: ['l:i', [1n << 40n, 41], [0n, 0]],
  __imf_byte_perm: ['iii:i', [0x33221100, 0x77665544, 0x0725, 0x00772255]],
  __imf_mul24: ['ii:i', [0x7fffffff, 3, -3]],
  __imf_usad: ['iii:i', [2, 7, 10, 15]],
  scalbnf: ['fi:f', [3, 4, 48]],
  ilogb: ['d:i', [1000, 9]],
  cprojf: ['F:F', [1, -INF, [INF, -0]]],
  __mulsc3: ['ffff:F', [1, 2, 3, -1, [5, 5]], [INF, Number.NaN, 2, 2, [INF, INF]]],
  __divdc3: [
    'dddd:D',
    [2 ** 1000, 0, 2 ** 1000, 2 ** 1000, [0.5, -0.5]],
    [1, 1, INF, 0, [0, 0]],
    [1, -1, 0, 0, [INF, -INF]],
  ],
  csqrt: ['D:D', [-4, 0, [0, 2]], [-4, -0, [0, -2]], [0, 0, [0, 0]], [Number.NaN, INF, [INF, INF]]],
};

const CLOSE = {
  sinf: ['f:f', [1, sin(1)]],
  __imf_rnorm3df: ['fff:f', [2, 3, 6, 1 / 7]],
  __imf_expf_ha: ['f:f', [1, E]],
  __imf_erfinv: ['d:d', [-0.5, -0.4769362762044699], [1e-20, 1e-20 * Math.sqrt(PI / 4)]],
  __imf_cdfnorminv: ['d:d', [0.975, 1.959963984540054]],
  __imf_cdfnormf: ['f:f', [1, 0.8413447460685429]],
  cabsf: ['F:f', [3e30, 4e30, 5e30]],
  cexpf: ['F:F', [1, 2, [E * cos(2), E * sin(2)]], [89, 1, [E ** 89 * cos(1), INF]]],
  clog: ['D:D', [-2, 0, [LN2, PI]], [1, 1e-9, [5e-19, 1e-9]]],
  cpowf: ['FF:F', [0, 1, 0, 1, [E ** (-PI / 2), 0]], [0, 0, 0, 0, [1, 0]]],
  csin: ['D:D', [1, 2, [sin(1) * cosh(2), cos(1) * sinh(2)]]],
  ccosf: ['F:F', [1, 2, [cos(1) * cosh(2), -sin(1) * sinh(2)]]],
  ctanh: ['D:D', [1, 2, [sinh(2), sin(4)].map((part) => part / (cosh(2) + cos(4)))], [1000, 1, [1, 0]]],
  casin: ['D:D', [sin(1) * cosh(2), cos(1) * sinh(2), [1, 2]], [2, -0, [PI / 2, -Math.acosh(2)]]],
  cacos: ['D:D', [cos(1) * cosh(2), -sin(1) * sinh(2), [1, 2]]],
  catanhf: ['F:F', [0, 1, [0, PI / 4]], [3, 0, [LN2 / 2, PI / 2]]],
};

for (const device of devices().filter(({ info }) => info.f16 && info.f64)) {
  test(`${device.id}: the device library`, async (t) => {
    // PoCL, on which the test driver runs kernels, has no functions on halves.
    const suits = ([, [signature]]) => !isTestDriver(device) || !signature.includes('h');
    const all = Object.entries({ ...EXACT, ...CLOSE }).filter(suits);
    const call = await loadCallers(device, Object.fromEntries(all.map(([symbol, [signature]]) => [symbol, signature])));
    for (const [symbol, [signature, ...rows]] of all) {
      await t.test(symbol, async () => {
        const [results, wanted] = [
          await call(
            symbol,
            rows.map((row) => row.slice(0, -1)),
          ),
          rows.map((row) => row.at(-1)),
        ];
        if (symbol in EXACT) return assert.deepEqual(results, wanted);
        const [round, tolerance] = /f$/i.test(signature) ? [fround, 1e-6] : [Number, 4e-15];
        for (const [at, value] of wanted.flat().map(round).entries()) {
          const result = results.flat()[at];
          assert.ok(result === value || Math.abs(result / value - 1) < tolerance, `${result} is not ${value}`);
        }
      });
    }
  });
}
