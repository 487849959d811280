/**
 * A graph whose launches wait for events or signal them. It is replayed whole where the driver can give a recorded
 * launch new events. Otherwise it is cut at those launches into plans that have none, with the queue's own waits and
 * records between them.
 */
import type { Block } from '../memory/block.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { follow } from '../queue/ordering.js';
import type { Marker } from '../queue/points.js';
import type { QueueState } from '../queue/queue-state.js';
import { order, Plan } from './plan.js';
import { blocksOfAll, isLinked, type LaunchStep, linksOf, type Step } from './steps.js';

/** The steps from `start` to before `end`. Only the first may wait, and only the last may signal. */
interface Part {
  start: number;
  end: number;
  plan?: Plan;
}

/** Hears of the marker that a replay has put after the step at an index. */
export type OnSignal = (index: number, marker: Marker, queue: QueueState) => void;

function cut(steps: readonly Step[]): Part[] {
  const starts = [...steps.keys()].filter(
    (index) => index === 0 || linksOf(steps[index]).after.length > 0 || linksOf(steps[index - 1]).record,
  );
  return starts.map((start, at) => ({ start, end: starts[at + 1] ?? steps.length }));
}

export class LinkedPlan {
  readonly #memory: DeviceMemory;
  readonly #steps: Step[];
  /** The indices of the steps that have events. */
  readonly #linked: number[];
  readonly #parts: Part[];
  readonly #onSignal: OnSignal;
  #whole: Plan | undefined;
  #blocks: Block[] | undefined;
  readonly #allBlocks = (): Block[] => {
    this.#blocks ??= blocksOfAll(this.#steps);
    return this.#blocks;
  };

  constructor(memory: DeviceMemory, steps: readonly Step[], onSignal: OnSignal) {
    this.#memory = memory;
    this.#steps = [...steps];
    this.#linked = [...steps.keys()].filter((index) => isLinked(steps[index]));
    this.#parts = cut(steps);
    this.#onSignal = onSignal;
  }

  /** Says whether the plan could absorb the change. The step has as many events as the one that it replaces. */
  replace(index: number, step: LaunchStep): boolean {
    this.#steps[index] = step;
    this.#blocks = undefined;
    const { start, plan } = this.#parts.find(({ end }) => index < end)!;
    return (plan?.replace(index - start, step) ?? true) && (this.#whole?.replace(index, step) ?? true);
  }

  replayOn(queue: QueueState): void {
    const awaited = this.#linked.flatMap((index) => linksOf(this.#steps[index]).after);
    for (const { timeline, ticket } of awaited) {
      if (timeline.completed < ticket) timeline.poll();
      // An event that will never be signalled is refused before any part has run.
      if (timeline.lostWith) throw timeline.lostWith;
    }
    const { mirrors } = queue;
    if (this.#linked.some((index) => linksOf(this.#steps[index]).record)) mirrors.seal();
    if (this.#tryWhole(queue, awaited)) return;
    this.#replayParts(queue);
  }

  destroy(): void {
    this.#whole?.destroy();
    for (const { plan } of this.#parts) plan?.destroy();
  }

  #tryWhole(queue: QueueState, awaited: Marker[]): boolean {
    const { timeline, profiling } = queue;
    // Only an event that the queue records itself holds a time.
    if (!timeline.native.replayWithEvents || profiling) return false;
    const pending = awaited.filter((marker) => marker.timeline.completed < marker.ticket);
    if (pending.some((marker) => !marker.event || marker.timeline.context !== timeline.context)) return false;
    for (const marker of pending) marker.retain();
    try {
      const events = this.#linked.map((index) => {
        const { after, record } = linksOf(this.#steps[index]);
        const waits = after.map((marker) => (pending.includes(marker) ? marker.event : undefined));
        return { index, waits, signals: record };
      });
      this.#whole ??= new Plan(this.#memory, this.#steps);
      return this.#whole.replayWithEvents(queue, events, (index, marker) => this.#onSignal(index, marker, queue));
    } finally {
      for (const marker of pending) timeline.after(timeline.submitted, () => marker.release());
    }
  }

  #replayParts(queue: QueueState): void {
    const { timeline } = queue;
    for (const part of this.#parts) {
      const { start, end } = part;
      timeline.makeRoom();
      try {
        if (start > 0) order(queue);
        for (const marker of linksOf(this.#steps[start]).after) follow(timeline, marker);
      } finally {
        timeline.commit();
      }
      part.plan ??= new Plan(this.#memory, this.#steps.slice(start, end), this.#allBlocks);
      part.plan.replayOn(queue);
      if (linksOf(this.#steps[end - 1]).record) this.#onSignal(end - 1, timeline.record(), queue);
    }
  }
}
