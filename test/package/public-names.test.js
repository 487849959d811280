// Whatever was once public stays so. After adding a name, record it: node test/package/public-names.test.js --write
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  createContext,
  i32,
  kernel,
  localMemory,
  OffloadError,
  output,
  sampler,
  selectDevice,
  startTrace,
  struct,
} from 'offlane';
import { AdoptedKernel } from '../../dist/runtime/interop/adopt-program.js';
import { Interop } from '../../dist/runtime/interop/openmp.js';
import { ExternalSemaphore } from '../../dist/runtime/interop/semaphore.js';

const root = new URL('../..', import.meta.url);
const LIST = new URL('public-names.json', import.meta.url);

/** Values and types alike. */
async function namesOfEntry(path, { types }) {
  const declarations = readFileSync(new URL(types, root), 'utf8');
  const listed = [...declarations.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(
    ([, list]) => list.match(/\w+(?=\s*(,|$))/g) ?? [],
  );
  const declared = [...declarations.matchAll(/^export (?:type|interface) (\w+)/gm)].map(([, name]) => name);
  return [...listed, ...declared, ...Object.keys(await import(`offlane${path.slice(1)}`))];
}

/** Node's versions describe `Symbol.dispose` differently. */
function membersOf(object) {
  if (object === Object.prototype || object === Error.prototype) return [];
  const own = Reflect.ownKeys(object).map((key) => (key === Symbol.dispose ? 'Symbol.dispose' : String(key)));
  return [
    ...own.filter((name) => name !== 'constructor' && !name.includes('inspect')),
    ...membersOf(Object.getPrototypeOf(object)),
  ];
}

/** One object of each public class. */
async function samples() {
  const Device = selectDevice('host');
  const Context = createContext(Device);
  const [Queue, DeviceArray] = [Context.createQueue(), Context.alloc(i32, 1)];
  const Kernel = kernel({ args: [output(i32)] }, (_, out) => {
    out[0] = 1;
  });
  const Program = await Context.loadProgram(Kernel.toSpirv());
  const ProgramKernel = Program.kernel('kernel');
  const ofGraph = {};
  ofGraph.Graph = Context.createGraph((GraphRecorder) => {
    Object.assign(ofGraph, { GraphRecorder, GraphNode: GraphRecorder.launch(ProgramKernel, 1, [DeviceArray]) });
  });
  const Picture = Context.createPicture({ format: { order: 'r', type: 'u8' }, size: 2 });
  const Trace = startTrace();
  await Trace.stop();
  return {
    ...{ Device, Context, Queue, DeviceArray, Kernel, Program, ProgramKernel, Trace, ...ofGraph },
    Platform: Device.platform,
    DeviceInfo: Device.info,
    QueueEvent: Queue.record(),
    Picture,
    PictureRegion: Picture.region(0, 1),
    Sampler: sampler(),
    LocalMemory: localMemory(4),
    ScalarType: i32,
    StructType: struct({ x: i32 }),
    OffloadError: new OffloadError('BUILD_FAILED', 'a sample', { log: 'a log' }),
  };
}

const present = {};
const { exports } = JSON.parse(readFileSync(new URL('package.json', root), 'utf8'));
for (const [path, target] of Object.entries(exports)) {
  if (target.types) present[`offlane${path.slice(1)}`] = await namesOfEntry(path, target);
}
for (const [name, sample] of Object.entries(await samples())) present[name] = membersOf(sample);
// These have no instance without a driver, so only their prototypes are held.
for (const { name, prototype } of [AdoptedKernel, ExternalSemaphore, Interop]) present[name] = membersOf(prototype);

const recorded = JSON.parse(readFileSync(LIST, 'utf8'));
if (process.argv.includes('--write')) {
  for (const [owner, names] of Object.entries(present))
    recorded[owner] = [...new Set([...(recorded[owner] ?? []), ...names])].sort();
  writeFileSync(LIST, `${JSON.stringify(recorded, null, 2)}\n`);
}

test('every entry point and class has its list', () => {
  assert.deepEqual(Object.keys(present).sort(), Object.keys(recorded).sort());
});

test('no public name has been dropped', () => {
  const dropped = Object.entries(recorded).flatMap(([owner, names]) =>
    names.filter((name) => !present[owner]?.includes(name)).map((name) => `${owner}: ${name}`),
  );
  assert.deepEqual(dropped, []);
});

/** The declarations of a name that a module makes or passes on, each with the line before it. */
function declarationsOf(url, name) {
  const text = readFileSync(url, 'utf8');
  const passedOn = text.matchAll(/^(?:export|import) (?:type )?\{([^}]*)\} from '(\..*)\.js'/gm);
  const [, , from] = [...passedOn].find(([, list]) => list.split(/\W+/).includes(name)) ?? [];
  if (from) return declarationsOf(new URL(`${from}.d.ts`, url), name);
  return text.match(new RegExp(`(^.*\\n)?^export (declare )?\\w+ ${name}\\b`, 'gm')) ?? [];
}

test('every export has a doc comment', () => {
  const bare = Object.entries(exports).flatMap(([path, { types }]) => {
    const isDocumented = (name) => declarationsOf(new URL(types, root), name)[0]?.includes('*/\n');
    return types ? present[`offlane${path.slice(1)}`].filter((name) => !isDocumented(name)) : [];
  });
  assert.deepEqual(bare, []);
});

test("tsc infers the algorithms' results, and refuses wrong arguments", () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target esnext --types node';
  const args = ['node_modules/typescript/bin/tsc', ...flags.split(' '), 'test/package/algorithm-types.ts'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: root, encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
});
