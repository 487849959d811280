// Preloaded with --import: saves each program that the back end builds, into the folder OFFLANE_TEST_CAPTURE.
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialize } from 'node:v8';
import { LevelZeroContext } from '../../dist/plugins/level-zero/context.js';

function save(source, module) {
  if (source.images.some(({ format }) => format !== 'spirv')) return module;
  const bytes = serialize(source);
  writeFileSync(join(process.env.OFFLANE_TEST_CAPTURE, createHash('sha256').update(bytes).digest('hex')), bytes);
  return module;
}

const { build, buildAsync } = LevelZeroContext.prototype;

Object.assign(LevelZeroContext.prototype, {
  build(device, source) {
    return save(source, build.call(this, device, source));
  },
  async buildAsync(device, source) {
    return save(source, await buildAsync.call(this, device, source));
  },
});
