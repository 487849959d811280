// Functions that stay calls, and launches that need not wait for a compiler.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scratchFolder } from '../cli/support.js';
import { assertSame, eachDevice, fixture, inChild } from './support.js';

/** Builds are counted as they pass through the cache, so it must be on. */
const CACHED = { OFFLANE_CACHE: scratchFolder() };

function stir(start) {
  let a = start;
  for (let round = 0; round < 32; round++) a = Math.imul(a ^ (a >>> 13), 0x9e3779b1) + round;
  return a >>> 0;
}

/** What a work-item of subroutines.cl leaves in its three elements. */
function mixed(id) {
  const mix = (words, a) => {
    if (a % 5 === 0) return a + 3 * id;
    const own = Uint32Array.of(a, 1, 2, 3);
    for (let turn = 0; turn < a % 3; turn++) own[(a + turn) % 4] += stir(own[turn]);
    words[0] ^= own[1];
    words[a & 1] += stir(own[a % 4]);
    return (a & 16 ? ~own[0] : own[0]) + 3 * stir(own[2]);
  };
  const [mine, near, out] = [Uint32Array.of(1, 2), Uint32Array.of(7, 7), new Uint32Array(3)];
  let h = id;
  for (const words of [mine, near, out]) {
    for (let step = 0; step < 8; step++) h = (h & (2 << (step % 3)) ? mix(words, h) : h * 5 + 1) >>> 0;
  }
  out[2] = h ^ mine[0] ^ (mine[1] * 3) ^ (near[0] * 5) ^ (near[1] * 7);
  return [...out];
}

eachDevice('calls', (device) => {
  test('a large helper that some lanes call reaches private, local and global memory', async () => {
    const program = await device.loadProgram(fixture('subroutines'));
    const out = new Uint32Array(3 * 60);
    await device.run(program.kernel('mixed'), { global: [60], local: [20] }, [out]);
    assertSame(out, Array.from({ length: 60 }, (_, id) => mixed(id)).flat());
  });

  test('lanes that leave a helper at different times meet at the barrier after it', async () => {
    let [expected, odd] = [Array.from({ length: 64 }, (_, id) => id), 0];
    const tally = (start) => {
      let a = start;
      for (let turns = start % 4; turns > 0; turns--) {
        a = stir(a);
        odd += a & 1;
      }
      return stir(a + 1);
    };
    for (let step = 0; step < 36; step++) {
      const shared = expected.map((h) => tally((h + step) >>> 0));
      expected = shared.map((_, id) => shared[(5 * id + 1) % 64]);
    }
    const [program, out, count] = [
      await device.loadProgram(fixture('subroutines')),
      new Uint32Array(64),
      new Uint32Array(1),
    ];
    await device.run(program.kernel('passed'), { global: [64], local: [64] }, [out, count]);
    assertSame([...out, ...count], [...expected, odd]);
  });

  const withOffsets = { skip: device.platform.features.globalOffset === false && 'needs offsets' };

  test('after prepare, a launch that the usual variant cannot run waits for no build', withOffsets, async () => {
    const { status, stdout, stderr } = await inChild(
      device,
      async ({ offlane: { kernel, inout, i32 }, device }) => {
        const { cacheUse } = await import('./dist/compiler/cache.js');
        const add = kernel({ args: [inout(i32), i32] }, ({ globalId }, data, term) => {
          data[globalId.x] = 10 * data[globalId.x] + term;
        });
        await device.prepare(add);
        const data = new Int32Array(20);
        const builds = () => cacheUse.hits + cacheUse.writes;
        const before = builds();
        // The usual variant assumes that there is no offset. A build on this thread would be counted at once.
        for (let at = 1; at < 20; at++) {
          device.queue.launch(add, { global: [1], offset: [at] }, [data, at]);
          device.queue.finishSync();
        }
        const waited = builds() - before;
        while (builds() === before) await new Promise((resolve) => setTimeout(resolve, 10));
        await device.run(add, { global: [2], offset: [1] }, [data, 3]);
        console.log(waited, data.subarray(0, 4).join(), data[19]);
      },
      CACHED,
    );
    assert.deepEqual([status, stdout], [0, '0 0,13,23,3 19\n'], stderr);
  });
});
