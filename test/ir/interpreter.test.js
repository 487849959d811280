import assert from 'node:assert/strict';
import { test } from 'node:test';
import { evaluatorOf } from '../../dist/ir/evaluate.js';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { parseFunc } from '../../dist/ir/text/parse.js';

test('operations give the right answers at their edges', () => {
  const cases = [
    ['add', 'i8', 'i8', [127n, 1n], -128n],
    ['udiv', 'i32', 'i32', [-1n, 2n], 0x7fffffffn],
    ['srem', 'i32', 'i32', [-7n, 2n], -1n],
    ['lshr', 'i16', 'i16', [-1n, 17n], 0x7fffn],
    ['clz', 'i64', 'i64', [0n], 64n],
    ['ctz', 'i32', 'i32', [-0x80000000n], 31n],
    ['ult', 'bool', 'i64', [1n, -1n], 1n],
    ['rint', 'f64', 'f64', [-2.5], -2],
    ['rint', 'f64', 'f64', [-0.5], -0],
    ['fmin', 'f32', 'f32', [NaN, 1], 1],
    ['fminimum', 'f32', 'f32', [0, -0], -0],
    ['floatToSigned', 'i64', 'f64', [1e30], 2n ** 63n - 1n],
    ['floatToUnsigned', 'i8', 'f32', [-3], 0n],
    // Rounding to f64 first would make this a tie, and round it down.
    ['signedToFloat', 'f32', 'i64', [2n ** 60n + 2n ** 36n + 1n], 2 ** 60 + 2 ** 37],
    ['bitcast', 'i32', 'f32', [-2], -0x40000000n],
  ];
  for (const [op, result, from, operands, expected] of cases) {
    assert.equal(evaluatorOf(op, result, from)(...operands), expected, `${op} ${operands}`);
  }
});

test('work-items see one another through local memory, after a barrier', () => {
  const func = parseFunc(`
    global @tile: local* size=4 alignment=1
    kernel @reverse(%data: global*) {
      %global: i64 = builtin {name=globalId axis=0}
      %local: i64 = builtin {name=localId axis=0}
      %place: global* = offset %data, %global
      %value: i8 = load %place
      %mine: local* = offset @tile, %local
      store %mine, %value
      barrier {scope=group}
      %opposite: i64 = sub 3, %local
      %theirs: local* = offset @tile, %opposite
      %other: i8 = load %theirs
      store %place, %other
      return
    }`);
  const data = Uint8Array.of(1, 2, 3, 4, 5, 6, 7, 8);
  new Interpreter().launch(func, { global: [8], local: [4] }, [data]);
  assert.deepEqual([...data], [4, 3, 2, 1, 8, 7, 6, 5]);
  assert.throws(() => new Interpreter().launch(func, { global: [12], local: [4] }, [data]), /outside every object/);
});

test('the math hook may give a value or a function', () => {
  const twice = parseFunc('func @twice(%x: f64): f64 {\n%y: f64 = fadd %x, %x\nreturn %y\n}');
  const func = parseFunc(
    'func @f(%x: f64): f64 {\n%a: f64 = math %x {name=exp2}\n%b: f64 = math %a {name=twice}\nreturn %b\n}',
  );
  const math = (name, _result, _types, [x]) => (name === 'exp2' ? 2 ** x : twice);
  assert.equal(new Interpreter({ math }).call(func, [3]), 16);
});
