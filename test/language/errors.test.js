import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { f32, func, i32, inout, input, kernel, output, struct } from 'offlane';

const thisFile = fileURLToPath(import.meta.url);
const ownLines = readFileSync(thisFile, 'utf8').split('\n');

function messageOf(define) {
  try {
    define();
  } catch (error) {
    assert.equal(error.code, 'INVALID_KERNEL', error.stack);
    return error.message;
  }
  return assert.fail('it was accepted');
}

/** The place of `text` on the first line of this file that starts with `start`. */
function placeOf(start, text) {
  const line = ownLines.findIndex((each) => each.trimStart().startsWith(start));
  return `${thisFile}:${line + 1}:${ownLines[line].indexOf(text) + 1}`;
}

test('an error quotes the source, with a caret and the place in the file', () => {
  const scale = new Date();
  const define = () =>
    kernel({ name: 'double', args: [inout(f32)] }, (k, x) => {
      const i = k.globalId.x;
      x[i] = scale * x[i];
    });
  assert.deepEqual(messageOf(define).split('\n'), [
    'kernel double: `scale` is an instance of Date, which a kernel cannot use. Compute what you need outside, and pass it as an argument',
    '    x[i] = scale * x[i];',
    '           ^^^^^',
    `  at ${placeOf('x[i] = scale', 'scale')}`,
  ]);
});

test('a func is checked when it is defined', () => {
  const define = () =>
    func({ name: 'first', args: [input(f32)], returns: f32 }, (_, x) => {
      x[0] = 0;
    });
  assert.deepEqual(messageOf(define).split('\n'), [
    'func first: argument 0 (x) is an input, so it cannot be written. Declare it inout(...)',
    '    x[0] = 0;',
    '    ^^^^',
    `  at ${placeOf('x[0] = 0', 'x')}`,
  ]);
});

test('a long line is cut, and source that no file holds is placed at its definition', () => {
  const body = new Function(`return (k,y)=>{${'y[0]=1;'.repeat(30)}y[1]=z;${'y[0]=1;'.repeat(30)}}`)();
  const defineMinified = () => kernel({ args: [output(i32)] }, body);
  assert.deepEqual(messageOf(defineMinified).split('\n').slice(1), [
    `    1;${'y[0]=1;'.repeat(6)}y[1]=z;${'y[0]=1;'.repeat(7)}`,
    `    ${' '.repeat(49)}^`,
    `  defined at ${placeOf('const defineMinified', 'kernel')}`,
  ]);
});

// Each entry of errors.txt is a body, the caret under it, and the message.
const total = func({ args: [input(f32)], returns: f32 }, (_, values) => values[0]);
const options = { args: [i32, input(f32), output(f32)], use: { total, off: false, table: [1, 2], limits: { low: 1 } } };
for (const entry of readFileSync(new URL('errors.txt', import.meta.url), 'utf8')
  .trimEnd()
  .split('\n\n')) {
  const [source, caret, message] = entry.split('\n');
  test(`refuses ${source}`, () => {
    const body = new Function(`return (k, n, x, y) => {\n${source}\n}`)();
    const lines = messageOf(() => kernel(options, body)).split('\n');
    assert.deepEqual(lines.slice(0, 3), [`kernel: ${message}`, `    ${source}`, `    ${caret}`]);
  });
}

test('bad options and bodies are refused', () => {
  const Point = struct({ x: f32 });
  const nothing = () => {};
  const stale = (_, points) => {
    const first = points[0];
    points[1] = { x: 0 };
    first.x = 1;
  };
  const refusals = [
    [() => kernel(nothing), 'kernel: the options come first, as in { args: [f32] }, not [Function: nothing]'],
    [() => kernel({}, nothing), 'kernel: args must be an array of types, such as [f32, input(f32)], not undefined'],
    [() => kernel({ args: ['f32'] }, nothing), "kernel: args[0] must be a type such as f32 or input(f32), not 'f32'"],
    [() => kernel({ args: [], real: 'f32' }, nothing), "kernel: real must be the type f32 or f64, not 'f32'"],
    [
      () => func({ args: [], math: 'fast' }, nothing),
      'func: there is no option `math`. There are: name, args, returns, use',
    ],
    [() => kernel({ args: [] }), 'kernel: the body must be a function, not undefined'],
    [
      () => kernel({ args: [] }, nothing.bind()),
      'kernel: its body has no source to compile. Write it as an arrow function, not a bound or native one',
    ],
    [() => kernel({ args: [] }, async () => {}), 'kernel: async functions and generators are not supported'],
    [
      () => kernel({ args: [f32] }, (_, a, b) => a + b),
      'kernel: this parameter has no entry in args, which has 1. The first parameter is k',
    ],
    [
      () => kernel({ args: [], use: { all: [new Map()] } }, nothing),
      'kernel: use.all[0] is Map(0) {}. It may be a number, bigint, boolean or string, null, a function, a class, a type, or an array or object of those',
    ],
    [
      () => func({ args: [], returns: f32 }, nothing),
      'func: its result is declared f32, which is a number, but it is undefined',
    ],
    [
      () => kernel({ args: [inout(Point)] }, stale),
      'kernel: this struct was read before an element of its array was replaced, so it may no longer be in the array. Change the element through the array, as in a[i].x = 1',
    ],
  ];
  for (const [define, message] of refusals) assert.equal(messageOf(define).split('\n')[0], message);
});

test('a method can be a body', () => {
  const bodies = {
    fill(k, y) {
      y[k.globalId.x] = 1;
    },
  };
  assert.equal(kernel({ name: 'fill', args: [output(i32)] }, bodies.fill).name, 'fill');
});

test('a body that is nested too deeply is refused', () => {
  const body = new Function('k', 'y', `y[0] = ${Array(4000).fill('y[1]').join(' + ')}`);
  assert.match(
    messageOf(() => kernel({ args: [inout(i32)] }, body)),
    /^kernel: its body is nested too deeply/,
  );
});
