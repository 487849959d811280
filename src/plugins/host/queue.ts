import { Frame } from '../../codegen/lanes/frame.js';
import { alignUp } from '../../core/numbers.js';
import type { BufferOffset, DriverEvent, DriverKernel, DriverQueue, Fault, Launch, PendingBuild } from '../contract.js';
import type { Channel } from './channel.js';
import type { Span } from './heap.js';
import type { HostCode, HostKernel } from './kernel.js';
import { frameWord, LaunchPlan, writeWide } from './launch-plan.js';
import type { Pool } from './pool.js';
import { FieldWord, Kind, Word } from './protocol.js';

/** Copying less than this is quicker than waking another thread. */
const TRANSFER_GRAIN_BYTES = 256 * 1024;

const [DATA_BASE, PRINT_BUFFER, ARGUMENTS] = [Frame.dataBase, Frame.printBuffer, Frame.args].map(frameWord);

let queueCount = 0;

function addressOf({ buffer, offset }: BufferOffset): number {
  return Number(buffer.address) + offset;
}

class HostEvent implements DriverEvent {
  private readonly pool: Pool;
  readonly channel: Channel;
  readonly sequence: number;
  /** Where a thread writes the time in nanoseconds. */
  private readonly stamp: Span | undefined;

  constructor(pool: Pool, channel: Channel, sequence: number, stamp?: Span) {
    this.channel = channel;
    this.pool = pool;
    this.sequence = sequence;
    this.stamp = stamp;
  }

  isDone(): boolean {
    return this.pool.isDone(this.channel, this.sequence);
  }

  waitSync(timeoutMs: number): boolean {
    return this.pool.waitSync(this.channel, this.sequence, timeoutMs);
  }

  whenDone(): Promise<void> {
    return this.pool.whenDone(this.channel, this.sequence);
  }

  msSince(earlier: DriverEvent): number {
    return Number(this.nanoseconds - (earlier as HostEvent).nanoseconds) / 1e6;
  }

  destroy(): void {
    if (this.stamp) this.pool.heap.free(this.stamp);
  }

  private get nanoseconds(): bigint {
    return new BigInt64Array(this.pool.heap.memory.buffer, this.stamp!.start, 1)[0];
  }
}

/** A channel runs its commands in the order of their submission, so every queue is in order, and needs no barriers. */
export class HostQueue implements DriverQueue {
  private readonly id = queueCount++;
  private readonly pool: Pool;
  private readonly profiling: boolean;
  /** The command that this queue's work ends with, and its channel. */
  private channel: Channel;
  private last = 0;

  constructor(pool: Pool, profiling: boolean) {
    this.pool = pool;
    this.profiling = profiling;
    this.channel = pool.firstChannel;
  }

  launch(driverKernel: DriverKernel, launch: Launch, mayDefer = false): PendingBuild | undefined {
    const kernel = driverKernel as HostKernel;
    const code = kernel.codeFor(launch, this.pool.threadLimit, mayDefer);
    if (code instanceof Promise) return code;
    if (kernel.description.observations) this.last = this.submitObserved(kernel, code, launch);
    else this.last = this.submitLaunch(kernel, code, launch);
    return undefined;
  }

  copy(to: BufferOffset, from: BufferOffset, bytes: number): void {
    this.transfer(Kind.copy, addressOf(to), addressOf(from), bytes, 0);
  }

  fill(to: BufferOffset, pattern: Uint8Array, bytes: number): void {
    if (pattern.every((byte) => byte === pattern[0])) {
      this.transfer(Kind.fill, addressOf(to), pattern[0], bytes, 0);
      return;
    }
    this.withCopyOf(pattern, (seed) => this.transfer(Kind.fill, addressOf(to), seed.start, bytes, pattern.length));
  }

  record(timed = false): DriverEvent {
    if (!timed && !this.profiling) return new HostEvent(this.pool, this.channel, this.last);
    const stamp = this.pool.heap.allocate(8);
    this.transfer(Kind.timestamp, stamp.start, 0, 8, 0);
    return new HostEvent(this.pool, this.channel, this.last, stamp);
  }

  recordBefore(launchId: number): DriverEvent | undefined {
    const [launch] = this.channel.pendingLaunches((queue, id) => queue === this.id && id >= launchId);
    return launch && new HostEvent(this.pool, this.channel, launch.sequence - 1);
  }

  wait(event: DriverEvent): void {
    const { channel: other, sequence } = event as HostEvent;
    if (sequence <= other.completed) return;
    const channel = this.takeChannel();
    this.last = channel === other ? Math.max(this.last, sequence) : channel.follow(other, sequence, this.id);
  }

  barrier(): void {}

  flush(): void {}

  isIdle(): boolean {
    return this.pool.isDone(this.channel, this.last);
  }

  takeFaults(): readonly Fault[] {
    return this.pool.takeFaults(this.id);
  }

  cancel(id: number): boolean {
    return this.pool.cancel((queue, launchId) => queue === this.id && launchId === id);
  }

  destroy(): void {
    this.pool.takeFaults(this.id);
  }

  /** Another queue may take its channel while it is idle. */
  private takeChannel(): Channel {
    if (this.channel.owner !== this && this.last <= this.channel.completed) {
      this.channel = this.pool.channelFor(this);
      this.last = 0;
    }
    return this.channel;
  }

  private submitObserved(kernel: HostKernel, code: HostCode, launch: Launch): number {
    const table = kernel.extentsTable(launch);
    return this.withCopyOf(new Uint8Array(table.buffer), (extents) => this.submitLaunch(kernel, code, launch, extents));
  }

  /** The copy lasts until the work that `submit` adds is done. */
  private withCopyOf<T>(bytes: Uint8Array, submit: (copy: Span) => T): T {
    const { heap } = this.pool;
    const copy = heap.allocate(bytes.length);
    heap.bytesAt(copy).set(bytes);
    try {
      return submit(copy);
    } finally {
      this.channel.freeAfterWork(copy);
    }
  }

  private submitLaunch(kernel: HostKernel, code: HostCode, launch: Launch, extents?: Span): number {
    const { pool } = this;
    const localBytes = kernel.localBytes();
    if (!code.plan?.isFor(launch, localBytes))
      code.plan = new LaunchPlan(code.needs, launch, localBytes, pool.threadLimit);
    const { plan } = code;
    const { copies } = kernel;
    const channel = this.takeChannel();
    const scratch = channel.scratchFor(plan.scratchBytes + copies.bytes);
    const length = ARGUMENTS + kernel.argumentBytes / 4 + copies.fieldCount * FieldWord.end;
    // One thread runs all of an observed launch, and takes too long for that to be the caller's.
    if (extents) channel.begin(Kind.launch, length, this.id, plan.groups, plan.groups, Infinity);
    else channel.begin(Kind.launch, length, this.id, plan.groups, 1, plan.steps);
    const { page, at } = channel.stream;
    const { words } = page;
    page.numbers[(at + Word.launchId) / 2] = launch.id;
    words.set(plan.words, at + Word.scratchBytes);
    words[at + Word.code] = code.id;
    words[at + Word.scratch] = scratch;
    words[at + Word.scratchBytes] += copies.bytes;
    words[at + Word.copiesOffset] = plan.scratchBytes;
    words[at + Word.copiedFields] = copies.fieldCount;
    words[at + Word.limit] = pool.heap.limit;
    words[at + DATA_BASE] = kernel.dataBase;
    if (kernel.printFormats) writeWide(words, at + PRINT_BUFFER, addressOf(launch.printBuffer!));
    if (extents) words.set([extents.start, kernel.description.subgroupSize ?? 1], at + Word.extents);
    kernel.writeArguments(launch, words, at + ARGUMENTS);
    return channel.submit();
  }

  private transfer(kind: number, to: number, from: number, bytes: number, patternBytes: number): void {
    const channel = this.takeChannel();
    channel.begin(kind, Word.transferEnd, this.id, bytes, alignUp(TRANSFER_GRAIN_BYTES, patternBytes || 1), bytes);
    const { page, at } = channel.stream;
    page.numbers[(at + Word.to) / 2] = to;
    page.numbers[(at + Word.from) / 2] = from;
    page.words[at + Word.patternBytes] = patternBytes;
    this.last = channel.submit();
  }
}
