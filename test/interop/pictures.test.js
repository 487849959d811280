// Every test fails on a leak, and on the test driver also on a second destroy or one that comes too soon.
import { testOn } from '../level-zero/support.js';
import { currentIntelBed, testDriverBed } from '../support/level-zero-beds.js';
import { withNative } from './support.js';

/** Intel's driver runs nothing without hardware, so there only the calls are checked. */
async function adoptsImages({ assert, driver }, library) {
  const o = await import('./test/interop/child.js');
  const { readFileSync } = await import('node:fs');
  const native = o.loadNative(library);
  const device = o.selectDevice('level_zero');
  const { context, queue } = device;
  const [card, contextHandle] = [device, context].map(o.getNative);
  const program = await device.loadProgram(readFileSync('test/behaviour/images/built/pictures.translator-O2.spv'));
  const [texels, out] = [device.alloc(o.f32, [1, 2, 3, 4]), device.alloc(o.f32, 4)];
  const list = native.createImmediateList(contextHandle, card);
  const pool = native.createEventPool(contextHandle);
  const shape = { context, device, format: { order: 'r', type: 'f32' }, size: [2, 2] };

  for (const ownership of ['keep', 'transfer']) {
    const handle = native.createImage(contextHandle, card, 2, 2);
    const [start, filled] = [0, 1].map((index) => native.createEvent(pool, index));
    if (driver) native.copyToImage(list, handle, o.getNative(texels), start, filled);
    else native.signalEvent(filled);
    const after = o.makeEvent({ context, handle: filled, ownership: 'keep' });
    assert.throws(() => o.makeImage({ ...shape, handle }), { code: 'INVALID_ARGUMENT', message: /ownership/ });
    assert.throws(() => o.makeImage({ ...shape, handle, size: 0, ownership }), { code: 'INVALID_ARGUMENT' });
    const picture = o.makeImage({ ...shape, handle, after, ownership });
    assert.equal(o.getNative(picture), handle);
    if (ownership === 'transfer') assert.throws(() => o.makeImage({ ...shape, handle, ownership }), /destroy it twice/);

    // With one ownership a read is the first use, and with the other a launch.
    const early = ownership === 'keep' ? picture.read() : undefined;
    if (!early) queue.launch(program.kernel('twice'), [2, 2], [picture]);
    await o.sleep(20);
    if (driver && !early) assert.equal(queue.pending, 1);
    native.signalEvent(start);
    if (early) queue.launch(program.kernel('twice'), [2, 2], [picture]);
    queue.copy(out, picture);
    picture.dispose();
    picture.dispose();
    native.finishList(list);
    if (ownership === 'keep') native.destroyImage(handle);
    const [before, doubled] = await Promise.all([early, out.read()]);
    if (driver && early) assert.deepEqual([...before], [1, 2, 3, 4]);
    if (driver) assert.deepEqual([...doubled], [2, 4, 6, 8]);
    if (driver) await o.until(() => !driver.liveObjects().image);
    assert.throws(() => o.getNative(picture), { code: 'DISPOSED' });
    after.dispose();
    for (const event of [start, filled]) native.destroyEvent(event);
  }
  native.destroyList(list);
  native.destroyEventPool(pool);
}

testOn(testDriverBed(), 'an image is adopted under both ownerships, behind its event', withNative(), adoptsImages);
testOn(currentIntelBed('bmg'), "Intel's driver accepts the same calls on images", withNative(), adoptsImages);

testOn(testDriverBed(), 'native code writes to a lent picture', withNative(), async ({ assert }, library) => {
  const o = await import('./test/interop/child.js');
  const native = o.loadNative(library);
  const device = o.selectDevice('level_zero');
  const shape = { format: { order: 'r', type: 'f32' }, size: [2, 1] };
  const picture = device.createPicture(shape);
  const [handle, texels] = [picture, device.alloc(o.f32, [5, 6])].map(o.getNative);
  native.copyToImage(o.getNative(device.queue).handle, handle, texels, 0, 0);
  assert.deepEqual([...(await picture.read())], [5, 6]);
  const again = { ...shape, context: device.context, device, handle, ownership: 'transfer' };
  assert.throws(() => o.makeImage(again), /Offlane owns 0x\w+ already/);
  assert.throws(() => o.getNative(o.selectDevice('host').createPicture(shape)), /host:0 is not a level_zero device/);
});
