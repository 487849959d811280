// Seeded random sequences of calls, compared with a model in which each call takes effect at once.
// OFFLANE_MODEL_SEEDS=5000 makes a longer sweep.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, devices, i32, OffloadError } from 'offlane';
import { Fake, IMAGE, install } from './fake-plugin.js';

const SEEDS = Number(process.env.OFFLANE_MODEL_SEEDS ?? 100);
const LENGTH = 8;
/** Polls are many, and much alike. */
const MAX_FAILURES_OF_A_CALL = 40;

function generator(seed) {
  let state = seed * 7919 + 1;
  return (below) => {
    state = (state * 48271) % 0x7fffffff;
    return state % below;
  };
}

function applyStep(model, addend) {
  model.set(model.map((value) => value * 3 + addend));
}

/** Two contexts with two queues each. Before a queue uses an array, it waits for the queue that used it last. */
class World {
  sides = [];
  arrays = [];
  checks = [];

  constructor(random, onError) {
    this.random = random;
    this.onError = onError;
  }

  async open(device) {
    for (let count = 0; count < 2; count++) {
      const side = { context: createContext([device], { onError: this.onError }) };
      this.sides.push(side);
      side.step = (await side.context.loadProgram(IMAGE)).kernel('step');
      side.lanes = [0, 1].map(() => ({
        queue: side.context.createQueue(),
        plain: new Int32Array(LENGTH),
        model: new Int32Array(LENGTH),
      }));
    }
    this.alloc();
  }

  pick(list) {
    return list[this.random(list.length)];
  }

  span() {
    const from = this.random(LENGTH);
    return [from, from + 1 + this.random(LENGTH - from)];
  }

  queueFor(...entries) {
    const { queue } = this.pick(entries[0].side.lanes);
    for (const entry of entries) {
      if (entry.lastQueue && entry.lastQueue !== queue) queue.wait(entry.lastQueue.record());
      entry.lastQueue = queue;
    }
    return queue;
  }

  /** Notes a check that is not awaited until the end. */
  later(promise) {
    this.checks.push(promise.catch((error) => error));
  }

  alloc() {
    const side = this.pick(this.sides);
    const model = new Int32Array(LENGTH).fill(this.random(2) * this.random(9));
    const array = side.context.alloc(i32, model[0] ? model : LENGTH, { kind: this.pick(['device', 'shared', 'host']) });
    this.arrays.push({ side, array, model });
  }

  dispose() {
    if (this.arrays.length > 1) this.arrays.splice(this.random(this.arrays.length), 1)[0].array.dispose();
  }

  launch() {
    const [entry, [from, to], addend] = [this.pick(this.arrays), this.span(), this.random(9)];
    this.queueFor(entry).launch(entry.side.step, to - from, [entry.array.subarray(from, to), addend]);
    applyStep(entry.model.subarray(from, to), addend);
  }

  launchPlain() {
    const [side, [from, to], addend] = [this.pick(this.sides), this.span(), this.random(9)];
    const { queue, plain, model } = this.pick(side.lanes);
    queue.launch(side.step, to - from, [plain.subarray(from, to), addend]);
    applyStep(model.subarray(from, to), addend);
  }

  copyPlain() {
    const entry = this.pick(this.arrays);
    const queue = this.queueFor(this.pick(this.arrays), entry);
    const { plain, model } = this.sides.flatMap(({ lanes }) => lanes).find((lane) => lane.queue === queue);
    const toPlain = this.random(2) === 0;
    queue.copy(...(toPlain ? [plain, entry.array] : [entry.array, plain]));
    if (toPlain) model.set(entry.model);
    else entry.model.set(model);
  }

  copy() {
    const [to, from] = [this.pick(this.arrays), this.pick(this.arrays)];
    if (to === from) return;
    this.queueFor(...(this.random(2) ? [to, from] : [from, to])).copy(to.array, from.array);
    to.model.set(from.model);
  }

  replay() {
    const [entry, value] = [this.pick(this.arrays), this.random(9)];
    const graph = entry.side.context.createGraph((recorder) => {
      recorder.fill(entry.array.subarray(0, 2), value);
      recorder.launch(entry.side.step, LENGTH, [entry.array, 1]);
    });
    this.queueFor(entry).replay(graph);
    graph.dispose();
    applyStep(entry.model.fill(value, 0, 2), 1);
  }

  read(entry = this.pick(this.arrays)) {
    const expected = entry.model.slice();
    this.later(entry.array.read().then((actual) => assert.deepEqual(actual, expected)));
  }

  write() {
    const entry = this.pick(this.arrays);
    this.later(entry.array.write(entry.model.fill(this.random(9))));
  }

  async finish(lane = this.pick(this.pick(this.sides).lanes)) {
    if (this.random(2)) await lane.queue.finish();
    else lane.queue.finishSync();
    assert.deepEqual(lane.plain, lane.model);
  }

  async play(moves) {
    const names = [
      'alloc',
      'dispose',
      'launch',
      'launch',
      'launchPlain',
      'launchPlain',
      'copyPlain',
      'copy',
      'replay',
      'read',
      'write',
      'finish',
    ];
    for (let move = 0; move < moves; move++) {
      const waiting = this[this.pick(names)]();
      if (waiting) await waiting;
    }
    for (const entry of this.arrays) this.read(entry);
    for (const lane of this.sides.flatMap(({ lanes }) => lanes)) await this.finish(lane);
  }
}

/** Gives every error that was thrown or reported, once all is disposed of and nothing is left in the driver. */
async function playGame(seed, moves, failAt) {
  const fake = new Fake();
  const progress = generator(seed + 1);
  Object.assign(fake, { failAt, progresses: () => progress(3) === 0 });
  install(fake);
  const errors = [];
  const world = new World(generator(seed), (error) => errors.push(error));
  try {
    await world.open(devices()[0]);
    await world.play(moves);
  } catch (error) {
    errors.push(error);
  }
  errors.push(...(await Promise.all(world.checks)).filter(Boolean));
  const calls = { ...fake.calls };
  fake.progresses = () => true;
  for (const { context } of world.sides) context.dispose();
  for (let round = 0; round < 500 && fake.live.size > 0; round++) await sleep(1);
  const subject = `seed ${seed}, failing call ${failAt}`;
  assert.deepEqual(fake.breaches, [], subject);
  assert.deepEqual(
    [...fake.live.values()].map(({ kind }) => kind),
    [],
    subject,
  );
  return { errors, calls, subject };
}

test('random sequences of calls match the model, and leak nothing', async () => {
  for (let seed = 0; seed < SEEDS; seed++) {
    const { errors, subject } = await playGame(seed, 60);
    assert.deepEqual(errors, [], subject);
  }
});

test('a failure of each driver call in turn is reported, and leaks nothing', async () => {
  for (let seed = 0; seed < SEEDS / 50; seed++) {
    const { calls } = await playGame(seed, 25);
    const failures = Object.entries(calls).flatMap(([name, count]) =>
      Array.from({ length: Math.min(count, MAX_FAILURES_OF_A_CALL) }, (_, index) => `${name} ${index + 1}`),
    );
    for (const failAt of failures) {
      const { errors, subject } = await playGame(seed, 25, failAt);
      await sleep(0);
      // A wrong result is allowed only beside the error that explains it.
      assert.ok(
        errors.length === 0 || errors.some((error) => error instanceof OffloadError),
        `${subject}: ${errors[0]?.stack}`,
      );
    }
  }
});
