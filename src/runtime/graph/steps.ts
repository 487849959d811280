/** What a graph is made of. */

import type { Launcher } from '../launch/launcher.js';
import { inputsToCopy, regionOf } from '../launch/overlaps.js';
import type { Resource } from '../lifetime.js';
import type { Block, Region } from '../memory/block.js';
import { allocateCopy } from '../queue/input-copies.js';
import type { QueueState } from '../queue/queue-state.js';
import { copyOfArgument, submitTransfer, type TransferStep } from '../queue/transfer-steps.js';
import type { Fence } from '../schedule/command.js';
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
  /** They come first, and copy the inputs that the launch would overwrite while it reads them. */
  readonly copies: readonly TransferStep[];
}

export type Step = LaunchStep | TransferStep;

export const NO_LINKS: Links = { after: [], record: false };

export function linksOf(step: Step): Links {
  return 'launcher' in step ? step : NO_LINKS;
}

export function launcherOf(step: Step): Launcher | undefined {
  return 'launcher' in step && !step.launcher.isEmpty ? step.launcher : undefined;
}

/** Whether it needs a new seed for `Math.random` each time that it runs. */
export function drawsSeed(step: Step): boolean {
  return launcherOf(step)?.needsSeed ?? false;
}

/** The step, after the copies that it needs. */
export function withCopies(step: Step): Step[] {
  return 'launcher' in step ? [...step.copies, step] : [step];
}

export function accessesOf(step: Step): Accesses {
  return 'parts' in step ? step.accesses : (launcherOf(step)?.accesses ?? []);
}

export function blocksOf(step: Step): Block[] {
  if ('parts' in step) return [...step.blocks];
  return [...step.launcher.blocks.filter((block) => block !== undefined), ...step.copies.flatMap(blocksOf)];
}

export function resourcesOf(step: Step): Resource[] {
  return 'launcher' in step ? [...blocksOf(step), step.launcher.kernel.module!] : blocksOf(step);
}

/**
 * Makes a launch's step, and calls `keep`, which must retain its resources. Inputs that need a copy get memory of the
 * step's own. `copies` are those that the launcher reads already.
 */
export function keepLaunch(
  operation: string,
  { launcher, copies, after, record }: LaunchStep,
  keep: (step: LaunchStep) => void,
): LaunchStep {
  const inputs = launcher.isEmpty ? [] : inputsToCopy(launcher);
  const regions: Region[] = [];
  try {
    for (const input of inputs) regions.push(allocateCopy(operation, launcher.kernel.memory, launcher, input));
    const added = inputs.map((input, at) => copyOfArgument(regions[at], regionOf(launcher, input)));
    for (const [at, input] of inputs.entries()) launcher.place(input, regions[at]);
    const step = { launcher, copies: [...copies, ...added], after, record };
    keep(step);
    return step;
  } finally {
    for (const { block } of regions) block.release();
  }
}

/** Submits a step as a command of its own. All but the first of a call follow the one before. */
export function submitStep(queue: QueueState, step: Step, isCall: boolean): void {
  if ('parts' in step) submitTransfer(queue, step, isCall);
  else if (!step.launcher.isEmpty) {
    const { launcher, copies } = step;
    for (let at = 0; at < copies.length; at++) submitStep(queue, copies[at], isCall && at === 0);
    queue.launches.submit(launcher, queue.batch, isCall && copies.length === 0);
  }
}
