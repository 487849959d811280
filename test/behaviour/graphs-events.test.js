import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createContext, i32, kernel, output } from 'offlane';
import { assertHolds, basicKernels, eachDevice, failure, fixture, SLOW_ROUNDS } from './support.js';

const storeAt = kernel({ args: [output(i32), i32] }, (_, out, index) => {
  out[index] = 1;
});

eachDevice('events in graphs', (device) => {
  for (const inOrder of [true, false]) {
    const kind = `queues ${inOrder ? 'in' : 'out of'} order`;

    /** `total` gains twice the `input` that another queue makes, and a third adds `middle` to `seen`. */
    async function pipeline() {
      const { add, slowly_store } = await basicKernels(device);
      const [producer, worker, consumer] = [0, 1, 2].map(() => device.createQueue({ inOrder }));
      const [input, middle, total, seen] = [0, 1, 2, 3].map(() => device.alloc(i32, 1));
      let node;
      const graph = device.createGraph((recorder) => {
        recorder.fill(middle, -1);
        node = recorder.launch(add, 1, [input, input, middle], { record: true });
        recorder.launch(add, 1, [middle, total, total]);
      });
      const runRound = (value) => {
        producer.wait(worker.record());
        producer.launch(slowly_store, 1, [input, value, SLOW_ROUNDS]);
        node.update({ after: [producer.record(), consumer.record()] });
        worker.replay(graph);
        consumer.wait(node.event);
        consumer.launch(add, 1, [middle, seen, seen]);
        worker.wait(consumer.record());
      };
      return { runRound, total, seen };
    }

    test(`a launch waits for new events and signals a new one in each replay, on ${kind}`, async () => {
      const { runRound, total, seen } = await pipeline();
      for (const [value, sum] of [
        [1, 2],
        [10, 22],
        [100, 222],
      ]) {
        runRound(value);
        await assertHolds(seen, [sum]);
        await assertHolds(total, [sum]);
      }
    });

    test(`replays that are enqueued together each keep their own events, on ${kind}`, async () => {
      const { runRound, total, seen } = await pipeline();
      for (const value of [1, 10, 100]) runRound(value);
      await assertHolds(seen, [222]);
      await assertHolds(total, [222]);
    });
  }

  test("a launch waits for another context's event, even one that is disposed of", async () => {
    const { scale_and_add } = await basicKernels(device);
    const other = createContext([device]);
    const slowlyStore = (await other.loadProgram(fixture('basic'))).kernel('slowly_store');
    const [theirs, ours, producer] = [other.alloc(i32, 1), device.alloc(i32, 1), other.createQueue()];
    producer.launch(slowlyStore, 1, [theirs, 4, SLOW_ROUNDS]);
    producer.copy(ours, theirs);
    const after = producer.record();
    const graph = device.createGraph((recorder) => recorder.launch(scale_and_add, 1, [ours, 10, 2], { after }));
    after.dispose();
    device.queue.replay(graph);
    await assertHolds(ours, [42]);
    other.dispose();
    device.queue.replay(graph);
    await assertHolds(ours, [422]);
  });

  test('events come and go by update, beside other changes, and an empty launch has them too', async () => {
    const { scale_and_add, slowly_store } = await basicKernels(device);
    const [queue, producer] = [device.createQueue({ profiling: true }), device.createQueue()];
    const data = device.alloc(i32, 1, { kind: 'host' });
    let node;
    const graph = device.createGraph((recorder) => {
      node = recorder.launch(scale_and_add, 0, [data, 10, 1]);
      recorder.launch(scale_and_add, 1, [data, 10, 0]);
    });
    queue.replay(graph);
    assert.throws(() => node.event, failure('INVALID_ARGUMENT', /record: true/));
    await queue.finish();
    producer.launch(slowly_store, 1, [data, 7, SLOW_ROUNDS]);
    node.update({ after: producer.record(), record: true });
    assert.throws(() => node.event, failure('INVALID_ARGUMENT', /replay the graph first/));
    queue.replay(graph);
    const first = node.event;
    assert.equal(node.event, first);
    node.update({ range: 1, args: [data, 10, 3] });
    queue.replay(graph);
    await node.event.finish();
    assert.ok(first.done && node.event !== first && node.event.msSince(first) >= 0);
    node.update({ after: [], record: false });
    queue.replay(graph);
    assert.throws(() => node.event, failure('INVALID_ARGUMENT', /record: true/));
    await assertHolds(data, [703030]);
  });

  test("a launch's event tells of the faults before it, and of none after", async () => {
    const [queue, data] = [device.createQueue(), device.alloc(i32, 1)];
    const nodes = [];
    const graph = device.createGraph((recorder) => {
      for (const index of [0, 5]) nodes.push(recorder.launch(storeAt, 1, [data, index], { record: true }));
    });
    queue.replay(graph);
    await nodes[0].event.finish();
    await assert.rejects(nodes[1].event.finish(), failure('OUT_OF_BOUNDS', /5/));
  });

  test('a read hears of a fault that an event parts from its own launch', async () => {
    const [queue, data, result] = [device.createQueue(), device.alloc(i32, 1), device.alloc(i32, 1)];
    const graph = device.createGraph((recorder) => {
      recorder.launch(storeAt, 1, [data, 5], { record: true });
      recorder.copy(result, data);
    });
    queue.replay(graph);
    await assert.rejects(result.read(), failure('OUT_OF_BOUNDS', /5/));
  });

  test('bad options are refused, and change nothing', async () => {
    const { scale_and_add } = await basicKernels(device);
    const [data, gone] = [device.alloc(i32, 1), device.queue.record()];
    gone.dispose();
    let node;
    const graph = device.createGraph((recorder) => {
      const launch = (options) => recorder.launch(scale_and_add, 1, [data, 1, 1], options);
      assert.throws(() => launch({ signal: true }), failure('INVALID_ARGUMENT', /no option signal/));
      node = launch({ record: true });
    });
    const refuses = (changes, ...error) =>
      assert.throws(() => node.update({ args: [data, 1, 9], ...changes }), failure(...error));
    refuses({ after: [null] }, 'INVALID_ARGUMENT', /null is not an event/);
    refuses({ after: gone }, 'DISPOSED');
    refuses({ record: 1 }, 'INVALID_ARGUMENT', /not a boolean/);
    device.queue.replay(graph);
    const { event } = node;
    graph.dispose();
    assert.throws(() => node.event, failure('DISPOSED'));
    await event.finish();
    await assertHolds(data, [1]);
  });
});
