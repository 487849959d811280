/** Makes devices, contexts, queues and arrays of native handles, for any back end. */

import { type ElementType, isElementType } from '../../core/types.js';
import type { InteropPlugin, MemoryFacts, Place } from '../../plugins/interop.js';
import type { Foreign } from '../../plugins/ownership.js';
import { DeviceArray } from '../api/array.js';
import {
  Context,
  type ContextOptions,
  checkDevices,
  type Home,
  type QueueOptions,
  stateOfContext,
} from '../api/context.js';
import type { Device } from '../api/device.js';
import { rootsOf } from '../api/discovery.js';
import { eventOf, type QueueEvent } from '../api/event.js';
import type { Platform } from '../api/platform.js';
import { Queue } from '../api/queue.js';
import { checkChoice, checkOptional, checkOptions, disposed, invalid, isCount, show } from '../checks.js';
import { type DeviceState, sharesMemory, stateOfDevice } from '../device-state.js';
import { Handle, Loan } from '../lifetime.js';
import { Block, Region } from '../memory/block.js';
import { ContextState } from '../memory/context-state.js';
import { chunkOf } from '../memory/pool.js';
import { reclaimable } from '../memory/reclaim.js';
import { QueueState } from '../queue/queue-state.js';
import { blockUntil } from '../schedule/waits.js';
import { adopting, checkHandle, hex, type Owned } from './ownership.js';

export interface MakeContextOptions extends Owned, ContextOptions {
  handle: bigint;
  /** Those of the context's devices that Offlane is to use. */
  devices: readonly Device[];
}

export interface MakeQueueOptions extends Owned, Pick<QueueOptions, 'profiling' | 'onError'> {
  context: Context;
  device: Device;
  handle: bigint;
  /** Whether each command is to wait for the one before, native code's too. */
  inOrder: boolean;
}

export interface MakeBufferOptions<T extends ElementType> extends Owned {
  context: Context;
  /** To transfer, the start of an allocation. To keep, any place in one. */
  address: bigint;
  type: T;
  /** In elements. */
  length: number;
  /** Nothing uses the memory until this event is done. */
  after?: QueueEvent;
}

/** A context and one of its devices, as the user, the runtime and the plugin each know them. */
export interface Site {
  home: Home;
  context: ContextState;
  device: DeviceState;
  place: Place;
}

export function checkBackend(plugin: InteropPlugin, operation: string, { backend, id }: Device): void {
  if (backend !== plugin.backend) throw invalid(`${operation}: ${id} is not a ${plugin.backend} device`);
}

/** Without a device, the context's first is meant. */
export function siteOf(plugin: InteropPlugin, operation: string, context: unknown, given?: Device): Site {
  if (!(context instanceof Context)) throw invalid(`${operation}: context is ${show(context)}, not a context`);
  const state = stateOfContext(context);
  if (state.closed) throw disposed(operation, 'the context');
  const device = given ?? context.devices[0];
  const deviceState = stateOfDevice(device, operation);
  if (!context.devices.includes(device)) throw invalid(`${operation}: ${device.id} is not in the context`);
  checkBackend(plugin, operation, device);
  const place = { context: state.native, device: deviceState.native };
  return { home: { context, device }, context: state, device: deviceState, place };
}

function withParts(device: Device): Device[] {
  return [device, ...device.subDevices.flatMap(withParts)];
}

/** A compute slice shares its tile's handle, and comes after it. */
function findDevice(plugin: InteropPlugin, handle: bigint): Device | undefined {
  const all = rootsOf(plugin.backend).flatMap(withParts);
  return all.find((device) => plugin.deviceHandle(stateOfDevice(device).native) === handle);
}

export function adoptDevice(plugin: InteropPlugin, handle: bigint): Device {
  checkHandle('makeDevice: the handle', handle, 0n);
  const device = findDevice(plugin, handle);
  if (!device) throw invalid(`makeDevice: no ${plugin.backend} device or sub-device has the handle ${hex(handle)}`);
  return device;
}

export function adoptPlatform(plugin: InteropPlugin, handle: bigint): Platform {
  checkHandle('makePlatform: the handle', handle);
  const device = rootsOf(plugin.backend).find((root) => plugin.platformHandle(stateOfDevice(root).native) === handle);
  if (!device) throw invalid(`makePlatform: no ${plugin.backend} driver with a GPU has the handle ${hex(handle)}`);
  return device.platform;
}

/** Its owner may destroy the context next, so all that Offlane made in it must be gone. */
function vacate(state: ContextState): void {
  const finishWork = () => blockUntil(...state.allPendingWork());
  const remedies = [
    finishWork,
    // Other contexts may be copying its arrays.
    () => blockUntil(...[...reclaimable].flatMap((other) => other.allPendingWork())),
    Handle.closeDropped,
  ];
  for (const remedy of remedies) if (!state.isShutDown) remedy();
  if (!state.isShutDown) {
    process.emitWarning(
      'A kept context was disposed of while a view of its memory could still be reached, or a build was running. ' +
        'That memory will not be freed. Drop views, and await builds, before disposing of the context.',
    );
    state.shutDown();
  }
  finishWork();
}

export function adoptContext(plugin: InteropPlugin, options: MakeContextOptions): Context {
  checkOptions('makeContext', options, ['handle', 'devices', 'onError', 'ownership']);
  const { handle, onError, ownership } = options;
  checkHandle('makeContext: handle', handle);
  checkOptional('makeContext: onError', onError, 'function');
  if (!Array.isArray(options.devices)) throw invalid(`makeContext: devices is ${show(options.devices)}, not a list`);
  const devices = checkDevices('makeContext', options.devices);
  checkBackend(plugin, 'makeContext', devices[0]);
  return adopting('makeContext', handle, ownership, (foreign) => {
    const members = devices.map((device) => stateOfDevice(device).native);
    const state = new ContextState(plugin.adoptContext(members, foreign), onError);
    if (foreign.isKept) state.loan = new Loan(state, () => vacate(state));
    return new Context(state, devices);
  });
}

export function adoptQueue(plugin: InteropPlugin, options: MakeQueueOptions & { kind?: string }): Queue {
  const known = ['context', 'device', 'handle', 'kind', 'inOrder', 'profiling', 'onError', 'ownership'];
  checkOptions('makeQueue', options, known);
  const { home, context, device, place } = siteOf(plugin, 'makeQueue', options.context, options.device);
  const { queueKinds, defaultQueues } = plugin;
  const onlyKind = queueKinds.length === 1 ? queueKinds[0] : undefined;
  const { handle, kind = onlyKind, inOrder = true, profiling = false, onError, ownership } = options;
  if (!defaultQueues.includes(handle)) checkHandle('makeQueue: handle', handle);
  else if (ownership === 'transfer')
    throw invalid(`makeQueue: ${hex(handle)} is the driver's own; use ownership 'keep'`);
  checkChoice('makeQueue: kind', kind, queueKinds);
  checkOptional('makeQueue: inOrder', inOrder, 'boolean');
  checkOptional('makeQueue: profiling', profiling, 'boolean');
  checkOptional('makeQueue: onError', onError, 'function');
  return adopting('makeQueue', handle, ownership, (foreign) => {
    const native = plugin.adoptQueue(place, foreign, kind!, { inOrder, profiling });
    const state = new QueueState(context.memoryOf(device), native, { inOrder, profiling, onError });
    if (foreign.isKept) {
      state.loan = new Loan(context, () => {
        blockUntil(state.stream.end());
        state.stream.destroyNative();
      });
    }
    state.share();
    return new Queue(state, home);
  });
}

function checkExtent(foreign: Foreign, bytes: number, facts: MemoryFacts): void {
  const address = hex(foreign.handle);
  const offset = Number(foreign.handle - facts.base);
  if (offset > 0 && !foreign.isKept) {
    const problem = `${address} is ${offset} bytes into its allocation, and only a whole one can be freed`;
    throw invalid(`makeBuffer: ${problem}; transfer ${hex(facts.base)}, or use ownership 'keep'`);
  }
  if (offset + bytes > facts.bytes) {
    throw invalid(
      `makeBuffer: the array needs ${bytes} bytes, and the allocation has ${facts.bytes - offset} from ${address}`,
    );
  }
}

/** The context's device that holds the memory, or else one that can reach it. */
function holderOf(plugin: InteropPlugin, { devices }: Context, facts: MemoryFacts): Device {
  const owner = facts.device === undefined ? undefined : findDevice(plugin, facts.device);
  if (!owner) return devices[0];
  if (devices.includes(owner)) return owner;
  const relative = devices.find((device) => sharesMemory(stateOfDevice(device), stateOfDevice(owner)));
  if (!relative) throw invalid(`makeBuffer: the memory is on ${owner.id}, which is not in the context`);
  return relative;
}

export function adoptBuffer<T extends ElementType>(
  plugin: InteropPlugin,
  options: MakeBufferOptions<T>,
): DeviceArray<T> {
  checkOptions('makeBuffer', options, ['context', 'address', 'type', 'length', 'after', 'ownership']);
  const { address, type, length, after, ownership } = options;
  const anySite = siteOf(plugin, 'makeBuffer', options.context);
  checkHandle('makeBuffer: address', address);
  if (!isElementType(type)) throw invalid(`makeBuffer: ${show(type)} is not a type such as f32 or a struct`);
  if (!isCount(length)) throw invalid(`makeBuffer: length is ${show(length)}, not a whole number from 0`);
  if (address % BigInt(type.alignment) !== 0n) {
    throw invalid(`makeBuffer: ${hex(address)} is not a multiple of ${type.alignment}, as ${type.name} needs`);
  }
  const readyAt = after === undefined ? undefined : eventOf('makeBuffer', after);
  return adopting('makeBuffer', address, ownership, (foreign) => {
    const facts = plugin.findMemory(anySite.place, address);
    if (!facts)
      throw invalid(`makeBuffer: ${hex(address)} is not in memory that the driver allocated for this context`);
    const bytes = length * type.size;
    checkExtent(foreign, bytes, facts);
    const holder = holderOf(plugin, options.context, facts);
    const { home, context, device, place } = siteOf(plugin, 'makeBuffer', options.context, holder);
    const buffer = plugin.adoptMemory(place, foreign, facts.kind, bytes);
    const block = new Block(
      context.memoryOf(device),
      facts.kind,
      chunkOf({ buffer, offset: 0 }, bytes, () => buffer.free()),
    );
    block.expose(readyAt);
    context.mayAlias = true;
    if (foreign.isKept) block.loan = new Loan(context, () => block.finishUses());
    return new DeviceArray(home, new Region(block), type, length);
  });
}
