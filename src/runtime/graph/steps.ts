/** What a graph is made of. */

import type { Command as DriverCommand } from '../../plugins/contract.js';
import type { Launcher } from '../launch/launcher.js';
import type { Resource } from '../lifetime.js';
import type { Block } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { localSlice, patternOf } from '../memory/operands.js';
import { accessOf, blockOf, copyCommands, sizeOf } from '../memory/surface.js';
import { endsOfCopy } from '../queue/copies.js';
import type { QueueState } from '../queue/queue-state.js';
import type { Fence } from '../schedule/command.js';
import { sending } from '../schedule/send.js';
import type { Accesses } from '../schedule/storage.js';

/** How a launch is linked to the work of other queues. */
export interface Links {
  /** What it waits for. */
  readonly after: readonly Fence[];
  /** Whether each replay signals an event once the launch is over. */
  readonly record: boolean;
}

export interface LaunchStep extends Links {
  readonly launcher: Launcher;
}

/** A copy or a fill. */
export interface TransferStep {
  readonly parts: readonly DriverCommand[];
  readonly accesses: Accesses;
  readonly blocks: readonly Block[];
}

export type Step = LaunchStep | TransferStep;

export const NO_LINKS: Links = { after: [], record: false };

export function linksOf(step: Step): Links {
  return 'launcher' in step ? step : NO_LINKS;
}

export function launcherOf(step: Step): Launcher | undefined {
  return 'launcher' in step && !step.launcher.isEmpty ? step.launcher : undefined;
}

export function accessesOf(step: Step): Accesses {
  return 'parts' in step ? step.accesses : (launcherOf(step)?.accesses ?? []);
}

export function blocksOf(step: Step): Block[] {
  return ('launcher' in step ? step.launcher : step).blocks.filter((block) => block !== undefined);
}

export function resourcesOf(step: Step): Resource[] {
  return 'launcher' in step ? [...blocksOf(step), step.launcher.kernel.module!] : blocksOf(step);
}

export function fillStep(array: unknown, value: unknown, memory: DeviceMemory): TransferStep | undefined {
  const to = localSlice('fill', 'the array', array, memory);
  const parts = [{ kind: 'fill', to, pattern: patternOf(to, value), bytes: to.bytes } as const];
  return to.bytes > 0 ? { parts, accesses: [to.access('replace')], blocks: [to.block] } : undefined;
}

export function copyStep(toArray: unknown, fromArray: unknown, memory: DeviceMemory): TransferStep | undefined {
  const [to, from] = endsOfCopy(toArray, fromArray, memory);
  const accesses = [accessOf(to, 'replace'), accessOf(from, 'read')];
  return sizeOf(to) > 0 ? { parts: copyCommands(to, from), accesses, blocks: [to, from].map(blockOf) } : undefined;
}

/** Submits a step as a command of its own. All but the first of a call follow the one before. */
export function submitStep(queue: QueueState, step: Step, isCall: boolean): void {
  if ('parts' in step) {
    queue.submit({ accesses: step.accesses, send: sending(step.parts), isCall, followsPrevious: !isCall });
  } else if (!step.launcher.isEmpty) queue.launches.submit(step.launcher, queue.batch, isCall);
}
