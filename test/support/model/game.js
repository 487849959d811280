// The model test: seeded random sequences of calls on one device, with a sound driver or a failing one.
// It takes over the process's unhandled rejections and the device's default context, so give it a process of its own.
import assert from 'node:assert/strict';
import { setImmediate as turn } from 'node:timers/promises';
import { Handle } from '../../../dist/runtime/lifetime.js';
import { testDriverControls } from '../../level-zero/driver/control.js';
import { Ledger } from '../ledger.js';
import { Random } from '../random-kernels/random.js';
import { MOVES } from './moves.js';
import { Referee } from './referee.js';
import { eventually, World } from './world.js';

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

async function playMoves(world, steps) {
  for (let count = 0; count < steps; count++) {
    try {
      const waiting = world.random.choose(MOVES.map(([weight, move]) => [weight, () => move(world)]));
      if (waiting instanceof Promise) await waiting;
    } catch (error) {
      world.referee.refused(error);
    }
  }
}

export class Table {
  totals = { games: 0, comparisons: 0, boundsFaults: 0, driverErrors: 0, wrong: 0 };
  #device;
  #ledger;
  #control;
  #saboteur;
  #referee;

  constructor(device) {
    this.#device = device;
    this.#ledger = new Ledger(device);
    [this.#control] = device.backend === 'level_zero' ? testDriverControls() : [];
    this.#saboteur = this.#control ? new TestDriverSaboteur(this.#control) : this.#ledger;
    process.on('unhandledRejection', (error) => this.#referee.hear(error));
  }

  /** Prints what went wrong, and throws at a leak. Gives the number of the driver's calls of each name. */
  async play(seed, steps, failure) {
    const referee = new Referee(this.#referee);
    this.#referee = referee;
    const world = new World(this.#device, new Random(seed), referee);
    this.#saboteur.arm(failure);
    await playMoves(world, steps);
    const calls = this.#saboteur.disarm();
    await world.close();
    await turn();
    await eventually(() => {
      if (this.#ledger.handles > 0) Handle.closeDropped();
      return this.#remains().length === 0;
    });

    const failing = failure ? `, with ${failure.code} at call ${failure.nth} of ${failure.name}` : '';
    const subject = `seed ${seed} of ${steps} steps on ${this.#device.id}${failing}`;
    const [problem] = [...this.#ledger.breaches, ...referee.verdict(!failure)];
    if (problem) console.error(`${subject}:`, problem);
    assert.deepEqual(this.#remains(), [], `${subject} leaked ${this.#remains()}`);
    if (problem) this.totals.wrong++;
    this.totals.games++;
    this.totals.comparisons += referee.comparisons;
    this.totals.boundsFaults += referee.faults.length;
    this.totals.driverErrors += referee.errors.length;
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

  #remains() {
    const counts = [...Object.entries(this.#ledger.live), ...Object.entries(this.#control?.liveObjects() ?? {})];
    return counts.filter(([, count]) => count !== 0);
  }
}
