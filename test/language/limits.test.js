// Short sources that stand for something vast, and deep ones.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { f32, inout, kernel, selectDevice, struct } from 'offlane';

const repeat = (count, text) => Array.from({ length: count }, (_, n) => text(n)).join('');
const define = (text, use) =>
  kernel({ args: [inout(f32)], use }, new Function('k', 'y', `const i = k.globalId.x; ${text}`));
const refuses = (text, message, use) => assert.throws(() => define(text, use), { code: 'INVALID_KERNEL', message });
const wrapped = (count, wrap, core) => Array.from({ length: count }).reduce(wrap, core);

test('source may nest almost a thousand levels, and no deeper', async () => {
  const sum = (terms) => `y[0] = ${repeat(terms, () => 'i + ')} 1`;
  const y = Float32Array.of(0);
  await selectDevice('host').run(define(sum(980)), { global: 1, offset: 2 }, [y]);
  assert.equal(y[0], 1961);
  const tooDeep = /nested too deeply to compile: the limit is 1000 levels/;
  refuses(sum(1001), tooDeep);
  refuses(`${repeat(1001, () => 'if (i) ')} y[0] = 1`, tooDeep);
  refuses(`y[0] = ${'y['.repeat(1001)}0${']'.repeat(1001)}`, tooDeep);
  refuses('const o = { a: 1 }; o.a = o; k.print(o)', tooDeep);
});

test('calls and lists that multiply meet the limit on steps', () => {
  const tooLarge = /takes over 1000000 steps to compile/;
  refuses(
    `const f0 = (v) => v + i; ${repeat(40, (n) => `const f${n + 1} = (v) => f${n}(f${n}(v));`)} y[0] = f40(i)`,
    tooLarge,
  );
  refuses(`const a0 = [i]; ${repeat(40, (n) => `const a${n + 1} = [...a${n}, ...a${n}];`)}`, tooLarge);
  refuses('const all = [...k.local(k.u8, 2 ** 24)]', tooLarge);
});

test('a constant cannot grow without end', () => {
  refuses(`let s = 'x'; ${'s += s;'.repeat(40)}`, /over 65536 characters/);
  refuses(`let n = 3n; ${'n *= n;'.repeat(40)}`, /over 65536 bits/);
});

test('`use` has limits on its depth and on its values', () => {
  refuses('', /over 64 levels deep/, { deep: wrapped(20_000, (inner) => [inner], 'x') });
  refuses('', /over 100000 values/, { shared: wrapped(40, (inner) => [inner, inner], 'x') });
  refuses('', /use.sparse\[0\] is undefined/, { sparse: Array(2 ** 32 - 1) });
});

test('a struct has limits on its depth and on its size', () => {
  const code = 'INVALID_ARGUMENT';
  assert.equal(wrapped(255, (inner) => struct({ inner }), f32).size, 4);
  assert.throws(() => wrapped(256, (inner) => struct({ inner }), f32), { code, message: /nest 255 deep/ });
  assert.throws(() => wrapped(40, (a) => struct({ a, b: a }), f32), { code, message: /the limit is 1048576/ });
});
