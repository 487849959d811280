/**
 * A graph is a closed regular list. Barriers order its commands, since they keep no state: the list can be submitted
 * again while it is still waiting to run.
 */
import { addressAt } from '../../common.js';
import type { Command, DriverGraph, LaunchCommand, LaunchEvents } from '../../contract.js';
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
import { appendBarrier, createRegularList, type Engine, placeOf } from './engine.js';
import { LevelZeroEvent } from './event.js';
import { appendFill, type FillTarget } from './fill.js';
import { capabilitiesFor, capabilitiesToTry, type EventHandles, MutableLaunch, NO_EVENTS } from './mutable-launch.js';
import { Progress } from './progress.js';

export class LevelZeroGraph implements DriverGraph, FillTarget {
  readonly context: LevelZeroContext;
  readonly device: LevelZeroDevice;
  /** Some kernel of it has had indirect access. */
  isIndirect = false;
  readonly #list: Resource;
  readonly #listAsArray: BigUint64Array;
  readonly #held: Releasable[] = [];
  /** By the command's index. */
  readonly #mutableLaunches = new Map<number, MutableLaunch>();
  /** The position of the latest replay on each queue. */
  readonly #replays = new Map<Progress, number>();
  #isClosed = false;
  /** Stands in for an event that is done. */
  #signalledEvent: Handle | undefined;

  /** As mutable as the driver will have it. Events differ from one replay to the next, so only a mutable list has any. */
  static record(
    context: LevelZeroContext,
    device: LevelZeroDevice,
    commands: readonly Command[],
    events: readonly LaunchEvents[],
  ): LevelZeroGraph | undefined {
    const needed = events.reduce((all, each) => all | capabilitiesFor(each), 0);
    for (const capabilities of capabilitiesToTry(device, needed)) {
      const graph = optionally(() => new LevelZeroGraph(context, device, capabilities, commands, events));
      if (graph) return graph;
    }
    return events.length === 0 ? new LevelZeroGraph(context, device, 0, commands, events) : undefined;
  }

  private constructor(
    context: LevelZeroContext,
    device: LevelZeroDevice,
    capabilities: number,
    commands: readonly Command[],
    events: readonly LaunchEvents[],
  ) {
    this.context = context;
    this.device = device;
    const extensions = capabilities === 0 ? [] : [pack(c.ze_mutable_command_list_exp_desc_t)];
    this.#list = createRegularList(placeOf(context, device), extensions);
    this.#listAsArray = wordArray([this.#list.handle]);
    try {
      const standIns = new Map(events.map((each) => [each.index, this.#standInsFor(each)]));
      for (const [index, command] of commands.entries()) {
        const handles = standIns.get(index) ?? NO_EVENTS;
        if (capabilities !== 0 && command.kind === 'launch') {
          this.#mutableLaunches.set(
            index,
            new MutableLaunch(device, this.#list.handle, capabilities, command, handles),
          );
        }
        this.#append(command, handles);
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

  /** The replay is the latest command of the queue whose progress is given. */
  runOn(engine: Engine, progress: Progress): void {
    engine.execute(this.closedList());
    this.#replays.set(progress, progress.submitted);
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

  /**
   * Sets the events of the next replay, and gives a new one for each launch that signals. A list takes only the plain
   * events of our pool: it would keep the count that a counter-based one had, and may outlast one of native code's.
   */
  setEvents(events: readonly LaunchEvents[]): LevelZeroEvent[] | undefined {
    const awaited = events.flatMap(({ waits }) => waits as (LevelZeroEvent | undefined)[]);
    if (awaited.some((event) => event && !this.context.events.has(event.handle)) || !this.#open()) return undefined;
    const taken: Resource[] = [];
    const isSet = optionally(() => {
      for (const { index, waits, signals } of events) {
        if (signals) taken.push(this.context.events.take());
        this.#mutableLaunches.get(index)!.changeEvents({
          waits: waits.map((event) => (event as LevelZeroEvent | undefined)?.handle ?? this.#signalled()),
          signal: signals ? taken.at(-1)!.handle : 0,
        });
      }
      return true;
    });
    // Such an event comes in the middle of a command, so it tells nothing of its queue's progress.
    if (isSet) return taken.map((event) => new LevelZeroEvent(event, new Progress()));
    for (const event of taken) event.release();
    return undefined;
  }

  destroy(): void {
    this.#list.release();
    for (const item of this.#held) item.release();
  }

  nextList(): Handle {
    return this.#list.handle;
  }

  barrier(): void {
    appendBarrier(this.#list.handle);
  }

  hold(item: Releasable): void {
    this.#held.push(item);
  }

  /** Says whether the list may change, as it may only while no replay is pending. Nobody is made to wait for that. */
  #open(): boolean {
    for (const [progress, position] of this.#replays) {
      if (!progress.hasReached(position)) return false;
      this.#replays.delete(progress);
    }
    this.#isClosed = false;
    return true;
  }

  #takeEvent(): Handle {
    const event = this.context.events.take();
    this.hold(event);
    return event.handle;
  }

  #signalled(): Handle {
    if (this.#signalledEvent === undefined) {
      const event = this.#takeEvent();
      ze.zeEventHostSignal(event);
      this.#signalledEvent = event;
    }
    return this.#signalledEvent;
  }

  /** A launch's events can be replaced but not added, so it is recorded with as many as it will have. */
  #standInsFor({ waits, signals }: LaunchEvents): EventHandles {
    return { waits: waits.map(() => this.#signalled()), signal: signals ? this.#takeEvent() : 0 };
  }

  #append(command: Command, { waits, signal }: EventHandles): void {
    if (command.kind === 'fill') {
      appendFill(this, addressAt(command.to), command.pattern, command.bytes);
    } else if (command.kind === 'copyTexels') {
      appendTexelCopy(this.#list.handle, command);
    } else if (command.kind === 'copy') {
      ze.zeCommandListAppendMemoryCopy(
        this.#list.handle,
        addressAt(command.to),
        addressAt(command.from),
        command.bytes,
        0,
        0,
        null,
      );
    } else {
      const kernel = command.kernel as LevelZeroKernel;
      // A replay may follow pointers into kinds of memory that are not in use yet.
      kernel.prepare(command.launch, ALL_INDIRECT_ACCESS);
      kernel.append(this.#list.handle, signal, waits.length > 0 ? wordArray(waits) : null);
      this.isIndirect ||= kernel.isIndirect;
    }
  }
}
