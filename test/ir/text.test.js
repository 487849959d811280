import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseFunc, parseModule } from '../../dist/ir/text/parse.js';
import { printModule } from '../../dist/ir/text/print.js';
import { verifyFunc, verifyModule } from '../../dist/ir/verify.js';

test('a module prints as it was written', () => {
  const text = `global @table: constant* size=8 alignment=4 exported bytes="0100000002000000"
global @"a pointer": global* size=8 alignment=8 address(0, @table, 4)
func @half(%0: f32): f32 {
  %1: f32 = fmul %0, 0.5 {precision=strict}
  return %1
}
kernel @main(%0: global*, %1: i32 [0, 100]) {
  %2: f32 = call -0 {callee=@half}
  printf %2, i8(-1) {format="%f and \\"%d\\"\\n"}
  jump b1(0, true)
b1(%3: i32, %4: bool):
  %5: i32 = load @table {volatile}
  %6: i32 = add %3, %5 {noSignedWrap}
  %7: bool = slt %6, %1
  branch %7, b1(%6, false), b2
b2:
  store %0, f64(NaN)
  exit
}`;
  const module = parseModule(text);
  verifyModule(module);
  assert.equal(printModule(module), text);
});

test('the parser quotes the line that it cannot read', () => {
  assert.throws(
    () => parseFunc('func @f() {\n%a: i32 = frobnicate\n}'),
    /unknown operation frobnicate in "%a: i32 = frob/,
  );
  assert.throws(() => parseFunc('func @f(%p: global*) {\nstore %p, 1\n}'), /1 needs a type/);
});

const INVALID = {
  'its types do not fit': '%a: i32 = add %x, i64(1)\nreturn',
  'it breaks a rule': '%a: i64 = trunc %x\nreturn',
  'it lacks the attribute scope': 'barrier\nreturn',
  'does not dominate': 'branch %c, one, two\none:\n%a: i32 = add %x, 1\njump two\ntwo:\n%b: i32 = add %a, 1\nreturn',
  'arguments do not fit': 'jump next(%c)\nnext(%n: i32):\nreturn',
  'its return is malformed': 'return %x',
};

for (const [problem, body] of Object.entries(INVALID)) {
  test(`the verifier reports "${problem}"`, () => {
    assert.throws(() => verifyFunc(parseFunc(`func @f(%x: i32, %c: bool) {\n${body}\n}`)), new RegExp(problem));
  });
}
