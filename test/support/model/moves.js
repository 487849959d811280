// The moves of a game. Each takes the world, and one that gives a promise is awaited.
import { setImmediate as turn } from 'node:timers/promises';
import { Handle } from '../../../dist/runtime/lifetime.js';
import { applyMix, applyStep, mix, step } from './kernels.js';
import { plainCell, remove } from './world.js';

const MOST = { sides: 3, lanes: 3, cells: 6, graphs: 2, programs: 2 };
/** Some tenths of a millisecond. */
const SLOW_ROUNDS = 100_000;

/** A command on a queue or a recorder: the cells that it uses, how to give it, and what it does to the model. */
function stepCommand(world, side, { cell, array, model }, stray = 0) {
  const { random } = world;
  const [kernel, addend, range] = [world.pickKernel(side, 'step'), random.between(-9, 9), model.length];
  const args = [array, addend, range <= 64 && random.chance(0.3) ? SLOW_ROUNDS : 0, stray];
  const give = (target, links) => target.launch(kernel, range, args, links);
  return { cells: [cell], launch: { kernel, range, args }, give, apply: () => applyStep(model, addend) };
}

function mixCommand([to, from]) {
  const launch = { kernel: mix, range: to.model.length, args: [to.array, from.array] };
  const give = (target, links) => target.launch(mix, launch.range, launch.args, links);
  return { cells: [to.cell, from.cell], launch, give, apply: applyMix.bind(undefined, to.model, from.model) };
}

function copyCommand([to, from]) {
  const apply = to.model.set.bind(to.model, from.model);
  return { cells: [to.cell, from.cell], give: (target) => target.copy(to.array, from.array), apply };
}

function fillCommand(world, { cell, array, model }) {
  const pattern = world.values(world.random.pick([1, 2, 3, 7].filter((period) => model.length % period === 0)));
  const apply = () => model.set(model.map((_, index) => pattern[index % pattern.length]));
  return { cells: [cell], give: (target) => target.fill(array, pattern.length > 1 ? pattern : pattern[0]), apply };
}

function pickLaunch(world, side, pickCell) {
  const pair = world.random.chance(0.4) && world.pairOf(pickCell(), pickCell());
  return pair ? mixCommand(pair) : stepCommand(world, side, world.partOf(pickCell()));
}

function pickCommand(world, side) {
  const pickCell = () => world.pickCell(side);
  const pair = world.random.chance(0.2) && world.pairOf(pickCell(), pickCell());
  if (pair) return copyCommand(pair);
  return world.random.chance(0.25) ? fillCommand(world, world.partOf(pickCell())) : pickLaunch(world, side, pickCell);
}

function enqueue(world, lane, { cells, give, apply }) {
  world.enqueue(lane, cells, () => {
    give(lane.queue);
    apply();
  });
}

function command(world) {
  const lane = world.pickLane();
  enqueue(world, lane, pickCommand(world, lane.side));
}

/** Parts of the lane's plain typed array overlap those of earlier launches in every way. */
function launchWithPlain(world) {
  const lane = world.pickLane();
  const pickCell = () => (world.random.chance(0.7) ? lane.plain : world.pickCell(lane.side));
  enqueue(world, lane, pickLaunch(world, lane.side, pickCell));
}

function launchWithInput(world) {
  const lane = world.pickLane();
  const to = world.partOf(world.pickCell(lane.side));
  const from = plainCell(world.values(to.model.length));
  enqueue(world, lane, mixCommand([to, world.partOf(from, to.model.length)]));
  from.array.fill(-1);
}

/** Between any contexts, and to or from a plain typed array. */
function copy(world) {
  const lane = world.pickLane();
  const cells = [world.pickCell(), world.random.chance(0.4) ? lane.plain : world.pickCell()];
  const pair = world.pairOf(...(world.random.chance(0.5) ? cells : cells.reverse()));
  if (pair) enqueue(world, lane, copyCommand(pair));
}

/** The work-items that are in bounds do their work, but a plain typed array is not written back. */
function launchAstray(world) {
  const { referee } = world;
  const lane = world.pickLane();
  const isPlain = world.random.chance(0.3);
  const cell = isPlain ? plainCell(world.values(5)) : world.pickCell(lane.side);
  if (!world.mayFault(lane, [cell])) return;
  const astray = stepCommand(world, lane.side, world.partOf(cell), referee.nextStrayIndex);
  enqueue(world, lane, isPlain ? { ...astray, apply: () => {} } : astray);
  referee.expectFault(lane, [cell]);
  if (isPlain) world.leftovers.push({ array: cell.array, cell });
}

async function run(world) {
  const { device, random, referee } = world;
  const lane = world.lanes.find(({ isDefault }) => isDefault);
  if (!lane) return;
  await device.prepare(step);
  const cell = random.chance(0.3) ? lane.plain : world.pickCell(lane.side);
  const strays = cell.side && random.chance(0.2) && world.mayFault(lane, [cell]);
  const { launch, apply } = stepCommand(world, lane.side, world.partOf(cell), strays ? referee.nextStrayIndex : 0);
  world.enqueue(lane, [cell], () => {
    if (strays) referee.expectFault(lane, [cell]);
    const running = device.run(launch.kernel, launch.range, launch.args);
    referee.later(running.then(() => strays && referee.mismatch('a run ended well after its own fault')));
    apply();
  });
}

function read(world) {
  const reading = world.read(world.partOf(world.pickCell()));
  return world.random.chance(0.3) ? reading : world.referee.later(reading);
}

function write(world) {
  const { cell, array, model } = world.partOf(world.pickCell());
  const data = world.values(model.length);
  model.set(data);
  world.referee.later(array.write(data));
  data.fill(-1);
  cell.lane = undefined;
}

/** Looks and writes through a view, and may keep it for longer than its array. */
async function view(world) {
  const cell = world.pickCell();
  const part = world.partOf(cell);
  if (cell.array.kind === 'device' || !(await world.read(part))) return;
  if (!cell.isUnknown) world.referee.compare('a view', part.array.view, part.model);
  part.model.set(world.values(part.model.length));
  part.array.view.set(part.model);
  if (world.random.chance(0.5)) world.leftovers.push({ array: cell.array.view.subarray(0), cell });
}

function finish(world) {
  const waits = [(queue) => queue.finish(), (queue) => queue.finishSync(), (queue) => queue.record().finish()];
  return world.finish(world.pickLane(), world.random.pick(waits));
}

function nudge(world) {
  const { random, referee } = world;
  const { queue, side } = world.pickLane();
  const { array } = world.pickCell(side);
  random.choose([
    [2, () => queue.flush()],
    [2, () => referee.later(queue.finish())],
    [1, () => referee.later(queue.ready())],
    [1, () => queue.prefetch(array)],
    [1, () => array.address],
    [1, () => side.context.trim()],
  ]);
}

/** What a graph's step needs later. It holds no array, so that the graph alone keeps the memory. */
function remember({ cells, apply }, node, isLinked) {
  return { cells, apply, node, isLinked };
}

/** The world has ordered the cells already, so these change no result. They must not hang or leak. */
function pickLinks(world) {
  const { random } = world;
  return random.chance(0.2) ? { record: random.chance(0.5), after: world.pickLane().queue.record() } : {};
}

function createGraph(world) {
  const side = world.pickSide();
  if (side.graphs.length >= MOST.graphs) world.letGo(side.graphs.shift().graph);
  const commands = Array.from({ length: world.random.between(1, 4) }, () => pickCommand(world, side));
  let steps;
  const graph = side.context.createGraph((recorder) => {
    steps = commands.map((each) => {
      const links = pickLinks(world);
      return remember(each, each.give(recorder, links), 'after' in links);
    });
  });
  side.graphs.push({ graph, steps });
}

function update({ steps }, index, launch, links = {}) {
  const { node, isLinked } = steps[index];
  node.update({ ...launch.launch, ...links });
  steps[index] = remember(launch, node, isLinked || 'after' in links);
}

const cellsOf = (steps) => steps.flatMap(({ cells }) => cells);

function replayOn(world, lane, { graph, steps }) {
  const cells = cellsOf(steps);
  world.enqueue(lane, cells, () => {
    lane.queue.replay(graph);
    for (const { apply } of steps) apply();
  });
  return cells;
}

/** It may update a launch first, and may make that stray for this one replay. */
function replay(world) {
  const { random, referee } = world;
  const lane = world.pickLane();
  const { side } = lane;
  if (side.graphs.length === 0) return;
  const entry = random.pick(side.graphs);
  const index = random.between(0, entry.steps.length - 1);
  const cell = world.pickCell(side);
  const updates = entry.steps[index].node && random.chance(0.6);
  const strays = updates && random.chance(0.2) && world.mayFault(lane, [cell, ...cellsOf(entry.steps)]);
  const sound = pickLaunch(world, side, () => world.pickCell(side));
  if (updates)
    update(
      entry,
      index,
      strays ? stepCommand(world, side, world.partOf(cell), referee.nextStrayIndex) : sound,
      pickLinks(world),
    );
  try {
    const cells = replayOn(world, lane, entry);
    // Events may cut a graph into parts, and a read does not wait for the parts after its array's last use.
    const spoilt = entry.steps.some(({ isLinked }) => isLinked) ? entry.steps.slice(index) : entry.steps;
    if (strays) referee.expectFault(lane, cells, cellsOf(spoilt));
  } catch (error) {
    if (strays) referee.allowFault(lane, cellsOf(entry.steps));
    throw error;
  } finally {
    if (strays) update(entry, index, sound);
  }
}

async function loadProgram(world) {
  const { context, programs } = world.pickSide();
  if (programs.length >= MOST.programs) world.letGo(programs.shift());
  programs.push(await context.loadProgram(step.toSpirv()));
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
  const takeFrom = (list) => {
    const item = random.pick(list);
    remove(list, item);
    return item;
  };
  random.choose([
    [6, () => world.closeCell(world.pickCell(side))],
    [2, () => world.closeLane(world.pickLane(side))],
    [side.graphs.length > 0 && 2, () => world.letGo(takeFrom(side.graphs).graph)],
    [side.programs.length > 0 && 2, () => world.letGo(takeFrom(side.programs))],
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
    ['INVALID_ARGUMENT', () => queue.launch(step, 1, [array, 0.5, 0, 0])],
    ['INVALID_ARGUMENT', () => queue.launch(mix, 1, [array, stranger])],
    ['DISPOSED', () => queue.fill(gone, 1)],
  ]);
  try {
    call();
  } catch (error) {
    if (error.code === code) return;
    throw error;
  }
  world.referee.mismatch(`this was not refused: ${call}`);
}

async function collect() {
  await turn();
  Handle.closeDropped();
}

/** With their weights. */
export const MOVES = [
  [20, command],
  [10, launchWithPlain],
  [3, launchWithInput],
  [8, copy],
  [3, launchAstray],
  [4, run],
  [8, read],
  [4, write],
  [3, view],
  [6, finish],
  [4, nudge],
  [3, createGraph],
  [9, replay],
  [1, loadProgram],
  [8, alloc],
  [4, createQueue],
  [1, createContext],
  [6, letGo],
  [2, misuse],
  [1, collect],
  [2, () => turn()],
];
