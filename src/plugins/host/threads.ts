import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { FRAME_BYTES, Frame } from '../../codegen/lanes/frame.js';
import { encodeBulkMemory } from '../../codegen/wasm/bulk.js';
import { attempt } from '../../core/attempt.js';
import { entryUrl } from '../../core/location.js';
import { alignUp } from '../../core/numbers.js';
import type { Heap } from './heap.js';
import { InlineExecutor } from './inline-executor.js';
import { roomForArrays } from './memory/address-space.js';
import {
  ChannelWord,
  Control,
  lineOf,
  type Message,
  MOST_CHANNELS,
  type Report,
  type ThreadData,
  type ThreadSetup,
} from './protocol.js';

/** scripts/bundle.js defines this as the thread's whole program. */
declare const BUNDLED_THREAD: string | undefined;
const THREAD_TEXT = typeof BUNDLED_THREAD === 'string' ? BUNDLED_THREAD : undefined;

/** Native code spills its registers there. */
const STACK_MIB = 8;

interface Thread {
  worker: Worker;
  port: MessagePort;
  frame: Int32Array;
}

/** The worker threads of a pool. They start as work calls for them, and do not keep the process alive by themselves. */
export class Threads {
  readonly limit: number;
  readonly control: Int32Array;
  readonly channelWords: readonly Int32Array[];
  private readonly heap: Heap;
  private readonly onDeath: (cause: string) => void;
  private readonly threads: Thread[] = [];
  private readonly bulk = new WebAssembly.Module(encodeBulkMemory());
  /** The pages and the code that are in use, which a thread that starts now must be sent. */
  private readonly standingMessages = new Map<string, Message>();
  /** Made for the first command, and dropped as the first thread starts. */
  private inline: InlineExecutor | undefined;
  private readonly inlineReports: Report[] = [];

  constructor(heap: Heap, limit: number, onDeath: (cause: string) => void) {
    this.heap = heap;
    this.limit = limit;
    this.onDeath = onDeath;
    const [head, each] = [lineOf(limit + MOST_CHANNELS), ChannelWord.hasCopies + limit + 1];
    const stride = alignUp(each, Control.wordsPerThread);
    const buffer = new SharedArrayBuffer(4 * (head + MOST_CHANNELS * stride));
    this.control = new Int32Array(buffer, 0, head);
    this.channelWords = Array.from(
      { length: MOST_CHANNELS },
      (_, at) => new Int32Array(buffer, 4 * (head + at * stride), each),
    );
  }

  /** Spare threads are not counted. They start only once all the others have. */
  get count(): number {
    return Math.min(this.threads.length, this.limit);
  }

  /** Starts threads until there are this many, or all. */
  ensure(count: number): void {
    while (this.threads.length < Math.min(count, this.limit)) this.start();
  }

  /** Starts the threads that a command of so many chunks needs, unless it can run inline. `steps` bounds its length. */
  prepareFor(chunks: number, steps: number): void {
    if (this.count >= chunks) return;
    if (this.threads.length === 0) this.inline ??= this.createInlineExecutor();
    if (!this.inline?.takes(steps)) this.ensure(chunks);
  }

  /** Runs the command that was just submitted, if `prepareFor` gave it to the inline executor. */
  runInline(): void {
    if (!this.inline) return;
    try {
      if (this.inline.run()) return;
      const [words] = this.channelWords;
      this.ensure(words[ChannelWord.endChunk] - words[ChannelWord.claimed]);
    } catch (error) {
      this.onDeath(String(error));
    }
  }

  /** Says whether there was a sleeping thread to wake. */
  wakeAny(): boolean {
    const { control } = this;
    if (Atomics.load(control, Control.sleeping) === 0) return false;
    Atomics.add(control, Control.wakeUps, 1);
    Atomics.notify(control, Control.wakeUps, 1);
    return true;
  }

  /** Sends an idle spare to a channel that has none. With `mayStart` it starts a thread if need be, but only one at a time. */
  callSpare(channel: number, mayStart: boolean): void {
    const { control, limit, threads } = this;
    const calls = threads
      .slice(limit)
      .map((_, spare) => Atomics.load(control, lineOf(limit + spare) + Control.calledTo));
    if (calls.includes(channel + 1)) return;
    if (calls.includes(0)) {
      const call = lineOf(limit + calls.indexOf(0)) + Control.calledTo;
      Atomics.store(control, call, channel + 1);
      Atomics.notify(control, call);
    } else if (mayStart && Atomics.load(control, Control.started) === threads.length) {
      // Without the memory for another, the channel waits for its turn.
      if (threads.length < limit || roomForArrays(1) > 0) attempt(() => this.start());
    }
  }

  post(message: Message): void {
    if (message.kind === 'unload') this.standingMessages.delete(`load ${message.id}`);
    else this.standingMessages.set(`${message.kind} ${message.id}`, message);
    this.inline?.post(message);
    for (const { port } of this.threads) port.postMessage(message);
  }

  *takeReports(): Generator<Report> {
    yield* this.inlineReports.splice(0);
    for (const { port } of this.threads) {
      for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) yield next.message as Report;
    }
  }

  /** Tells each thread to stop, if it is running the command with this mark. */
  interrupt(mark: number): void {
    for (const [index, { frame }] of this.threads.entries()) {
      const word = lineOf(index);
      // A kernel with a wild pointer can write over its frame, so the control block decides.
      if (Atomics.compareExchange(this.control, word, mark, 0) !== mark) continue;
      Atomics.compareExchange(frame, Frame.running / 4, mark, 0);
    }
  }

  async terminate(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
  }

  private nextSetup(): ThreadSetup {
    const { control, bulk, heap } = this;
    // A frame is never freed, since even a thread that is being terminated may write to it.
    const frame = heap.allocate(FRAME_BYTES).start;
    const { length: index } = this.threads;
    const seat = { isSpare: index >= this.limit, place: Math.min(index, this.limit), channels: this.channelWords };
    return { index, ...seat, control, ...heap.share, frame, bulk };
  }

  private createInlineExecutor(): InlineExecutor {
    const inline = new InlineExecutor(this.nextSetup(), (report) => this.inlineReports.push(report));
    for (const message of this.standingMessages.values()) inline.post(message);
    return inline;
  }

  private start(): void {
    const { port1: port, port2 } = new MessageChannel();
    const setup = this.nextSetup();
    const workerData: ThreadData = { setup, port: port2 };
    for (const message of this.standingMessages.values()) port.postMessage(message);
    // The flags of this process, such as --eval or a loader, are not for the worker.
    const worker = new Worker(THREAD_TEXT ?? entryUrl('plugins/host/thread/main.js'), {
      eval: THREAD_TEXT !== undefined,
      workerData,
      transferList: [port2],
      execArgv: [],
      resourceLimits: { stackSizeMb: STACK_MIB },
    });
    worker.on('error', (error) => this.onDeath(String(error)));
    worker.on('exit', (code) => this.onDeath(`it exited with code ${code}`));
    // An application can reach the worker through `process.on('worker')`. If it terminates it and then blocks in a wait,
    // the `exit` event would never arrive.
    worker.terminate = () => {
      this.onDeath('it was terminated');
      return Worker.prototype.terminate.call(worker);
    };
    worker.unref();
    this.threads.push({ worker, port, frame: new Int32Array(setup.memory.buffer, setup.frame, FRAME_BYTES / 4) });
    this.inline = undefined;
  }
}
