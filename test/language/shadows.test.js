// biome-ignore-all lint: the cases are written in the styles under test
// What a program gives a meaning of its own must keep that meaning in a kernel, or be refused.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { f64, kernel, output, selectDevice } from 'offlane';
import { map } from 'offlane/algorithms';

const device = selectDevice('host');

async function resultOf(body, use) {
  const y = new Float64Array(1);
  await device.run(kernel({ args: [output(f64)], use }, body), 1, [y]);
  return y[0];
}

test("a name of JavaScript's own may be declared anew, even if a function has no other outside name", async () => {
  const Math = { sqrt: (x) => -x };
  function isFinite(x) {
    return x < 1;
  }
  assert.equal(await resultOf((_, y) => y.fill(Math.sqrt(4))), -4);
  assert.equal(await resultOf((_, y) => y.fill(isFinite(2) ? 1 : 2)), 2);
  assert.equal(await resultOf((k, y) => y.fill(k.root(9)), { root: (x) => Math.sqrt(x) }), -9);
  assert.deepEqual(await map(Float64Array.of(4), (x) => Math.sqrt(x), { device }), Float64Array.of(-4));
});

test('a file that only uses those names does not load the inspector', () => {
  const script = fileURLToPath(new URL('only-built-ins.js', import.meta.url));
  assert.equal(execFileSync(process.execPath, [script], { encoding: 'utf8' }), '3 false\n');
});

test('a table that clamps keeps its class', async () => {
  const levels = Uint8ClampedArray.of(1, 2);
  const body = (_, y) => y.fill(levels.map((level) => level * 200)[1] + (levels instanceof Uint8ClampedArray));
  assert.equal(await resultOf(body), 256);
});

test('what would call a method that a kernel cannot see is refused', () => {
  class Vector extends Float32Array {}
  class Stack extends Array {}
  class Pair {
    *[Symbol.iterator]() {}
    static [Symbol.hasInstance] = () => true;
  }
  const [vector, stack, pair, gappy] = [new Vector(3), Stack.of(1), new Pair(), [1, , 3]];
  const cases = [
    [() => vector.at(0), /`vector` is an array of the class Vector.*Array\.from/],
    [() => stack.at(0), /`stack` is an array of the class Stack/],
    [() => Array.from(pair).length, /Symbol\.iterator/],
    [() => new Float32Array(pair).length, /Symbol\.iterator/],
    [() => ({}) instanceof Pair, /Symbol\.hasInstance/],
    [() => gappy.reduce((count) => count + 1, 0), /holes/],
  ];
  for (const [read, message] of cases)
    assert.throws(() => kernel({ args: [output(f64)] }, (_, y) => y.fill(read())), { code: 'INVALID_KERNEL', message });
});
