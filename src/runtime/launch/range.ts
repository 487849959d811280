/** The forms of a launch's range, read into one flat request with no allocation. */

import type { Triple } from '../../plugins/contract.js';
import { invalid, isCount, show } from '../checks.js';
import { readSeed } from './seeds.js';

/** A size along x, or along each of one to three axes. */
export type Sizes = number | readonly number[];

interface Seeded {
  /** Makes `Math.random` give the same numbers in every launch with this seed, on every device. */
  seed?: number | bigint;
}

/** A grid of work-items. */
export interface GridRange extends Seeded {
  global: Sizes;
  /** The size of a group. It is honoured or refused, never changed. */
  local?: Sizes;
  /** The first global id. */
  offset?: Sizes;
}

/** As OpenMP's `teams`: the device fills in what is missing, and the kernel strides over its work. */
export interface TeamsRange extends Seeded {
  teams?: number;
  /** The most work-items in a team. */
  threadLimit?: number;
  /** The loop's length, which keeps a short loop from getting more teams than it can use. */
  tripCount?: number;
  /** Each team takes one iteration, where otherwise each work-item does. */
  teamsNDRange?: boolean;
}

export interface Loop {
  /** The default is 0. */
  from?: number;
  /** Excluded. */
  to: number;
  /** The default is 1. */
  step?: number;
}

/** One to three nested loops, the first along x. A TypeScript kernel reads its iteration from `k.loop`. */
export interface LoopsRange extends Seeded {
  loops: readonly Loop[];
  /** For an image: axes below this one get a single group, and the kernel strides along them. */
  distributeDim?: number;
  threadLimit?: number;
}

/** The work-items of a launch: a count, a size for each axis, or a grid, teams or loops in full. */
export type Range = Sizes | GridRange | TeamsRange | LoopsRange;

export type Form = 'grid' | 'teams' | 'loops';

const KEYS: Record<Form, readonly string[]> = {
  grid: ['global', 'local', 'offset', 'seed'],
  teams: ['teams', 'threadLimit', 'tripCount', 'teamsNDRange', 'seed'],
  loops: ['loops', 'distributeDim', 'threadLimit', 'seed'],
};
const LOOP_KEYS = ['from', 'to', 'step'];

function setAll(triple: Triple, value: number): void {
  triple[0] = triple[1] = triple[2] = value;
}

function same(a: Triple, b: Triple): boolean {
  return a[0] === b[0] && a[1] === b[1] && a[2] === b[2];
}

function checkKeys(subject: string, object: object, known: readonly string[]): void {
  for (const key in object) {
    if (!known.includes(key) && (object as Record<string, unknown>)[key] !== undefined) {
      throw invalid(`${subject} cannot have ${key}; this form has ${known.join(', ')}`);
    }
  }
}

function count(subject: string, value: unknown): number {
  if (!isCount(value)) throw invalid(`${subject} is ${show(value)}, not a whole number from 0 to 2^53 - 1`);
  return value;
}

function integer(subject: string, value: unknown): number {
  if (!Number.isSafeInteger(value)) throw invalid(`${subject} is ${show(value)}, not a whole number`);
  return value as number;
}

/** Gives the number of axes. */
function readSizes(subject: string, sizes: unknown, into: Triple): number {
  if (!Array.isArray(sizes)) {
    into[0] = count(subject, sizes);
    return 1;
  }
  if (sizes.length < 1 || sizes.length > 3) throw invalid(`${subject} has ${sizes.length} axes, not 1, 2 or 3`);
  for (let axis = 0; axis < sizes.length; axis++) {
    if (!isCount(sizes[axis])) throw invalid(`${subject} is ${show(sizes)}, not whole numbers from 0 to 2^53 - 1`);
    into[axis] = sizes[axis];
  }
  return sizes.length;
}

function areSizes(given: unknown, sizes: Triple, axes: number): boolean {
  if (!Array.isArray(given)) return axes === 1 && given === sizes[0];
  if (given.length !== axes) return false;
  for (let axis = 0; axis < axes; axis++) if (given[axis] !== sizes[axis]) return false;
  return true;
}

export class RangeRequest {
  form: Form = 'grid';
  dimensions = 0;
  /** Work-items, or each loop's trip count. */
  readonly global: Triple = [1, 1, 1];
  hasLocal = false;
  readonly local: Triple = [1, 1, 1];
  readonly offset: Triple = [0, 0, 0];
  readonly loopFrom: Triple = [0, 0, 0];
  readonly loopStep: Triple = [1, 1, 1];
  distributeDim = 0;
  /** For these three, 0 means not given. */
  teams = 0;
  threadLimit = 0;
  tripCount = 0;
  teamsNDRange = false;
  seed: bigint | undefined = undefined;

  get isEmpty(): boolean {
    return this.global[0] === 0 || this.global[1] === 0 || this.global[2] === 0;
  }

  /** The errors name only the part of the range: the caller adds the operation. */
  read(range: unknown): this {
    this.#reset();
    if (typeof range !== 'object' || range === null || Array.isArray(range)) {
      this.dimensions = readSizes('the range', range, this.global);
    } else if ('global' in range || 'local' in range || 'offset' in range) this.#readGrid(range as GridRange);
    else if ('loops' in range) this.#readLoops(range as LoopsRange);
    else this.#readTeams(range);
    this.seed = readSeed((range as Seeded).seed);
    return this;
  }

  /** A short cut past `read` and `equals` for the usual forms of a grid. It says no to any other. */
  isGrid(range: unknown): boolean {
    const { dimensions, offset } = this;
    if (this.seed !== undefined) return false;
    if (this.form !== 'grid' || dimensions === 0 || offset[0] + offset[1] + offset[2] > 0) return false;
    if (typeof range !== 'object' || range === null || Array.isArray(range)) {
      return !this.hasLocal && areSizes(range, this.global, dimensions);
    }
    for (const key in range) if (key !== 'global' && key !== 'local') return false;
    const grid = range as GridRange;
    if (grid.offset !== undefined || !areSizes(grid.global, this.global, dimensions)) return false;
    return this.hasLocal ? areSizes(grid.local, this.local, dimensions) : grid.local === undefined;
  }

  equals(other: RangeRequest): boolean {
    if (this.seed !== other.seed) return false;
    if (this.form !== other.form || this.dimensions !== other.dimensions || !same(this.global, other.global))
      return false;
    if (this.form === 'grid') {
      return this.hasLocal === other.hasLocal && same(this.local, other.local) && same(this.offset, other.offset);
    }
    return (
      this.threadLimit === other.threadLimit &&
      this.teams === other.teams &&
      this.tripCount === other.tripCount &&
      this.teamsNDRange === other.teamsNDRange &&
      this.distributeDim === other.distributeDim &&
      same(this.loopFrom, other.loopFrom) &&
      same(this.loopStep, other.loopStep)
    );
  }

  #reset(): void {
    this.form = 'grid';
    this.hasLocal = this.teamsNDRange = false;
    this.distributeDim = this.teams = this.threadLimit = this.tripCount = 0;
    setAll(this.global, 1);
    setAll(this.local, 1);
    setAll(this.offset, 0);
    setAll(this.loopFrom, 0);
    setAll(this.loopStep, 1);
  }

  #readGrid(range: GridRange): void {
    checkKeys('the range', range, KEYS.grid);
    const { global, local, offset } = range;
    this.dimensions = readSizes("the range's global", global, this.global);
    if (local !== undefined) {
      this.hasLocal = true;
      this.#checkAxes('local', readSizes("the range's local", local, this.local));
      if (this.local.includes(0)) throw invalid(`the range's local is ${show(local)}, but a group cannot be empty`);
    }
    if (offset !== undefined) this.#checkAxes('offset', readSizes("the range's offset", offset, this.offset));
  }

  #checkAxes(name: string, axes: number): void {
    if (axes !== this.dimensions) {
      throw invalid(
        `the range's ${name} and global must have the same number of axes, not ${axes} and ${this.dimensions}`,
      );
    }
  }

  #readTeams(range: TeamsRange): void {
    // Every key is optional here, so a promise or a typed array would otherwise pass.
    if (Symbol.toStringTag in range) {
      throw invalid(`the range is ${show(range)}, not a number, an array of sizes or a plain object`);
    }
    checkKeys('the range', range, KEYS.teams);
    const { teams = 0, threadLimit = 0, tripCount, teamsNDRange = false } = range;
    if (typeof teamsNDRange !== 'boolean') throw invalid(`teamsNDRange is ${show(teamsNDRange)}, not a boolean`);
    this.form = 'teams';
    this.dimensions = 1;
    this.teams = count('teams', teams);
    this.threadLimit = count('threadLimit', threadLimit);
    this.teamsNDRange = teamsNDRange;
    if (tripCount !== undefined) this.global[0] = this.tripCount = count('tripCount', tripCount);
  }

  #readLoops(range: LoopsRange): void {
    checkKeys('the range', range, KEYS.loops);
    const { loops, distributeDim = 0, threadLimit = 0 } = range;
    if (!Array.isArray(loops) || loops.length < 1 || loops.length > 3) {
      throw invalid(`loops is ${show(loops)}, not a list of 1, 2 or 3 loops`);
    }
    if (!isCount(distributeDim) || distributeDim >= loops.length) {
      throw invalid(`distributeDim is ${show(distributeDim)}, not the index of one of the ${loops.length} loops`);
    }
    this.form = 'loops';
    this.dimensions = loops.length;
    this.distributeDim = distributeDim;
    this.threadLimit = count('threadLimit', threadLimit);
    for (let axis = 0; axis < loops.length; axis++) this.#readLoop(loops[axis], axis);
  }

  #readLoop(loop: Loop, axis: number): void {
    if (typeof loop !== 'object' || loop === null) throw invalid(`a loop is ${show(loop)}, not { from, to, step }`);
    checkKeys('a loop', loop, LOOP_KEYS);
    const { from = 0, to, step = 1 } = loop;
    const span = integer("a loop's span", integer("a loop's to", to) - integer("a loop's from", from));
    if (integer("a loop's step", step) === 0) throw invalid("a loop's step is 0, so it would never end");
    this.loopFrom[axis] = from;
    this.loopStep[axis] = step;
    this.global[axis] = Math.max(Math.ceil(span / step), 0);
  }
}
