/** Gives native code the handles behind Offlane's objects. That never changes who owns them. */
import type { InteropPlugin } from '../../plugins/interop.js';
import { disposed, invalid, show } from '../checks.js';
import { Context } from '../context.js';
import { Device } from '../device.js';
import { stateOfDevice } from '../device-state.js';
import { rootsOf } from '../discovery.js';
import { Graph, stateOfGraph } from '../graph/graph.js';
import { DeviceArray } from '../memory/array.js';
import type { Block } from '../memory/block.js';
import { boxOf, Picture } from '../picture/picture.js';
import { Platform } from '../platform.js';
import { insidesOfProgram, loadedKernelOf, Program, ProgramKernel } from '../program/program.js';
import { markerOf, QueueEvent } from '../queue/event.js';
import { openSlice } from '../queue/operands.js';
import { Queue, stateOfQueue } from '../queue/queue.js';
import { launchRunsUsing } from '../queue/waiting-runs.js';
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
  const { timeline } = stateOfQueue(queue, OPERATION);
  const tagged = plugin.lendQueue(timeline.native);
  timeline.share();
  return tagged;
}

function lendEvent(plugin: InteropPlugin, event: QueueEvent): bigint {
  const marker = markerOf(OPERATION, event);
  if (!marker.event) marker.timeline.drainFeed();
  if (!marker.event) throw marker.timeline.lostWith ?? invalid(`${OPERATION}: the event could not be recorded`);
  marker.timeline.flush();
  return plugin.eventHandle(marker.event);
}

/** Native code knows nothing of the queue on which `alloc` and `write` move data, so that is waited for here. */
function finishTransfers(block: Block): void {
  launchRunsUsing(block);
  block.finishAccesses();
  const { lastUpload } = block.memory.transfers;
  lastUpload?.timeline.waitSync(lastUpload.ticket);
}

function lendArray(array: DeviceArray): bigint {
  finishTransfers(openSlice(OPERATION, 'the array', array).block);
  return array.address;
}

function lendPicture(picture: Picture): bigint {
  const { handle, surface } = boxOf(picture)!;
  if (handle.closed) throw disposed(OPERATION, 'the picture');
  if (!surface.native)
    throw invalid(`${OPERATION}: a picture of ${picture.device.id} has no handle; copy it to an array`);
  finishTransfers(surface.block);
  surface.block.exposed = true;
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
  if (object instanceof Graph) return plugin.graphHandle(stateOfGraph(OPERATION, object).lend(OPERATION));
  if (object instanceof ExternalSemaphore) return handleOfSemaphore(OPERATION, object);
  if (object instanceof Program) return plugin.moduleHandles(insidesOfProgram(OPERATION, object).module.native);
  if (object instanceof ProgramKernel) return plugin.lendKernel(loadedKernelOf(OPERATION, object)!.native);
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
