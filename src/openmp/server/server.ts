/** Starts a program with the shim in it, and answers the requests of all its threads and processes. */
import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { spawn } from 'node:child_process';
import type { Server as Listener, Socket } from 'node:net';
import { attempt } from '../../core/attempt.js';
import { OffloadError } from '../../core/error.js';
import { requireModule } from '../../core/location.js';
import type { Device } from '../../runtime/api/device.js';
import { turnIfDue } from '../../runtime/schedule/poller.js';
import { buildShim, SHIM_NAME } from '../shim/build.js';
import { Answer, MAILBOX_PREFIX, Request, SERVER_VARIABLE, SOCKET_NAME, SPIN_MICROSECONDS } from '../shim/protocol.js';
import { Client, type Inheritances } from './client.js';
import { PrivateFolder } from './folder.js';
import { Mailbox } from './mailbox.js';

const MAILBOX_NAME = new RegExp(`^${MAILBOX_PREFIX}[A-Za-z0-9]{6}`);

export interface ServerHooks {
  /** Takes the error that is about to end a process, which otherwise prints it. */
  onFailure?(error: Error): void;
  /** Resolves once the mailbox holds a call for a library's process to make. */
  nextCall?(mailbox: Mailbox): Promise<void>;
}

export class Server {
  readonly folder = new PrivateFolder();
  readonly shimPath: string;
  readonly #devices: readonly Device[];
  readonly #hooks: ServerHooks;
  readonly #listener: Listener;
  readonly #sockets = new Set<Socket>();
  /** Those whose thread may still ask. */
  readonly #mailboxes = new Map<Mailbox, Client>();
  readonly #clients = new Map<string, Client>();
  readonly #inheritances: Inheritances = new Map();
  #serving = 0;

  /** The devices are numbered in this order. Neither the server nor its sockets keep Node alive. */
  constructor(devices: readonly Device[], hooks: ServerHooks = {}) {
    this.#devices = devices;
    this.#hooks = hooks;
    try {
      this.shimPath = this.folder.addProgram(SHIM_NAME, buildShim());
    } catch (error) {
      this.folder.remove();
      throw error;
    }
    const { createServer } = requireModule('node:net') as typeof import('node:net');
    this.#listener = createServer((socket) => this.#accept(socket)).unref();
    // A program that cannot connect says so itself. Under node:cluster, only an exclusive socket is made at once.
    this.#listener.on('error', () => {}).listen({ path: this.folder.pathOf(SOCKET_NAME), exclusive: true });
  }

  get clients(): Client[] {
    return [...this.#clients.values()];
  }

  /** Whatever the program starts in its turn has the shim too. */
  spawn(program: string, args: readonly string[], options: SpawnOptions): ChildProcess {
    const env = {
      ...process.env,
      // A script that replaces LD_PRELOAD gets LLVM's own library, which must then fail rather than use the host.
      OMP_TARGET_OFFLOAD: process.env.OMP_TARGET_OFFLOAD?.replace(/^\s*default\s*$/i, '') || 'mandatory',
      LD_PRELOAD: [process.env.LD_PRELOAD?.replace(new RegExp(`[^ :]*/${SHIM_NAME}`, 'g'), ''), this.shimPath]
        .join(' ')
        .trim(),
      [SERVER_VARIABLE]: `${process.pid}:${this.folder.path}`,
    };
    return spawn(program, args, { ...options, env });
  }

  close(): void {
    this.#listener.close();
    for (const socket of this.#sockets) socket.destroy();
    this.folder.remove();
  }

  #accept(socket: Socket): void {
    let mailbox: Mailbox | undefined;
    this.#sockets.add(socket.unref());
    socket.on('data', (bytes) => {
      mailbox ??= this.#open(bytes.toString('latin1'), socket);
      if (!mailbox) socket.destroy();
      else if (mailbox.hasRequest) void this.#serve(mailbox);
    });
    socket.on('error', () => {});
    socket.on('close', () => {
      this.#sockets.delete(socket);
      if (mailbox) this.#drop(mailbox);
    });
  }

  #open(greeting: string, socket: Socket): Mailbox | undefined {
    const name = MAILBOX_NAME.exec(greeting)?.[0];
    const mailbox = name && attempt(() => new Mailbox(this.folder.pathOf(name), socket));
    if (!mailbox) return undefined;
    const client = this.#clients.get(mailbox.owner) ?? new Client(mailbox.pid, this.#devices, this.#inheritances);
    this.#clients.set(mailbox.owner, client);
    this.#mailboxes.set(mailbox, client);
    return mailbox;
  }

  /** A process keeps its mailboxes until it ends. */
  #drop(mailbox: Mailbox): void {
    const client = this.#mailboxes.get(mailbox)!;
    this.#mailboxes.delete(mailbox);
    if (!mailbox.isServed) mailbox.unmap();
    if ([...this.#mailboxes.values()].includes(client)) return;
    this.#clients.delete(mailbox.owner);
    client.dispose();
  }

  /** Answers a request, and then each that follows at once. */
  async #serve(first: Mailbox): Promise<void> {
    this.#serving++;
    for (let mailbox: Mailbox | undefined = first; mailbox; mailbox = this.#poll(mailbox)) {
      mailbox.isServed = true;
      const answer = mailbox.isResuming ? undefined : await this.#handle(mailbox);
      await turnIfDue();
      if (!this.#mailboxes.has(mailbox)) {
        mailbox.unmap();
        break;
      }
      mailbox.isWatched = true;
      if (answer === undefined) mailbox.resume();
      else mailbox.finish(answer);
    }
    this.#serving--;
  }

  async #handle(mailbox: Mailbox): Promise<number> {
    try {
      if (mailbox.request === Request.nextCall) await this.#hooks.nextCall?.(mailbox);
      else mailbox.words[0] = BigInt((await this.#mailboxes.get(mailbox)!.handle(mailbox)) ?? 0);
      return Answer.done;
    } catch (thrown) {
      const error = thrown as Error;
      if (this.#hooks.onFailure) this.#hooks.onFailure(error);
      else mailbox.print('stderr', `offlane: ${error instanceof OffloadError ? error.message : error.stack}\n`);
      return Answer.fatal;
    }
  }

  /** It spins only while no other request needs this thread. */
  #poll(watched: Mailbox): Mailbox | undefined {
    const end = this.#serving === 1 && !watched.sharesCore ? performance.now() + SPIN_MICROSECONDS / 1000 : 0;
    while (!watched.hasRequest && performance.now() < end) {
      if (this.#mailboxes.size > 1 && [...this.#mailboxes.keys()].some(({ hasRequest }) => hasRequest)) break;
    }
    watched.isWatched = false;
    return watched.hasRequest ? watched : [...this.#mailboxes.keys()].find(({ hasRequest }) => hasRequest);
  }
}
