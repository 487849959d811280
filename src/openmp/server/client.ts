/** One process that offloads: its settings, its device code and its devices. */
import { OffloadError } from '../../core/error.js';
import type { Device } from '../../runtime/api/device.js';
import { invalid, plural } from '../../runtime/checks.js';
import { ConstructWord, Request } from '../shim/protocol.js';
import { Construct } from '../target/construct.js';
import { dumpTable } from '../target/info.js';
import { interopPayload } from '../target/interop.js';
import { Registry } from '../target/registry.js';
import { answerRoutine } from '../target/routines.js';
import { readSettings, type Settings } from '../target/settings.js';
import type { Span } from '../target/table.js';
import { Target } from '../target/target.js';
import type { Mailbox, Result } from './mailbox.js';
import { ProgramMemory } from './program-memory.js';

/** For each fork that found data mapped: what was mapped on each device, by a number that the child knows. */
export type Inheritances = Map<number, Span[][]>;

/** Most children never offload, and so never claim theirs. */
const KEPT_INHERITANCES = 1024;
const KERNEL_ARGS_VERSION = 3;
const RUN_ON_HOST = 1;

let forks = 0;

export class Client {
  readonly memory: ProgramMemory;
  readonly registry: Registry;
  settings: Settings = readSettings([]);
  /** By device number. The host's number comes after the last. */
  targets: Target[] = [];
  readonly #devices: readonly Device[];
  readonly #inheritances: Inheritances;

  constructor(pid: number, devices: readonly Device[], inheritances: Inheritances) {
    this.memory = new ProgramMemory(pid);
    this.registry = new Registry(this.memory);
    this.#devices = devices;
    this.#inheritances = inheritances;
  }

  /** Gives the first word of the answer. Whatever it throws ends the process. */
  handle(mailbox: Mailbox): Result {
    switch (mailbox.request) {
      case Request.region:
      case Request.enter:
      case Request.exit:
      case Request.update:
      case Request.interop:
        return this.#runConstruct(mailbox);
      case Request.start:
        return this.#start(mailbox);
      case Request.register:
        return this.registry.add(mailbox.number(0));
      case Request.unregister:
        return this.registry.remove(mailbox.number(0));
      case Request.fork:
        return this.#bequeath();
      case Request.setInfo:
        this.settings.info = mailbox.number(0);
        return;
      case Request.dumpTables:
        for (const target of this.targets) dumpTable(target, mailbox.print);
        return;
      default:
        return answerRoutine(this, mailbox);
    }
  }

  /** Undefined for the host. */
  target(number: number): Target | undefined {
    const { targets } = this;
    if (number === -1 || number === targets.length) return undefined;
    if (targets[number]) return targets[number];
    const present = targets.map(({ device }, at) => `${at} is ${device.id}, `).join('');
    const count = plural(targets.length, 'device');
    throw new OffloadError(
      'NO_DEVICE',
      `there is no device ${number} among ${count}: ${present}${targets.length} is the host itself`,
    );
  }

  dispose(): void {
    for (const target of this.targets) target.dispose();
  }

  #start(mailbox: Mailbox): number {
    this.settings = readSettings(mailbox.payload.toString('utf8', 0, mailbox.length).split('\0'));
    const devices = this.settings.isDisabled ? [] : this.#devices;
    const inherited = this.#inheritances.get(mailbox.number(0));
    this.targets = devices.map((device, number) => new Target(this, device, number, inherited?.[number]));
    return devices.length;
  }

  #bequeath(): number {
    const spans = this.targets.map(({ table }) => table.spans());
    if (spans.every(({ length }) => length === 0)) return 0;
    this.#inheritances.delete(++forks - KEPT_INHERITANCES);
    this.#inheritances.set(forks, spans);
    return forks;
  }

  async #runConstruct(mailbox: Mailbox): Promise<number> {
    const isInterop = mailbox.request === Request.interop;
    const construct = new Construct(mailbox, this.memory, this.registry);
    try {
      const target = this.settings.isDisabled ? undefined : this.target(mailbox.number(ConstructWord.device));
      if (!target) return isInterop ? 0 : RUN_ON_HOST;
      if (isInterop) return interopPayload(target).copy(mailbox.payload);
      const version = mailbox.request === Request.region ? mailbox.number(ConstructWord.version) : KERNEL_ARGS_VERSION;
      if (version !== KERNEL_ARGS_VERSION) {
        throw invalid(`its arguments are of version ${version}, not ${KERNEL_ARGS_VERSION}; build it with clang 22`);
      }
      await target.run(construct);
      return 0;
    } catch (error) {
      throw construct.blame(error);
    }
  }
}
