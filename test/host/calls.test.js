// What the host promises of every kernel holds inside the functions that it calls.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { i32, selectDevice } from 'offlane';
import { lowerIr } from '../../dist/compiler/lower.js';
import { withCallees } from '../../dist/ir/calls.js';
import { parseModule } from '../../dist/ir/text/parse.js';
import { needs } from '../support/tools.js';

const device = selectDevice('host');
const CLANG = needs('clang-22');

/** Each function calls the one before it twice, so that `depth` of them could never be inlined. */
async function tree(depth, leaf) {
  const level = (at) => `__attribute__((noinline)) void f${at + 1}(global int *x) { f${at}(x); f${at}(x); }`;
  const source = `__attribute__((noinline)) void f0(volatile global int *x) { ${leaf} }
    ${Array.from({ length: depth }, (_, at) => level(at)).join('\n')}
    kernel void k(global int *x) { f${depth}(x); }`;
  return (await device.compileProgram(source)).kernel('k');
}

test('calls that multiply are built without being copied', CLANG, async () => {
  const count = new Int32Array(1);
  await device.run(await tree(21, '*x += 1;'), 1, [count]);
  assert.equal(count[0], 2 ** 21);
});

test('calls that would never end are stopped, though none has a loop', CLANG, async () => {
  const [endless, count] = [await tree(60, '*x = 1;'), device.alloc(i32, 1, { kind: 'shared' })];
  const [{ view }, controller] = [count, new AbortController()];
  const running = device.run(endless, 1, [count], { signal: controller.signal });
  while (view[0] === 0) await new Promise((resolve) => setTimeout(resolve, 5));
  controller.abort();
  await assert.rejects(running, { code: 'ABORTED' });
  await device.queue.finish().catch(() => {});
});

test('a bad pointer deep in calls fails the launch at once', CLANG, async () => {
  const wild = await tree(60, 'x[0x3c000000] = 1;');
  await assert.rejects(device.run(wild, 1, [new Int32Array(1)]), { code: 'KERNEL_FAULT' });
});

test('a function stays a call only in a large kernel, and its writes still count', () => {
  const steps = Array.from({ length: 20 }, (_, at) => `%v${at + 1}: i32 = mul %v${at}, %v${at}`).join('\n');
  const lower = (inlineLimit, extra = '', rejoinsAfterCalls = false) => {
    const module = parseModule(`
      func @work(%to: global*, %from: global*) {
        %v0: i32 = load %from
        ${steps}
        store %to, %v20
        ${extra}
        return
      }
      kernel @k(%unused: global*, %a: global*, %b: global*) {
        ${'call %b, %a {callee=@work}\n'.repeat(4)}
        return
      }`);
    const target = { subgroupSize: 16, maxGroupSize: 256, hasMath: () => false, inlineLimit, rejoinsAfterCalls };
    const [{ func, description }] = lowerIr({ module }, target, { small: true }).kernels;
    return [withCallees(func).length, description.accessedMask, description.writtenMask];
  };
  assert.deepEqual(lower(200), [1, 0b110, 0b100]);
  assert.deepEqual(lower(50), [2, 0b110, 0b100]);
  const spin =
    'jump wait\nwait:\n%held: i32 = load %from {volatile}\n%busy: bool = ne %held, 0\nbranch %busy, wait, go\ngo:';
  assert.deepEqual([lower(50, spin)[0], lower(50, spin, true)[0]], [2, 1]);
  assert.deepEqual(lower(50, 'barrier {scope=group}'), [1, 0b110, 0b100]);
});
