/** Gives native code the handles behind Offlane's objects. That never changes who owns them. */

import type { InteropPlugin } from '../../plugins/interop.js';
import { DeviceArray } from '../api/array.js';
import { Context } from '../api/context.js';
import { Device } from '../api/device.js';
import { rootsOf } from '../api/discovery.js';
import { eventOf, QueueEvent } from '../api/event.js';
import { currentStateOf, Graph } from '../api/graph.js';
import { Picture } from '../api/picture.js';
import { Platform } from '../api/platform.js';
import { insidesOfProgram, Program, ProgramKernel } from '../api/program.js';
import { Queue, stateOfQueue } from '../api/queue.js';
import { disposed, invalid, show } from '../checks.js';
import { stateOfDevice } from '../device-state.js';
import { loadedKernelOf } from '../launch/resolve.js';
import { openContiguous } from '../memory/slice.js';
import { boxOf } from '../memory/surface.js';
import { flush } from '../schedule/submit.js';
import { waitBriefly } from '../schedule/waits.js';
import { checkBackend, siteOf } from './adopt.js';
import { ExternalSemaphore, handleOfSemaphore } from './semaphore.js';

const OPERATION = 'getNative';

export interface TaggedQueue<Kind extends string = string> {
  kind: Kind;
  handle: bigint;
}

function lendPlatform(plugin: InteropPlugin, platform: Platform): bigint {
  const device = rootsOf(plugin.backend).find((root) => root.platform === platform);
  const handle = device && plugin.platformHandle(stateOfDevice(device).native);
  if (handle === undefined)
    throw invalid(`${OPERATION}: the platform ${platform.name} has no ${plugin.backend} handle`);
  return handle;
}

export function lendQueue(plugin: InteropPlugin, queue: Queue): TaggedQueue {
  const state = stateOfQueue(queue, OPERATION);
  const tagged = plugin.lendQueue(state.stream.native!);
  state.share();
  return tagged;
}

function lendEvent(plugin: InteropPlugin, given: QueueEvent): bigint {
  const event = eventOf(OPERATION, given);
  const { stream, position } = event;
  flush(stream, position);
  while (!event.native && stream.completed < position) waitBriefly(stream);
  if (!event.native) throw stream.loss?.hear() ?? invalid(`${OPERATION}: the event could not be recorded`);
  return plugin.eventHandle(event.native);
}

/** Native code knows nothing of the streams on which `alloc` and `write` move data, so those are waited for here. */
function lendArray(array: DeviceArray): bigint {
  openContiguous(OPERATION, 'the array', array).block.finishTransfers();
  return array.address;
}

function lendPicture(picture: Picture): bigint {
  const { handle, surface } = boxOf(picture)!;
  if (handle.closed) throw disposed(OPERATION, 'the picture');
  if (!surface.native)
    throw invalid(`${OPERATION}: a picture of ${picture.device.id} has no handle; copy it to an array`);
  surface.block.finishTransfers();
  surface.block.expose();
  return BigInt(surface.native.handle);
}

export function lend(plugin: InteropPlugin, object: unknown): bigint | bigint[] | TaggedQueue {
  if (object instanceof Platform) return lendPlatform(plugin, object);
  if (object instanceof Context) return plugin.contextHandle(siteOf(plugin, OPERATION, object).place);
  checkBackend(plugin, OPERATION, deviceOf(object));
  if (object instanceof Queue) return lendQueue(plugin, object);
  if (object instanceof QueueEvent) return lendEvent(plugin, object);
  if (object instanceof DeviceArray) return lendArray(object);
  if (object instanceof Picture) return lendPicture(object);
  if (object instanceof Graph) return plugin.graphHandle(currentStateOf(OPERATION, object).lend(OPERATION));
  if (object instanceof ExternalSemaphore) return handleOfSemaphore(OPERATION, object);
  if (object instanceof Program) return plugin.moduleHandles(insidesOfProgram(OPERATION, object).module.native);
  if (object instanceof ProgramKernel) return plugin.lendKernel(loadedKernelOf(OPERATION, object)!.native!);
  return plugin.deviceHandle(stateOfDevice(object).native);
}

function deviceOf(object: unknown): Device {
  if (object instanceof Device) return object;
  if (object instanceof Queue || object instanceof DeviceArray || object instanceof Program) return object.device;
  if (object instanceof Picture || object instanceof Graph || object instanceof ExternalSemaphore) return object.device;
  if (object instanceof ProgramKernel) return object.program.device;
  if (object instanceof QueueEvent) return object.context.devices[0];
  const kinds =
    "a platform, device, context, queue, event, array, picture, graph, semaphore, program or program's kernel";
  throw invalid(`${OPERATION}: ${show(object)} is not ${kinds}`);
}
