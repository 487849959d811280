// The shape of the library's code, and its bounds under both meanings of `mad`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { cloneFunc, instructionsOf } from '../../dist/ir/edit.js';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { optimiseFunc } from '../../dist/ir/passes/optimise.js';
import { libraryFunction } from '../../dist/maths/library.js';
import { APPROXIMATE } from './support/approximate.js';
import { EXACT } from './support/exact.js';
import { exactCases } from './support/exact-cases.js';
import { FORMATS } from './support/formats.js';
import { sampleRows, typesOf, worstOf } from './support/sweep.js';

const SAMPLES = Number(process.env.OFFLANE_MATHS_SAMPLES ?? 40);

const FUSING = { fuses: true, hasTables: false, hasEstimates: false };
const ESTIMATING = { ...FUSING, hasEstimates: true };

const flushed = (format, x) => (Math.abs(x) < 2 ** (1 - format.maxExponent) ? x * 0 : x);

/** An exact result stays so. Any other is off by this share, to one side. */
const spoilt = (value, share) => Math.fround(Math.fround(value) === value ? value : value * (1 + share));

/** A GPU's estimates, about as poor as its maker allows. */
function estimatesOf(format, side) {
  return {
    reciprocal_estimate(x) {
      const exact = flushed(format, 1 / flushed(format, x));
      return format === FORMATS.f32 ? spoilt(exact, side * 2 ** -25) : exact * (1 + side * 2 ** -19);
    },
    exp2_estimate: (x) => flushed(FORMATS.f32, spoilt(2 ** x, side * 1.5 * 2 ** -24)),
    log2_estimate: (x) => Math.fround(Math.log2(x) + side * 2 ** -22 * Math.max(1, Math.abs(Math.log2(x)))),
    unit_clamp: (x) => Math.min(Math.max(x, 0), 1) || 0,
  };
}

/** Runs a function as a target would that fuses every `mad`. */
function fusingRunner(name, format, features, estimates = {}) {
  const math = (called, result, types, values) => {
    if (called === 'fma') return EXACT.fma.value(format, ...values);
    return estimates[called]?.(...values) ?? libraryFunction(called, result, types);
  };
  const func = copyOf(name, format, features);
  for (const instruction of instructionsOf(func.blocks).filter(({ op }) => op === 'mad')) {
    Object.assign(instruction, { op: 'math', attributes: { name: 'fma' } });
  }
  const interpreter = new Interpreter({ math });
  return (row) => interpreter.call(func, row);
}

function copyOf(name, format, features) {
  return cloneFunc(libraryFunction(name, format.name, typesOf(APPROXIMATE[name].operands, format), features));
}

function optimised(name, format) {
  const func = copyOf(name, format);
  optimiseFunc(func);
  return func;
}

test('the common functions have no branch, but for rare arguments', () => {
  const straight = 'acos asin atan cosh cospi erf erfc exp exp10 exp2 expm1 rsqrt sinh sinpi tanh';
  const withRarePath = 'acosh asinh atan2 atanh cbrt cos hypot log log10 log1p log2 powr rootn sin tan';
  // One for the logarithm's rare arguments, and one around the rules for signs and infinities, or the small powers.
  const withTwoRarePaths = 'pow pown';
  for (const format of [FORMATS.f32, FORMATS.f64]) {
    for (const [branches, names] of [straight, withRarePath, withTwoRarePaths].entries()) {
      for (const name of names.split(' ')) {
        const found = optimised(name, format).blocks.filter(({ terminator }) => terminator.kind === 'branch');
        assert.ok(found.length <= branches, `${name} of ${format.name} has ${found.length} branches`);
      }
    }
  }
});

test('the approximate functions of f32 compute in 32 bits', () => {
  for (const name of Object.keys(APPROXIMATE)) {
    const wide = instructionsOf(optimised(name, FORMATS.f32).blocks).filter(({ type }) => type.endsWith('64'));
    assert.equal(wide.length, 0, `${name} has ${wide.map(({ op }) => op)}`);
  }
});

test('an unknown function, or one of the wrong type, is absent', () => {
  assert.equal(libraryFunction('constructor', 'f32', ['f32']), undefined);
  assert.equal(libraryFunction('exp', 'i32', ['i32']), undefined);
});

// WebAssembly does not fuse on every engine, so this is what covers that case on any machine.
for (const format of [FORMATS.f32, FORMATS.f64]) {
  test(`the functions of ${format.name} keep their bounds where mad is fused`, () => {
    for (const [name, entry] of Object.entries(APPROXIMATE)) {
      const rows = sampleRows(entry, format, SAMPLES, name).slice(-SAMPLES);
      const worst = worstOf(name, format, rows, rows.map(fusingRunner(name, format, FUSING)));
      assert.ok(worst.ulps <= entry.bound, `${name}: ${inspect(worst)}`);
    }
  });

  test(`the functions of ${format.name} keep their bounds and special values on a GPU's estimates`, () => {
    for (const name of 'atan atan2 cbrt erf erfc exp exp10 exp2 log log1p pow tan tanh'.split(' ')) {
      const entry = APPROXIMATE[name];
      const rows = sampleRows(entry, format, SAMPLES, name);
      for (const side of [-1, 1]) {
        const worst = worstOf(
          name,
          format,
          rows,
          rows.map(fusingRunner(name, format, ESTIMATING, estimatesOf(format, side))),
        );
        assert.ok(worst.ulps <= entry.bound, `${name}: ${inspect(worst)}`);
      }
    }
  });

  test(`a subnormal ${format.name} over a small one keeps its angle on a GPU's estimates`, () => {
    const least = 2 ** format.leastExponent;
    const rows = [1, 3, 1001, 71_171].flatMap((count) =>
      [1.5, 1.75, 1.9375].map((run) => [count * least, run * 2 ** -40]),
    );
    const worst = worstOf(
      'atan2',
      format,
      rows,
      rows.map(fusingRunner('atan2', format, ESTIMATING, estimatesOf(format, 1))),
    );
    assert.ok(worst.ulps <= APPROXIMATE.atan2.bound, inspect(worst));
  });

  test(`whole cubes and powers of ${format.name} stay exact on a GPU's estimates`, () => {
    for (const name of ['cbrt', 'pow']) {
      const run = fusingRunner(name, format, ESTIMATING, estimatesOf(format, 1));
      const wrong = exactCases(format)[name].filter((row) => run(row.slice(0, -1)) !== row.at(-1));
      assert.deepEqual(wrong, []);
    }
  });
}
