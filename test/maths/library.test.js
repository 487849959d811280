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
import { FORMATS } from './support/formats.js';
import { sampleRows, typesOf, worstOf } from './support/sweep.js';

const SAMPLES = Number(process.env.OFFLANE_MATHS_SAMPLES ?? 40);

const FUSING = { fuses: true, hasTables: false };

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
    const math = (name, result, types, values) => {
      return name === 'fma' ? EXACT.fma.value(format, ...values) : libraryFunction(name, result, types);
    };
    for (const [name, entry] of Object.entries(APPROXIMATE)) {
      const func = copyOf(name, format, FUSING);
      for (const instruction of instructionsOf(func.blocks).filter(({ op }) => op === 'mad')) {
        Object.assign(instruction, { op: 'math', attributes: { name: 'fma' } });
      }
      const interpreter = new Interpreter({ math });
      const rows = sampleRows(entry, format, SAMPLES, name).slice(-SAMPLES);
      const worst = worstOf(
        name,
        format,
        rows,
        rows.map((row) => interpreter.call(func, row)),
      );
      assert.ok(worst.ulps <= entry.bound, `${name}: ${inspect(worst)}`);
    }
  });
}
