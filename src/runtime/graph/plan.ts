/** Steps of a graph as a driver's own graph, which is replayed as one command. */

import { OffloadError } from '../../core/error.js';
import type { Command as DriverCommand, DriverGraph, DriverQueue, LaunchCommand } from '../../plugins/contract.js';
import type { Launcher } from '../launch/launcher.js';
import { copyLaunch } from '../launch/launcher.js';
import { DeviceReports, FaultRecords } from '../launch/reports.js';
import type { Resource } from '../lifetime.js';
import type { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import type { QueueState } from '../queue/queue-state.js';
import type { Command, Work } from '../schedule/command.js';
import type { Fault } from '../schedule/faults.js';
import { commandsOf } from '../schedule/send.js';
import { isAnySpoiled } from '../schedule/spoils.js';
import { makeRoom } from '../schedule/submit.js';
import { accessesOf, drawsSeed, type LaunchStep, launcherOf, type Step } from './steps.js';

const MOST_SPARE_RECORDS = 8;

export class Plan {
  readonly #memory: DeviceMemory;
  /** Replaced whole on an update, since pending replays keep the list that they were made with. */
  #steps: readonly Step[];
  /** By step, the place of its first command. */
  readonly #commandIndices: number[] = [];
  readonly #commands: DriverCommand[] = [];
  /** What a replay of the present steps needs to be ordered. */
  #summary: Pick<Work, 'accesses' | 'reach' | 'keepsAlive'> | undefined;
  /** A fault record for each step, and a print buffer for each that prints. */
  readonly #reports: DeviceReports | undefined;
  /** Each pending replay has a copy of the records, for the CPU to read. These are empty. */
  readonly #spareRecords: FaultRecords[] = [];
  #isDestroyed = false;
  readonly #isChecked: boolean;
  readonly #printingSteps: number[];
  #native: DriverGraph | undefined;
  #wantsNative: boolean;
  /** The commands that have changed since the native graph was last replayed. */
  readonly #stale = new Set<number>();
  /** The modules that the native graph has known, which must outlive it. */
  #nativeModules = new Set<Resource>();
  /** Replays that the driver has not been given. The native graph must not change under them. */
  readonly #unsent = new Set<Command>();

  constructor(memory: DeviceMemory, steps: readonly Step[]) {
    const kernels = steps.map((step) => launcherOf(step)?.kernel);
    this.#memory = memory;
    this.#steps = steps;
    // A driver's graph would give every replay the same seed.
    this.#wantsNative = !steps.some(drawsSeed);
    this.#isChecked = kernels.some((kernel) => kernel?.layout.fault);
    this.#printingSteps = [...steps.keys()].filter((index) => kernels[index]?.prints);
    if (this.#isChecked || this.#printingSteps.length > 0) {
      this.#reports = new DeviceReports(memory, this.#isChecked ? steps.length : 0, this.#printingSteps.length);
    }
    for (const [index, step] of steps.entries()) {
      this.#commandIndices.push(this.#commands.length);
      if ('parts' in step) for (const part of step.parts.flatMap(commandsOf)) this.#commands.push(part);
      else if (kernels[index]) this.#commands.push(this.#commandFor(index, step.launcher));
    }
  }

  /** Says whether the plan could absorb the change. */
  replace(index: number, step: LaunchStep): boolean {
    const [old, launcher] = [launcherOf(this.#steps[index]), launcherOf(step)];
    if (launcher === old) return true;
    if (!old || !launcher || this.#unsent.size > 0 || old.kernel.prints !== launcher.kernel.prints) return false;
    if (old.needsSeed || launcher.needsSeed) return false;
    if (launcher.kernel.layout.fault && !this.#isChecked) return false;
    // An array may have the address of one that was freed after the last change. The driver must see the two differ.
    if (this.#stale.has(this.#commandIndices[index])) this.#updateNative();
    this.#steps = this.#steps.with(index, step);
    this.#commands[this.#commandIndices[index]] = this.#commandFor(index, launcher);
    this.#stale.add(this.#commandIndices[index]);
    this.#summary = undefined;
    return true;
  }

  /** Says whether the driver has a graph for the steps. If not, nothing has been submitted. */
  replayOn(queue: QueueState, isCall: boolean): boolean {
    const { stream, launches } = queue;
    const graph = this.currentNative();
    if (!graph) return false;
    if (isCall && this.#printingSteps.length > 0) launches.printBuffers.makeRoom();
    if (isCall) makeRoom(stream, queue.batch);
    const steps = this.#steps;
    const printBuffers: Region[] = [];
    let records: FaultRecords | undefined;
    const send = (native: DriverQueue, command: Command) => {
      this.#unsent.delete(command);
      if (this.#isChecked) records = this.#spareRecords.pop() ?? new FaultRecords(this.#memory, steps.length);
      for (const _ of this.#printingSteps) printBuffers.push(launches.printBuffers.take());
      native.replay!(graph, command.position);
      this.#reports?.collect(command, records, printBuffers);
      return undefined;
    };
    const conclude = (command: Command) => {
      this.#unsent.delete(command);
      findFaults(command, steps, records);
      if (records && !this.#isDestroyed && this.#spareRecords.length < MOST_SPARE_RECORDS)
        this.#spareRecords.push(records);
      else records?.region.block.release();
      for (const [at, buffer] of printBuffers.entries()) {
        launches.printBuffers.print(launcherOf(steps[this.#printingSteps[at]])!.kernel, buffer);
      }
    };
    this.#summary ??= this.#summarise();
    const { accesses, reach, keepsAlive } = this.#summary;
    const command = queue.submit({
      accesses,
      reach,
      keepsAlive,
      send,
      conclude,
      isCall,
      followsPrevious: !isCall,
      isLaunch: true,
    });
    if (!command.isSent) this.#unsent.add(command);
    return true;
  }

  /** The driver's graph, brought up to date. Undefined if it makes none. */
  currentNative(): DriverGraph | undefined {
    if (this.#stale.size > 0) this.#updateNative();
    if (!this.#native && this.#wantsNative && this.#commands.length > 0) {
      const { context, device } = this.#memory;
      this.#native = context.native.createGraph!(device.native, [...this.#commands]);
      this.#wantsNative = this.#native !== undefined;
      if (this.#native) this.#retainModules();
    }
    return this.#native;
  }

  /** Native code may run the graph, and knows nothing of the uploads that it needs. */
  finishTransfers(): void {
    this.#reports?.region.block.finishTransfers();
  }

  destroy(): void {
    this.#isDestroyed = true;
    for (const { region } of this.#spareRecords.splice(0)) region.block.release();
    this.#dropNative();
    this.#reports?.region.block.release();
  }

  #summarise(): Work {
    const kernels = this.#steps.flatMap((step) => launcherOf(step)?.kernel ?? []);
    // Replays share the reports, so they must not overlap.
    const accesses = [...new Set([...this.#steps.flatMap(accessesOf), this.#reports?.region.access('write')])];
    const reach = (['indirect', 'unknown', 'addresses'] as const).find((each) =>
      kernels.some((kernel) => kernel.reach === each),
    );
    return { accesses, reach, keepsAlive: kernels.some(({ keepsAlive }) => keepsAlive) };
  }

  #commandFor(index: number, launcher: Launcher): LaunchCommand {
    const { kernel } = launcher;
    if (kernel.layout.fault) launcher.point(kernel.layout.fault, this.#reports!.record(index));
    if (kernel.prints) launcher.setPrintBuffer(this.#reports!.printBuffer(this.#printingSteps.indexOf(index)));
    return { kind: 'launch', kernel: kernel.native!, launch: copyLaunch(launcher.launch) };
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
    if (isCurrent) this.#retainModules();
    else this.#dropNative();
  }

  #retainModules(): void {
    for (const step of this.#steps) {
      const module = launcherOf(step)?.kernel.module;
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
}

/** Reads a replay's fault records. Where there is any fault to pass on, it gives the command a stage for each step. */
function findFaults(command: Command, steps: readonly Step[], records: FaultRecords | undefined): void {
  const faults: Fault[] = [];
  for (let index = 0; records && index < steps.length; index++) {
    const launcher = records.isSet(index) && launcherOf(steps[index]);
    if (launcher)
      faults[index] = command.report(records.take(index, launcher.kernel, launcher.lengths), launcher.accesses);
  }
  if (faults.length === 0 && !command.fault && command.reach !== 'indirect' && !isAnySpoiled(command.accesses)) return;
  command.stages = steps.map((step, index) => ({ accesses: accessesOf(step), fault: faults[index] }));
}
