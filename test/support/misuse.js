// Misuses every public call of the runtime. It watches the device's plugin, so give it a process of its own.
import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { createContext, f32, i32, localMemory, OffloadError, sampler, selectDevice } from '../../dist/index.js';
import { fixture } from '../behaviour/support.js';
import { Ledger } from './ledger.js';
import { step } from './model/kernels.js';

const FORMAT = { order: 'r', type: 'i32' };

function detached() {
  const array = new Int32Array(4);
  structuredClone(array.buffer, { transfer: [array.buffer] });
  return array;
}

function shrunk() {
  const array = new Int32Array(new ArrayBuffer(16, { maxByteLength: 16 }), 0, 4);
  array.buffer.resize(4);
  return array;
}

/** No call takes any of these, anywhere. */
function nonsense() {
  const cyclic = { x: 1 };
  cyclic.self = cyclic;
  const lists = [[Number.NaN], ['1'], [[], 1], new Array(4)];
  const objects = [cyclic, Object.assign(Object.create(null), { x: 1 }), { toString: 1 }];
  const views = [new DataView(new ArrayBuffer(16)), detached(), shrunk()];
  return [Number.NaN, -(2 ** 60), 0.5, Infinity, 1e300, 1n << 64n, '4', Symbol('x'), ...lists, ...objects, ...views];
}

/** Some calls take some of these. */
function oddities() {
  return [undefined, null, true, -1, 2 ** 53, 4n, '', () => {}, [], new Map(), Promise.resolve(), new ArrayBuffer(16)];
}

async function objectsIn(context) {
  const [queue, array] = [context.createQueue({ profiling: true }), context.alloc(i32, 4, { kind: 'shared' })];
  const program = await context.loadProgram(fixture('basic'));
  await context.prepare(step);
  let node;
  const graph = context.createGraph((recorder) => {
    node = recorder.launch(step, 4, [array, 0, 0, 0]);
  });
  const event = queue.record();
  await queue.finish();
  return { context, queue, array, program, graph, node, event, kernel: program.kernel('reverse_groups') };
}

/** Proper calls, as a function and its arguments. Plain objects and lists among those are spoilt member by member. */
function properCalls(device, { context, queue, array, program, graph, node, event, kernel }) {
  const on = (object, name, ...args) => [name, (...given) => object[name](...given), args];
  const record = (name, ...args) => [
    `a recorder's ${name}`,
    (...given) => context.createGraph((recorder) => recorder[name](...given)),
    args,
  ];
  const [front, back, args] = [array.subarray(0, 2), array.subarray(2), [array, 0, 0, 0]];
  const { signal } = new AbortController();
  return [
    ['selectDevice', selectDevice, [device.id]],
    ['createContext', createContext, [[device], { onError() {} }]],
    ['localMemory', localMemory, [4]],
    ['sampler', sampler, [{}]],
    on(device, 'alloc', i32, 4, { kind: 'host', context }),
    on(context, 'alloc', i32, [1, 2], { device }),
    on(device, 'createPicture', { format: FORMAT, size: [2, 2], data: new Int32Array(4), context }),
    on(device, 'createQueue', { inOrder: true, profiling: false, mode: 'async', onError() {}, context }),
    on(device, 'loadProgram', fixture('basic'), { context }),
    on(device, 'createGraph', () => {}, { context }),
    on(device, 'prepare', step, { context }),
    on(device, 'run', step, 4, [new Int32Array(4), 0, 0, 0], { signal }),
    on(queue, 'launch', step, [4], args),
    // It runs nothing, since an image may be given null and would store through it.
    on(queue, 'launch', kernel, { global: 0, local: [4], offset: 0 }, [array, localMemory(16), localMemory(16)]),
    on(queue, 'launch', step, { teams: 1, threadLimit: 1, tripCount: 1, teamsNDRange: false }, args),
    on(queue, 'launch', step, { loops: [{ from: 0, to: 4, step: 1 }], distributeDim: 0 }, args),
    on(queue, 'copy', front, back),
    on(queue, 'copy', array, new Int32Array(4)),
    on(queue, 'fill', array, [1, 2]),
    on(queue, 'replay', graph),
    on(queue, 'wait', event),
    on(queue, 'prefetch', array),
    on(queue, 'advise', array, 'none'),
    on(queue, 'finish', { signal }),
    on(queue, 'ready', { signal }),
    on(event, 'finish', { signal }),
    on(event, 'msSince', event),
    on(array, 'subarray', 0, 2),
    on(array, 'read', new Int32Array(4)),
    on(array, 'write', [1, 2, 3, 4]),
    on(program, 'kernel', 'add'),
    on(node, 'update', { kernel: step, range: 4, args }),
    record('launch', step, 4, args),
    record('copy', front, back),
    record('fill', array, 1),
  ];
}

/** Each way to put a value in place of one part of a list or a plain object. */
function* placings(whole, value) {
  for (const [key, part] of Object.entries(whole)) {
    const withPart = (changed) => Object.assign(Array.isArray(whole) ? [...whole] : { ...whole }, { [key]: changed });
    yield withPart(value);
    const hasParts = Array.isArray(part) || (part.constructor === Object && part !== i32);
    if (hasParts) for (const changed of placings(part, value)) yield withPart(changed);
  }
}

/** Calls that are wrong only for the state or the relation of their objects, with the code of each. */
function wrongCalls(device, own, foreign, gone) {
  const { queue, array, kernel, context } = own;
  const tooMuch = localMemory(device.info.localMemoryBytes);
  const invalid = [
    () => context.alloc(i32, -1),
    () => array.subarray(-1),
    () => localMemory(-1),
    () => queue.launch(step, -1, [array, 0, 0, 0]),
    () => queue.launch(step, 4, [array, 0, 0]),
    () => queue.launch(step, 4, [array, 0, 0, 0, 0]),
    () => queue.launch(step, 4, [array, 2 ** 31, 0, 0]),
    () => queue.launch(step, 4, [new Float32Array(4), 0, 0, 0]),
    () => queue.launch(step, 4, [foreign.array, 0, 0, 0]),
    () => queue.launch(foreign.kernel, 4, [array, localMemory(16), localMemory(16)]),
    () => queue.launch(kernel, 4, [array, tooMuch, tooMuch]),
    () => queue.copy(array.subarray(1), array.subarray(0, 3)),
    () => queue.fill(foreign.array, 1),
    () => queue.replay(foreign.graph),
  ];
  const disposed = [
    ...properCalls(device, { ...own, context: gone.context }).filter(([name]) =>
      /^(alloc|create[GPQ]|load|prep)/.test(name),
    ),
    ...properCalls(device, { ...own, queue: gone.queue }).filter(([name]) =>
      /^(launch|copy|fill|replay|wait)/.test(name),
    ),
  ].map(([, call, args]) => call.bind(undefined, ...args));
  disposed.push(
    ...['read', 'subarray'].map((name) => () => gone.array[name]()),
    ...['view', 'address'].map((name) => () => gone.array[name]),
    ...['record', 'barrier', 'flush', 'ready', 'finish', 'finishSync'].map((name) => () => gone.queue[name]()),
    () => gone.array.write([1, 2, 3, 4]),
    () => gone.program.kernel('add'),
    () => gone.program.global('table', i32),
    () => gone.program.nativeBinary(),
    () => gone.node.update({ range: 1 }),
    () => gone.event.finish(),
    () => queue.launch(step, 4, [gone.array, 0, 0, 0]),
    () => queue.launch(gone.kernel, 4, [array, localMemory(16), localMemory(16)]),
    () => queue.copy(array, gone.array),
    () => queue.replay(gone.graph),
    () => queue.wait(gone.event),
  );
  const tooLarge = [2 ** 40, 2 ** 53, 1e300].map((length) => () => context.alloc(f32, length));
  return { INVALID_ARGUMENT: invalid, DISPOSED: disposed, OUT_OF_MEMORY: tooLarge };
}

/** Gives the number of calls that were refused, and throws unless each refusal was as it should be. */
export async function sweep(device) {
  const ledger = new Ledger(device);
  const objects = [];
  for (const context of [device.context, createContext(device), createContext(device)]) {
    objects.push(await objectsIn(context));
  }
  const [own, foreign, gone] = objects;
  gone.context.dispose();
  const flaws = [];
  let refusals = 0;

  /** A promise that is rejected at once has made all its calls by then. */
  async function attempt(subject, call, { mustFail, code }) {
    ledger.arm();
    const outcome = (async () => call())();
    const calls = Object.keys(ledger.disarm());
    const error = await outcome.then(
      () => undefined,
      (thrown) => thrown,
    );
    if (error) refusals++;
    // A call that is odd but proper may have a kernel stray.
    else await own.queue.finish().catch(({ code }) => assert.equal(code, 'OUT_OF_BOUNDS'));
    if (!error && mustFail) flaws.push(`${subject()} was accepted`);
    else if (error && !(error instanceof OffloadError)) flaws.push(`${subject()} threw ${error.stack}`);
    else if (code && error.code !== code) flaws.push(`${subject()} gave ${error.code}, not ${code}`);
    else if (error && error.code !== 'OUT_OF_BOUNDS' && calls.length > 0)
      flaws.push(`${subject()} called the driver's ${calls}`);
  }

  const values = [...nonsense().map((value) => [value, true]), ...oddities().map((value) => [value, false])];
  const hasPictures = device.info.maxPictureSides?.[1] !== 0;
  for (const [name, call, args] of properCalls(device, own)) {
    if (name === 'createPicture' && !hasPictures) continue;
    await call(...args);
    for (const [value, mustFail] of values) {
      for (const spoilt of placings(args, value)) {
        const subject = () => `${name} of ${inspect(spoilt, { breakLength: Infinity, compact: true })}`;
        await attempt(subject, () => call(...spoilt), { mustFail });
      }
    }
  }
  for (const [code, calls] of Object.entries(wrongCalls(device, own, foreign, gone))) {
    for (const call of calls) await attempt(() => String(call), call, { mustFail: true, code });
  }
  assert.equal(flaws.length, 0, flaws.join('\n'));
  await own.array.write([1, 2, 3, 4]);
  await device.run(step, 4, [own.array, 1, 0, 0]);
  assert.deepEqual([...own.array.view], [4, 7, 10, 13]);
  return refusals;
}
