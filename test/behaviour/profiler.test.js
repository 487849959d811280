import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { i32, startTrace } from 'offlane';
import { assertHolds, basicKernels, eachDevice, fixture, inChild, SLOW_ROUNDS } from './support.js';

eachDevice('the profiler', (device) => {
  test('a trace holds the builds, copies and kernels between its start and its stop', async () => {
    const { scale_and_add, slowly_store } = await basicKernels(device);
    const [a, b, { queue }] = [device.alloc(i32, 4), device.alloc(i32, 4), device];
    const graph = device.createGraph((recorder) => recorder.launch(scale_and_add, 4, [b, 10, 2]));
    const began = performance.now();
    const trace = startTrace();
    await device.loadProgram(fixture('globals'));
    queue.launch(slowly_store, 4, [a, 1, SLOW_ROUNDS]);
    queue.copy(b, a);
    queue.replay(graph);
    queue.replay(graph);
    await trace.stop();
    const ended = performance.now();
    queue.launch(slowly_store, 4, [a, 1, 1]);
    await assertHolds(b, [122, 122, 122, 122]);

    const spans = trace.toJSON().traceEvents.filter(({ ph }) => ph === 'X');
    assert.deepEqual(
      spans.map(({ cat, name }) => `${cat} ${name}`),
      ['build rotate_table', 'kernel slowly_store', 'copy copy', 'kernel scale_and_add', 'kernel scale_and_add'],
    );
    for (const { ts, dur } of spans) assert.ok(ts >= 1000 * began && ts + dur <= 1000 * (ended + 1));
    assert.ok(spans[1].dur > 0);
    assert.match(trace.summary(), new RegExp(`scale_and_add +kernel +${device.id} +2 `));
  });

  test('OFFLANE_TRACE writes the trace as the process exits', async (context) => {
    const folder = mkdtempSync(join(tmpdir(), 'offlane-trace-'));
    context.after(() => rmSync(folder, { recursive: true }));
    const env = { OFFLANE_TRACE: join(folder, 'trace.json'), OFFLANE_TRACE_SUMMARY: '1' };
    const body = async ({ support, device }) => {
      await device.run((await support.basicKernels(device)).scale_and_add, 8, [new Int32Array(8), 1, 1]);
    };
    const { status, stderr } = await inChild(device, body, env);
    assert.equal(status, 0, stderr);
    assert.match(stderr, /scale_and_add +kernel/);
    const { traceEvents } = JSON.parse(readFileSync(env.OFFLANE_TRACE, 'utf8'));
    assert.deepEqual(new Set(traceEvents.flatMap(({ cat }) => cat ?? [])), new Set(['build', 'copy', 'kernel']));
  });
});
