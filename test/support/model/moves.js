// The moves of a game. Each takes the world. One may give a promise, which its caller may or may not await.
import { setImmediate as turn } from 'node:timers/promises';
import { filter, map, reduce, scan, sort } from '../../../dist/algorithms/index.js';
import { Handle } from '../../../dist/runtime/lifetime.js';
import { brokenCommand, copyCommand, mixCommand, pickCommand, pickLaunch, stepCommand } from './commands.js';
import { isOdd, mix, step, twice } from './kernels.js';
import { idOfPart, wholeOf } from './scribe.js';
import { remove } from './world.js';

const MOST = { sides: 3, lanes: 3, cells: 6, graphs: 2, programs: 2 };
/** The fake device interprets an algorithm's kernels, and the model keeps lists for each element of a plain typed array. */
const MOST_ELEMENTS = 2000;

function enqueue(world, lane, { step, give }) {
  world.scribe.give('enqueue', lane, [step], () => give(lane.queue));
}

function command(world) {
  const lane = world.pickLane();
  enqueue(world, lane, pickCommand(world, lane.side));
}

function pickEither(world, side, plainShare) {
  return world.random.chance(plainShare) ? world.pickPlain() : world.pickCell(side);
}

/** Parts of the plain typed arrays overlap those of earlier calls in every way. */
function launchWithPlain(world) {
  const lane = world.pickLane();
  enqueue(
    world,
    lane,
    pickLaunch(world, lane.side, () => pickEither(world, lane.side, 0.7)),
  );
}

function launchWithInput(world) {
  const lane = world.pickLane();
  const cell = world.pickCell(lane.side);
  enqueue(world, lane, mixCommand(world.pairOf(cell, world.openPlain(Math.min(cell.id.length, MOST_ELEMENTS)))));
}

/** The kernel is given all of a SharedArrayBuffer and changes its first half, while the game changes the second. */
function launchWithShared(world) {
  const [lane, cell] = [world.pickLane(), world.openPlain(16, true)];
  const { step, launch } = stepCommand(world, lane.side, { cell, from: 0, length: 8, array: cell.array });
  enqueue(world, lane, { step, give: (queue) => queue.launch(launch.kernel, 8, launch.args) });
  const values = world.scribe.values(8);
  cell.array.set(values, 8);
  world.history.add('set', { part: idOfPart({ cell, from: 8, length: 8 }), values });
}

/** Between any contexts, and to or from a plain typed array. */
function copy(world) {
  const cells = [world.pickCell(), pickEither(world, world.pickSide(), 0.4)];
  enqueue(world, world.pickLane(), copyCommand(world.pairOf(...(world.random.chance(0.5) ? cells : cells.reverse()))));
}

function faultyCommand(world, side, plainShare) {
  const part = world.partOf(pickEither(world, side, plainShare));
  const isBroken = world.abilities.failsBuilds && world.random.chance(0.2);
  return isBroken ? brokenCommand(part) : stepCommand(world, side, part, true);
}

function launchFaulty(world) {
  const lane = world.pickLane();
  enqueue(world, lane, faultyCommand(world, lane.side, 0.3));
}

function run(world) {
  const side = world.sides.find(({ isDefault }) => isDefault) ?? world.openSide();
  const lane = world.defaultLane(side);
  const pickSound = () => pickLaunch(world, side, () => pickEither(world, side, 0.4));
  const { step, launch } = world.random.chance(0.15) ? faultyCommand(world, side, 0.3) : pickSound();
  const act = (options) => {
    const args = [...launch.args];
    const running = world.device.run(launch.kernel, launch.range, args, options);
    args.fill(0);
    return running;
  };
  return world.scribe.await('run', lane, [step], act, { takesSignal: true });
}

function batch(world) {
  const lane = world.pickLane();
  const pick = () => (world.random.chance(0.05) ? faultyCommand(world, lane.side, 0) : pickCommand(world, lane.side));
  const commands = Array.from({ length: world.random.between(1, 3) }, pick);
  const giveAll = () => {
    for (const { give } of commands) give(lane.queue);
  };
  const steps = commands.map(({ step }) => step);
  return world.scribe.await('batch', lane, steps, (options) => lane.queue.batch(giveAll, options), {
    takesSignal: true,
  });
}

function algorithm(world) {
  const { random, scribe } = world;
  const side = world.pickSide();
  const cell = world.pickCell(side);
  const part = world.partOf(cell, random.between(1, Math.min(cell.id.length, MOST_ELEMENTS)));
  const contentsOf = (array) => (side.context ? array.read().finally(() => array.dispose()) : undefined);
  const chosen = random.chance(0.3) ? world.pickLane(side) : undefined;
  const call = (step, act, resultOf) => {
    const start = (options) => act({ ...options, queue: chosen?.queue });
    return scribe.await('algorithm', chosen ?? world.defaultLane(side), [step], start, { takesSignal: true, resultOf });
  };
  // The count is known only afterwards, and there may be no context left for the result by then.
  const keepOdd = (options) => filter(part.array, isOdd, options).catch(unlessGone(side));
  const [reads, writes] = [[part], [part]];
  const mapInto = ([to, from]) =>
    call({ op: 'map', reads: [from], writes: [to] }, (options) =>
      map(from.array, twice, { into: to.array, ...options }),
    );
  return random.choose([
    [2, () => call({ op: 'sort', reads, writes }, (options) => sort(part.array, options))],
    [2, () => call({ op: 'scan', reads, writes }, (options) => scan(part.array, 'sum', options))],
    [3, () => call({ op: 'reduce', reads }, (options) => reduce(part.array, 'sum', options), Array.of)],
    [1, () => call({ op: 'filter', reads }, keepOdd, contentsOf)],
    [1, () => call({ op: 'map', reads }, (options) => map(part.array, twice, options), contentsOf)],
    [1, () => mapInto(world.pairOf(cell, world.pickCell(side), MOST_ELEMENTS))],
  ]);
}

export function readPart(world, part) {
  const into = world.random.chance(0.3) ? new Int32Array(part.length) : undefined;
  const steps = [{ op: 'copy', reads: [part] }];
  return world.scribe.await('read', undefined, steps, () => part.array.read(into), { resultOf: (values) => values });
}

function read(world) {
  if (world.random.chance(0.85)) return readPart(world, world.partOf(world.pickCell()));
  const [to, from] = world.pairOf(world.pickPlain(), world.pickCell());
  return world.scribe.await('read', undefined, [copyCommand([to, from]).step], () => from.array.read(to.array));
}

function writePart(world, part) {
  const pattern = world.scribe.values(part.length);
  const data = pattern.slice();
  const writing = world.scribe.await('write', undefined, [{ op: 'fill', pattern, writes: [part] }], () =>
    part.array.write(data),
  );
  data.fill(-1);
  return writing;
}

function write(world) {
  if (world.random.chance(0.8)) return writePart(world, world.partOf(world.pickCell()));
  const [to, from] = world.pairOf(world.pickCell(), world.pickPlain());
  return world.scribe.await('write', undefined, [copyCommand([to, from]).step], () => to.array.write(from.array));
}

/** Looks through a view once a read shows that its writers are over, and stores once a write shows that its readers are. */
async function view(world) {
  const { history, random, scribe } = world;
  const cell = world.pickCell();
  if (cell.array.kind === 'device') return;
  const part = world.partOf(cell);
  // Another caller may use the array at any `await`, so the test for that is made after the last one.
  const attempt = async (access) => {
    const [call, waiting, uses] = [history.entries.length, access(world, part), cell.uses];
    await waiting;
    return () => cell.array && cell.uses === uses && !history.entries[call].error;
  };
  const wasReadAlone = await attempt(readPart);
  await scribe.pause();
  if (!wasReadAlone()) return;
  history.add('look', { part: idOfPart(part), values: part.array.view.slice() });
  const wasWrittenAlone = await attempt(writePart);
  await scribe.pause();
  if (!wasWrittenAlone()) return;
  const values = scribe.values(part.length);
  part.array.view.set(values);
  history.add('set', { part: idOfPart(part), values });
  if (random.chance(0.5)) world.views.push({ part: wholeOf(cell), view: cell.array.view.subarray(0) });
}

export function finishLane(world, lane) {
  return world.scribe.finish('finish', lane, (options) => lane.queue.finish(options), true);
}

function finish(world) {
  const [lane, { scribe }] = [world.pickLane(), world];
  const finishEvent = (event) => scribe.finish('event.finish', lane, (options) => event.finish(options), true);
  return world.random.choose([
    [3, () => finishLane(world, lane)],
    [world.abilities.blocking, () => scribe.finish('finishSync', lane, () => lane.queue.finishSync())],
    [1, () => finishEvent(lane.queue.record())],
  ]);
}

function abort({ random, scribe: { armed } }) {
  armed.splice(random.chance(0.7) ? -1 : 0, 1)[0]?.();
}

function cancel(world) {
  const lane = world.pickLane();
  world.history.add('cancel', { lane: lane.id });
  lane.queue.cancel();
}

/** None of these changes a result. */
function nudge(world) {
  const { random, scribe, abilities } = world;
  const { queue, side, id } = world.pickLane();
  const { array } = world.pickCell(side);
  const waitForOther = () => {
    const event = world.pickLane().queue.record();
    queue.wait(event);
    world.letGo(event, 'an event');
  };
  const nudges = {
    flush: () => queue.flush(),
    pending: () => queue.pending,
    barrier: () => queue.barrier(),
    wait: waitForOther,
    ready: () => scribe.aside('ready', queue.ready()),
    prepare: () => scribe.aside('prepare', side.context.prepare(world.recent).catch(unlessGone(side))),
    prefetch: () => queue.prefetch(array),
    address: () => abilities.addresses && array.address,
    trim: () => side.context.trim(),
  };
  const name = random.pick(Object.keys(nudges));
  world.history.add('note', { name, lane: id });
  nudges[name]();
}

/** Another caller may dispose of a context while something is built for it. */
const unlessGone = (side) => (error) => {
  if (side.context || error.code !== 'DISPOSED') throw error;
};

/** These change no result either. They must not hang or leak. */
function pickLinks(world) {
  const { random } = world;
  return random.chance(0.2) ? { record: random.chance(0.5), after: world.pickLane().queue.record() } : {};
}

/** A step without its arrays, so that the graph alone keeps the memory. */
function remember({ reads = [], writes, ...rest }) {
  const bare = ({ cell, from, length }) => ({ cell, from, length });
  return { ...rest, reads: reads.map(bare), writes: writes.map(bare) };
}

function createGraph(world) {
  const side = world.pickSide();
  if (side.graphs.length >= MOST.graphs) world.letGo(side.graphs.shift().graph, 'a graph');
  const commands = Array.from({ length: world.random.between(1, 4) }, () => pickCommand(world, side));
  let nodes;
  const graph = side.context.createGraph((recorder) => {
    nodes = commands.map(({ give }) => give(recorder, pickLinks(world)));
  });
  side.graphs.push({ graph, nodes, steps: commands.map(({ step }) => remember(step)) });
}

/** It may update a launch first, and may make that stray for this one replay. */
function replay(world) {
  const { random } = world;
  const lane = world.pickLane();
  const { side } = lane;
  if (side.graphs.length === 0) return;
  const entry = random.pick(side.graphs);
  const { graph, nodes, steps } = entry;
  const index = random.between(0, steps.length - 1);
  const update = ({ step, launch }, links) => {
    nodes[index].update({ ...launch, ...links });
    steps[index] = remember(step);
  };
  const sound = pickLaunch(world, side);
  const updates = nodes[index] && random.chance(0.6);
  const strays = updates && random.chance(0.2);
  if (updates)
    update(strays ? stepCommand(world, side, world.partOf(world.pickCell(side)), true) : sound, pickLinks(world));
  world.scribe.give('replay', lane, steps, () => lane.queue.replay(graph));
  if (!strays) return;
  // A graph that still strays, because the update failed, is not replayed again.
  remove(side.graphs, entry);
  update(sound);
  side.graphs.push(entry);
}

function loadProgram(world) {
  const side = world.pickSide();
  if (side.programs.length >= MOST.programs) world.letGo(side.programs.shift(), 'a program');
  const keep = (program) => side.context && side.programs.push(program);
  return world.scribe.aside('loadProgram', side.context.loadProgram(step.toSpirv()).then(keep, unlessGone(side)));
}

function alloc(world) {
  const side = world.pickSide();
  if (side.cells.length >= MOST.cells) world.closeCell(world.pickCell(side));
  world.openCell(side);
}

function createQueue(world) {
  const side = world.pickSide();
  if (side.lanes.length >= MOST.lanes) world.closeLane(world.pickLane(side));
  world.openLane(side);
}

function createContext(world) {
  if (world.sides.length >= MOST.sides) world.closeSide(world.pickSide());
  world.openSide();
}

/** Disposes of something or drops it, most often with work in flight. */
function letGo(world) {
  const { random } = world;
  const side = world.pickSide();
  const takeFrom = (list) => list.splice(random.between(0, list.length - 1), 1)[0];
  random.choose([
    [6, () => world.closeCell(world.pickCell(side))],
    [2, () => world.closeLane(world.pickLane(side))],
    [side.graphs.length > 0 && 2, () => world.letGo(takeFrom(side.graphs).graph, 'a graph')],
    [side.programs.length > 0 && 2, () => world.letGo(takeFrom(side.programs), 'a program')],
    [world.sides.length > 1 && 1, () => world.closeSide(side)],
  ]);
}

/** A call that is refused must change nothing. */
function misuse(world) {
  const { queue, side } = world.pickLane();
  const { array } = world.pickCell(side);
  const stranger = world.cells.find((cell) => cell.side !== side)?.array;
  const gone = array.subarray(0);
  gone.dispose();
  const [code, call] = world.random.pick([
    ['INVALID_ARGUMENT', () => queue.copy(array, array)],
    ['INVALID_ARGUMENT', () => queue.launch(world.recent, 1, [array, 0.5, 0, 0])],
    ['INVALID_ARGUMENT', () => queue.launch(mix, 1, [array, stranger])],
    ['INVALID_ARGUMENT', () => queue.launch(mix, 1, [world.pickPlain().array, stranger])],
    ['DISPOSED', () => queue.fill(gone, 1)],
  ]);
  try {
    call();
  } catch (error) {
    if (error.code === code) return;
    throw error;
  }
  throw new Error(`this was not refused: ${call}`);
}

async function collect() {
  await turn();
  Handle.closeDropped();
}

/** With their weights. */
export const MOVES = [
  [20, command],
  [10, launchWithPlain],
  [2, launchWithInput],
  [1, launchWithShared],
  [8, copy],
  [4, launchFaulty],
  [10, run],
  [4, batch],
  [6, algorithm],
  [12, read],
  [5, write],
  [3, view],
  [8, finish],
  [3, abort],
  [1, cancel],
  [6, nudge],
  [3, createGraph],
  [8, replay],
  [1, loadProgram],
  [7, alloc],
  [3, createQueue],
  [1, createContext],
  [5, letGo],
  [2, misuse],
  [1, collect],
  [3, () => turn()],
];
