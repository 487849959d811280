// The model test: seeded random calls by several callers on one device, with a sound driver or a failing one.
// It takes over the process's unhandled rejections and the device's default context, so give it a process of its own.
import assert from 'node:assert/strict';
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { stateOfDevice } from '../../../dist/runtime/device-state.js';
import { Handle } from '../../../dist/runtime/lifetime.js';
import { testDriverControls } from '../../level-zero/driver/control.js';
import { Ledger } from '../ledger.js';
import { Random } from '../random-kernels/random.js';
import { describe, factsOf, History } from './history.js';
import { Machine } from './machine.js';
import { finishLane, MOVES, readPart } from './moves.js';
import { SkippedMove, World } from './world.js';

const PATIENCE_MS = 60_000;
/** Longer than a fault waits before it becomes an unhandled rejection. */
const LATE_NEWS_MS = 7000;
const ZE_RESULTS = { DRIVER_ERROR: 0x7ffffffe, OUT_OF_MEMORY: 0x70000003, DEVICE_LOST: 0x70000001 };

/** Makes the Level Zero test driver's own functions fail, as the ledger does a plugin's. */
class TestDriverSaboteur {
  #control;

  constructor(control) {
    this.#control = control;
  }

  arm(failure) {
    this.#control.clearCalls();
    if (failure) this.#control.setFaults({ call: failure.name, nth: failure.nth, result: ZE_RESULTS[failure.code] });
  }

  /** An object whose destructor fails is a leak that nobody could mend, so destructors are left out. */
  disarm() {
    this.#control.setFaults();
    const counts = {};
    for (const { name } of this.#control.calls(/^(?!.*(Destroy|Free))/)) counts[name] = (counts[name] ?? 0) + 1;
    return counts;
  }
}

/** Says whether the condition came to hold. */
async function eventually(condition, patienceMs = PATIENCE_MS) {
  const deadline = performance.now() + patienceMs;
  for (let pause = 1; !condition(); pause = Math.min(2 * pause, 200)) {
    if (performance.now() > deadline) return false;
    await sleep(pause);
  }
  return true;
}

/** One caller. It takes moves until the game has none left. */
async function playMoves(world, moves, game) {
  const { random, scribe } = world;
  const awaitedShare = random.pick([0.05, 0.3, 0.8]);
  while (game.movesLeft-- > 0) {
    let waiting;
    try {
      waiting = random.choose(moves);
    } catch (error) {
      if (!(error instanceof SkippedMove)) scribe.refused(error);
    }
    if (!(waiting instanceof Promise) && random.chance(0.1)) waiting = turn();
    if (!(waiting instanceof Promise)) continue;
    const move = scribe.aside(
      undefined,
      waiting.catch((error) => error instanceof SkippedMove || Promise.reject(error)),
    );
    if (!random.chance(awaitedShare)) continue;
    await move;
    await scribe.pause();
  }
}

/** Each game leaves some kinds of move out, so that the others meet more often. */
async function playAll(world, steps) {
  const { random, scribe } = world;
  const moves = MOVES.filter(() => random.chance(0.85)).map(([weight, move]) => [weight, () => move(world)]);
  const game = { movesLeft: steps };
  const callers = Array.from({ length: random.between(1, 4) }, () =>
    scribe.pause().then(() => playMoves(world, moves, game)),
  );
  scribe.aside('the callers', Promise.all(callers));
  await waitForAll(world);
}

async function waitForAll({ scribe, history }) {
  let count;
  // A slow device may take any time, as long as something happens.
  while (scribe.unsettled.size > 0 && count !== history.entries.length) {
    count = history.entries.length;
    await eventually(() => scribe.unsettled.size === 0);
  }
}

/** Compares all that can still be compared, and lets go of everything but the views. */
async function wrapUp(world) {
  for (const cell of world.cells) readPart(world, world.partOf(cell, cell.id.length));
  for (const lane of world.lanes) finishLane(world, lane);
  await waitForAll(world);
  // These reads find what the rejections of the first have cleared.
  for (const cell of world.cells) readPart(world, world.partOf(cell, cell.id.length));
  await waitForAll(world);
  for (const side of [...world.sides]) world.closeSide(side);
  // An algorithm asks for the default context to see whether it is the array's, and so may have made a new one.
  world.device.context.dispose();
}

/** Work on queues that are gone ends, and its faults are reported, with nothing to wait for. So this looks until it is right. */
async function lookAtLeftovers(world) {
  const { history, scribe, views } = world;
  const lookAtAll = () => {
    for (const { part, view } of views) history.add('look', { part, values: view.slice() });
    for (const cell of scribe.writers.keys()) scribe.look(cell);
  };
  await eventually(() => {
    const { length } = history.entries;
    lookAtAll();
    const { problems } = new Machine(history);
    history.entries.length = length;
    return problems.length === 0 || new Machine(history).isPastMending;
  }, LATE_NEWS_MS);
  for (const { part, view } of views.splice(0)) history.add('look', { part, values: view.slice() });
}

export class Table {
  totals = { games: 0, comparisons: 0, spoiled: 0, badIndices: 0, aborts: 0, cancels: 0, driverErrors: 0, wrong: 0 };
  #device;
  #abilities;
  #showsHistory;
  #ledger;
  #control;
  #history;
  #hasDriverFailed = false;
  /** How many objects of each kind earlier games have leaked. */
  #leaked = new Map();

  /**
   * With `failsBuilds`, the device must refuse to build each kernel whose name starts with `broken_`. `breaches` is a list
   * to which the device adds an error for each breach of the plugin contract.
   */
  constructor(device, { failsBuilds = false, showsHistory = false, breaches = [] } = {}) {
    this.#device = device;
    this.#abilities = { ...stateOfDevice(device).native.capabilities, failsBuilds };
    this.#showsHistory = showsHistory;
    this.#ledger = Object.assign(new Ledger(device), { breaches });
    [this.#control] = device.backend === 'level_zero' ? testDriverControls() : [];
    process.on('unhandledRejection', (error) => this.#hearUnhandled(factsOf(error)));
  }

  /** Prints what went wrong, and throws at a hang. Gives the number of the driver's calls of each name. */
  async play(seed, steps, failure) {
    const history = new History();
    this.#history = history;
    const world = new World(this.#device, this.#abilities, new Random(seed), history);
    const failing = failure ? `, with ${failure.code} at call ${failure.nth} of ${failure.name}` : '';
    const subject = `seed ${seed} of ${steps} steps on ${this.#device.id}${failing}`;
    const saboteur = this.#arm(failure);
    await playAll(world, steps);
    const calls = saboteur.disarm();
    if (world.scribe.unsettled.size === 0) await wrapUp(world);
    const unsettled = [...world.scribe.unsettled].map(describe);
    if (unsettled.length > 0) this.#show(subject, ['it hangs']);
    assert.deepEqual(unsettled, [], `${subject} never settled ${unsettled}`);

    await lookAtLeftovers(world);
    await turn();
    await eventually(() => {
      if (this.#remains().length > 0) Handle.closeDropped();
      return this.#remains().length === 0;
    }, LATE_NEWS_MS);
    for (const cell of world.scribe.writers.keys()) world.scribe.look(cell);
    this.#judge(subject);
    return calls;
  }

  /** Plays a game again for each call that it makes to the driver. Of more than `most` of a name, a sample is taken. */
  async playWithFailures(seed, steps, { codes, most }) {
    const random = new Random(seed);
    for (const [name, count] of Object.entries(await this.play(seed, steps))) {
      const places = new Set();
      while (places.size < Math.min(count, most)) places.add(random.between(1, count));
      for (const nth of places) await this.play(seed, steps, { name, nth, code: random.pick(codes) });
    }
  }

  /** Prints the totals, and sets a failing exit code unless games were played, and none went wrong. */
  report() {
    console.log(JSON.stringify(this.totals));
    if (this.totals.wrong > 0 || this.totals.comparisons === 0) process.exitCode = 1;
  }

  /** The ledger tells when its call fails. The test driver does not, so its failure may have hit any call of the game. */
  #arm(failure) {
    const history = this.#history;
    this.#hasDriverFailed ||= failure !== undefined;
    if (this.#control) {
      history.failure = failure && { from: 0, to: Infinity, isLost: failure.code === 'DEVICE_LOST' };
      const saboteur = new TestDriverSaboteur(this.#control);
      saboteur.arm(failure);
      return saboteur;
    }
    const onFailure = () => {
      history.failure = { from: history.add('note', { name: `${failure.name} fails` }).at, to: Infinity };
      // A call may still join a build that has failed, until the runtime has heard of that.
      setImmediate(() => Object.assign(history.failure, { to: history.entries.length }));
    };
    this.#ledger.arm(failure && { ...failure, onFailure });
    return this.#ledger;
  }

  /** A game does not wait for the reports that are optional, so they may come during a later one. */
  #hearUnhandled(error) {
    const history = this.#history;
    const isOld = error.identity < history.firstNumber || error.key.split(' ')[1] < history.firstNumber;
    const isLate = isOld || (error.key === 'driver' && this.#hasDriverFailed && !history.failure);
    if (!isLate) history.add('told', { error });
  }

  #judge(subject) {
    const { entries } = this.#history;
    const { problems, totals } = new Machine(this.#history);
    problems.unshift(...this.#ledger.breaches.splice(0).map(({ stack }) => stack));
    if (this.#remains().length > 0) problems.push(`it leaked ${this.#remains().map(([kind]) => kind)}`);
    this.#leaked = new Map(this.#liveObjects());
    if (problems.length > 0) this.#show(subject, problems);
    const errors = entries.flatMap(({ error, errors }) => errors ?? error ?? []);
    const count = (start) =>
      new Set(errors.filter(({ key }) => key.startsWith(start)).map(({ identity }) => identity)).size;
    const counts = {
      badIndices: count('index'),
      aborts: count('signal'),
      cancels: count('cancel'),
      driverErrors: count('driver'),
    };
    const all = { ...totals, ...counts, games: 1, wrong: Math.min(1, problems.length) };
    for (const [name, value] of Object.entries(all)) this.totals[name] += value;
  }

  #show(subject, problems) {
    const lines = this.#showsHistory
      ? this.#history.entries.filter(({ kind, name }) => kind !== 'note' || name).map(describe)
      : [];
    console.error([...lines, ...problems.slice(0, 3).map((problem) => `${subject}: ${problem}`)].join('\n'));
  }

  #liveObjects() {
    const ofDriver = Object.entries(this.#control?.liveObjects() ?? {}).map(([kind, count]) => [
      `driver's ${kind}`,
      count,
    ]);
    return [...Object.entries(this.#ledger.live), ...ofDriver];
  }

  #remains() {
    return this.#liveObjects().filter(([kind, count]) => count > (this.#leaked.get(kind) ?? 0));
  }
}
