import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { FRAME_BYTES, Frame } from '../../codegen/lanes/frame.js';
import { encodeBulkMemory } from '../../codegen/wasm/bulk.js';
import { entryUrl } from '../../core/location.js';
import type { Heap } from './heap.js';
import { Control, type Message, type Report, type Seat, type ThreadData } from './protocol.js';
import { StandIn } from './stand-in.js';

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
  private readonly heap: Heap;
  private readonly onDeath: (cause: string) => void;
  private readonly threads: Thread[] = [];
  private readonly bulk = new WebAssembly.Module(encodeBulkMemory());
  /** What a thread that starts now must be told. */
  private readonly standing = new Map<string, Message>();
  /** Made for the first command, and dropped as the first thread starts. */
  private standIn: StandIn | undefined;
  private readonly standInReports: Report[] = [];

  constructor(heap: Heap, limit: number, onDeath: (cause: string) => void) {
    this.heap = heap;
    this.limit = limit;
    this.onDeath = onDeath;
    this.control = new Int32Array(new SharedArrayBuffer(4 * (Control.running + limit * Control.wordsPerThread)));
  }

  get count(): number {
    return this.threads.length;
  }

  /** Starts threads until there are this many, or all. */
  ensure(count: number): void {
    while (this.threads.length < Math.min(count, this.limit)) this.start();
  }

  /** Sees that someone will run a command of so many chunks and steps. */
  provide(chunks: number, steps: number): void {
    if (this.threads.length >= chunks) return;
    if (this.threads.length === 0) this.standIn ??= this.makeStandIn();
    if (!this.standIn?.takes(steps)) this.ensure(chunks);
  }

  /** Runs the command that was just submitted, if `provide` gave it to the stand-in. */
  runIfAlone(): void {
    if (!this.standIn) return;
    try {
      if (this.standIn.run()) return;
      this.ensure(Atomics.load(this.control, Control.endTicket) - Atomics.load(this.control, Control.claimed));
    } catch (error) {
      this.onDeath(String(error));
    }
  }

  post(message: Message): void {
    if (message.kind === 'unload') this.standing.delete(`load ${message.id}`);
    else this.standing.set(`${message.kind} ${message.id}`, message);
    this.standIn?.post(message);
    for (const { port } of this.threads) port.postMessage(message);
  }

  *takeReports(): Generator<Report> {
    yield* this.standInReports.splice(0);
    for (const { port } of this.threads) {
      for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) yield next.message as Report;
    }
  }

  /** Tells each thread to stop, if it is running the command with this mark. */
  interrupt(mark: number): void {
    for (const [index, { frame }] of this.threads.entries()) {
      const word = Control.running + index * Control.wordsPerThread;
      // The control block is the one to trust: a kernel can write over its frame.
      if (Atomics.compareExchange(this.control, word, mark, 0) !== mark) continue;
      Atomics.compareExchange(frame, Frame.running / 4, mark, 0);
    }
  }

  async terminate(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
  }

  private nextSeat(): Seat {
    const { control, bulk, heap } = this;
    // A frame is never freed, since even a thread that is being terminated may write to it.
    const frame = heap.allocate(FRAME_BYTES).start;
    return { index: this.threads.length, control, memory: heap.memory, frame, bulk };
  }

  private makeStandIn(): StandIn {
    const standIn = new StandIn(this.nextSeat(), (report) => this.standInReports.push(report));
    for (const message of this.standing.values()) standIn.post(message);
    return standIn;
  }

  private start(): void {
    const { port1: port, port2 } = new MessageChannel();
    const seat = this.nextSeat();
    const workerData: ThreadData = { seat, port: port2 };
    for (const message of this.standing.values()) port.postMessage(message);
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
    // Node shows every worker to `process.on('worker')`. A thread that then blocks in a wait would never get the event.
    worker.terminate = () => {
      this.onDeath('it was terminated');
      return Worker.prototype.terminate.call(worker);
    };
    worker.unref();
    this.threads.push({ worker, port, frame: new Int32Array(seat.memory.buffer, seat.frame, FRAME_BYTES / 4) });
    this.standIn = undefined;
  }
}
