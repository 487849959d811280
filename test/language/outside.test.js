// What outside names cost, and what happens where scopes cannot be read. test/behaviour has what they mean.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { Session } from 'node:inspector';
import { mock, test } from 'node:test';
import { runInThisContext } from 'node:vm';
import { bool, f32, f64, i64, kernel, output, resultTypeOf, struct } from 'offlane';
import { currentKernel } from '../../dist/language/kernel.js';
import { count, STEP, step } from '../behaviour/language/counter.js';

const define = (body) => kernel({ args: [output(f64)] }, body);
const runScript = (text) =>
  execFileSync(process.execPath, ['--input-type=module', '-e', text], { encoding: 'utf8' }).trimEnd().split('\n');

/** Whether a launch still asks the inspector, once the kernel has been launched many times. */
function isCompared(made, launches = 5) {
  for (let launch = 0; launch < launches; launch++) currentKernel(made);
  const post = mock.method(Session.prototype, 'post');
  currentKernel(made);
  post.mock.restore();
  return post.mock.callCount() > 0;
}

test('a variable that its script never assigns again is not compared', () => {
  const reading = (text) =>
    define(runInThisContext(`((parameter) => { ${text}; return (k, y) => { y[0] = x; }; })(1)`));
  const constants = ['const x = 1', 'let x = 1', 'var x = 1', 'let x = 1; { let x; x = 2; }', 'var x = 1; (x) => x++'];
  for (const text of constants) assert.equal(isCompared(reading(text)), false, text);
  const variables = [
    'let x = 1; () => x++',
    'let x = 1; () => ([{ x }] = [])',
    'let x = 1; () => { for (x of []); }',
    'var x = 1; var x = 2',
    'for (const each of [1]) var x = each',
    'let x = 1; (text) => eval(text)',
  ];
  for (const text of variables) assert.equal(isCompared(reading(text)), true, text);
  // Judging an import takes the text of more modules than the first budget allows.
  assert.equal(
    isCompared(
      define((_, y) => y.fill(step(STEP))),
      300,
    ),
    false,
  );
  assert.equal(
    isCompared(
      define((_, y) => y.fill(count)),
      300,
    ),
    true,
  );
});

test('only what a kernel has read makes it compile again, and it keeps its latest versions', async () => {
  const settings = { used: 0, unused: 0 };
  const made = kernel({ name: 'dial', args: [output(f64)] }, (_, y) => y.fill(settings.used));
  const first = currentKernel(made);
  settings.unused++;
  assert.equal(currentKernel(made), first);
  settings.used = 1;
  assert.notEqual(currentKernel(made), first);
  settings.used = 0;
  assert.equal(currentKernel(made), first);
  for (settings.used = 2; settings.used < 10; settings.used++) currentKernel(made);
  const [{ message }] = await once(process, 'warning');
  assert.match(message, /^kernel dial has been compiled 8 more times because `settings.used` keeps changing\. Pass it/);
});

test('a kernel that writes to anything outside itself is refused', () => {
  let total = 0;
  const [table, list, object] = [new Float32Array(2), [{ x: 1 }], { x: 1 }];
  class Tally {
    static count = 0;
    #own = 0;
    add() {
      return ++this.#own;
    }
  }
  const tally = new Tally();
  const writes = {
    total: () => total++,
    table: () => table.fill(1),
    list: () => list.reverse().fill(0),
    'list[0]': () => list[0].x++,
    object: () => Object.assign(object, { y: 1 }),
    tally: () => tally.add(),
    Tally: () => Tally.count++,
  };
  for (const [name, write] of Object.entries(writes)) {
    const isRefusal = ({ code, message }) =>
      code === 'INVALID_KERNEL' && message.includes(`\`${name}\` is from outside the kernel, which cannot change it`);
    assert.throws(() => define(() => write()), isRefusal, name);
  }
});

test('an error in a function from outside names its line, and the call that led there', () => {
  const overwrite = (array) => array.fill(Date.now());
  assert.throws(
    () => define((_, y) => overwrite(y)),
    /function overwrite: `Date`.*\n.*Date\.now.*\n +\^{4}\n {2}at .*outside\.test\.js:\d+:\d+\nkernel: this call leads there\n.*overwrite\(y\)/,
  );
});

test('a kernel with no outside name does not load the inspector', () => {
  const lines = runScript(`
    import { f64, kernel, output } from 'offlane';
    const report = () => console.log(process.moduleLoadList.includes('NativeModule inspector'));
    const [args, SCALE] = [[output(f64)], 2];
    kernel({ args, use: { root: (x) => Math.sqrt(x) } }, (k, y) => { y[0] = k.root(y.length) ?? undefined; });
    report();
    kernel({ args }, (k, y) => { y[0] = SCALE; });
    report();`);
  assert.deepEqual(lines, ['false', 'true']);
});

test('where scopes cannot be read, the error gives a line for use, and that line works', () => {
  const lines = runScript(`
    import { Session } from 'node:inspector';
    import { f64, kernel, output, selectDevice } from 'offlane';
    Session.prototype.connect = () => { throw new Error('not implemented'); };
    async function attempt(use, body) {
      const y = new Float64Array(1);
      try { await selectDevice('host').run(kernel({ args: [output(f64)], use }, body), 1, [y]); console.log(y[0]); }
      catch ({ message }) { console.log(message.split('\\n')[0].replace(/.*scopes\\. /, '')); }
    }
    const SCALE = 3, twice = (x) => 2 * x, scaled = (x) => SCALE * x, scaledBy = (x, scale) => scale * x;
    function factorial(n) { return n ? n * factorial(n - 1) : 1; }
    class Size { #side; constructor(side) { this.#side = side; } get side() { return this.#side; } grown() { return new Size(this.#side + 1); } }
    class Cube extends Size { get volume() { return super.grown().side ** 3; } }
    const __vite_ssr_import_1__ = { twice };
    await attempt({}, (k, y) => { y[0] = twice(1); });
    await attempt({}, (k, y) => { y[0] = (0, __vite_ssr_import_1__.twice)(1); });
    await attempt({ scaled }, (k, y) => { y[0] = k.scaled(1); });
    await attempt({ twice, scaledBy, SCALE, factorial, Cube }, (k, y) => {
      y[0] = k.twice(1) + k.scaledBy(10, k.SCALE) + k.factorial(5) + new k.Cube(9).volume;
    });`);
  const useLine = 'Add `use: { twice }` to the options, and write k.twice';
  assert.deepEqual(lines, [useLine, useLine, 'Pass it to this function as a parameter', '1152']);
});

test('resultTypeOf says what a plain function gives, and follows what it captures', () => {
  let limit = 1;
  const gives = (work) => resultTypeOf(work, [f32, i64]);
  const clipped = (x) => (typeof limit === 'number' ? x > limit : x);
  assert.deepEqual([clipped, (x) => x * 2, (_, n) => n + 1n, () => {}].map(gives), [bool, f64, i64, undefined]);
  assert.equal(gives((x) => ({ x, isBig: x > 1 })).name, struct({ x: f64, isBig: bool }).name);
  limit = null;
  assert.equal(gives(clipped), f64);
  assert.throws(() => gives(() => 'text'), { code: 'INVALID_KERNEL', message: /gives a string/ });
  assert.throws(() => gives(3), { code: 'INVALID_ARGUMENT', message: /3 is not a function/ });
});
