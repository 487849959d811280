import { constants } from 'node:buffer';
import type { BufferOffset, DriverBuffer, MemoryKind } from '../../plugins/contract.js';
import { bytesOf } from '../bytes.js';
import type { DeviceState } from '../device-state.js';
import { sharesMemory } from '../device-state.js';
import { Resource } from '../lifetime.js';
import type { Batch } from '../schedule/batch.js';
import type { Fence, Work } from '../schedule/command.js';
import { Command, NONE } from '../schedule/command.js';
import type { StreamEvent } from '../schedule/events.js';
import { afterAll } from '../schedule/events.js';
import { noteExposed } from '../schedule/exposed.js';
import { clock } from '../schedule/faults.js';
import type { Access, Mode } from '../schedule/storage.js';
import { covers, isWritten, overlap, Storage } from '../schedule/storage.js';
import { noteNativeWork, submit } from '../schedule/submit.js';
import { bringBack, viewed } from '../schedule/views.js';
import { blockUntil } from '../schedule/waits.js';
import type { ContextState } from './context-state.js';
import type { DeviceMemory } from './device-memory.js';
import type { Chunk } from './pool.js';
import { usage } from './reclaim.js';

/** Whether the runtime does it on a stream of its own, which the user cannot wait for or order by events. */
function isOwnWork({ stream }: Fence): boolean {
  return stream.role === 'transfers' || stream.role === 'tasks';
}

/** With more than this, even tasks on different parts of a block wait for each other. */
const MOST_TASK_STREAMS = 16;

interface Task extends Fence {
  readonly access: Access;
}

/** Whether a use must wait for an earlier one, or for all that the earlier one waits for. */
function mustFollow(later: Access, earlier: Access): boolean {
  return isWritten(later) || isWritten(earlier) ? overlap(later, earlier) : covers(later, earlier);
}

function endsBusyStream(task: Fence | undefined): boolean {
  return task !== undefined && task.position === task.stream.submitted && task.stream.isBusy && !task.stream.loss;
}

/** The memory behind an array. The array, its views and graphs each retain it. */
export class Block extends Resource {
  readonly memory: DeviceMemory;
  readonly context: ContextState;
  readonly kind: MemoryKind;
  readonly chunk: Chunk;
  /** Of the chunk, those that were asked for. */
  readonly bytes: number;
  /** A touch by the CPU takes all of it from the device, even from a kernel that is writing another part. */
  readonly movesWhole: boolean;
  readonly storage: Storage;
  /** Set where it stands for all of a user's buffer. */
  readonly wrapped: SharedArrayBuffer | undefined = undefined;
  /** It has no memory of its own. Each call gives the device a copy of the `wrapped` buffer's bytes. */
  readonly isMirrored: boolean = false;
  #exposure: Access | undefined;
  /** The CPU's pending work on it: the last task on each stream. */
  #lastTasks: readonly Task[] = NONE;

  constructor(memory: DeviceMemory, kind: MemoryKind, chunk: Chunk, bytes = chunk.bytes, storage = new Storage()) {
    super();
    this.storage = storage;
    this.memory = memory;
    this.context = memory.context.retain();
    this.kind = kind;
    this.chunk = chunk;
    this.bytes = bytes;
    this.movesWhole = kind === 'shared' && memory.device.native.tuning?.sharedMovesWhole === true;
    usage.retainedBytes += chunk.bytes;
  }

  /** Its address is known outside the runtime, so native code or a stored pointer may reach it. */
  get isExposed(): boolean {
    return this.#exposure !== undefined;
  }

  /** Whether a device of the block's own context can use it. One card cannot count on reaching another's memory. */
  isReachableFrom(device: DeviceState): boolean {
    const owner = this.memory.device;
    return owner === device || this.kind === 'host' || sharesMemory(owner, device);
  }

  /** Notes that the address is known. With `readyAt`, nothing uses the memory before that. */
  expose(readyAt?: StreamEvent): void {
    if (this.#exposure) return;
    const { storage, context } = this;
    this.#exposure = new Region(this).access('update');
    storage.indirect = context.indirect;
    context.exposed.set(this.#exposure, clock.now);
    if (readyAt) {
      readyAt.stream.isFollowed = true;
      storage.note(readyAt, this.#exposure.from, this.#exposure.to, true);
    }
    const uses = storage.pendingUses();
    for (const use of uses) noteExposed(context.indirect, use, isOwnWork(use));
    const ownWork = uses.filter(isOwnWork);
    // Native code knows nothing of the stream that brings an array its first data.
    if (ownWork.length === 0) return;
    for (const stream of context.sharedStreams) if (!stream.loss) submit(stream, new Command({ after: ownWork }));
  }

  /** The user has a view of it, which must work in system calls too. */
  noteView(): void {
    if (!this.movesWhole) return;
    if (!viewed.has(this.storage)) viewed.set(this.storage, { group: this.context, mapped: this.chunk.mapped! });
    bringBack(this.storage);
  }

  /** Makes whatever waits for the memory wait for native code's work on shared queues too. */
  noteNativeUses(): void {
    if (this.isExposed) noteNativeWork(this.context.sharedStreams);
  }

  /**
   * Submits work of the CPU on this memory. It holds no queue up unless it must. It goes on the stream of the task that it
   * `follows`, or of one of this block's that it must follow, if that task is still the last there. So no long chain of streams
   * can form. The first of its accesses is that of this block.
   */
  submitTask(work: Work, batch?: Batch, follows?: Fence): Command {
    this.noteNativeUses();
    if (this.isExposed) work.after = this.context.unnamedUses(true);
    const access = work.accesses![0]!;
    const open = this.#lastTasks.filter(endsBusyStream);
    const previous = open.findLast((task) => mustFollow(access, task.access)) ?? open[MOST_TASK_STREAMS - 1];
    const stream = [follows, previous].find(endsBusyStream)?.stream ?? this.memory.createTaskStream();
    const command = submit(stream, new Command(work), batch);
    const task = { stream, position: command.position, access };
    this.#lastTasks = [...this.#lastTasks.filter((each) => each.stream !== stream), task];
    stream.after(task.position, () => {
      this.#lastTasks = this.#lastTasks.filter((each) => each !== task);
      if (stream.submitted === task.position) stream.close();
    });
    return command;
  }

  /** Blocks until nothing that Offlane has begun can touch the memory. */
  finishUses(): void {
    blockUntil(...this.storage.pendingUses(), ...this.context.pendingWork());
  }

  /** Blocks until the runtime's own copies to and from the memory are over. */
  finishTransfers(): void {
    blockUntil(...this.storage.pendingUses().filter(isOwnWork));
  }

  /** It waits only for work that can reach the memory. */
  protected destroy(): void {
    const { chunk, context } = this;
    viewed.delete(this.storage);
    usage.retainedBytes -= chunk.bytes;
    usage.retiringBytes += chunk.bytes;
    afterAll([...this.storage.pendingUses(), ...this.#lastTasks, ...context.unnamedUses(this.isExposed)], () => {
      usage.retiringBytes -= chunk.bytes;
      if (this.#exposure) context.exposed.delete(this.#exposure);
      chunk.free();
      context.release();
    });
  }
}

/** A stretch of a block. A plugin takes it as a place in its buffer. */
export class Region implements BufferOffset {
  readonly block: Block;
  /** From the start of the block. */
  readonly start: number;
  readonly bytes: number;
  readonly buffer: DriverBuffer;
  readonly offset: number;
  /** The halves of the address, which a launch can write with no bigint. They are 0 on a device without addresses. */
  readonly low: number;
  readonly high: number;
  readonly #accesses: Partial<Record<Mode, Access>> = {};

  constructor(block: Block, start = 0, bytes = block.chunk.bytes) {
    this.block = block;
    this.start = start;
    this.bytes = bytes;
    this.buffer = block.chunk.buffer;
    this.offset = block.chunk.offset + start;
    const address = this.address ?? 0n;
    this.low = Number(BigInt.asIntN(32, address));
    this.high = Number(BigInt.asIntN(32, address >> 32n));
  }

  get address(): bigint | undefined {
    const { address } = this.buffer;
    return address === undefined ? undefined : address + BigInt(this.offset);
  }

  /** Undefined where the CPU cannot reach it, or it is too long for a typed array. */
  get mapped(): Uint8Array | undefined {
    const { mapped } = this.block.chunk;
    if (mapped) return bytesOf(mapped, this.start, this.bytes);
    return this.bytes <= constants.MAX_LENGTH ? this.buffer.map?.(this.offset, this.bytes) : undefined;
  }

  /** Whether the CPU may copy to and from it, once its own bytes are claimed. Otherwise the device must. */
  get isTouchable(): boolean {
    const { block } = this;
    return this.buffer.map !== undefined && (!block.movesWhole || this.bytes >= block.bytes);
  }

  /** Whether no pending command can touch it. */
  get isIdle(): boolean {
    return !this.block.isExposed && this.block.storage.pendingUses(this.access('read')).length === 0;
  }

  overlaps(other: Region): boolean {
    return this.block === other.block && overlap(this.access('read'), other.access('read'));
  }

  part(start: number, bytes = this.bytes - start): Region {
    return new Region(this.block, this.start + start, bytes);
  }

  /** It is kept, so that launches allocate nothing. */
  access(mode: Mode): Access {
    this.#accesses[mode] ??= this.describeAccess(mode);
    return this.#accesses[mode];
  }

  protected describeAccess(mode: Mode): Access {
    return { storage: this.block.storage, from: this.start, to: this.start + this.bytes, mode };
  }
}
