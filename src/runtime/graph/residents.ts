/**
 * A graph's commands name fixed memory, so for each mirrored buffer it has a _resident_ copy. A replay fills the parts that
 * it uses from the buffer's mirrors, and afterwards copies the parts that it wrote back to them.
 */
import { invalid } from '../checks.js';
import { standInFor } from '../launch/stand-ins.js';
import { type Block, Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { withMirrors } from '../memory/mirrors.js';
import { type Slice, SliceOwner } from '../memory/slice.js';
import { mirroredSliceOf, spanOfWrapped } from '../memory/wrapped.js';
import type { QueueState } from '../queue/queue-state.js';
import { copyOfArgument, submitTransfer } from '../queue/transfer-steps.js';
import { type Accesses, isWritten } from '../schedule/storage.js';

export class Residents {
  readonly #memory: DeviceMemory;
  readonly #blocks = new Map<SharedArrayBuffer, Block>();
  /** The stand-in of each mirrored array that the graph has been given. */
  readonly #standIns = new Map<Slice, Slice>();

  constructor(memory: DeviceMemory) {
    this.#memory = memory;
  }

  get isEmpty(): boolean {
    return this.#blocks.size === 0;
  }

  /** An operand, or a list of arguments, with a stand-in in the place of each mirrored array. */
  substitute(operation: string, given: unknown): unknown {
    if (Array.isArray(given)) return given.map((each) => this.substitute(operation, each));
    const slice = mirroredSliceOf(given);
    if (!slice?.isOpen) return given;
    const standIn =
      this.#standIns.get(slice) ?? standInFor(slice, new Region(this.#blockFor(operation, slice), slice.start));
    this.#standIns.set(slice, standIn);
    return new SliceOwner(() => standIn);
  }

  /** `accesses` are those of the commands that `replay` submits. */
  around(queue: QueueState, accesses: Accesses, replay: () => void): void {
    const used = [...this.#standIns].flatMap(([slice, resident]) => {
      const { storage, from, to } = resident.access('read');
      const uses = accesses.filter((use) => use?.storage === storage && use.from === from && use.to === to);
      if (uses.length === 0 || from === to) return [];
      return [{ array: spanOfWrapped(slice), mode: uses.some(isWritten) ? 'update' : 'read', resident } as const];
    });
    const copy = (to: Region, from: Region) => submitTransfer(queue, copyOfArgument(to.part(0), from), true);
    withMirrors('replay', queue, used, (mirrors) => {
      for (const [at, { resident }] of used.entries()) copy(resident, mirrors[at]);
      replay();
      for (const [at, { resident, mode }] of used.entries()) if (mode === 'update') copy(mirrors[at], resident.part(0));
    });
  }

  release(): void {
    for (const block of this.#blocks.values()) block.release();
  }

  #blockFor(operation: string, { block, start, bytes }: Slice): Block {
    const shared = block.wrapped!;
    const resident = this.#blocks.get(shared) ?? this.#memory.allocate(operation, 'device', shared.byteLength).block;
    this.#blocks.set(shared, resident);
    if (start + bytes <= resident.bytes) return resident;
    throw invalid(`${operation}: a wrapped buffer has grown since the graph first used it; make a new graph`);
  }
}
