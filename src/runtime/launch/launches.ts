/** Turns bound launchers into commands. The commands are reused, so a launch that is sent at once allocates nothing. */

import type { DriverQueue, Launch, PendingBuild } from '../../plugins/contract.js';
import { hasCode } from '../checks.js';
import type { Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { withReclaim } from '../memory/reclaim.js';
import type { Batch } from '../schedule/batch.js';
import type { Work } from '../schedule/command.js';
import { Command, NONE } from '../schedule/command.js';
import { sendPart } from '../schedule/send.js';
import type { Access } from '../schedule/storage.js';
import type { Stream } from '../schedule/stream.js';
import { makeRoom, QUEUE_DEPTH, submit } from '../schedule/submit.js';
import type { LoadedKernel } from './kernel.js';
import type { Launcher } from './launcher.js';
import { copyLaunch } from './launcher.js';
import { replanLaunch } from './plan.js';
import { RangeRequest } from './range.js';
import { DeviceReports, FaultRecords, PrintBuffers } from './reports.js';

/** One launch, from its call until it retires. It keeps what it needs of the launcher, which moves on. */
class PendingLaunch implements Work {
  readonly accesses: (Access | undefined)[] = [];
  readonly isLaunch = true;
  readonly command = new Command(this);
  nextIdle: PendingLaunch | undefined = undefined;
  readonly #queue: Launches;
  readonly #lengths: number[] = [];
  #kernel: LoadedKernel | undefined = undefined;
  #launch: Launch | undefined = undefined;
  /** Set until a launch of a kernel that was not built has been planned for the built one. */
  #range: RangeRequest | undefined = undefined;
  #build: PendingBuild | undefined = undefined;
  #records: FaultRecords | undefined = undefined;
  #printBuffer: Region | undefined = undefined;

  constructor(queue: Launches) {
    this.#queue = queue;
  }

  get module(): object | undefined {
    return this.#kernel?.module;
  }

  take(launcher: Launcher): void {
    const { command } = this;
    const { kernel, accesses } = launcher;
    this.#kernel = kernel;
    this.#launch = launcher.launch;
    for (let index = 0; index < accesses.length; index++) this.accesses[index] = accesses[index];
    command.keepsAlive = kernel.keepsAlive;
    command.reach = kernel.reach;
    command.isConcluded = !kernel.keepsAlive;
    if (kernel.keepsAlive) this.#takeReports(launcher);
    if (kernel.layout.seedOffset >= 0) launcher.drawSeed();
    if (launcher.isProvisional) this.#startBuild(launcher);
  }

  onHold(): void {
    this.#launch = copyLaunch(this.#launch!);
  }

  onRetire(): void {
    const { command, accesses } = this;
    command.fault = undefined;
    command.dependencies = NONE;
    command.mayDefer = true;
    command.wasTried = command.isSent = command.isStopped = false;
    if (this.#printBuffer) this.#queue.printBuffers.print(this.#kernel!, this.#printBuffer);
    for (let index = 0; index < accesses.length; index++) accesses[index] = undefined;
    this.#kernel = this.#launch = this.#range = this.#build = this.#printBuffer = undefined;
    this.nextIdle = this.#queue.idle;
    this.#queue.idle = this;
  }

  destroy(): void {
    this.#records?.region.block.release();
  }

  #takeReports(launcher: Launcher): void {
    const { kernel, lengths } = launcher;
    const { memory, printBuffers } = this.#queue;
    const { fault } = kernel.layout;
    const onDevice = this.#queue.deviceReports();
    if (fault) {
      this.#records ??= new FaultRecords(memory, 1);
      launcher.point(fault, onDevice?.record(0) ?? this.#records.region);
      for (let index = 0; index < lengths.length; index++) this.#lengths[index] = lengths[index];
    }
    if (kernel.prints) {
      this.#printBuffer = printBuffers.take();
      launcher.setPrintBuffer(onDevice?.printBuffer(0) ?? this.#printBuffer);
    }
    if (!onDevice) return;
    this.command.after = onDevice.region.block.storage.pendingUses();
    this.command.followsPrevious = true;
  }

  #startBuild({ kernel, range }: Launcher): void {
    this.#range = Object.assign(new RangeRequest(), structuredClone(range));
    this.#build = kernel.build(true);
    // The launch hears of a failure when its turn comes.
    this.#build?.catch(() => {});
  }

  send(native: DriverQueue): PendingBuild | undefined {
    const { command } = this;
    const kernel = this.#kernel!;
    const launch = this.#launch!;
    if (this.#range) {
      if (!kernel.native && command.mayDefer) return this.#build;
      kernel.build(false);
      replanLaunch(kernel, this.#range, launch);
      this.#range = undefined;
    }
    launch.id = command.position;
    let build: PendingBuild | undefined;
    try {
      build = command.recording ? this.#sendAsPart() : native.launch(kernel.native!, launch, command.mayDefer);
    } catch (error) {
      if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
      build = this.#reclaimAndSend();
    }
    if (kernel.keepsAlive && !build) {
      const records = kernel.layout.fault && this.#records;
      this.#queue.deviceReports()?.collect(command, records, this.#printBuffer ? [this.#printBuffer] : []);
    }
    return build;
  }

  #sendAsPart(): PendingBuild | undefined {
    return sendPart(this.command, { kind: 'launch', kernel: this.#kernel!.native!, launch: this.#launch! });
  }

  /** It stands apart because its closure would make every call of `send` allocate. */
  #reclaimAndSend(): PendingBuild | undefined {
    return withReclaim(() => this.#sendAsPart(), false);
  }

  conclude(): void {
    const kernel = this.#kernel!;
    if (kernel.layout.fault && this.#records!.isSet(0))
      this.command.fail(this.#records!.take(0, kernel, this.#lengths));
  }
}

/** The launches of one queue. */
export class Launches {
  readonly memory: DeviceMemory;
  readonly printBuffers: PrintBuffers;
  /** A list from which the latest is taken first, so a queue that often falls idle keeps to a few, which stay in the cache. */
  idle: PendingLaunch | undefined = undefined;
  readonly #stream: Stream;
  readonly #hasMapping: boolean;
  #deviceReports: DeviceReports | undefined;

  constructor(memory: DeviceMemory, stream: Stream) {
    this.memory = memory;
    this.printBuffers = new PrintBuffers(memory, stream);
    this.#stream = stream;
    this.#hasMapping = memory.device.native.capabilities.mapping;
  }

  /** `isCall` is false for a graph's later steps, which follow the step before. */
  submit(launcher: Launcher, batch: Batch | undefined, isCall = true): void {
    const stream = this.#stream;
    if (isCall && launcher.kernel.prints) this.printBuffers.makeRoom();
    if (isCall && stream.calls >= QUEUE_DEPTH) makeRoom(stream, batch);
    const pending = this.idle ?? new PendingLaunch(this);
    this.idle = pending.nextIdle;
    const { command } = pending;
    const position = stream.submitted;
    command.isCall = isCall;
    command.followsPrevious = !isCall;
    try {
      pending.take(launcher);
      submit(stream, command, batch);
    } catch (error) {
      if (stream.submitted === position) pending.onRetire();
      throw error;
    }
  }

  /** Undefined where kernels can reach the CPU's memory. */
  deviceReports(): DeviceReports | undefined {
    if (!this.#hasMapping) this.#deviceReports ??= new DeviceReports(this.memory, 1, 1);
    return this.#deviceReports;
  }

  /** None is pending. */
  destroy(): void {
    for (let pending = this.idle; pending; pending = pending.nextIdle) pending.destroy();
    this.printBuffers.destroy();
    this.#deviceReports?.region.block.release();
  }
}
