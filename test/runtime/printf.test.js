import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatPrintf } from '../../dist/runtime/launch/printf.js';

const CASES = [
  ['%d %i %u', [-1, 2 ** 31, -1], '-1 -2147483648 4294967295'],
  ['%hhd %hu %ld %lu', [255, -1, -(2 ** 40), -1], '-1 65535 -1099511627776 18446744073709551615'],
  [
    '[%5d][%-5d][%05d][%+d][% d][%.3d][%08.3d][%.0d]',
    [42, 42, -42, 42, 42, 7, 7, 0],
    '[   42][42   ][-0042][+42][ 42][007][     007][]',
  ],
  ['%x %#X %#o %#x %#06x', [255, 255, 8, 0, 10], 'ff 0XFF 010 0 0x000a'],
  ['%f %.0f %.0f %.2f %#.0f', [1.5, 0.5, 2.5, 0.125, 3], '1.500000 0 2 0.12 3.'],
  ['%f %+08.2f %f', [1e22, 1.23456, -0], '10000000000000000000000.000000 +0001.23 -0.000000'],
  ['%e %.2E %.0e %e', [1234.5, 9.999, 5e-324, 0], '1.234500e+03 1.00E+01 5e-324 0.000000e+00'],
  [
    '%g %g %g %g %G %#g %g',
    [100000, 1e6, 0.0001, 0.00001234, 1e-10, 1, 0],
    '100000 1e+06 0.0001 1.234e-05 1E-10 1.00000 0',
  ],
  ['%a %A %.1a %a', [1, 0.1, 1.03125, 0], '0x1p+0 0X1.999999999999AP-4 0x1.0p+0 0x0p+0'],
  ['%f %F %05f', [Number.NaN, -Infinity, Infinity], 'nan -INF   inf'],
  ['%c%c %.2s %5s 100%% %p', [111, 107, 'text', 'ab', 255], 'ok te    ab 100% 0xff'],
  ['[%*d][%*d][%.*f]', [4, 1, -4, 1, 1, 2.25], '[   1][1   ][2.2]'],
  ['%2.2v4hlf %#v2hhx', [1, 2, 3, 4, 250, -1], '1.00,2.00,3.00,4.00 0xfa,0xff'],
];

for (const [format, values, expected] of CASES) {
  test(`printf("${format}")`, () => {
    const left = [...values];
    const next = () => left.shift();
    assert.equal(formatPrintf(format, { integer: () => BigInt(next()), real: next, text: next }), expected);
    assert.deepEqual(left, []);
  });
}
