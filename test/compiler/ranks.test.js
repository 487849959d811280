import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, inout, input, kernel, output } from 'offlane';
import { lowerModule } from '../../dist/compiler/lower.js';
import { optionsOf, USUAL_LOWERING } from '../../dist/compiler/variants.js';
import { instructionsOf } from '../../dist/ir/edit.js';
import { reflect } from '../../dist/spirv/reflect.js';
import { sourceOf, TARGET } from '../support/interpreted.js';

/** How often the usual variant has an operation. */
function countsOf(args, body) {
  const source = sourceOf(kernel({ args }, body).toSpirv());
  const instructions = instructionsOf(lowerModule(source, TARGET, optionsOf(USUAL_LOWERING)).kernels[0].func.blocks);
  return (...ops) => instructions.filter(({ op }) => ops.includes(op)).length;
}

test("a stencil's checks are proved, and the last axis costs no product", () => {
  const count = countsOf([input(f32, 2), output(f32, 2)], ({ globalId: { x, y } }, from, to) => {
    if (x > 0 && x < from.shape[1] - 1) to[y][x] = from[y][x - 1] + from[y][x + 1];
  });
  assert.deepEqual([count('fault'), count('mul'), count('load')], [0, 2, 2]);
});

test("an update of a work-item's own element is a plain store", () => {
  const count = countsOf([inout(f32, 2)], ({ globalId: { x, y } }, matrix) => {
    matrix[y][x] *= 2;
  });
  assert.deepEqual([count('fault', 'atomic', 'compareExchange'), count('store')], [0, 1]);
});

test('an input that is read only where the output is written may be that output', () => {
  const negate = kernel({ args: [input(f32, 2), output(f32, 2)] }, ({ globalId: { x, y } }, from, to) => {
    to[y][x] = -from[y][x];
  });
  assert.deepEqual(reflect(negate.toSpirv()).entryPoints[0].signature.args[0].inPlace.with, [1]);
});
