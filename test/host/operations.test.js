// Every pure operation, as a vector, as a scalar and mixed, against the IR's own definition.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { evaluatorOf, readScalar, writeScalar } from '../../dist/ir/evaluate.js';
import { compile, emitters } from './support.js';

const INTEGERS = [0n, 1n, -1n, 2n, 7n, -7n, 31n, 32n, 63n, 65n, 0x12345679n, 2n ** 31n - 1n, -(2n ** 31n)];
const FLOATS = [
  0,
  -0,
  1,
  -1,
  0.5,
  -0.5,
  1.5,
  2.5,
  -2.5,
  1e-40,
  3.7,
  2 ** 31,
  -(2 ** 31) - 300,
  2 ** 32,
  2 ** 63,
  2e19,
  -1e30,
];
const VALUES = {
  i32: INTEGERS,
  i64: [...INTEGERS, 2n ** 32n, 2n ** 53n + 1n, 2n ** 62n + 2n ** 38n + 1n, 2n ** 63n - 1n, -(2n ** 63n)],
  f32: [...FLOATS, Infinity, -Infinity, Number.NaN].map(Math.fround),
  f64: [...FLOATS, 2 ** 31 - 0.5, 5e-324, 1e300, Infinity, -Infinity, Number.NaN],
};

function cases(ops, types, arity, resultsOf = (type) => [type]) {
  const each = (op) => types.flatMap((type) => resultsOf(type).map((result) => ({ op, type, arity, result })));
  return ops.split(' ').flatMap(each);
}

const [ints, floats] = [
  ['i32', 'i64'],
  ['f32', 'f64'],
];
const CASES = [
  ...cases('add sub mul sdiv udiv srem urem smin smax umin umax and or xor shl lshr ashr', ints, 2),
  ...cases('clz ctz popcount', ints, 1),
  ...cases('eq ne slt sle ult ule', ints, 2, () => ['bool']),
  ...cases('fadd fsub fmul fdiv copysign fmin fmax fminimum fmaximum', floats, 2),
  ...cases('fneg fabs sqrt floor ceil ftrunc rint', floats, 1),
  ...cases('feq fne flt fle', floats, 2, () => ['bool']),
  ...cases('signedToFloat unsignedToFloat', ints, 1, () => floats),
  ...cases('floatToSigned floatToUnsigned', floats, 1, () => ints),
  ...cases('zext sext', ['i32'], 1, () => ['i64']),
  ...cases('trunc', ['i64'], 1, () => ['i32']),
  ...cases('fext', ['f32'], 1, () => ['f64']),
  ...cases('fround', ['f64'], 1, () => ['f32']),
  ...cases('bitcast', ints, 1, (type) => [type.replace('i', 'f')]),
];

/** The IR leaves these open. */
function isUnspecified({ op, type }, a, b) {
  if (/div$|rem$/.test(op) && type.startsWith('i'))
    return b === 0n || (op.startsWith('s') && b === -1n && a === VALUES[type].at(-1));
  return /^(fmin|fmax)$/.test(op) ? a === 0 && b === 0 : op === 'copysign' && Number.isNaN(b);
}

/** Operands come by work-item, or by group, which makes them uniform. Results go to one cell of 8 bytes each. */
const FORMS = [
  ['globalId', 'globalId'],
  ['globalId', 'groupId'],
  ['groupId', 'groupId'],
];

function kernelOf(type, ofType) {
  const lines = [`kernel @operations(%out: global*, %as: global*, %bs: global*) {`];
  for (const id of ['globalId', 'groupId']) {
    lines.push(`%${id}: i64 = builtin {name=${id} axis=0}`, `%${id}At: i64 = shl %${id}, 3`);
    for (const name of ['a', 'b']) {
      lines.push(
        `%${name}${id}At: global* = offset %${name}s, %${id}At`,
        `%${name}${id}: ${type} = load %${name}${id}At`,
      );
    }
  }
  lines.push(`%rowAt: i64 = mul %globalId, ${8 * ofType.length * FORMS.length}`, '%row: global* = offset %out, %rowAt');
  for (const [index, { op, arity, result }] of ofType.entries()) {
    for (const [form, [first, second]] of FORMS.entries()) {
      const cell = index * FORMS.length + form;
      lines.push(`%r${cell}: ${result} = ${op} ${[`%a${first}`, `%b${second}`].slice(0, arity).join(', ')}`);
      if (result === 'bool') lines.push(`%s${cell}: i64 = select %r${cell}, i64(5), i64(9)`);
      lines.push(
        `%p${cell}: global* = offset %row, ${8 * cell}`,
        `store %p${cell}, %${result === 'bool' ? 's' : 'r'}${cell}`,
      );
    }
  }
  return [...lines, 'return', '}'].join('\n');
}

function cellsOf(type, values) {
  const view = new DataView(new ArrayBuffer(8 * values.length));
  for (const [index, value] of values.entries()) writeScalar(view, 8 * index, type, value);
  return new Uint8Array(view.buffer);
}

function check(run, type, ofType) {
  const values = VALUES[type];
  const as = values.flatMap(() => values);
  const bs = values.flatMap((value, index) =>
    values.map((_, other) => (other === 0 ? value : values[(index + other) % values.length])),
  );
  const out = new DataView(new ArrayBuffer(8 * as.length * ofType.length * FORMS.length));
  run({ global: [as.length], local: [values.length] }, [
    new Uint8Array(out.buffer),
    cellsOf(type, as),
    cellsOf(type, bs),
  ]);
  let cell = 0;
  for (let item = 0; item < as.length; item++) {
    const ids = { globalId: item, groupId: Math.floor(item / values.length) };
    for (const each of ofType) {
      for (const [first, second] of FORMS) {
        const [a, b] = [as[ids[first]], bs[ids[second]]];
        const stored = readScalar(out, 8 * cell++, each.result === 'bool' ? 'i64' : each.result);
        const actual = each.result === 'bool' ? BigInt(stored === 5n) : stored;
        const expected = evaluatorOf(each.op, each.result, type)(a, b);
        if (Object.is(actual, expected) || isUnspecified(each, a, b)) continue;
        assert.fail(
          `${each.op} ${type} to ${each.result} of ${a} and ${b}, by ${first} and ${second}: ${actual}, not ${expected}`,
        );
      }
    }
  }
}

for (const emitter of emitters) {
  test(`every operation means what the IR says: ${emitter.title}`, { skip: emitter.skip }, () => {
    const byType = Object.keys(VALUES).map((type) => [type, CASES.filter((each) => each.type === type)]);
    const runs = compile(
      emitter,
      byType.map(([type, ofType]) => kernelOf(type, ofType)),
    );
    for (const [index, [type, ofType]] of byType.entries()) check(runs[index], type, ofType);
  });
}
