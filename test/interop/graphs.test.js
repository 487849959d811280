// Every test fails on a leak, and on the test driver also on a second destroy or one that comes too soon.
import { testOn } from '../level-zero/support.js';
import { currentIntelBed, testDriverBed } from '../support/level-zero-beds.js';
import { withNative } from './support.js';

async function linksGraphsToNativeEvents({ assert, driver }, library, image) {
  const o = await import('./test/interop/child.js');
  const native = o.loadNative(library);
  const device = o.selectDevice('level_zero');
  const context = o.createContext(device);
  const add = (await context.loadProgram(image)).kernel('add');
  const [queue, x] = [context.createQueue(), context.alloc(o.i32, 1, { kind: 'host' })];
  const pool = native.createEventPool(o.getNative(context));
  const nodes = [];
  const graph = context.createGraph((recorder) => {
    nodes.push(recorder.launch(add, 1, [x, 1], { record: true }), recorder.launch(add, 1, [x, 10]));
  });
  for (const [index, ownership] of ['keep', 'transfer'].entries()) {
    const handle = native.createEvent(pool, index);
    const after = o.makeEvent({ context, handle, ownership });
    nodes[1].update({ after });
    await x.write([0]);
    queue.replay(graph);
    if (driver) {
      await nodes[0].event.finish();
      await o.sleep(20);
      assert.equal(x.view[0], 1, 'the first launch does not wait, and the second does');
    }
    native.signalEvent(handle);
    after.dispose();
    if (ownership === 'keep') native.destroyEvent(handle);
    queue.replay(graph);
    await queue.finish();
    if (driver) assert.equal(x.view[0], 22);
  }

  if (driver) {
    const handle = native.createEvent(pool, 2);
    const never = o.makeEvent({ context, handle, ownership: 'keep' });
    nodes[1].update({ after: never });
    never.dispose();
    native.destroyEvent(handle);
    assert.throws(() => queue.replay(graph), { code: 'DISPOSED' });
    assert.deepEqual(await o.valuesOf(x), [22]);
  }
  assert.throws(() => o.getNative(graph), { code: 'UNSUPPORTED', message: /have events/ });
  native.destroyEventPool(pool);
}

async function lendsGraphs({ assert, driver }, library, image) {
  const o = await import('./test/interop/child.js');
  const native = o.loadNative(library);
  const device = o.selectDevice('level_zero');
  const add = (await device.loadProgram(image)).kernel('add');
  const x = device.alloc(o.i32, [100]);
  let node;
  const graph = device.createGraph((recorder) => {
    node = recorder.launch(add, 1, [x, 1]);
  });
  const { handle } = o.getNative(device.queue);
  const first = o.getNative(graph);
  driver?.hold();
  // Neither run may find its list pending.
  device.queue.replay(graph);
  native.runClosed(handle, first);
  node.update({ args: [x, 10] });
  native.runClosed(handle, o.getNative(graph));
  graph.dispose();
  driver?.release();
  const values = await o.valuesOf(x);
  if (driver) assert.deepEqual(values, [112]);
  assert.throws(() => o.getNative(graph), { code: 'DISPOSED' });
  assert.throws(() => o.getNative(device.createGraph(() => {})), { code: 'UNSUPPORTED', message: /no work/ });
}

for (const bed of [testDriverBed(), currentIntelBed()]) {
  testOn(bed, `native events hold up one launch of a graph, on ${bed.name}`, withNative(), linksGraphsToNativeEvents);
  testOn(bed, `native code runs our graph, on ${bed.name}`, withNative(), lendsGraphs);
}
