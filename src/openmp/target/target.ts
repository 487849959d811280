/** A device as one process sees it: the process's code and data there, in a context of their own. */
import { OffloadError } from '../../core/error.js';
import { createContext, type Device } from '../../runtime/api/device.js';
import { type Queue, stateOfQueue } from '../../runtime/api/queue.js';
import { hasCode, invalid } from '../../runtime/checks.js';
import type { Region } from '../../runtime/memory/block.js';
import { sliceOf } from '../../runtime/memory/slice.js';
import type { QueueState } from '../../runtime/queue/queue-state.js';
import { cancel } from '../../runtime/schedule/submit.js';
import { DeviceImage } from '../device/image.js';
import type { Client } from '../server/client.js';
import type { Print } from '../server/mailbox.js';
import { hex } from '../server/program-memory.js';
import { Request } from '../shim/protocol.js';
import type { Construct } from './construct.js';
import { Copier } from './copier.js';
import { dumpTable, Info, listArguments } from './info.js';
import { Maps } from './maps.js';
import { runRegion } from './region.js';
import type { Binary } from './registry.js';
import { Mapping, MappingTable, type Span } from './table.js';

interface Loaded {
  /** An image that cannot be opened fails only the regions that are in it. */
  readonly image: DeviceImage | Error;
  readonly globals: Mapping[];
}

const ignore = () => {};

export class Target {
  readonly client: Client;
  readonly device: Device;
  readonly number: number;
  readonly table = new MappingTable();
  /** From `omp_target_alloc`, by address. */
  readonly allocations = new Map<bigint, Region>();
  readonly #loaded = new Map<Binary, Loaded>();
  #loadedVersion = 0;
  #opened: { queue: Queue; state: QueueState; copier: Copier } | undefined;
  #lastTurn: Promise<unknown> = Promise.resolve();
  /** That of the request which has the device. */
  #print: Print | undefined;
  #isDisposed = false;

  constructor(client: Client, device: Device, number: number, inherited: readonly Span[] = []) {
    this.client = client;
    this.device = device;
    this.number = number;
    for (const span of inherited) this.table.add(new Mapping(span, undefined, 0));
  }

  get copier(): Copier {
    return this.#open().copier;
  }

  /** The memory may hold anything. The caller releases its block. */
  allocate(bytes: number): Region {
    return this.#open().state.memory.allocate('map', 'device', bytes);
  }

  /** Some bytes at an address of the device, which must lie within one allocation or mapping. */
  regionAt(address: bigint, offset: number, bytes: number): Region {
    const start = address + BigInt(offset);
    const holds = (region: Region | undefined) =>
      region !== undefined &&
      start >= region.address! &&
      start + BigInt(bytes) <= region.address! + BigInt(region.bytes);
    const exact = this.allocations.get(address);
    const found = holds(exact)
      ? exact
      : [...this.allocations.values(), ...this.table.mappings.map(({ region }) => region)].find(holds);
    if (!found) throw invalid(`the ${bytes} bytes at ${hex(start)} are not within any memory of device ${this.number}`);
    return found.part(Number(start - found.address!), bytes);
  }

  /** Gives the device to one piece of work at a time, with all registered code loaded. Each leaves the queue idle. */
  exclusively<Result>(print: Print, work: () => Promise<Result> | Result): Promise<Result> {
    const turn = this.#lastTurn.then(async () => {
      if (this.#isDisposed) throw new OffloadError('ABORTED', 'the program has ended');
      this.#print = print;
      if (this.#loadedVersion !== this.client.registry.version) await this.#load();
      return work();
    });
    this.#lastTurn = turn.catch(() => this.#settle());
    return turn;
  }

  run(construct: Construct): Promise<void> {
    return this.exclusively(construct.print, async () => {
      const { info } = this.client.settings;
      if (info & Info.arguments) listArguments(this, construct);
      try {
        if (construct.request === Request.region) await runRegion(this, construct, this.#imageOf(construct));
        else await this.#runDataConstruct(construct);
      } catch (error) {
        if (info & Info.table) dumpTable(this, construct.print);
        throw error;
      }
    });
  }

  /** Stops a running region, on a device that can. */
  dispose(): void {
    this.#isDisposed = true;
    if (this.#opened) cancel([this.#opened.state.stream], new OffloadError('ABORTED', 'the program has ended'));
    void this.#lastTurn.then(() => {
      for (const { references, region } of this.table.mappings) if (references !== Infinity) region?.block.release();
      for (const { block } of this.allocations.values()) block.release();
      this.#opened?.copier.dispose();
      this.#opened?.queue.context.dispose();
    });
  }

  #open() {
    if (this.#opened) return this.#opened;
    // Every fault reaches the construct that caused it, unless the program has ended.
    const queue = createContext(this.device, { onError: ignore }).createQueue();
    const state = stateOfQueue(queue, 'target');
    state.memory.context.print = (text) => this.#print?.('stdout', text);
    this.#opened = { queue, state, copier: new Copier(state, this.client.memory) };
    return this.#opened;
  }

  async #settle(): Promise<void> {
    this.#opened?.copier.abandon();
    await this.#opened?.copier.finish().catch(ignore);
  }

  async #runDataConstruct(construct: Construct): Promise<void> {
    const maps = new Maps(this, construct);
    if (construct.request === Request.update) return maps.update();
    if (construct.request === Request.exit) return maps.exit(true);
    await maps.enter();
    await this.copier.finish();
  }

  #imageOf({ binary }: Construct): DeviceImage {
    const image = binary && this.#loaded.get(binary)?.image;
    if (!image)
      throw new OffloadError(
        'INVALID_IMAGE',
        'the program has no device code for it; link with -fopenmp-targets=spirv64-intel',
      );
    if (image instanceof Error) throw image;
    return image;
  }

  async #load(): Promise<void> {
    const { binaries, version } = this.client.registry;
    const registered = [...binaries.values()];
    for (const [binary, { image, globals }] of this.#loaded) {
      if (registered.includes(binary)) continue;
      for (const mapping of globals) this.table.remove(mapping);
      if (image instanceof DeviceImage) image.dispose();
      this.#loaded.delete(binary);
    }
    for (const binary of registered) {
      if (binary.unmetRequirement) {
        const problem = `the program requires ${binary.unmetRequirement}, which Offlane's devices do not have`;
        throw new OffloadError('UNSUPPORTED', problem);
      }
      if (this.#loaded.has(binary) || binary.images.length === 0) continue;
      const image = await this.#openImage(binary.images).catch((error: Error) => error);
      this.#loaded.set(binary, { image, globals: image instanceof Error ? [] : this.#mapGlobals(binary, image) });
    }
    this.#loadedVersion = version;
  }

  /** A program that was built for several targets has an image for each. */
  async #openImage([first, ...others]: readonly Uint8Array[]): Promise<DeviceImage> {
    const { queue } = this.#open();
    try {
      const image = await DeviceImage.open(queue, first, {
        deviceNumber: this.number,
        deviceCount: this.client.targets.length,
      });
      await queue.finish();
      return image;
    } catch (error) {
      if (others.length > 0 && hasCode(error, 'INVALID_IMAGE')) return this.#openImage(others);
      throw error;
    }
  }

  #mapGlobals({ globals }: Binary, image: DeviceImage): Mapping[] {
    return globals.flatMap(({ name, begin, bytes }) => {
      const slice = sliceOf(image.global(name));
      if (!slice || this.table.find(begin, bytes)) return [];
      if (slice.bytes < bytes)
        throw new OffloadError(
          'INVALID_IMAGE',
          `${name} has ${bytes} bytes in the program, but ${slice.bytes} on the device`,
        );
      // Copies name no memory to the scheduler, so they would not wait for the initial value.
      slice.block.finishUses();
      const mapping = new Mapping({ begin, end: begin + bytes }, slice.part(0, bytes), name);
      mapping.references = Infinity;
      this.table.add(mapping);
      return mapping;
    });
  }
}
