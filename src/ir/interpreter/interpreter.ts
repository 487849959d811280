/** The IR's executable definition. It is for tests: no device runs kernels this way. */
import type { Scalar } from '../evaluate.js';
import { Constant, type Func, type Global } from '../ir.js';
import type { BuiltinName } from '../operations.js';
import { isPointer, spaceOf } from '../types.js';
import { finishGroup } from './group.js';
import { Memory } from './memory.js';
import { type Plan, planFunc } from './plan.js';
import { type Hooks, type Machine, WorkItem } from './work-item.js';

/** A typed array stands for a pointer to it. */
export type Argument = Scalar | boolean | ArrayBufferView;

export interface Grid {
  global: number[];
  /** Ones, if absent. */
  local?: number[];
  offset?: number[];
  subgroupSize?: number;
  /** For a lowered kernel: the sizes and addresses behind `localBase`, `dataBase` and `printBuffer`. */
  localMemoryBytes?: number;
  dataBase?: bigint;
  printBuffer?: bigint;
}

const DEFAULT_SUBGROUP_SIZE = 8;
const padded = (sizes: number[] | undefined, rest: number) => [0, 1, 2].map((axis) => sizes?.[axis] ?? rest);
const product = (sizes: number[]) => sizes[0] * sizes[1] * sizes[2];

function coordinate(linear: number, sizes: number[], axis: number): number {
  const stride = [1, sizes[0], sizes[0] * sizes[1]][axis];
  return Math.floor(linear / stride) % sizes[axis];
}

/** It remembers each function as it first ran it: make another after changing one. */
export class Interpreter implements Machine {
  readonly memory = new Memory();
  readonly hooks: Hooks;
  private readonly plans = new Map<Func, Plan>();
  private readonly addresses = new Map<Global, bigint>();

  constructor(hooks: Hooks = {}) {
    this.hooks = hooks;
  }

  /** Runs a function as a single work-item, and gives its result. */
  call(func: Func, args: Argument[]): Scalar | undefined {
    return this.withArguments(func, args, (values) => {
      const item = new WorkItem(this, (name) => BigInt(/Size|Count|dimensions/.test(name)), func, values);
      if (item.waiting) finishGroup([item], 1);
      return item.result;
    });
  }

  /** Runs a kernel over a grid, one group after another. There is an argument for each parameter of the function. */
  launch(func: Func, grid: Grid, args: Argument[]): void {
    const [global, local, offset] = [padded(grid.global, 1), padded(grid.local, 1), padded(grid.offset, 0)];
    const groups = global.map((size, axis) => size / local[axis]);
    const width = grid.subgroupSize ?? DEFAULT_SUBGROUP_SIZE;
    const size = product(local);
    const localBase = this.memory.allocate(grid.localMemoryBytes ?? 0, 'local');
    const builtins: Record<BuiltinName, (axis: number, group: number, item: number) => number | bigint> = {
      globalId: (axis, group, item) => {
        return offset[axis] + coordinate(group, groups, axis) * local[axis] + coordinate(item, local, axis);
      },
      localId: (axis, _, item) => coordinate(item, local, axis),
      groupId: (axis, group) => coordinate(group, groups, axis),
      globalSize: (axis) => global[axis],
      localSize: (axis) => local[axis],
      groupCount: (axis) => groups[axis],
      globalOffset: (axis) => offset[axis],
      dimensions: () => grid.global.length,
      subgroupId: (_axis, _group, item) => Math.floor(item / width),
      subgroupLocalId: (_axis, _group, item) => item % width,
      subgroupSize: (_axis, _group, item) => Math.min(width, size - item + (item % width)),
      subgroupMaxSize: () => width,
      subgroupCount: () => Math.ceil(size / width),
      dataBase: () => grid.dataBase ?? 0n,
      localBase: () => localBase,
      printBuffer: () => grid.printBuffer ?? 0n,
      copyBase: () => 0n,
      privateBase: () => 0n,
      callArea: () => 0n,
      linearId: (_axis, _group, item) => item,
    };
    this.withArguments(func, args, (values) => {
      for (let group = 0; group < product(groups); group++) {
        const items = Array.from({ length: size }, (_, item) => {
          return new WorkItem(this, (name, axis) => BigInt(builtins[name](axis, group, item)), func, values);
        });
        finishGroup(items, width);
      }
    });
    this.memory.release(localBase);
  }

  planOf(func: Func): Plan {
    if (!this.plans.has(func)) {
      const plan = planFunc(func, (global) => this.addressOf(global));
      this.plans.set(func, plan);
    }
    return this.plans.get(func)!;
  }

  addressOf(global: Global): bigint {
    const known = this.addresses.get(global);
    if (known !== undefined) return known;
    const bytes = new Uint8Array(global.size);
    bytes.set(global.initialiser ?? []);
    const isLocal = global.type === 'local*';
    const address = isLocal ? this.memory.allocate(global.size, 'local') : this.memory.adopt(bytes, 'global');
    this.addresses.set(global, address);
    for (const { offset, target, addend } of global.relocations) {
      this.memory.store(address + BigInt(offset), 'i64', this.addressOf(target) + BigInt(addend));
    }
    return address;
  }

  private withArguments<T>(func: Func, args: Argument[], run: (values: Scalar[]) => T): T {
    const { parameters } = func;
    if (args.length !== parameters.length) throw new Error(`${func.name} takes ${parameters.length} arguments`);
    const values = args.map((arg, index) => {
      const { type } = parameters[index];
      if (typeof arg !== 'object') return new Constant(type, arg).value;
      return this.memory.adopt(arg, isPointer(type) && type !== 'generic*' ? spaceOf(type) : 'global');
    });
    const result = run(values);
    for (const [index, arg] of args.entries()) {
      if (typeof arg === 'object') this.memory.release(values[index] as bigint);
    }
    return result;
  }
}
