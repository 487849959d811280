import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, i32 } from 'offlane';
import { fft } from 'offlane/algorithms';
import { assertHolds, failure } from '../behaviour/support.js';
import { Ledger } from '../support/ledger.js';
import { setUp } from './fake-plugin.js';

const ROWS = [
  [1, 2],
  [3, 4],
];

for (const lacks of [[], ['addresses', 'mapping', 'blocking']]) {
  test(`views are moved after their context is disposed of, and nothing leaks, without [${lacks}]`, async () => {
    const { fake, device } = await setUp({ lacks });
    const ledger = new Ledger(device);
    const context = createContext(device);
    const [queue, square] = [context.createQueue(), context.alloc(i32, ROWS)];
    const written = square.transpose().write([5, 6, 7, 8]);
    queue.copy(square, square.transpose());
    queue.fill(square.slice([], [1]), 9);
    queue.flush();
    const spectrum = await fft(square, { queue });
    const reads = [square.transpose().read(), spectrum.read()];
    context.dispose();
    await written;
    assert.deepEqual(
      (await Promise.all(reads)).map((values) => [...values]),
      [
        [5, 7, 9, 9],
        [12, 18, -2, 0],
      ],
    );
    for (let waits = 0; ledger.handles > 0 && waits < 2000; waits++) await sleep(5);
    assert.deepEqual([Object.values(ledger.live), ledger.breaches, fake.breaches], [[0, 0, 0, 0, 0, 0], [], []]);
  });
}

test("a failed build of the views' kernel is the fault of the read, and the next read builds it again", async () => {
  const { fake, device } = await setUp();
  const view = device.alloc(i32, ROWS).transpose();
  fake.failsToBuild = () => true;
  await assert.rejects(view.read(), failure('BUILD_FAILED'));
  fake.failsToBuild = () => false;
  await assertHolds(view, [1, 3, 2, 4]);
});
