/**
 * A graph is a closed regular list. Barriers order its commands, since they keep no state: the list can be submitted
 * again while it is still waiting to run.
 */
import { addressAt } from '../../common.js';
import type { Command, DriverGraph, LaunchCommand } from '../../contract.js';
import type { DeferredFrees } from '../../deferred-frees.js';
import * as c from '../api/generated/bindings.js';
import { ze } from '../api/library.js';
import { optionally } from '../api/result.js';
import { type Handle, pack, wordArray } from '../api/struct.js';
import type { LevelZeroContext } from '../context.js';
import type { LevelZeroDevice } from '../device.js';
import type { Releasable, Resource } from '../lifetime.js';
import { ALL_INDIRECT_ACCESS } from '../memory.js';
import { appendTexelCopy } from '../pictures.js';
import type { LevelZeroKernel } from '../program/kernel.js';
import { appendBarrier, appendCopy, createRegularList, type Engine, placeOf } from './engine.js';
import { appendFill, type FillTarget } from './fill.js';
import { capabilitiesToTry, MutableLaunch } from './mutable-launch.js';

export class LevelZeroGraph implements DriverGraph, FillTarget {
  readonly context: LevelZeroContext;
  readonly device: LevelZeroDevice;
  /** Some kernel of it has had indirect access. */
  isIndirect = false;
  readonly #list: Resource;
  readonly #listAsArray: BigUint64Array;
  readonly #retained: Releasable[] = [];
  /** By the command's index. */
  readonly #mutableLaunches = new Map<number, MutableLaunch>();
  /** The position of the latest replay on each queue, by the queue's record of what has completed. */
  readonly #replays = new Map<DeferredFrees, number>();
  #isClosed = false;

  /** Tries the kinds of mutable list that the device offers, and falls back to a list that cannot be changed. */
  static record(context: LevelZeroContext, device: LevelZeroDevice, commands: readonly Command[]): LevelZeroGraph {
    for (const capabilities of capabilitiesToTry(device)) {
      const graph = optionally(() => new LevelZeroGraph(context, device, capabilities, commands));
      if (graph) return graph;
    }
    return new LevelZeroGraph(context, device, 0, commands);
  }

  private constructor(
    context: LevelZeroContext,
    device: LevelZeroDevice,
    capabilities: number,
    commands: readonly Command[],
  ) {
    this.context = context;
    this.device = device;
    const extensions = capabilities === 0 ? [] : [pack(c.ze_mutable_command_list_exp_desc_t)];
    this.#list = createRegularList(placeOf(context, device), extensions);
    this.#listAsArray = wordArray([this.#list.handle]);
    try {
      for (const [index, command] of commands.entries()) {
        if (capabilities !== 0 && command.kind === 'launch') {
          this.#mutableLaunches.set(index, new MutableLaunch(device, this.#list.handle, capabilities, command));
        }
        this.#append(command);
        this.barrier();
      }
      this.closedList();
    } catch (error) {
      this.destroy();
      throw error;
    }
  }

  /** A list that has been changed must be closed again, which is done once for all of the changes. */
  closedList(): BigUint64Array {
    if (!this.#isClosed) ze.zeCommandListClose(this.#list.handle);
    this.#isClosed = true;
    return this.#listAsArray;
  }

  /** The replay is the command at `position` of the queue that owns `progress`. */
  runOn(engine: Engine, progress: DeferredFrees, position: number): void {
    engine.execute(this.closedList());
    this.#replays.set(progress, position);
  }

  update(index: number, command: LaunchCommand): boolean {
    const kernel = command.kernel as LevelZeroKernel;
    kernel.check(command.launch);
    // A new picture may have the handle of one that is gone, and would pass for an argument that has not changed.
    if (kernel.parameters.some(({ handle }) => handle === 'image')) return false;
    this.isIndirect ||= kernel.isIndirect;
    const launch = this.#mutableLaunches.get(index);
    return launch !== undefined && this.#open() && optionally(() => launch.change(command)) === true;
  }

  destroy(): void {
    this.#list.release();
    for (const item of this.#retained) item.release();
  }

  nextList(): Handle {
    return this.#list.handle;
  }

  barrier(): void {
    appendBarrier(this.#list.handle);
  }

  retain(item: Releasable): void {
    this.#retained.push(item);
  }

  /** Opens the list for changes. It gives false, and does not wait, if a replay is still pending. */
  #open(): boolean {
    for (const [progress, position] of this.#replays) {
      if (progress.completed < position) return false;
      this.#replays.delete(progress);
    }
    this.#isClosed = false;
    return true;
  }

  #append(command: Command): void {
    if (command.kind === 'fill') {
      appendFill(this, addressAt(command.to), command.pattern, command.bytes);
    } else if (command.kind === 'copyTexels') {
      appendTexelCopy(this.#list.handle, command);
    } else if (command.kind === 'copy') {
      appendCopy(this.#list.handle, addressAt(command.to), addressAt(command.from), command.bytes);
    } else {
      const kernel = command.kernel as LevelZeroKernel;
      // A replay may follow pointers into kinds of memory that are not in use yet.
      kernel.prepare(command.launch, ALL_INDIRECT_ACCESS);
      kernel.append(this.#list.handle);
      this.isIndirect ||= kernel.isIndirect;
    }
  }
}
