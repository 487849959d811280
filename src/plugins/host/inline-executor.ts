import type { Message, Report, ThreadSetup } from './protocol.js';
import { Executor } from './thread/executor.js';
import { Mailbox } from './thread/mailbox.js';

/** The clock is read between chunks, so a command is taken only if even its chunks are sure to be short. */
const MOST_STEPS = 2 ** 25;
/** These limit all commands together. A program that goes past either is long enough to repay starting a thread. */
const MOST_MS = 5;
const MOST_COMMANDS = 64;

/**
 * Runs a pool's first commands on the calling thread. Starting a worker takes longer than all the work of a short
 * program.
 */
export class InlineExecutor {
  private readonly inbox: Message[] = [];
  private readonly mailbox: Mailbox;
  private readonly executor: Executor;
  private msLeft = MOST_MS;
  private commandsLeft = MOST_COMMANDS;

  constructor(setup: ThreadSetup, report: (report: Report) => void) {
    this.mailbox = new Mailbox(setup, { receive: () => this.inbox.shift(), send: report });
    this.executor = new Executor(setup, this.mailbox);
  }

  post(message: Message): void {
    this.inbox.push(message);
    this.mailbox.drain();
  }

  /** `steps` bounds the instructions that the command runs. */
  takes(steps: number): boolean {
    return steps <= MOST_STEPS && this.msLeft > 0 && this.commandsLeft > 0;
  }

  /** Runs the command that was just submitted. Gives false if the time ran out, and chunks are left for the workers. */
  run(): boolean {
    const deadline = performance.now() + this.msLeft;
    this.commandsLeft--;
    // Each command so far was done when it was submitted, so there is only one channel.
    const [seat] = this.executor.seats;
    this.executor.openNext(seat);
    let isDone: boolean;
    do {
      isDone = this.executor.runChunk(seat);
      this.msLeft = deadline - performance.now();
    } while (!isDone && this.msLeft > 0);
    return isDone;
  }
}
