/** What a graph is made of. */
import type { Command } from '../../plugins/contract.js';
import type { Launcher } from '../launch/launcher.js';
import type { Resource } from '../lifetime.js';
import type { Block } from '../memory/block.js';
import type { Marker } from '../queue/points.js';

/** How a launch is linked to the work of other queues. */
export interface Links {
  /** What it waits for. The graph has no hold on these: a timeline keeps a marker for as long as it is pending. */
  readonly after: readonly Marker[];
  /** Whether each replay signals an event once the launch is over. */
  readonly record: boolean;
}

export interface LaunchStep extends Links {
  readonly launcher: Launcher;
}

export type Step = LaunchStep | { readonly command: Command; readonly blocks: Block[] };

export const NO_LINKS: Links = { after: [], record: false };

export function linksOf(step: Step): Links {
  return 'launcher' in step ? step : NO_LINKS;
}

export function isLinked(step: Step): boolean {
  const { after, record } = linksOf(step);
  return after.length > 0 || record;
}

export function blocksOf(step: Step): Block[] {
  return 'launcher' in step ? step.launcher.blocks.filter((block) => block !== undefined) : step.blocks;
}

/** Each block once. */
export function blocksOfAll(steps: readonly Step[]): Block[] {
  return [...new Set(steps.flatMap(blocksOf))];
}

export function resourcesOf(step: Step): Resource[] {
  return 'launcher' in step ? [...blocksOf(step), step.launcher.kernel.module] : blocksOf(step);
}
