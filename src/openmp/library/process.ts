/** The process in which a library runs, so that neither its crash nor a call that never returns can hold Node. */
import type { ChildProcess } from 'node:child_process';
import { OffloadError } from '../../core/error.js';
import type { Device } from '../../runtime/api/device.js';
import type { Mailbox } from '../server/mailbox.js';
import { ProgramMemory } from '../server/program-memory.js';
import { Server } from '../server/server.js';
import { buildLoader } from '../shim/build.js';
import { CallSlots } from '../shim/protocol.js';

/** The loader's own functions, in the order in which it first gives their addresses. */
const OWN_FUNCTIONS = ['open', 'dlsym', 'dlerror', 'calloc', 'free', 'exit'] as const;

/** The bits of an argument, and the kind of register that takes it. */
export interface Argument {
  readonly bits: bigint;
  readonly isReal: boolean;
}

/** The loader's struct: the function, the kind of its result, and then the registers of each kind and the stack. */
function layOut(address: bigint, args: readonly Argument[], givesReal: boolean): BigUint64Array {
  const { integers, reals, stack } = CallSlots;
  const call = new BigUint64Array(2 + integers + reals + stack);
  const next = { integer: 0, real: 0, stack: 0 };
  call.set([address, BigInt(givesReal)]);
  for (const { bits, isReal } of args) {
    if (!isReal && next.integer < integers) call[2 + next.integer++] = bits;
    else if (isReal && next.real < reals) call[2 + integers + next.real++] = bits;
    else call[2 + integers + reals + next.stack++] = bits;
  }
  return call;
}

export class LibraryProcess {
  readonly memory: ProgramMemory;
  /** Why it has ended, once it has. */
  ending: Error | undefined;
  readonly #server: Server;
  readonly #child: ChildProcess;
  #own: bigint[] | undefined;
  /** The loader's request for its next call, which is answered by making that call. */
  #idle: { mailbox: Mailbox; answer(): void } | undefined;
  #caller: { resolve(result: bigint): void; reject(error: Error): void } | undefined;
  #lastTurn: Promise<unknown>;
  #turns = 0;

  constructor(devices: readonly Device[]) {
    const loader = buildLoader();
    this.#server = new Server(devices, {
      onFailure: (error) => {
        this.ending ??= error;
      },
      nextCall: (mailbox) => new Promise((answer) => this.#onIdle(mailbox, answer)),
    });
    try {
      // In a session of its own, it does not get the terminal's signals, which are Node's to handle.
      const path = this.#server.folder.addProgram('offlane-library', loader);
      this.#child = this.#server.spawn(path, [], { stdio: 'inherit', detached: true });
    } catch (error) {
      this.#server.close();
      throw error;
    }
    this.#child.on('error', (cause) => this.#onEnd(`could not be started: ${cause.message}`));
    this.#child.on('exit', (code, signal) =>
      this.#onEnd(signal ? `was ended by ${signal}` : `exited with code ${code}`),
    );
    this.memory = new ProgramMemory(this.#child.pid ?? 0);
    this.#lastTurn = this.#result().catch(() => {});
  }

  /** Gives the process to one piece of work at a time, in order. Node stays alive only while there is some. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#turns++ === 0) this.#child.ref();
    const turn = this.#lastTurn.then(work).finally(() => {
      if (--this.#turns === 0) this.#child.unref();
    });
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }

  /** Gives the bits of the result. The caller has the turn. */
  call(address: bigint, args: readonly Argument[], givesReal = false): Promise<bigint> {
    const idle = this.#idle;
    if (!idle) return Promise.reject(this.ending);
    this.#idle = undefined;
    idle.mailbox.payload.set(new Uint8Array(layOut(address, args, givesReal).buffer));
    idle.answer();
    return this.#result();
  }

  callOwn(name: (typeof OWN_FUNCTIONS)[number], ...args: (number | bigint)[]): Promise<bigint> {
    const address = this.#own?.[OWN_FUNCTIONS.indexOf(name)] ?? 0n;
    return this.call(
      address,
      args.map((value) => ({ bits: BigInt(value), isReal: false })),
    );
  }

  /** Zeroed memory in the process, which the caller frees. */
  async allocate(bytes: number): Promise<number> {
    const address = await this.callOwn('calloc', Math.max(bytes, 1), 1);
    if (address === 0n) throw new OffloadError('OUT_OF_MEMORY', `the library's process cannot allocate ${bytes} bytes`);
    return Number(address);
  }

  /** A C string in the process, which the caller frees. */
  async allocateText(text: string): Promise<number> {
    const bytes = Buffer.from(text);
    const address = await this.allocate(bytes.length + 1);
    this.memory.copySync('write', address, bytes);
    return address;
  }

  /** Whether the library has left any of some bytes mapped on a device. */
  isMapped(address: number, bytes: number): boolean {
    return this.#server.clients.some(({ targets }) => targets.some(({ table }) => table.find(address, bytes)));
  }

  #result(): Promise<bigint> {
    return new Promise((resolve, reject) => {
      this.#caller = { resolve, reject };
    });
  }

  #onIdle(mailbox: Mailbox, answer: () => void): void {
    this.#own ??= [...mailbox.words.subarray(0, OWN_FUNCTIONS.length)];
    this.#idle = { mailbox, answer };
    this.#caller?.resolve(mailbox.words[0]);
  }

  #onEnd(how: string): void {
    this.ending ??= new OffloadError('ABORTED', `the library's process ${how}`);
    this.#caller?.reject(this.ending);
    this.#idle?.answer();
    this.#idle = undefined;
    this.#server.close();
  }
}
