// Pictures in the runtime: copies, order, graphs, lifetimes and checks.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { createContext, devices, f32, i16, sampler, u8, u16 } from 'offlane';
import { fixture } from './images/fixtures.js';
import { assertHolds, counting, eachDevice, failure, gateFor, runsBehind } from './support.js';

const SHORTS = { order: 'r', type: 'u16' };
const REALS = { order: 'r', type: 'f32' };

/** What a box of a 4 × 3 × 2 picture holds, if its texels count up from 0. */
function countsIn([x, y, z], [width, height, depth]) {
  const isInside = (at, from, length) => from <= at && at < from + length;
  return [...counting(24)].filter((index) => {
    return (
      isInside(index % 4, x, width) &&
      isInside((index >> 2) % 3, y, height) &&
      isInside(Math.floor(index / 12), z, depth)
    );
  });
}

eachDevice('pictures', (device) => {
  if (device.info.maxPictureSides?.includes(0)) {
    test('are refused where the device has none', () => {
      assert.throws(() => device.createPicture({ format: SHORTS, size: [2, 2, 2] }), failure('UNSUPPORTED'));
    });
    return;
  }
  const counted = () => device.createPicture({ format: SHORTS, size: [4, 3, 2], data: counting(24, Uint16Array) });
  const reals = (...data) => device.createPicture({ format: REALS, size: [data.length, 1], data });
  let twice;
  let sample;
  before(async () => {
    const program = await device.loadProgram(fixture('pictures', 'translator-O2'));
    [twice, sample] = [program.kernel('twice'), program.kernel('sample2')];
  });

  test('start as zeros, even in memory that was used before', async () => {
    counted().dispose();
    await device.queue.finish();
    const picture = device.createPicture({ format: SHORTS, size: [4, 3, 2] });
    assert.deepEqual([picture.format, picture.size, picture.device], [SHORTS, [4, 3, 2], device]);
    assert.deepEqual(await picture.read(), new Uint16Array(24));
  });

  test('regions are read and written, whole rows and slices too', async () => {
    const boxes = [
      [
        [1, 1, 0],
        [2, 2, 2],
      ],
      [
        [0, 1, 0],
        [4, 2, 2],
      ],
      [
        [0, 0, 1],
        [4, 3, 1],
      ],
      [
        [3, 2, 1],
        [1, 1, 1],
      ],
    ];
    for (const [origin, size] of boxes) {
      const picture = counted();
      const inside = countsIn(origin, size);
      await assertHolds(picture.region(origin, size), inside);
      await picture.region(origin, size).write(inside.map((count) => count + 100));
      await assertHolds(
        picture,
        counting(24).map((count) => (inside.includes(count) ? count + 100 : count)),
      );
    }
    await assertHolds(counted().region([1, 1, 0], [3, 2, 2]).region([1, 0, 1], [2, 1, 1]), [18, 19]);
  });

  test('a queue copies between pictures, arrays and typed arrays', async () => {
    const { queue } = device;
    const [picture, flat] = [counted(), device.createPicture({ format: SHORTS, size: [3, 2] })];
    const [array, plain] = [device.alloc(u16, 10), new Uint16Array(6)];
    queue.copy(array.subarray(1, 9), picture.region([1, 1, 0], [2, 2, 2]));
    queue.copy(flat, Uint16Array.of(50, 51, 52, 53, 54, 55));
    queue.copy(flat.region([1, 0], [2, 2]), picture.region([2, 1, 1], [2, 2, 1]));
    queue.copy(flat.region([0, 1], [1, 1]), array.subarray(1, 2));
    queue.copy(plain, flat);
    await queue.finish();
    await assertHolds(array, [0, ...countsIn([1, 1, 0], [2, 2, 2]), 0]);
    assert.deepEqual([...plain], [50, 18, 19, 5, 22, 23]);
  });

  for (const other of devices().filter(({ info }) => !info.maxPictureSides?.includes(0))) {
    test(`a queue copies pictures to and from ${other.id}, though they are disposed of on the way`, async () => {
      const { queue } = device;
      const context = createContext(other);
      const [ours, theirs] = [reals(1, 2, 3), context.createPicture({ format: REALS, size: [3, 2] })];
      const [array, plain] = [context.alloc(f32, 3), new Float32Array(6)];
      queue.launch(twice, 3, [ours]);
      queue.copy(theirs.region([0, 1], [3, 1]), ours);
      queue.copy(theirs.region([1, 0], [1, 1]), Float32Array.of(9));
      queue.copy(ours.region([0, 0], [2, 1]), theirs.region([0, 0], [2, 1]));
      queue.launch(twice, 3, [ours]);
      queue.copy(array, ours);
      queue.copy(plain, theirs);
      for (const picture of [ours, theirs]) picture.dispose();
      await assertHolds(array, [0, 18, 12]);
      await queue.finish();
      assert.deepEqual([...plain], [0, 9, 0, 2, 4, 6]);
      context.dispose();
    });
  }

  test('reads and writes keep their place among launches, awaited or not', async () => {
    const picture = reals(1, 2);
    const queue = device.createQueue();
    const data = Float32Array.of(10, 20);
    queue.launch(twice, [2, 1], [picture]);
    const early = picture.read();
    const written = picture.write(data);
    data.fill(0);
    queue.launch(twice, [2, 1], [picture]);
    await assertHolds(picture, [20, 40]);
    assert.deepEqual([...(await early)], [2, 4]);
    await written;
    queue.dispose();
  });

  test('a picture outlives its disposal until its work is over', { skip: !runsBehind(device) }, async () => {
    const gate = await gateFor(device);
    const [picture, out] = [reals(1, 2), device.alloc(f32, 2)];
    await device.run(twice, [2, 1], [picture]);
    gate.close(device.queue);
    try {
      device.queue.launch(twice, [2, 1], [picture]);
      device.queue.copy(out, picture);
      picture.dispose();
      picture.dispose();
    } finally {
      gate.open();
    }
    reals(7, 7);
    await assertHolds(out, [4, 8]);
    await assert.rejects(picture.read(), failure('DISPOSED'));
    assert.throws(() => device.queue.launch(twice, 1, [picture]), failure('DISPOSED', /argument 0/));
  });

  test('a graph launches and copies, keeps its pictures alive, and is updated', async () => {
    const [picture, other] = [reals(0, 0), reals(10, 20)];
    const [source, at, out] = [device.alloc(f32, [1, 2]), device.alloc(f32, [1.25, 0.5, 0, 0]), device.alloc(f32, 4)];
    let node;
    const graph = device.createGraph((recorder) => {
      recorder.copy(picture, source);
      recorder.launch(twice, [2, 1], [picture]);
      node = recorder.launch(sample, 1, [picture, sampler(), at, out]);
    });
    picture.dispose();
    device.queue.replay(graph);
    await assertHolds(out, [4, 0, 0, 1]);
    node.update({ args: [other, sampler({ filter: 'linear' }), at, out] });
    other.dispose();
    device.queue.replay(graph);
    await assertHolds(out, [17.5, 0, 0, 1]);
    graph.dispose();
  });

  test('bad formats, sizes, data and samplers are refused', async () => {
    const refused = (options, message, code = 'INVALID_ARGUMENT') => {
      assert.throws(() => device.createPicture({ format: SHORTS, size: 2, ...options }), failure(code, message));
    };
    refused({ format: 'rgba8' }, /format is 'rgba8', not an object such as/);
    refused({ format: { order: 'rgb', type: 'u8' } }, /order is 'rgb', not one of/);
    refused({ format: { order: 'bgra', type: 'f32' } }, /bgra needs channels of 8 bits/);
    for (const size of [0, [], [2, 1.5], [1, 1, 1, 1], undefined])
      refused({ size }, /one to three whole numbers from 1/);
    refused({ size: [2 ** 24, 1] }, /a side of a 2D picture on .* ends at \d+/, 'UNSUPPORTED');
    refused({ size: [2048, 2048, 2048] }, /at most 2147483647 texels/, 'UNSUPPORTED');
    refused({ data: [1, 2, 3] }, /length 3, and 2 texels of r u16 have 2 channels/);
    refused({ data: new Float32Array(2) }, /u16 needs Uint16Array/);
    await assert.rejects(counted().write([1]), failure('INVALID_ARGUMENT', /have 24 channels/));
    assert.throws(() => counted().region([3, 0, 0], [2, 1, 1]), failure('INVALID_ARGUMENT', /not a box within/));
    assert.throws(() => counted().region([0, 0], [1, 1]), failure('INVALID_ARGUMENT', /not a box within/));
    assert.throws(() => sampler({ addressing: 'repeat' }), failure('INVALID_ARGUMENT', /needs normalized: true/));
    assert.throws(() => sampler({ filter: 'cubic' }), failure('INVALID_ARGUMENT', /filter is 'cubic'/));
  });

  test('bad arguments and copies are refused', () => {
    const { queue } = device;
    const refused = (call, message) => assert.throws(call, failure('INVALID_ARGUMENT', message));
    const [picture, box, array] = [reals(1, 2), counted(), device.alloc(f32, 4)];
    refused(() => queue.launch(twice, 1, [array]), /argument 0 .*not a whole picture/);
    refused(() => queue.launch(twice, 1, [picture.region([0, 0], [1, 1])]), /not a whole picture/);
    refused(() => queue.launch(twice, 1, [box]), /is a 3D picture, and the kernel takes a 2D one/);
    refused(() => queue.launch(sample, 1, [picture, 0, array, array]), /argument 1 .*not sampler\(options\)/);
    refused(
      () => queue.launch(sample, 1, [picture, sampler(), picture, array]),
      /Picture\(r f32, 2 × 1, .*not a DeviceArray/,
    );
    refused(() => queue.copy(box, device.alloc(i16, 24)), /holds i16 and the picture u16/);
    refused(() => queue.copy(device.alloc(u8, 24), box), /has 24 bytes and the picture 48/);
    refused(() => queue.copy(box, new Uint16Array(23)), /has 46 bytes and the picture 48/);
    refused(() => queue.copy(picture, box.region([0, 0, 0], [2, 1, 1])), /does not convert/);
    refused(() => queue.copy(box.region([0, 0, 0], [2, 2, 2]), box.region([1, 1, 0], [2, 2, 2])), /overlap/);

    const context = createContext(device);
    const foreign = context.createPicture({ format: REALS, size: [2, 1] });
    refused(() => queue.launch(twice, 1, [foreign]), /a picture of another context/);
    refused(() => device.createGraph((recorder) => recorder.copy(picture, foreign)), /a picture of another context/);
    context.dispose();
    assert.throws(() => foreign.region([0, 0], [1, 1]), failure('DISPOSED'));
  });
});
