import type { Message, Report, Seat } from './protocol.js';
import { Mailbox } from './thread/mailbox.js';
import { Member } from './thread/member.js';

/** The clock is read between chunks, so a command is taken only if even its chunks are sure to be short. */
const MOST_STEPS = 2 ** 25;
/** For all commands together. A program that goes past either is long enough to repay a thread. */
const MOST_MS = 5;
const MOST_COMMANDS = 64;

/**
 * Runs a pool's first commands on the pool's own thread, in the seat of the first worker. Starting that takes longer than
 * all the work of a short program.
 */
export class StandIn {
  private readonly inbox: Message[] = [];
  private readonly mailbox: Mailbox;
  private readonly member: Member;
  private msLeft = MOST_MS;
  private commandsLeft = MOST_COMMANDS;

  constructor(seat: Seat, report: (report: Report) => void) {
    this.mailbox = new Mailbox(seat, { receive: () => this.inbox.shift(), send: report });
    this.member = new Member(seat, this.mailbox);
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
    this.member.openNext();
    let isDone: boolean;
    do {
      isDone = this.member.runChunk();
      this.msLeft = deadline - performance.now();
    } while (!isDone && this.msLeft > 0);
    return isDone;
  }
}
