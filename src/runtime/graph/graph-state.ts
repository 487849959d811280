import { disposed, invalid } from '../checks.js';
import { type Loan, Resource } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import type { QueueState } from '../queue/queue-state.js';
import { areRunsWaiting, launchRunsUsing } from '../queue/waiting-runs.js';
import { blocksOf, Plan, type Step } from './plan.js';

function resourcesOf(step: Step): Resource[] {
  return 'launcher' in step ? [...blocksOf(step), step.launcher.kernel.module] : blocksOf(step);
}

/** A graph's steps, with a hold on everything that they use. */
export class GraphState extends Resource {
  readonly memory: DeviceMemory;
  readonly #steps: Step[] = [];
  /** Made at the first replay, and again after an update that it cannot absorb. */
  #plan: Plan | undefined;
  /** A hold cannot keep alive what native code keeps. Found at the first replay after a change. */
  #loans: Loan[] | undefined;

  constructor(memory: DeviceMemory) {
    super();
    this.memory = memory;
    memory.context.retain();
  }

  /** Gives the step's index. */
  add(step: Step): number {
    for (const resource of resourcesOf(step)) resource.retain();
    this.#dropPlan();
    this.#loans = undefined;
    return this.#steps.push(step) - 1;
  }

  replace(index: number, step: Step): void {
    const old = this.#steps[index];
    for (const resource of resourcesOf(step)) resource.retain();
    this.#steps[index] = step;
    if ([...resourcesOf(old), ...resourcesOf(step)].some(({ loan }) => loan)) this.#loans = undefined;
    if (!this.#plan?.replace(index, step)) this.#dropPlan();
    for (const resource of resourcesOf(old)) resource.release();
  }

  replayOn(queue: QueueState): void {
    if (queue.memory !== this.memory) {
      const { id } = this.memory.device;
      throw invalid(`replay: the graph was made for ${queue.memory.device.id === id ? 'another context' : id}`);
    }
    this.#loans ??= this.#steps.flatMap(resourcesOf).flatMap(({ loan }) => loan ?? []);
    if (this.#loans.some(({ isOver }) => isOver)) throw disposed('replay', 'a kept array or kernel of the graph');
    if (areRunsWaiting()) for (const block of this.#steps.flatMap(blocksOf)) launchRunsUsing(block);
    this.#plan ??= new Plan(this.memory, this.#steps);
    this.#plan.replayOn(queue);
  }

  protected destroy(): void {
    this.#dropPlan();
    for (const resource of this.#steps.flatMap(resourcesOf)) resource.release();
    this.memory.context.release();
  }

  #dropPlan(): void {
    this.#plan?.destroy();
    this.#plan = undefined;
  }
}
