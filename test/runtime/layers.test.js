import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

const source = fileURLToPath(new URL('../../src', import.meta.url));
/** From the bottom up. The files that lie directly in `runtime` come first. */
const LAYERS = ['.', 'schedule', 'memory', 'launch', 'queue', 'graph', 'api', 'interop'];

/** Each import below a folder, of types too, as two paths from that folder. */
function importsIn(folder) {
  const files = readdirSync(join(source, folder), { recursive: true }).filter((name) => name.endsWith('.ts'));
  return files.flatMap((file) => {
    const specifiers = readFileSync(join(source, folder, file), 'utf8').matchAll(/ from '(\.[^']*)';$/gm);
    return [...specifiers].map(([, specifier]) => [file, join(dirname(file), specifier)]);
  });
}

test("the runtime's folders import in one direction", () => {
  const imports = importsIn('runtime').filter(([, to]) => !to.startsWith('..'));
  const layerOf = (path) => LAYERS.indexOf(dirname(path));
  assert.deepEqual(new Set(imports.map(([from]) => dirname(from))), new Set(LAYERS));
  assert.deepEqual(
    imports.filter(([from, to]) => layerOf(to) > layerOf(from)),
    [],
  );
});

test('no plugin imports another, or the runtime', () => {
  const pluginOf = (path) => /^(cuda|host|level-zero|\.\.[\\/]runtime)[\\/]/.exec(path)?.[1];
  const imports = importsIn('plugins').filter(([, to]) => pluginOf(to));
  assert.ok(imports.length > 0);
  assert.deepEqual(
    imports.filter(([from, to]) => pluginOf(to) !== pluginOf(from)),
    [],
  );
});
