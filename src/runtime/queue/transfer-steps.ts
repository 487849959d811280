/** The commands of a copy or a fill within one device's reach, for queues and graphs alike. */
import type { Block, Region } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { localSlice, patternOf } from '../memory/operands.js';
import { StridedSlice } from '../memory/strided.js';
import { accessOf, blockOf, copyCommands, type End, isBox, sizeOf } from '../memory/surface.js';
import { type Part, sending } from '../schedule/send.js';
import type { Accesses } from '../schedule/storage.js';
import type { QueueState } from './queue-state.js';

/** A copy or a fill. */
export interface TransferStep {
  readonly parts: readonly Part[];
  readonly accesses: Accesses;
  readonly blocks: readonly Block[];
}

/** Takes each step in turn, and must submit it or retain its blocks before it returns. */
export type TakeStep = (step: TransferStep, isFirst: boolean) => void;

/** All but the first step of a call follow the one before. */
export function submitTransfer(queue: QueueState, { accesses, parts }: TransferStep, isCall: boolean): void {
  queue.submit({ accesses, send: sending(parts), isCall, followsPrevious: !isCall });
}

function copyStep(to: End, from: End, memory: DeviceMemory): TransferStep {
  const accesses = [accessOf(to, 'replace'), accessOf(from, 'read')];
  return { parts: copyCommands(to, from, memory), accesses, blocks: [to, from].map(blockOf) };
}

/** Copies an argument of a launch with any gaps that it has, so that its strides hold for the copy. */
export function copyOfArgument(to: Region, from: Region): TransferStep {
  const accesses = [to.access('replace'), from.access('read')];
  return { parts: copyCommands(to, from.part(0)), accesses, blocks: [to.block, from.block] };
}

function fillStep(to: Region, pattern: Uint8Array): TransferStep {
  const parts = [{ kind: 'fill', to, pattern, bytes: to.bytes } as const];
  return { parts, accesses: [to.access('replace')], blocks: [to.block] };
}

function withScratch(operation: string, memory: DeviceMemory, bytes: number, use: (scratch: Region) => void): void {
  const scratch = memory.allocate(operation, 'device', bytes);
  try {
    use(scratch);
  } finally {
    scratch.block.release();
  }
}

/** A view's kernel cannot reach a picture, and must not overwrite what it has yet to read. */
function needsScratch(to: End, from: End): boolean {
  if (!(to instanceof StridedSlice || from instanceof StridedSlice)) return false;
  return isBox(to) || isBox(from) || to.overlaps(from);
}

export function takeCopy(to: End, from: End, memory: DeviceMemory, take: TakeStep): void {
  if (sizeOf(to) === 0) return;
  if (!needsScratch(to, from)) take(copyStep(to, from, memory), true);
  else {
    withScratch('copy', memory, sizeOf(to), (scratch) => {
      take(copyStep(scratch, from, memory), true);
      take(copyStep(to, scratch, memory), false);
    });
  }
}

export function takeFill(array: unknown, value: unknown, memory: DeviceMemory, take: TakeStep): void {
  const to = localSlice('fill', 'the array', array, memory);
  const pattern = patternOf(to, value);
  if (to instanceof StridedSlice) {
    const isOneElement = to.type.size % pattern.length === 0;
    withScratch('fill', memory, isOneElement ? to.type.size : to.packedBytes, (scratch) => {
      take(fillStep(scratch, pattern), true);
      take(copyStep(to, isOneElement ? to.repeating(scratch) : scratch, memory), false);
    });
  } else if (to.bytes > 0) take(fillStep(to, pattern), true);
}
