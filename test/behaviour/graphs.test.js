import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createContext, i32 } from 'offlane';
import { assertHolds, basicKernels, eachDevice, failure, fixture, SLOW_ROUNDS } from './support.js';

eachDevice('graphs', (device) => {
  const { queue } = device;

  /** A graph of one launch, and that launch's node. */
  function graphOf(kernel, range, args) {
    let node;
    const graph = device.createGraph((recorder) => {
      node = recorder.launch(kernel, range, args);
    });
    return [graph, node];
  }

  for (const inOrder of [true, false]) {
    test(`a replay runs launches, copies and fills in order, on a queue ${inOrder ? 'in' : 'out of'} order`, async () => {
      const { add, slowly_store } = await basicKernels(device);
      const [a, b, total] = [device.alloc(i32, 3), device.alloc(i32, 3), device.alloc(i32, 3)];
      const graph = device.createGraph((recorder) => {
        recorder.fill(a, [1, 2, 3]);
        recorder.launch(slowly_store, 1, [a, 5, SLOW_ROUNDS]);
        recorder.copy(b, a);
        recorder.launch(add, 3, [b, total, total]);
      });
      await assertHolds(a, [0, 0, 0]);
      const own = device.createQueue({ inOrder });
      for (let replay = 0; replay < 3; replay++) {
        own.replay(graph);
        own.barrier();
      }
      await assertHolds(total, [15, 6, 9]);
    });
  }

  test('an update changes later replays, and never one that is enqueued', async () => {
    const { scale_and_add, slowly_store } = await basicKernels(device);
    const data = device.alloc(i32, 1);
    const [graph, node] = graphOf(scale_and_add, 1, [data, 10, 1]);
    queue.launch(slowly_store, 1, [data, 0, SLOW_ROUNDS]);
    for (let digit = 2; digit <= 5; digit++) {
      queue.replay(graph);
      node.update({ args: [data, 10, digit] });
    }
    await assertHolds(data, [1234]);
    queue.replay(graph);
    await assertHolds(data, [12345]);
  });

  test('the range, the arrays and the kernel can each be updated', async () => {
    const { scale_and_add, slowly_store } = await basicKernels(device);
    const [first, second] = [device.alloc(i32, 4), device.alloc(i32, 4)];
    const [graph, node] = graphOf(scale_and_add, 1, [first, 2, 1]);
    const replayAfter = async (changes) => {
      node.update(changes);
      queue.replay(graph);
      await queue.finish();
    };
    await replayAfter({});
    await replayAfter({ range: { global: [4], local: [2] } });
    await replayAfter({ range: 0 });
    await assertHolds(first, [3, 1, 1, 1]);
    await replayAfter({ range: 3, args: [second, 7, 9] });
    await assertHolds(second, [9, 9, 9, 0]);
    await replayAfter({ kernel: slowly_store });
    await assertHolds(second, [7, 7, 7, 0]);
  });

  test('a refused update changes nothing', async () => {
    const { scale_and_add } = await basicKernels(device);
    const data = device.alloc(i32, 2);
    const [graph, node] = graphOf(scale_and_add, 1, [data, 1, 1]);
    assert.throws(() => node.update({ range: 2, args: [data, 5, 0.5] }), failure('INVALID_ARGUMENT', /argument 2/));
    queue.replay(graph);
    await assertHolds(data, [1, 0]);
  });

  test('a graph keeps its memory and its program alive', async () => {
    const program = await device.loadProgram(fixture('basic'));
    const [source, sum] = [device.alloc(i32, [1, 2]), device.alloc(i32, 2)];
    const [graph, node] = graphOf(program.kernel('add'), 1, [source, source, sum]);
    source.dispose();
    program.dispose();
    device.alloc(i32, [-1, -1]);
    node.update({ range: 2 });
    queue.replay(graph);
    graph.dispose();
    await assertHolds(sum, [2, 4]);
    assert.throws(() => queue.replay(graph), failure('DISPOSED'));
    assert.throws(() => node.update({ range: 1 }), failure('DISPOSED'));
  });

  test('misuse is refused', async () => {
    const { scale_and_add } = await basicKernels(device);
    assert.throws(
      () => graphOf(scale_and_add, 1, [new Int32Array(1), 1, 1]),
      failure('INVALID_ARGUMENT', /typed array/),
    );
    assert.throws(() => device.createGraph(async () => {}), failure('INVALID_ARGUMENT', /async/));
    let kept;
    const empty = device.createGraph((recorder) => {
      kept = recorder;
    });
    assert.throws(() => kept.fill(device.alloc(i32, 1), 0), failure('INVALID_ARGUMENT', /only during/));
    queue.replay(empty);
    const context = createContext([device]);
    assert.throws(() => context.createQueue().replay(empty), failure('INVALID_ARGUMENT', /another context/));
    context.dispose();
  });
});
