// What is peculiar to the driver's own pictures. The behaviour suite has the rest.
import { fixture } from '../behaviour/images/fixtures.js';
import { oldIntelBed, testDriverBed } from '../support/level-zero-beds.js';
import { testOn } from './support.js';

const withPictures = { args: () => [fixture('pictures', 'translator-O2')] };

testOn(
  testDriverBed({ cards: [{ images: false }] }),
  'a device without pictures refuses them, and programs that use them',
  withPictures,
  async ({ assert }, image) => {
    const { selectDevice } = await import('offlane');
    const device = selectDevice('level_zero');
    const create = () => device.createPicture({ format: { order: 'r', type: 'u8' }, size: [2, 2] });
    assert.throws(create, { code: 'UNSUPPORTED', message: /level_zero:0 has no 2D pictures/ });
    await assert.rejects(device.loadProgram(image), { code: 'UNSUPPORTED', message: /needs pictures and samplers/ });
  },
);

testOn(
  oldIntelBed('tgllp'),
  "Intel's old driver builds texels that are marked as signed or unsigned",
  withPictures,
  async ({ assert }, image) => {
    const { selectDevice } = await import('offlane');
    const program = await selectDevice('level_zero').loadProgram(image);
    assert.ok(program.kernel('read_signed').properties.simdWidth >= 8);
  },
);
