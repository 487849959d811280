// The reference both derives the library's polynomials and judges them, so it is checked against other sources.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { erf, erfc, exp, LN2, ONE, PI, polynomial, tgamma } from '../../scripts/maths/functions.js';
import { precise } from '../../scripts/maths/precise.js';
import { APPROXIMATE, trueValue } from './support/approximate.js';
import { FORMATS, roundTo, ulpsApart } from './support/formats.js';
import { sampleRows } from './support/sweep.js';

const { f16, f32, f64 } = FORMATS;

function assertClose(got, wanted, bits = 100) {
  assert.ok(got.sub(wanted).order < got.order - bits, `${got.toNumber()} is not within ${bits} bits`);
}

test("the reference agrees with JavaScript's functions", () => {
  for (const name of Object.keys(APPROXIMATE).filter((name) => name in Math)) {
    for (const args of sampleRows(APPROXIMATE[name], f64, 60, name)) {
      const wanted = trueValue(name, args);
      if (typeof wanted !== 'number') assert.ok(ulpsApart(f64, Math[name](...args), wanted) < 2, `${name}(${args})`);
    }
  }
});

test('gamma gives factorials and the root of pi', () => {
  assertClose(tgamma(precise(21)), 2432902008176640000n);
  assertClose(tgamma(precise(0.5)), PI.sqrt());
  assertClose(tgamma(precise(-0.5)), PI.sqrt().mul(-2));
  assertClose(exp(LN2.mul(10)), 1024);
});

test('erf agrees with its Taylor series, on both sides of the change of method', () => {
  const coefficients = [ONE];
  for (let n = 1; n < 250; n++) coefficients.push(coefficients[n - 1].mul(1 - 2 * n).div(n * (2 * n + 1)));
  for (const x of [0.5, 3, 6.125].map(precise)) {
    const wanted = polynomial(coefficients, x.square()).mul(x).mul(2).div(PI.sqrt());
    assertClose(erf(x), wanted);
    assertClose(erfc(x), ONE.sub(wanted), 70);
  }
});

test('errors are counted in last places of the true value', () => {
  assert.equal(ulpsApart(f32, 1 + 2 ** -22, ONE), 2);
  assert.equal(ulpsApart(f32, 0, precise(3 * 2 ** -149)), 3);
  assert.equal(ulpsApart(f32, Infinity, precise(f32.greatest)), 1);
  assert.equal(ulpsApart(f32, 0, -0), Infinity);
  assert.equal(ulpsApart(f32, Number.NaN, ONE), Infinity);
  assert.deepEqual(
    [2049, 2051, 65520].map((x) => roundTo(f16, x)),
    [2048, 2052, Infinity],
  );
});
