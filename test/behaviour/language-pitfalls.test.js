// Mistakes that compilers and runtimes of this kind are known to make, each as the smallest case that would show it.
// biome-ignore-all lint: several cases are what a minifier writes
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { f32, f64, i32, inout, input, kernel, output, u32 } from 'offlane';
import { reflect } from '../../dist/spirv/reflect.js';
import { eachDevice, failure, scriptOf } from './support.js';

function runScript(device, body, env = {}) {
  const options = { env: { ...process.env, ...env }, encoding: 'utf8', timeout: 120_000 };
  return execFileSync(process.execPath, ['--input-type=module', '-e', scriptOf(device, body)], options);
}

eachDevice('pitfalls', (device) => {
  /** Runs the kernel with one more argument, an array of `length` elements, and gives that. */
  async function results(options, body, args = [], { range = 1, length = 1 } = {}) {
    const y = new (options.args.at(-1).element.arrayClass)(length);
    await device.run(kernel(options, body), range, [...args, y]);
    return [...y];
  }

  test('1. declarations merged into a loop header', async () => {
    const body = (k, y) => {
      for (var s = 0, i = 0; i < 3; i++) s += i;
      y[0] = s;
    };
    assert.deepEqual(await results({ args: [output(i32)] }, body), [3]);
  });

  test('2. a branch written with && and commas', async () => {
    const body = (k, a, y) => {
      let r = 0;
      let t = 0;
      a > 0 && ((r = 1), (t = 2));
      (y[0] = r), (y[1] = t);
    };
    assert.deepEqual(await results({ args: [i32, output(i32)] }, body, [5], { length: 2 }), [1, 2]);
    assert.deepEqual(await results({ args: [i32, output(i32)] }, body, [0], { length: 2 }), [0, 0]);
  });

  test('3. coverage counters', async () => {
    const body = (k, x, y) => {
      cov_1().f[0]++;
      const i = (cov_1().s[1]++, k.globalId.x);
      y[i] = i < 2 ? (cov_1().b[0][0]++, 2 * x[i]) : (cov_1().b[0][1]++, 0);
    };
    const args = [input(f32), output(f32)];
    assert.deepEqual(await results({ args }, body, [Float32Array.of(1, 2)], { range: 2, length: 2 }), [2, 4]);
  });

  test('4. a captured variable', async () => {
    const n = 3;
    const body = (k, y) => {
      for (let j = 0; j < k.n; j++) y[0] += 1;
    };
    assert.deepEqual(await results({ args: [inout(i32)], use: { n } }, body), [3]);
    assert.deepEqual(await results({ args: [output(i32)] }, (k, y) => (y[0] = n)), [3]);
  });

  test("5. a local with a constant's name", async () => {
    const body = (k, x, y) => {
      const n = k.n;
      y[k.globalId.x] = x[k.globalId.x] * n;
    };
    const options = { args: [input(f32), output(f32)], use: { n: 5 } };
    assert.deepEqual(await results(options, body, [Float32Array.of(1, 2)], { range: 2, length: 2 }), [5, 10]);
  });

  test('6. a remainder of integers', async () => {
    assert.deepEqual(await results({ args: [i32, output(f32)] }, (k, q, y) => (y[0] = 91 % q), [7]), [0]);
    assert.deepEqual(await results({ args: [f32, output(f32)] }, (k, q, y) => (y[0] = 91 % q), [7]), [0]);
  });

  test('7. an integer sum in an f32 kernel', async () => {
    const body = (k, y) => {
      let sum = 0;
      for (let j = 0; j < 10000; j++) sum += j;
      y[0] = sum;
    };
    assert.deepEqual(await results({ args: [output(f32)] }, body), [49995000]);
  });

  test('8. a scratch array and several results', async () => {
    const body = (k, y) => {
      const scratch = k.array(k.f32, 3);
      for (let j = 0; j < 3; j++) scratch[j] = j + 0.5;
      [y[2], y[1], y[0]] = scratch;
    };
    assert.deepEqual(await results({ args: [output(f32)] }, body, [], { length: 3 }), [2.5, 1.5, 0.5]);
  });

  test('10. whole literals divide as reals', async () => {
    assert.deepEqual(await results({ args: [output(f32)] }, (k, y) => (y[0] = 1 / 5)), [Math.fround(0.2)]);
  });

  test('11. integer division does not go through f32', async () => {
    const options = { args: [u32, u32, output(u32)], real: f32 };
    assert.deepEqual(await results(options, (k, a, b, y) => (y[0] = (a / b) >>> 0), [16777217, 1]), [16777217]);
  });

  test('12. truncated reals divide with their signs', async () => {
    const body = (k, a, b, y) => (y[0] = Math.trunc(Math.trunc(a) / Math.trunc(b)));
    assert.deepEqual(await results({ args: [f32, f32, output(i32)] }, body, [-9.5, 2.5]), [-4]);
  });

  test('13. floor division', async () => {
    const body = (k, a, b, y) => ([y[0], y[1]] = [Math.floor(a / b), Math.trunc(a / b)]);
    assert.deepEqual(await results({ args: [i32, i32, output(i32)] }, body, [-7, 2], { length: 2 }), [-4, -3]);
  });

  test('14. a constant keeps its f64 value', async () => {
    const body = (k, y) => {
      const c = 1 + 5e-8;
      y[0] = c;
    };
    assert.deepEqual(await results({ args: [output(f64)] }, body), [1 + 5e-8]);
  });

  test('15. the square of a negative number', async () => {
    const body = (k, x, e, y) => ([y[0], y[1]] = [Math.pow(x, 2), Math.pow(x, e)]);
    assert.deepEqual(await results({ args: [f32, f32, output(f32)] }, body, [-3, 2], { length: 2 }), [9, 9]);
  });

  test('16. f64 is needed only where it is used', async () => {
    const half = kernel({ args: [inout(f32)] }, (k, x) => (x[k.globalId.x] *= 0.5));
    const root = kernel({ args: [inout(i32)] }, (k, x) => (x[0] = Math.sqrt(x[0])));
    assert.deepEqual(
      [half, root].map((each) => reflect(each.toSpirv()).needs.f64),
      [false, true],
    );
    const x = Int32Array.of(2147395599);
    await device.run(root, 1, [x]);
    assert.equal(x[0], 46339);
  });

  test('17. || does not run its right side', async () => {
    const body = ({ globalId: { x: i } }, x, y) => (y[i] = i === 0 || x[i - 1] !== x[i]);
    const args = [input(i32), output(i32)];
    assert.deepEqual(await results({ args }, body, [Int32Array.of(4, 4, 5)], { range: 3, length: 3 }), [1, 0, 1]);
  });

  test('18. a loop up to and including its bound', async () => {
    const body = (k, y) => {
      for (let j = 0; j <= 2; j++) y[0] = j;
    };
    assert.deepEqual(await results({ args: [output(i32)] }, body), [2]);
  });

  test('19. a read does not see a later store', async () => {
    const a = Int32Array.of(1, 2);
    const body = (k, a) => {
      const t = a[0];
      a[0] = a[1] * 10;
      a[1] = t * 10;
    };
    await device.run(kernel({ args: [inout(i32)] }, body), 1, [a]);
    assert.deepEqual([...a], [20, 10]);
  });

  test('20. a barrier in a while loop', async () => {
    const body = (k, y) => {
      const sums = k.local(k.f32, 8);
      const lane = k.localId.x;
      sums[lane] = lane + 1;
      let half = 4;
      while (half >= 1) {
        k.barrier();
        if (lane < half) sums[lane] += sums[lane + half];
        half /= 2;
      }
      if (lane === 0) y[0] = sums[0];
    };
    assert.deepEqual(await results({ args: [output(f32)] }, body, [], { range: { global: 8, local: 8 } }), [36]);
  });

  test('21. a range that the group size does not divide', async () => {
    const body = (k, y) => {
      k.barrier();
      y[k.globalId.x] = 1;
    };
    const run = (range) => results({ args: [output(i32)] }, body, [], { range, length: 10 });
    await assert.rejects(run({ global: 10, local: 8 }), failure('INVALID_ARGUMENT'));
    assert.deepEqual(await run(10), Array(10).fill(1));
  });

  test('22. arguments are converted, never reinterpreted', async () => {
    const copy = kernel({ args: [f32, output(f32)] }, (k, a, y) => (y[0] = a));
    const y = new Float32Array(1);
    await device.run(copy, 1, [5, y]);
    assert.equal(y[0], 5);
    await assert.rejects(device.run(copy, 1, [5, new Float64Array(1)]), failure('INVALID_ARGUMENT'));
  });

  test('23. the cache tells callees apart, and hits in a new process', (context) => {
    const folder = mkdtempSync(join(tmpdir(), 'offlane-'));
    context.after(() => rmSync(folder, { recursive: true }));
    const script = async ({ offlane: { kernel, func, i32, inout }, device }) => {
      const bodies = { one: (k, x) => x + 1, two: (k, x) => x + 2 };
      const step = func({ args: [i32], returns: i32 }, bodies[process.env.CALLEE]);
      const y = Int32Array.of(10);
      await device.run(
        kernel({ args: [inout(i32)], use: { step } }, (k, y) => (y[0] = k.step(y[0]))),
        1,
        [y],
      );
      console.log(String(y[0]));
    };
    const run = (CALLEE) => runScript(device, script, { CALLEE, OFFLANE_CACHE: folder }).split('\n')[0];
    const entries = () => readdirSync(folder).map((name) => [name, statSync(join(folder, name)).ino]);
    assert.equal(run('one'), '11');
    const written = entries();
    assert.notDeepEqual(written, []);
    assert.equal(run('one'), '11');
    assert.deepEqual(entries(), written);
    assert.equal(run('two'), '12');
  });

  test('24. a view that outlives its memory', () => {
    const array = device.alloc(f32, Float32Array.of(1, 2, 3, 4), { kind: 'shared' });
    const part = array.subarray(1, 3);
    const { view } = part;
    array.dispose();
    assert.throws(() => part.view, failure('DISPOSED'));
    view.fill(7);
    assert.deepEqual([...view], [7, 7]);
  });

  test('25. a script that disposes of nothing exits', () => {
    const script = async ({ offlane: { kernel, i32, output }, device }) => {
      await device.run(
        kernel({ args: [output(i32)] }, (k, y) => (y[0] = 1)),
        1,
        [device.alloc(i32, 1)],
      );
      console.log('finished');
    };
    assert.match(runScript(device, script), /^finished$/m);
  });
});

test('9. the CPU runs a kernel with no compiler, no Python and no GPU', () => {
  const { dependencies, scripts } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url)));
  assert.deepEqual(Object.keys(dependencies), ['koffi']);
  assert.deepEqual(
    Object.keys(scripts).filter((name) => name.endsWith('install')),
    [],
  );
  const script = async ({ offlane: { kernel, i32, output }, device }) => {
    const y = new Int32Array(1);
    await device.run(
      kernel({ args: [output(i32)] }, (k, y) => (y[0] = 9)),
      1,
      [y],
    );
    console.log(String(y[0]));
  };
  assert.match(
    runScript({ id: 'host:0' }, script, { PATH: '', OFFLANE_HOST_CODE: '', ONEAPI_DEVICE_SELECTOR: 'host:*' }),
    /^9$/m,
  );
});
