/**
 * A graph's steps as a driver's commands, replayed natively where the plugin can and one by one where it cannot.
 *
 * A recorded launch cannot be given a fresh fault record or print buffer for each replay. So the plan has its own, and
 * each replay is followed by a copy of them to memory of that replay's own, and by a fill that clears them.
 */

import { OffloadError } from '../../core/error.js';
import { FaultRecord, PrintBuffer } from '../../core/signature.js';
import type { BufferOffset, Command, DriverGraph, LaunchCommand, LaunchEvents } from '../../plugins/contract.js';
import { boundsFault } from '../launch/bounds-fault.js';
import type { Launcher } from '../launch/launcher.js';
import { PRINT_BUFFER_BYTES, printBufferHeader } from '../launch/printing.js';
import type { Resource } from '../lifetime.js';
import { type Block, regionOf } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { type Chunk, placeIn } from '../memory/pool.js';
import { copyLaunch } from '../queue/commands.js';
import { follow, followUploads } from '../queue/ordering.js';
import type { Marker } from '../queue/points.js';
import type { QueueState } from '../queue/queue-state.js';
import { RECORD_STRIDE } from '../queue/reports.js';
import { blocksOf, blocksOfAll, type LaunchStep, type Step } from './steps.js';

const ZERO = new Uint8Array(1);
const NO_EVENTS: readonly LaunchEvents[] = [];

function launcherOf(step: Step): Launcher | undefined {
  return 'launcher' in step && !step.launcher.isEmpty ? step.launcher : undefined;
}

function canFault(launcher: Launcher | undefined): boolean {
  return launcher !== undefined && launcher.kernel.layout.faultOffset >= 0;
}

export class Plan {
  readonly #memory: DeviceMemory;
  /** By step. Replaced whole on an update, since pending replays keep the list that they were made with. */
  #launchers: (Launcher | undefined)[];
  readonly #steps: Step[];
  /** By step; an empty launch has no command. */
  readonly #commandIndices: number[] = [];
  readonly #commands: Command[] = [];
  #blocks: Block[] | undefined;
  readonly #graphBlocks: (() => Block[]) | undefined;
  /** A fault record for each step, then a print buffer for each that prints. */
  readonly #reports: Block | undefined;
  readonly #recordBytes: number;
  readonly #printOffsets = new Map<number, number>();
  #native: DriverGraph | undefined;
  #wantsNative = true;
  /** The commands that have changed since the native graph was last replayed. */
  readonly #stale = new Set<number>();
  /** The modules that the native graph has known, which must outlive it. */
  #nativeModules = new Set<Resource>();

  /** A plan for a part of a graph takes `graphBlocks`, since its fault spoils the memory of later parts too. */
  constructor(memory: DeviceMemory, steps: readonly Step[], graphBlocks?: () => Block[]) {
    this.#memory = memory;
    this.#graphBlocks = graphBlocks;
    this.#steps = [...steps];
    this.#launchers = steps.map(launcherOf);
    this.#recordBytes = this.#launchers.some(canFault) ? steps.length * RECORD_STRIDE : 0;
    for (const [index, launcher] of this.#launchers.entries()) {
      if (launcher?.kernel.prints) this.#printOffsets.set(index, this.#reportBytes);
    }
    this.#reports = this.#reportBytes > 0 ? this.#createReports() : undefined;
    for (const [index, step] of steps.entries()) {
      const launcher = this.#launchers[index];
      const command = 'command' in step ? step.command : launcher && this.#commandFor(index, launcher);
      this.#commandIndices.push(command ? this.#commands.push(command) - 1 : -1);
    }
  }

  /** Says whether the plan could absorb the change. */
  replace(index: number, step: LaunchStep): boolean {
    const [old, launcher] = [this.#launchers[index], launcherOf(step)];
    this.#steps[index] = step;
    if (launcher === old && launcher) return true;
    if (!old || !launcher || old.kernel.prints !== launcher.kernel.prints) return false;
    if (canFault(launcher) && this.#recordBytes === 0) return false;
    // An array may have the address of one that was freed after the last change. The driver must see the two differ.
    if (this.#stale.has(this.#commandIndices[index])) this.#updateNative();
    this.#launchers = this.#launchers.with(index, launcher);
    this.#commands[this.#commandIndices[index]] = this.#commandFor(index, launcher);
    this.#stale.add(this.#commandIndices[index]);
    this.#blocks = undefined;
    return true;
  }

  replayOn(queue: QueueState): void {
    if (this.#commands.length === 0) return;
    const { timeline } = queue;
    this.#prepare(queue);
    try {
      if (this.#reports) this.#awaitOtherReplays(queue, this.#reports);
      this.#submit(queue);
    } finally {
      // Some commands may be under way even if a later one failed.
      timeline.commit();
    }
  }

  /**
   * Replays the native graph with events on the launches at their steps, and says whether the driver could. If not,
   * nothing has run. A plan is replayed either always in this way, or never.
   */
  replayWithEvents(
    queue: QueueState,
    bySteps: readonly LaunchEvents[],
    onSignal: (index: number, marker: Marker) => void,
  ): boolean {
    const events = bySteps.map((each) => ({ ...each, index: this.#commandIndices[each.index] }));
    const signalling = bySteps.filter(({ signals }) => signals);
    // An event tells of the faults and the output before it, and those are collected only after the last command.
    if (events.some(({ index }) => index < 0) || (this.#reports && signalling.length > 0)) return false;
    const { timeline } = queue;
    this.#prepare(queue);
    try {
      if (this.#reports) this.#awaitOtherReplays(queue, this.#reports);
      const native = timeline.feed.isDirect ? this.#currentNative(events) : undefined;
      const signalled = native && timeline.native.replayWithEvents!(native, events);
      if (!signalled) return false;
      for (const [at, event] of signalled.entries()) onSignal(signalling[at].index, timeline.recordWithin(event));
      // The markers have taken tickets, and the replay ends only with the next.
      for (const block of this.#blocks!) block.useOn(timeline);
      if (this.#reports) this.#collectReports(queue, this.#reports.chunk);
      return true;
    } finally {
      timeline.commit();
    }
  }

  /** The native graph, ready for native code to run. */
  lend(): DriverGraph | undefined {
    for (const block of this.#steps.flatMap(blocksOf)) {
      block.exposed = true;
      block.finishAccesses();
    }
    for (const { transfers } of this.#memory.context.memories.values()) {
      transfers.lastUpload?.timeline.waitSync(transfers.lastUpload.ticket);
    }
    return this.#commands.length > 0 ? this.#currentNative() : undefined;
  }

  destroy(): void {
    this.#dropNative();
    this.#reports?.release();
  }

  get #reportBytes(): number {
    return this.#recordBytes + this.#printOffsets.size * PRINT_BUFFER_BYTES;
  }

  #createReports(): Block {
    const contents = new Uint8Array(this.#reportBytes);
    for (const offset of this.#printOffsets.values()) contents.set(printBufferHeader(), offset);
    const block = this.#memory.allocateBlock('replay', 'device', contents.length);
    try {
      this.#memory.transfers.upload(regionOf(block, 0, contents.length), contents);
    } catch (error) {
      block.release();
      throw error;
    }
    return block;
  }

  #commandFor(index: number, launcher: Launcher): LaunchCommand {
    const { kernel } = launcher;
    const base = this.#reports?.chunk.address ?? 0n;
    if (canFault(launcher)) launcher.setAddress(kernel.layout.faultOffset, base + BigInt(index * RECORD_STRIDE));
    if (kernel.prints) launcher.setPrintBuffer(placeIn(this.#reports!.chunk, this.#printOffsets.get(index)!));
    return { kind: 'launch', kernel: kernel.native, launch: copyLaunch(launcher.launch) };
  }

  #prepare({ timeline, reports }: QueueState): void {
    timeline.makeRoom();
    if (this.#printOffsets.size > 0) reports.makeRoomToPrint();
    this.#blocks ??= blocksOfAll(this.#steps);
    for (const block of this.#blocks) block.useOn(timeline);
    followUploads(timeline);
  }

  /** Replays share the plan's reports, so they must not overlap. */
  #awaitOtherReplays({ timeline, inOrder }: QueueState, reports: Block): void {
    for (const use of reports.uses()) if (use.timeline !== timeline || !inOrder) follow(timeline, use);
    reports.useOn(timeline);
  }

  #currentNative(events = NO_EVENTS): DriverGraph | undefined {
    if (this.#stale.size > 0) this.#updateNative();
    if (!this.#native && this.#wantsNative) {
      const { context, device } = this.#memory;
      this.#native = context.native.createGraph?.(device.native, [...this.#commands], events);
      this.#wantsNative = this.#native !== undefined;
      if (this.#native) this.#holdModules();
    }
    return this.#native;
  }

  /** A launch that the driver refuses is left for the next replay to report, as it makes a new graph. */
  #updateNative(): void {
    const isUpdated = (index: number) => this.#native?.update(index, this.#commands[index] as LaunchCommand);
    let isCurrent = false;
    try {
      isCurrent = [...this.#stale].every(isUpdated);
    } catch (error) {
      if (!(error instanceof OffloadError)) throw error;
    }
    this.#stale.clear();
    if (isCurrent) this.#holdModules();
    else this.#dropNative();
  }

  #holdModules(): void {
    for (const launcher of this.#launchers) {
      const module = launcher?.kernel.module;
      if (module && !this.#nativeModules.has(module)) this.#nativeModules.add(module.retain());
    }
  }

  #dropNative(): void {
    const [native, modules] = [this.#native, this.#nativeModules];
    if (!native) return;
    this.#native = undefined;
    this.#nativeModules = new Set();
    this.#memory.context.retain().destroyAfterWork(() => {
      try {
        native.destroy();
      } finally {
        for (const module of modules) module.release();
      }
    });
  }

  #submit(queue: QueueState): void {
    const { timeline } = queue;
    const native = timeline.feed.isDirect && timeline.native.replay ? this.#currentNative() : undefined;
    if (native) timeline.native.replay!(native, timeline.submitted + 1);
    else this.#submitEach(queue);
    if (this.#reports) this.#collectReports(queue, this.#reports.chunk);
  }

  #submitEach(queue: QueueState): void {
    const { feed, submitted } = queue.timeline;
    const id = submitted + 1;
    for (const [index, command] of this.#commands.entries()) {
      if (index > 0) order(queue);
      feed.submit(command.kind === 'launch' ? { ...command, launch: { ...command.launch, id } } : command);
    }
  }

  #collectReports(queue: QueueState, base: Chunk): void {
    const move = (to: BufferOffset, offset: number, bytes: number) => {
      order(queue);
      queue.timeline.feed.submit({ kind: 'copy', to, from: placeIn(base, offset), bytes });
    };
    const clear = (offset: number, bytes: number) => {
      order(queue);
      queue.timeline.feed.submit({ kind: 'fill', to: placeIn(base, offset), pattern: ZERO, bytes });
    };
    if (this.#recordBytes > 0) {
      move(this.#recordsFor(queue), 0, this.#recordBytes);
      clear(0, this.#recordBytes);
    }
    for (const [index, offset] of this.#printOffsets) {
      move(queue.reports.printBufferFor(this.#launchers[index]!.kernel), offset, PRINT_BUFFER_BYTES);
      clear(offset + PrintBuffer.used, PrintBuffer.capacity - PrintBuffer.used);
      clear(offset + PrintBuffer.records, PRINT_BUFFER_BYTES - PrintBuffer.records);
    }
  }

  /** Memory for one replay's copy of the fault records, which is read when the replay ends. */
  #recordsFor({ timeline }: QueueState): BufferOffset {
    const chunk = this.#memory.allocateForReports(this.#recordBytes);
    const view = new DataView(chunk.mapped!.buffer, chunk.mapped!.byteOffset, this.#recordBytes);
    const launchers = this.#launchers;
    const blocks = this.#graphBlocks?.() ?? this.#blocks;
    const ticket = timeline.submitted + 1;
    timeline.linger();
    timeline.after(ticket, () => {
      const index = launchers.findIndex((_, at) => view.getUint32(at * RECORD_STRIDE + FaultRecord.site, true) !== 0);
      const launcher = launchers[index];
      const error = launcher && boundsFault(launcher.kernel, view, index * RECORD_STRIDE, launcher.lengths);
      chunk.free();
      if (error) timeline.report({ ticket, error, blocks });
    });
    return placeIn(chunk);
  }
}

/** Puts a graph's next command after the last, as an in-order queue does unasked. */
export function order({ inOrder, timeline }: QueueState): void {
  if (!inOrder) timeline.feed.enqueue((native) => native.barrier());
}
