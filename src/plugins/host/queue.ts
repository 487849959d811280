import { Frame, SCRATCH_ALIGNMENT } from '../../codegen/lanes/frame.js';
import { alignUp } from '../../core/numbers.js';
import type { BufferOffset, DriverEvent, DriverKernel, DriverQueue, Fault, Launch, PendingBuild } from '../contract.js';
import type { Span } from './heap.js';
import type { HostCode, HostKernel } from './kernel.js';
import type { Pool } from './pool.js';
import { Kind, Word } from './protocol.js';
import { rowCountFor, rowLengthFor } from './regroup.js';

/** Copying less than this is quicker than waking another thread. */
const TRANSFER_GRAIN_BYTES = 256 * 1024;

let queueCount = 0;

function addressOf({ buffer, offset }: BufferOffset): number {
  return Number(buffer.address) + offset;
}

function writeWide(words: Int32Array, at: number, value: number): void {
  words[at] = value;
  words[at + 1] = value / 2 ** 32;
}

class HostEvent implements DriverEvent {
  private readonly pool: Pool;
  readonly sequence: number;
  /** Where a thread writes the time in nanoseconds. */
  private readonly stamp: Span | undefined;

  constructor(pool: Pool, sequence: number, stamp?: Span) {
    this.pool = pool;
    this.sequence = sequence;
    this.stamp = stamp;
  }

  isDone(): boolean {
    return this.pool.isDone(this.sequence);
  }

  waitSync(timeoutMs: number): boolean {
    return this.pool.waitSync(this.sequence, timeoutMs);
  }

  whenDone(): Promise<void> {
    return this.pool.whenDone(this.sequence);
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

/** The pool runs all commands in the order of their submission, so every queue is in order, and needs no barriers. */
export class HostQueue implements DriverQueue {
  private readonly id = queueCount++;
  private readonly pool: Pool;
  private readonly profiling: boolean;
  /** The command that this queue's work ends with. */
  private last = 0;

  constructor(pool: Pool, profiling: boolean) {
    this.pool = pool;
    this.profiling = profiling;
  }

  launch(driverKernel: DriverKernel, launch: Launch, mayDefer = false): PendingBuild | undefined {
    const kernel = driverKernel as HostKernel;
    const code = kernel.codeFor(launch, this.pool.threadLimit, mayDefer);
    if (code instanceof Promise) return code;
    this.last = this.submitLaunch(kernel, code, launch);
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
    const { heap } = this.pool;
    const seed = heap.allocate(pattern.length);
    heap.bytesAt(seed).set(pattern);
    try {
      this.transfer(Kind.fill, addressOf(to), seed.start, bytes, pattern.length);
    } finally {
      this.pool.freeAfterWork(seed);
    }
  }

  record(timed = false): DriverEvent {
    if (!timed && !this.profiling) return new HostEvent(this.pool, this.last);
    const stamp = this.pool.heap.allocate(8);
    this.transfer(Kind.timestamp, stamp.start, 0, 8, 0);
    return new HostEvent(this.pool, this.last, stamp);
  }

  wait(event: DriverEvent): void {
    this.last = Math.max(this.last, (event as HostEvent).sequence);
  }

  barrier(): void {}

  flush(): void {}

  isIdle(): boolean {
    return this.pool.isDone(this.last);
  }

  takeFaults(): readonly Fault[] {
    return this.pool.takeFaults(this.id);
  }

  cancel(first: number, last: number): void {
    this.pool.cancel((queue, launchId) => queue === this.id && launchId >= first && launchId <= last);
  }

  destroy(): void {
    this.pool.takeFaults(this.id);
  }

  private submitLaunch(kernel: HostKernel, { id, needs }: HostCode, launch: Launch): number {
    const { pool } = this;
    const { groupCount, groupSize } = launch;
    const rangeWidth = groupSize[0] * groupCount[0];
    const groupWidth = rowLengthFor(needs, launch, pool.threadLimit);
    const groupsAcross = Math.ceil(rangeWidth / groupWidth);
    const groupHeight = rowCountFor(needs, launch, pool.threadLimit);
    const groupsDown = (groupSize[1] * groupCount[1]) / groupHeight;
    const items = groupWidth * groupHeight * groupSize[2];
    const rowLength = needs.layout === 'rows' ? groupWidth : items;
    const vectors = Math.ceil(rowLength / needs.width) * (items / rowLength);
    const hasBarriers = needs.regionCount > 1;
    const localOffset = hasBarriers ? alignUp(needs.regionCount, SCRATCH_ALIGNMENT) : 0;
    const contextOffset = localOffset + alignUp(kernel.localBytes(), SCRATCH_ALIGNMENT);
    const privateOffset = contextOffset + (hasBarriers ? alignUp(vectors * needs.contextBytes, SCRATCH_ALIGNMENT) : 0);
    const scratchBytes =
      privateOffset + alignUp((hasBarriers ? items : needs.width) * needs.privateBytes, SCRATCH_ALIGNMENT);
    const scratch = pool.scratchFor(scratchBytes);

    const length = Word.launch + (Frame.args - Frame.launch + kernel.argumentBytes) / 4;
    const groups = groupsAcross * groupsDown * groupCount[2];
    pool.begin(Kind.launch, length, this.id, groups, 1, groups * vectors * needs.width * needs.steps);
    const { page, at } = pool.stream;
    const { words } = page;
    page.numbers[(at + Word.launchId) / 2] = launch.id;
    words[at + Word.code] = id;
    words[at + Word.scratch] = scratch;
    words[at + Word.scratchBytes] = scratchBytes;
    words[at + Word.localOffset] = localOffset;
    words[at + Word.contextOffset] = contextOffset;
    words[at + Word.privateOffset] = privateOffset;
    words[at + Word.contextBytes] = needs.contextBytes;
    words[at + Word.limit] = pool.heap.limit;

    const frame = at + Word.launch - Frame.launch / 4;
    for (let axis = 0; axis < 3; axis++) {
      const count = axis === 0 ? groupsAcross : axis === 1 ? groupsDown : groupCount[2];
      writeWide(words, frame + Frame.groupCount / 4 + 2 * axis, count);
      writeWide(words, frame + Frame.globalOffset / 4 + 2 * axis, launch.globalOffset[axis]);
      words[frame + Frame.groupSize / 4 + axis] = axis === 0 ? groupWidth : axis === 1 ? groupHeight : groupSize[2];
    }
    writeWide(words, frame + Frame.rangeWidth / 4, rangeWidth);
    words[frame + Frame.dimensions / 4] = launch.dimensions;
    words[frame + Frame.dataBase / 4] = kernel.dataBase;
    words[frame + Frame.printBuffer / 4] = kernel.printFormats ? addressOf(launch.printBuffer!) : 0;
    kernel.writeArguments(words, frame + Frame.args / 4);
    return pool.submit();
  }

  private transfer(kind: number, to: number, from: number, bytes: number, patternBytes: number): void {
    const { pool } = this;
    pool.begin(kind, Word.transferEnd, this.id, bytes, alignUp(TRANSFER_GRAIN_BYTES, patternBytes || 1), bytes);
    const { page, at } = pool.stream;
    page.words[at + Word.to] = to;
    page.words[at + Word.from] = from;
    page.words[at + Word.patternBytes] = patternBytes;
    this.last = pool.submit();
  }
}
