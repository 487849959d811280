import { OffloadError } from '../../core/error.js';
import type { DriverGraph } from '../../plugins/contract.js';
import { disposed, invalid } from '../checks.js';
import { type Loan, Resource } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import type { Marker } from '../queue/points.js';
import type { QueueState } from '../queue/queue-state.js';
import { areRunsWaiting, launchRunsUsing } from '../queue/waiting-runs.js';
import { LinkedPlan } from './linked-plan.js';
import { Plan } from './plan.js';
import { blocksOf, isLinked, type LaunchStep, linksOf, resourcesOf, type Step } from './steps.js';

/** What a launch signals in one replay. */
export interface Signal {
  readonly marker: Marker;
  readonly holdsTime: boolean;
}

/** A graph's steps, with a hold on everything that they use. */
export class GraphState extends Resource {
  readonly memory: DeviceMemory;
  /** By step, those of the latest replay. */
  readonly signals = new Map<number, Signal>();
  readonly #steps: Step[] = [];
  /** Made at the first replay, and again after an update that it cannot absorb. */
  #plan: Plan | LinkedPlan | undefined;
  /** A hold cannot keep alive what native code keeps. Found at the first replay after a change. */
  #loans: Loan[] | undefined;
  /** Native code may be running the plan's native graph, which must therefore never change. */
  #isLent = false;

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

  replace(index: number, step: LaunchStep): void {
    this.noteNativeRuns();
    const old = this.#steps[index];
    for (const resource of resourcesOf(step)) resource.retain();
    this.#steps[index] = step;
    if ([...resourcesOf(old), ...resourcesOf(step)].some(({ loan }) => loan)) this.#loans = undefined;
    const { after, record } = linksOf(old);
    const hasSameShape = after.length === step.after.length && record === step.record;
    if (this.#isLent || !hasSameShape || !this.#plan?.replace(index, step)) this.#dropPlan();
    if (!step.record) this.#dropSignal(index);
    for (const resource of resourcesOf(old)) resource.release();
  }

  replayOn(queue: QueueState): void {
    if (queue.memory !== this.memory) {
      const { id } = this.memory.device;
      throw invalid(`replay: the graph was made for ${queue.memory.device.id === id ? 'another context' : id}`);
    }
    this.#readyPlan('replay').replayOn(queue);
  }

  /** The driver's graph, for native code to run until the next update. */
  lend(operation: string): DriverGraph {
    const plan = this.#readyPlan(operation);
    const native = plan instanceof Plan ? plan.lend() : undefined;
    if (!native) {
      const reason = plan instanceof Plan ? 'with no work' : 'whose launches have events';
      throw new OffloadError('UNSUPPORTED', `${operation}: a graph ${reason} has no handle; use queue.replay`);
    }
    this.#isLent = true;
    return native;
  }

  /** Makes whatever is destroyed next wait for native code's runs of the graph on queues that it shares. */
  noteNativeRuns(): void {
    if (this.#isLent) this.memory.context.noteNativeWork();
  }

  protected destroy(): void {
    this.#dropPlan();
    for (const index of this.signals.keys()) this.#dropSignal(index);
    for (const resource of this.#steps.flatMap(resourcesOf)) resource.release();
    this.memory.context.release();
  }

  #readyPlan(operation: string): Plan | LinkedPlan {
    this.#loans ??= this.#steps.flatMap(resourcesOf).flatMap(({ loan }) => loan ?? []);
    if (this.#loans.some(({ isOver }) => isOver)) throw disposed(operation, 'a kept array or kernel of the graph');
    if (areRunsWaiting()) for (const block of this.#steps.flatMap(blocksOf)) launchRunsUsing(block);
    this.#plan ??= this.#createPlan();
    return this.#plan;
  }

  #createPlan(): Plan | LinkedPlan {
    if (!this.#steps.some(isLinked)) return new Plan(this.memory, this.#steps);
    return new LinkedPlan(this.memory, this.#steps, (index, marker, { profiling }) => {
      this.#dropSignal(index);
      this.signals.set(index, { marker: marker.retain(), holdsTime: profiling });
    });
  }

  #dropPlan(): void {
    this.#plan?.destroy();
    this.#plan = undefined;
    this.#isLent = false;
  }

  #dropSignal(index: number): void {
    this.signals.get(index)?.marker.release();
    this.signals.delete(index);
  }
}
