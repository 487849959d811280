import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { bool, f32, i16, OffloadError, readNpy, selectDevice, struct, u8, writeNpy } from 'offlane';
import { countOf } from '../../dist/core/axes.js';
import { decodeNpy, encodeNpy } from '../../dist/npy/format.js';
import { pathInProject, scratchFolder } from './support.js';

const python = ['python3', '/usr/bin/python3'].find((name) => spawnSync(name, ['-c', 'import numpy']).status === 0);

describe('files that NumPy wrote', { skip: !python && 'needs python3-numpy' }, () => {
  const folder = scratchFolder();
  const numpy = (verb) =>
    execFileSync(python, [pathInProject('test/cli/numpy_peer.py'), verb, folder], { encoding: 'utf8' });
  const load = (name) => decodeNpy(name, readFileSync(join(folder, name)));
  before(() => numpy('write'));

  test('every type, byte order, shape, layout and version comes back the same', () => {
    const samples = readdirSync(folder).filter((name) => name.startsWith('sample-'));
    for (const name of samples) writeFileSync(join(folder, `copy-${name}`), encodeNpy(load(name)));
    assert.equal(Number(numpy('check')), 12 * 2 * 6 * 2 * 3);
  });

  test('a kernel sees rows, in its own byte order', () => {
    assert.deepEqual(load('fortran.npy'), { type: i16, shape: [2, 3], data: Int16Array.of(1, 2, 3, 4, 5, -6) });
  });

  test('what no kernel can take is refused by name', () => {
    const names = {
      complex: /complex/,
      strings: /strings/,
      dates: /dates/,
      objects: /Python objects/,
      records: /structured/,
    };
    for (const [name, message] of Object.entries(names))
      assert.throws(
        () => load(`${name}.npy`),
        (error) => message.test(error.message.slice(name.length)),
      );
    assert.throws(() => load('archive.npz'), /\.npz archive/);
  });
});

test('a view is saved with its shape, and comes back to the device with it', async () => {
  const [device, path] = [selectDevice(), join(scratchFolder(), 'view.npy')];
  await writeNpy(
    path,
    device
      .alloc(i16, [
        [1, 2, 3],
        [4, 5, 6],
      ])
      .transpose(),
  );
  const saved = { type: i16, shape: [3, 2], data: Int16Array.of(1, 4, 2, 5, 3, 6) };
  assert.deepEqual([readNpy(path), readNpy(readFileSync(path))], [saved, saved]);
  const array = device.alloc(i16, readNpy(path));
  assert.deepEqual([array.shape, await array.read()], [saved.shape, saved.data]);

  await assert.rejects(writeNpy(path, { data: saved.data, shape: [4] }), /6 elements cannot take the shape \[4\]/);
  await assert.rejects(writeNpy(path, device.alloc(struct({ x: f32 }), 1)), /holds numbers or booleans/);
  assert.deepEqual(readNpy(path), saved);
  await writeNpy(path, Uint8Array.of(1, 0));
  assert.deepEqual(readNpy(path), { type: u8, shape: [2], data: Uint8Array.of(1, 0) });
  assert.throws(() => device.alloc(bool, readNpy(path)), /holds u8, not bool/);
  assert.throws(() => readNpy(`${path}.missing`), { code: 'INVALID_ARGUMENT', message: /cannot be read/ });
});

function fileWith(header, data = new Uint8Array(8)) {
  return Buffer.concat([
    Buffer.from('\x93NUMPY\x01\x00', 'latin1'),
    Uint8Array.of(header.length, header.length >> 8),
    Buffer.from(header),
    data,
  ]);
}

test("other writers' headers are understood", () => {
  const headers = [
    `{"shape":(2,),"fortran_order":False,"descr":"<f4"}`,
    `{u'descr': u'=f4', u'fortran_order': True, u'shape': (2L,), }   \n`,
    `{ 'descr' : 'f4' ,\n 'fortran_order' : False , 'shape' : [2] }`,
  ];
  for (const header of headers)
    assert.deepEqual(decodeNpy('x', fileWith(header)), { type: f32, shape: [2], data: new Float32Array(2) });
});

test('a header that does not match its file is refused', () => {
  const withShape = (shape) => () =>
    decodeNpy('x', fileWith(`{'descr': '<f4', 'fortran_order': False, 'shape': ${shape}}`));
  assert.throws(withShape('(3,)'), /takes 12 bytes, but the file has 8: it is cut short/);
  assert.throws(withShape('(1,)'), /several arrays/);
  assert.throws(withShape('(4294967296, 4294967296)'), /cut short/);
  assert.throws(withShape('(-2,)'), /damaged/);
  assert.throws(withShape('('.repeat(20_000)), /damaged/);
});

test('a damaged file is refused or read whole, and never crashes the reader', () => {
  const sound = encodeNpy({ type: f32, shape: [2, 3], data: new Float32Array(6) });
  const alphabet = Buffer.from(`(){}[],:'"\\ 0129<>|fiubTrueFalse\n\0\xff`, 'latin1');
  let state = 8;
  const below = (limit) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return (state >>> 8) % limit;
  };
  let accepted = 0;
  for (let round = 0; round < 20_000; round++) {
    const file = Uint8Array.from(sound.subarray(0, round % 10 === 0 ? below(sound.length) : undefined));
    for (let edits = 1 + below(3); edits > 0; edits--)
      file[below(80)] = below(4) ? alphabet[below(alphabet.length)] : below(256);
    try {
      const { shape, data } = decodeNpy('x', file);
      assert.equal(data.length, countOf(shape));
      accepted++;
    } catch (error) {
      assert.ok(error instanceof OffloadError, `round ${round}: ${error.stack}`);
    }
  }
  assert.ok(accepted > 0 && accepted < 5000, `${accepted} were accepted`);
});
