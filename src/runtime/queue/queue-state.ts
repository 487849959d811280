import type { TypedArray } from '../../core/types.js';
import type { DriverQueue } from '../../plugins/contract.js';
import { aborted } from '../checks.js';
import type { ContextState, ErrorHandler } from '../context-state.js';
import type { DeviceState } from '../device-state.js';
import type { Launcher } from '../launch/launcher.js';
import { Resource } from '../lifetime.js';
import { placeOf } from '../memory/block.js';
import { isTypedArray } from '../memory/bytes.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { Mirrors } from '../memory/mirrors.js';
import { resolveKernel } from '../program/resolve.js';
import { EVERY_FAULT } from './faults.js';
import type { Action } from './feed.js';
import { localSlice, patternOf } from './operands.js';
import { followUploads } from './ordering.js';
import { RESOLVED } from './poller.js';
import { Reports } from './reports.js';
import { Timeline, type TimelineOwner } from './timeline.js';

export interface QueueSettings {
  inOrder: boolean;
  profiling: boolean;
  onError: ErrorHandler | undefined;
}

let queuesMade = 0;

/** A user's queue. It outlives its public object until its work is over. */
export class QueueState extends Resource implements TimelineOwner {
  readonly memory: DeviceMemory;
  readonly timeline: Timeline;
  readonly mirrors: Mirrors;
  readonly reports: Reports;
  readonly inOrder: boolean;
  readonly profiling: boolean;
  readonly onError: ErrorHandler | undefined;
  readonly keepsOneOrder: boolean | undefined;

  constructor(context: ContextState, device: DeviceState, native: DriverQueue, settings: QueueSettings) {
    super();
    this.inOrder = settings.inOrder;
    this.profiling = settings.profiling;
    this.onError = settings.onError;
    this.keepsOneOrder = device.backend === 'host';
    this.memory = context.retain().memoryOf(device);
    this.timeline = new Timeline(context, native, `${device.id} queue ${queuesMade++}`, this);
    this.mirrors = new Mirrors(this.memory, this.timeline, this.inOrder);
    this.reports = new Reports(this.memory, this.timeline);
  }

  /** Says whether there was anything to launch. */
  launch(operation: string, kernel: unknown, range: unknown, args: unknown): boolean {
    const { launcher } = resolveKernel(operation, this.memory, kernel);
    launcher.bind(operation, range, args);
    if (launcher.isEmpty) return false;
    const { timeline } = this;
    timeline.makeRoom();
    if (launcher.kernel.prints) this.reports.makeRoomToPrint();
    const { blocks } = launcher;
    for (let index = 0; index < blocks.length; index++) blocks[index]?.useOn(timeline);
    if (launcher.hasPlainArrays) this.#launchWithMirrors(operation, launcher, args as unknown[]);
    else this.#enqueueLaunch(launcher);
    return true;
  }

  run(kernel: unknown, range: unknown, args: unknown, signal: AbortSignal | undefined): Promise<void> {
    if (signal?.aborted) throw aborted(signal);
    // Its fault must not cost earlier launches their results, since their callers will not hear of it.
    this.mirrors.seal();
    if (!this.launch('run', kernel, range, args)) return RESOLVED;
    const { timeline } = this;
    const ticket = timeline.submitted;
    this.mirrors.seal();
    const onAbort = (reason: AbortSignal) => timeline.cancel(ticket, ticket, aborted(reason));
    return timeline.wait(ticket, { claims: (fault) => fault.ticket === ticket, signal, onAbort });
  }

  fill(array: unknown, value: unknown): void {
    const slice = localSlice('fill', 'the array', array, this.memory);
    const pattern = patternOf(slice, value);
    if (slice.bytes === 0) return;
    const { timeline } = this;
    timeline.makeRoom();
    slice.block.useOn(timeline);
    followUploads(timeline);
    timeline.run([{ kind: 'fill', to: placeOf(slice), pattern, bytes: slice.bytes }]);
  }

  /** Enqueues a command that is one call to the driver. */
  command(action: Action): void {
    this.timeline.makeRoom();
    this.timeline.feed.enqueue(action);
    this.timeline.commit();
  }

  finish(signal: AbortSignal | undefined): Promise<void> {
    const { timeline } = this;
    timeline.noteNativeWork();
    this.mirrors.seal();
    return timeline.finish(timeline.submitted, signal);
  }

  finishSync(): void {
    this.timeline.noteNativeWork();
    this.timeline.waitSync(this.timeline.submitted, EVERY_FAULT);
  }

  retire(ticket: number): number {
    this.reports.retire(ticket);
    return this.mirrors.writeBackUpTo(ticket);
  }

  abandon(first: number, last: number): void {
    this.mirrors.abandon(first, last);
  }

  destroyed(): void {
    this.reports.destroy();
    this.memory.context.release();
  }

  protected destroy(): void {
    this.timeline.close();
  }

  #launchWithMirrors(operation: string, launcher: Launcher, args: unknown[]): void {
    const plain = launcher.kernel.layout.bindings.flatMap(({ kind, writable }, index) => {
      const isPlain = kind === 'pointer' && isTypedArray(args[index]) && !launcher.isPassedByValue(index);
      return isPlain ? [{ index, array: args[index] as TypedArray, writable }] : [];
    });
    this.mirrors.use(`${operation} of ${launcher.kernel.name}`, plain, (regions) => {
      for (const [at, region] of regions.entries()) launcher.place(plain[at].index, region);
      this.#enqueueLaunch(launcher);
    });
  }

  #enqueueLaunch(launcher: Launcher): void {
    const { timeline } = this;
    const { kernel, launch } = launcher;
    followUploads(timeline);
    if (kernel.prints) launcher.setPrintBuffer(this.reports.printBufferFor(kernel));
    if (kernel.layout.faultOffset >= 0) this.reports.watchFaults(launcher);
    launch.id = timeline.submitted + 1;
    try {
      timeline.feed.launch(kernel.native, launch);
    } catch (error) {
      throw timeline.commitFailed(error);
    }
    timeline.commit();
  }
}
