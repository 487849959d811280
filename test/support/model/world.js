// The objects of a game, beside a model in which every call takes effect at once.
//
// A side is a context, and a lane is one of its queues. A cell is an array, of a device or plain, with the values that
// it should hold. The world orders the uses of each cell as a careful user would, and no more than that.
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, i32 } from '../../../dist/index.js';
import { mix, step } from './kernels.js';
import { firstDifference } from './referee.js';

const PLAIN_LENGTH = 24;
/** The rare ones cross the thresholds of pools, copy engines and staging. */
const LENGTHS = [...Array(8).fill([1, 7, 16, 33, 64, 300]).flat(), 5000, 5000, 20_000, 20_000, 70_000, 300_000];
const PATIENCE_MS = 10_000;

export function remove(list, item) {
  list.splice(list.indexOf(item), 1);
}

export function plainCell(array) {
  return { array, model: array.slice() };
}

/** Says whether the condition came to hold. */
export async function eventually(condition) {
  const deadline = performance.now() + PATIENCE_MS;
  for (let pause = 1; !condition(); pause = Math.min(2 * pause, 100)) {
    if (performance.now() > deadline) return false;
    await sleep(pause);
  }
  return true;
}

export class World {
  sides = [];
  /** Typed arrays that must hold their cell's values in the end, though their array or queue may be gone. */
  leftovers = [];

  constructor(device, random, referee) {
    this.device = device;
    this.random = random;
    this.referee = referee;
  }

  get cells() {
    return this.sides.flatMap(({ cells }) => cells);
  }

  get lanes() {
    return this.sides.flatMap(({ lanes }) => lanes);
  }

  values(length) {
    const first = this.random.bits();
    return new Int32Array(length).map((_, index) => first + index);
  }

  /** The first side has the default context and queue, which `device.run` uses. */
  openSide() {
    const isDefault = !this.sides.some((side) => side.isDefault);
    const onError = (error) => this.referee.hear(error);
    const context = isDefault ? this.device.context : createContext(this.device, { onError });
    const side = { context, isDefault, lanes: [], cells: [], graphs: [], programs: [] };
    this.sides.push(side);
    return side;
  }

  openLane(side) {
    const isDefault = side.isDefault && !side.lanes.some((lane) => lane.isDefault);
    const options = { inOrder: this.random.chance(0.5), profiling: this.random.chance(0.2) };
    const onError = (error) => this.referee.hear(error);
    const queue = isDefault ? this.device.queue : side.context.createQueue({ ...options, onError });
    const lane = { side, queue, isDefault, barriers: 0, plain: plainCell(this.values(PLAIN_LENGTH)) };
    side.lanes.push(lane);
    return lane;
  }

  openCell(side) {
    const { random } = this;
    const [length, hasData] = [random.pick(LENGTHS), random.chance(0.5)];
    const model = hasData ? this.values(length) : new Int32Array(length);
    const data = model.slice();
    const array = side.context.alloc(i32, hasData ? data : length, { kind: random.pick(['device', 'shared', 'host']) });
    data.fill(-1);
    const cell = { side, array, model };
    side.cells.push(cell);
    return cell;
  }

  pickSide() {
    return this.sides.length > 0 ? this.random.pick(this.sides) : this.openSide();
  }

  pickLane(side = this.pickSide()) {
    return side.lanes.length > 0 ? this.random.pick(side.lanes) : this.openLane(side);
  }

  pickCell(side = this.pickSide()) {
    return side.cells.length > 0 ? this.random.pick(side.cells) : this.openCell(side);
  }

  /** The TypeScript kernel, or the same kernel of a program. */
  pickKernel({ programs }, name) {
    const fromProgram = programs.length > 0 && name === 'step' && this.random.chance(0.5);
    return fromProgram ? this.random.pick(programs).kernel(name) : { step, mix }[name];
  }

  /** A part of a cell, which is often the whole. */
  partOf(cell, length = this.#pickLength(cell.model.length)) {
    if (length === cell.model.length) return { cell, array: cell.array, model: cell.model };
    return this.#part(cell, this.random.between(0, cell.model.length - length), length);
  }

  /** Two parts of one length that do not overlap, or undefined where there are none. */
  pairOf(first, second) {
    if (first !== second) {
      const length = this.#pickLength(Math.min(first.model.length, second.model.length));
      return [this.partOf(first, length), this.partOf(second, length)];
    }
    const half = first.model.length >> 1;
    return half > 0 ? [this.#part(first, half, half), this.#part(first, 0, half)] : undefined;
  }

  /** Runs `act`, which enqueues a command on these cells and then updates their models. */
  enqueue(lane, cells, act) {
    for (const cell of cells) if (cell.side) this.#follow(lane, cell);
    // A command that fails may have done a part of its work.
    let isKnown = false;
    try {
      act();
      isKnown = !cells.some(({ isUnknown }) => isUnknown);
    } finally {
      for (const cell of cells) Object.assign(cell, { lane, barriers: lane.barriers, isUnknown: !isKnown });
    }
  }

  /** One wait tells of one fault at most, so that no two that are unheard may share a lane or a cell. */
  mayFault(lane, cells) {
    return !this.referee.unheard.some((fault) => fault.lane === lane || fault.cells.some((it) => cells.includes(it)));
  }

  /** Compares a part with its model as that is now. Resolves to whether all uses of the cell are over. */
  async read({ cell, array, model }) {
    const { referee } = this;
    const [expected, { isUnknown }] = [model.slice(), cell];
    const faults = referee.unheard.filter(({ spoilt }) => spoilt.includes(cell));
    cell.lane = undefined;
    try {
      const actual = await array.read(this.random.chance(0.3) ? new Int32Array(array.length) : undefined);
      if (!isUnknown) referee.compare(`a read of ${array.kind} memory`, actual, expected);
      await referee.checkHeard('a read', faults);
      return true;
    } catch (error) {
      const fault = referee.hear(error);
      if (fault && !fault.cells.includes(cell)) referee.mismatch(`a read of another array: ${error.message}`);
      return false;
    }
  }

  /** Calls `wait`, which must cover all of the lane's work. */
  async finish(lane, wait) {
    const { referee } = this;
    const faults = referee.unheard.filter((fault) => fault.lane === lane);
    try {
      await wait(lane.queue);
      await referee.checkHeard('a finish', faults);
    } catch (error) {
      if (!referee.hear(error)) return;
    }
    const { array, model, isUnknown } = lane.plain;
    if (!isUnknown) referee.compare('a plain typed array', array, model);
    // The next launch must read the array again.
    model.set(this.values(model.length));
    array.set(model);
    lane.plain.isUnknown = false;
  }

  /** Disposes of an object, or leaves it to the collector. */
  letGo(object) {
    if (this.random.chance(0.6)) object.dispose();
  }

  closeCell(cell) {
    remove(cell.side.cells, cell);
    this.letGo(cell.array);
    cell.array = undefined;
  }

  closeLane(lane) {
    this.#handOver(lane, (side) => side.lanes.find((other) => other !== lane) ?? this.openLane(side));
    remove(lane.side.lanes, lane);
    if (lane.isDefault) lane.queue.dispose();
    else this.letGo(lane.queue);
    this.#leave(lane);
  }

  closeSide(side) {
    for (const lane of side.lanes) this.#handOver(lane, (owner) => owner !== side && this.pickLane(owner));
    this.#endSide(side);
  }

  /** Compares all that can still be compared, and lets go of everything. */
  async close() {
    const { referee } = this;
    for (const cell of this.cells) referee.later(this.read(this.partOf(cell, cell.model.length)));
    for (const lane of this.lanes) await this.finish(lane, (queue) => queue.finish());
    await referee.settle();
    for (const side of [...this.sides]) this.#endSide(side);
    const known = this.leftovers.splice(0).filter(({ cell }) => !cell.isUnknown);
    const isRight = ({ array, cell }) => !firstDifference(array, cell.model);
    await eventually(() => referee.isExcused || (referee.unheard.length === 0 && known.every(isRight)));
    for (const { array, cell } of known) {
      referee.compare(`${cell.side ? 'a view' : 'a plain typed array'} that was left over`, array, cell.model);
    }
    if (referee.unheard.length > 0) referee.mismatch('a fault was never reported');
  }

  #pickLength(most) {
    return this.random.chance(0.5) ? most : this.random.between(1, most);
  }

  #part(cell, from, length) {
    return { cell, array: cell.array.subarray(from, from + length), model: cell.model.subarray(from, from + length) };
  }

  /** Puts the lane's next command after the cell's last use. */
  #follow(lane, cell) {
    if (cell.lane === lane && !lane.queue.inOrder && cell.barriers === lane.barriers) {
      lane.queue.barrier();
      lane.barriers++;
    } else if (cell.lane && cell.lane !== lane) {
      const event = cell.lane.queue.record();
      lane.queue.wait(event);
      this.letGo(event);
    }
  }

  /** A queue that is gone can record no event, so each cell that it used last passes to a lane of the cell's side. */
  #handOver(lane, heirIn) {
    const inGraphs = this.sides.flatMap(({ graphs }) => graphs.flatMap(({ steps }) => steps));
    for (const cell of new Set([...this.cells, ...inGraphs.flatMap(({ cells }) => cells)])) {
      const heir = cell.lane === lane && heirIn(cell.side);
      if (heir) this.enqueue(heir, [cell], () => {});
    }
  }

  #leave(lane) {
    this.leftovers.push({ array: lane.plain.array, cell: lane.plain });
    lane.queue = undefined;
  }

  #endSide(side) {
    remove(this.sides, side);
    if (side.isDefault) side.context.dispose();
    else this.letGo(side.context);
    for (const lane of side.lanes) this.#leave(lane);
    for (const cell of side.cells) cell.array = undefined;
    Object.assign(side, { context: undefined, lanes: [], cells: [], graphs: [], programs: [] });
  }
}
