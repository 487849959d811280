/** Level Zero's objects, lent to native code and adopted from it. */
import { OffloadError } from '../../core/error.js';
import type { DriverEvent } from '../contract.js';
import type { InteropPlugin, Place } from '../interop.js';
import { ze } from './api/library.js';
import { optionally } from './api/result.js';
import { type Handle, queryHandle } from './api/struct.js';
import { LevelZeroContext } from './context.js';
import type { LevelZeroDevice } from './device.js';
import { adoptForeign } from './lifetime.js';
import { adoptKernel, ForeignModule } from './program/foreign.js';
import type { LevelZeroKernel } from './program/kernel.js';
import type { LevelZeroModule } from './program/module.js';
import { BatchingEngine, type EnginePlace, ImmediateEngine, placeOf } from './queue/engine.js';
import { LevelZeroEvent } from './queue/event.js';
import type { LevelZeroGraph } from './queue/graph.js';
import { LevelZeroQueue } from './queue/queue.js';

/** Which of Level Zero's objects a queue's handle is. */
export type QueueKind = 'commandQueue' | 'immediateList';

function open(place: Place): [LevelZeroContext, LevelZeroDevice] {
  return [place.context as LevelZeroContext, place.device as LevelZeroDevice];
}

/** Drivers can be asked these things from API 1.9 on. */
function checkEngine(handle: Handle, isList: boolean, { ordinal }: EnginePlace): void {
  const ask = (call: (out: BigUint64Array) => void) => optionally(() => queryHandle(call));
  if (isList && ask((out) => ze.zeCommandListIsImmediate(handle, out)) === 0) {
    throw new OffloadError('INVALID_ARGUMENT', 'makeQueue: the handle is a regular command list, not an immediate one');
  }
  const group = ask((out) => (isList ? ze.zeCommandListGetOrdinal : ze.zeCommandQueueGetOrdinal)(handle, out));
  if (group !== undefined && group !== ordinal) {
    const problem = `the handle is of queue group ${group}, and the device runs kernels on group ${ordinal}`;
    throw new OffloadError('INVALID_ARGUMENT', `makeQueue: ${problem}`);
  }
}

export const levelZeroInterop: InteropPlugin = {
  backend: 'level_zero',
  queueKinds: ['commandQueue', 'immediateList'] satisfies QueueKind[],
  defaultQueues: [],

  platformHandle: (device) => BigInt((device as LevelZeroDevice).driver.handle),
  deviceHandle: (device) => BigInt((device as LevelZeroDevice).handle),
  contextHandle: ({ context }) => BigInt((context as LevelZeroContext).handle),
  eventHandle: (event) => BigInt((event as LevelZeroEvent).handle),
  graphHandle: (graph) => BigInt((graph as LevelZeroGraph).lend()),
  moduleHandles: (module) => (module as LevelZeroModule).lend().map(BigInt),

  lendQueue(queue) {
    const engine = (queue as LevelZeroQueue).share();
    const kind: QueueKind = engine instanceof ImmediateEngine ? 'immediateList' : 'commandQueue';
    return { kind, handle: BigInt(engine.handle) };
  },

  lendKernel(driverKernel) {
    const kernel = (driverKernel as LevelZeroKernel).generalVariant();
    kernel.isShared = true;
    return BigInt(kernel.handle);
  },

  createSyncQueue(place) {
    const [context, device] = open(place);
    const engine = ImmediateEngine.create(placeOf(context, device), { inOrder: device.driver.features.inOrderLists });
    return new LevelZeroQueue(context, device, { inOrder: true, profiling: false }, engine);
  },

  adoptContext(given, foreign) {
    const devices = given as LevelZeroDevice[];
    return new LevelZeroContext(devices[0].driver, devices, adoptForeign('context', foreign));
  },

  adoptQueue(place, foreign, kind, options) {
    const [context, device] = open(place);
    const enginePlace = placeOf(context, device);
    const isList = kind === 'immediateList';
    checkEngine(Number(foreign.handle), isList, enginePlace);
    // No driver tells whether a list is in order, so barriers see to that.
    const engine = isList
      ? new ImmediateEngine(adoptForeign('list', foreign), false)
      : new BatchingEngine(enginePlace, adoptForeign('commandQueue', foreign));
    const queue = new LevelZeroQueue(context, device, options, engine);
    queue.share();
    return queue;
  },

  adoptEvent(place, foreign): DriverEvent {
    // An event that the host cannot see is refused here, and not by some later wait.
    ze.zeEventQueryStatus(Number(foreign.handle));
    return new LevelZeroEvent(adoptForeign('event', foreign), place.device as LevelZeroDevice);
  },

  adoptModule: (place, foreign, declarations) => new ForeignModule(...open(place), foreign, declarations),
  adoptKernel: (module, foreign, declared) => adoptKernel(module as LevelZeroModule, foreign, declared),
  findMemory: ({ context }, address) => (context as LevelZeroContext).memory.find(address),
  adoptMemory: ({ context }, foreign, kind, bytes) => (context as LevelZeroContext).memory.adopt(foreign, kind, bytes),
};
