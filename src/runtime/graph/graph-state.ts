import { OffloadError } from '../../core/error.js';
import type { DriverGraph } from '../../plugins/contract.js';
import { disposed, invalid } from '../checks.js';
import type { Loan } from '../lifetime.js';
import { Resource } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import type { QueueState } from '../queue/queue-state.js';
import type { Command } from '../schedule/command.js';
import type { StreamEvent } from '../schedule/events.js';
import { Fault } from '../schedule/faults.js';
import { activeRecording } from '../schedule/recording.js';
import { noteNativeWork } from '../schedule/submit.js';
import { Plan } from './plan.js';
import { Residents } from './residents.js';
import type { LaunchStep, Step } from './steps.js';
import { accessesOf, blocksOf, drawsSeed, linksOf, resourcesOf, submitStep, withCopies } from './steps.js';

/** What a launch signals in one replay. */
export interface Signal {
  readonly event: StreamEvent;
  readonly holdsTime: boolean;
}

/** The steps from `start` to before `end`. Only the first may wait for events, and only the last may signal one. */
interface Part {
  readonly start: number;
  readonly end: number;
  plan?: Plan;
}

function cut(steps: readonly Step[]): Part[] {
  const starts = [...steps.keys()].filter(
    (index) => index === 0 || linksOf(steps[index]).after.length > 0 || linksOf(steps[index - 1]).record,
  );
  return starts.map((start, at) => ({ start, end: starts[at + 1] ?? steps.length }));
}

/** A graph's steps. It retains everything that they use. */
export class GraphState extends Resource {
  readonly memory: DeviceMemory;
  /** By step, those of the latest replay. */
  readonly signals = new Map<number, Signal>();
  readonly residents: Residents;
  readonly #steps: Step[] = [];
  /** Made at the first replay, and again after an update that they cannot absorb. */
  #parts: Part[] | undefined;
  /** Retaining cannot keep alive what native code keeps. Found at the first replay after a change. */
  #loans: Loan[] | undefined;
  /** Native code may be running the native graph, which must therefore never change. */
  #isLent = false;

  constructor(memory: DeviceMemory) {
    super();
    this.memory = memory;
    this.residents = new Residents(memory);
    memory.context.retain();
  }

  /** Gives the step's index. */
  add(step: Step): number {
    for (const resource of resourcesOf(step)) resource.retain();
    this.#dropParts();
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
    const part = this.#parts?.find(({ end }) => index < end);
    const hasSameShape = after.length > 0 === step.after.length > 0 && record === step.record;
    const hasCopies = withCopies(old).length > 1 || step.copies.length > 0;
    if (this.#isLent || !hasSameShape || hasCopies || part?.plan?.replace(this.#placeIn(part, index), step) === false)
      this.#dropParts();
    if (!step.record) this.#dropSignal(index);
    for (const resource of resourcesOf(old)) resource.release();
  }

  replayOn(queue: QueueState): void {
    if (queue.memory !== this.memory) {
      const { id } = this.memory.device;
      throw invalid(`replay: the graph was made for ${queue.memory.device.id === id ? 'another context' : id}`);
    }
    if (this.residents.isEmpty) this.#replay(queue);
    else this.residents.around(queue, this.#steps.flatMap(withCopies).flatMap(accessesOf), () => this.#replay(queue));
  }

  #replay(queue: QueueState): void {
    const { stream } = queue;
    const before = stream.submitted;
    const parts = this.#readyParts('replay');
    // An event that will never be signalled is refused before any part has run.
    for (const { start } of parts) {
      for (const event of linksOf(this.#steps[start]).after) {
        if (event.stream.loss && !event.stream.isPast(event.position)) throw event.stream.loss.hear();
      }
    }
    try {
      for (const part of parts) this.#replayPart(part, queue, () => stream.submitted === before);
    } catch (error) {
      // A replay that has stopped half way spoils all that it could write. Its caller gets the error.
      const conclude = (command: Command) => {
        command.fault ??= Object.assign(new Fault(error as Error, command), { heardAt: command.sequence });
      };
      const accesses = this.#steps.flatMap(withCopies).flatMap(accessesOf);
      if (stream.submitted > before && !stream.loss) queue.submit({ accesses, conclude, isCall: false });
      throw error;
    }
  }

  /** The driver's graph, for native code to run until the next update. */
  lend(operation: string): DriverGraph {
    const [part] = this.#readyParts(operation);
    if (!this.residents.isEmpty) {
      const problem = 'a graph with a wrapped array that is not in place has no handle';
      throw new OffloadError('UNSUPPORTED', `${operation}: ${problem}; use queue.replay`);
    }
    const isLinked = this.#steps.map(linksOf).some(({ after, record }) => after.length > 0 || record);
    const native = part && !isLinked ? this.#planOf(part).currentNative() : undefined;
    if (!native) {
      const unlinked = this.#steps.some(drawsSeed) ? 'that calls Math.random with no seed' : 'with no work';
      const reason = isLinked ? 'whose launches have events' : unlinked;
      throw new OffloadError('UNSUPPORTED', `${operation}: a graph ${reason} has no handle; use queue.replay`);
    }
    for (const block of this.#steps.flatMap(blocksOf)) {
      block.finishTransfers();
      block.expose();
    }
    part.plan!.finishTransfers();
    this.#isLent = true;
    return native;
  }

  /** Makes whatever is destroyed next wait for native code's runs of the graph on queues that it shares. */
  noteNativeRuns(): void {
    if (this.#isLent) noteNativeWork(this.memory.context.sharedStreams);
  }

  protected destroy(): void {
    this.#dropParts();
    for (const index of this.signals.keys()) this.#dropSignal(index);
    for (const resource of this.#steps.flatMap(resourcesOf)) resource.release();
    this.residents.release();
    this.memory.context.release();
  }

  #replayPart(part: Part, queue: QueueState, isCall: () => boolean): void {
    const { start, end } = part;
    const { after } = linksOf(this.#steps[start]);
    // A trace times each step by itself.
    const isNative = queue.stream.native!.replay && this.memory.context.native.createGraph && !activeRecording;
    if (after.length > 0) queue.submit({ after, isCall: isCall(), followsPrevious: true });
    if (!isNative || !this.#planOf(part).replayOn(queue, isCall())) {
      for (let index = start; index < end; index++) submitStep(queue, this.#steps[index], isCall());
    }
    if (!linksOf(this.#steps[end - 1]).record) return;
    const signal = { event: queue.record(isCall()), holdsTime: queue.profiling };
    this.#dropSignal(end - 1);
    this.signals.set(end - 1, signal);
  }

  #readyParts(operation: string): Part[] {
    this.#loans ??= this.#steps.flatMap(resourcesOf).flatMap(({ loan }) => loan ?? []);
    if (this.#loans.some(({ isOver }) => isOver)) throw disposed(operation, 'a kept array or kernel of the graph');
    this.#parts ??= cut(this.#steps);
    return this.#parts;
  }

  #planOf(part: Part): Plan {
    part.plan ??= new Plan(this.memory, this.#steps.slice(part.start, part.end).flatMap(withCopies));
    return part.plan;
  }

  /** A step's index in the part's plan, where each copy of an input is a step of its own. */
  #placeIn({ start }: Part, index: number): number {
    let place = index - start;
    for (let at = start; at < index; at++) place += (this.#steps[at] as Partial<LaunchStep>).copies?.length ?? 0;
    return place;
  }

  #dropParts(): void {
    for (const { plan } of this.#parts ?? []) plan?.destroy();
    this.#parts = undefined;
    this.#isLent = false;
  }

  #dropSignal(index: number): void {
    this.signals.get(index)?.event.release();
    this.signals.delete(index);
  }
}
