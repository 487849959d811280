import assert from 'node:assert/strict';
import { i32, localMemory, u8 } from 'offlane';
import { range, rowsOf, sum, testImages } from './images/fixtures.js';

function bytesWith(length, write) {
  const bytes = Buffer.alloc(length);
  write(bytes);
  return new Uint8Array(bytes);
}

testImages('aggregates', {
  async 'structs, unions and vectors are passed by value'({ run }) {
    const particle = bytesWith(48, (bytes) => {
      bytes.writeInt8(-7, 0);
      bytes.writeFloatLE(2.5, 24);
      for (const index of range(3)) bytes.writeInt16LE(index + 1, 32 + 2 * index);
      bytes.writeBigInt64LE(9n << 32n, 40);
    });
    const packed = bytesWith(7, (bytes) => bytes.writeInt16LE(-300, bytes.writeInt32LE(123456, 1)));
    const out = new Float32Array(36);
    const overlay = Uint8Array.from(range(8), (index) => 20 + index);
    const args = [out, -3, particle, 65000, Float32Array.of(5, 6, 7, 8), packed, overlay, Int32Array.from(range(200))];
    await run('byValue', 3, args);
    const expected = range(3).map((i) => [-3, -7, 2.5, 106, 9, 65000, 5 + i, 123456, -300, 21 + i, 199 - i, 48]);
    assert.deepEqual(rowsOf(out, 12), expected);
  },

  async 'a callee changes only its own copy of a struct'({ run }) {
    const out = new Int32Array(12);
    await run('calleesGetCopies', 3, [out, Int32Array.from(range(200), (index) => index + 50)]);
    assert.deepEqual(rowsOf(out, 4), [
      [7, 8, 50, 50],
      [7, 9, 49, 51],
      [7, 10, 101, 52],
    ]);
  },

  async 'private arrays are initialised for each work-item'({ run }) {
    const out = new Int32Array(37);
    await run('privateArrays', out.length, [out]);
    const expected = range(out.length).map((i) => {
      const primes = [2, 3, 5, 7, 11, 13, 17, 19].map((prime, k) => (k === i % 8 ? prime * 10 : prime));
      return i + sum(range(300).map((k) => primes[k % 8])) + 60 * (sum([...Buffer.from('lane')]) + 1);
    });
    assert.deepEqual([...out], expected);
  },

  async 'packed structs are read and written at odd addresses'({ run }) {
    const records = (value, last) =>
      bytesWith(63, (bytes) => {
        for (const i of range(9)) bytes.writeInt16LE(last(i), bytes.writeInt32LE(value(i), bytes.writeInt8(-i, 7 * i)));
      });
    const memory = records(
      (i) => i << 20,
      (i) => 300 * i,
    );
    await run('packedInMemory', 9, [memory]);
    assert.deepEqual(
      memory,
      records(
        (i) => (i << 20) - i,
        (i) => -300 * i,
      ),
    );
  },

  async 'vectors are reinterpreted, swizzled and indexed at run time'({ run }) {
    const out = new BigUint64Array(32);
    await run('reinterpret', 16, [out, Uint8Array.from(range(16))]);
    const expected = range(16).flatMap((i) => {
      const reversed = Uint8Array.from(range(16).with(i, 0xee).reverse());
      return [...new BigUint64Array(reversed.buffer)].map((half) => half >> 8n);
    });
    assert.deepEqual([...out], expected);
  },

  async 'pointers stored by one kernel are followed by another'({ run, device }) {
    const nodes = device.alloc(u8, 16 * 11);
    const sums = new BigInt64Array(11);
    await run('link', 11, [nodes, 11]);
    await run('chase', 11, [sums, nodes]);
    const expected = range(11).map((i) => BigInt(sum(range(11).map((k) => (k >= i && (k - i) % 2 === 0 ? k * k : 0)))));
    assert.deepEqual([...sums], expected);
    nodes.dispose();
  },
});

testImages('spaces', {
  async 'a generic pointer reaches private, local and global memory'({ run }) {
    const out = new Int32Array(24);
    await run('genericPointers', { global: 12, local: 12 }, [out, localMemory(48)]);
    assert.deepEqual(
      rowsOf(out, 2),
      range(12).map((i) => [600 + i, [100 + i, 200 + i, 600 + i][i % 3]]),
    );
  },

  async 'a generic pointer knows its space'({ run }) {
    const out = new Int32Array(6);
    await run('whichSpace', 6, [out, localMemory(4)]);
    assert.deepEqual([...out], [1, 2, 4, 1, 2, 4]);
  },

  async 'program-scope variables are initialised once, with addresses too'({ run, program }) {
    const out = new Float32Array(3);
    await run('variables', 1, [out]);
    assert.deepEqual([...out], [41, 71, 0.125]);
    await run('variables', 1, [out]);
    assert.deepEqual([...out], [42, 72, 0.5]);
    assert.deepEqual([...(await program.global('table', i32).read())], [10, 20, 32, 40]);
  },

  async 'asynchronous copies gather with a stride and scatter'({ run }) {
    const out = new Int32Array(44);
    await run('asyncCopies', { global: 8, local: 4 }, [out, Int32Array.from(range(44))]);
    const expected = range(2).flatMap((group) => range(11).map((k) => [2 * (group + 2 * k) + 1, 2 * (group + 2 * k)]));
    assert.deepEqual(rowsOf(out, 2), expected);
  },
});

testImages('tables', {
  async 'a table may hold strings of different lengths'({ run }) {
    const out = new Int32Array(6);
    await run('letters', 3, [out]);
    assert.equal(String.fromCharCode(...out), 'beixzr');
  },

  async 'a private array of pointers has room for them all'({ run }) {
    const out = new Int32Array(8);
    await run('rows', 1, [out, Int32Array.of(1, 2, 3, 4), Int32Array.of(10, 20, 30, 40), out.length]);
    assert.deepEqual([...out], [4, 40, 10, 100, 4, 40, 10, 100]);
  },
});
