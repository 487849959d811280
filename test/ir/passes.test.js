import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Ranges } from '../../dist/ir/analysis/ranges.js';
import { instructionsOf } from '../../dist/ir/edit.js';
import { FlowGraph } from '../../dist/ir/flow-graph.js';
import { Interpreter } from '../../dist/ir/interpreter/interpreter.js';
import { LoopForest } from '../../dist/ir/loops.js';
import { inlineCalls } from '../../dist/ir/passes/inline.js';
import { cleanUp, optimiseFunc } from '../../dist/ir/passes/optimise.js';
import { makeReducible } from '../../dist/ir/passes/reducible.js';
import { parseFunc } from '../../dist/ir/text/parse.js';
import { printFunc } from '../../dist/ir/text/print.js';
import { verifyFunc } from '../../dist/ir/verify.js';

/** Runs the passes, checks that the function still does the same for each list of arguments, and gives it. */
function transform(text, passes, ...argumentLists) {
  const func = parseFunc(text);
  for (const pass of passes) pass(func);
  verifyFunc(func);
  for (const args of argumentLists) {
    const [before, after] = [parseFunc(text), func].map((version) => {
      const own = structuredClone(args);
      return [new Interpreter().call(version, own) ?? 0n, own];
    });
    assert.deepEqual(after, before);
  }
  return func;
}

const opsOf = (blocks) => instructionsOf(blocks).map(({ op }) => op);
const count = (func, op) => opsOf(func.blocks).filter((other) => other === op).length;
const loopsOf = (func) => new LoopForest(new FlowGraph(func)).loops;
const bodyOf = (func) =>
  printFunc(func)
    .split('\n')
    .slice(1, -1)
    .map((line) => line.trim());

test('calls are inlined however deep, with their allocas', () => {
  const text = `
    func @inner(%x: i32): i32 {
      %slot: private* = alloca {size=4 alignment=4}
      store %slot, %x
      %y: i32 = load %slot
      %z: i32 = mul %y, 3
      return %z
    }
    func @middle(%x: i32): i32 {
      %y: i32 = call %x {callee=@inner}
      %z: i32 = call %y {callee=@inner}
      return %z
    }
    func @outer(%x: i32): i32 {
      %y: i32 = call %x {callee=@middle}
      return %y
    }`;
  assert.deepEqual(bodyOf(transform(text, [inlineCalls, verifyFunc, cleanUp], [5])), [
    '%1: i32 = mul %0, 9',
    'return %1',
  ]);
});

test('recursion, a missing function and explosive growth are refused before any inlining', () => {
  const calling = (name, callee, times) =>
    `func @${name}() {\n${`call {callee=@${callee}}\n`.repeat(times)}return\n}\n`;
  assert.throws(() => inlineCalls(parseFunc(calling('f', 'f', 1))), { code: 'UNSUPPORTED', message: /f is recursive/ });
  assert.throws(() => inlineCalls(parseFunc(`func @g()\n${calling('f', 'g', 1)}`)), {
    code: 'BUILD_FAILED',
    message: /calls g/,
  });
  const doubling = Array.from({ length: 60 }, (_, level) => calling(`f${level + 1}`, `f${level}`, 2)).join('');
  assert.throws(() => inlineCalls(parseFunc(calling('f0', 'f0', 0) + doubling)), {
    code: 'UNSUPPORTED',
    message: /the limit is/,
  });
});

test('a struct that is copied as one integer comes apart again', () => {
  const text = `func @f(%x: f32, %y: f32): f32 {
    %a: private* = alloca {size=8 alignment=8}
    %b: private* = alloca {size=8 alignment=8}
    %a4: private* = offset %a, 4
    %b4: private* = offset %b, 4
    store %a, %x
    store %a4, %y
    %both: i64 = load %a
    store %b, %both
    %first: f32 = load %b
    %second: f32 = load %b4
    %sum: f32 = fsub %first, %second
    return %sum
  }`;
  assert.deepEqual(bodyOf(transform(text, [cleanUp], [1.5, 4])), ['%2: f32 = fsub %0, %1', 'return %2']);
});

test('a flag that only its own loop could set folds away', () => {
  const text = `func @f(%n: i32): bool {
    jump loop(0, false)
  loop(%i: i32, %dead: bool):
    %odd: bool = eq %i, 7
    %still: bool = and %dead, %odd
    %next: i32 = add %i, 1
    %more: bool = slt %next, %n
    branch %more, loop(%next, %still), done
  done:
    return %still
  }`;
  assert.equal(bodyOf(transform(text, [cleanUp], [9])).at(-1), 'return false');
});

test('a loop with two entries gets one, and its barrier is not copied', () => {
  const text = `func @f(%c: bool, %n: i32): i32 {
    branch %c, one(%n), two(%n, 1)
  one(%a: i32):
    barrier {scope=group}
    %less: i32 = add %a, -3
    jump two(%less, %a)
  two(%b: i32, %last: i32):
    %more: bool = slt 0, %b
    branch %more, one(%b), done
  done:
    return %last
  }`;
  const func = transform(text, [makeReducible], [true, 10], [false, 10], [false, 0], [true, 0]);
  assert.equal(loopsOf(func).length, 1);
  assert.equal(count(func, 'barrier'), 1);
});

test('a generic pointer that walks along one space is given that space', () => {
  const text = `func @f(%p: global*, %n: i32) {
    %start: generic* = spaceCast %p
    jump loop(%start, 0)
  loop(%q: generic*, %i: i32):
    store %q, %i
    %further: generic* = offset %q, 4
    %next: i32 = add %i, 1
    %more: bool = slt %next, %n
    branch %more, loop(%further, %next), done
  done:
    return
  }`;
  assert.doesNotMatch(printFunc(transform(text, [cleanUp], [new Int32Array(3), 3])), /generic/);
});

const countedLoop = (parameters, limit, body, after = 'return') => `func @f(${parameters}) {
    %array: private* = alloca {size=32 alignment=8}
    jump head(0)
  head(%i: i64):
    %more: bool = slt %i, ${limit}
    branch %more, body, done
  body:
    %bytes: i64 = mul %i, 8
    ${body}
    %next: i64 = add %i, 1
    jump head(%next)
  done:
    ${after}
  }`;

test('ranges follow a counter through its loop and the test above it', () => {
  const func = parseFunc(countedLoop('%n: i64 [0, 1000]', '%n', ''));
  const [, head, body] = func.blocks;
  const ranges = new Ranges(new FlowGraph(func));
  assert.deepEqual(ranges.of(head.parameters[0]), [0n, 1000n]);
  assert.deepEqual(ranges.at(head.parameters[0], body), [0n, 999n]);
  assert.deepEqual(ranges.of(body.instructions[0]), [0n, 7992n]);
});

test('unrolling takes a private array to registers, but leaves a loop with a barrier alone', () => {
  const fill = '%place: private* = offset %array, %bytes\nstore %place, %i';
  const use = '%third: private* = offset %array, 16\n%value: i64 = load %third\nstore %out, %value\nreturn';
  const func = transform(countedLoop('%out: global*', 4, fill, use), [optimiseFunc], [new BigInt64Array(1)]);
  assert.deepEqual(bodyOf(func), ['store %0, i64(2)', 'return']);
  assert.equal(count(transform(countedLoop('', 4, 'barrier {scope=group}'), [optimiseFunc], []), 'barrier'), 1);
});

test('an invariant load leaves its loop only if the loop runs and cannot change it', () => {
  const copy = (space) => {
    const body = `%value: i64 = load %from\n%place: global* = offset %to, %bytes\n%sum: i64 = add %value, 1\nstore %place, %sum`;
    const text = countedLoop(`%from: ${space}*, %to: global*, %n: i64`, '%n', body);
    const func = transform(text, [optimiseFunc], [BigInt64Array.of(7n), new BigInt64Array(3), 3], [0, 0, 0]);
    return opsOf(loopsOf(func)[0].blocks).includes('load');
  };
  assert.deepEqual([copy('local'), copy('global')], [false, true]);
});

test('a stored value is forwarded past other bytes, but not past a barrier or a possible alias', () => {
  const loadsAfter = (between) => {
    const text = `func @f(%p: global*, %q: global*): i32 {
      %beside: global* = offset %p, 4
      store %p, i32(1)
      ${between}
      %value: i32 = load %p
      return %value
    }`;
    return count(transform(text, [optimiseFunc], [new Int32Array(2), new Int32Array(1)]), 'load');
  };
  assert.deepEqual(['store %beside, i32(2)', 'store %q, i32(2)', 'barrier {scope=group}'].map(loadsAfter), [0, 1, 1]);
});

test('checks leave a counted loop, and a fault still comes after the same stores', () => {
  const body = `%index: i64 = add %i, %first
    %inside: bool = ult %index, %length
    branch %inside, fine, failed
  failed:
    fault %record, %index {site=0}
    exit
  fine:
    %place: global* = offset %out, %index
    store %place, i8(1)`;
  const parameters = '%out: global*, %length: i64 [0, 100], %first: i64 [-9, 9], %n: i64 [0, 100], %record: global*';
  const launch = (first, n) => [new Uint8Array(6), 6, first, n, new Uint8Array(40)];
  const launches = [launch(0, 6), launch(0, 7), launch(2, 4), launch(2, 5), launch(-1, 3), launch(9, 0)];
  const func = transform(countedLoop(parameters, '%n', body), [optimiseFunc], ...launches);
  const hot = loopsOf(func).filter(({ header }) => !header.cold);
  assert.deepEqual(
    hot.map(({ blocks }) => blocks.size),
    [1],
  );
});

test('64-bit arithmetic goes where only its low half is used', () => {
  const text = `func @f(%x: i32, %n: i32): i32 {
    %wide: i64 = sext %x
    jump loop(%wide, 0)
  loop(%hash: i64, %i: i32):
    %scaled: i64 = mul %hash, 1099511628211
    %mixed: i64 = xor %scaled, %wide
    %next: i32 = add %i, 1
    %more: bool = slt %next, %n
    branch %more, loop(%mixed, %next), done
  done:
    %low: i32 = trunc %mixed
    return %low
  }`;
  assert.doesNotMatch(printFunc(transform(text, [optimiseFunc], [-77, 9])), /i64/);
});

test('division by a constant becomes multiplication, and stays exact', () => {
  for (const bits of [32n, 64n]) {
    const top = 1n << (bits - 1n);
    for (const divisor of [3n, 7n, 10n, 16n, 641n, 1000003n, -1n, -2n, -7n, top - 1n, -top, 1n - top]) {
      const nearMultiples = [1n, top / divisor, (2n * top - 1n) / divisor].flatMap((k) =>
        [-1n, 0n, 1n].map((d) => k * divisor + d),
      );
      const values = [0n, 1n, -1n, top - 1n, -top, ...nearMultiples, ...nearMultiples.map((value) => -value)];
      for (const op of ['sdiv', 'udiv', 'srem', 'urem']) {
        const text = `func @f(%x: i${bits}): i${bits} {\n%y: i${bits} = ${op} %x, ${divisor}\nreturn %y\n}`;
        assert.equal(count(transform(text, [optimiseFunc], ...values.map((value) => [value])), op), 0);
      }
    }
  }
});
