import { FaultNote, FRAME_BYTES, Frame, Status } from '../../../codegen/lanes/frame.js';
import type { ErrorCode } from '../../../core/error.js';
import type { Observations } from '../../../core/observations.js';
import { FaultRecord } from '../../../core/signature.js';
import { Finding, Monitor } from '../monitor/monitor.js';
import { FieldWord, Kind, lineOf, type Page, runningMark, type Seat, type ThreadSetup, Word } from '../protocol.js';
import { Copies } from './copies.js';
import type { Mailbox } from './mailbox.js';
import { ThreadMemory } from './memory.js';

const CAUSES: Record<number, string> = {
  [Status.barriersDiffer]: 'work-items of one group reached different barriers',
  [Status.wildAccess]: "it reached outside the host device's memory, or used an atomic at a misaligned address",
};
const OVERWRITTEN = "it wrote over the thread's own state through a wild pointer";

const AXES = [0, 1, 2];

/** Runs chunks of commands on this thread. */
export class Runner {
  private readonly setup: ThreadSetup;
  private readonly mailbox: Mailbox;
  private readonly bulk: ThreadMemory;
  private readonly copies: Copies;
  private readonly frame: Int32Array;
  private readonly runningWord: number;

  constructor(setup: ThreadSetup, mailbox: Mailbox) {
    this.setup = setup;
    this.mailbox = mailbox;
    this.copies = new Copies(setup);
    this.bulk = new ThreadMemory(setup);
    this.frame = new Int32Array(setup.memory.buffer, setup.frame, FRAME_BYTES / 4);
    this.runningWord = lineOf(setup.index);
  }

  run(page: Page, at: number, chunk: number, seat: Seat): void {
    const { words, numbers } = page;
    const perChunk = numbers[(at + Word.perChunk) / 2];
    const first = chunk * perChunk;
    const count = Math.min(perChunk, numbers[(at + Word.total) / 2] - first);
    const kind = words[at + Word.kind];
    if (kind === Kind.launch) {
      try {
        this.launch(page, at, first, count, seat);
      } catch (error) {
        if (!(error instanceof Finding)) throw error;
        this.abandon(page, at, error.message, error.code);
      }
      return;
    }
    const to = numbers[(at + Word.to) / 2] + first;
    const from = numbers[(at + Word.from) / 2];
    if (kind === Kind.copy) this.bulk.copy(to, from + first, count);
    else if (kind === Kind.fill) this.fill(to, from, words[at + Word.patternBytes] >>> 0, count);
    else new BigInt64Array(this.setup.memory.buffer, to, 1)[0] = process.hrtime.bigint();
  }

  /** Runs once for each command, after all its chunks. */
  finish({ words }: Page, at: number, seat: Seat): void {
    if (words[at + Word.kind] === Kind.launch && words[at + Word.copiedFields] > 0) this.copies.merge(words, at, seat);
  }

  private fill(to: number, pattern: number, patternBytes: number, bytes: number): void {
    if (patternBytes === 0) {
      this.bulk.fill(to, pattern, bytes);
      return;
    }
    this.bulk.copy(to, pattern, patternBytes);
    for (let done = patternBytes; done < bytes; done *= 2) this.bulk.copy(to + done, to, Math.min(done, bytes - done));
  }

  private launch(page: Page, at: number, firstGroup: number, groups: number, seat: Seat): void {
    const { frame } = this;
    const { words } = page;
    // To stop a launch, the pool sets `cancelled` and then clears the marks. So either the loop below sees the flag, or
    // the kernel sees its mark cleared.
    const mark = runningMark(seat.channel, words[at + Word.sequence]);
    Atomics.store(frame, Frame.running / 4, mark);
    Atomics.store(this.setup.control, this.runningWord, mark);
    const entry = this.mailbox.entry(words[at + Word.code]);
    // Idle lanes reach into the frame, which lies past the command's limit if this thread started after it was submitted.
    const limit = Math.max(words[at + Word.limit] >>> 0, this.setup.frame + FRAME_BYTES);

    const end = firstGroup + groups;
    let monitor: Monitor | undefined;
    for (let next = firstGroup; next < end && Atomics.load(words, at + Word.cancelled) === 0; ) {
      this.fillFrame(words, at, next, end - next, seat);
      if (entry.observations) monitor ??= this.watch(entry.observations, words, at);
      const status = entry(limit, monitor?.observe);
      if (status === Status.done) return;
      // Once a work-item has failed a bounds check, the others may miss a barrier. The failed check is the fault to report.
      const checkFailed = frame[Frame.fault / 4] !== 0 && status !== Status.wildAccess && status !== Status.stopped;
      const after = end - frame[Frame.groupsLeft / 4] + 1;
      if (checkFailed && after > next && after <= end && this.recordFailedCheck()) next = after;
      else this.abandon(page, at, CAUSES[status] ?? OVERWRITTEN);
    }
  }

  /** The frame must be filled in. */
  private watch(observations: Observations, words: Int32Array, at: number): Monitor {
    const { length } = observations.objects;
    const table = new Float64Array(this.setup.memory.buffer, words[at + Word.extents] >>> 0, 2 * length);
    return new Monitor(observations, {
      groupSize: AXES.reduce((size, axis) => size * this.frame[Frame.groupSize / 4 + axis], 1),
      subgroupSize: words[at + Word.subgroupSize],
      sizes: table.slice(0, length),
      unwritten: table.slice(length),
      globalId: (group, item) => {
        this.setGroup(group);
        return this.globalId(item);
      },
    });
  }

  private setGroup(group: number): void {
    const { frame } = this;
    for (let axis = 0, rest = group; axis < 3; axis++) {
      const count = this.readWide(Frame.groupCount + 8 * axis);
      const id = rest % count;
      frame[Frame.groupId / 4 + 2 * axis] = id;
      frame[Frame.groupId / 4 + 2 * axis + 1] = id / 2 ** 32;
      rest = (rest - id) / count;
    }
  }

  /** Of a work-item in the frame's group. */
  private globalId(item: number): number[] {
    let rest = item;
    return AXES.map((axis) => {
      const size = this.frame[Frame.groupSize / 4 + axis];
      const groupStart = this.readWide(Frame.globalOffset + 8 * axis) + this.readWide(Frame.groupId + 8 * axis) * size;
      const id = groupStart + (rest % size);
      rest = Math.floor(rest / size);
      return id;
    });
  }

  private fillFrame(words: Int32Array, at: number, group: number, groups: number, seat: Seat): void {
    const { frame } = this;
    const copiedFields = words[at + Word.copiedFields];
    const launchWords = words[at + Word.length] - Word.launch - copiedFields * FieldWord.end;
    for (let word = 0; word < launchWords; word++) frame[Frame.launch / 4 + word] = words[at + Word.launch + word];
    this.setGroup(group);
    frame[Frame.groupsLeft / 4] = groups;
    frame[Frame.fault / 4] = 0;
    // Only wide code writes the high half.
    frame[(Frame.fault + FaultNote.record) / 4 + 1] = 0;

    const scratchBytes = words[at + Word.scratchBytes];
    const scratch = words[at + Word.scratch] + seat.place * scratchBytes;
    frame[Frame.waitingBase / 4] = scratch;
    frame[Frame.localBase / 4] = scratch + words[at + Word.localOffset];
    frame[Frame.contextBase / 4] = scratch + words[at + Word.contextOffset];
    frame[Frame.privateBase / 4] = scratch + words[at + Word.privateOffset];
    frame[Frame.scratchEnd / 4] = scratch + scratchBytes;
    if (copiedFields > 0) frame[Frame.copies / 4] = this.copies.prepare(words, at, seat);
    frame[Frame.contextBytes / 4] = words[at + Word.contextBytes];
    if (words[at + Word.localOffset] > 0) this.bulk.fill(scratch, 0, words[at + Word.localOffset]);
  }

  /** Copies a failed check from the frame to the launch's fault record, if it is the first. Gives false if it is corrupt. */
  private recordFailedCheck(): boolean {
    const { frame } = this;
    const note = (field: number): number => frame[(Frame.fault + field) / 4];
    const address = this.readWide(Frame.fault + FaultNote.record);
    const record = address >= 0 && address % 8 === 0 && this.bulk.wordsAt(address, FaultRecord.bytes);
    if (!record) return false;
    if (Atomics.compareExchange(record, FaultRecord.site / 4, 0, note(FaultNote.site)) !== 0) return true;
    record.set([note(FaultNote.detail), note(FaultNote.detail + 4)], FaultRecord.detail / 4);
    for (const [axis, id] of this.globalId(note(FaultNote.item)).entries()) {
      record.set([id, id / 2 ** 32], FaultRecord.globalId / 4 + 2 * axis);
    }
    return true;
  }

  /** Drops the rest of a launch. The first thread to do so reports why, unless the pool has cancelled it. */
  private abandon({ words, numbers }: Page, at: number, cause: string, finding?: ErrorCode): void {
    if (Atomics.exchange(words, at + Word.cancelled, 1) !== 0) return;
    const launchId = numbers[(at + Word.launchId) / 2];
    this.mailbox.report({
      kind: 'fault',
      queue: words[at + Word.queue],
      launchId,
      code: words[at + Word.code],
      cause,
      finding,
    });
  }

  private readWide(field: number): number {
    return (this.frame[field / 4] >>> 0) + this.frame[field / 4 + 1] * 2 ** 32;
  }
}
