import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { currentIntelBed, currentIntelProducts, oldIntelBed, testDriverBed } from '../../support/level-zero-beds.js';

const bed = testDriverBed();
const intelBeds = [oldIntelBed(), ...currentIntelProducts.map((product) => currentIntelBed(product))];

const leak = async () => {
  const { Client } = await import('./test/level-zero/driver/client.js');
  new Client();
};

for (const each of intelBeds) {
  test(`${each.name} starts`, { skip: each.skip }, async () => {
    const count = await each.call(
      async () => {
        const { Client } = await import('./test/level-zero/driver/client.js');
        const client = new Client();
        client.close();
        return client.devices.length;
      },
      { env: { ZE_FLAT_DEVICE_HIERARCHY: 'FLAT' } },
    );
    assert.equal(count, each.name.endsWith('pvc') ? 4 : 1);
  });
}

for (const each of [bed, currentIntelBed()]) {
  test(`a leak fails a call on ${each.name}`, { skip: each.skip }, () => assert.rejects(each.call(leak), /LEAK = 1/));
}

test('a call carries values both ways, and errors back', { skip: bed.skip }, async () => {
  assert.deepEqual(await bed.call((_, a, b) => [b, a], { args: [1n, Uint8Array.of(2)] }), [Uint8Array.of(2), 1n]);
  await assert.rejects(
    bed.call(({ assert }) => assert.fail('on purpose')),
    /status 1.*on purpose/s,
  );
});

test('misuse fails a call even if its result is ignored', { skip: bed.skip }, async () => {
  const ignoreError = async () => {
    const { Client, attempt } = await import('./test/level-zero/driver/client.js');
    const client = new Client();
    client.close();
    attempt.zeContextGetStatus(client.context);
  };
  await assert.rejects(bed.call(ignoreError), /misuse: zeContextGetStatus/);
});

test('the command line fails on a leak, and passes a status on', { skip: bed.skip }, () => {
  const cwd = fileURLToPath(new URL('../../..', import.meta.url));
  const statusOf = (code) =>
    spawnSync(process.execPath, ['scripts/on-bed.js', 'test', '{"seed":2}', 'node', '--eval', code], { cwd }).status;
  assert.deepEqual(['0', 'process.exit(4)', `(${leak})()`].map(statusOf), [0, 4, 1]);
});
