/** Chooses where an algorithm runs. */
import { type Context, type Home, stateOfContext } from '../runtime/api/context.js';
import { Device } from '../runtime/api/device.js';
import { selectDevice } from '../runtime/api/discovery.js';
import type { GraphRecorder } from '../runtime/api/graph.js';
import { Queue } from '../runtime/api/queue.js';
import { invalid, show } from '../runtime/checks.js';
import { memoise } from './memoise.js';
import type { AlgorithmOptions, Destination } from './typing.js';

export const privateQueue = memoise((context: Context, device: Device) => context.createQueue({ device }));

export function defaultQueueOf({ context, device }: Home): Queue {
  return stateOfContext(context).isDefault ? device.queue : privateQueue(context, device);
}

/** A recorder checks for itself that the arrays are of its graph's context. */
export function isRecorder(queue: unknown): queue is GraphRecorder {
  return !(queue instanceof Queue) && typeof (queue as GraphRecorder | undefined)?.launch === 'function';
}

/** That of an array that is on a device, or else of the queue, or else the device. All that are given must agree. */
export function homeOf(
  operation: string,
  array: Home | undefined,
  { queue, device }: AlgorithmOptions<Destination>,
): Home {
  if (device !== undefined && !(device instanceof Device)) {
    throw invalid(`${operation}: device is ${show(device)}, not a device such as selectDevice('cpu')`);
  }
  const isQueue = queue instanceof Queue;
  const home = array ?? (isQueue ? queue : undefined);
  const isAtHome = isQueue && queue.context === home?.context && queue.device === home.device;
  if (queue !== undefined && !isAtHome && !isRecorder(queue)) {
    throw invalid(`${operation}: queue is ${show(queue)}, not a queue of the array's context and device`);
  }
  if (!home) {
    const chosen = device ?? selectDevice();
    return { context: chosen.context, device: chosen };
  }
  if (device && device !== home.device) {
    throw invalid(`${operation}: device is ${device.id}, but the ${array ? 'array' : 'queue'} is on ${home.device.id}`);
  }
  return home;
}
