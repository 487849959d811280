import { OffloadError } from '../../core/error.js';
import type { ElementType } from '../../core/types.js';
import { currentKernel, type Kernel, readsOutside } from '../../language/kernel.js';
import { isTypedArray } from '../bytes.js';
import { checkOptional, checkOptions, checkSynchronous, disposed, invalid, show } from '../checks.js';
import { GraphState, type Signal } from '../graph/graph-state.js';
import { keepLaunch, type LaunchStep, type Links, NO_LINKS } from '../graph/steps.js';
import { Launcher } from '../launch/launcher.js';
import type { Range } from '../launch/range.js';
import { KernelTable } from '../launch/resolve.js';
import { Handle } from '../lifetime.js';
import type { DeviceMemory } from '../memory/device-memory.js';
import { endsOfCopy } from '../queue/copies.js';
import { type TakeStep, takeCopy, takeFill } from '../queue/transfer-steps.js';
import type { AnyKernel, ImageArgument, LaunchArguments } from './arguments.js';
import type { DeviceArray } from './array.js';
import type { Context, Home } from './context.js';
import type { Device } from './device.js';
import { eventOf, QueueEvent } from './event.js';
import type { PictureRegion } from './picture.js';
import type { FillPattern } from './queue.js';

/** How a launch of a graph is ordered against other queues. */
export interface NodeOptions {
  /** The launch, and all that follows it, waits for these. They may be of any queue, on any device. */
  after?: QueueEvent | readonly QueueEvent[];
  /** With `true`, each replay signals a new `node.event` once the launch is over. */
  record?: boolean;
}

/** Takes the commands of a graph. It can be used only during the call to `createGraph`. */
export interface GraphRecorder {
  /** As `queue.launch`, but plain typed arrays are refused. */
  launch<K extends AnyKernel>(kernel: K, range: Range, args: LaunchArguments<K>, options?: NodeOptions): GraphNode<K>;
  /** As `queue.copy`, between arrays and pictures of the graph's context. */
  copy(to: DeviceArray | PictureRegion, from: DeviceArray | PictureRegion): void;
  fill<T extends ElementType>(array: DeviceArray<T>, valueOrPattern: FillPattern<NoInfer<T>>): void;
}

/** What to change in a launch. The rest stays as it was. */
export interface NodeUpdate<K extends AnyKernel> extends NodeOptions {
  kernel?: K;
  range?: Range;
  args?: LaunchArguments<K>;
}

export let stateOfGraph: (operation: string, graph: unknown) => GraphState;

/** The launches of a graph whose kernels read values from outside themselves, with the version that each has. */
const following = new WeakMap<Graph, Map<GraphNode, { kernel: Kernel; version: Kernel }>>();

function noteKernel(graph: Graph, node: GraphNode, kernel: unknown, version: unknown): void {
  if (readsOutside(kernel)) following.set(graph, (following.get(graph) ?? new Map()).set(node, { kernel, version }));
  else following.get(graph)?.delete(node);
}

function versionOf(kernel: unknown): unknown {
  return readsOutside(kernel) ? currentKernel(kernel) : kernel;
}

/** The graph's state, once each launch has the code for the values that its kernel reads from outside. */
export function currentStateOf(operation: string, graph: Graph): GraphState {
  const state = stateOfGraph(operation, graph);
  const nodes = following.get(graph);
  if (!nodes) return state;
  const current = new Map<Kernel, Kernel>();
  for (const [node, { kernel, version }] of nodes) {
    if (!current.has(kernel)) current.set(kernel, currentKernel(kernel));
    if (current.get(kernel) === version) continue;
    try {
      node.update({ kernel });
    } catch (cause) {
      if (!(cause instanceof OffloadError) || cause.code !== 'DISPOSED') throw cause;
      const problem = `a value that ${kernel.name} reads from outside has changed, and one of its arrays has been disposed of`;
      throw new OffloadError('DISPOSED', `${operation}: ${problem}. Pass the value as an argument`, { cause });
    }
  }
  return state;
}

/** Recorded commands, for `queue.replay`. A graph keeps its arrays and programs alive, even if they are disposed of. */
export class Graph {
  readonly #state: GraphState;
  readonly #handle: Handle;
  readonly #home: Home;

  static {
    stateOfGraph = (operation, graph) => {
      if (!(graph instanceof Graph)) throw invalid(`${operation}: ${show(graph)} is not a graph`);
      if (graph.#handle.closed) throw disposed(operation, 'the graph');
      return graph.#state;
    };
  }

  constructor(state: GraphState, home: Home) {
    this.#state = state;
    this.#handle = new Handle(this, state, state.memory.context);
    this.#home = home;
  }

  get device(): Device {
    return this.#home.device;
  }

  get context(): Context {
    return this.#home.context;
  }

  /** Replays in flight still finish. */
  dispose(): void {
    this.#state.noteNativeRuns();
    this.#handle.close();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

function bindNode(operation: string, launcher: Launcher, range: unknown, args: unknown): Launcher {
  launcher.bind(operation, range, args);
  if (launcher.hasPlainArrays) {
    const reason = 'a graph cannot take a plain typed array, which would be read only once; use device.alloc';
    throw invalid(`${operation} of ${launcher.kernel.name}: ${reason}`);
  }
  return launcher;
}

function readLinks(operation: string, { after, record }: NodeOptions, old: Links): Links {
  checkOptional(`${operation}: record`, record, 'boolean');
  const fences = after === undefined ? old.after : [after].flat().map((event) => eventOf(operation, event));
  return { after: fences, record: record ?? old.record };
}

/** The arguments as they are now, since the caller may reuse the list and the values in it. */
function keep(args: readonly unknown[]): unknown[] {
  const isPlainData = (value: unknown) => isTypedArray(value) || value?.constructor === Object;
  return args.map((value) => (isPlainData(value) ? structuredClone(value) : Array.isArray(value) ? [...value] : value));
}

/** A launch within a graph. */
export class GraphNode<K extends AnyKernel = AnyKernel> {
  readonly #graph: Graph;
  readonly #index: number;
  #step: LaunchStep;
  #range: unknown;
  #args: unknown[];
  #latest: { signal: Signal; event: QueueEvent } | undefined;

  constructor(graph: Graph, index: number, step: LaunchStep, range: unknown, args: readonly unknown[]) {
    this.#graph = graph;
    this.#index = index;
    this.#step = step;
    this.#range = structuredClone(range);
    this.#args = keep(args);
  }

  /** The event that the launch signals in the latest replay. It is done once all that came before on that queue is too. */
  get event(): QueueEvent {
    const signal = stateOfGraph('event', this.#graph).signals.get(this.#index);
    if (!signal) {
      const remedy = this.#step.record ? 'replay the graph first' : 'give it { record: true }, then replay the graph';
      throw invalid(`event: the launch of ${this.#step.launcher.kernel.name} has no event yet; ${remedy}`);
    }
    if (this.#latest?.signal !== signal) {
      this.#latest = { signal, event: new QueueEvent(signal.event.retain(), this.#graph.context, signal.holdsTime) };
    }
    return this.#latest.event;
  }

  /** Changes the launch for later replays. Those already enqueued are not affected, and an error changes nothing. */
  update<Other extends AnyKernel = K>(changes: NodeUpdate<Other>): void {
    const state = stateOfGraph('update', this.#graph);
    checkOptions('update', changes, ['kernel', 'range', 'args', 'after', 'record']);
    const { range, args } = changes;
    const kernel = versionOf(changes.kernel);
    const wanted = {
      ...readLinks('update', changes, this.#step),
      ...this.#launchFor(state, { range, args, kernel }),
    };
    this.#step = keepLaunch('update', wanted, (step) => state.replace(this.#index, step));
    if (kernel !== undefined) noteKernel(this.#graph, this as GraphNode, changes.kernel, kernel);
    if (range !== undefined) this.#range = structuredClone(range);
    if (args !== undefined) this.#args = keep(args as readonly ImageArgument[]);
  }

  #launchFor(
    { memory, residents }: GraphState,
    changes: { kernel?: unknown; range?: unknown; args?: unknown },
  ): Omit<LaunchStep, keyof Links> {
    const { launcher: old, copies } = this.#step;
    const { kernel, range = this.#range, args } = changes;
    if (kernel === undefined && changes.range === undefined && args === undefined) return { launcher: old, copies };
    const launcher = new Launcher(
      kernel === undefined ? old.kernel : KernelTable.of(memory).findBuilt('update', kernel),
    );
    const keepsArguments = args === undefined && launcher.kernel === old.kernel;
    if (keepsArguments) launcher.bindLike('update', old, range);
    else bindNode('update', launcher, range, residents.substitute('update', args === undefined ? this.#args : args));
    return { launcher, copies: keepsArguments ? copies : [] };
  }
}

export function recordGraph(home: Home, memory: DeviceMemory, record: (recorder: GraphRecorder) => void): Graph {
  if (typeof record !== 'function')
    throw invalid(`createGraph: ${show(record)} is not a function that takes a recorder`);
  const graph = new Graph(new GraphState(memory), home);
  let isRecording = true;
  const open = (operation: string) => {
    if (!isRecording) throw invalid(`${operation}: a recorder can be used only during the call to createGraph`);
    return stateOfGraph(operation, graph);
  };
  const adding = (operation: string): TakeStep => {
    const state = open(operation);
    return (step) => void state.add(step);
  };
  const resident = (operation: string, array: unknown) => open(operation).residents.substitute(operation, array);
  const recorder: GraphRecorder = {
    launch(kernel, range, args, options = {}) {
      const state = open('launch');
      checkOptions('launch', options, ['after', 'record']);
      const version = versionOf(kernel);
      const launcher = bindNode(
        'launch',
        new Launcher(KernelTable.of(memory).findBuilt('launch', version)),
        range,
        state.residents.substitute('launch', args),
      );
      let index = 0;
      const step = keepLaunch('launch', { ...readLinks('launch', options, NO_LINKS), launcher, copies: [] }, (made) => {
        index = state.add(made);
      });
      const node = new GraphNode(graph, index, step, range, args as readonly unknown[]);
      noteKernel(graph, node, kernel, version);
      return node;
    },
    copy(to, from) {
      const add = adding('copy');
      takeCopy(...endsOfCopy(resident('copy', to), resident('copy', from), memory), memory, add);
    },
    fill: (array, value) => takeFill(resident('fill', array), value, memory, adding('fill')),
  };
  try {
    checkSynchronous('createGraph', record(recorder));
    return graph;
  } catch (error) {
    graph.dispose();
    throw error;
  } finally {
    isRecording = false;
  }
}
