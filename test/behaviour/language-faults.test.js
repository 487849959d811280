import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { f32, func, i32, inout, input, kernel, output } from 'offlane';
import { assertHolds, counting, eachDevice, failure } from './support.js';

function outOfBounds(text) {
  return (error) => failure('OUT_OF_BOUNDS')(error) && !assert.equal(error.message, text);
}

eachDevice('a bad index', (device) => {
  test('names the kernel, the array, the index, the work-item and the line', async () => {
    const gather = kernel({ name: 'gather', args: [input(f32), input(i32), output(i32)] }, (k, at, x, y) => {
      y[k.globalId.x] = x[at[k.globalId.x]];
    });
    const run = (index) => device.run(gather, 3, [Float32Array.of(0, 1, index), counting(4), new Int32Array(3)]);
    const array = 'argument 1 (x) of length 4, in work-item (2, 0, 0)';
    const where = [
      array,
      '    y[k.globalId.x] = x[at[k.globalId.x]];',
      '                      ^^^^^^^^^^^^^^^^^^^',
      `  at ${fileURLToPath(import.meta.url)}:14:25`,
    ].join('\n');
    for (const index of [4, -1, 2 ** 32, 2 ** 70]) {
      await assert.rejects(run(index), outOfBounds(`gather: index ${index} is out of bounds for ${where}`));
    }
    for (const index of [1.5, 2 ** -140, NaN, -Infinity]) {
      await assert.rejects(run(index), outOfBounds(`gather: index ${index} is not a whole number, for ${where}`));
    }
    await run(-0);
  });

  const half = func({ args: [input(i32), i32], returns: i32 }, (_, x, n) => x[n / 2]);
  const faults = [
    [/index 1.5 .* argument 1/, (k, n, y) => (y[0] = k.half(y, n))],
    [/index Infinity /, (_, n, y) => (y[Math.floor(n / (n - 3))] = 1)],
    [/index NaN /, (_, n, y) => (y[Math.floor(Math.sqrt(-n)) * 2] = 1)],
    [/index 3 .* an array literal of length 3/, (_, n, y) => (y[0] = [1, 2, 3][n])],
    [/index 3 .* table k.steps of length 2/, (k, n, y) => (y[0] = k.steps[n])],
    [/index 3 .* private array of length 2/, (k, n, y) => (y[0] = k.array(k.u8, 2)[n])],
    [/index 8 .* argument 1/, (k, n, y) => k.atomic.add(y, n + 5, 1)],
    [/index -1 .* argument 1/, (_, _n, y) => (y[-1] = 1)],
  ];
  for (const [message, body] of faults) {
    test(`is caught in ${body}`, async () => {
      const faulty = kernel({ args: [i32, inout(i32)], use: { half, steps: [5, 6] }, real: f32 }, body);
      await assert.rejects(device.run(faulty, 1, [3, new Int32Array(8)]), failure('OUT_OF_BOUNDS', message));
    });
  }

  test('stops that work-item alone', async () => {
    const y = device.alloc(i32, 12);
    const stop = kernel({ args: [input(i32), output(i32)] }, ({ globalId: { x: i } }, x, y) => {
      y[i] = 1;
      let j = 0;
      while (x[j] !== 2 * i) j++;
      y[i] = 10 + j;
    });
    await assert.rejects(device.run(stop, 12, [counting(20), y]), failure('OUT_OF_BOUNDS', /index 20 /));
    await assertHolds(y, [10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 1, 1]);
  });

  // In each, lane 5 fails a check and the other lanes write 7.
  const withBarriers = {
    'a search that runs off the end': (k, x, y) => {
      const lane = k.localId.x;
      const seen = k.local(k.i32, 32);
      let j = 0;
      while (x[j] !== (lane === 5 ? 99 : 7)) j++;
      seen[lane] = j;
      k.barrier();
      y[lane] = seen[0];
    },
    'a search with no end but a break': (k, x, y) => {
      let j = 0;
      for (; ; j++) if (j % 2 === 1) if (x[j] === (k.localId.x === 5 ? 99 : 7)) break;
      k.barrier();
      y[k.localId.x] = j;
    },
    'an index that is always wrong': (k, x, y) => {
      const tile = k.local(k.i32, 4);
      if (k.localId.x === 5) tile[4] = 1;
      k.barrier();
      y[k.localId.x] = x[7] + tile[0];
    },
    'a loop round a barrier whose count is loaded': (k, x, y) => {
      const rounds = x[k.localId.x === 5 ? 99 : 7];
      let done = 0;
      for (; done < rounds; done++) k.barrier();
      y[k.localId.x] = done;
    },
    'a loop round a barrier that a zero would never end': (k, x, y) => {
      let j = x[k.localId.x === 5 ? 99 : 1];
      for (;;) {
        k.barrier();
        if (x[j] < 0) break;
        if (x[j] === 7) break;
        j++;
      }
      y[k.localId.x] = j;
    },
    'a branch round a collective': (k, x, y) => {
      const lane = k.localId.x;
      let most = 0;
      if (x[lane === 5 ? 99 : 3] === 3) most = k.group.reduce(lane === 0 ? 7 : 0, 'max');
      y[lane] = most;
    },
    'a return that only some lanes could take': (k, x, y) => {
      const lane = k.localId.x;
      if (lane > 3) if (x[lane === 5 ? 99 : 1] < 0) return;
      k.barrier();
      y[lane] = 7;
    },
  };
  for (const [name, body] of Object.entries(withBarriers)) {
    test(`strands no barrier after ${name}`, async () => {
      const y = device.alloc(i32, 32);
      const faulty = kernel({ args: [input(i32), output(i32)] }, body);
      const run = device.run(faulty, { global: 32, local: 32 }, [counting(8), y]);
      await assert.rejects(run, failure('OUT_OF_BOUNDS', /work-item \(5, 0, 0\)/));
      await assertHolds(y, new Int32Array(32).fill(7).with(5, 0));
    });
  }

  test('ends a search round a barrier in which the whole group runs off the end', async () => {
    const search = kernel({ args: [input(i32), output(i32)] }, (k, x, y) => {
      let j = 0;
      for (; x[j] !== 99; j++) k.barrier();
      y[0] = j;
    });
    const run = (x) => device.run(search, { global: 64, local: 32 }, [x, new Int32Array(1)]);
    await assert.rejects(run(counting(8)), failure('OUT_OF_BOUNDS', /index 8 /));
    await run(counting(100));
  });

  test('is not looked for with checked: false', async () => {
    const whole = device.alloc(i32, 4);
    const past = kernel({ args: [output(i32)], checked: false }, (_, y) => (y[y.length] = 1));
    await device.run(past, 1, [whole.subarray(0, 2)]);
    await assertHolds(whole, [0, 0, 1, 0]);
  });
});
